package table

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/bayesq/bayesq/internal/base/limits"
	"github.com/bayesq/bayesq/internal/files/archive"
	"github.com/bayesq/bayesq/internal/files/textio"
)

// cellBytes is what a cell costs in memory besides its text.
const cellBytes = 16

// A Reader reads a user's table in batches of rows.
type Reader struct {
	name     string
	names    []string        // of every column of the file
	lists    map[string]bool // the columns whose cells are lists or maps
	selected []int
	source   source
	closer   io.Closer
	least    int64 // bytes that the whole table needs, as far as is known before reading it
}

// A source is one format of table.
type source interface {
	// fill adds rows to t, whose columns are the selected ones, until t.size
	// reaches maxBytes or the rows run out.
	fill(t *Table, selected []int, maxBytes int) error
}

// Parse reads a whole table from memory. The name is for messages.
func Parse(name string, data []byte) (*Table, error) {
	r, err := NewReader(name, bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return r.ReadAll()
}

// An Input is an open file.
type Input interface {
	io.ReaderAt
	io.Closer
	Size() int64
}

// Open reads the header of a table. Closing the Reader closes the file, and so does a failure.
func Open(name string, file Input) (*Reader, error) {
	r, err := NewReader(name, io.NewSectionReader(file, 0, file.Size()))
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	r.least, r.closer = max(r.least, file.Size()), file
	return r, nil
}

// NewReader reads the header of a table, whose content tells its format.
func NewReader(name string, in io.Reader) (*Reader, error) {
	buffered := bufio.NewReader(in)
	head, err := buffered.Peek(archive.HeadSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	r := &Reader{name: name}
	switch {
	case IsParquet(head):
		err = r.openParquetSource(in, buffered)
	case bytes.HasPrefix(head, []byte("PK\x03\x04")) || bytes.HasPrefix(head, []byte("\xd0\xcf\x11\xe0")):
		err = fmt.Errorf("%s: this is a workbook or an archive; save the sheet as CSV", name)
	default:
		err = r.openTextSource(in, buffered)
	}
	if err != nil {
		return nil, err
	}
	for i := range r.names {
		r.selected = append(r.selected, i)
	}
	return r, nil
}

// openTextSource reads rest. If in, which has the same bytes, can be read at random, it may read that too.
func (r *Reader) openTextSource(in, rest io.Reader) error {
	text, err := r.unpack(rest)
	if err != nil {
		return err
	}
	sample, err := io.ReadAll(io.LimitReader(text, sampleBytes))
	if err != nil {
		return readError(r.name, err)
	}
	text = io.MultiReader(bytes.NewReader(sample), text)
	switch {
	case IsParquet(sample):
		return fmt.Errorf("%s: this is a Parquet file in an archive; unpack it", r.name)
	case textio.IsJSON(sample):
		return r.openJSONSource(in, text)
	}
	r.source, r.names, err = openDelimited(r.name, sample, text)
	return err
}

// unpack returns the text of a file that may be compressed.
func (r *Reader) unpack(in io.Reader) (io.Reader, error) {
	in, err := archive.Decompress(r.name, in)
	if err != nil {
		return nil, err
	}
	text, err := textio.NewLineReader(in)
	if err != nil {
		return nil, readError(r.name, err)
	}
	return text, nil
}

// Close closes the file that Open opened, if any.
func (r *Reader) Close() error {
	if r.closer == nil {
		return nil
	}
	return r.closer.Close()
}

// Names returns the names of the selected columns; at first, of all.
func (r *Reader) Names() []string {
	names := make([]string, len(r.selected))
	for i, column := range r.selected {
		names[i] = r.names[column]
	}
	return names
}

// Select keeps only these columns, in this order, matching names as
// Table.Column does. It must come before any rows are read.
func (r *Reader) Select(names ...string) error {
	selected := make([]int, len(names))
	for i, name := range names {
		if selected[i] = find(r.names, name); selected[i] < 0 {
			return noColumn(r.name, name, r.names)
		}
	}
	r.selected = selected
	return nil
}

// Next returns the next rows, of about maxBytes in memory, or io.EOF.
func (r *Reader) Next(maxBytes int) (*Table, error) {
	t := r.newTable()
	if err := r.source.fill(t, r.selected, max(maxBytes, 1)); err != nil {
		return nil, err
	}
	if t.rows == 0 {
		return nil, io.EOF
	}
	return t, nil
}

// ReadAll returns the rows, which may be none, in place of Next.
func (r *Reader) ReadAll() (*Table, error) {
	t := r.newTable()
	if r.least < limits.TableBytes {
		if err := r.source.fill(t, r.selected, limits.TableBytes); err != nil {
			return nil, err
		}
	}
	if max(r.least, int64(t.size)) >= limits.TableBytes {
		return nil, fmt.Errorf("%s: the table needs over %d GiB of memory, which is the limit; leave out the rows and columns that are not needed", r.name, limits.TableBytes>>30)
	}
	return t, nil
}
