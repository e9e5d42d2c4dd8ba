package container

import (
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/types"
)

// The tests of package oracle compare values and gradients with CmdStan's. These are small enough to work on paper.

type values = []library.Value

// A caller calls the package's functions by name.
type caller struct {
	g     *graph.Graph
	table *library.Table
}

func newCaller() caller {
	c := caller{new(graph.Graph), library.NewTable()}
	Define(c.table)
	return c
}

func (c caller) real(x float64) library.Value      { return library.Scalar(c.g.Const(x)) }
func (c caller) vector(x ...float64) library.Value { return library.Vector(c.g.Consts(x)) }

func (c caller) int(n float64) library.Value {
	return library.Value{Vec: c.g.Const(n), Base: types.Int}
}

func (c caller) call(t *testing.T, name string, args values) (elements []float64, err error) {
	t.Helper()
	var argTypes []types.Type
	for _, arg := range args {
		argTypes = append(argTypes, types.Of(arg.Base))
	}
	function := c.table.Resolve(name, argTypes)
	if function == nil {
		t.Fatalf("there is no %s%v", name, argTypes)
	}
	if caught := graph.Catch(func() {
		result := function(&library.Call{G: c.g, Args: args})
		for i := range result.Len() {
			elements = append(elements, result.Slice(i, i+1).Float())
		}
	}); caught != nil {
		return nil, caught
	}
	return elements, nil
}

func TestResults(t *testing.T) {
	c := newCaller()
	// Matrices are held column by column, so m is [[1, 3, 5], [2, 4, 6]].
	m, square := library.Matrix(2, 3, c.g.Consts([]float64{1, 2, 3, 4, 5, 6})), library.Matrix(2, 2, c.g.Consts([]float64{2, 1, 0, 3}))
	u, v := c.vector(1, -2), c.vector(3, 1, 2)
	for _, test := range []struct {
		name string
		args values
		want []float64
	}{
		{"divide", values{c.int(-7), c.int(2)}, []float64{-3}},
		{"modulus", values{c.int(-7), c.int(2)}, []float64{-1}},
		{"multiply", values{m, v}, []float64{16, 22}},
		{"transpose", values{m}, []float64{1, 3, 5, 2, 4, 6}},
		{"tcrossprod", values{m}, []float64{35, 44, 44, 56}},
		{"quad_form", values{square, u}, []float64{12}},
		{"diag_pre_multiply", values{u, m}, []float64{1, -4, 3, -8, 5, -12}},
		{"rows_dot_self", values{m}, []float64{35, 56}},
		{"append_row", values{square, square}, []float64{2, 1, 2, 1, 0, 3, 0, 3}},
		{"append_col", values{u, square}, []float64{1, -2, 2, 1, 0, 3}},
		{"block", values{m, c.int(2), c.int(2), c.int(1), c.int(2)}, []float64{4, 6}},
		{"to_matrix", values{m, c.int(3), c.int(2)}, []float64{1, 2, 3, 4, 5, 6}},
		{"linspaced_vector", values{c.int(3), c.real(1), c.real(2)}, []float64{1, 1.5, 2}},
		{"cumulative_sum", values{v}, []float64{3, 4, 6}},
		{"variance", values{c.vector(1e9+1, 1e9+2, 1e9+3)}, []float64{1}},
		{"log_sum_exp", values{c.vector(1000, 1000)}, []float64{1000 + math.Ln2}},
		{"softmax", values{c.vector(800, 800+math.Log(3))}, []float64{0.25, 0.75}},
		{"sort_indices_desc", values{v}, []float64{1, 3, 2}},
		{"rank", values{v, c.int(3)}, []float64{1}},
		{"quantile", values{v, c.real(0.25)}, []float64{1.5}},
		{"csr_extract_w", values{square}, []float64{2, 1, 3}},
		{"csr_extract_u", values{square}, []float64{1, 2, 4}},
	} {
		got, err := c.call(t, test.name, test.args)
		if err != nil || !cmp.Equal(got, test.want, cmpopts.EquateApprox(1e-12, 0)) {
			t.Errorf("%s gave %v, %v, want %v", test.name, got, err, test.want)
		}
	}
}

func TestArgumentsThatDoNotFitAreErrors(t *testing.T) {
	c := newCaller()
	m, v := library.Matrix(2, 2, c.g.Zeros(4)), c.vector(3, 1, 2)
	for name, args := range map[string]values{
		"add": {v, c.vector(1, 2)}, "multiply": {m, v}, "append_col": {m, v}, "head": {v, c.int(4)}, "col": {m, c.int(0)},
		"to_matrix": {v, c.int(2), c.int(2)}, "divide": {c.int(1), c.int(0)}, "mean": {c.vector()}, "rep_vector": {c.real(1), c.int(-1)},
	} {
		if got, err := c.call(t, name, args); err == nil {
			t.Errorf("%s gave %v", name, got)
		}
	}
}
