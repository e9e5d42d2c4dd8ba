package eval

import (
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/split"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
)

// WithConstants returns the model whose density drops no term under "~", and prints nothing.
func (m *Model) WithConstants() *Model {
	whole := *m
	whole.settings.keepConstants, whole.settings.print = true, nil
	return &whole
}

// WithoutLikelihood returns the model whose density is the prior as the program has it. It serves for
// that alone, since it skips the transformed parameters that the prior does not need.
func (m *Model) WithoutLikelihood(s *split.Split) *Model {
	prior := *m
	prior.compiler = &compiler{table: m.compiler.table, functions: map[*syntax.Func]*function{}, sites: m.compiler.sites, bodies: s.Bodies}
	prior.blocks[syntax.TransformedParameters].steps = []stmt{prior.compiler.stmts(s.Transformed)}
	prior.blocks[syntax.Model].steps = []stmt{prior.compiler.stmts(s.Model)}
	return &prior
}

// Describe returns the name of the parameter that a coordinate belongs to, with the element if it sets
// only one, and the place of its declaration. logarithmic reports that a constraint bends the coordinate.
func (m *Model) Describe(coordinate int) (name string, pos syntax.Pos, logarithmic bool) {
	o := m.owners[sort.Search(len(m.owners), func(k int) bool { return m.owners[k].end > coordinate })]
	name = o.name
	if o.t.Constraint == syntax.Unconstrained {
		name += o.Subscript(coordinate - (o.end - o.Len()))
	}
	linear := []syntax.Constraint{syntax.Unconstrained, syntax.SumToZeroVector, syntax.SumToZeroMatrix, syntax.Ordered}
	return name, o.t.Pos, o.t.Lower != nil || o.t.Upper != nil || !slices.Contains(linear, o.t.Constraint)
}

// NewRestorer returns a function that stores in x the input that gave some columns of the parameters. The
// length of a unit vector's coordinates is lost, and independent of all else, so it is drawn anew.
func (m *Model) NewRestorer(random *rand.Rand, cancel <-chan struct{}) func(x, columns []float64) error {
	f := m.newFrame(m.newGraph(cancel), settings{})
	m.blankOutputs(f)
	return func(x, columns []float64) error {
		return f.catch(func() {
			m.eachColumn(f, syntax.Parameters, func(r *graph.Real) { *r, columns = graph.Number(columns[0]), columns[1:] })
			free, ints := x, x[m.Dim:]
			for _, v := range m.blocks[syntax.Parameters].variables {
				v.eachLeaf(f, func(l leaf) {
					if l.Base == types.Int {
						ints = ints[l.exchangeInts(f, ints, true):]
						return
					}
					size := l.exchangeFree(f, free, true)
					if l.t.Constraint == syntax.UnitVector && size > 0 {
						for item := range slices.Chunk(free[:size], l.Rows()) {
							lengthen(item, random)
						}
					}
					free = free[size:]
				})
			}
		})
	}
}

// lengthen gives a unit vector the length of a standard normal one.
func lengthen(unit []float64, random *rand.Rand) {
	length := 0.0
	for range unit {
		length = math.Hypot(length, random.NormFloat64())
	}
	for i := range unit {
		unit[i] *= length
	}
}
