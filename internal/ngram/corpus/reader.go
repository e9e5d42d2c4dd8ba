package corpus

import (
	"bytes"
	"io"

	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/files/table"
	"github.com/bayesq/bayesq/internal/files/textio"
)

const readSize = 1 << 20

var utf8Mark = []byte("\ufeff")

// A Record is a line of text, a JSON record or a row of a table. Its slices last until the next one is read.
type Record struct {
	Raw  []byte // as written, with its line ending; a Parquet row as a line of JSON
	Text []byte
	ID   string // under Format.IDField
	Line int64  // or row; from 1, and within the range unless the lines before it were counted
	More bool   // a long line goes on in the next record; it was cut at white space
}

// A Reader yields the records of one input.
type Reader interface {
	// Next returns io.EOF after the last record.
	Next() (Record, error)
	// Skipped counts the records passed over under Format.SkipInvalid.
	Skipped() int64

	// nextWhole is Next for Map. It never cuts a line, and may leave Text and ID for decode, which is safe on any goroutine.
	nextWhole() (Record, error)
	decode(*Record) (problem string)
	// reject counts a record that has a problem, or returns the error for it.
	reject(r Record, problem string) error
	// waiting reports whether the next record needs more input.
	waiting() bool
}

// An Input is a file, a range of one, or a member of a tar, open for reading.
type Input struct {
	Reader
	Name   string
	Form   Form
	Header []byte // the line of column names of a Delimited file, as written
	// Keep, under Copy, adds a record to the copy.
	Keep func(Record) error
}

// Read calls use with a range that Cut returned or, if the file is a tar, with each of
// its members. It returns the members that it passed over, as [Find] does in a folder.
func Read(name string, file store.File, part Range, format Format, use func(Input) error) (PassedOver, error) {
	if name == PackName {
		u := unpacker{format: format, use: use}
		err := u.readPack(file, part)
		return u.passedOver, err
	}
	return Copy(nil, name, file, part, format, use)
}

func (u *unpacker) readFile(out io.Writer, name string, file store.File, part Range) error {
	head, err := readHead(name, file)
	switch {
	case err != nil:
		return err
	case table.IsParquet(head):
		return u.readParquet(out, name, file, part)
	case part.Start == 0 && part.End == file.Size():
		if int64(len(head)) == file.Size() {
			return u.read(out, name, bytes.NewReader(head), 0)
		}
		return u.read(out, name, io.NewSectionReader(file, 0, file.Size()), 0)
	}
	lines, err := openRange(name, file, part, head, u.format)
	if err != nil {
		return err
	}
	return u.use(Input{Reader: lines, Name: name, Form: u.format.formOf(name, head), Keep: keepLines(out)})
}

func openRange(name string, file store.File, part Range, head []byte, format Format) (_ *lineReader, err error) {
	section := func(from, to int64) io.Reader {
		if textio.EndsLinesInCR(head) {
			return textio.CRToLF(io.NewSectionReader(file, from, to-from))
		}
		return io.NewSectionReader(file, from, to-from)
	}
	// Start a byte early, to see whether a line starts exactly at Start.
	from := max(part.Start-1, 0)
	r := newLineReader(name, section(from, file.Size()), format.formOf(name, head), format)
	r.offset, r.end, r.line = from, part.End, part.Before
	if part.Start > 0 {
		err = r.skipLine()
		if part.Before == 0 {
			r.before = section(0, r.offset)
		}
	} else if bytes.HasPrefix(head, utf8Mark) {
		r.offset, r.end = int64(len(utf8Mark)), max(r.end, int64(len(utf8Mark))+1) // the first line starts at the mark
		_, err = r.in.Discard(len(utf8Mark))
	}
	return r, err
}
