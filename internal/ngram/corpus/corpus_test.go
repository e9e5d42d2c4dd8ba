package corpus

import (
	"archive/tar"
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/limits"
	"github.com/bayesq/bayesq/internal/files/archive"
)

type memoryFile struct{ *strings.Reader }

func (memoryFile) Close() error { return nil }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// readAll returns the text of each record, reading the file in ranges of the given size.
func readAll(name, data string, format Format, size int64) (texts []string, skipped int64, _ error) {
	file := memoryFile{strings.NewReader(data)}
	ranges, err := Cut(name, file, format, size)
	if err != nil {
		return nil, 0, err
	}
	for _, part := range ranges {
		_, err := Read(name, file, part, format, func(in Input) error {
			for line := []byte{}; ; {
				record, err := in.Next()
				if errors.Is(err, io.EOF) {
					skipped += in.Skipped()
					return nil
				} else if err != nil {
					return err
				}
				line = append(line, record.Text...)
				if !record.More {
					texts, line = append(texts, strings.TrimSpace(string(line))), line[:0]
				}
			}
		})
		if err != nil {
			return nil, 0, err
		}
	}
	return texts, skipped, nil
}

func compress(name, text string) string {
	var data bytes.Buffer
	w := must(archive.Compress(name, &data))
	must(io.WriteString(w, text))
	must(0, w.Close())
	return data.String()
}

// tarOf takes each member's name and then its content.
func tarOf(members ...string) string {
	var data bytes.Buffer
	w := tar.NewWriter(&data)
	for member := range slices.Chunk(members, 2) {
		must(0, w.WriteHeader(&tar.Header{Name: member[0], Size: int64(len(member[1]))}))
		must(io.WriteString(w, member[1]))
	}
	must(0, w.Close())
	return data.String()
}

type row struct {
	ID   int    `parquet:"id"`
	Body string `parquet:"body"`
}

func parquetOf(texts ...string) string {
	var data bytes.Buffer
	w := parquet.NewGenericWriter[row](&data, parquet.MaxRowsPerRowGroup(2))
	for i, text := range texts {
		must(w.Write([]row{{i, text}}))
	}
	must(0, w.Close())
	return data.String()
}

func TestEveryFormGivesTheSameTextInRangesOfAnySize(t *testing.T) {
	const text = "one two\n三\nfour\n"
	const records = `{"body": "one two"}` + "\n\n" + `{"n": [1], "body": "\u4e09"}` + "\n" + `{"body": "four"}`
	want, body := []string{"one two", "三", "four"}, Format{TextField: "body"}
	for _, c := range []struct {
		name, data string
		format     Format
	}{
		{"plain.txt", text, body},
		{"windows", "\ufeffone two\r\n三\r\nfour", Format{}},
		{"utf16", must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)), Format{}},
		{"gb", must(simplifiedchinese.GB18030.NewEncoder().String(text)), Format{Encoding: "GB18030"}},
		{"a.gz", compress("a.gz", "\ufeff"+text[:5]) + compress("a.gz", text[5:]), Format{}},
		{"a.zst", compress("a.zst", text), Format{}},
		{"a.xz", compress("a.xz", text), Format{}},
		{"a.bz2", string(must(hex.DecodeString("425a6839314159265359e561926b00000451c90010400003019680002000400400200022027a6a6d46201a004482294f5605ef9d177245385090e561926b"))), Format{}},
		{"a.jsonl", records, body},
		{"a.jsonl.gz", compress("a.gz", strings.ReplaceAll(records, "body", "text")), Format{}},
		{"unnamed", strings.ReplaceAll(records, "body", "text"), Format{}},
		{"spaced", strings.NewReplacer("body", "text", "{", "{ ").Replace(records), Format{}},
		{"a.parquet", parquetOf(want...), body},
		{"a.parquet.gz", compress("a.gz", parquetOf(want...)), body},
		{"mac", strings.ReplaceAll(text, "\n", "\r"), Format{}},
		{"mac.jsonl", strings.ReplaceAll(records, "\n", "\r"), body},
		{"records.txt", records, body},
		{"python.jsonl", strings.ReplaceAll(records, "[1]", "[NaN, -Infinity]"), body},
		{"joined.jsonl", strings.ReplaceAll(records, "\n{", "\n\ufeff{"), body},
		{"nested.jsonl", strings.NewReplacer("{", `{"a": {`, "}", "}}").Replace(records), Format{TextField: "a.body"}},
		{"a.csv", "id,Text\n1,one two\n2,\"三\"\nTotal,four", Format{}},
		{"a.tsv.gz", compress("a.gz", "body\tn\rone two\t1\r三\t2\rfour\t3\r"), body},
		{"piped table", "n;text\r\n1;one two\r\n2;三\r\n3;four\r\n", Format{}},
		{"piped column", "body\n" + text, body},
		{"a.tar", tarOf("a.txt", "one two", "empty.txt", "", "b/c.jsonl.gz", compress("a.gz", `{"text": "三"}`), "d.tar", tarOf("e", "four")), Format{}},
		{"a.tgz", compress("a.gz", tarOf("README.md", "not text", "./._a", "\xff", "a.parquet", parquetOf(want...))), body},
	} {
		for size := int64(1); size < 30; size += 1 + size/4 {
			if got, _, err := readAll(c.name, c.data, c.format, size); err != nil || !slices.Equal(got, want) {
				t.Fatalf("%s in ranges of %d: %q, %v", c.name, size, got, err)
			}
		}
	}
}

func TestLongLinesComeInPiecesCutAtSpaces(t *testing.T) {
	long := strings.Repeat("naïve word ", limits.TokenBytes/4) + "end"
	for _, size := range []int64{700_001, 1 << 30} {
		for _, want := range [][]string{{"first", long, "last"}, {long, long}} {
			if got, _, err := readAll("long", strings.Join(want, "\n"), Format{}, size); err != nil || !slices.Equal(got, want) {
				t.Errorf("in ranges of %d: %d lines, %v", size, len(got), err)
			}
		}
	}
}

func TestBadInputNamesThePlaceAndTheCause(t *testing.T) {
	text := strings.Repeat("a line\n", 40)
	for _, c := range []struct {
		name, data, want string
		format           Format
	}{
		{"a.txt", text + "caf\xe9\n" + text, "a.txt:41: the text is not UTF-8; set encoding", Format{}},
		{"a.txt", "ok\n\x81\n", "a.txt:2: the text is not gb18030", Format{Encoding: "gb18030"}},
		{"a.jsonl", "{\"text\": \"\"}\n{\"body\": 1}\n", `a.jsonl:2: the record has no field "text"; set text_field to one of: body`, Format{}},
		{"a.jsonl", "{\"text\": ", "a.jsonl:1: not a JSON object", Format{}},
		{"unnamed", "[\n  {\"text\": \"a\"}\n]\n", "unnamed:1: not a JSON object; write one object to a line", Format{}},
		{"a.gz", compress("a.gz", text)[:25], "a.gz: the gzip archive is truncated", Format{}},
		{"a.zst", compress("a.zst", text)[:20], "a.zst: the zstd archive is truncated", Format{}},
		{"a.xz", compress("a.xz", text)[:50], "a.xz: the xz archive is truncated", Format{}},
		{"a.parquet", parquetOf("a"), "set text_field to one of: body", Format{}},
		{"a.parquet", parquetOf("a")[:60], "truncated or damaged", Format{}},
		{"a.jsonl", "{\"a\": {\"b\": \"c\"}}\n", "set text_field to one of: a.b", Format{}},
		{"mac", strings.ReplaceAll(text+"caf\xe9\n"+text, "\n", "\r"), "mac:41: the text is not UTF-8", Format{}},
		{"a.csv", "id,body\n1,a\n", `no column "text"; the columns are "id", "body"`, Format{}},
		{"a.csv", "id,text\n1,a\n2,b\n3,c,d\n", "a.csv:4: this row has 3 cells", Format{}},
		{"a.tar", tarOf("a.txt", text, "b.txt", "\xff"), "a.tar/b.txt:1: the text is not UTF-8", Format{}},
		{"a.tar", tarOf("a.txt", text)[:600], "a.tar: the tar archive is truncated", Format{}},
		{"a.tar", tarOf("a.txt", text) + tarOf("b.txt", text), "more data follows the end", Format{}},
		{"a.txt", "a\x00 \x00b\x00\n\x00", "set encoding to utf-16le", Format{}},
		{"a.zip", "PK\x03\x04" + text, "a.zip: this is a zip archive", Format{SkipInvalid: true}},
		{"a.txt", strings.Repeat("x", 2*limits.TokenBytes), "a.txt:1: more than 1 MiB of text without a space", Format{}},
	} {
		if _, _, err := readAll(c.name, c.data, c.format, int64(len(c.data)/3)); !badinput.Is(err) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
	if got, skipped, err := readAll("a", "a\n\xff\nb\n", Format{SkipInvalid: true}, 2); err != nil || skipped != 1 || !slices.Equal(got, []string{"a", "b"}) {
		t.Errorf("skipping gave %q, %d skipped, %v", got, skipped, err)
	}
}

func TestMapKeepsOrderAndWholeRows(t *testing.T) {
	var raw string
	collect := func(r Input) error {
		return Map(t.Context(), r, 4, Each(bytes.ToUpper), func(batch []Mapped[[]byte]) error {
			for _, m := range batch {
				raw += string(m.Raw)
				if !bytes.Equal(m.Result, bytes.ToUpper(m.Text)) {
					t.Errorf("line %d has the result %q", m.Line, m.Result)
				}
			}
			return nil
		})
	}
	var text strings.Builder
	for i := range 3 * batchRecords {
		text.WriteString(strings.Repeat("ab", i%7) + "\n")
	}
	must(ReadStream("a", strings.NewReader("\xff\n"+text.String()), Format{SkipInvalid: true}, collect))
	if raw != text.String() {
		t.Error("the lines changed")
	}
	raw = ""
	must(Read("a", memoryFile{strings.NewReader(parquetOf("a", "b", "c"))}, Range{Start: 1, End: 2}, Format{TextField: "body", WholeRows: true}, collect))
	if raw != `{"id":2,"body":"c"}`+"\n" {
		t.Errorf("the last row is %s", raw)
	}
	raw = ""
	must(ReadStream("a.csv", strings.NewReader("n,text\r\n1, a \r\n\r\n2,b,c\r\n3,\"d\r\n\"\"e\"\r\n4,f"), Format{SkipInvalid: true}, collect))
	if raw != "1, a \r\n3,\"d\r\n\"\"e\"\r\n4,f" {
		t.Errorf("the rows became %q", raw)
	}
}

func TestAFieldThatNoRecordHasIsNotSkipped(t *testing.T) {
	const lacking = `{"body": "a"}` + "\n"
	skip := Format{SkipInvalid: true}
	if _, _, err := readAll("a.jsonl", "{\n"+lacking+lacking, skip, 100); !badinput.Is(err) || !strings.Contains(err.Error(), "one of: body") {
		t.Errorf("got %v", err)
	}
	if got, skipped, err := readAll("a.jsonl", lacking+`{"text": "b"}`, skip, 100); err != nil || skipped != 1 || !slices.Equal(got, []string{"b"}) {
		t.Errorf("got %q, %d skipped, %v", got, skipped, err)
	}
}

func TestProseIsNotTakenForATable(t *testing.T) {
	for name, text := range map[string]string{"a": "text, he said, is prose\nb", "b": "text\nb", "c.txt": "id,text\n1,b", "d": "a\rb\nc\n"} {
		if got, _, err := readAll(name, text, Format{}, 100); err != nil || len(got) != 2 {
			t.Errorf("%q was read as %q, %v", text, got, err)
		}
	}
}
