package check

import (
	"strings"

	"github.com/bayesq/bayesq/internal/stan/syntax"
)

// renamed maps functions that Stan 2.33 removed to their successors.
var renamed = map[string]string{
	"fabs":                     "abs",
	"multiply_log":             "lmultiply",
	"binomial_coefficient_log": "lchoose",
	"cov_exp_quad":             "gp_exp_quad_cov",
}

// modernNames returns what a function called name before Stan 2.33 may be called now.
func modernNames(name string) []string {
	if modern, ok := renamed[name]; ok {
		return []string{modern}
	}
	if dist, ok := strings.CutSuffix(name, "_ccdf_log"); ok {
		return []string{dist + "_lccdf"}
	}
	if dist, ok := strings.CutSuffix(name, "_cdf_log"); ok {
		return []string{dist + "_lcdf"}
	}
	if dist, ok := strings.CutSuffix(name, "_log"); ok {
		return []string{dist + "_lpdf", dist + "_lpmf"}
	}
	return nil
}

// removedForm returns the expression that replaces a call of get_lp or if_else, or nil.
func (c *checker) removedForm(e *syntax.Call) (modern syntax.Expr) {
	switch {
	case c.funcs[e.Name] != nil:
		return nil
	case e.Name == "get_lp" && len(e.Args) == 0:
		modern = &syntax.TargetValue{ExprInfo: e.ExprInfo}
	case e.Name == "if_else" && len(e.Args) == 3:
		// if_else returned a real, even from two ints.
		b := builder{e.Pos}
		modern = &syntax.Conditional{ExprInfo: e.ExprInfo, Cond: e.Args[0], Then: b.binary(b.realNumber(1), "*", e.Args[1]), Else: e.Args[2]}
	default:
		return nil
	}
	c.program.WarnOldSyntax(e.Pos, e.Name)
	return modern
}
