package table

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/bayesq/bayesq/internal/base/limits"
	"github.com/bayesq/bayesq/internal/base/spell"
	"github.com/bayesq/bayesq/internal/files/jsonl"
)

// A Table is a user's table, or a batch of its rows. Rows count from 0.
type Table struct {
	name     string
	names    []string
	columns  []*Cells
	rows     int
	lines    []int // where each row starts in a text file; nil for Parquet
	firstRow int   // the rows of a Parquet file that precede this batch
	picked   []int // in a subset, the row of the whole that each is
	size     int   // bytes held, roughly
	typed    bool  // the format has a null of its own, so NA is a word like any other
	notation notation
	preamble []string
}

func (r *Reader) newTable() *Table {
	t := &Table{name: r.name, names: r.Names()}
	for _, name := range t.names {
		t.columns = append(t.columns, &Cells{table: t, name: name, isList: r.lists[name]})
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
// name differs just in letter case, or in how its accents are encoded.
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
		if t.picked != nil {
			row = t.picked[row]
		}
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
	name = norm.NFC.String(name)
	similar := func(other string) bool { return strings.EqualFold(norm.NFC.String(other), name) }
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
	table  *Table
	name   string
	isList bool // the texts are JSON
	texts  []string
	// grouping is, in a subset, the mark that groups digits in the whole column.
	grouping byte
	// A Parquet column of floating-point numbers has these in place of texts.
	numbers []float64
	null    []bool
}

// Name returns the name as the file spells it.
func (c *Cells) Name() string { return c.name }

// Missing reports whether a cell is empty, null or, in CSV and TSV, a word such as NA. NaN is a number.
func (c *Cells) Missing(row int) bool {
	switch {
	case c.numbers != nil:
		return c.null[row]
	case c.table.typed:
		return c.texts[row] == ""
	}
	return isMissing(c.texts[row])
}

// IsGap reports whether a cell is missing or NaN, as NumPy and MATLAB write gaps.
// Nan is a name, and so is nan in a format that tells text from numbers.
func (c *Cells) IsGap(row int) bool {
	switch {
	case c.Missing(row):
		return true
	case c.numbers != nil:
		return math.IsNaN(c.numbers[row])
	}
	text := c.texts[row]
	return text == "NaN" || !c.table.typed && (text == "nan" || text == "NAN")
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

// IsList reports whether the cells are lists or maps, whose Text is JSON.
func (c *Cells) IsList() bool { return c.isList }

// Items returns the items of a list, or else the cell alone.
func (c *Cells) Items(row int) (items []string) {
	list := jsonl.Value(c.Text(row))
	if !c.isList || len(list) == 0 || !list.IsList() {
		return []string{c.Text(row)}
	}
	for item := range list.Items() {
		items = append(items, item.Text())
	}
	return items
}

// Spread turns a column of lists that are all of one length into a column for each place, named as X[1] is.
// Any other column is returned alone.
func (c *Cells) Spread() (columns []*Cells, _ error) {
	if !c.isList {
		return []*Cells{c}, nil
	}
	for row := range c.table.rows {
		if c.Missing(row) {
			continue
		}
		items := c.Items(row)
		if len(items) == 0 {
			return nil, c.table.Errorf(row, "the list in column %q is empty; fill it in, or make it null", c.name)
		}
		if columns == nil {
			if len(items)*c.table.rows > limits.TableBytes/cellBytes {
				return nil, c.table.Errorf(row, "lists as long as this one in column %q need over %d GiB of memory, which is the limit", c.name, limits.TableBytes>>30)
			}
			for i := range items {
				columns = append(columns, &Cells{table: c.table, name: fmt.Sprintf("%s[%d]", c.name, i+1), texts: make([]string, c.table.rows)})
			}
		}
		if len(items) != len(columns) {
			return nil, c.table.Errorf(row, "the list in column %q has %d items, but those above have %d", c.name, len(items), len(columns))
		}
		for i, item := range items {
			columns[i].texts[row] = item
		}
	}
	if columns == nil {
		return []*Cells{c}, nil
	}
	return columns, nil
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
	hasValues := false
	for row, text := range c.texts {
		if c.IsGap(row) {
			continue
		}
		if IsNumber(text) {
			return false
		}
		hasValues = true
	}
	return hasValues
}

// Floats returns the cells as numbers: NaN where missing, 1 and 0 for true and false.
func (c *Cells) Floats() ([]float64, error) {
	values, notation := make([]float64, c.table.rows), c.table.notation
	notation.grouping = cmp.Or(c.grouping, groupingMark(c.texts))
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
