package constraint

import (
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/library/scalar"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
)

// Define adds the _constrain, _jacobian and _unconstrain function of each transform to t.
func Define(t *library.Table) {
	defineElementwise(t, "lower_bound", "(T, T) T", func(a []library.Value) Constraint { return Constraint{Lower: a[1].Vec} })
	defineElementwise(t, "upper_bound", "(T, T) T", func(a []library.Value) Constraint { return Constraint{Upper: a[1].Vec} })
	defineElementwise(t, "lower_upper_bound", "(T, T, T) T", func(a []library.Value) Constraint {
		return Constraint{Lower: a[1].Vec, Upper: a[2].Vec}
	})
	defineElementwise(t, "offset_multiplier", "(T, T, T) T", func(a []library.Value) Constraint {
		return Constraint{Offset: a[1].Vec, Multiplier: a[2].Vec}
	})
	for _, f := range []family{
		{"ordered", syntax.Ordered, []int{0}, 0},
		{"positive_ordered", syntax.PositiveOrdered, []int{0}, 0},
		{"unit_vector", syntax.UnitVector, []int{0}, 0},
		{"simplex", syntax.Simplex, []int{1}, 0},
		{"sum_to_zero", syntax.SumToZeroVector, []int{1}, 0},
		{"sum_to_zero", syntax.SumToZeroMatrix, []int{1, 1}, 0},
		{"stochastic_column", syntax.ColumnStochasticMatrix, []int{1, 0}, 0},
		{"stochastic_row", syntax.RowStochasticMatrix, []int{0, 1}, 0},
		{"corr_matrix", syntax.CorrMatrix, nil, 1},
		{"cov_matrix", syntax.CovMatrix, nil, 1},
		{"cholesky_factor_corr", syntax.CholeskyFactorCorr, nil, 1},
		{"cholesky_factor_cov", syntax.CholeskyFactorCov, nil, 2},
	} {
		f.define(t)
	}
}

// theValue names the argument of an _unconstrain function, in messages.
const theValue = "the argument"

// A constrainer returns the result of a _constrain function, and the terms of its log Jacobian.
type constrainer func(c *library.Call) (library.Value, graph.Vec)

func (f constrainer) define(t *library.Table, name string, signatures ...string) {
	t.Define(name+"_constrain", func(c *library.Call) library.Value {
		v, _ := f(c)
		return v
	}, signatures...)
	t.Define(name+"_jacobian", func(c *library.Call) library.Value {
		v, logJacobian := f(c)
		if c.Jacobian {
			c.G.AddTarget(logJacobian)
		}
		return v
	}, signatures...)
}

func defineElementwise(t *library.Table, name, signature string, constraint func(args []library.Value) Constraint) {
	subject := func(c *library.Call) library.Value {
		shape := scalar.Shape(c.Args...)
		return shape.With(c.Args[0].Broadcast(shape.Len()))
	}
	constrainer(func(c *library.Call) (library.Value, graph.Vec) {
		v := subject(c)
		elems, logJacobian := constraint(c.Args).Constrain(v, v.Vec)
		return v.With(elems), logJacobian
	}).define(t, name, signature)
	t.Define(name+"_unconstrain", func(c *library.Call) library.Value {
		v := subject(c)
		return v.With(constraint(c.Args).free(theValue, v))
	}, signature)
}

// A family is the functions of a constrained type. They take arrays of any depth.
type family struct {
	name string
	kind syntax.Constraint
	// Either the result is the free vector or matrix with each dimension grown by so much, or it is
	// a matrix whose sizes are so many further arguments, and the free values are a vector.
	growth []int
	sizes  int
}

// bases returns the types of the free and the constrained items.
func (f family) bases() (free, constrained types.Base) {
	switch len(f.growth) {
	case 1:
		return types.Vector, types.Vector
	case 2:
		return types.Matrix, types.Matrix
	}
	return types.Vector, types.Matrix
}

func (f family) define(t *library.Table) {
	const deepest = 7 // as in Stan
	free, constrained := f.bases()
	var forward, backward []string
	for depth := range deepest + 1 {
		array := ""
		if depth > 0 {
			array = "[" + strings.Repeat(",", depth-1) + "]"
		}
		from, to := free.String()+array, constrained.String()+array
		forward = append(forward, "("+from+strings.Repeat(", int", f.sizes)+") "+to)
		backward = append(backward, "("+to+") "+from)
	}
	constrainer(f.constrain).define(t, f.name, forward...)
	t.Define(f.name+"_unconstrain", f.unconstrain, backward...)
}

func (f family) constrain(c *library.Call) (library.Value, graph.Vec) {
	free, constraint := c.Args[0], Constraint{Kind: f.kind}
	result := library.Value{Dims: f.grow(free, 1)}
	_, result.Base = f.bases()
	if f.sizes > 0 {
		rows, cols := c.Args[1], c.Args[f.sizes]
		library.Nonnegative.Require("the number of rows", rows)
		library.Nonnegative.Require("the number of columns", cols)
		result.Dims = append(result.Dims, rows.Int(), cols.Int())
	}
	if want := constraint.FreeSize(result); want != free.Len() {
		graph.Failf("a result of size %s needs %d free values, got %d", library.ShowDims(result.Dims), want, free.Len())
	}
	elems, logJacobian := constraint.Constrain(result, free.Vec)
	return result.With(elems), logJacobian
}

func (f family) unconstrain(c *library.Call) library.Value {
	v := c.Args[0]
	free := library.Value{Vec: Constraint{Kind: f.kind}.free(theValue, v), Dims: f.grow(v, -1)}
	if f.sizes > 0 {
		free.Dims = append(free.Dims, transforms[f.kind].freeSize(v.Rows(), v.Cols()))
	}
	return free
}

// grow returns the array sizes of v, followed by its other sizes with sign times the growth added.
func (f family) grow(v library.Value, sign int) []int {
	dims := slices.Clone(v.ArrayDims())
	for _, growth := range f.growth {
		dims = append(dims, max(0, v.Dims[len(dims)]+sign*growth))
	}
	return dims
}
