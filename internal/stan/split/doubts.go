package split

import (
	"slices"

	"github.com/bayesq/bayesq/internal/stan/syntax"
)

// doubts lists what the rules may have put on the wrong side, given the likelihood's statements and their flows.
func (a *analysis) doubts(statements []syntax.Pos, flows map[syntax.Pos]flow) (doubts []*syntax.Error) {
	for _, place := range statements {
		switch f := flows[place]; {
		case !f.observed && f.data == "" && f.tail == "" && len(statements) > 1:
			doubts = append(doubts, syntax.Errorf(place,
				`this term has no data in it, and is counted as likelihood; if it is part of a prior, write it with "~" or an _lpdf function`))
		case f.observed && !f.given.within(a.stated):
			doubts = append(doubts, syntax.Errorf(place,
				"this term holds a prior too, and is counted as likelihood; give the prior a statement of its own"))
		}
	}
	for _, t := range a.terms {
		if a.imputesCensored(t) {
			doubts = append(doubts, syntax.Errorf(t.stmt.Position(),
				"this is counted as a prior, and normalised over its bounds; if they stand for censored observations, write those with _lcdf or _lccdf"))
		}
	}
	return doubts
}

// imputesCensored reports whether a term gives parameters that data bound the same density as some observations.
func (a *analysis) imputesCensored(t *term) bool {
	alike := func(other *term) bool {
		return !other.prior && other.density != nil && other.density.Callee.Name == t.density.Callee.Name &&
			a.parametersOf(other.args) == a.parametersOf(t.args)
	}
	return a.statedBy(t).meet(a.cutByData) != "" && slices.ContainsFunc(a.terms, alike)
}
