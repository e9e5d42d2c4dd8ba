package split

import (
	"slices"

	"github.com/bayesq/bayesq/internal/stan/syntax"
)

// classify decides which terms are the prior's.
func (a *analysis) classify() {
	var handWritten []*term
	for i, t := range a.terms {
		if isJacobian(t.stmt) {
			t.prior = true
			continue
		}
		if t.density != nil {
			t.prior = !t.flow.observed
			a.stated = a.stated.union(a.statedBy(t))
			continue
		}
		if t.follows = a.normalised(i); t.follows == nil {
			handWritten = append(handWritten, t)
		}
	}
	a.classifyHandWritten(handWritten)
	a.classifyBare(handWritten)
	a.classifyConstants()
	a.classifyWithoutData()
	for _, t := range a.terms {
		if t.follows != nil {
			t.prior = t.follows.prior
		}
	}
}

// statedBy returns the parameters that stand, as they are, on the left of a density of the prior.
func (a *analysis) statedBy(t *term) set {
	if !t.prior || t.density == nil || t.left.computed {
		return ""
	}
	return a.parametersOf(t.left)
}

// classifyHandWritten judges the terms that are not densities, those of a statement together. One that has
// no data in it is the prior's if a parameter would otherwise have none, or if it adjusts such a prior or a
// density of an expression, as a Jacobian does. The rest are likelihood.
func (a *analysis) classifyHandWritten(terms []*term) {
	flows := map[syntax.Stmt]flow{}
	for _, t := range terms {
		flows[t.stmt] = flows[t.stmt].join(t.flow)
	}
	hasData := func(f flow) bool { return f.observed || !f.latent && (f.data != "" || f.tail != "") }
	// A formula that is all there is could as well be a likelihood, and leaves its parameters without a prior.
	hasLikelihood := slices.ContainsFunc(a.terms, func(t *term) bool { return t.follows == nil && hasData(t.flow) })
	// A density of x[1] alone leaves the rest of x without a prior.
	var adjustable, whole set
	for _, t := range a.terms {
		if stated := a.statedBy(t); stated != "" && (t.loop != nil || !isIndexed(t.density.Args[0])) {
			whole = whole.union(stated)
		}
	}
	for _, t := range a.terms {
		f := flows[t.stmt]
		switch parameters := a.parametersOf(f); {
		case t.prior && t.density != nil && t.left.computed:
			adjustable = adjustable.union(a.parametersOf(t.left))
		case hasData(f):
		case !f.given.within(whole) || hasLikelihood && !parameters.within(a.stated.union(a.bounded)):
			adjustable = adjustable.union(parameters)
		}
	}
	for _, t := range terms {
		f := flows[t.stmt]
		parameters := a.parametersOf(f)
		t.prior = !hasData(f) && parameters != "" && parameters.within(adjustable)
	}
}

func isIndexed(e syntax.Expr) bool {
	_, indexed := e.(*syntax.Index)
	return indexed
}

// classifyBare gives the prior the formulas in parameters alone, if the data are all given whole densities as they
// are, so that the likelihood can lack nothing. A size may stand for a count of observations, and so keeps a formula
// in the likelihood, unless that is about an integer parameter that has no density.
func (a *analysis) classifyBare(handWritten []*term) {
	var observed []syntax.Stmt
	for _, t := range a.terms {
		switch {
		case t.prior || t.follows != nil || !t.flow.observed && t.flow.data == "":
		case t.density == nil || t.left.computed:
			return
		default:
			observed = append(observed, t.stmt)
		}
	}
	for _, t := range handWritten {
		parameters := a.parametersOf(t.flow)
		bare := t.flow.reads.meet(a.constants) == "" || !parameters.meet(a.integers).within(a.stated)
		if observed != nil && !slices.Contains(observed, t.stmt) && parameters != "" && t.flow.tail == "" && bare {
			t.prior = true
		}
	}
}

// classifyWithoutData is for a program in which nothing else is likelihood, such as a test function over a box. What
// it says of parameters that have a prior already is then the likelihood.
func (a *analysis) classifyWithoutData() {
	if slices.ContainsFunc(a.terms, func(t *term) bool { return !t.prior && t.follows == nil }) {
		return
	}
	for _, t := range a.terms {
		parameters := a.parametersOf(t.flow)
		if a.statedBy(t) == "" && !isJacobian(t.stmt) && parameters != "" && parameters.within(a.stated.union(a.bounded)) {
			t.prior = false
		}
	}
}

func isJacobian(s syntax.Stmt) bool {
	increment, ok := s.(*syntax.Increment)
	return ok && increment.Jacobian
}

// classifyConstants gives the prior a logarithm such as log(2) that follows one of its densities, if the
// likelihood is made of whole densities, and so can lack no constant.
func (a *analysis) classifyConstants() {
	isConstant := func(t *term) bool { return a.parametersOf(t.flow) == "" && t.flow.data == "" && !t.flow.observed }
	if slices.ContainsFunc(a.terms, func(t *term) bool { return !t.prior && t.density == nil && t.follows == nil && !isConstant(t) }) {
		return
	}
	for i, t := range a.terms {
		if i > 0 && t.follows == nil && isConstant(t) && hasCall(t.expr) && a.terms[i-1].prior {
			t.prior = true
		}
	}
}

func hasCall(e syntax.Expr) bool {
	_, isCall := e.(*syntax.Call)
	return isCall || slices.ContainsFunc(syntax.Operands(e), hasCall)
}
