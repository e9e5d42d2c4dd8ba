package eval

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/syntax"
)

// An Observer runs the model block at a draw's parameters, and in place of adding to the target it
// simulates an outcome, or records the log likelihood of each observation. An observation is the
// least part of the outcome that its distribution takes: a number, or a vector of a multivariate one.
// An Observer belongs to one goroutine.
type Observer struct {
	model   *Model
	program *syntax.Program
	outcome *variable
	slots   int // of the program, and then those of the statements' arguments
	body    stmt
	frame   *frame
	// places has the shape of the outcome, and holds each element's place in an Array.
	places library.Value

	simulating bool
	dst        []float64
	seen       []bool
	firsts     []int
}

// NewObserver returns an Observer of one of the program's [Outcomes], which stops once cancel is closed.
func (m *Model) NewObserver(program *syntax.Program, outcome string, cancel <-chan struct{}) *Observer {
	o := &Observer{model: m, program: program, outcome: m.constant(outcome), slots: program.Slots}
	c := &compiler{table: m.compiler.table, functions: map[*syntax.Func]*function{}, fit: m.compiler.fit}
	c.substituted = map[syntax.Stmt]stmt{}
	c.substitute = func(s syntax.Stmt) stmt {
		t := asTilde(s)
		if t != nil && outcomeOf(t) == outcome {
			return o.compile(c, t)
		} else if _, isIncrement := s.(*syntax.Increment); t != nil || isIncrement {
			return func(*frame) {}
		}
		return nil
	}
	o.body = c.stmts(program.Blocks[syntax.Model])

	f := m.newFrame(m.newGraph(cancel), settings{})
	f.scalars = slices.Concat(f.scalars, make([]graph.Real, o.slots-program.Slots))
	f.values = slices.Concat(f.values, make([]library.Value, o.slots-program.Slots))
	for _, v := range m.blocks[syntax.Parameters].variables {
		v.set(f, blankLike(f.g, v.shape))
	}
	y := o.outcome.value(f)
	o.frame, o.places, o.seen = f, placesOf(f.g, y), make([]bool, y.Len())
	return o
}

// placesOf returns a value of the shape of y, which holds each element's place in an Array.
func placesOf(g *graph.Graph, y library.Value) library.Value {
	places, place := blankLike(g, shapeOf(y)), 0.0
	leaf{Value: y}.eachColumn(func(position int) { places.Elems()[position], place = graph.Number(place), place+1 })
	return places
}

// selected returns the places of the elements of v that the left side of a statement is about, by reading it from those.
func (v *variable) selected(f *frame, left valueExpr, places library.Value) library.Value {
	y := v.value(f)
	if y.IsScalar() {
		y = y.With(f.g.Scalar(only(y.Vec)))
	}
	v.set(f, places)
	defer v.set(f, y)
	return left(f)
}

// Simulate stores in dst a replicate of the outcome, as in an [Array], given the columns of the parameters.
func (o *Observer) Simulate(dst, parameters []float64, random *rand.Rand) error {
	o.simulating, o.frame.rand = true, random
	return o.run(dst, parameters)
}

// LogLikelihood stores in dst, which is as long as the outcome, the log density of each observation
// at the place of its first element. It returns those places, in order, valid until the next call.
func (o *Observer) LogLikelihood(dst, parameters []float64) (firsts []int, err error) {
	o.simulating, o.firsts = false, o.firsts[:0]
	err = o.run(dst, parameters)
	slices.Sort(o.firsts)
	return o.firsts, err
}

func (o *Observer) run(dst, parameters []float64) error {
	f := o.frame
	o.dst = dst
	clear(o.seen)
	f.setMask(running)
	err := f.catch(func() {
		o.model.eachColumn(f, syntax.Parameters, func(r *graph.Real) { *r, parameters = graph.Number(parameters[0]), parameters[1:] })
		o.model.blocks[syntax.TransformedParameters].body(f)
		o.body(f)
	})
	if i := slices.Index(o.seen, false); err == nil && i >= 0 {
		return fmt.Errorf("no plain statement gives %s its distribution", o.element(i))
	}
	return err
}

func (o *Observer) element(place int) string {
	return o.outcome.Name + Array{Dims: o.places.Dims}.Subscript(place)
}

// compile returns the statement that stands in for a "~" about the outcome.
func (o *Observer) compile(c *compiler, t *syntax.Tilde) stmt {
	l, left := newLikelihood(&composer{c, o.program, t.Density.Pos, &o.slots}, t), c.value(t.Density.Args[0])
	return func(f *frame) {
		places := o.outcome.selected(f, left, o.places)
		for _, r := range places.Elems() {
			place := int(r.Float())
			if o.seen[place] {
				rejectAt(t.Pos, "%s is given a distribution more than once", o.element(place))
			}
			o.seen[place] = true
		}
		if places.Len() > 0 {
			o.observe(f, l, places)
		}
	}
}

func (o *Observer) observe(f *frame, l *likelihood, places library.Value) {
	n := l.load(f)
	if o.simulating && l.simulateAll != nil {
		o.store(l, places, l.simulateAll(f))
		return
	}
	if !o.simulating && places.Len() == n {
		if all := l.logDensities(f, n); all != nil {
			for i, place := range places.Elems() {
				o.record(place, all[i].Float())
			}
			return
		}
	}
	for i := range n {
		l.focus(f, i)
		observation := places
		if len(l.parts) > 0 {
			observation = firstIndexed(places, i)
		}
		if o.simulating {
			o.store(l, observation, l.simulate(f))
		} else {
			o.record(observation.Elems()[0], l.logDensity(f))
		}
	}
}

func (o *Observer) record(first graph.Real, logDensity float64) {
	place := int(first.Float())
	o.dst[place], o.firsts = logDensity, append(o.firsts, place)
}

func (o *Observer) store(l *likelihood, places, simulated library.Value) {
	if simulated.Len() != places.Len() {
		rejectAt(l.pos, "%s_rng gives %d numbers here, for %d of %s", l.family, simulated.Len(), places.Len(), o.outcome.Name)
	}
	for i, place := range places.Elems() {
		o.dst[int(place.Float())] = simulated.Elems()[i].Float()
	}
}
