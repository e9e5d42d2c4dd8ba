package data

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/base/spell"
	"github.com/bayesq/bayesq/internal/files/table"
	"github.com/bayesq/bayesq/internal/stan/syntax"
)

// Groups is a program's data, divided by the values of some columns. The longest table that has them
// all says which groups there are. Other tables are divided by those that they have, and JSON serves every group.
type Groups struct {
	Name string // for messages: the files' names
	// Names are in the order of their values. Under several columns they are joined by slashes.
	Names []string
	// Rows counts each group's rows in the longest table.
	Rows     []int
	Warnings []string

	whole  *binder
	values [][]string // of each group, by column
	tables []divided
}

// divided is a table whose rows are sorted into groups.
type divided struct {
	columns []int // those of the grouping columns that it has
	rows    map[string][]int
	subset  func(rows []int) *table.Table
}

func (d divided) key(values []string) string {
	var key strings.Builder
	for _, j := range d.columns {
		key.WriteString(values[j] + "\x00")
	}
	return key.String()
}

// Divide reads the files, and finds the groups.
func Divide(p *syntax.Program, files []File, options Options, by []string) (*Groups, error) {
	b := newBinder(p, options)
	if err := b.open(files); err != nil {
		return nil, err
	}
	main, err := b.longestWith(by)
	if err != nil {
		return nil, err
	}
	g := &Groups{Name: b.Name, whole: b, tables: make([]divided, len(b.sheets))}
	spellings := make([]table.Spellings, len(by))
	if g.tables[main], g.values, err = g.divide(b.sheets[main], by, spellings); err != nil {
		return nil, err
	}
	for i, s := range b.sheets {
		if i == main {
			continue
		}
		if g.tables[i], _, err = g.divide(s, by, spellings); err != nil {
			return nil, err
		}
	}
	if len(g.values) == 0 {
		return nil, fmt.Errorf("%s has no rows with a group", b.sheets[main].Name())
	}
	g.sort(by)
	seen := map[string]bool{}
	for _, values := range g.values {
		name := strings.Join(values, "/")
		if seen[name] {
			return nil, fmt.Errorf("%s: two groups would both be named %q; take the slashes out of the columns %s", b.Name, name, abridge(by))
		}
		seen[name] = true
		g.Names, g.Rows = append(g.Names, name), append(g.Rows, len(g.tables[main].rows[g.tables[main].key(values)]))
	}
	b.Earlier = b.sharedCodes()
	return g, nil
}

// longestWith returns the index of the longest table that has all the columns.
func (b *binder) longestWith(columns []string) (int, error) {
	if len(b.sheets) == 0 {
		return 0, errors.New("by needs a table (CSV, TSV or Parquet) among the data files, with a column that names each row's group")
	}
	best := -1
	for i, s := range b.sheets {
		lacks := func(name string) bool { _, ok := s.Lookup(name); return !ok }
		if !slices.ContainsFunc(columns, lacks) && (best < 0 || s.Len() > b.sheets[best].Len()) {
			best = i
		}
	}
	if best < 0 {
		return 0, fmt.Errorf("by: %w", b.absentColumn(columns))
	}
	return best, nil
}

// divide sorts a table's rows into groups, and returns the values of each.
func (g *Groups) divide(s *sheet, by []string, spellings []table.Spellings) (d divided, groups [][]string, _ error) {
	cells := make([]*table.Cells, len(by))
	for j, name := range by {
		if c, ok := s.Lookup(name); ok {
			cells[j], d.columns = c, append(d.columns, j)
		}
	}
	if d.columns == nil {
		return d, nil, nil
	}
	d.rows, d.subset = map[string][]int{}, s.Subsets()
	values, dropped := make([]string, len(by)), 0
	for row := range s.Len() {
		if gap := slices.IndexFunc(cells, func(c *table.Cells) bool { return c != nil && c.IsGap(row) }); gap >= 0 {
			if !g.whole.DropMissing {
				return d, nil, s.Errorf(row, "column %q names no group; fill it in, or set missing: drop (--missing drop) to leave out such rows", cells[gap].Name())
			}
			dropped++
			continue
		}
		for _, j := range d.columns {
			values[j] = spellings[j].Name(cells[j].Text(row))
		}
		key := d.key(values)
		if d.rows[key] == nil {
			groups = append(groups, slices.Clone(values))
		}
		d.rows[key] = append(d.rows[key], row)
	}
	if dropped > 0 {
		g.Warnings = append(g.Warnings, fmt.Sprintf("%s: dropped %d of %d rows that name no group", s.Name(), dropped, s.Len()))
	}
	return d, groups, nil
}

// sort orders the groups by each column in turn: numbers by size, dates by time, and other text by code point.
func (g *Groups) sort(by []string) {
	ranks := make([]map[string]int, len(by))
	for j := range by {
		ranks[j] = map[string]int{}
		for _, values := range g.values {
			ranks[j][values[j]] = 0
		}
		levels := slices.Sorted(maps.Keys(ranks[j]))
		if slices.ContainsFunc(levels, func(text string) bool { _, problem := parseNumber(text, false); return problem != "" }) {
			_ = table.SortLevels(levels) // dates that could be in two orders may be in either
		} else {
			slices.SortStableFunc(levels, func(a, b string) int {
				x, _ := parseNumber(a, false)
				y, _ := parseNumber(b, false)
				return cmp.Compare(x, y)
			})
		}
		for i, level := range levels {
			ranks[j][level] = i
		}
		if warning, found := spell.Twins(by[j], levels); found {
			g.Warnings = append(g.Warnings, warning)
		}
	}
	slices.SortFunc(g.values, func(a, b []string) int {
		for j, rank := range ranks {
			if a[j] != b[j] {
				return rank[a[j]] - rank[b[j]]
			}
		}
		return 0
	})
}

// sharedCodes codes, over all the groups, the text whose range the program or a JSON file fixes. A group
// whose answers are all "yes" could not tell by itself that this is 1. If the whole does not fit the
// range there are none, so that only the groups at fault fail.
func (b *binder) sharedCodes() Labels {
	all := newBinder(b.program, Options{Columns: b.Columns, DropMissing: true})
	all.sets, all.sheets = b.sets, b.sheets
	for _, d := range all.decls {
		_ = all.takeJSON(d) // each group will meet the error
	}
	for _, d := range all.decls {
		if _, fixed := all.known(d.Type.Upper); fixed && !d.Type.Type.IsScalar() {
			_ = all.takeColumns(d) // likewise
		}
	}
	if all.selectRows() != nil || all.findLevels() != nil {
		return Labels{}
	}
	return all.Labels
}

// Bind gathers the data of group i, with sizes and codes of its own. It is safe for concurrent use.
func (g *Groups) Bind(i int) (*Bound, error) {
	b := newBinder(g.whole.program, g.whole.Options)
	b.Name, b.sets = g.Name, g.whole.sets
	for k, d := range g.tables {
		rows := g.whole.sheets[k].Table
		if d.columns != nil {
			rows = d.subset(d.rows[d.key(g.values[i])])
		}
		if d.columns != nil && rows.Len() == 0 {
			return nil, fmt.Errorf("%s has no row for this group", rows.Name())
		}
		b.sheets = append(b.sheets, &sheet{Table: rows})
	}
	return b.gather()
}
