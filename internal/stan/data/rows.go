package data

import (
	"cmp"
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
		if size == "" || done[v.sheet] {
			continue
		}
		var err error
		if levels := b.Labels.Levels[size]; levels != nil {
			done[v.sheet], err = true, b.align(v.sheet, size, levels)
		} else if key := b.groupNumbers(v.sheet, size); key != nil {
			done[v.sheet], err = true, v.sheet.sortBy(key)
		}
		if err != nil {
			return declared(v.Decl, err)
		}
	}
	return nil
}

// groupNumbers returns the column of s that is named as one by which another table gives groups from 1 to size.
func (b *binder) groupNumbers(s *sheet, size string) *table.Cells {
	for _, v := range b.bindings {
		if key, ok := s.Lookup(v.columns[0].Name()); ok && v.sheet != s && variableName(v.Type.Upper) == size && !key.IsText() {
			return key
		}
	}
	return nil
}

// sortBy puts the rows in the order of a column that numbers them from 1.
func (s *sheet) sortBy(key *table.Cells) error {
	numbers, err := key.Floats()
	if err != nil {
		return err
	}
	slices.SortFunc(s.rows, func(a, b int) int { return cmp.Compare(numbers[a], numbers[b]) })
	for i, row := range s.rows {
		if numbers[row] != float64(i+1) {
			return s.Errorf(row, "column %q has %q where group %d was due; the table needs one complete row for each group, numbered from 1", key.Name(), key.Text(row), i+1)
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
		return fmt.Errorf("%s has no column that says which row is which group; add one with the names %s", s.Name(), abridge(levels))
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
