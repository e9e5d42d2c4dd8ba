// Package split divides the log density of a checked Stan program into its prior and its likelihood.
//
// It cuts what the program adds to the target into terms, and follows what each is made of. A density is
// the likelihood's if data or a constant stand on the left of its "~" or "|", and otherwise the prior's. A
// term that normalises a density goes with it. For any other term, see classify.go.
package split

import (
	"cmp"
	"slices"

	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
)

// A Split is the prior of a program, and an account of the rest. Variables are named by their slots.
type Split struct {
	// Transformed and Model are those blocks without the likelihood, and without what only it needs.
	Transformed, Model []syntax.Stmt
	// Bodies replace those of the functions that add to the target.
	Bodies map[*syntax.Func]syntax.Stmt
	// Factors are the places of the built-in densities that are terms of the prior.
	Factors map[syntax.Pos]bool
	// Entangled are the parameters that its other terms are about.
	Entangled []int

	Likelihood
}

// A Likelihood describes the terms that are not the prior's.
type Likelihood struct {
	// Statements hold those terms.
	Statements []syntax.Pos
	// Doubts say where the program may mean the split otherwise.
	Doubts []*syntax.Error
	// Outcomes are the data and transformed data on the left of its densities. Without any they are all that
	// enter it, and Guessed is set. Transforms reports that one stands there within an expression.
	Outcomes            []string
	Guessed, Transforms bool
	// Selectors are the other data that decide which elements of the Outcomes count.
	Selectors []string
}

// An analysis holds what is known of a program.
type analysis struct {
	parameters, integers, constants set
	cutByData                       set // the parameters with a bound that depends on data
	stated                          set // those that have a density of their own
	bounded                         set // the parameters that a flat prior leaves proper

	terms      []*term // in the order in which they first run
	byExpr     map[syntax.Expr]*term
	uses       map[*syntax.Variable]bool // outside functions
	calls      map[callKey]flow
	collectors set
	declaredIn map[int]syntax.Stmt // the innermost loop around each variable of the program

	needed  set                  // the variables that the prior must compute
	effects map[syntax.Stmt]bool // assignments that call a function which adds to the target
}

// New splits a checked program.
func New(program *syntax.Program) *Split {
	a := &analysis{
		byExpr: map[syntax.Expr]*term{}, uses: map[*syntax.Variable]bool{}, calls: map[callKey]flow{},
		declaredIn: map[int]syntax.Stmt{}, effects: map[syntax.Stmt]bool{},
	}
	top := a.declare(program)
	top.settle(slices.Concat(program.Blocks[syntax.TransformedParameters], program.Blocks[syntax.Model])...)
	for _, d := range program.Decls(syntax.TransformedParameters) {
		if restricts(d.Type) {
			top.need(top.variables[d.Slot].join(top.exprs(bounds(d.Type)...)).join(flow{reads: setOf(d.Slot)}))
		}
	}
	a.keepTargetTerms()
	a.classify()

	s := &Split{Bodies: map[*syntax.Func]syntax.Stmt{}, Likelihood: a.describeLikelihood(program)}
	s.Factors, s.Entangled = a.describePrior()
	(&pruner{scope: top, split: s}).prune(program)
	return s
}

// declare returns the scope of a program whose data and parameters have their flows.
func (a *analysis) declare(program *syntax.Program) *scope {
	top := &scope{analysis: a, variables: make([]flow, program.Slots)}
	var sizing set
	for _, kind := range []syntax.BlockKind{syntax.Data, syntax.TransformedData, syntax.Parameters} {
		for _, d := range program.Decls(kind) {
			sizing = sizing.union(top.exprs(sizes(d.Type)...).reads)
		}
	}
	for _, d := range constants(program) {
		a.constants = a.constants.union(setOf(d.Slot))
		if !sizing.has(d.Slot) || !d.Type.Type.Is(types.Int) {
			top.variables[d.Slot].data = setOf(d.Slot)
		}
	}
	for _, d := range program.Decls(syntax.Parameters) {
		a.parameters = a.parameters.union(setOf(d.Slot))
		if top.exprs(d.Type.Lower, d.Type.Upper).data != "" {
			a.cutByData = a.cutByData.union(setOf(d.Slot))
		}
		if d.Type.Type.HasInts() {
			a.integers = a.integers.union(setOf(d.Slot))
		}
		if isBounded(d.Type) {
			a.bounded = a.bounded.union(setOf(d.Slot))
		}
	}
	return top
}

func constants(program *syntax.Program) []*syntax.Decl {
	return append(program.Decls(syntax.Data), program.Decls(syntax.TransformedData)...)
}

// bounds returns the expressions in the angle brackets of a type. Some are nil.
func bounds(t *syntax.SizedType) []syntax.Expr {
	all := []syntax.Expr{t.Lower, t.Upper, t.Offset, t.Multiplier}
	for _, member := range t.Members {
		all = append(all, bounds(member)...)
	}
	return all
}

func restricts(t *syntax.SizedType) bool {
	return t.Constraint != syntax.Unconstrained || t.Lower != nil || t.Upper != nil || slices.ContainsFunc(t.Members, restricts)
}

var boundedTypes = []syntax.Constraint{
	syntax.Simplex, syntax.RowStochasticMatrix, syntax.ColumnStochasticMatrix, syntax.UnitVector, syntax.CorrMatrix, syntax.CholeskyFactorCorr,
}

func isBounded(t *syntax.SizedType) bool {
	if t.Members != nil {
		return !slices.ContainsFunc(t.Members, func(member *syntax.SizedType) bool { return !isBounded(member) })
	}
	return t.Lower != nil && t.Upper != nil || slices.Contains(boundedTypes, t.Constraint)
}

func (a *analysis) describePrior() (factors map[syntax.Pos]bool, entangled []int) {
	var about set
	factors = map[syntax.Pos]bool{}
	for _, t := range a.terms {
		switch {
		case !t.prior || t.follows != nil:
		case t.density == nil:
			about = about.union(t.flow.reads)
		case t.density.Callee.User != nil:
			about = about.union(t.left.reads)
		default:
			factors[t.density.Position()] = true
		}
	}
	return factors, about.meet(a.parameters).slots()
}

func (a *analysis) describeLikelihood(program *syntax.Program) (l Likelihood) {
	var all flow
	var selectors set
	flows := map[syntax.Pos]flow{}
	for _, t := range a.terms {
		if t.prior {
			continue
		}
		place := t.stmt.Position()
		if _, listed := flows[place]; !listed {
			l.Statements = append(l.Statements, place)
		}
		all, flows[place] = all.join(t.flow), flows[place].join(t.flow)
		selectors = selectors.union(t.left.reads).union(t.control)
		l.Transforms = l.Transforms || t.left.computed && t.left.data != "" && a.parametersOf(t.left) == ""
	}
	l.Doubts = a.doubts(l.Statements, flows)
	l.Guessed = all.outcomes == ""
	outcomes := cmp.Or(all.outcomes, all.data)
	for _, d := range constants(program) {
		if outcomes.has(d.Slot) {
			l.Outcomes = append(l.Outcomes, d.Name)
		} else if selectors.has(d.Slot) {
			l.Selectors = append(l.Selectors, d.Name)
		}
	}
	return l
}
