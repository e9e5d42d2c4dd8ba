package eval

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/bayesq/bayesq/internal/base/variate"
	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/types"
)

// In a trace, a random number is a function of a seed, which is an input that is
// new for every draw, and of its position among the trace's random numbers. So
// it needs no state, and may be computed in any order.

// A scalarRNG is the scalar form of an _rng function, as a primitive of the seed,
// the position and the function's arguments.
type scalarRNG struct {
	primitive *graph.Primitive
	impl      library.Impl
	bases     []types.Base
	idle      sync.Pool // of *scalarRNGState
}

type scalarRNGState struct {
	source rand.PCG
	call   library.Call
}

// newScalarRNG returns nil unless the function draws a scalar for each element of its arguments.
func newScalarRNG(table *library.Table, name string, args []types.Type, result types.Type) *scalarRNG {
	v, scalars := new(scalarRNG), make([]types.Type, len(args))
	for i, t := range args {
		if scalars[i].Base = types.Real; t.Base == types.Int {
			scalars[i].Base = types.Int
		}
		v.bases = append(v.bases, scalars[i].Base)
	}
	vectorised := slices.ContainsFunc(args, func(t types.Type) bool { return !t.IsScalar() })
	if v.impl = table.Resolve(name, scalars); v.impl == nil || result.Base.Rank() > 0 || vectorised == result.IsScalar() || len(args)+2 > graph.MaxArity {
		return nil
	}
	v.primitive = graph.Step(len(args)+2, v.draw)
	v.idle.New = func() any {
		s := &scalarRNGState{call: library.Call{G: new(graph.Graph)}}
		s.call.Rand = rand.New(&s.source)
		for _, base := range v.bases {
			s.call.Args = append(s.call.Args, library.Value{Vec: s.call.G.Zeros(1), Base: base})
		}
		return s
	}
	return v
}

// draw returns NaN if the function rejects its arguments.
func (v *scalarRNG) draw(x []float64) float64 {
	s := v.idle.Get().(*scalarRNGState)
	defer v.idle.Put(s)
	variate.Reseed(&s.source, math.Float64bits(x[0]), int(x[1]))
	for i, arg := range x[2:] {
		s.call.Args[i].Elems()[0] = graph.Number(arg)
	}
	var result float64
	if graph.Catch(func() { result = v.impl(&s.call).Float() }) != nil {
		return math.NaN()
	}
	return result
}

// trace records a call of the function, or gives up tracing if it has no scalar form.
func (v *scalarRNG) trace(f *frame, call *library.Call, result types.Type) library.Value {
	if v == nil || f.seed.Known() {
		f.g.Abandon()
	}
	positions := span(f.g, f.variates, f.variates+call.Width())
	f.variates += len(positions)
	args := []graph.Vec{f.g.Scalar(f.seed), f.g.Vec(positions)}
	for _, arg := range call.Args {
		args = append(args, arg.Vec)
	}
	draws := graph.Map(v.primitive, args...)
	draws.Eq(draws).Require(1, 1, nil) // the plain evaluator will say what was wrong
	if result.IsScalar() {
		return library.Scalar(draws)
	}
	return library.Vector(draws)
}
