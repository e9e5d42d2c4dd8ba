package eval

import (
	"fmt"
	"slices"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
)

// An omission takes some observations of an outcome out of the model block.
type omission struct {
	program *syntax.Program
	outcome *variable
	places  library.Value // as in an Observer
	omitted []bool        // by the place of an observation's first element
	slots   int
}

// WithoutObservations returns the model whose plain statements pass over some observations of an outcome. Each
// is given by the place of its first element, as an [Observer] gives it. program is the one that m was made of.
func (m *Model) WithoutObservations(program *syntax.Program, outcome string, firsts []int) (*Model, error) {
	o := &omission{program: program, outcome: m.constant(outcome), slots: len(m.constants.values)}
	if o.outcome == nil || len(tildes(program, outcome)) == 0 {
		return nil, fmt.Errorf("no plain statement gives a distribution to %s", outcome)
	}
	o.places = placesOf(m.newGraph(nil), o.outcome.value(m.constants))
	o.omitted = make([]bool, o.places.Len())
	for _, place := range firsts {
		if place < 0 || place >= len(o.omitted) {
			return nil, fmt.Errorf("%s has %d elements, and so none at place %d", outcome, len(o.omitted), place)
		}
		o.omitted[place] = true
	}
	c := &compiler{table: m.compiler.table, functions: map[*syntax.Func]*function{}, sites: m.compiler.sites, substituted: map[syntax.Stmt]stmt{}}
	c.substitute = func(s syntax.Stmt) stmt {
		if t := asTilde(s); t != nil && outcomeOf(t) == outcome {
			return o.compile(c, s, t)
		}
		return nil
	}
	variant, constants := *m, *m.constants
	variant.compiler, variant.constants = c, &constants
	variant.blocks[syntax.Model].steps = []stmt{c.stmts(program.Blocks[syntax.Model])}
	// Every frame is made from the constants, and needs slots for the statements' arguments.
	constants.scalars = slices.Concat(constants.scalars, make([]graph.Real, o.slots-len(constants.scalars)))
	constants.values = slices.Concat(constants.values, make([]library.Value, o.slots-len(constants.values)))
	return &variant, nil
}

// compile returns the statement that stands in for s, which is t. Where nothing is left out, it is s itself.
func (o *omission) compile(c *compiler, s syntax.Stmt, t *syntax.Tilde) stmt {
	substitute := c.substitute
	c.substitute = nil
	whole := c.bareStmt(s)
	c.substitute = substitute
	l, left, site := newLikelihood(&composer{c, o.program, t.Density.Pos, &o.slots}, t), c.value(t.Density.Args[0]), c.newSites(1)
	movingBounds := parametersIn(slices.DeleteFunc([]syntax.Expr{t.Lower, t.Upper}, func(e syntax.Expr) bool { return e == nil })) != nil
	return func(f *frame) {
		places := o.outcome.selected(f, left, rebind(f.g, o.places))
		if !places.Known() {
			failAt(t.Pos, "a parameter chooses the elements of %s here, so they cannot be left out", o.outcome.Name)
		}
		kept, n := o.kept(l, places)
		switch {
		case len(kept) == n:
			whole(f)
		case len(kept) == 0:
		case movingBounds:
			failAt(t.Pos, "an observation cannot be left out of a truncation whose bounds vary; write the statement in a loop, for %s[n]", o.outcome.Name)
		default:
			l.addOnly(f, site, kept)
		}
	}
}

// kept returns those of a statement's n observations that stay.
func (o *omission) kept(l *likelihood, places library.Value) (kept []int, n int) {
	if places.Len() == 0 {
		return nil, 0
	}
	n = 1
	if l.parts != nil {
		n = places.Dims[0]
	}
	for i := range n {
		observation := places
		if l.parts != nil {
			observation = firstIndexed(places, i)
		}
		if !o.omitted[int(observation.Elems()[0].Float())] {
			kept = append(kept, i)
		}
	}
	return kept, n
}

// addOnly adds some of a vectorised statement's observations to the target: in one call, unless it is truncated.
func (l *likelihood) addOnly(f *frame, site int, kept []int) {
	l.load(f)
	var terms []graph.Vec
	if l.densities != nil {
		for _, arg := range l.parts {
			f.hold(arg.whole, gatherFirst(f.values[arg.whole.Slot], kept))
		}
		terms = append(terms, l.densities(f).Vec)
	} else {
		for _, i := range kept {
			l.focus(f, i)
			terms = append(terms, f.g.Scalar(l.density(f)))
			if l.mass != nil {
				terms = append(terms, f.g.Scalar(l.mass(f)).Neg())
			}
		}
	}
	f.enter(site)
	f.g.AddTarget(f.g.Concat(terms...))
}

// gatherFirst returns v with only some values of its first index, counted from 0.
func gatherFirst(v library.Value, kept []int) library.Value {
	n, size := v.Dims[0], v.Len()/v.Dims[0]
	at := func(k int) int { return kept[k/size]*size + k%size }
	if v.Base == types.Matrix && len(v.Dims) == 2 {
		at = func(k int) int { return k/len(kept)*n + kept[k%len(kept)] }
	}
	return library.Value{Vec: v.Gather(len(kept)*size, at), Dims: append([]int{len(kept)}, v.Dims[1:]...), Base: v.Base}
}
