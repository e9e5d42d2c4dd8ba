package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
)

// A File is an open Parquet file. The members of its structs are columns with dotted names, such as
// meta.source. Several goroutines may read from it at once.
type File struct {
	name    string
	file    *parquet.File
	root    *node
	all     []string // every column
	names   []string // those that are not lists or maps
	columns map[string]*node
	closer  io.Closer
}

// IsParquet reports whether a file with these first bytes is Parquet. The byte after the magic
// starts a Thrift structure, and tells it from a text whose first word is PAR1.
func IsParquet(head []byte) bool { return bytes.HasPrefix(head, []byte(parquetMagic+"\x15")) }

// OpenParquet reads the footer of a Parquet file. The name is for messages.
func OpenParquet(name string, r io.ReaderAt, size int64, options ...parquet.FileOption) (f *File, err error) {
	defer reportDamage(name, &err)
	file, err := parquet.OpenFile(r, size, append(options, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))...)
	if err != nil {
		return nil, damaged(name, err)
	}
	f = &File{name: name, file: file, columns: map[string]*node{}}
	f.root, _ = newNode(file.Root(), file.Metadata().Schema)
	f.addColumns("", f.root)
	return f, nil
}

func (f *File) addColumns(prefix string, group *node) {
	for _, c := range group.children {
		switch name := prefix + c.Name(); {
		case strings.HasPrefix(name, "__index_level_"): // pandas' row names, left out as a text file's nameless column is
		case c.isCollection():
			f.all, f.columns[name] = append(f.all, name), c
		case c.Leaf():
			f.all, f.names, f.columns[name] = append(f.all, name), append(f.names, name), c
		default:
			f.addColumns(name+".", c)
		}
	}
}

// ParseParquet opens a Parquet file that is in memory.
func ParseParquet(name string, data []byte) (*File, error) {
	return OpenParquet(name, bytes.NewReader(data), int64(len(data)))
}

// OpenParquetFile reads the footer of a file, which closing the File closes, as a failure does.
func OpenParquetFile(name string, file Input) (*File, error) {
	f, err := OpenParquet(name, file, file.Size())
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	f.closer = file
	return f, nil
}

func damaged(name string, cause error) error {
	if errors.Is(cause, io.EOF) { // which must not look like the end of the rows
		cause = io.ErrUnexpectedEOF
	}
	return fmt.Errorf("%s: the Parquet file is truncated or damaged (%w)", name, cause)
}

// reportDamage, deferred, turns parquet-go's panics on corrupt input into errors.
func reportDamage(name string, err *error) {
	if cause := recover(); cause != nil {
		*err = damaged(name, fmt.Errorf("%v", cause))
	}
}

// Close closes the file that OpenParquetFile opened, if any.
func (f *File) Close() error {
	if f.closer == nil {
		return nil
	}
	return f.closer.Close()
}

// Names returns the names of the columns, in order, without lists and maps.
func (f *File) Names() []string { return f.names }

// IsAllNumbers reports whether every column holds single numbers.
func (f *File) IsAllNumbers() bool {
	return !slices.ContainsFunc(f.all, func(name string) bool { return !f.Has(name) || !f.columns[name].decoder.class.isNumber() })
}

// TextColumns returns the names of the columns that hold text, or bytes that may be text.
func (f *File) TextColumns() []string {
	return slices.DeleteFunc(slices.Clone(f.names), func(name string) bool { return !f.Has(name) || !f.columns[name].decoder.class.isBytes() })
}

// ColumnBytes returns the size of a column in a row group, before compression.
func (f *File) ColumnBytes(group int, name string) int64 {
	return f.file.Metadata().RowGroups[group].Columns[f.columns[name].leaves[0]].MetaData.TotalUncompressedSize
}

// Has reports whether a column that is not a list or a map has exactly this name.
func (f *File) Has(name string) bool {
	return f.columns[name] != nil && !f.columns[name].isCollection()
}

// IsInt reports whether the named column holds integers.
func (f *File) IsInt(name string) bool {
	return f.Has(name) && f.columns[name].decoder.class == integerClass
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

// RowGroupLen returns the number of rows in a row group.
func (f *File) RowGroupLen(group int) int { return int(f.file.RowGroups()[group].NumRows()) }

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

// ReadRowGroup is like ReadNullable for one row group.
func ReadRowGroup[T Value](f *File, group int, name string) (values []T, null []bool, err error) {
	values, err = appendChunk(values, &null, f, group, name)
	return values, null, err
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
	if !f.Has(name) {
		return nil, noColumn(f.name, name, f.names)
	}
	const trustedRows = 1 << 22 // a damaged footer may claim any number
	start, rows := len(dst), f.RowGroupLen(group)
	dst = slices.Grow(dst, min(rows, trustedRows))
	pages := f.file.RowGroups()[group].ColumnChunks()[column.Index()].Pages()
	defer func() { err = errors.Join(err, pages.Close()) }()
	for d := column.decoder; len(dst)-start < rows; {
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
