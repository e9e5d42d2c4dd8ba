package eval

import (
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
)

// A likelihood is a "~" statement taken apart into its observations.
type likelihood struct {
	pos    syntax.Pos
	family string
	args   []argument // the outcome first
	// parts are the arguments that have a part for each observation; none if there is only one.
	parts []argument

	density      scalarExpr
	densities    valueExpr  // of the whole statement; nil if it is truncated or has no parts
	mass         scalarExpr // the log of what truncation leaves, or nil
	lower, upper scalarExpr // nil if absent
	random       valueExpr  // nil if the family has no _rng
	simulateAll  valueExpr  // nil unless one call simulates every observation
}

// An argument is computed once for a statement, and kept in a variable of its own.
type argument struct {
	value       valueExpr
	whole, part *syntax.Variable
}

func newLikelihood(c *composer, t *syntax.Tilde) *likelihood {
	density := c.withoutGLM(t.Density)
	l := &likelihood{pos: c.pos, family: familyOf(density)}
	var wholes []syntax.Expr
	for _, arg := range density.Args {
		whole := c.variable(arg.Info().Type)
		l.args, wholes = append(l.args, argument{value: c.value(arg), whole: whole}), append(wholes, whole)
	}
	// An argument is vectorised if the density also takes one of its parts. A user's density may
	// tie its elements together, so it is never split.
	parts := slices.Clone(wholes)
	for i, arg := range l.args {
		if density.Callee.User != nil || arg.whole.Type.IsScalar() || i > 0 && l.parts == nil {
			continue
		}
		arg.part = c.variable(partType(arg.whole.Type))
		parts[i] = arg.part
		if c.call(density.Callee.Name, parts...) == nil {
			parts[i] = arg.whole
		} else {
			l.parts = append(l.parts, arg)
		}
	}
	l.density = c.scalar(c.call(density.Callee.Name, parts...))
	if strings.HasSuffix(l.family, "multinomial") || l.family == "multinomial_logit" {
		parts = append(parts, c.call("sum", parts[0])) // the number of trials
	}
	if random := c.call(l.family+"_rng", parts[1:]...); random != nil {
		l.random = c.value(random)
	}
	if t.Truncation != nil {
		l.truncate(c, t, parts[1:])
		return l
	}
	if l.parts != nil {
		l.densities = c.value(c.call(density.Callee.Name, wholes...))
	}
	if all := c.call(l.family+"_rng", wholes[1:]...); all != nil && len(l.parts) > 1 && all.Info().Type.Dims > 0 {
		l.simulateAll = c.value(all)
	}
	return l
}

func (l *likelihood) truncate(c *composer, t *syntax.Tilde, args []syntax.Expr) {
	tail := func(suffix string, bound syntax.Expr) syntax.Expr {
		return c.call(l.family+suffix, append([]syntax.Expr{bound}, args...)...)
	}
	var mass syntax.Expr
	if t.Upper != nil {
		l.upper, mass = c.scalar(t.Upper), tail("_lcdf", t.Upper)
	}
	if below := t.Lower; below != nil {
		l.lower = c.scalar(t.Lower)
		if strings.HasSuffix(t.Density.Callee.Name, "_lpmf") {
			below = c.call("subtract", below, &syntax.Number{ExprInfo: c.info(types.Of(types.Int)), Value: 1})
		}
		if t.Upper == nil {
			mass = tail("_lccdf", below)
		} else {
			mass = c.call("log_diff_exp", mass, tail("_lcdf", below))
		}
	}
	if mass != nil && t.Density.Args[0].Info().Type.IsScalar() != (l.parts != nil) {
		l.mass = c.scalar(mass)
		return
	}
	l.density, l.random = func(*frame) (none graph.Real) {
		rejectAt(l.pos, "this truncated statement cannot be split into observations")
		return none
	}, nil
}

// load computes the arguments, and returns the number of observations.
func (l *likelihood) load(f *frame) int {
	for _, arg := range l.args {
		f.hold(arg.whole, arg.value(f))
	}
	if l.parts == nil {
		return 1
	}
	n := f.values[l.parts[0].whole.Slot].Dims[0]
	for _, arg := range l.parts {
		if size := f.values[arg.whole.Slot].Dims[0]; size != n {
			failAt(l.pos, "the outcome has size %d, but an argument has size %d", n, size)
		}
	}
	return n
}

// focus turns to observation i.
func (l *likelihood) focus(f *frame, i int) {
	for _, arg := range l.parts {
		f.hold(arg.part, firstIndexed(f.values[arg.whole.Slot], i))
	}
}

// logDensities returns those of all n observations from one call, or nil if the density cannot.
func (l *likelihood) logDensities(f *frame, n int) []graph.Real {
	if l.densities == nil {
		return nil
	}
	f.pointwise = true
	defer func() { f.pointwise = false }()
	if all := l.densities(f).Elems(); len(all) == n {
		return all
	}
	l.densities = nil
	return nil
}

func (l *likelihood) logDensity(f *frame) float64 {
	if l.mass != nil {
		return l.density(f).Float() - l.mass(f).Float()
	}
	return l.density(f).Float()
}

// simulate draws an observation, again and again until it lies within any bounds.
func (l *likelihood) simulate(f *frame) library.Value {
	if l.random == nil {
		rejectAt(l.pos, "there is no %s_rng for these arguments to simulate with", l.family)
	}
	const tries = 100_000
	for range tries {
		f.g.HeedCancel()
		y := l.random(f)
		if x := y.Elems()[0].Float(); (l.lower == nil || x >= l.lower(f).Float()) && (l.upper == nil || x <= l.upper(f).Float()) {
			return y
		}
	}
	rejectAt(l.pos, "none of %d draws lay within the bounds of the truncation", tries)
	return library.Value{}
}

func (f *frame) hold(v *syntax.Variable, value library.Value) {
	if v.Type.IsScalar() {
		f.scalars[v.Slot] = only(value.Vec)
	} else {
		f.values[v.Slot] = value
	}
}

// firstIndexed returns what the first index of v selects, counted from 0.
func firstIndexed(v library.Value, i int) library.Value {
	if v.Base == types.Matrix && len(v.Dims) == 2 {
		return library.Value{Vec: v.Row(i), Dims: v.Dims[1:], Base: types.RowVector}
	}
	return v.Item(i)
}

func partType(t types.Type) types.Type {
	switch {
	case t.Dims > 0:
		return t.Array(-1)
	case t.Base == types.Matrix:
		return types.Of(types.RowVector)
	}
	return types.Of(types.Real)
}

// A composer makes checked expressions that the program does not hold, as if they stood at pos.
type composer struct {
	*compiler
	program *syntax.Program
	pos     syntax.Pos
	slots   *int
}

func (c *composer) info(t types.Type) syntax.ExprInfo { return syntax.ExprInfo{Pos: c.pos, Type: t} }

func (c *composer) variable(t types.Type) *syntax.Variable {
	*c.slots++
	return &syntax.Variable{ExprInfo: c.info(t), Slot: *c.slots - 1}
}

// call returns nil if an argument is nil, or if no function of that name takes them.
func (c *composer) call(name string, args ...syntax.Expr) (call syntax.Expr) {
	if slices.Contains(args, nil) {
		return nil
	}
	given := make([]types.Type, len(args))
	for i, arg := range args {
		given[i] = arg.Info().Type
	}
	cheapest := 0
	offer := func(user *syntax.Func, result types.Type, cost int) {
		if call == nil || cost < cheapest {
			call, cheapest = &syntax.Call{ExprInfo: c.info(result), Args: args, Callee: syntax.Callee{User: user, Name: name}}, cost
		}
	}
	for _, fn := range c.program.Funcs {
		var wanted []types.Type
		for _, p := range fn.Params {
			wanted = append(wanted, p.Type)
		}
		if cost, ok := types.PromoteAll(given, wanted); ok && fn.Name == name {
			offer(fn, fn.Result, cost)
		}
	}
	for _, signature := range c.table.Signatures(name) {
		if result, cost, ok := signature.Match(given); ok {
			offer(nil, result, cost)
		}
	}
	return call
}

// withoutGLM spells out the linear predictor of a _glm density, since those have no _rng.
func (c *composer) withoutGLM(density *syntax.Call) *syntax.Call {
	family, suffix, isGLM := strings.Cut(density.Callee.Name, "_glm")
	if !isGLM || density.Callee.User != nil || family == "categorical_logit" {
		return density
	}
	args, at := density.Args, 1
	if family == "binomial_logit" {
		at = 2
	}
	if family == "ordered_logistic" {
		args = []syntax.Expr{args[0], c.call("multiply", args[1], args[2]), args[3]}
	} else {
		eta := c.call("add", args[at+1], c.call("multiply", args[at], args[at+2]))
		args = slices.Concat(args[:at], []syntax.Expr{eta}, args[at+3:])
	}
	if plain, ok := c.call(strings.TrimSuffix(family, "_id")+suffix, args...).(*syntax.Call); ok {
		return plain
	}
	return density
}
