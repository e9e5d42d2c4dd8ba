package table

import (
	"fmt"
	"io"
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

// openParquetSource reads in at random if it can, and else all of rest, which has the same bytes.
func (r *Reader) openParquetSource(in, rest io.Reader) error {
	file, err := openParquetStream(r.name, in, rest)
	if err != nil {
		return err
	}
	r.source, r.names, r.lists = &parquetSource{file: file}, file.all, map[string]bool{}
	r.least = min(int64(file.Len()), limits.TableBytes) * int64(len(r.names)) * cellBytes
	for _, name := range r.names {
		if _, seen := r.lists[name]; seen {
			return fmt.Errorf("%s: two columns are named %s; rename one", r.name, quote(name))
		}
		r.lists[name] = !file.Has(name)
	}
	return nil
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
	t.firstRow, t.typed = s.served, true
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
	s.loaded, s.rows, s.next = make([]Cells, len(names)), s.file.RowGroupLen(s.group), 0
	textBytes := 0
	for i, name := range names {
		c := &s.loaded[i]
		switch column := s.file.columns[name]; {
		case column.isCollection():
			c.texts, err = s.file.readCollection(s.group, column)
		case column.decoder.class == realClass:
			c.numbers, err = appendChunk(c.numbers, &c.null, s.file, s.group, name)
		default:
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
