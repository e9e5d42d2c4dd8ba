package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/parquet-go/parquet-go"
)

// A File is an open Parquet file. Only its flat columns are seen, not lists or
// structs. Several goroutines may read from it at once.
type File struct {
	name    string
	file    *parquet.File
	names   []string
	columns map[string]*parquet.Column
	closer  io.Closer
}

// IsParquet reports whether a file with these first bytes is Parquet. The byte after the magic
// starts a Thrift structure, and tells it from a text whose first word is PAR1.
func IsParquet(head []byte) bool { return bytes.HasPrefix(head, []byte(parquetMagic+"\x15")) }

// OpenParquet reads the footer of a Parquet file. The name is for messages.
func OpenParquet(name string, r io.ReaderAt, size int64) (f *File, err error) {
	defer reportDamage(name, &err)
	file, err := parquet.OpenFile(r, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, fmt.Errorf("%s: not a whole Parquet file: %w", name, err)
	}
	f = &File{name: name, file: file, columns: map[string]*parquet.Column{}}
	for _, c := range file.Root().Columns() {
		if c.Leaf() && !c.Repeated() {
			f.names, f.columns[c.Name()] = append(f.names, c.Name()), c
		}
	}
	return f, nil
}

// ParseParquet opens a Parquet file that is in memory.
func ParseParquet(name string, data []byte) (*File, error) {
	return OpenParquet(name, bytes.NewReader(data), int64(len(data)))
}

// OpenParquetFile opens a Parquet file on disk. The caller closes it.
func OpenParquetFile(path string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	f, err := OpenParquet(path, file, info.Size())
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	f.closer = file
	return f, nil
}

// reportDamage, deferred, turns parquet-go's panics on corrupt input into errors.
func reportDamage(name string, err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%s: damaged Parquet file: %v", name, cause)
	}
}

// Close closes the file that OpenParquetFile opened, if any.
func (f *File) Close() error {
	if f.closer == nil {
		return nil
	}
	return f.closer.Close()
}

// Names returns the names of the columns, in order.
func (f *File) Names() []string { return f.names }

// Has reports whether a column has exactly this name.
func (f *File) Has(name string) bool { return f.columns[name] != nil }

// IsInt reports whether the named column holds integers.
func (f *File) IsInt(name string) bool {
	return f.Has(name) && decoderOf(f.columns[name]).class == integerClass
}

// Len returns the number of rows.
func (f *File) Len() int { return int(f.file.NumRows()) }

// Meta returns the value of a metadata key, or "".
func (f *File) Meta(key string) string {
	value, _ := f.file.Lookup(key)
	return value
}

// RowGroups returns the number of row groups.
func (f *File) RowGroups() int { return len(f.file.RowGroups()) }

func (f *File) rowGroupLen(group int) int { return int(f.file.RowGroups()[group].NumRows()) }

// Read returns a whole column. Numbers and booleans convert to any numeric
// type, and everything to a string. A null gives the zero value.
func Read[T Value](f *File, name string) ([]T, error) {
	return readAll[T](f, name, nil)
}

// ReadNullable is like Read, and also tells which values are null.
func ReadNullable[T Value](f *File, name string) (values []T, null []bool, err error) {
	values, err = readAll[T](f, name, &null)
	return values, null, err
}

// AppendRowGroup is like Read for one row group, and appends to dst.
func AppendRowGroup[T Value](dst []T, f *File, group int, name string) ([]T, error) {
	return appendChunk(dst, nil, f, group, name)
}

func readAll[T Value](f *File, name string, null *[]bool) (values []T, err error) {
	if !f.Has(name) {
		return nil, noColumn(f.name, name, f.names)
	}
	for group := range f.RowGroups() {
		if values, err = appendChunk(values, null, f, group, name); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// appendChunk appends one column of one row group to dst, and to null unless that is nil.
func appendChunk[T Value](dst []T, null *[]bool, f *File, group int, name string) (_ []T, err error) {
	defer reportDamage(f.name, &err)
	column := f.columns[name]
	if column == nil {
		return nil, noColumn(f.name, name, f.names)
	}
	const trustedRows = 1 << 22 // a damaged footer may claim any number
	start, rows := len(dst), f.rowGroupLen(group)
	dst = slices.Grow(dst, min(rows, trustedRows))
	pages := f.file.RowGroups()[group].ColumnChunks()[column.Index()].Pages()
	defer func() { err = errors.Join(err, pages.Close()) }()
	for d := decoderOf(column); len(dst)-start < rows; {
		page, err := pages.ReadPage()
		if err == nil {
			err = d.appendPage(&dst, null, page)
			parquet.Release(page)
		}
		if err != nil {
			// Not wrapped: an early io.EOF is damage, and must not look like an end.
			return nil, fmt.Errorf("%s: column %q: %s", f.name, name, err.Error())
		}
	}
	return dst[:start+rows], nil
}
