package eval

import (
	"slices"

	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/syntax"
)

// WithLibrary returns a model whose density calls the functions of another table, and prints nothing.
// program is the one that m was made of.
func (m *Model) WithLibrary(program *syntax.Program, table *library.Table) *Model {
	variant := *m
	variant.settings.print = nil
	variant.compiler = &compiler{table: table, functions: map[*syntax.Func]*function{}, sites: m.compiler.sites}
	for _, kind := range []syntax.BlockKind{syntax.TransformedParameters, syntax.Model} {
		variant.blocks[kind].steps = []stmt{variant.compiler.stmts(program.Blocks[kind])}
	}
	return &variant
}

// WithComponent returns a model whose density has each of a few mixtures cut down to its term k, and prints nothing.
func (m *Model) WithComponent(k int) *Model {
	variant := *m
	variant.settings.print, variant.component = nil, k+1
	return &variant
}

// A Layout says where a real parameter lies among the unconstrained coordinates.
type Layout struct {
	// Its coordinates are those from First up to End.
	First, End int
	// Dims are its array sizes, and then a vector's length or a matrix's rows and columns.
	Dims []int
	// Arrays counts the Dims that are array sizes.
	Arrays     int
	Constraint syntax.Constraint
	// Interval is set if it has a lower and an upper bound.
	Interval bool
}

// Layouts returns those of the real parameters, and of the members of tuples among them.
func (m *Model) Layouts() (layouts []Layout) {
	first := 0
	for _, o := range m.owners {
		layouts = append(layouts, Layout{
			First: first, End: o.end, Dims: slices.Clone(o.Dims), Arrays: len(o.ArrayDims()),
			Constraint: o.t.Constraint, Interval: o.t.Lower != nil && o.t.Upper != nil,
		})
		first = o.end
	}
	return layouts
}
