package stan

import (
	"cmp"
	"errors"
	"math"
	"math/rand/v2"

	"github.com/bayesq/bayesq/internal/stan/eval"
	"github.com/bayesq/bayesq/internal/stan/graph"
)

// ErrFatal is wrapped by an error that should end sampling, where others only reject a point: an index out
// of range, sizes that do not match, an int that overflows, too little memory, fatal_error, or cancellation.
var ErrFatal = graph.ErrFatal

// An Instance is a Model's density and outputs, with memory of its own. It is
// an mcmc.Discrete, and has all that package mcmc can use of a density. It belongs to one goroutine.
type Instance struct {
	model           *Model
	machine         graph.Machine
	output          *eval.Output
	priors, folding *priorsMachine
	labels          *labelling
	x, draw         []float64 // inputs: of the density, and of the latest draw
	fatal           error
	cancel          <-chan struct{}
	// costly is set if a gradient takes so long that a look at cancel costs nothing beside it.
	costly bool

	rejections int
	rejected   []float64 // the input of the latest
}

// NewInstance returns an Instance whose integer parameters are at their lower bounds.
func (m *Model) NewInstance() *Instance { return m.NewInstanceUntil(nil) }

// NewInstanceUntil returns an Instance that, once cancel is closed, gives up even in the midst of
// a loop or a solver. Its error is then fatal, and wraps context.Canceled.
func (m *Model) NewInstanceUntil(cancel <-chan struct{}) *Instance {
	const cheap = 2000
	in := &Instance{
		model: m, machine: m.density.NewMachineUntil(cancel), x: make([]float64, m.model.Inputs()),
		cancel: cancel, costly: m.density.Cost() > cheap,
	}
	for i, r := range m.model.Ints {
		in.x[m.Dim()+i] = float64(r.Lo)
	}
	return in
}

// Dim returns the number of unconstrained real parameters.
func (in *Instance) Dim() int { return in.model.Dim() }

// SetThreads lets a gradient use up to so many threads, if it is long enough to gain from them.
// It has the same bits with any number. An Instance starts with one.
func (in *Instance) SetThreads(n int) { in.machine.SetThreads(n) }

// Cost estimates the arithmetic operations in one gradient.
func (in *Instance) Cost() int { return in.model.density.Cost() }

// LogProb returns the log density at the unconstrained point q, without the
// constants that Stan drops, and stores its gradient in grad unless that is nil.
// An error rejects the point, and [Instance.Explain] says why; or else it wraps [ErrFatal].
func (in *Instance) LogProb(grad, q []float64) (float64, error) {
	if in.costly && graph.Canceled(in.cancel) {
		return 0, in.noteFatal(graph.ErrCanceled)
	}
	copy(in.x, q)
	lp, err := in.machine.Forward(in.x)
	if err != nil {
		return 0, in.classify(err)
	}
	if lp-lp != 0 {
		in.noteRejection()
	}
	if grad != nil {
		in.machine.Reverse(grad, nil)
	}
	return lp, nil
}

// classify notes an error of the density at in.x as a fault or a rejection, and returns it.
func (in *Instance) classify(err error) error {
	// Compiled code runs statements out of order, and knows no lines. A rejection that comes first prevents the fault.
	if in.fatal == nil && errors.Is(err, ErrFatal) && !errors.Is(err, graph.ErrCanceled) && !in.model.density.Slow() {
		err = cmp.Or(in.model.model.FirstError(in.x, in.cancel), graph.ErrRejected)
	}
	if !errors.Is(err, ErrFatal) {
		in.noteRejection()
	}
	return in.noteFatal(err)
}

func (in *Instance) noteRejection() {
	in.rejections++
	in.rejected = append(in.rejected[:0], in.x...)
}

// noteFatal returns err, and keeps it if it is the first that is fatal.
func (in *Instance) noteFatal(err error) error {
	if in.fatal == nil && errors.Is(err, ErrFatal) {
		in.fatal = err
	}
	return err
}

// Fatal returns the first error that wrapped [ErrFatal], after which sampling should stop.
func (in *Instance) Fatal() error { return in.fatal }

// Rejections counts the points that the density has rejected, or at which it was not finite.
func (in *Instance) Rejections() int { return in.rejections }

// LatestRejection is [Instance.Explain] at the latest of the [Instance.Rejections].
func (in *Instance) LatestRejection() error {
	if in.rejections == 0 {
		return nil
	}
	return in.model.model.Explain(in.rejected, in.cancel)
}

// Explain names the statement, element and value that make the log density or
// its gradient infinite at q, or returns nil if nothing does. It is slow.
func (in *Instance) Explain(q []float64) error {
	copy(in.x, q)
	return in.model.model.Explain(in.x, in.cancel)
}

// NumInts returns the number of integer parameters.
func (in *Instance) NumInts() int { return in.model.NumInts() }

// IntRange returns the bounds of integer parameter i, both included.
func (in *Instance) IntRange(i int) (lo, hi int) {
	r := in.model.model.Ints[i]
	return r.Lo, r.Hi
}

// SetInts sets the integer parameters for the next LogProb.
func (in *Instance) SetInts(z []int) { joinInput(in.x[:in.Dim()], nil, z) }

// IntLogProb sets integer parameter i, and returns the log density at the latest
// q up to terms that do not depend on it. It computes only what does.
func (in *Instance) IntLogProb(i, value int) float64 {
	in.x[in.Dim()+i] = float64(value)
	lp, err := in.machine.SetInt(i, float64(value))
	if err != nil {
		_ = in.classify(err) // Fatal has it, if it matters
	}
	if err != nil || math.IsNaN(lp) {
		return math.Inf(-1)
	}
	return lp
}

// Draw stores in dst the model's Columns at the point q, z. If a generated quantity
// fails, it and what follows it are NaN, and the error says why.
func (in *Instance) Draw(dst, q []float64, z []int, random *rand.Rand) error {
	if in.output == nil {
		plan, err := in.model.outputPlan(in.cancel)
		if err != nil {
			return in.noteFatal(err)
		}
		in.output = plan.NewOutput(in.cancel)
	}
	in.draw = joinInput(in.draw[:0], q, z)
	return in.noteFatal(in.output.Draw(dst, in.draw, random))
}

// Constrain is [Instance.Draw] for the columns of the parameters alone, which come first. It runs no statements.
func (in *Instance) Constrain(dst, q []float64, z []int) error {
	return in.model.model.PlainOutputs().NewOutput(in.cancel).Constrain(dst, joinInput(nil, q, z))
}

// Unconstrain is [Model.Unconstrain], but can be cancelled: a bound may call a function.
func (in *Instance) Unconstrain(name string, initJSON []byte, q []float64, z []int) (complete bool, err error) {
	return in.model.unconstrain(name, initJSON, q, z, in.cancel)
}
