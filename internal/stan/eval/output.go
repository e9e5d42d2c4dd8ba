package eval

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/syntax"
)

// An OutputPlan says which of a model's columns a traced program computes.
// The plain evaluator does the rest.
type OutputPlan struct {
	model   *Model
	program *graph.Program // nil if it computes none
	blocks  int            // how many of syntax.OutputBlocks it covers
}

// PlanOutputs traces as many of the output blocks as can be traced.
func (m *Model) PlanOutputs(options graph.Options) *OutputPlan {
	s := m.settings
	s.jacobian = false
	for blocks := len(syntax.OutputBlocks); blocks >= 2; blocks-- {
		p, _, err := m.trace(m.Inputs()+1, s, options, func(f *frame) graph.Vec {
			var columns []graph.Real
			for _, kind := range syntax.OutputBlocks[:blocks] {
				if kind != syntax.Parameters {
					m.blocks[kind].run(f)
				}
				m.eachColumn(f, kind, func(r *graph.Real) { columns = append(columns, *r) })
			}
			return f.g.Vec(columns)
		})
		if err == nil && !p.Slow() {
			return &OutputPlan{m, p, blocks}
		}
	}
	return m.PlainOutputs()
}

// PlainOutputs returns the plan that traces nothing.
func (m *Model) PlainOutputs() *OutputPlan { return &OutputPlan{model: m} }

// eachColumn visits the elements of a block's variables in the order of their columns.
func (m *Model) eachColumn(f *frame, kind syntax.BlockKind, visit func(*graph.Real)) {
	for _, v := range m.blocks[kind].variables {
		v.eachLeaf(f, func(l leaf) {
			l.eachColumn(func(position int) { visit(&l.Elems()[position]) })
		})
	}
}

// An Output computes the columns of draws. It belongs to one goroutine.
type Output struct {
	*OutputPlan
	machine graph.Machine
	input   []float64
	frame   *frame
}

// NewOutput returns an Output that follows the plan.
func (p *OutputPlan) NewOutput() *Output {
	o := &Output{OutputPlan: p, frame: p.model.newFrame(new(graph.Graph), settings{print: p.model.settings.print})}
	for _, kind := range syntax.OutputBlocks {
		for _, v := range p.model.blocks[kind].variables {
			v.create(o.frame, func(leaf) {})
		}
	}
	if p.program != nil {
		o.machine = p.program.NewMachine()
	}
	return o
}

// Draw stores the columns at the input x in dst. If a block rejects, its columns
// and those after it are NaN.
func (o *Output) Draw(dst, x []float64, random *rand.Rand) error {
	if o.machine == nil {
		return o.drawPlainly(dst, x, random)
	}
	o.input = append(append(o.input[:0], x...), random.Float64())
	_, traced := o.machine.Forward(o.input)
	if traced == nil {
		copy(dst, o.machine.Outputs())
		return o.finish(dst, o.blocks, random)
	}
	// The plain evaluator gives the earlier blocks, and says what was wrong. It draws other
	// random numbers, so it may need some tries to fail too, and must not overturn the outcome.
	const tries = 16
	plain := o.drawPlainly(dst, x, random)
	if o.blocks < len(syntax.OutputBlocks) {
		return plain
	}
	o.frame.print = nil
	for try := 1; plain == nil && try < tries; try++ {
		plain = o.drawPlainly(dst, x, random)
	}
	o.frame.print = o.model.settings.print
	if plain != nil && errors.Is(plain, ErrFatal) == errors.Is(traced, ErrFatal) {
		return plain
	}
	if !errors.Is(traced, ErrFatal) {
		traced = errors.New("a random number, or a value computed from one, broke a bound or was rejected")
	}
	generated := 0
	o.model.eachColumn(o.frame, syntax.GeneratedQuantities, func(*graph.Real) { generated++ })
	fillNaN(dst[len(dst)-generated:])
	return traced
}

func (o *Output) drawPlainly(dst, x []float64, random *rand.Rand) error {
	f, rest := o.frame, dst
	if err := f.catch(func() { o.model.constrain(f, f.g.Consts(x)) }); err != nil {
		fillNaN(dst)
		return err
	}
	o.model.eachColumn(f, syntax.Parameters, func(r *graph.Real) { rest[0], rest = r.Float(), rest[1:] })
	return o.finish(dst, 1, random)
}

// Generate is Draw from the columns of the parameters.
func (o *Output) Generate(dst, parameters []float64, random *rand.Rand) error {
	copy(dst, parameters)
	return o.finish(dst, 1, random)
}

// finish computes the output blocks after the first few, whose columns dst has.
func (o *Output) finish(dst []float64, done int, random *rand.Rand) error {
	if done == len(syntax.OutputBlocks) {
		return nil
	}
	f := o.frame
	f.rand = random
	f.setMask(running)
	err := f.catch(func() {
		for i, kind := range syntax.OutputBlocks {
			if i < done {
				o.model.eachColumn(f, kind, func(r *graph.Real) { *r, dst = graph.Number(dst[0]), dst[1:] })
				continue
			}
			o.model.blocks[kind].run(f)
			o.model.eachColumn(f, kind, func(r *graph.Real) { dst[0], dst = r.Float(), dst[1:] })
		}
	})
	fillNaN(dst)
	return err
}

func fillNaN(dst []float64) { copy(dst, slices.Repeat([]float64{math.NaN()}, len(dst))) }
