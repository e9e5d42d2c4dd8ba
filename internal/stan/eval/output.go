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
	// branched are the program's calls of _rng functions in branches. Their masks follow the columns in its outputs.
	branched []variateSpan
}

// Generated quantities run once a draw, so a trace of long loops would cost more than it saves.
const spareValues, valuesPerColumn = 1 << 19, 32

// PlanOutputs traces as many of the output blocks as can be traced.
// It fails only if options.Cancel is closed.
func (m *Model) PlanOutputs(options graph.Options) (*OutputPlan, error) {
	s := m.settings
	s.jacobian, s.valuesOnly = false, true
	for blocks := len(syntax.OutputBlocks); blocks >= 2; blocks-- {
		var branched []variateSpan
		p, _, err := m.trace(m.Inputs()+1, s, options, func(f *frame) graph.Vec {
			var columns []graph.Real
			for _, kind := range syntax.OutputBlocks[:blocks] {
				if kind == syntax.GeneratedQuantities {
					f.g.Constrict(spareValues + valuesPerColumn*(len(m.Columns)-len(columns)))
				}
				if kind != syntax.Parameters {
					m.blocks[kind].run(f)
				}
				m.eachColumn(f, kind, func(r *graph.Real) { columns = append(columns, *r) })
			}
			branched = f.variates.branched
			return f.g.Vec(append(columns, f.variates.masks...))
		})
		if errors.Is(err, graph.ErrCanceled) {
			return nil, err
		}
		if err == nil && !p.Slow() {
			return &OutputPlan{m, p, blocks, branched}, nil
		}
	}
	return m.PlainOutputs(), nil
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
	machine   graph.Machine
	unchecked graph.Machine // made when first needed
	input     []float64
	frame     *frame
}

// NewOutput returns an Output that follows the plan, until cancel is closed.
func (p *OutputPlan) NewOutput(cancel <-chan struct{}) *Output {
	f := p.model.newFrame(p.model.newGraph(cancel), settings{print: p.model.settings.print, plain: p.model.settings.plain})
	p.model.blankOutputs(f)
	o := &Output{OutputPlan: p, frame: f}
	if p.program != nil {
		o.machine = p.program.NewMachineUntil(cancel)
	}
	return o
}

// blankOutputs gives every output variable fresh memory, in the sizes that were found at load, and so cannot fail.
func (m *Model) blankOutputs(f *frame) {
	for _, kind := range syntax.OutputBlocks {
		for _, v := range m.blocks[kind].variables {
			v.set(f, blankLike(f.g, v.shape))
		}
	}
}

// Draw stores the columns at the input x in dst. If something fails, the columns that follow from that are NaN.
func (o *Output) Draw(dst, x []float64, random *rand.Rand) error {
	if o.machine == nil {
		return o.drawPlainly(dst, x, random)
	}
	o.input = append(append(o.input[:0], x...), random.Float64())
	if _, err := o.machine.Forward(o.input); err == nil {
		copy(dst, o.machine.Outputs())
		return o.finish(dst, o.blocks, random)
	}
	// The plain evaluator says what was wrong, and what came before it. It must draw the same random numbers.
	if o.blocks == len(syntax.OutputBlocks) {
		o.frame.variates = &variates{seed: graph.Number(o.input[len(x)]), branched: o.unreached()}
	}
	o.frame.print = nil
	defer func() { o.frame.variates, o.frame.print = nil, o.model.settings.print }()
	return o.drawPlainly(dst, x, random)
}

// unreached returns the calls of _rng functions that lie in branches not taken at o.input.
func (o *Output) unreached() (spans []variateSpan) {
	if len(o.branched) == 0 {
		return nil
	}
	if o.unchecked == nil {
		o.unchecked = o.program.NewUnchecked(o.frame.g.Limits().Cancel)
	}
	_, _ = o.unchecked.Forward(o.input) // it rejects nothing
	for i, mask := range o.unchecked.Outputs()[len(o.model.Columns):] {
		if mask == 0 {
			spans = append(spans, o.branched[i])
		}
	}
	return spans
}

// Constrain stores in dst just the columns of the parameters, at the input x.
func (o *Output) Constrain(dst, x []float64) error {
	f := o.frame
	if err := f.catch(func() { o.model.constrain(f, f.g.Consts(x)) }); err != nil {
		fillNaN(dst)
		return err
	}
	o.model.eachColumn(f, syntax.Parameters, func(r *graph.Real) { dst[0], dst = r.Float(), dst[1:] })
	return nil
}

func (o *Output) drawPlainly(dst, x []float64, random *rand.Rand) error {
	o.frame.setMask(running)
	if err := o.Constrain(dst, x); err != nil {
		return err
	}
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
	for _, kind := range syntax.OutputBlocks[:done] {
		o.model.eachColumn(f, kind, func(r *graph.Real) { *r, dst = graph.Number(dst[0]), dst[1:] })
	}
	store := func(r *graph.Real) { dst[0], dst = r.Float(), dst[1:] }
	if done == 1 {
		if err := f.catch(func() { o.model.blocks[syntax.TransformedParameters].run(f) }); err != nil {
			fillNaN(dst)
			return err
		}
		o.model.eachColumn(f, syntax.TransformedParameters, store)
	}
	err := o.model.generate(f)
	o.model.eachColumn(f, syntax.GeneratedQuantities, store)
	return err
}

func fillNaN(dst []float64) { copy(dst, slices.Repeat([]float64{math.NaN()}, len(dst))) }
