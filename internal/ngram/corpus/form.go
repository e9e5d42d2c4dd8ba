package corpus

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/files/archive"
	"github.com/bayesq/bayesq/internal/files/textio"
)

// A Form is a way that a file holds its text.
type Form int

// The forms.
const (
	Plain Form = iota
	JSONLines
	Delimited // CSV or TSV
	Parquet
)

// formOfName returns Plain for a name that tells nothing.
func formOfName(name string) Form {
	switch archive.ContentExt(name) {
	case ".jsonl", ".ndjson", ".json":
		return JSONLines
	case ".csv", ".tsv":
		return Delimited
	case ".parquet":
		return Parquet
	}
	return Plain
}

// formOf returns the form of a file of text. Pipes have no telling name, so their first line decides.
// A name that ends in .txt is believed unless that line plainly says otherwise.
func (f Format) formOf(name string, head []byte) Form {
	if f.wordList {
		return Plain
	}
	if form := formOfName(name); form == JSONLines || form == Delimited {
		return form
	}
	head = bytes.TrimPrefix(head, utf8Mark)
	first := bytes.TrimSpace(head)
	if end := bytes.IndexAny(first, "\r\n"); end >= 0 {
		first = first[:end]
	}
	isTxt, fieldGiven := archive.ContentExt(name) == ".txt", f.TextField != ""
	outerField, _, _ := strings.Cut(f.field(), ".")
	switch {
	case textio.IsJSON(head) && (!isTxt || bytes.Contains(first, []byte(strconv.Quote(outerField)+":"))):
		return JSONLines
	case isHeader(first, f.field()) && (!isTxt || fieldGiven):
		return Delimited
	case isTxt || !fieldGiven:
		return Plain
	case string(first) == f.field():
		return Delimited
	}
	return JSONLines
}

// In prose, a space follows a comma.
var columnNames = regexp.MustCompile(`^("[^"]*"|[\pL\pN_][^,;\t]*)?([,;\t]("[^"]*"|[\pL\pN_][^,;\t]*)?)+$`)

// isHeader reports whether a line names several columns, of which one is the field.
func isHeader(line []byte, field string) bool {
	for name := range bytes.FieldsFuncSeq(line, func(r rune) bool { return r == ',' || r == ';' || r == '\t' }) {
		if strings.EqualFold(string(bytes.Trim(name, `"`)), field) {
			return columnNames.Match(line)
		}
	}
	return false
}

// isTar knows POSIX's format and GNU's.
func isTar(head []byte) bool {
	const magicAt = 257
	magic := head[min(magicAt, len(head)):]
	return bytes.HasPrefix(magic, []byte("ustar\x00")) || bytes.HasPrefix(magic, []byte("ustar  \x00"))
}

// unreadable returns an error for a kind of file that holds text in a way that we cannot read.
// Under SkipInvalid, scraps of it would otherwise pass for text.
func unreadable(name string, head []byte) error {
	for _, kind := range []struct{ magic, advice string }{
		{"PK\x03\x04", "a zip archive or an office document; unpack it, or save it as text or CSV"},
		{"7z\xbc\xaf\x27\x1c", "a 7z archive; unpack it"},
		{"Rar!\x1a\x07", "a RAR archive; unpack it"},
		{"\x04\x22\x4d\x18", "an LZ4 archive; unpack it"},
		{"%PDF-", "a PDF file; extract its text"},
		{"ARROW1\x00", "an Arrow file; save it as Parquet"},
		{"\xff\xff\xff\xff", "an Arrow stream; save it as Parquet"},
		{"SQLite format 3\x00", "a database; export its text"},
	} {
		if bytes.HasPrefix(head, []byte(kind.magic)) {
			return badinput.Errorf("%s: this is %s", name, kind.advice)
		}
	}
	return nil
}

// isWide reports whether every other byte is a control character, as in UTF-16 or UTF-32 of an
// alphabet. Read as UTF-8 that is valid, and each letter is a word.
func isWide(head []byte) bool {
	controls := 0
	sample := head[:min(len(head), 1<<10)]
	for _, c := range sample {
		if c < '\t' {
			controls++
		}
	}
	return controls >= 2 && 20*controls >= 9*len(sample)
}
