package stan

import (
	"fmt"
	"sync"

	"github.com/bayesq/bayesq/internal/stan/eval"
	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/pkg/mcmc"
)

// hierarchy is a model's effects, and the programs of them that its instances have asked for.
type hierarchy struct {
	*eval.Hierarchy
	priors, folding func() (*graph.Program, error)

	mutex      sync.Mutex                // guards unfoldings
	unfoldings map[string]*graph.Program // by the groups that they change
}

func newHierarchy(h *eval.Hierarchy) *hierarchy {
	if h == nil {
		return nil
	}
	return &hierarchy{Hierarchy: h, priors: sync.OnceValues(h.TracePriors), folding: sync.OnceValues(h.TraceFolding), unfoldings: map[string]*graph.Program{}}
}

func (h *hierarchy) unfolding(changed []bool) (*graph.Program, error) {
	const mostKept = 16
	h.mutex.Lock()
	defer h.mutex.Unlock()
	key := fmt.Sprint(changed)
	if program := h.unfoldings[key]; program != nil {
		return program, nil
	}
	if len(h.unfoldings) == mostKept {
		clear(h.unfoldings)
	}
	program, err := h.TraceUnfolding(changed)
	h.unfoldings[key] = program
	return program, err
}

// Effects lists, in groups, the coordinates that the program gives a prior whose location or scale depends on
// other real parameters, or that it scales by such parameters on their way to the data; and short unit vectors. With Place and
// Coordinates it makes an Instance an [mcmc.Hierarchical].
func (in *Instance) Effects() [][]int {
	if in.model.hierarchy == nil {
		return nil
	}
	return in.model.hierarchy.Effects
}

// priorsMachine runs a program of the effects' priors.
type priorsMachine struct {
	graph.Machine
	x, grad []float64
}

// Place stores where the other coordinates of q put each effect.
func (in *Instance) Place(dst mcmc.Places, q []float64) error {
	if in.model.hierarchy == nil {
		return nil
	}
	if in.priors == nil {
		program, err := in.model.hierarchy.priors()
		if err != nil {
			return err
		}
		in.priors = &priorsMachine{Machine: program.NewMachineUntil(in.cancel), grad: make([]float64, len(q)+len(dst.Slope))}
	}
	m := in.priors
	m.x = append(m.x[:0], q...)
	for _, group := range in.Effects() {
		for _, i := range group {
			m.x = append(m.x, q[i])
		}
	}
	if _, err := m.Forward(m.x); err != nil {
		return in.noteFatal(err)
	}
	outputs := m.Outputs()
	for _, list := range [][]float64{dst.Location, dst.Scale, dst.Offset, dst.Multiplier} {
		outputs = outputs[copy(list, outputs):]
	}
	m.Reverse(m.grad, nil)
	copy(dst.Slope, m.grad[len(q):])
	return nil
}

// Warps reports whether a group of the Effects has a mixture for its prior, or is of unit vectors. With
// FoldWarped and WarpedSlopes it makes an Instance an [mcmc.Warped].
func (in *Instance) Warps(group int) bool { return in.model.hierarchy.Warps(group) }

// FoldWarped stores what a centring holds of the groups that it warps.
func (in *Instance) FoldWarped(held, q []float64, centring mcmc.Centring) error {
	return in.eachWarped(q, centring, func(i int, value, _, _ float64) { held[i] = value })
}

// WarpedSlopes turns a gradient by what is held of the warped groups into one by the effects, where it can.
func (in *Instance) WarpedSlopes(slopes, heldGrad, q []float64, centring mcmc.Centring) error {
	return in.eachWarped(q, centring, func(i int, _, stretch, shift float64) {
		if stretch > 0 {
			slopes[i] = heldGrad[i]/stretch + shift
		}
	})
}

// eachWarped visits each coordinate that a centring warps, with what [eval.Hierarchy.TraceFolding] gives for it.
func (in *Instance) eachWarped(q []float64, centring mcmc.Centring, visit func(i int, held, stretch, shift float64)) error {
	if in.folding == nil {
		program, err := in.model.hierarchy.folding()
		if err != nil {
			return err
		}
		in.folding = &priorsMachine{Machine: program.NewMachineUntil(in.cancel)}
	}
	m := in.folding
	m.x = append(m.x[:0], q...)
	for i, group := range in.Effects() {
		switch {
		case !in.Warps(i):
		case centring[i].AsWritten():
			m.x = append(m.x, make([]float64, 2*len(group))...)
		default:
			m.x = append(append(m.x, centring[i].Precision...), centring[i].Estimate...)
		}
	}
	if _, err := m.Forward(m.x); err != nil {
		return in.noteFatal(err)
	}
	outputs := m.Outputs()
	for i, group := range in.Effects() {
		if !in.Warps(i) {
			continue
		}
		n := len(group)
		for j := range centring[i].Precision {
			visit(group[j], outputs[j], outputs[n+j], outputs[2*n+j])
		}
		outputs = outputs[3*n:]
	}
	return nil
}

// Coordinates returns the change of variables that a centring of the Effects describes.
func (in *Instance) Coordinates(centring mcmc.Centring) mcmc.Coordinates {
	c := &coordinates{instance: in, x: make([]float64, in.Dim())}
	changed := make([]bool, len(centring))
	for i, degree := range centring {
		changed[i] = !degree.AsWritten()
		c.x = append(append(c.x, degree.Precision...), degree.Estimate...)
	}
	var program *graph.Program
	if program, c.err = in.model.hierarchy.unfolding(changed); c.err == nil {
		c.machine, c.cost = program.NewMachineUntil(in.cancel), program.Cost()
	}
	return c
}

type coordinates struct {
	instance *Instance
	machine  graph.Machine
	cost     int
	err      error // why there is no machine
	x        []float64
}

func (c *coordinates) Unfold(q, held []float64) (logJacobian float64, err error) {
	if c.err != nil {
		return 0, c.err
	}
	copy(c.x, held)
	logJacobian, err = c.machine.Forward(c.x)
	copy(q, c.machine.Outputs())
	return logJacobian, c.instance.noteFatal(err)
}

func (c *coordinates) Cost() int { return c.cost }

func (c *coordinates) Pull(heldGrad, grad []float64) { c.machine.Reverse(heldGrad, grad) }
