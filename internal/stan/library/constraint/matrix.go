package constraint

import (
	"fmt"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/library/algebra"
	"github.com/bayesq/bayesq/internal/stan/library/scalar"
	"github.com/bayesq/bayesq/internal/vec"
)

// choleskyCov reads a lower triangle row by row, with the logarithms of its diagonal.
var choleskyCov = transform{
	freeSize: func(rows, cols int) int {
		if rows < cols {
			graph.Failf("a Cholesky factor has %d rows, but it needs at least as many as its %d columns", rows, cols)
		}
		return cols*(cols+1)/2 + (rows-cols)*cols
	},
	constrain: func(s shape, x graph.Vec) (elems, logJacobian graph.Vec) {
		elems, diagonal := x.Graph().Zeros(s.count*s.rows*s.cols), s.positions(onDiagonal)
		place(elems, s.positions(inLowerTriangle), x)
		logJacobian = pick(elems, diagonal)
		place(elems, diagonal, logJacobian.Exp())
		return elems, logJacobian
	},
	unconstrain: func(s shape, l graph.Vec) graph.Vec {
		logs, diagonal := l.Graph().Concat(l), s.positions(onDiagonal)
		place(logs, diagonal, pick(l, diagonal).Log())
		return pick(logs, s.positions(inLowerTriangle))
	},
	validate: validateFactor,
}

var covMatrix = transform{
	freeSize: func(rows, cols int) int { return choleskyCov.freeSize(order(rows, cols), cols) },
	constrain: func(s shape, x graph.Vec) (elems, logJacobian graph.Vec) {
		g := x.Graph()
		factors, logDiagonal := choleskyCov.constrain(s, x)
		powers := make([]float64, logDiagonal.Len())
		for i := range powers {
			powers[i] = float64(s.rows - i%s.rows + 1)
		}
		return s.each(factors, algebra.Tcrossprod), g.Concat(logDiagonal.Mul(g.Consts(powers)), g.Const(float64(len(powers))*math.Ln2))
	},
	unconstrain: func(s shape, y graph.Vec) graph.Vec { return choleskyCov.unconstrain(s, s.each(y, algebra.Cholesky)) },
	validate:    algebra.RequirePositiveDefinite,
}

// choleskyCorr reads partial correlations row by row.
var choleskyCorr = transform{
	freeSize: correlationCount,
	constrain: func(s shape, x graph.Vec) (elems, logJacobian graph.Vec) {
		return s.correlationFactor(x, s.positions(belowDiagonal), func(i, j int) int { return i - j + 1 })
	},
	unconstrain: func(s shape, l graph.Vec) graph.Vec { return s.freeCorrelations(l, s.positions(belowDiagonal)) },
	validate: func(name string, l library.Value) {
		validateFactor(name, l)
		if n := l.Rows(); n > 0 {
			requireNear(eachItem(n, algebra.Transpose(l).Square(), graph.Vec.Sum), 1, func(i int) string {
				return fmt.Sprintf("the squared length of row %d of %s", i+1, name)
			})
		}
	},
}

// corrMatrix reads partial correlations column by column.
var corrMatrix = transform{
	freeSize: correlationCount,
	constrain: func(s shape, x graph.Vec) (elems, logJacobian graph.Vec) {
		factors, logJacobian := s.correlationFactor(x, s.belowByColumns(), func(_, j int) int { return s.rows - j })
		elems, diagonal := s.each(factors, algebra.Tcrossprod), s.positions(onDiagonal)
		place(elems, diagonal, x.Graph().Const(1).Broadcast(len(diagonal)))
		return elems, logJacobian
	},
	unconstrain: func(s shape, y graph.Vec) graph.Vec {
		return s.freeCorrelations(s.each(y, algebra.Cholesky), s.belowByColumns())
	},
	validate: func(name string, m library.Value) {
		diagonal := shapeOf(m).positions(onDiagonal)
		requireNear(pick(m.Vec, diagonal), 1, func(i int) string { return name + m.Subscript(diagonal[i]) })
		algebra.RequirePositiveDefinite(name, m)
	},
}

func order(rows, cols int) int {
	return algebra.RequireSquare("a correlation or covariance matrix", library.Matrix(rows, cols, graph.Vec{}))
}

func correlationCount(rows, cols int) int { return order(rows, cols) * (rows - 1) / 2 }

func validateFactor(name string, l library.Value) {
	algebra.RequireLowerTriangular(name, l)
	diagonal := shapeOf(l).positions(onDiagonal)
	pick(l.Vec, diagonal).Require(library.Positive.Lo, library.Positive.Hi, func(i int, x float64) string {
		return fmt.Sprintf("%s%s is %v, but the diagonal of a Cholesky factor must be positive", name, l.Subscript(diagonal[i]), x)
	})
}

func onDiagonal(i, j int) bool      { return i == j }
func belowDiagonal(i, j int) bool   { return i > j }
func inLowerTriangle(i, j int) bool { return i >= j }

// positions lists the elements that pass the test, matrix by matrix and row by row.
func (s shape) positions(test func(i, j int) bool) []int {
	var list []int
	for item := range s.count {
		for i := range s.rows {
			for j := range s.cols {
				if test(i, j) {
					list = append(list, (item*s.cols+j)*s.rows+i)
				}
			}
		}
	}
	return list
}

func (s shape) belowByColumns() []int {
	return slices.Sorted(slices.Values(s.positions(belowDiagonal)))
}

// belowInColumn lists the elements of column j, of every matrix, that are below the diagonal.
func (s shape) belowInColumn(j int) []int {
	var list []int
	for item := range s.count {
		for i := j + 1; i < s.rows; i++ {
			list = append(list, (item*s.cols+j)*s.rows+i)
		}
	}
	return list
}

// each applies f to each of the matrices in v.
func (s shape) each(v graph.Vec, f func(library.Value) library.Value) graph.Vec {
	return eachItem(s.count, v, func(m graph.Vec) graph.Vec { return f(library.Matrix(s.rows, s.cols, m)).Vec })
}

// logSech is half of log(1 - tanh²), which it keeps accurate where tanh rounds to 1.
var logSech = graph.Unary(func(x float64) (y, dy float64) {
	e := vec.Exp(-2 * math.Abs(x))
	return math.Ln2 - math.Abs(x) - vec.Log1p(e), math.Copysign((1-e)/(1+e), -x)
})

// correlationFactor returns Cholesky factors with rows of unit length. The element at each of the
// positions takes the share tanh(x) of the length that its row has left, which shrinks by sech(x).
// The Jacobian is the product of those secants, each to the power for its row and column.
func (s shape) correlationFactor(x graph.Vec, positions []int, power func(i, j int) int) (l, logJacobian graph.Vec) {
	g, shrink := x.Graph(), graph.Map(logSech, x)
	logLeft := s.sumsToTheLeft(positions, shrink)
	l = g.Zeros(logLeft.Len())
	place(l, s.positions(onDiagonal), g.Const(1).Broadcast(s.count*s.rows))
	place(l, positions, scalar.Tanh(x))
	diagonal := s.positions(func(i, j int) bool { return i == j && j > 0 })
	inside := s.positions(func(i, j int) bool { return i > j && j > 0 })
	place(l, diagonal, pick(logLeft, diagonal).Exp())
	place(l, inside, pick(logLeft, inside).Exp().Mul(pick(l, inside)))

	powers := make([]float64, len(positions))
	for k, p := range positions {
		powers[k] = float64(power(p%s.rows, p/s.rows%s.cols))
	}
	return l, shrink.Mul(g.Consts(powers))
}

// freeCorrelations inverts correlationFactor.
func (s shape) freeCorrelations(l graph.Vec, positions []int) graph.Vec {
	elems := pick(l, positions)
	used := pick(s.sumsToTheLeft(positions, elems.Square()), positions)
	return scalar.Atanh(elems.Div(used.From(1).Sqrt()))
}

// sumsToTheLeft takes terms for the positions below the diagonal, and returns lower triangular
// matrices in which each element is the sum of the terms to its left.
func (s shape) sumsToTheLeft(positions []int, terms graph.Vec) graph.Vec {
	toTheRight := func(positions []int) []int {
		moved := make([]int, len(positions))
		for k, p := range positions {
			moved[k] = p + s.rows
		}
		return moved
	}
	sums := terms.Graph().Zeros(s.count * s.rows * s.cols)
	place(sums, toTheRight(positions), terms)
	for j := 1; j+1 < s.cols; j++ {
		from := s.belowInColumn(j)
		to := toTheRight(from)
		place(sums, to, pick(sums, from).Add(pick(sums, to)))
	}
	return sums
}
