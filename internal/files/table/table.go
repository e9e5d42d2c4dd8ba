package table

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/bayesq/bayesq/internal/base/spell"
)

// A Table is a user's table, or a batch of its rows. Rows count from 0.
type Table struct {
	name     string
	names    []string
	columns  []*Cells
	rows     int
	lines    []int // where each row starts in a text file; nil for Parquet
	firstRow int   // the rows of a Parquet file that precede this batch
	size     int   // bytes held, roughly
	notation notation
	preamble []string
}

func newTable(name string, names []string) *Table {
	t := &Table{name: name, names: names}
	for _, column := range names {
		t.columns = append(t.columns, &Cells{table: t, name: column})
	}
	return t
}

// Name returns the name of the file.
func (t *Table) Name() string { return t.name }

// Names returns the names of the columns, in order.
func (t *Table) Names() []string { return t.names }

// Preamble returns the titles and comments above the header, each up to its first separator.
func (t *Table) Preamble() []string { return t.preamble }

// Len returns the number of rows.
func (t *Table) Len() int { return t.rows }

// Columns returns the columns, in order.
func (t *Table) Columns() []*Cells { return t.columns }

// Column returns the column of this name or, failing that, the only one whose
// name differs just in letter case.
func (t *Table) Column(name string) (*Cells, error) {
	if c, ok := t.Lookup(name); ok {
		return c, nil
	}
	return nil, noColumn(t.name, name, t.names)
}

// Lookup is like Column, for a column that may be absent.
func (t *Table) Lookup(name string) (*Cells, bool) {
	if i := find(t.names, name); i >= 0 {
		return t.columns[i], true
	}
	return nil, false
}

// Errorf returns an error that starts with the place of a row in the file.
func (t *Table) Errorf(row int, format string, args ...any) error {
	if t.lines == nil {
		return fmt.Errorf("%s, row %d: %w", t.name, t.firstRow+row+1, fmt.Errorf(format, args...))
	}
	return lineErrorf(t.name, t.lines[row], format, args...)
}

func lineErrorf(file string, line int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", file, line, fmt.Errorf(format, args...))
}

// find returns the index of the column that name means, or -1.
func find(names []string, name string) int {
	if i := slices.Index(names, name); i >= 0 {
		return i
	}
	similar := func(other string) bool { return strings.EqualFold(other, name) }
	if i := slices.IndexFunc(names, similar); i >= 0 && !slices.ContainsFunc(names[i+1:], similar) {
		return i
	}
	return -1
}

func noColumn(file, name string, names []string) error {
	const most = 12
	var shown []string
	for _, other := range names[:min(most, len(names))] {
		shown = append(shown, quote(other))
	}
	if len(names) > most {
		shown = append(shown, fmt.Sprintf("and %d more", len(names)-most))
	}
	return fmt.Errorf("%s: no column %q%s; the columns are %s", file, name, spell.Hint(name, names), strings.Join(shown, ", "))
}

// quote returns a cell as it should appear in a message.
func quote(cell string) string {
	const most = 40
	if runes := []rune(cell); len(runes) > most {
		cell = string(runes[:most]) + "…"
	}
	return strconv.Quote(cell)
}

// Cells is one column of a Table.
type Cells struct {
	table *Table
	name  string
	texts []string
	// A Parquet column of floating-point numbers has these in place of texts.
	numbers []float64
	null    []bool
}

// Name returns the name as the file spells it.
func (c *Cells) Name() string { return c.name }

// Missing reports whether a cell is empty, null, or a word such as NA. NaN is a number.
func (c *Cells) Missing(row int) bool {
	if c.numbers != nil {
		return c.null[row]
	}
	return isMissing(c.texts[row])
}

// IsNaN reports whether a cell holds the number NaN.
func (c *Cells) IsNaN(row int) bool {
	if c.numbers != nil {
		return math.IsNaN(c.numbers[row])
	}
	return strings.EqualFold(c.texts[row], "nan")
}

// Text returns a cell without padding.
func (c *Cells) Text(row int) string {
	switch {
	case c.numbers == nil:
		return c.texts[row]
	case c.null[row]:
		return ""
	}
	return formatNumber(c.numbers[row])
}

// Strings returns the Text of every cell.
func (c *Cells) Strings() []string {
	texts := make([]string, c.table.rows)
	for row := range texts {
		texts[row] = c.Text(row)
	}
	return texts
}

// IsText reports whether the column has values, and none looks like a number.
// A mix is more likely a mistake than a set of categories, and Floats names it.
func (c *Cells) IsText() bool {
	return !slices.ContainsFunc(c.texts, looksNumeric) &&
		slices.ContainsFunc(c.texts, func(cell string) bool { return !isMissing(cell) })
}

// Floats returns the cells as numbers: NaN where missing, 1 and 0 for true and false.
func (c *Cells) Floats() ([]float64, error) {
	values, notation := make([]float64, c.table.rows), c.table.notation
	notation.grouping = groupingMark(c.texts)
	for row := range values {
		var err error
		switch {
		case c.Missing(row):
			values[row] = math.NaN()
		case c.numbers != nil:
			values[row] = c.numbers[row]
		default:
			if values[row], err = notation.parse(c.texts[row]); err != nil {
				return nil, c.table.Errorf(row, "%s in column %q %w", quote(c.texts[row]), c.name, err)
			}
		}
	}
	return values, nil
}
