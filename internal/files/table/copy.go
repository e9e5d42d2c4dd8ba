package table

import (
	"errors"
	"io"

	"github.com/parquet-go/parquet-go"
)

// CopyRows writes a Parquet file with the schema, compression and metadata of f, and those of its rows,
// counted from 0, for which keep is true. It holds one compressed row group at a time.
func (f *File) CopyRows(out io.Writer, keep func(row int64) bool) (err error) {
	defer reportDamage(f.name, &err)
	options := []parquet.WriterOption{f.file.Schema(), parquet.DataPageVersion(1)}
	for _, entry := range f.file.Metadata().KeyValueMetadata {
		options = append(options, parquet.KeyValueMetadata(entry.Key, entry.Value))
	}
	w := parquet.NewWriter(out, options...)
	var first int64
	for _, group := range f.file.RowGroups() {
		if err := f.copyGroup(w, group, func(row int64) bool { return keep(first + row) }); err != nil {
			return err
		}
		first += group.NumRows()
	}
	return w.Close()
}

func (f *File) copyGroup(w *parquet.Writer, group parquet.RowGroup, keep func(row int64) bool) error {
	rows := group.Rows()
	defer rows.Close()
	batch := make([]parquet.Row, 64)
	for done := int64(0); done < group.NumRows(); {
		n, err := rows.ReadRows(batch)
		if err != nil && (n == 0 || !errors.Is(err, io.EOF)) {
			return damaged(f.name, err)
		}
		for i := range n {
			if !keep(done + int64(i)) {
				continue
			}
			if _, err := w.WriteRows(batch[i : i+1]); err != nil {
				return err
			}
		}
		done += int64(n)
	}
	return w.Flush()
}
