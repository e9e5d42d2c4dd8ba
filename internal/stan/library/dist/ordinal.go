package dist

import (
	"math"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/library/scalar"
	"github.com/bayesq/bayesq/internal/stan/library/special"
	"github.com/bayesq/bayesq/internal/stan/syntax"
)

// defineOrdinal adds the distributions that cut a latent number into ordered categories.
func defineOrdinal(t *library.Table) {
	const signature = "(ints, reals, vector|vector[]) real"
	t.Define("ordered_logistic_lpmf", orderedLogistic, signature)
	t.Define("ordered_probit_lpmf", orderedProbit, signature)
	t.Define("ordered_logistic_rng", drawOrdinal(random.logistic), "(real, vector) int")
	t.Define("ordered_probit_rng", drawOrdinal(random.normal), "(real, vector) int")
}

func requireCuts(eta, cuts library.Value) {
	library.Finite.Require("the location", eta)
	library.Finite.Require("the cut points", cuts)
	requireKind(syntax.Ordered, "the vector of cut points", cuts)
}

// bins are the intervals that the outcomes fall in. lo means nothing where
// first is 1, nor hi where last is.
type bins struct{ lo, hi, first, last graph.Vec }

// ordinalBins checks a call of an ordinal density, and returns how many
// observations tell anything, and their bins.
func ordinalBins(c *library.Call) (n int, b bins) {
	cuts := c.Args[2]
	n, k := c.Width(0, 1), cuts.Dims[len(cuts.Dims)-1]
	offset := c.G.Const(0)
	if len(cuts.Dims) > 1 {
		requireSize("the number of vectors of cut points", cuts.Dims[0], "the number of outcomes", n)
		offset = c.G.Sequence(n, 0, k)
	}
	requireCuts(c.Args[1], cuts)
	y := categories(c.Args[0], k+1)
	if n == 0 || k == 0 {
		return 0, b
	}
	b.first, b.last = y.Eq(c.G.Const(0)), y.Eq(c.G.Const(float64(k)))
	b.lo = pick(cuts.Vec, y.Shift(-1).Add(b.first).Add(offset))
	b.hi = pick(cuts.Vec, y.Sub(b.last).Add(offset))
	return n, b
}

func orderedLogistic(c *library.Call) library.Value {
	n, b := ordinalBins(c)
	d := newDensity(c, n)
	if n > 0 {
		// The difference of two inverse logits, as a product.
		eta, zero := c.Args[1].Vec, d.constant(0)
		d.add(graph.Where(b.first.Add(b.last), zero, scalar.Log1mExp(b.lo.Sub(b.hi))))
		d.add(graph.Where(b.first, zero, b.lo.Sub(eta).Log1pExp()).Neg())
		d.add(graph.Where(b.last, zero, eta.Sub(b.hi).Log1pExp()).Neg())
	}
	return d.total()
}

// orderedProbit drops nothing under `~`, as in Stan.
func orderedProbit(c *library.Call) library.Value {
	n, b := ordinalBins(c)
	if n == 0 {
		return library.Scalar(c.G.Const(0))
	}
	eta := c.Args[1].Vec
	lo := graph.Where(b.first, c.G.Const(math.Inf(-1)), b.lo.Sub(eta))
	hi := graph.Where(b.last, c.G.Const(math.Inf(1)), b.hi.Sub(eta))
	return library.Scalar(special.LogPhiBetween(lo, hi).Sum())
}

func drawOrdinal(noise func(random) float64) library.Impl {
	return func(c *library.Call) library.Value {
		eta, cuts := c.Args[0], c.Args[1]
		requireCuts(eta, cuts)
		return library.Scalar(cuts.Lt(eta.Shift(noise(random{c.Rand}))).Sum().Shift(1))
	}
}
