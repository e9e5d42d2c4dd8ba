package data

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/bayesq/bayesq/internal/base/spell"
	"github.com/bayesq/bayesq/internal/files/table"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
)

// findLevels gives codes to text that is bound to ints. Variables with the same
// upper bound, such as home and away teams, share their codes.
func (b *binder) findLevels() error {
	texts := map[string]map[string]int{}
	var coded []*binding
	for _, v := range b.bindings {
		if v.Type.Type.Base != types.Int {
			continue
		}
		counts := v.countTexts()
		if _, earlier := b.Earlier.Codes[v.Name]; !earlier && !v.isText(counts) {
			continue
		}
		coding := codingOf(v)
		if texts[coding.Levels] == nil {
			texts[coding.Levels] = map[string]int{}
		}
		maps.Copy(texts[coding.Levels], counts)
		b.Labels.Codes[v.Name], coded = coding, append(coded, v)
	}
	for _, v := range coded {
		coding := b.Labels.Codes[v.Name]
		levels := b.Earlier.Levels[coding.Levels]
		if levels == nil {
			var err error
			if levels, err = b.orderLevels(v, texts[coding.Levels]); err != nil {
				return declared(v.Decl, fmt.Errorf("%s: column %q: %w", v.sheet.Name(), v.columns[0].Name(), err))
			}
		}
		b.Labels.Levels[coding.Levels] = levels
		last := coding.First + len(levels) - 1
		because := fmt.Sprintf("column %q of %s has %d different values (%s)", v.columns[0].Name(), v.sheet.Name(), len(levels), abridge(levels))
		if err := b.infer(v.Type.Upper, last, because); err != nil {
			return declared(v.Decl, err)
		}
		b.notef("%s is coded %d to %d in the order %s", v.Name, coding.First, last, abridge(levels))
		if warning, found := spell.Twins(v.columns[0].Name(), levels); found {
			b.Warnings = append(b.Warnings, warning)
		}
	}
	return nil
}

// orderLevels returns the distinct texts in the order of their codes.
func (b *binder) orderLevels(v *binding, texts map[string]int) ([]string, error) {
	var spellings table.Spellings
	isRespelling := func(text string) bool { return spellings.Name(text) != text }
	levels := slices.DeleteFunc(slices.Sorted(maps.Keys(texts)), isRespelling)
	if isOrdinalOutcome(b.program.Blocks[syntax.Model], v.Name) && !showOrder(levels) {
		return nil, fmt.Errorf("%s is an ordered outcome, but its values (%s) do not say their order; number them from 1", v.Name, abridge(levels))
	}
	return levels, table.SortLevels(levels)
}

func (v *binding) countTexts() map[string]int {
	counts := map[string]int{}
	for _, c := range v.columns {
		for _, row := range v.sheet.rows {
			counts[c.Text(row)]++
		}
	}
	return counts
}

// isText reports whether most cells are not numbers. A few numbers among names
// are names too, but a few words among numbers are mistakes.
func (v *binding) isText(counts map[string]int) bool {
	// Only a variable that is declared as a group may have amounts, such as doses of 5% and 10%, for names.
	lower, _ := literal(v.Type.Lower)
	isGroup := lower == 1 && v.Type.Upper != nil
	balance := 0
	for text, n := range counts {
		if table.IsNumber(text) || !isGroup && table.IsAmount(text) {
			n = -n
		}
		balance += n
	}
	return balance > 0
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

// A codebook finds a level's position, however the level is spelled.
type codebook struct {
	spellings *table.Spellings
	positions map[string]int
}

func newCodebook(levels []string) codebook {
	c := codebook{table.NewSpellings(levels), make(map[string]int, len(levels))}
	for i, level := range levels {
		c.positions[level] = i
	}
	return c
}

func (c codebook) position(text string) (int, bool) {
	i, ok := c.positions[c.spellings.Known(text)]
	return i, ok
}

// encodeText returns the code of each row of c that is used.
func (b *binder) encodeText(v *binding, c *table.Cells, coding Coding) ([]float64, error) {
	levels := b.Labels.Levels[coding.Levels]
	codes, numbers := newCodebook(levels), make([]float64, v.sheet.Len())
	for _, row := range v.sheet.rows {
		code, ok := codes.position(c.Text(row))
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
