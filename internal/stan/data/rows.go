package data

import (
	"fmt"
	"slices"

	"github.com/bayesq/bayesq/internal/files/table"
)

// selectRows keeps the rows of each table that have no gap in a bound column.
func (b *binder) selectRows() error {
	for _, s := range b.sheets {
		if err := b.selectRowsOf(s); err != nil {
			return err
		}
	}
	byLength := map[string]*sheet{}
	for _, v := range b.bindings {
		name := lengthName(v.Decl)
		if other := byLength[name]; name != "" && other != nil && other != v.sheet && b.Dropped > 0 && !slices.Equal(other.rows, v.sheet.rows) {
			return fmt.Errorf("%s and %s both have %s rows, and dropping gaps would misalign them; join them into one table", other.Name(), v.sheet.Name(), name)
		}
		byLength[name] = v.sheet
	}
	return nil
}

func (b *binder) selectRowsOf(s *sheet) error {
	var columns []*table.Cells
	for _, v := range b.bindings {
		if v.sheet == s {
			columns = append(columns, v.columns...)
		}
	}
	s.rows = make([]int, 0, s.Len())
	for row := range s.Len() {
		switch gap := slices.IndexFunc(columns, func(c *table.Cells) bool { return c.IsGap(row) }); {
		case gap < 0:
			s.rows = append(s.rows, row)
		case !b.DropMissing:
			return s.Errorf(row, "column %q has no value; fill it in, or set missing: drop (--missing drop) to leave out such rows", columns[gap].Name())
		}
	}
	switch dropped := s.Len() - len(s.rows); {
	case s.Len() == 0:
		return fmt.Errorf("%s has no rows", s.Name())
	case len(s.rows) == 0:
		return fmt.Errorf("%s: every row has a gap in a column that the model uses", s.Name())
	case dropped > 0:
		b.Dropped += dropped
		b.Warnings = append(b.Warnings, fmt.Sprintf("%s: dropped %d of %d rows for missing values", s.Name(), dropped, s.Len()))
	}
	return nil
}

// alignGroups puts a table with a row for each group into the order of the groups' codes.
func (b *binder) alignGroups() error {
	done := map[*sheet]bool{}
	for _, v := range b.bindings {
		size := lengthName(v.Decl)
		if levels := b.Labels.Levels[size]; levels != nil && !done[v.sheet] {
			done[v.sheet] = true
			if err := b.align(v.sheet, size, levels); err != nil {
				return declared(v.Decl, err)
			}
		}
	}
	return nil
}

// align finds the column of s that names the most levels, and orders the rows by it.
func (b *binder) align(s *sheet, size string, levels []string) error {
	codes := newCodebook(levels)
	var key *table.Cells
	var matches []int
	for _, c := range s.Columns() {
		rows := slices.DeleteFunc(slices.Clone(s.rows), func(row int) bool { _, ok := codes.position(c.Text(row)); return !ok })
		if len(rows) > len(matches) {
			key, matches = c, rows
		}
	}
	if key == nil {
		b.notef("%s has no column of group names, so its rows are taken to be in the order %s", s.Name(), abridge(levels))
		return nil
	}
	s.rows = slices.Repeat([]int{-1}, len(levels))
	for _, row := range matches {
		code, _ := codes.position(key.Text(row))
		if s.rows[code] >= 0 {
			return s.Errorf(row, "%q appears again, but a variable of length %s needs a table with one row for each group", key.Text(row), size)
		}
		s.rows[code] = row
	}
	if code := slices.Index(s.rows, -1); code >= 0 {
		return fmt.Errorf("%s: no complete row for the group %q in column %q", s.Name(), levels[code], key.Name())
	}
	return nil
}
