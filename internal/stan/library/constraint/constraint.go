// Package constraint maps Stan's constrained types to and from unconstrained numbers, with the
// parameterisations of Stan 2.39, and checks values against their types.
package constraint

import (
	"fmt"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/library/algebra"
	"github.com/bayesq/bayesq/internal/stan/syntax"
)

// A Constraint is what a declaration requires of a variable.
type Constraint struct {
	Kind syntax.Constraint
	// Each of these is empty if absent, and otherwise has one element, or one for each of the variable's.
	Lower, Upper, Offset, Multiplier graph.Vec
}

// A shape is an array of count vectors or matrices. A vector has one column.
type shape struct{ count, rows, cols int }

func shapeOf(v library.Value) shape { return shape{library.Size(v.ArrayDims()), v.Rows(), v.Cols()} }

// A transform is the definition of a constrained type. It works on whole arrays, so that their items batch.
type transform struct {
	// freeSize is the number of free values in one item. It rejects impossible sizes.
	freeSize func(rows, cols int) int
	// constrain returns the elements, and terms that sum to the log determinant of the Jacobian.
	constrain   func(s shape, free graph.Vec) (elems, logJacobian graph.Vec)
	unconstrain func(s shape, elems graph.Vec) graph.Vec
	// validate checks one item.
	validate func(name string, item library.Value)
}

var transforms = map[syntax.Constraint]transform{
	syntax.Ordered: ordered, syntax.PositiveOrdered: positiveOrdered, syntax.UnitVector: unitVector,
	syntax.Simplex: columnStochastic, syntax.ColumnStochasticMatrix: columnStochastic, syntax.RowStochasticMatrix: rowStochastic,
	syntax.SumToZeroVector: sumToZeroVector, syntax.SumToZeroMatrix: sumToZeroMatrix,
	syntax.CorrMatrix: corrMatrix, syntax.CovMatrix: covMatrix, syntax.CholeskyFactorCorr: choleskyCorr, syntax.CholeskyFactorCov: choleskyCov,
}

// FreeSize returns how many unconstrained numbers stand for a variable with the Dims and Base of v.
func (c Constraint) FreeSize(v library.Value) int {
	if c.Kind == syntax.Unconstrained {
		return library.Size(v.Dims)
	}
	s := shapeOf(v)
	if s.count == 0 {
		return 0
	}
	return s.count * transforms[c.Kind].freeSize(s.rows, s.cols)
}

// Constrain returns the elements of a variable with the Dims and Base of v, and terms that sum to
// the log determinant of the Jacobian.
func (c Constraint) Constrain(v library.Value, free graph.Vec) (elems, logJacobian graph.Vec) {
	switch {
	case library.Size(v.Dims) == 0:
		return free, free
	case c.Kind != syntax.Unconstrained:
		return transforms[c.Kind].constrain(shapeOf(v), free)
	case c.bounded():
		return c.constrainBounds(free)
	}
	return c.constrainAffine(free)
}

// Unconstrain returns the numbers that Constrain maps to v. It rejects v, called name, if it is not valid.
func (c Constraint) Unconstrain(name string, v library.Value) []float64 {
	return c.free(name, v).Floats()
}

func (c Constraint) free(name string, v library.Value) graph.Vec {
	c.Validate(name, v)
	switch {
	case v.Len() == 0:
		return v.Vec
	case c.Kind != syntax.Unconstrained:
		return transforms[c.Kind].unconstrain(shapeOf(v), v.Vec)
	case c.bounded():
		return c.unconstrainBounds(v.Vec)
	}
	return c.unconstrainAffine(v.Vec)
}

// Validate rejects the point unless v, called name, meets the constraint.
func (c Constraint) Validate(name string, v library.Value) {
	if c.Kind == syntax.Unconstrained {
		c.validateBounds(name, v)
		return
	}
	c.FreeSize(v)
	array := library.Value{Dims: v.ArrayDims()}
	item := library.Value{Dims: v.Dims[len(array.Dims):], Base: v.Base}
	size := library.Size(item.Dims)
	v.Graph().Loop(library.Size(array.Dims), func(i int) {
		transforms[c.Kind].validate(name+array.Subscript(i), item.With(v.Slice(i*size, (i+1)*size)))
	})
}

// eachItem cuts v into count equal parts, and joins what f makes of them.
func eachItem(count int, v graph.Vec, f func(item graph.Vec) graph.Vec) graph.Vec {
	size, results := v.Len()/count, make([]graph.Vec, count)
	v.Graph().Loop(count, func(i int) { results[i] = f(v.Slice(i*size, (i+1)*size)) })
	return v.Graph().Concat(results...)
}

// pick returns the elements of v at the positions.
func pick(v graph.Vec, positions []int) graph.Vec {
	return v.Gather(len(positions), func(i int) int { return positions[i] })
}

// place stores the elements of v at the positions of dst.
func place(dst graph.Vec, positions []int, v graph.Vec) {
	for i, position := range positions {
		dst.Elems()[position] = v.Elems()[i]
	}
}

// requireNear rejects the point unless every element of v is want, to within Stan's tolerance.
func requireNear(v graph.Vec, want float64, describe func(i int) string) {
	v.Require(want-algebra.Tolerance, want+algebra.Tolerance, func(i int, x float64) string {
		return fmt.Sprintf("%s is %v, but it must be %v", describe(i), x, want)
	})
}

// requireNonempty returns size, having rejected 0.
func requireNonempty(what string, size int) int {
	if size < 1 {
		graph.Failf("%s must have at least one element", what)
	}
	return size
}
