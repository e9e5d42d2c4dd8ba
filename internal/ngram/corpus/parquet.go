package corpus

import (
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/files/table"
)

// openWithText opens a Parquet file that has the format's text column.
func openWithText(name string, file store.File, format Format) (*table.File, error) {
	f, err := table.OpenParquet(name, file, file.Size(), parquet.ReadBufferSize(readSize/4))
	if err != nil {
		return nil, badinput.Wrap(err)
	}
	texts := f.TextColumns()
	if len(texts) == 0 {
		return nil, badinput.Errorf("%s: no column holds text", name)
	}
	if !slices.Contains(texts, format.field()) {
		return nil, badinput.Errorf("%s: no text column %q; set text_field to one of: %s", name, format.field(), strings.Join(texts, ", "))
	}
	return f, nil
}

func cutParquet(name string, file store.File, format Format, size int64) ([]Range, error) {
	f, err := openWithText(name, file, format)
	if err != nil {
		return nil, err
	}
	var ranges []Range
	for group := range f.RowGroups() {
		if len(ranges) == 0 || ranges[len(ranges)-1].Bytes >= size {
			ranges = append(ranges, Range{Start: int64(group)})
		}
		last := &ranges[len(ranges)-1]
		last.End, last.Bytes = int64(group+1), last.Bytes+f.ColumnBytes(group, format.field())
	}
	return ranges, nil
}

// A parquetReader holds one page of the text column at a time, however large the row groups.
type parquetReader struct {
	name       string
	format     Format
	file       *table.File
	group, end int         // the row groups that are left
	rows       *table.Rows // of group, once it is begun
	row        int64       // in the file, from 1
	skipped    int64
}

func openParquet(name string, file store.File, part Range, format Format) (Reader, error) {
	f, err := openWithText(name, file, format)
	if err != nil {
		return nil, err
	}
	end := min(part.End, int64(f.RowGroups()))
	r := &parquetReader{name: name, format: format, file: f, group: int(min(part.Start, end)), end: int(end)}
	for group := range r.group {
		r.row += int64(f.RowGroupLen(group))
	}
	return r, nil
}

func (r *parquetReader) Skipped() int64 { return r.skipped }
func (r *parquetReader) waiting() bool  { return false }

func (r *parquetReader) nextWhole() (Record, error)            { return r.Next() }
func (r *parquetReader) decode(record Record) ([]byte, string) { return record.Text, "" }
func (r *parquetReader) reject(Record, string) error           { return nil }

func (r *parquetReader) Next() (Record, error) {
	for r.group < r.end {
		if r.rows == nil {
			r.rows = r.file.Rows(r.group, r.format.field())
		}
		text, row, err := r.rows.Next(r.format.WholeRows)
		if errors.Is(err, io.EOF) {
			r.group, r.rows = r.group+1, nil
			continue
		} else if err != nil {
			return Record{}, badinput.Wrap(err)
		}
		r.row++
		if utf8.Valid(text) {
			return Record{Raw: row, Text: text, Line: r.row}, nil
		}
		if !r.format.SkipInvalid {
			return Record{}, badinput.Errorf("%s: row %d is not UTF-8, the only encoding of Parquet text; skip such rows with skip_invalid (--skip-invalid)", r.name, r.row)
		}
		r.skipped++
	}
	return Record{}, io.EOF
}
