package table

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// longestNumber spares long text the search for other notations.
const longestNumber = 40

var (
	// Grouped numbers, with or without a fraction: 1,234.5 and 1.234,5.
	commaGrouped = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$`)
	pointGrouped = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?$`)

	// A true minus sign, and the no-break spaces that group digits in French.
	typography = strings.NewReplacer("−", "-", "\u00a0", "", "\u202f", "")

	errNotNumber = errors.New("is not a number; write it plainly, with no unit, or leave the cell empty if the value is missing")
	errAmbiguous = errors.New("could have a decimal mark or a thousands separator; save the table with decimal points, no thousands separators, and commas between cells")
)

// A notation says which decimal marks a file has been seen to use. It matters
// only for numbers such as 1,234 and 1.234, which can be read two ways.
type notation struct {
	point, comma bool
	semicolons   bool // separate the cells, as they do where the comma is decimal
	grouping     byte // the mark that groups digits in the column being read, if that shows
}

// groupingMark returns the mark that groups digits in a cell such as 1,234.5 or 1.234.567, or 0.
func groupingMark(cells []string) byte {
	for _, cell := range cells {
		mark := strings.IndexAny(cell, ".,")
		if next := mark + 4; mark >= 0 && next < len(cell) && (cell[next] == '.' || cell[next] == ',') && isGrouped(typography.Replace(cell)) {
			return cell[mark]
		}
	}
	return 0
}

func isGrouped(cell string) bool {
	return commaGrouped.MatchString(cell) || pointGrouped.MatchString(cell)
}

// isDecimal reports whether a mark that could be read two ways is the decimal one.
func (n notation) isDecimal(mark byte) bool {
	decimalComma := !n.point && (n.comma || n.semicolons)
	return mark != n.grouping && (mark == ',') == decimalComma
}

// isGrouping reports whether a mark that could be read two ways has only been seen to group digits.
func (n notation) isGrouping(mark byte) bool {
	return mark == n.grouping && (mark == '.' && !n.point || mark == ',' && !n.comma)
}

// observe notes the decimal mark of a cell that can be read only one way.
func (n *notation) observe(cell string) {
	if len(cell) > longestNumber {
		return
	}
	mark := len(cell) - 1 // strings.LastIndexAny would take longer than all else that is done with a short cell
	for mark >= 0 && cell[mark] != '.' && cell[mark] != ',' {
		mark--
	}
	if mark < 0 || (cell[mark] == '.' && n.point) || (cell[mark] == ',' && n.comma) || hasAmbiguousMark(cell) {
		return
	}
	if _, err := n.parse(cell); err == nil && strings.IndexByte(cell, cell[mark]) == mark {
		n.point, n.comma = n.point || cell[mark] == '.', n.comma || cell[mark] == ','
	}
}

// hasAmbiguousMark reports whether the only mark in a number may or may not be decimal.
func hasAmbiguousMark(cell string) bool {
	mark := strings.IndexAny(cell, ".,")
	return mark >= 0 && mark == len(cell)-4 && isGrouped(cell)
}

func (n notation) parse(cell string) (float64, error) {
	x, err := strconv.ParseFloat(cell, 64)
	switch {
	case err == nil && (n.isDecimal('.') || !hasAmbiguousMark(cell)):
		return x, nil
	case strings.EqualFold(cell, "true"):
		return 1, nil
	case strings.EqualFold(cell, "false"):
		return 0, nil
	case len(cell) > longestNumber || !strings.ContainsAny(cell, ",.−\u00a0\u202f"):
		return 0, errNotNumber
	}
	cell = typography.Replace(cell)
	switch {
	case hasAmbiguousMark(cell):
		if mark := cell[len(cell)-4]; n.isGrouping(mark) {
			cell = strings.Replace(cell, string(mark), "", 1)
		} else if !n.isDecimal(mark) {
			return 0, errAmbiguous
		}
	case commaGrouped.MatchString(cell):
		cell = strings.ReplaceAll(cell, ",", "")
	case pointGrouped.MatchString(cell):
		cell = strings.ReplaceAll(cell, ".", "")
	}
	if x, err = strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64); err != nil {
		return 0, errNotNumber
	}
	return x, nil
}

// IsNumber reports whether a cell is a number in some notation.
func IsNumber(cell string) bool {
	_, err := notation{}.parse(cell)
	return !errors.Is(err, errNotNumber)
}

func isMissing(cell string) bool {
	switch cell {
	case "", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "<NA>":
		return true
	}
	return false
}

// formatNumber writes x so that it reads back exactly, and whole numbers in full.
func formatNumber(x float64) string {
	if x == math.Trunc(x) && math.Abs(x) < 1e21 {
		return strconv.FormatFloat(x, 'f', -1, 64)
	}
	return strconv.FormatFloat(x, 'g', -1, 64)
}
