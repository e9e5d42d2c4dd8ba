package container

import (
	"slices"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
)

func defineSparse(t *library.Table) {
	t.Define("csr_extract", extractCSR, "(matrix) tuple(vector, int[], int[])")
	t.Define("csr_extract_w", func(c *library.Call) library.Value { return extractCSR(c).Fields[0] }, "(matrix) vector")
	t.Define("csr_extract_v", func(c *library.Call) library.Value { return extractCSR(c).Fields[1] }, "(matrix) int[]")
	t.Define("csr_extract_u", func(c *library.Call) library.Value { return extractCSR(c).Fields[2] }, "(matrix) int[]")
	t.Define("csr_to_dense_matrix", csrToDense, "(int, int, vector, int[], int[]) matrix")
	t.Define("csr_matrix_times_vector", csrTimesVector, "(int, int, vector, int[], int[], vector) vector")
}

// extractCSR returns the nonzero elements row by row, their columns, and where each row starts.
func extractCSR(c *library.Call) library.Value {
	m := c.Args[0]
	numbers := m.Floats()
	var positions, columns []int
	starts := []int{1}
	for i := range m.Rows() {
		for j := range m.Cols() {
			if k := j*m.Rows() + i; numbers[k] != 0 {
				positions, columns = append(positions, k), append(columns, j+1)
			}
		}
		starts = append(starts, len(columns)+1)
	}
	values := m.Gather(len(positions), func(k int) int { return positions[k] })
	return library.Tuple(library.Vector(values), integers(c.G, columns), integers(c.G, starts))
}

// csr is a matrix in compressed sparse row form, with Stan's indexes from 1.
type csr struct {
	rows, cols      int
	values          graph.Vec
	columns, starts []int
}

func csrArguments(c *library.Call) csr {
	library.Positive.Require("the number of rows", c.Args[0])
	library.Positive.Require("the number of columns", c.Args[1])
	m := csr{c.Args[0].Int(), c.Args[1].Int(), c.Args[2].Vec, c.Args[3].Ints(), c.Args[4].Ints()}
	requireEqual("the sizes of w and v", m.values.Len(), len(m.columns))
	requireEqual("the size of u and the number of rows plus 1", len(m.starts), m.rows+1)
	library.Domain{Lo: 1, Hi: float64(m.cols), Words: "between 1 and the number of columns"}.Insist("v", c.Args[3])
	if m.starts[0] < 1 || !slices.IsSorted(m.starts) || m.starts[m.rows] != len(m.columns)+1 {
		graph.Failf("u must rise from 1 to %d, the size of w plus 1", len(m.columns)+1)
	}
	return m
}

func (m csr) row(i int) (values graph.Vec, columns []int) {
	from, to := m.starts[i]-1, m.starts[i+1]-1
	return m.values.Slice(from, to), m.columns[from:to]
}

func csrToDense(c *library.Call) library.Value {
	m := csrArguments(c)
	out := c.G.Zeros(count(m.rows, m.cols))
	for i := range m.rows {
		values, columns := m.row(i)
		for k, j := range columns {
			out.Elems()[(j-1)*m.rows+i] = values.Elems()[k]
		}
	}
	return library.Matrix(m.rows, m.cols, out)
}

func csrTimesVector(c *library.Call) library.Value {
	m, x := csrArguments(c), c.Args[5]
	requireEqual("the matrix's columns and the vector's size", m.cols, x.Len())
	m.values = m.values.Mul(x.Gather(len(m.columns), func(k int) int { return m.columns[k] - 1 }))
	return library.Vector(collect(c.G, m.rows, func(i int) graph.Vec {
		terms, _ := m.row(i)
		return terms.Sum()
	}))
}
