package split

import (
	"slices"

	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
)

// A term is one summand of what a statement adds to the target, or assigns to a real variable.
type term struct {
	expr     syntax.Expr
	stmt     syntax.Stmt
	function *syntax.Func // nil outside functions
	into     int          // the slot of the variable, or toTarget
	negated  bool
	flow     flow
	control  set // what decides whether it runs
	loop     syntax.Stmt

	// density is set if the term is just the call of one; left and args are then the flows on either side of its bar.
	density    *syntax.Call
	left, args flow

	// follows is the density whose normalisation the term is, if any.
	follows *term
	prior   bool
}

const toTarget = -1

// summands returns the operands of a sum, a difference or a negation of reals, and which are subtracted.
func summands(e syntax.Expr) (operands []syntax.Expr, negated []bool) {
	if !e.Info().Type.Is(types.Real) {
		return nil, nil
	}
	if sum, ok := e.(*syntax.Binary); ok && (sum.Op == "+" || sum.Op == "-") {
		return []syntax.Expr{sum.X, sum.Y}, []bool{false, sum.Op == "-"}
	}
	if sign, ok := e.(*syntax.Unary); ok && sign.Op == "-" {
		return []syntax.Expr{sign.X}, []bool{true}
	}
	return nil, nil
}

// hasMinus reports whether a product is written with an odd number of minus signs.
func hasMinus(e syntax.Expr) bool {
	switch e := e.(type) {
	case *syntax.Unary:
		return e.Op == "-" != hasMinus(e.X)
	case *syntax.Binary:
		return e.Op == "*" && hasMinus(e.X) != hasMinus(e.Y)
	}
	return false
}

func (s *scope) addTerms(st syntax.Stmt, into int, e syntax.Expr, negated bool) {
	if operands, minus := summands(e); operands != nil {
		for i, operand := range operands {
			s.addTerms(st, into, operand, negated != minus[i])
		}
		return
	}
	t := s.byExpr[e]
	if t == nil {
		t = &term{expr: e, stmt: st, function: s.function, loop: s.loop, into: into, negated: negated != hasMinus(e)}
		s.byExpr[e], s.terms = t, append(s.terms, t)
	}
	t.control = t.control.union(s.control.reads)
	if call, ok := e.(*syntax.Call); ok && isDensity(call) && !negated {
		whole, left, args := s.call(call)
		t.density, t.left, t.args = call, t.left.join(left), t.args.join(args).join(s.control.asIndex())
		t.flow = t.flow.join(whole).join(s.control.asIndex())
		return
	}
	t.flow = t.flow.join(s.expr(e)).join(s.control)
}

// keepTargetTerms leaves the terms of the target. Among them are those of each collector: a variable, such as
// the lprior of brms, that is only added to, and then added to the target once.
func (a *analysis) keepTargetTerms() {
	var added, otherwiseRead set
	for use := range a.uses {
		switch t := a.byExpr[use]; {
		case t == nil || t.negated || t.into != toTarget && t.into != use.Slot:
			otherwiseRead = otherwiseRead.union(setOf(use.Slot))
		case t.into == toTarget && (added.has(use.Slot) || t.loop != a.declaredIn[use.Slot]):
			otherwiseRead = otherwiseRead.union(setOf(use.Slot))
		case t.into == toTarget && use.Type.Is(types.Real):
			added = added.union(setOf(use.Slot))
		}
	}
	for _, slot := range added.slots() {
		if !otherwiseRead.has(slot) && !a.parameters.has(slot) && !a.constants.has(slot) {
			a.collectors = a.collectors.union(setOf(slot))
		}
	}
	a.terms = slices.DeleteFunc(a.terms, func(t *term) bool {
		v, isVariable := t.expr.(*syntax.Variable)
		drop := isVariable && t.function == nil && a.collectors.has(v.Slot) || t.into != toTarget && !a.collectors.has(t.into)
		if drop {
			delete(a.byExpr, t.expr)
		}
		return drop
	})
}

func (a *analysis) parametersOf(f flow) set { return f.reads.meet(a.parameters) }

// normalised returns the density that term i normalises, or nil. That is the one before it in the same sum, if
// the term depends on no more than its arguments. A tail that is subtracted may also be a statement of its own.
func (a *analysis) normalised(i int) *term {
	t := a.terms[i]
	parameters, truncates := a.parametersOf(t.flow), t.flow.tail != "" && t.negated
	if t.flow.observed || t.flow.latent || !truncates && parameters != "" && t.flow.data != "" {
		return nil
	}
	nearest := slices.Clone(a.terms[:i])
	slices.Reverse(nearest)
	if truncates {
		nearest = append(nearest, a.terms[i:]...)
	}
	for _, d := range nearest {
		if d.density == nil {
			continue
		}
		family, _ := cutSuffix(d.density.Callee.Name, "_lpdf", "_lpmf")
		together := d.stmt == t.stmt || d.into == t.into && t.into != toTarget
		switch {
		case !parameters.within(a.parametersOf(d.args)):
		case together || truncates && family == t.flow.tail:
			return d
		}
	}
	return nil
}
