package constraint

import (
	"fmt"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
)

var (
	ordered         = increasing(1)
	positiveOrdered = increasing(0)
)

// increasing returns the transform of a vector whose steps are exponentials, after the first free
// elements, which are taken as they are.
func increasing(free int) transform {
	return transform{
		freeSize: func(rows, _ int) int { return rows },
		constrain: func(s shape, x graph.Vec) (elems, logJacobian graph.Vec) {
			g := x.Graph()
			elems = eachItem(s.count, x, func(x graph.Vec) graph.Vec {
				y := g.Concat(x.Slice(0, free), x.Slice(free, s.rows).Exp())
				g.Loop(s.rows-1, func(i int) { y.Elems()[i+1] = y.At(i).Add(y.At(i + 1)).Elems()[0] })
				return y
			})
			return elems, eachItem(s.count, x, func(x graph.Vec) graph.Vec { return x.Slice(free, s.rows) })
		},
		unconstrain: func(s shape, y graph.Vec) graph.Vec {
			return eachItem(s.count, y, func(y graph.Vec) graph.Vec {
				return y.Graph().Concat(y.Slice(0, free), y.Slice(free, 1).Log(), steps(y).Log())
			})
		},
		validate: func(name string, v library.Value) {
			if v.Len() == 0 {
				return
			}
			library.Nonnegative.Require(name, v.With(v.Slice(free, 1)))
			steps(v.Vec).Require(library.Positive.Lo, library.Positive.Hi, func(i int, _ float64) string {
				return fmt.Sprintf("%s must be in increasing order, but its element %d is %v and the next is %v", name, i+1, v.At(i).Float(), v.At(i+1).Float())
			})
		},
	}
}

func steps(y graph.Vec) graph.Vec { return y.Slice(1, y.Len()).Sub(y.Slice(0, y.Len()-1)) }

// unitVector gives the free values a standard normal density, in place of a Jacobian.
var unitVector = transform{
	freeSize: func(rows, _ int) int { return requireNonempty("a unit vector", rows) },
	constrain: func(s shape, x graph.Vec) (elems, logJacobian graph.Vec) {
		squares := eachItem(s.count, x, func(x graph.Vec) graph.Vec { return x.Square().Sum() })
		library.PositiveFinite.Require("the squared length of a unit vector's free values", library.Scalar(squares))
		return x.Div(squares.Sqrt().Gather(x.Len(), func(i int) int { return i / s.rows })), squares.Scale(-0.5)
	},
	unconstrain: func(_ shape, y graph.Vec) graph.Vec { return y },
	validate: func(name string, v library.Value) {
		requireNear(v.Square().Sum(), 1, func(int) string { return "the squared length of " + name })
	},
}
