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

// variates numbers the random numbers of a trace, or of a plain run that repeats one.
type variates struct {
	seed  graph.Real
	given int
	// A trace notes the calls that lie in branches, with their masks. A plain run
	// has those of them that it will not reach, and has yet to pass.
	branched []variateSpan
	masks    []graph.Real
}

// A variateSpan is the positions of the random numbers of one call.
type variateSpan struct{ from, end int }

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
		scalars[i].Base = types.Real
		if t.Base == types.Int {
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
	var result float64
	if graph.Catch(func() { result = v.mustDraw(x) }) != nil {
		return math.NaN()
	}
	return result
}

func (v *scalarRNG) mustDraw(x []float64) float64 {
	s := v.idle.Get().(*scalarRNGState)
	defer v.idle.Put(s)
	variate.Reseed(&s.source, math.Float64bits(x[0]), int(x[1]))
	for i, arg := range x[2:] {
		s.call.Args[i].Elems()[0] = graph.Number(arg)
	}
	return v.impl(&s.call).Float()
}

// trace records a call of the function, or gives up tracing if it has no scalar form.
func (v *scalarRNG) trace(f *frame, call *library.Call, result types.Type) library.Value {
	if v == nil || f.variates == nil {
		f.g.Abandon()
	}
	all, these := f.variates, variateSpan{f.variates.given, f.variates.given + call.Width()}
	if f.mask != running && these.end > these.from {
		all.branched, all.masks = append(all.branched, these), append(all.masks, f.mask)
	}
	all.given = these.end
	args := []graph.Vec{f.g.Scalar(all.seed), f.g.Sequence(these.end-these.from, these.from+1, 1)}
	for _, arg := range call.Args {
		args = append(args, arg.Vec)
	}
	draws := graph.Map(v.primitive, args...)
	draws.Eq(draws).Require(1, 1, nil) // the plain evaluator will say what was wrong
	return drawn(draws, result)
}

// replay makes a call on numbers, with the random numbers that the trace gave it.
func (v *scalarRNG) replay(f *frame, call *library.Call, result types.Type) library.Value {
	all := f.variates
	for len(all.branched) > 0 && all.branched[0].from == all.given {
		all.given, all.branched = all.branched[0].end, all.branched[1:]
	}
	draws, x := f.g.Zeros(call.Width()), make([]float64, 2+len(call.Args))
	for lane := range draws.Elems() {
		all.given++
		x[0], x[1] = all.seed.Float(), float64(all.given)
		for i, arg := range call.Args {
			x[2+i] = arg.Elems()[min(lane, arg.Len()-1)].Float()
		}
		draws.Elems()[lane] = graph.Number(v.mustDraw(x))
	}
	return drawn(draws, result)
}

func drawn(draws graph.Vec, result types.Type) library.Value {
	if result.IsScalar() {
		return library.Scalar(draws)
	}
	return library.Vector(draws)
}
