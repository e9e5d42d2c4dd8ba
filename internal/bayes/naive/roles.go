package naive

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/bayesq/bayesq/internal/files/table"
	"github.com/bayesq/bayesq/pkg/bayes"
)

// Roles are what the user has said about the columns.
type Roles struct {
	Label                     string
	Text, Categorical, Ignore []string
	TextKind                  bayes.Kind
}

// unused is the kind of a column that is no feature.
const unused bayes.Kind = ""

// InferSchema makes a feature of every column that is not the label or ignored. The cells of t decide
// the kind of a column that has no role, and the notes say where that is not plain from their type.
func InferSchema(t *table.Table, roles Roles) (s Schema, notes []string, err error) {
	kinds, err := roles.kinds(t)
	if err != nil {
		return Schema{}, nil, err
	}
	s.Label, s.Normalize = roles.Label, true
	for _, c := range t.Columns() {
		kind, given := kinds[c]
		if !given {
			var note string
			if kind, note, err = inferKind(t, c, roles.TextKind); err != nil {
				return Schema{}, nil, err
			}
			if note != "" {
				notes = append(notes, fmt.Sprintf("column %q %s", c.Name(), note))
			}
		}
		if kind != unused {
			s.Features = append(s.Features, bayes.Feature{Name: c.Name(), Kind: kind})
		}
	}
	if len(s.Features) == 0 {
		return Schema{}, nil, fmt.Errorf("%s: %s", t.Name(), strings.Join(append(notes, fmt.Sprintf("no column is left to predict %q from", roles.Label)), "; "))
	}
	return s, notes, nil
}

func (r Roles) kinds(t *table.Table) (map[*table.Cells]bayes.Kind, error) {
	kinds := map[*table.Cells]bayes.Kind{}
	for _, role := range []struct {
		names []string
		kind  bayes.Kind
	}{{[]string{r.Label}, unused}, {r.Ignore, unused}, {r.Text, r.TextKind}, {r.Categorical, bayes.Categorical}} {
		for _, name := range role.names {
			c, err := t.Column(name)
			if err != nil {
				return nil, err
			}
			if _, taken := kinds[c]; taken {
				return nil, fmt.Errorf("%s: column %q is named twice among label, text, categorical and ignore", t.Name(), c.Name())
			}
			kinds[c] = role.kind
		}
	}
	return kinds, nil
}

var (
	// idName matches what people, databases and pandas call a column that tells rows apart.
	idName = regexp.MustCompile(`^(?i:(.*[_ .])?(id|uuid)|index|idx|row|rowid|unnamed: \d+)$|[a-z]I[dD]$`)
	// quantity matches a number with a unit, such as 12 kg or 36.6°C.
	quantity = regexp.MustCompile(`^[-+]?\d[\d.,]*\s?[\pL°][\pL/²³]{0,5}$`)
)

// A profile describes the cells of a column that are not gaps.
type profile struct {
	first                     int // row
	cells, distinct           int
	words, quantities, points int // in the distinct cells; points are decimal ones
}

func profileOf(c *table.Cells, rows int) (p profile) {
	const mostCells = 10_000 // which tell as much as all
	seen := map[string]bool{}
	for row := 0; row < rows && p.cells < mostCells; row++ {
		if c.IsGap(row) {
			continue
		}
		if p.cells == 0 {
			p.first = row
		}
		p.cells++
		if cell := c.Text(row); !seen[cell] {
			seen[cell] = true
			p.words += len(strings.Fields(cell))
			p.points += strings.Count(strings.TrimSuffix(cell, ".0"), ".")
			if table.IsAmount(cell) || quantity.MatchString(cell) {
				p.quantities++
			}
		}
	}
	p.distinct = len(seen)
	return p
}

// areNearlyAllDistinct reports whether too few cells repeat for a category to be met again.
func areNearlyAllDistinct(distinct, cells int64) bool { return distinct > 5 && 10*distinct > 8*cells }

func inferKind(t *table.Table, c *table.Cells, textKind bayes.Kind) (kind bayes.Kind, note string, err error) {
	const wordsOfProse = 3 // on average; names have fewer
	if c.IsList() {
		return unused, "holds lists, and is left out; give it as --text to count their items as words", nil
	}
	p := profileOf(c, t.Len())
	rarelyRepeats := areNearlyAllDistinct(int64(p.distinct), int64(p.cells))
	switch {
	case rarelyRepeats && p.distinct == p.cells && p.points == 0 && idName.MatchString(c.Name()):
		// In a table that is sorted by label, it would seem the best predictor of all.
		return unused, "only tells the rows apart, and is left out; if it is a measurement, rename it", nil
	case p.cells > 0 && table.IsBoolean(c.Text(p.first)):
		return bayes.Categorical, "", nil
	case !c.IsText():
		return bayes.Gaussian, "", nil
	case rarelyRepeats && 10*p.quantities > 8*p.distinct:
		return unused, "", t.Errorf(p.first, "column %q holds amounts such as %q; write them plainly, with no unit, or give the column as --categorical or --ignore", c.Name(), c.Text(p.first))
	case rarelyRepeats && p.words >= wordsOfProse*p.distinct:
		return textKind, "is taken as text, since its cells are phrases that hardly repeat", nil
	}
	return bayes.Categorical, "", nil
}
