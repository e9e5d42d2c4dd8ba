package data

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/bayesq/bayesq/internal/files/table"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
)

// takeConstant reads a scalar from a column that holds one value.
func (b *binder) takeConstant(d *syntax.Decl, s *sheet, c *table.Cells) error {
	// A size is inferred unless a column is plainly meant for it.
	optional := b.Columns[d.Name] == nil && b.isSize(d.Name)
	if optional && c.Name() != d.Name {
		return nil
	}
	numbers, err := c.Floats()
	if err != nil {
		return err
	}
	first := -1
	for row, x := range numbers {
		switch {
		case c.Missing(row):
		case first < 0:
			first = row
		case x != numbers[first] && optional:
			return nil
		case x != numbers[first]:
			return s.Errorf(row, "%s is one number, but column %q holds both %s and %s", d.Name, c.Name(), c.Text(first), c.Text(row))
		}
	}
	if first >= 0 {
		b.values[d.Name] = value{string(appendNumber(nil, numbers[first])), fmt.Sprintf("column %q of %s gives it", c.Name(), s.Name())}
	}
	return nil
}

// known returns the value of e, if it is a number or a scalar that has been bound.
func (b *binder) known(e syntax.Expr) (float64, bool) {
	if v, ok := b.values[variableName(e)]; ok && b.byName[variableName(e)].Type.Type.IsScalar() {
		x, err := strconv.ParseFloat(strings.Trim(v.json, "[] "), 64)
		return x, err == nil
	}
	return literal(e)
}

// infer makes a size or bound n, or checks that it is. Arithmetic is left to the reader to check.
func (b *binder) infer(e syntax.Expr, n int, because string) error {
	name := variableName(e)
	given, isGiven := b.values[name]
	switch x, ok := b.known(e); {
	case ok && x != float64(n) && isGiven:
		return fmt.Errorf("%s must be %d, because %s; but it is %s, because %s", name, n, because, given.json, given.origin)
	case ok && x != float64(n):
		return fmt.Errorf("the declaration says %v where the data needs %d, because %s", x, n, because)
	case !isGiven && b.isIntScalar(name):
		b.values[name] = value{strconv.Itoa(n), because}
	}
	return nil
}

func (b *binder) isIntScalar(name string) bool {
	return b.byName[name] != nil && b.byName[name].Type.Type.Is(types.Int)
}

// readColumns turns each binding into JSON, and infers the sizes that it implies.
func (b *binder) readColumns() error {
	for _, v := range b.bindings {
		if err := b.inferSizes(v); err != nil {
			return declared(v.Decl, err)
		}
	}
	largest := map[string]float64{}
	for _, v := range b.bindings {
		columns := make([][]float64, len(v.columns))
		for j, c := range v.columns {
			var err error
			if columns[j], err = b.readColumn(v, c); err != nil {
				return declared(v.Decl, err)
			}
			if count := b.groupCount(v); count != "" {
				for _, row := range v.sheet.rows {
					largest[count] = max(largest[count], columns[j][row])
				}
			}
		}
		b.values[v.Name] = value{json: encodeRows(columns, v.sheet.rows, v.Type.Type.Rank() == 2)}
	}
	for _, d := range b.decls {
		if n, ok := largest[d.Name]; ok {
			b.values[d.Name] = value{json: strconv.Itoa(int(n))}
			b.notef("%s is taken to be %d, the largest code in the data", d.Name, int(n))
		}
	}
	return nil
}

// groupCount returns J if v is declared int<lower=1, upper=J>, J sizes something, and nothing gave J.
func (b *binder) groupCount(v *binding) string {
	name := variableName(v.Type.Upper)
	_, given := b.values[name]
	if lower, _ := literal(v.Type.Lower); lower != 1 || v.Type.Type.Base != types.Int || given || !b.isIntScalar(name) || !b.isSize(name) {
		return ""
	}
	return name
}

func (b *binder) inferSizes(v *binding) error {
	rows := len(v.sheet.rows)
	because := fmt.Sprintf("%s has %d rows", v.sheet.Name(), rows)
	if rows < v.sheet.Len() {
		because += " that are used"
	}
	if err := b.infer(v.Type.Sizes[0], rows, because); err != nil || len(v.Type.Sizes) == 1 {
		return err
	}
	names := make([]string, len(v.columns))
	for j, c := range v.columns {
		names[j] = c.Name()
	}
	if size := variableName(v.Type.Sizes[1]); size != "" && b.Labels.Levels[size] == nil {
		b.Labels.Levels[size] = names
	}
	return b.infer(v.Type.Sizes[1], len(names), fmt.Sprintf("%s is bound to the columns %s", v.Name, abridge(names)))
}

// readColumn returns a number for each row. It checks the bounds that it can
// work out, because only here can a bad value be traced to its line.
func (b *binder) readColumn(v *binding, c *table.Cells) ([]float64, error) {
	if coding, ok := b.Labels.Codes[v.Name]; ok {
		return b.encodeText(v, c, coding)
	}
	if c.IsText() && !table.IsAmount(c.Text(v.sheet.rows[0])) {
		return nil, fmt.Errorf("%s: column %q is text, but %s is %s; text binds to an array of ints, as codes", v.sheet.Name(), c.Name(), v.Name, v.Type.Type)
	}
	numbers, err := c.Floats()
	if err != nil {
		return nil, err
	}
	lower, hasLower := b.known(v.Type.Lower)
	upper, hasUpper := b.known(v.Type.Upper)
	for i, row := range v.sheet.rows {
		problem := ""
		switch x := numbers[row]; {
		case hasLower && (x < lower || math.IsNaN(x)):
			problem = fmt.Sprintf("but it must be at least %v", lower)
		case hasUpper && (x > upper || math.IsNaN(x)):
			problem = fmt.Sprintf("but it must be at most %v", upper)
		case v.Type.Type.Base == types.Int:
			problem = intProblem(x)
		}
		if problem != "" {
			return nil, v.sheet.Errorf(row, "%s[%d] is %s in column %q, %s", v.Name, i+1, c.Text(row), c.Name(), problem)
		}
	}
	return numbers, nil
}

// encodeRows writes a JSON list with an item for each row: a number, or a list if nested.
func encodeRows(columns [][]float64, rows []int, nested bool) string {
	out := []byte("[")
	for i, row := range rows {
		if i > 0 {
			out = append(out, ',')
		}
		if !nested {
			out = appendNumber(out, columns[0][row])
			continue
		}
		separator := byte('[')
		for _, column := range columns {
			out, separator = appendNumber(append(out, separator), column[row]), ','
		}
		out = append(out, ']')
	}
	return string(append(out, ']'))
}

// appendNumber writes x so that it reads back exactly, and so that CmdStan takes a whole number as an int.
func appendNumber(out []byte, x float64) []byte {
	switch {
	case math.IsNaN(x) || math.IsInf(x, 0):
		return strconv.AppendQuote(out, strings.TrimPrefix(fmt.Sprint(x), "+"))
	case intProblem(x) == "":
		return strconv.AppendInt(out, int64(x), 10)
	}
	return strconv.AppendFloat(out, x, 'g', -1, 64)
}
