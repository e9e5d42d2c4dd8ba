package corpus

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"

	"github.com/bayesq/bayesq/internal/files/archive"
)

type bytesFile struct{ *bytes.Reader }

func (bytesFile) Close() error { return nil }

// copyOdd copies the records on odd lines, cutting the file if it can. It returns the copy, and the line, id and text of all.
func copyOdd(t *testing.T, name string, data []byte, format Format, size int64) (copied []byte, records []string) {
	var out bytes.Buffer
	var before int64
	file, ranges := bytesFile{bytes.NewReader(data)}, must(Cut(name, bytesFile{bytes.NewReader(data)}, format, size))
	for _, part := range ranges {
		part.Before = before
		must(Copy(&out, name, file, part, format, func(in Input) error {
			return Map(t.Context(), in, 2, Each(bytes.TrimSpace), func(batch []Mapped[[]byte]) error {
				for _, r := range batch {
					records = append(records, fmt.Sprintf("%d %s %s", r.Line, r.ID, r.Result))
					if r.Line%2 == 1 {
						must(0, in.Keep(r.Record))
					}
				}
				return nil
			})
		}))
		if len(ranges) > 1 {
			before += must(Lines(name, file, part))
		}
	}
	return out.Bytes(), records
}

func packed(name, text string) []byte {
	var out bytes.Buffer
	w := must(archive.Compress(name, &out))
	if strings.Contains(name, ".tar") {
		members := tar.NewWriter(w)
		must(0, members.WriteHeader(&tar.Header{Name: "a/b.jsonl", Size: int64(len(text))}))
		must(io.WriteString(members, text))
		must(0, members.Close())
	} else {
		must(io.WriteString(w, text))
	}
	must(0, w.Close())
	return out.Bytes()
}

func TestCopiesHaveTheFormOfTheirOriginals(t *testing.T) {
	const one, two, five = `{"id": 7, "text": "a"}` + "\r\n", `{"text": "b", "id": "x"}` + "\n", `{"text": "c"}`
	type test struct{ all, kept, records string }
	cases := map[string]test{
		"a.csv":      {"\ufeffid;text\r\n7;a\r\n8;\"b\nb\"\r\n", "\ufeffid;text\r\n8;\"b\nb\"\r\n", "2 7 a|3 8 b\nb"},
		"latin1.txt": {"caf\xe9\nb\n", "caf\xe9\n", "1  café|2  b"},
	}
	for _, name := range []string{"a.jsonl", "a.jsonl.gz", "a.jsonl.zst", "a.jsonl.xz", "a.jsonl.bz2", "a.tar.gz"} {
		cases[name] = test{one + two + "\n\n" + five, one + five, "1 7 a|2 x b|5  c"}
	}
	for name, c := range cases {
		format := Format{IDField: "id"}
		if name == "latin1.txt" {
			format.Encoding = "latin1"
		}
		got, records := copyOdd(t, name, packed(name, c.all), format, 5)
		if !bytes.Equal(got, packed(name, c.kept)) || strings.Join(records, "|") != c.records {
			t.Errorf("%s: read %q and copied %q", name, records, got)
		}
	}
}

func TestCopiesOfParquetKeepEveryValue(t *testing.T) {
	type row struct {
		Text  string           `parquet:"text,zstd"`
		ID    uint64           `parquet:"id,dict"`
		Flag  *bool            `parquet:"flag,optional,gzip"`
		Lists [][]int32        `parquet:"lists,list"`
		Tags  map[string]int64 `parquet:"tags"`
	}
	var rows, want []row
	for i := range 41 {
		rows = append(rows, row{fmt.Sprint("w", i), 1<<63 + uint64(i), []*bool{nil, new(true), new(false)}[i%3], [][]int32{{1, 2}, {}, {int32(i)}}[:i%4], map[string]int64{"k": int64(i)}})
	}
	var file bytes.Buffer
	must(0, parquet.Write(&file, rows, parquet.MaxRowsPerRowGroup(20), parquet.KeyValueMetadata("origin", "test")))
	copied, records := copyOdd(t, "a.parquet", file.Bytes(), Format{IDField: "id"}, 1<<20)
	original, got := bytes.NewReader(file.Bytes()), bytes.NewReader(copied)
	for pair := range slices.Chunk(must(parquet.Read[row](original, original.Size())), 2) {
		want = append(want, pair[0])
	}
	if diff := cmp.Diff(want, must(parquet.Read[row](got, got.Size()))); diff != "" || records[40] != "41 9223372036854775848 w40" {
		t.Errorf("the last record is %q, and the copy differs by %s", records[40], diff)
	}
	before, after := must(parquet.OpenFile(original, original.Size())), must(parquet.OpenFile(got, got.Size()))
	if origin, _ := after.Lookup("origin"); origin != "test" || after.Schema().String() != before.Schema().String() || after.Root().Column("text").Compression().String() != "ZSTD" {
		t.Errorf("the copy has the schema %s and the origin %q", after.Schema(), origin)
	}
}
