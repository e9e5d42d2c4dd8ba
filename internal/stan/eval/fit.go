package eval

import (
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/syntax"
)

// A Fit is the same program with the data that it was fitted to.
type Fit struct {
	Model *Model
	// Kept are the expressions to compute from those data, with the slots of the loop counters that they read.
	Kept map[syntax.Expr][]int
}

func (fit *Fit) keeps(e syntax.Expr) bool {
	if fit == nil {
		return false
	}
	_, kept := fit.Kept[e]
	return kept
}

// kept compiles an expression that takes its value from the fit, or returns nil.
func (c *compiler) kept(e syntax.Expr) valueExpr {
	fit := c.fit
	if !fit.keeps(e) {
		return nil
	}
	value, counters := (&compiler{table: c.table, functions: c.functions}).value(e), fit.Kept[e]
	return func(f *frame) (v library.Value) {
		if f.fitted == nil {
			f.fitted = fit.Model.newFrame(f.g, settings{})
		}
		for _, slot := range counters {
			f.fitted.scalars[slot] = f.scalars[slot]
		}
		f.fitted.placing(func() { v = value(f.fitted) })
		return v
	}
}
