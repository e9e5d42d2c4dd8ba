package table

import (
	"math"
	"slices"
	"strings"
)

// A spreadsheet often ends in a row of totals or averages, which would spoil any result.
// Such a row is refused and never left out, because only the user can be sure of it.

// footerRows is how near the end such a row may stand, above others or notes.
const footerRows = 5

const footerAdvice = "would be counted as data; remove it or, if it is data, move it to the top"

var (
	totalLabels   = []string{"total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "totaal", "suma", "итого", "合计", "总计", "合計"}
	marginLabels  = []string{"subtotal", "all", "overall"}
	averageLabels = []string{"average", "avg", "mean", "mittelwert", "durchschnitt", "moyenne", "media", "média", "promedio", "среднее", "平均", "平均值"}
)

func isAmong(labels []string, cell string) bool {
	const longest = 20 // bytes, which spares most cells the search
	return len(cell) <= longest && slices.Contains(labels, strings.ToLower(strings.TrimSuffix(cell, ":")))
}

// isTotal reports whether a row is labelled as one of totals.
func isTotal(r record) bool {
	return isAmong(totalLabels, r.cells[0]) && slices.ContainsFunc(r.cells, IsNumber)
}

// A footerColumn is a column's number in one of the last rows, and the sum of those above.
type footerColumn struct {
	value float64
	addition
}

// checkFooter refuses one of the last rows if its numbers are the sums of those above, or their averages.
func (t *Table) checkFooter() error {
	numbers := map[*Cells][]float64{} // nil for a column that holds text too
	for row := max(t.rows-footerRows, 2); row < t.rows; row++ {
		isLabelled := func(labels []string) bool {
			return slices.ContainsFunc(t.columns, func(c *Cells) bool {
				return isAmong(labels, c.texts[row]) && !slices.Contains(c.texts[:row], c.texts[row])
			})
		}
		if columns := t.footerWhere(row, numbers, footerColumn.isSum); len(columns) > 0 && (isLabelled(totalLabels) || isBeyondChance(columns)) {
			return t.Errorf(row, "this row holds the totals of those above, and %s", footerAdvice)
		}
		if isLabelled(averageLabels) && len(t.footerWhere(row, numbers, footerColumn.isAverage)) > 0 {
			return t.Errorf(row, "this row holds the averages of those above, and %s", footerAdvice)
		}
	}
	return nil
}

// checkSubtotals refuses rows that are labelled as totals, wherever they stand, if in some column they add
// up to the other rows, or to twice those, as subtotals and a grand total do.
func (t *Table) checkSubtotals() error {
	const leastSum = 20 // below which counts agree by chance
	for _, labels := range t.columns {
		first := slices.IndexFunc(labels.texts, isSubtotalLabel)
		if first < 0 {
			continue
		}
		for _, c := range t.columns {
			numbers, _ := c.Floats() // none, if it holds text
			parts := map[bool][]float64{}
			for row, x := range numbers {
				isTotal := isSubtotalLabel(labels.texts[row])
				parts[isTotal] = append(parts[isTotal], x)
			}
			totals, others := addUp(parts[true]), addUp(parts[false])
			addsUp := footerColumn{totals.sum, others}.isSum() || footerColumn{totals.sum / 2, others}.isSum()
			if addsUp && others.sum >= leastSum && totals.largest > others.largest && totals.count < others.count {
				return t.Errorf(first, "the rows labelled like %s hold totals of the others, and would be counted as data; remove them or, if they are data, rename them", quote(labels.texts[first]))
			}
		}
	}
	return nil
}

// isSubtotalLabel knows the margins of pandas and R, and a spreadsheet's "East Total".
func isSubtotalLabel(cell string) bool {
	if cell == "" || cell[len(cell)-1] <= '9' {
		return false
	}
	return isAmong(totalLabels, cell) || isAmong(marginLabels, cell) || strings.HasSuffix(cell, " Total")
}

// footerWhere returns the columns that have a number in row, if they all pass the test. It parses into numbers.
func (t *Table) footerWhere(row int, numbers map[*Cells][]float64, test func(footerColumn) bool) (columns []footerColumn) {
	for _, c := range t.columns {
		if !IsNumber(c.texts[row]) {
			continue
		}
		if _, parsed := numbers[c]; !parsed {
			numbers[c], _ = c.Floats()
		}
		if numbers[c] == nil {
			continue
		}
		column := footerColumn{numbers[c][row], addUp(numbers[c][:row])}
		if !test(column) {
			return nil
		}
		columns = append(columns, column)
	}
	return columns
}

// isSum allows for a spreadsheet that adds more digits than it saves.
func (c footerColumn) isSum() bool {
	return c.value == c.sum || c.fractional && math.Abs(c.value-c.sum) <= 2e-3*math.Abs(c.sum)
}

// isAverage allows for rounding to a whole number, or to three digits.
func (c footerColumn) isAverage() bool {
	mean := c.sum / float64(c.count)
	return c.value == math.Round(mean) || math.Abs(c.value-mean) <= max(0.05, 5e-3*math.Abs(mean))
}

// isBeyondChance reports whether ordinary data would hardly ever add up so. One column of a few
// small counts often does, and so does any column whose sum is no larger than its terms.
func isBeyondChance(columns []footerColumn) bool {
	const leastTerms, leastTermsInAll, manyTerms, largeSum = 3, 5, 20, 100
	telling, terms := 0, 0
	for _, c := range columns {
		if c.terms < leastTerms || math.Abs(c.value) <= c.largest {
			continue
		}
		telling, terms = telling+1, terms+c.terms
		if c.fractional || c.terms >= manyTerms || math.Abs(c.value) >= largeSum {
			telling++
		}
	}
	return telling >= 2 && terms >= leastTermsInAll
}

type addition struct {
	sum, largest float64
	count        int // the numbers
	terms        int // those that are not 0
	fractional   bool
}

func addUp(values []float64) (a addition) {
	for _, x := range values {
		if math.IsNaN(x) {
			continue
		}
		a.sum, a.largest, a.count = a.sum+x, max(a.largest, math.Abs(x)), a.count+1
		if x != 0 {
			a.terms, a.fractional = a.terms+1, a.fractional || x != math.Trunc(x)
		}
	}
	return a
}
