package corpus

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/files/archive"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/files/table"
	"github.com/bayesq/bayesq/internal/files/textio"
)

const readSize = 1 << 20

// A Record is a line of text, a JSON record or a Parquet row. Its slices last until the next one is read.
type Record struct {
	Raw  []byte // as written, with its line ending; a Parquet row as a line of JSON
	Text []byte
	Line int64 // or row; from 1, within the range
	More bool  // a long line goes on in the next record; it was cut at white space
}

// A Reader yields the records of one input.
type Reader interface {
	// Next returns io.EOF after the last record.
	Next() (Record, error)
	// Skipped counts the records passed over under Format.SkipInvalid.
	Skipped() int64

	// nextWhole is Next for Map. It never cuts a line, and may leave Text for decode, which is safe on any goroutine.
	nextWhole() (Record, error)
	decode(Record) (text []byte, problem string)
	// reject counts a record that has a problem, or returns the error for it.
	reject(r Record, problem string) error
	// waiting reports whether the next record needs more input.
	waiting() bool
}

// Open reads a range that Cut returned.
func Open(name string, file store.File, part Range, format Format) (Reader, error) {
	head, err := readHead(name, file)
	if err != nil {
		return nil, err
	}
	if table.IsParquet(head) {
		return openParquet(name, file, part, format)
	}
	if part.Start == 0 && part.End == file.Size() {
		return NewReader(name, io.NewSectionReader(file, 0, file.Size()), format)
	}
	// Start a byte early, to see whether a line starts exactly at Start.
	from := max(part.Start-1, 0)
	r := newLineReader(name, io.NewSectionReader(file, from, file.Size()-from), head, format)
	r.offset, r.end = from, part.End
	if part.Start > 0 {
		err = r.skipLine()
		r.before = io.NewSectionReader(file, 0, r.offset)
	} else if bom := []byte("\ufeff"); bytes.HasPrefix(head, bom) {
		r.offset, r.end = int64(len(bom)), max(r.end, int64(len(bom))+1) // the first line starts at the mark
		_, err = r.in.Discard(len(bom))
	}
	return r, err
}

// NewReader reads a whole stream.
func NewReader(name string, stream io.Reader, format Format) (Reader, error) {
	stream, err := archive.Decompress(name, stream)
	if err != nil {
		return nil, err
	}
	buffered := bufio.NewReaderSize(stream, readSize)
	if _, err := buffered.Peek(1); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	head, _ := buffered.Peek(min(archive.HeadSize, buffered.Buffered()))
	if table.IsParquet(head) {
		return nil, badinput.Errorf("%s: Parquet cannot be read from a pipe or an archive; give the path of the file itself", name)
	}
	enc, err := format.encoding()
	if err != nil {
		return nil, err
	}
	if stream = buffered; isUTF16(head) || bytes.HasPrefix(head, []byte("\ufeff")) {
		stream, enc = textio.NewReader(stream), nil
	} else if enc != nil {
		stream = enc.NewDecoder().Reader(stream)
	}
	r := newLineReader(name, stream, head, format)
	r.transcoded = enc != nil
	return r, nil
}
