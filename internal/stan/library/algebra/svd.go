package algebra

import (
	"math"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/vec"
)

func defineSVD(t *library.Table) {
	defineParts(t, svd, "svd", part{"svd_U", "matrix"}, part{"singular_values", "vector"}, part{"svd_V", "matrix"})
	t.Define("generalized_inverse", ofMatrix(generalizedInverse), "(matrix) matrix")
}

// svd returns the thin U, the singular values in descending order, and V.
func svd(m library.Value) library.Value {
	rows, cols := m.Rows(), m.Cols()
	if rows < cols {
		parts := svd(Transpose(m)).Fields
		return library.Tuple(parts[2], parts[1], parts[0])
	}
	out := m.Graph().Block((rows+1+cols)*cols, func([]bool) graph.Kernel { return newSVDKernel(rows, cols) }, m.Vec)
	from, to := rows*cols, rows*cols+cols
	return library.Tuple(library.Matrix(rows, cols, out.Slice(0, from)), library.Vector(out.Slice(from, to)), library.Matrix(cols, cols, out.Slice(to, out.Len())))
}

// An svdKernel decomposes a matrix that is no wider than tall, by rotating pairs of its columns
// until all are orthogonal (Hestenes, 1958). Its outputs are U, the singular values and V.
type svdKernel struct {
	rows, cols int
	qr         *qrKernel
	work       workspace
}

func newSVDKernel(rows, cols int) *svdKernel {
	return &svdKernel{rows: rows, cols: cols, qr: newQRKernel(rows, cols, cols)}
}

func (k *svdKernel) split(out []float64) (u vec.Matrix, values []float64, v vec.Matrix) {
	rest := out[k.rows*k.cols:]
	return vec.AsMatrix(k.rows, k.cols, out), rest[:k.cols], vec.AsMatrix(k.cols, k.cols, rest[k.cols:])
}

func (k *svdKernel) Forward(out []float64, in [][]float64) error {
	k.work.reset()
	u, values, v := k.split(out)
	a := k.work.copyOf(k.rows, k.cols, in[0])
	scale := normalize(a.Data)
	clear(v.Data)
	addToDiagonal(v, 1)
	for sweeps := 0; orthogonalize(a, v); sweeps++ {
		if sweeps > 100 {
			return errNoConvergence
		}
	}
	for j := range values {
		values[j] = scale * math.Sqrt(vec.Dot(a.Col(j), a.Col(j)))
	}
	sortColumns(values, func(a, b float64) bool { return a > b }, a, v)
	// Dividing by the singular values would do, but for those that are zero.
	factors := k.work.zeros(k.rows+k.cols, k.cols).Data
	err := k.qr.Forward(factors, [][]float64{a.Data})
	copy(u.Data, factors)
	return err
}

// orthogonalize rotates each pair of columns of a, and of v alike, and reports whether any needed it.
func orthogonalize(a, v vec.Matrix) (changed bool) {
	tolerance := 0x1p-52 * math.Sqrt(float64(a.Rows))
	for j := range a.Cols {
		for i := range j {
			x, y := a.Col(i), a.Col(j)
			xx, yy, xy := vec.Dot(x, x), vec.Dot(y, y), vec.Dot(x, y)
			if math.Abs(xy) <= tolerance*math.Sqrt(xx*yy) || min(xx, yy) < 1e-150 {
				continue
			}
			cot := (yy - xx) / (2 * xy)
			tan := 1 / (cot + math.Copysign(vec.Hypot(cot, 1), cot))
			cos := 1 / math.Sqrt(math.FMA(tan, tan, 1))
			vec.Rotate(x, y, cos, cos*tan)
			vec.Rotate(v.Col(i), v.Col(j), cos, cos*tan)
			changed = true
		}
	}
	return changed
}

// Reverse follows Townsend (2016).
func (k *svdKernel) Reverse(inAdj [][]float64, outAdj, out []float64, _ [][]float64) {
	k.work.reset()
	u, s, v := k.split(out)
	uAdj, sAdj, vAdj := k.split(outAdj)
	p, q, inner := k.work.product(u, true, uAdj, false), k.work.product(v, true, vAdj, false), k.work.zeros(k.cols, k.cols)
	for j := range k.cols {
		for i := range k.cols {
			twist := math.FMA(p.At(i, j)-p.At(j, i), s[j], (q.At(i, j)-q.At(j, i))*s[i])
			inner.Set(i, j, ratio(twist, (s[j]-s[i])*(s[j]+s[i])))
		}
		inner.Set(j, j, sAdj[j])
	}
	left := k.work.product(u, false, inner, false)
	vec.Gemm(uAdj, -1, u, false, p, false)
	for j, sj := range s {
		for i, outside := range uAdj.Col(j) {
			left.Col(j)[i] += ratio(outside, sj)
		}
	}
	vec.Gemm(vec.AsMatrix(k.rows, k.cols, inAdj[0]), 1, left, false, v, true)
}

func generalizedInverse(m library.Value) library.Value {
	rows, cols := m.Rows(), m.Cols()
	if rows < cols {
		return Transpose(generalizedInverse(Transpose(m)))
	}
	return library.Matrix(cols, rows, m.Graph().Block(rows*cols, func([]bool) graph.Kernel {
		return &pseudoinverseKernel{svd: newSVDKernel(rows, cols)}
	}, m.Vec))
}

// A pseudoinverseKernel computes the Moore-Penrose inverse P of a matrix A that is no wider than tall.
type pseudoinverseKernel struct {
	svd  *svdKernel
	work workspace
}

func (k *pseudoinverseKernel) Forward(out []float64, in [][]float64) error {
	rows, cols := k.svd.rows, k.svd.cols
	k.work.reset()
	parts := k.work.zeros(rows+1+cols, cols).Data
	if err := k.svd.Forward(parts, in); err != nil {
		return err
	}
	u, values, v := k.svd.split(parts)
	for j, s := range values {
		if s > 0x1p-52*float64(rows)*values[0] {
			vec.DivScalar(v.Col(j), v.Col(j), s)
		} else {
			clear(v.Col(j))
		}
	}
	clear(out)
	vec.Gemm(vec.AsMatrix(cols, rows, out), 1, v, false, u, true)
	return nil
}

// Reverse adds -P'GP' + (I-AP)G'PP' + P'PG'(I-PA), where G is the adjoint of P (Golub and Pereyra, 1973).
func (k *pseudoinverseKernel) Reverse(inAdj [][]float64, outAdj, out []float64, in [][]float64) {
	rows, cols, w := k.svd.rows, k.svd.cols, &k.work
	w.reset()
	a, aAdj := vec.AsMatrix(rows, cols, in[0]), vec.AsMatrix(rows, cols, inAdj[0])
	p, g := vec.AsMatrix(cols, rows, out), vec.AsMatrix(cols, rows, outAdj)
	gp := w.product(g, false, p, true)
	vec.Gemm(aAdj, -1, p, true, gp, false)

	second := w.product(g, true, w.product(p, false, p, true), false)
	vec.Gemm(second, -1, a, false, w.product(p, false, second, false), false)
	third := w.product(p, true, gp, true)
	vec.Add(second.Data, second.Data, third.Data)
	vec.Gemm(second, -1, third, false, w.product(p, false, a, false), false)
	vec.Add(aAdj.Data, aAdj.Data, second.Data)
}
