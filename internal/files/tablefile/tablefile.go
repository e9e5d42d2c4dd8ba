// Package tablefile opens a user's table where it is: in a file, a pipe or S3.
// It stands apart from package table so that the Go libraries need no client of S3.
package tablefile

import (
	"context"
	"errors"

	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/files/table"
)

// Load reads a whole table.
func Load(ctx context.Context, location string) (*table.Table, error) {
	r, err := Open(ctx, location)
	if err != nil {
		return nil, err
	}
	t, err := r.ReadAll()
	return t, errors.Join(err, r.Close())
}

// Open reads the header of a table. The caller closes the Reader.
func Open(ctx context.Context, location string) (*table.Reader, error) {
	file, err := store.OpenFile(ctx, location)
	if err != nil {
		return nil, err
	}
	return table.Open(location, file)
}

// OpenParquet reads the footer of a Parquet file. The caller closes the File.
func OpenParquet(ctx context.Context, location string) (*table.File, error) {
	file, err := store.OpenFile(ctx, location)
	if err != nil {
		return nil, err
	}
	return table.OpenParquetFile(location, file)
}
