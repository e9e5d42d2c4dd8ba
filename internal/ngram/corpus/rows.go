package corpus

import (
	"errors"
	"io"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/files/table"
)

// A rowReader reads one column of a CSV or TSV file.
type rowReader struct {
	rows    *table.TextColumn
	format  Format
	skipped int64
}

func explainTable(err error) error {
	return badinput.Errorf("%w\nset text_field (--text-field) to the column of text; to read whole lines as text, end the file's name in .txt", err)
}

func (r *rowReader) Skipped() int64 { return r.skipped }
func (r *rowReader) waiting() bool  { return false }

func (r *rowReader) nextWhole() (Record, error)  { return r.Next() }
func (r *rowReader) decode(*Record) string       { return "" }
func (r *rowReader) reject(Record, string) error { return nil }

func (r *rowReader) Next() (Record, error) {
	for {
		row, err := r.rows.Next()
		switch {
		case err == nil:
			return Record{Raw: row.Raw, Text: []byte(row.Cell), ID: row.ID, Line: int64(row.Line)}, nil
		case errors.Is(err, io.EOF) || row.Line == 0:
			return Record{}, err
		case !r.format.SkipInvalid:
			return Record{}, badinput.Errorf("%w, or skip such lines with skip_invalid (--skip-invalid)", err)
		}
		r.skipped++
	}
}
