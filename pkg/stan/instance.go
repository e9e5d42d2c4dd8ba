package stan

import (
	"errors"
	"math"
	"math/rand/v2"

	"github.com/bayesq/bayesq/internal/stan/eval"
	"github.com/bayesq/bayesq/internal/stan/graph"
)

// ErrFatal is wrapped by the error of a program's fatal_error statement.
var ErrFatal = eval.ErrFatal

// An Instance is a Model's density and outputs, with memory of its own. It is
// an mcmc.Discrete, and belongs to one goroutine.
type Instance struct {
	model   *Model
	machine graph.Machine
	output  *eval.Output
	x, draw []float64 // inputs: of the density, and of the latest draw
	fatal   error
}

// NewInstance returns an Instance whose integer parameters are at their lower bounds.
func (m *Model) NewInstance() *Instance {
	in := &Instance{model: m, machine: m.density.NewMachine(), x: make([]float64, m.model.Inputs())}
	for i, r := range m.model.Ints {
		in.x[m.Dim()+i] = float64(r.Lo)
	}
	return in
}

// Dim returns the number of unconstrained real parameters.
func (in *Instance) Dim() int { return in.model.Dim() }

// Cost estimates the arithmetic operations in one gradient.
func (in *Instance) Cost() int { return in.model.density.Cost() }

// LogProb returns the log density at the unconstrained point q, without the
// constants that Stan drops, and stores its gradient in grad unless that is nil.
// An error rejects the point; [Instance.Explain] says why.
func (in *Instance) LogProb(grad, q []float64) (float64, error) {
	copy(in.x, q)
	lp, err := in.machine.Forward(in.x)
	if err != nil {
		in.noteFatal(err)
		return 0, err
	}
	if grad != nil {
		in.machine.Reverse(grad, nil)
	}
	return lp, nil
}

func (in *Instance) noteFatal(err error) {
	if in.fatal == nil && errors.Is(err, ErrFatal) {
		in.fatal = err
	}
}

// Fatal returns the error of the first fatal_error statement that has run, after
// which sampling should stop.
func (in *Instance) Fatal() error { return in.fatal }

// Explain names the statement, element and value that make the log density or
// its gradient infinite at q, or returns nil if nothing does. It is slow.
func (in *Instance) Explain(q []float64) error {
	copy(in.x, q)
	return in.model.model.Explain(in.x)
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
	if err != nil || math.IsNaN(lp) {
		in.noteFatal(err)
		return math.Inf(-1)
	}
	return lp
}

// Draw stores in dst the model's Columns at the point q, z. If the generated
// quantities reject, they are NaN and the error says why.
func (in *Instance) Draw(dst, q []float64, z []int, random *rand.Rand) error {
	in.draw = joinInput(in.draw[:0], q, z)
	err := in.outputs().Draw(dst, in.draw, random)
	in.noteFatal(err)
	return err
}

func (in *Instance) outputs() *eval.Output {
	if in.output == nil {
		in.output = in.model.outputs().NewOutput()
	}
	return in.output
}
