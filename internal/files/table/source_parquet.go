package table

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/base/limits"
)

// A parquetSource serves a user's Parquet file, holding one row group at a time.
type parquetSource struct {
	file     *File
	group    int     // the next to load
	loaded   []Cells // the selected columns of the current row group
	rows     int     // in loaded
	next     int     // the first row of loaded that is not yet served
	rowBytes int     // the mean size of a row of loaded
	served   int
}

// openParquetSource reads in at random if it can, and else all of rest, which
// has the same bytes.
func openParquetSource(name string, in, rest io.Reader) (*parquetSource, error) {
	file, err := openParquetStream(name, in, rest)
	return &parquetSource{file: file}, err
}

// names leaves out the row names that pandas stores, as a text file's nameless column is left out.
func (s *parquetSource) names() []string {
	return slices.DeleteFunc(slices.Clone(s.file.Names()), func(name string) bool { return strings.HasPrefix(name, "__index_level_") })
}

func openParquetStream(name string, in, rest io.Reader) (*File, error) {
	if seekable, ok := in.(interface {
		io.ReaderAt
		io.Seeker
	}); ok {
		if size, err := seekable.Seek(0, io.SeekEnd); err == nil { // a pipe is an *os.File too
			return OpenParquet(name, seekable, size)
		}
	}
	data, err := io.ReadAll(io.LimitReader(rest, limits.TableBytes))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return ParseParquet(name, data)
}

func (s *parquetSource) fill(t *Table, _ []int, maxBytes int) error {
	t.firstRow = s.served
	for t.size < maxBytes {
		if s.next == s.rows {
			if s.group == s.file.RowGroups() {
				break
			}
			if err := s.load(t.names); err != nil {
				return err
			}
			continue
		}
		n := min(s.rows-s.next, (maxBytes-t.size)/s.rowBytes+1)
		for i, c := range t.columns {
			if from := &s.loaded[i]; from.numbers != nil {
				c.numbers = append(c.numbers, from.numbers[s.next:s.next+n]...)
				c.null = append(c.null, from.null[s.next:s.next+n]...)
			} else {
				c.texts = append(c.texts, from.texts[s.next:s.next+n]...)
			}
		}
		s.next, s.served, t.rows, t.size = s.next+n, s.served+n, t.rows+n, t.size+n*s.rowBytes
	}
	return nil
}

func (s *parquetSource) load(names []string) (err error) {
	s.loaded, s.rows, s.next = make([]Cells, len(names)), s.file.rowGroupLen(s.group), 0
	textBytes := 0
	for i, name := range names {
		c := &s.loaded[i]
		if decoderOf(s.file.columns[name]).class == realClass {
			c.numbers, err = appendChunk(c.numbers, &c.null, s.file, s.group, name)
		} else {
			c.texts, err = appendChunk(c.texts, nil, s.file, s.group, name)
		}
		if err != nil {
			return err
		}
		for row, text := range c.texts {
			c.texts[row] = strings.TrimSpace(text)
			textBytes += len(text)
		}
	}
	s.rowBytes = 1 + len(names)*cellBytes + textBytes/max(s.rows, 1)
	s.group++
	return nil
}
