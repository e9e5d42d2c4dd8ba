package cmdstan

import (
	"slices"

	"github.com/bayesq/bayesq/internal/stan/syntax"
)

// chooseDigits raises the default sig_figs for a program whose parameters, rounded to CmdStan's eight digits, would miss their
// sums by more than Stan allows. The clients give draws back as initial values and as the mode, which would then fail by chance.
func (c *call) chooseDigits() {
	const enough = 12
	chosen := c.config.Given("sig_figs") && c.config.Int("sig_figs") >= 0
	if !chosen && slices.ContainsFunc(c.tree.Decls(syntax.Parameters), func(d *syntax.Decl) bool { return hasFixedSum(d.Type) }) {
		c.config.Set("sig_figs", enough)
	}
}

// hasFixedSum reports whether some elements of a type, or their squares, must add up to a constant.
func hasFixedSum(t *syntax.SizedType) bool {
	switch t.Constraint {
	case syntax.Simplex, syntax.UnitVector, syntax.SumToZeroVector, syntax.SumToZeroMatrix,
		syntax.CholeskyFactorCorr, syntax.RowStochasticMatrix, syntax.ColumnStochasticMatrix:
		return true
	default:
		return slices.ContainsFunc(t.Members, hasFixedSum)
	}
}
