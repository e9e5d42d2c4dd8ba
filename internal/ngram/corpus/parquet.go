package corpus

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/files/store"
)

// openColumn returns the row groups of a file, and the index of its text column.
func openColumn(name string, file store.File, format Format) (_ *parquet.File, column int, err error) {
	defer reportDamage(name, &err)
	f, err := parquet.OpenFile(file, file.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(readSize/4))
	if err != nil {
		return nil, 0, damaged(name, err)
	}
	var texts []string
	for _, c := range f.Root().Columns() {
		if !c.Leaf() || c.Repeated() || c.Type().Kind() != parquet.ByteArray {
			continue
		}
		if c.Name() == format.field() {
			return f, c.Index(), nil
		}
		texts = append(texts, c.Name())
	}
	if len(texts) == 0 {
		return nil, 0, badinput.Errorf("%s: no column holds text", name)
	}
	return nil, 0, badinput.Errorf("%s: no text column %q; set text_field to one of: %s", name, format.field(), strings.Join(texts, ", "))
}

func damaged(name string, cause error) error {
	return badinput.Errorf("%s: the Parquet file is truncated or damaged (%w)", name, cause)
}

// reportDamage, deferred, turns parquet-go's panics on corrupt input into errors.
func reportDamage(name string, err *error) {
	if cause := recover(); cause != nil {
		*err = damaged(name, fmt.Errorf("%v", cause))
	}
}

func cutParquet(name string, file store.File, format Format, size int64) ([]Range, error) {
	f, column, err := openColumn(name, file, format)
	if err != nil {
		return nil, err
	}
	var ranges []Range
	for i, group := range f.Metadata().RowGroups {
		if len(ranges) == 0 || ranges[len(ranges)-1].Bytes >= size {
			ranges = append(ranges, Range{Start: int64(i)})
		}
		last := &ranges[len(ranges)-1]
		last.End, last.Bytes = int64(i+1), last.Bytes+group.Columns[column].MetaData.TotalUncompressedSize
	}
	return ranges, nil
}

// A parquetReader holds one page of the text column at a time, however large the row groups.
type parquetReader struct {
	name    string
	format  Format
	column  int
	groups  []parquet.RowGroup
	row     int64 // in the file, from 1
	skipped int64

	pages  parquet.Pages
	page   parquet.Page
	values parquet.ValueReader
	rows   *parquet.GenericReader[any] // of the same row group, under Format.WholeRows
}

func openParquet(name string, file store.File, part Range, format Format) (Reader, error) {
	f, column, err := openColumn(name, file, format)
	if err != nil {
		return nil, err
	}
	groups := f.RowGroups()
	end := min(part.End, int64(len(groups)))
	r := &parquetReader{name: name, format: format, column: column, groups: groups[min(part.Start, end):end]}
	for _, group := range groups[:min(part.Start, end)] {
		r.row += group.NumRows()
	}
	return r, nil
}

func (r *parquetReader) Skipped() int64 { return r.skipped }
func (r *parquetReader) waiting() bool  { return false }

func (r *parquetReader) nextWhole() (Record, error)            { return r.Next() }
func (r *parquetReader) decode(record Record) ([]byte, string) { return record.Text, "" }
func (r *parquetReader) reject(Record, string) error           { return nil }

func (r *parquetReader) Next() (record Record, err error) {
	defer reportDamage(r.name, &err)
	for {
		if record.Text, err = r.nextText(); err != nil {
			return Record{}, err
		}
		r.row++
		record.Line = r.row
		if r.rows != nil {
			if record.Raw, err = r.nextRow(); err != nil {
				return Record{}, badinput.Errorf("%s: row %d cannot be written as JSON: %v", r.name, r.row, err)
			}
		}
		if utf8.Valid(record.Text) {
			return record, nil
		}
		if !r.format.SkipInvalid {
			return Record{}, badinput.Errorf("%s: row %d is not UTF-8, the only encoding of Parquet text; skip such rows with skip_invalid (--skip-invalid)", r.name, r.row)
		}
		r.skipped++
	}
}

func (r *parquetReader) nextRow() ([]byte, error) {
	row := []any{nil}
	if n, err := r.rows.Read(row); n == 0 {
		return nil, err
	}
	line, err := json.Marshal(row[0])
	return append(line, '\n'), err
}

func (r *parquetReader) nextText() ([]byte, error) {
	for value := make([]parquet.Value, 1); ; {
		if r.values != nil {
			n, err := r.values.ReadValues(value)
			if n == 1 {
				return value[0].ByteArray(), nil
			}
			if !errors.Is(err, io.EOF) {
				return nil, damaged(r.name, err)
			}
			parquet.Release(r.page)
			r.values = nil
		}
		if err := r.nextPage(); err != nil {
			return nil, err
		}
	}
}

func (r *parquetReader) nextPage() (err error) {
	if r.pages == nil {
		if len(r.groups) == 0 {
			return io.EOF
		}
		r.pages = r.groups[0].ColumnChunks()[r.column].Pages()
		if r.format.WholeRows {
			r.rows = parquet.NewGenericRowGroupReader[any](r.groups[0])
		}
		r.groups = r.groups[1:]
	}
	if r.page, err = r.pages.ReadPage(); errors.Is(err, io.EOF) {
		err, r.pages = r.pages.Close(), nil
		return err
	} else if err != nil {
		return damaged(r.name, err)
	}
	r.values = r.page.Values()
	return nil
}
