package check

import (
	"fmt"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/base/spell"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
)

func (c *checker) tilde(s *syntax.Tilde) {
	c.requireTarget(s.Pos, `"~"`)
	c.resolve(s.Density, c.densityNames(s.Density)...)
	s.Density.Callee.Unnormalized = true
	if !s.Density.Type.Is(types.Real) {
		fail(s.Density, "%s must return real, as it is a log density", s.Density.Callee.Name)
	}
	if s.Lower != nil || s.Upper != nil {
		s.Truncation = c.truncation(s)
		c.stmt(s.Truncation)
	}
}

// densityNames returns the functions that "~ name" may stand for.
func (c *checker) densityNames(e *syntax.Call) []string {
	names := slices.DeleteFunc([]string{e.Name + "_lpdf", e.Name + "_lpmf"}, func(name string) bool { return !c.defined(name) })
	if len(names) > 0 {
		return names
	}
	if old := e.Name + "_log"; c.funcs[old] != nil {
		c.program.WarnOldSyntax(e.Pos, old+" for "+e.Name+"_lpdf")
		return []string{old}
	}
	c.refuse(e.Pos, e.Name, e.Name+"_lpdf")
	c.refuse(e.Pos, e.Name, e.Name+"_lpmf")
	if dist, ok := distributionOf(normalizedName(e.Name)); ok {
		fail(e, `after "~" a distribution has no suffix: write %s`, dist)
	}
	var dists []string
	for _, name := range c.functionNames() {
		if dist, ok := distributionOf(name); ok {
			dists = append(dists, dist)
		}
	}
	fail(e, "unknown distribution %q%s", e.Name, spell.Hint(e.Name, dists))
	return nil
}

func distributionOf(function string) (string, bool) {
	if !hasSuffix(function, "_lpdf", "_lpmf") {
		return "", false
	}
	return function[:len(function)-len("_lpdf")], true
}

// truncation spells out "T[lower, upper]" as statements, the way Stan defines it:
//
//	if (min(y) < lower) target += -infinity;
//	else if (max(y) > upper) target += -infinity;
//	else target += -log(the mass between the bounds, for each y);
func (c *checker) truncation(s *syntax.Tilde) syntax.Stmt {
	t := truncation{builder: builder{s.Density.Pos}, y: s.Density.Args[0], args: s.Density.Args[1:]}
	for _, arg := range s.Density.Args {
		if typeOf(arg).Rank() > 1 || !typeOf(arg).IsNumeric() {
			fail(arg, "only a distribution of single numbers can be truncated, but this argument is %s", typeOf(arg))
		}
	}
	discrete := hasSuffix(s.Density.Callee.Name, "_lpmf") || s.Density.Callee.User != nil && !s.Density.Callee.User.Params[0].Type.HasReals()
	if s.Upper != nil {
		s.Upper = c.truncationBound(s.Upper, discrete)
		t.upper, t.tail = s.Upper, c.tailName(s.Density, "_lcdf", "_cdf_log")
	}
	if s.Lower != nil {
		s.Lower = c.truncationBound(s.Lower, discrete)
		t.below = s.Lower
		if discrete {
			t.below = t.binary(s.Lower, "-", t.number(1))
		}
		if s.Upper == nil {
			t.tail = c.tailName(s.Density, "_lccdf", "_ccdf_log")
		}
	}
	return t.withinBound("min", "<", s.Lower, t.withinBound("max", ">", s.Upper, t.renormalize()))
}

func (c *checker) truncationBound(e syntax.Expr, discrete bool) syntax.Expr {
	if discrete {
		return c.intExpr(e, "the bound of a discrete distribution")
	}
	if e = c.expr(e); !typeOf(e).IsScalar() {
		fail(e, "a truncation's bound must be a number, got %s", typeOf(e))
	}
	return e
}

func (c *checker) tailName(density *syntax.Call, suffix, oldSuffix string) string {
	if old := density.Name + oldSuffix; c.funcs[old] != nil {
		return old
	}
	if !c.defined(density.Name + suffix) {
		fail(density, "%s cannot be truncated here: that needs a function %[1]s%s", density.Name, suffix)
	}
	return density.Name + suffix
}

type truncation struct {
	builder
	y            syntax.Expr
	args         []syntax.Expr
	below, upper syntax.Expr // the mass lies in (below, upper]; either may be nil
	tail         string      // the log CDF, or the log CCDF if upper is nil
}

// withinBound runs otherwise, unless some y lies beyond the bound.
func (t truncation) withinBound(extreme, beyond string, bound syntax.Expr, otherwise syntax.Stmt) syntax.Stmt {
	if bound == nil {
		return otherwise
	}
	y := t.y
	if !typeOf(y).IsScalar() {
		y = t.call(extreme, y)
	}
	return &syntax.If{Pos: t.pos, Cond: t.binary(y, beyond, bound), Then: t.subtract(t.realNumber(math.Inf(1))), Else: otherwise}
}

func (t truncation) renormalize() syntax.Stmt {
	allScalar := !slices.ContainsFunc(t.args, func(e syntax.Expr) bool { return !typeOf(e).IsScalar() })
	switch {
	case allScalar && !typeOf(t.y).IsScalar():
		return t.subtract(t.binary(t.logMass(t.args), "*", t.call("size", t.y)))
	case allScalar || t.below == nil || t.upper == nil:
		return t.subtract(t.logMass(t.args))
	}
	// A vectorised log CDF gives only the sum, so the differences need a loop.
	block := &syntax.Block{Pos: t.pos}
	loop := &syntax.For{Pos: t.pos, Name: "i__", From: t.number(1)}
	args := slices.Clone(t.args)
	for i, arg := range args {
		if typeOf(arg).IsScalar() {
			continue
		}
		name := fmt.Sprintf("arg%d__", i)
		sized := &syntax.SizedType{Pos: t.pos, Type: typeOf(arg), Sizes: []syntax.Expr{t.call("size", arg)}}
		block.Stmts = append(block.Stmts, &syntax.Decl{Pos: t.pos, Name: name, Type: sized, Init: arg})
		args[i] = &syntax.Index{ExprInfo: t.info(), X: t.variable(name), Subscripts: []syntax.Subscript{{At: t.variable(loop.Name)}}}
		loop.To = t.call("size", t.variable(name))
	}
	loop.Body = t.subtract(t.logMass(args))
	block.Stmts = append(block.Stmts, loop)
	return block
}

func (t truncation) logMass(args []syntax.Expr) syntax.Expr {
	tail := func(bound syntax.Expr) syntax.Expr {
		call := t.call(t.tail, append([]syntax.Expr{bound}, args...)...)
		call.Bar = !hasSuffix(t.tail, "_log")
		return call
	}
	switch {
	case t.upper == nil:
		return tail(t.below)
	case t.below == nil:
		return tail(t.upper)
	}
	return t.call("log_diff_exp", tail(t.upper), tail(t.below))
}
