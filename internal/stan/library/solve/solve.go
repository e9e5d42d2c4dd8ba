// Package solve defines Stan's higher-order functions: the solvers of ordinary differential
// equations and of algebraic ones, one-dimensional integration, reduce_sum and map_rect.
//
// A solver is one block of the graph. The user's function is traced once, as a program of its own,
// which the solver then evaluates and differentiates at each point that it visits.
package solve

import (
	"cmp"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/types"
	"github.com/bayesq/bayesq/internal/vec"
)

// Define adds the functions of this package to t.
func Define(t *library.Table) {
	defineODEs(t)
	defineRoots(t)
	t.Define("map_rect", mapRect, "(func(vector, vector, real[], int[]) vector, vector, vector[], data real[,], data int[,]) vector")
	const integrand = "func(real, real, real[], real[], int[]) real, real, real, real[], data real[], data int[]"
	t.Define("integrate_1d", integrate, "("+integrand+") real", "("+integrand+", data real) real")
	for _, name := range []string{"reduce_sum", "reduce_sum_static"} {
		t.Define(name, reduceSum, "(func(A[], int, int, ...) real, A[], int, ...) real")
	}
}

// reduceSum takes the whole array as one slice: the graph shares long sums among threads by itself.
func reduceSum(c *library.Call) library.Value {
	library.Positive.Require("the grain size", c.Args[2])
	all := c.Args[1]
	if all.Dims[0] == 0 {
		return library.Scalar(c.G.Const(0))
	}
	first, last := library.Scalar(c.G.Const(1)), library.Scalar(c.G.Const(float64(all.Dims[0])))
	return c.Func(c.G, append([]library.Value{all, first, last}, c.Args[3:]...))
}

// mapRect joins the results of the function for each job. Like the rounds of a loop, the calls are batched.
func mapRect(c *library.Call) library.Value {
	shared, own, reals, ints := c.Args[1], c.Args[2], c.Args[3], c.Args[4]
	results := make([]graph.Vec, own.Dims[0])
	if reals.Dims[0] != len(results) || ints.Dims[0] != len(results) {
		graph.Failf("the arrays of parameters, real data and int data have sizes %d, %d and %d, but each must have an element for each job",
			len(results), reals.Dims[0], ints.Dims[0])
	}
	for i := range results {
		results[i] = c.Func(c.G, []library.Value{shared, own.Item(i), reals.Item(i), ints.Item(i)}).Vec
	}
	return library.Vector(c.G.Concat(results...))
}

// extras are the arguments that a solver passes on to the user's function.
type extras struct {
	values []library.Value
	// whole has bit i set if even the known elements of values[i] are to be inputs.
	whole uint64
}

// each calls f on every vector of numbers in the arguments, and returns the arguments with its results.
func (e extras) each(f func(v graph.Vec, whole bool) graph.Vec) []library.Value {
	var visit func(v library.Value, whole bool) library.Value
	visit = func(v library.Value, whole bool) library.Value {
		v.Vec, v.Fields = f(v.Vec, whole && v.Base != types.Int), slices.Clone(v.Fields)
		for i, field := range v.Fields {
			v.Fields[i] = visit(field, whole)
		}
		return v
	}
	values := make([]library.Value, len(e.values))
	for i, v := range e.values {
		values[i] = visit(v, e.whole>>i&1 != 0)
	}
	return values
}

// inputs returns the elements that the traced function takes as inputs. The rest are its constants.
func (e extras) inputs(g *graph.Graph) graph.Vec {
	var inputs []graph.Real
	e.each(func(v graph.Vec, whole bool) graph.Vec {
		for _, r := range v.Elems() {
			if whole || !r.Known() {
				inputs = append(inputs, r)
			}
		}
		return v
	})
	return g.Vec(inputs)
}

// rebuild returns the arguments in the graph of inputs, which stands for the result of [extras.inputs].
func (e extras) rebuild(inputs graph.Vec) []library.Value {
	rest := inputs.Elems()
	return e.each(func(v graph.Vec, whole bool) graph.Vec {
		elems := slices.Clone(v.Elems())
		for i, r := range elems {
			if whole || !r.Known() {
				elems[i], rest = rest[0], rest[1:]
			}
		}
		return inputs.Graph().Vec(elems)
	})
}

// A callback is the user's function as a program, with a slow twin that can explain a rejection.
type callback struct {
	fast, slow *graph.Program
	source     graph.Function
}

// trace records the user's function of the call. Its first inputs, which leading turns into its
// first arguments, number n; those of the extra arguments follow, and are returned.
func trace(c *library.Call, n int, leading func(x graph.Vec) []library.Value, e extras, outputs int) (callback, graph.Vec) {
	// The function may run again after the caller has changed or reused its variables.
	e.values = e.each(func(v graph.Vec, _ bool) graph.Vec { return c.G.Vec(slices.Clone(v.Elems())) })
	f, inputs := c.Func, e.inputs(c.G)
	run := func(g *graph.Graph, x graph.Vec) graph.Vec {
		result := f(g, append(leading(x.Slice(0, n)), e.rebuild(x.Slice(n, x.Len()))...))
		if result.Len() != outputs {
			graph.Failf("the function returns %d values for a state of size %d", result.Len(), outputs)
		}
		return result.Vec
	}
	fast, fastErr := graph.Trace(n+inputs.Len(), run, graph.Options{Limits: c.G.Limits()})
	slow, slowErr := graph.Trace(n+inputs.Len(), run, graph.Options{Limits: c.G.Limits(), Slow: true})
	if err := cmp.Or(fastErr, slowErr); err != nil {
		graph.Reject(err)
	}
	return callback{fast, slow, run}, inputs
}

// A function evaluates a callback for one kernel, once that has called Heed.
type function struct {
	callback
	machine graph.Machine
	cancel  <-chan struct{}
}

func (c callback) newFunction() *function { return &function{callback: c} }

func (f *function) Heed(cancel <-chan struct{}) {
	f.machine, f.cancel = f.fast.NewMachineUntil(cancel), cancel
}

// evaluate returns the outputs at x, or the reason why the function rejects x.
func (f *function) evaluate(x []float64) ([]float64, error) {
	_, err := f.machine.Forward(x)
	if err == nil {
		return f.machine.Outputs(), nil
	}
	if !f.fast.Slow() {
		_, err = f.slow.NewMachineUntil(f.cancel).Forward(x)
	}
	return nil, cmp.Or(err, graph.ErrRejected)
}

func finite(x []float64) bool { return vec.Within(x, -math.MaxFloat64, math.MaxFloat64) }

// largest returns the largest magnitude in x, which is NaN if any element is.
func largest(x []float64) float64 {
	var most uint64 // magnitudes order as their bits do, with NaN last
	for _, xi := range x {
		most = max(most, math.Float64bits(xi)&^(1<<63))
	}
	return math.Float64frombits(most)
}
