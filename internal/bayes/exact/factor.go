package exact

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/bayesq/bayesq/internal/base/limits"
	"github.com/bayesq/bayesq/internal/base/spell"
	"github.com/bayesq/bayesq/internal/files/table"
)

// A factor is a column as codes into its sorted values.
type factor struct {
	name   string
	levels []string
	codes  []int // -1 where missing
}

// newFactor treats no name as a column with the one value "".
func newFactor(t *table.Table, name string) (factor, error) {
	f := factor{codes: make([]int, t.Len())}
	if name == "" {
		f.levels = []string{""}
		return f, nil
	}
	cells, err := t.Column(name)
	if err != nil {
		return f, err
	}
	f.name = cells.Name()
	texts, codes := cells.Strings(), map[string]int{}
	var spellings table.Spellings
	for row := range texts {
		text := spellings.Name(texts[row])
		texts[row] = text
		if _, seen := codes[text]; !seen && !cells.IsGap(row) {
			if len(f.levels) == limits.Categories {
				return f, t.Errorf(row, "column %q has over %d different values, which is the limit; group them first", f.name, limits.Categories)
			}
			f.levels, codes[text] = append(f.levels, text), 0
		}
	}
	slices.SortFunc(f.levels, compareLevels)
	for code, level := range f.levels {
		codes[level] = code + 1
	}
	for row, text := range texts {
		f.codes[row] = codes[text] - 1
	}
	return f, nil
}

// warnings says what a user should check in the column.
func (f factor) warnings() []string {
	if warning, found := spell.Twins(f.name, f.levels); found {
		return []string{warning}
	}
	return nil
}

func skippedWarnings(rows int) []string {
	if rows == 0 {
		return nil
	}
	return []string{fmt.Sprintf("rows left out for a missing value: %d", rows)}
}

// compareLevels puts numbers in order of size, after words.
func compareLevels(a, b string) int {
	size := func(level string) float64 {
		if x, err := strconv.ParseFloat(level, 64); err == nil {
			return x
		}
		return math.Inf(-1)
	}
	return cmp.Or(cmp.Compare(size(a), size(b)), cmp.Compare(a, b))
}

// find returns the code of a value.
func (f factor) find(level string) (int, error) {
	if code := slices.Index(f.levels, table.NewSpellings(f.levels).Known(level)); code >= 0 {
		return code, nil
	}
	return 0, fmt.Errorf("no row has %s = %q%s; its values are %s", f.name, level, spell.Hint(level, f.levels), f.preview())
}

func (f factor) preview() string {
	const most = 8
	var quoted []string
	for _, level := range f.levels[:min(most, len(f.levels))] {
		quoted = append(quoted, strconv.Quote(level))
	}
	text := strings.Join(quoted, ", ")
	if len(f.levels) > most {
		text += fmt.Sprintf(" and %d more", len(f.levels)-most)
	}
	return text
}

// successes returns 1 for the named level or, if all are yes or no, for yes; and 0 for the others.
func (f factor) successes(named string) ([]float64, error) {
	meanings := make([]float64, len(f.levels))
	if named != "" {
		code, err := f.find(named)
		if err == nil {
			meanings[code] = 1
		}
		return meanings, err
	}
	for code, level := range f.levels {
		if strings.EqualFold(level, "yes") {
			meanings[code] = 1
		} else if !strings.EqualFold(level, "no") {
			return nil, fmt.Errorf("column %q holds %s; say which is a success with --success", f.name, f.preview())
		}
	}
	return meanings, nil
}
