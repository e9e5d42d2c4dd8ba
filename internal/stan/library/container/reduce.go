package container

import (
	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/types"
)

func defineReductions(t *library.Table) {
	const (
		ofReals = "(" + sequence + "|matrix) real"
		ofInts  = "(int[]) int"
		ofPair  = "(" + anyVector + ", " + anyVector + ") real"
	)
	t.Define("sum", reduction(graph.Vec.Sum), ofInts, ofReals)
	t.Define("prod", reduction(product), ofReals)
	t.Define("prod", reduction(func(v graph.Vec) graph.Vec { return product(v).Shift(0) }), ofInts) // an int is never -0
	t.Define("log_sum_exp", reduction(graph.Vec.LogSumExp), ofReals)
	t.Define("min", extreme(smallest), ofInts, ofReals, "(int, int) int")
	t.Define("max", extreme(graph.Vec.Max), ofInts, ofReals, "(int, int) int")
	t.Define("mean", statistic(mean), ofReals)
	t.Define("variance", statistic(variance), ofReals)
	t.Define("sd", statistic(func(v graph.Vec) graph.Vec { return variance(v).Sqrt() }), ofReals)

	t.Define("dot_self", reduction(sumOfSquares), "("+anyVector+") real")
	t.Define("norm1", reduction(func(v graph.Vec) graph.Vec { return v.Abs().Sum() }), "("+sequence+") real")
	t.Define("norm2", reduction(func(v graph.Vec) graph.Vec { return sumOfSquares(v).Sqrt() }), "("+sequence+") real")
	t.Define("squared_distance", squaredDistance, "(real, real) real", ofPair)
	t.Define("distance", func(c *library.Call) library.Value { return library.Scalar(squaredDistance(c).Sqrt()) }, ofPair)
	t.Define("dot_product", dotProduct, ofPair, "(real[], real[]) real")

	t.Define("cumulative_sum", cumulativeSum, "(int[]|"+sequence+") $1")
	t.Define("softmax", softmax, "(vector) vector")
	t.Define("log_softmax", logSoftmax, "(vector) vector")
	t.Define("log_mix", logMix, "("+sequence+", "+sequence+"|vector[]|row_vector[]) real")
}

func reduction(f func(graph.Vec) graph.Vec) library.Impl {
	return func(c *library.Call) library.Value { return library.Scalar(f(c.Args[0].Vec)) }
}

// statistic is a reduction that needs an element.
func statistic(f func(graph.Vec) graph.Vec) library.Impl {
	return func(c *library.Call) library.Value {
		requireElements(c.Args[0])
		return library.Scalar(f(c.Args[0].Vec))
	}
}

// extreme is min or max, which is infinite for no reals, and undefined for no ints.
func extreme(f func(graph.Vec) graph.Vec) library.Impl {
	return func(c *library.Call) library.Value {
		v := c.Args[0]
		if len(c.Args) == 2 {
			v = concatenate(c)
		}
		if v.Base == types.Int {
			requireElements(v)
		}
		return library.Scalar(f(v.Vec))
	}
}

func smallest(v graph.Vec) graph.Vec { return v.Neg().Max().Neg() }

// product multiplies halves together, which takes few vector operations.
func product(v graph.Vec) graph.Vec {
	if v.Len() == 0 {
		return v.Graph().Const(1)
	}
	for n := v.Len(); n > 1; n = v.Len() {
		half := n / 2
		v = v.Graph().Concat(v.Slice(0, half).Mul(v.Slice(half, 2*half)), v.Slice(2*half, n))
	}
	return v
}

func mean(v graph.Vec) graph.Vec { return v.Sum().Div(v.Graph().Const(float64(v.Len()))) }

func variance(v graph.Vec) graph.Vec {
	return sumOfSquares(v.Sub(mean(v))).Div(v.Graph().Const(float64(max(v.Len()-1, 1))))
}

func sumOfSquares(v graph.Vec) graph.Vec { return v.Square().Sum() }

func squaredDistance(c *library.Call) library.Value {
	a, b := c.Args[0], c.Args[1]
	requireEqual("the two sizes", a.Len(), b.Len())
	return library.Scalar(sumOfSquares(a.Sub(b.Vec)))
}

func cumulativeSum(c *library.Call) library.Value {
	v := c.Args[0]
	if v.Len() <= 1 {
		return v
	}
	return v.With(c.G.Block(v.Len(), func([]bool) graph.Kernel { return runningSum{} }, v.Vec))
}

type runningSum struct{}

func (runningSum) Forward(out []float64, in [][]float64) error {
	sum := 0.0
	for i, x := range in[0] {
		sum += x
		out[i] = sum
	}
	return nil
}

func (runningSum) Reverse(inAdj [][]float64, outAdj, _ []float64, _ [][]float64) {
	sum := 0.0
	for i := len(outAdj) - 1; i >= 0; i-- {
		sum += outAdj[i]
		inAdj[0][i] += sum
	}
}

func softmax(c *library.Call) library.Value {
	v := c.Args[0]
	weights := v.Sub(v.Max()).Exp()
	return v.With(weights.Div(weights.Sum()))
}

func logSoftmax(c *library.Call) library.Value {
	v := c.Args[0]
	requireElements(v)
	return v.With(v.Sub(v.LogSumExp()))
}

// logMix returns log Σ θ[k] exp(λ[k]), summed over the λ if there is an array of them.
func logMix(c *library.Call) library.Value {
	theta, lambda := c.Args[0], c.Args[1]
	library.Probability.Require("the mixing proportion", theta)
	library.Finite.Require("the log density", lambda)
	k, n := theta.Len(), library.Size(lambda.Dims[:len(lambda.Dims)-1])
	if n > 0 {
		requireEqual("the numbers of proportions and of log densities", k, lambda.Len()/n)
	}
	logTheta := theta.Log()
	return library.Scalar(collect(c.G, n, func(i int) graph.Vec {
		return lambda.Slice(i*k, (i+1)*k).Add(logTheta).LogSumExp()
	}).Sum())
}
