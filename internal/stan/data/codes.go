package data

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/bayesq/bayesq/internal/stan/types"
	"github.com/bayesq/bayesq/internal/table"
)

// findLevels gives codes to text that is bound to ints. Variables with the same
// upper bound, such as home and away teams, share their codes.
func (b *binder) findLevels() error {
	texts := map[string]map[string]bool{}
	var coded []*binding
	for _, v := range b.bindings {
		if !b.isCoded(v) {
			continue
		}
		coding := codingOf(v)
		if texts[coding.Levels] == nil {
			texts[coding.Levels] = map[string]bool{}
		}
		for _, c := range v.columns {
			for _, row := range v.sheet.rows {
				texts[coding.Levels][c.Text(row)] = true
			}
		}
		b.Labels.Codes[v.Name], coded = coding, append(coded, v)
	}
	for _, v := range coded {
		coding := b.Labels.Codes[v.Name]
		levels := b.Earlier.Levels[coding.Levels]
		if levels == nil {
			levels = slices.Sorted(maps.Keys(texts[coding.Levels]))
		}
		b.Labels.Levels[coding.Levels] = levels
		last := coding.First + len(levels) - 1
		because := fmt.Sprintf("column %q of %s has %d different values (%s)", v.columns[0].Name(), v.sheet.Name(), len(levels), abridge(levels))
		if err := b.infer(v.Type.Upper, last, because); err != nil {
			return declared(v.Decl, err)
		}
		b.notef("%s is coded %d to %d in the order %s", v.Name, coding.First, last, abridge(levels))
		b.noteLookalikes(v.Name, levels)
	}
	return nil
}

func (b *binder) isCoded(v *binding) bool {
	_, earlier := b.Earlier.Codes[v.Name]
	return v.Type.Type.Base == types.Int && (earlier || slices.ContainsFunc(v.columns, (*table.Cells).IsText))
}

// codingOf starts codes at 1, but at 0 for an outcome declared <lower=0, upper=1>.
func codingOf(v *binding) Coding {
	if size := variableName(v.Type.Upper); size != "" {
		return Coding{size, 1}
	}
	lower, hasLower := literal(v.Type.Lower)
	if _, hasUpper := literal(v.Type.Upper); hasLower && hasUpper {
		return Coding{v.Name, int(lower)}
	}
	return Coding{v.Name, 1}
}

func (b *binder) noteLookalikes(variable string, levels []string) {
	seen := map[string]string{}
	for _, level := range levels {
		folded := strings.ToLower(level)
		if other, ok := seen[folded]; ok {
			b.notef("%s: %q and %q differ only in letter case, and are counted as two groups", variable, other, level)
			return
		}
		seen[folded] = level
	}
}

// codesOf maps each level to its position.
func codesOf(levels []string) map[string]int {
	codes := make(map[string]int, len(levels))
	for i, level := range levels {
		codes[level] = i
	}
	return codes
}

// encodeText returns the code of each row of c that is used.
func (b *binder) encodeText(v *binding, c *table.Cells, coding Coding) ([]float64, error) {
	levels := b.Labels.Levels[coding.Levels]
	codes, numbers := codesOf(levels), make([]float64, v.sheet.Len())
	for _, row := range v.sheet.rows {
		code, ok := codes[c.Text(row)]
		if !ok {
			return nil, v.sheet.Errorf(row, "%q in column %q was not in the data that the model was fitted to, which had %s", c.Text(row), c.Name(), abridge(levels))
		}
		numbers[row] = float64(coding.First + code)
	}
	return numbers, nil
}

// abridge lists the first few levels and the last.
func abridge(levels []string) string {
	const first = 4
	var shown []string
	for i, level := range levels {
		switch {
		case i < first || i == len(levels)-1:
			shown = append(shown, strconv.Quote(level))
		case i == first:
			shown = append(shown, "...")
		}
	}
	return strings.Join(shown, ", ")
}
