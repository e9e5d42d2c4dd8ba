package table

import (
	"math"
	"slices"
	"strings"
)

// footerRows is how near the end a row of totals may stand, above averages or notes.
const footerRows = 5

// isTotal reports whether a row is labelled as one of totals.
func isTotal(r record) bool {
	switch first := r.cells[0]; {
	case len(first) > len("grand total:"):
		return false
	case !slices.Contains([]string{"total", "totals", "grand total", "sum"}, strings.ToLower(strings.TrimSuffix(first, ":"))):
		return false
	}
	return slices.ContainsFunc(r.cells, looksNumeric)
}

// rowOfSums returns one of the last rows, if each of its numbers is the sum of those above, whatever its label.
func (t *Table) rowOfSums() (row int, found bool) {
	// With fewer terms, or a sum no larger than they are, ordinary data would match by chance.
	const leastTerms, leastTermsInAll = 3, 5
	numbers := map[*Cells][]float64{}
	for row = max(t.rows-footerRows, leastTerms); row < t.rows; row++ {
		evidence := 0
		differs := func(c *Cells) bool {
			if !looksNumeric(c.texts[row]) {
				return false
			}
			if _, parsed := numbers[c]; !parsed {
				numbers[c], _ = c.Floats() // nil for a column that holds text too
			}
			if numbers[c] == nil {
				return false
			}
			value, above := numbers[c][row], addUp(numbers[c][:row])
			if above.terms >= leastTerms && math.Abs(value) > above.largest {
				evidence += above.terms
			}
			return !(math.Abs(value-above.sum) <= above.rounding())
		}
		if !slices.ContainsFunc(t.columns, differs) && evidence >= leastTermsInAll {
			return row, true
		}
	}
	return 0, false
}

type addition struct {
	sum, largest float64
	terms        int // that are not 0
	fractional   bool
}

func addUp(values []float64) (a addition) {
	for _, x := range values {
		if x != 0 && !math.IsNaN(x) {
			a = addition{a.sum + x, max(a.largest, math.Abs(x)), a.terms + 1, a.fractional || x != math.Trunc(x)}
		}
	}
	return a
}

// rounding allows for a spreadsheet that adds more digits than it saves.
func (a addition) rounding() float64 {
	if !a.fractional {
		return 0
	}
	return 2e-3 * math.Abs(a.sum)
}
