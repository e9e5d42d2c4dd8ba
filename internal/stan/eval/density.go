package eval

import (
	"slices"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/syntax"
)

// Inputs returns the length of the model's input.
func (m *Model) Inputs() int { return m.Dim + len(m.Ints) }

func (m *Model) inputRange(i int) graph.Interval {
	if i < m.Dim || i >= m.Inputs() {
		return graph.Everything
	}
	return graph.Interval{Lo: float64(m.Ints[i-m.Dim].Lo), Hi: float64(m.Ints[i-m.Dim].Hi)}
}

// trace traces body, which gets a frame that has the parameters. An input past
// the model's is the seed of random numbers. If the result is slow,
// slowAt is the declaration that could not be traced.
func (m *Model) trace(inputs int, s settings, options graph.Options, body func(f *frame) graph.Vec) (p *graph.Program, slowAt syntax.Pos, err error) {
	var traced *frame
	options.Budget, s.plain = m.budget, options.Slow
	choice := &regions{constants: m.constants.values}
	p, err = graph.Trace(inputs, func(g *graph.Graph, x graph.Vec) (outputs graph.Vec) {
		f := m.newFrame(g, s)
		if g.Recording() {
			traced, f.inputRange = f, m.inputRange
		}
		if g.Recording() && s.origins != nil {
			s.origins.machine, s.origins.gathered = f.machine, nil
		}
		if g.Recording() && s.findEffects {
			f.effects = newEffectSearch(x)
		}
		if inputs > m.Inputs() {
			f.variates = &variates{seed: x.Elems()[m.Inputs()]}
		}
		f.tracing(choice, func() {
			m.constrain(f, x)
			outputs = body(f)
		})
		return outputs
	}, options)
	if traced == nil {
		return p, slowAt, err
	}
	if traced.gatherings != nil && (err != nil || p.Slow()) {
		// Round by round, nothing is out of order: the first fault is the one reported, in the words for one round.
		s.gather, traced = false, nil
		return m.trace(inputs, s, options, body)
	}
	if traced.statement != nil {
		slowAt = *traced.statement
	}
	traced = nil // p keeps the closure, which need not keep the trace
	return p, slowAt, err
}

func (m *Model) logDensity(f *frame) graph.Vec {
	m.blocks[syntax.TransformedParameters].run(f)
	m.blocks[syntax.Model].body(f)
	f.addGathered()
	return f.g.Zeros(0)
}

// Structure is what the trace of a density shows of its shape.
type Structure struct {
	// Hierarchy is nil if there are no effects.
	Hierarchy *Hierarchy
	// Components counts those that [Model.WithComponent] can give.
	Components int
}

// TraceDensity returns the program whose target is the log density.
// stoppedAt is the declaration that could not be traced, or the statement at which the trace grew too large.
func (m *Model) TraceDensity(options graph.Options) (p *graph.Program, found Structure, stoppedAt syntax.Pos, err error) {
	options.Ints = len(m.Ints)
	s := m.settings
	s.gather = options.Ints == 0 // an integer is cheap to change only while its terms stay apart from the others
	s.findEffects = true
	p, stoppedAt, err = m.trace(m.Inputs(), s, options, func(f *frame) graph.Vec {
		outputs := m.logDensity(f)
		if f.effects == nil {
			return outputs
		}
		if target := f.g.Read(f.effects.builtIn); m.component > 0 {
			target.KeepComponent(m.component - 1)
		} else {
			found = Structure{Components: target.Components(), Hierarchy: f.effects.finish(f.g, target, m)}
		}
		return outputs
	})
	return p, found, stoppedAt, err
}

// plainDensity returns a machine that runs the log density statement by statement, and prints nothing.
func (m *Model) plainDensity(watchTarget bool, cancel <-chan struct{}) graph.Machine {
	s := m.settings
	s.watchTarget, s.print = watchTarget, nil
	p, _, _ := m.trace(m.Inputs(), s, graph.Options{Slow: true, Ints: len(m.Ints)}, m.logDensity) // nothing runs yet, so nothing fails
	return p.NewMachineUntil(cancel)
}

// FirstError returns the first rejection or fault of the log density at the input x, in the order of the statements.
func (m *Model) FirstError(x []float64, cancel <-chan struct{}) error {
	_, err := m.plainDensity(false, cancel).Forward(x)
	return err
}

// Explain says why the log density or its gradient is not finite at the input
// x, or returns nil if they are.
func (m *Model) Explain(x []float64, cancel <-chan struct{}) error {
	machine := m.plainDensity(true, cancel)
	if _, err := machine.Forward(x); err != nil {
		return err
	}
	grad := make([]float64, m.Dim)
	machine.Reverse(grad, nil)
	i := slices.IndexFunc(grad, func(d float64) bool { return !isFinite(d) })
	if i < 0 {
		return nil
	}
	name, pos, _ := m.Describe(i)
	return syntax.Errorf(pos, "the gradient of the log density in %s is %v, at the unconstrained value %v", name, grad[i], x[i])
}
