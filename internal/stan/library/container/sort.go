package container

import (
	"cmp"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
)

func defineSorting(t *library.Table) {
	const list = "int[]|" + sequence
	t.Define("sort_asc", sorter{}.call, "("+list+") $1")
	t.Define("sort_desc", sorter{descending: true}.call, "("+list+") $1")
	t.Define("sort_indices_asc", sorter{indices: true}.call, "("+list+") int[]")
	t.Define("sort_indices_desc", sorter{indices: true, descending: true}.call, "("+list+") int[]")
	t.Define("rank", rank, "("+list+", int) int")
	t.Define("quantile", quantile, "(data "+sequence+", data real) real", "(data "+sequence+", data real[]) real[]")
}

// sorter is the kernel that sorts at run time, so that sorting parameters stays on the fast path.
type sorter struct {
	descending, indices bool
	order               []int
}

func (s sorter) call(c *library.Call) library.Value {
	v := c.Args[0]
	if !s.indices {
		library.NotNaN.Require("the argument", v)
	}
	if v.Len() == 0 {
		return v
	}
	return v.With(c.G.Block(v.Len(), func([]bool) graph.Kernel { return new(s) }, v.Vec))
}

func (s *sorter) Forward(out []float64, in [][]float64) error {
	x := in[0]
	s.order = s.order[:0]
	for i := range x {
		s.order = append(s.order, i)
	}
	slices.SortFunc(s.order, func(i, j int) int {
		if s.descending {
			return cmp.Or(cmp.Compare(x[j], x[i]), i-j)
		}
		return cmp.Or(cmp.Compare(x[i], x[j]), i-j)
	})
	for k, i := range s.order {
		out[k] = x[i]
		if s.indices {
			out[k] = float64(i + 1)
		}
	}
	return nil
}

func (s *sorter) Reverse(inAdj [][]float64, outAdj, _ []float64, _ [][]float64) {
	if s.indices {
		return
	}
	for k, i := range s.order {
		inAdj[0][i] += outAdj[k]
	}
}

// rank counts the elements that are less than a given one.
func rank(c *library.Call) library.Value {
	v := c.Args[0]
	return library.Scalar(v.Lt(items(v, c.Args[1].Int(), 1).Vec).Sum())
}

// quantile interpolates between order statistics: type 7 of Hyndman and Fan (1996).
func quantile(c *library.Call) library.Value {
	sorted, p := sorter{}.call(c), c.Args[1]
	library.Probability.Require("the probability", p)
	switch {
	case sorted.Len() == 0 && p.IsScalar():
		return integer(c.G, 0)
	case sorted.Len() == 0:
		return sorted
	}
	return p.With(collect(c.G, p.Len(), func(i int) graph.Vec {
		whole, fraction := math.Modf(float64(sorted.Len()-1) * p.At(i).Float())
		below := sorted.At(int(whole))
		if fraction == 0 {
			return below
		}
		return below.Scale(1 - fraction).Add(sorted.At(int(whole) + 1).Scale(fraction))
	}))
}
