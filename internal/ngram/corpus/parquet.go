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
	ids        []string    // of the rows of group that are left, if there is such a column
	row        int64       // in the file, from 1
	skipped    int64
}

func (u *unpacker) readParquet(out io.Writer, name string, file store.File, part Range) error {
	f, err := openWithText(name, file, u.format)
	if err != nil {
		return err
	}
	end := min(part.End, int64(f.RowGroups()))
	r := &parquetReader{name: name, format: u.format, file: f, group: int(min(part.Start, end)), end: int(end)}
	for group := range r.group {
		r.row += int64(f.RowGroupLen(group))
	}
	in := Input{Reader: r, Name: name, Form: Parquet}
	if out == nil {
		return u.use(in)
	}
	var kept rowSet
	in.Keep = func(r Record) error {
		kept.add(r.Line - 1)
		return nil
	}
	if err := u.use(in); err != nil {
		return err
	}
	return f.CopyRows(out, kept.has)
}

func (r *parquetReader) Skipped() int64 { return r.skipped }
func (r *parquetReader) waiting() bool  { return false }

func (r *parquetReader) nextWhole() (Record, error)  { return r.Next() }
func (r *parquetReader) decode(*Record) string       { return "" }
func (r *parquetReader) reject(Record, string) error { return nil }

func (r *parquetReader) beginGroup() (err error) {
	r.rows = r.file.Rows(r.group, r.format.field())
	if r.file.Has(r.format.IDField) {
		r.ids, err = table.AppendRowGroup[string](nil, r.file, r.group, r.format.IDField)
	}
	return badinput.Wrap(err)
}

func (r *parquetReader) Next() (Record, error) {
	for r.group < r.end {
		if r.rows == nil {
			if err := r.beginGroup(); err != nil {
				return Record{}, err
			}
		}
		text, row, err := r.rows.Next(r.format.WholeRows)
		if errors.Is(err, io.EOF) {
			r.group, r.rows = r.group+1, nil
			continue
		} else if err != nil {
			return Record{}, badinput.Wrap(err)
		}
		r.row++
		record := Record{Raw: row, Text: text, Line: r.row}
		if len(r.ids) > 0 {
			record.ID, r.ids = r.ids[0], r.ids[1:]
		}
		if utf8.Valid(text) {
			return record, nil
		}
		if !r.format.SkipInvalid {
			return Record{}, badinput.Errorf("%s: row %d is not UTF-8, the only encoding of Parquet text; skip such rows with skip_invalid (--skip-invalid)", r.name, r.row)
		}
		r.skipped++
	}
	return Record{}, io.EOF
}
