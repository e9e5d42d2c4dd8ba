package algebra

import (
	"errors"
	"math"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/vec"
)

func defineEigen(t *library.Table) {
	defineParts(t, eigendecompose, "eigendecompose_sym", part{"eigenvectors_sym", "matrix"}, part{"eigenvalues_sym", "vector"})
}

// eigendecompose returns the eigenvectors of a symmetric matrix, and its eigenvalues in ascending order.
func eigendecompose(m library.Value) library.Value {
	n := RequireSymmetric(TheMatrix, m)
	out := m.Graph().Block(n*n+n, func([]bool) graph.Kernel { return &eigenKernel{n: n} }, m.Vec)
	return library.Tuple(library.Matrix(n, n, out.Slice(0, n*n)), library.Vector(out.Slice(n*n, n*n+n)))
}

var errNoConvergence = errors.New("the decomposition did not converge; check that the matrix is finite")

// An eigenKernel runs the symmetric QR algorithm (Golub and Van Loan, section 8.3).
type eigenKernel struct {
	n    int
	work workspace
}

func (k *eigenKernel) Forward(out []float64, in [][]float64) error {
	n := k.n
	k.work.reset()
	a, vectors, values := k.work.copyOf(n, n, in[0]), vec.AsMatrix(n, n, out), out[n*n:]
	vec.MirrorLower(a)
	scale := normalize(a.Data)
	t := k.tridiagonalize(a, vectors, values)
	for end, sweeps := n-1, 0; end > 0; {
		start := end
		for start > 0 && !t.splitsAt(start-1) {
			start--
		}
		if start == end {
			end--
			continue
		}
		sweeps++
		if sweeps > 30*n {
			return errNoConvergence
		}
		t.sweep(start, end)
	}
	vec.MulScalar(values, values, scale)
	sortColumns(values, func(a, b float64) bool { return a < b }, vectors)
	return nil
}

// normalize divides x by its largest magnitude, unless that is 0, so that squares cannot overflow.
func normalize(x []float64) (scale float64) {
	for _, xi := range x {
		scale = max(scale, math.Abs(xi))
	}
	if scale > 0 {
		vec.DivScalar(x, x, scale)
	}
	return scale
}

// A tridiagonal is a symmetric matrix T for which A = Q T Q'.
type tridiagonal struct {
	diagonal, off []float64
	q             vec.Matrix
}

func (k *eigenKernel) tridiagonalize(a, q vec.Matrix, diagonal []float64) tridiagonal {
	n := k.n
	off, reflectors, p := k.work.zeros(n, 1).Data, k.work.zeros(n, n), k.work.zeros(n, 1).Data
	for j := range n {
		diagonal[j] = a.At(j, j)
		if j+2 < n {
			u, rest, p := reflectors.Col(j)[j+1:], corner(a, j+1), p[j+1:]
			reflector(u, a.Col(j)[j+1:])
			reflect(a.Slice(j+1, j, len(u), 1), u)
			// Reflecting both sides of rest subtracts 2(up' + pu'), with p = rest u less its part along u.
			for i := range p {
				p[i] = vec.Dot(u, rest.Col(i))
			}
			vec.Axpy(p, -vec.Dot(u, p), u)
			for i := range p {
				vec.Axpy(rest.Col(i), -2*p[i], u)
				vec.Axpy(rest.Col(i), -2*u[i], p)
			}
		}
		if j+1 < n {
			off[j] = a.At(j+1, j)
		}
	}
	clear(q.Data)
	addToDiagonal(q, 1)
	for j := n - 3; j >= 0; j-- {
		reflect(corner(q, j+1), reflectors.Col(j)[j+1:])
	}
	return tridiagonal{diagonal, off, q}
}

// splitsAt reports whether the element between rows i and i+1 is negligible.
func (t tridiagonal) splitsAt(i int) bool {
	scaled := t.off[i] * 0x1p52
	return scaled*scaled <= math.Abs(t.diagonal[i])+math.Abs(t.diagonal[i+1])
}

// sweep takes one implicit QR step, with Wilkinson's shift, on rows start to end.
func (t tridiagonal) sweep(start, end int) {
	d, e := t.diagonal, t.off
	gap := float64((d[end-1] - d[end]) / 2)
	shift := d[end] - e[end-1]*e[end-1]/(gap+math.Copysign(vec.Hypot(gap, e[end-1]), gap))
	x, bulge := d[start]-shift, e[start]
	for i := start; i < end && bulge != 0; i++ {
		r := vec.Hypot(x, bulge)
		c, s := x/r, -bulge/r
		if i > start {
			e[i-1] = r
		}
		left, right := [2]float64{d[i], e[i]}, [2]float64{e[i], d[i+1]}
		vec.Rotate(left[:], right[:], c, s)
		d[i], e[i], d[i+1] = math.FMA(c, left[0], -s*left[1]), math.FMA(c, right[0], -s*right[1]), math.FMA(s, right[0], c*right[1])
		x = e[i]
		if i+1 < end {
			bulge, e[i+1] = -s*e[i+1], c*e[i+1]
		}
		vec.Rotate(t.q.Col(i), t.q.Col(i+1), c, s)
	}
}

// Reverse gives a symmetric adjoint. The other part would cancel in the end, but where eigenvalues
// are close it is so large that its rounding would swamp the rest.
func (k *eigenKernel) Reverse(inAdj [][]float64, outAdj, out []float64, _ [][]float64) {
	n := k.n
	k.work.reset()
	vectors, values := vec.AsMatrix(n, n, out), out[n*n:]
	inner := k.work.product(vectors, true, vec.AsMatrix(n, n, outAdj), false)
	for j := range n {
		for i := range j {
			twist := ratio(inner.At(i, j)-inner.At(j, i), 2*(values[j]-values[i]))
			inner.Set(i, j, twist)
			inner.Set(j, i, twist)
		}
		inner.Set(j, j, outAdj[n*n+j])
	}
	vec.Gemm(vec.AsMatrix(n, n, inAdj[0]), 1, k.work.product(vectors, false, inner, false), false, vectors, true)
}

// ratio is 0 where adj is, so that repeated values do no harm if their vectors are not used.
func ratio(adj, gap float64) float64 {
	if adj == 0 {
		return 0
	}
	return adj / gap
}
