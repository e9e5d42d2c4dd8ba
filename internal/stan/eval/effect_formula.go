package eval

import (
	"slices"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
)

// formulaCalls returns the calls of normal_lpdf that the squares in a target come to, as in -0.5 * dot_self(x - mu) / tau^2.
func formulaCalls(g *graph.Graph, squares [][]graph.SquareTerm) (calls []priorCall) {
	for _, list := range squares {
		outcomes, precisions := g.Zeros(len(list)), g.Zeros(len(list))
		g.Enter(new(graph.Site))
		g.Loop(len(list), func(i int) {
			precision := g.Const(2 * list[i].Coef)
			for _, factor := range list[i].Times {
				precision = precision.Mul(g.Scalar(factor))
			}
			for _, divisor := range list[i].Over {
				precision = precision.Div(g.Scalar(divisor))
			}
			outcomes.Elems()[i], precisions.Elems()[i] = list[i].Of, only(precision)
		})
		density, args := asNormal(g.Const(0), precisions.Abs().Sqrt().Inv())
		args = slices.Insert(args, 0, library.Value{Vec: outcomes})
		calls = append(calls, priorCall{site: &callSite{name: density}, args: args, fixed: precisions.Known()})
	}
	return calls
}
