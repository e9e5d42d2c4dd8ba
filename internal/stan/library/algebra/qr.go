package algebra

import (
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/vec"
)

func defineQR(t *library.Table) {
	full := func(m library.Value) library.Value { return qr(m, m.Rows()) }
	thin := func(m library.Value) library.Value { return qr(m, min(m.Rows(), m.Cols())) }
	defineParts(t, thin, "qr_thin", part{"qr_thin_Q", "matrix"}, part{"qr_thin_R", "matrix"})
	t.Define("qr", ofMatrix(full), "(matrix) tuple(matrix, matrix)")
	t.Define("qr_Q", ofMatrix(func(m library.Value) library.Value { return full(m).Fields[0] }), "(matrix) matrix")
	// The full R is the thin one over rows of zeros, and a full Q would take the square of the rows.
	t.Define("qr_R", ofMatrix(func(m library.Value) library.Value {
		r := thin(m).Fields[1]
		padded := m.With(m.Graph().Zeros(m.Len()))
		for j := range m.Cols() {
			copy(padded.Col(j).Elems(), r.Col(j).Elems())
		}
		return padded
	}), "(matrix) matrix")
}

// qr returns Q, with width orthonormal columns, and the upper triangular R, with no negative
// element on its diagonal, for which Q R = m.
func qr(m library.Value, width int) library.Value {
	rows, cols := m.Rows(), m.Cols()
	out := m.Graph().Block(width*(rows+cols), func([]bool) graph.Kernel { return newQRKernel(rows, cols, width) }, m.Vec)
	r := library.Matrix(width, cols, out.Slice(rows*width, out.Len()))
	return library.Tuple(library.Matrix(rows, width, out.Slice(0, rows*width)), Transpose(LowerTriangle(Transpose(r))))
}

// reflector sets u to the unit vector whose reflection I - 2uu' takes x to its first axis, away from
// x[0]. It returns the length that u had before it was scaled; if x is zero, so are both.
func reflector(u, x []float64) (length float64) {
	copy(u, x)
	u[0] += math.Copysign(math.Sqrt(vec.Dot(x, x)), x[0]+0)
	if length = math.Sqrt(vec.Dot(u, u)); length > 0 {
		vec.DivScalar(u, u, length)
	}
	return length
}

// reflect replaces m with (I - 2uu') m.
func reflect(m vec.Matrix, u []float64) {
	for j := range m.Cols {
		vec.Axpy(m.Col(j), -2*vec.Dot(u, m.Col(j)), u)
	}
}

// corner returns m without its first k rows and columns.
func corner(m vec.Matrix, k int) vec.Matrix { return m.Slice(k, k, m.Rows-k, m.Cols-k) }

// A qrKernel factors by Householder reflections. Its outputs are Q and then R.
type qrKernel struct {
	width      int
	r          vec.Matrix // before the signs are fixed
	reflectors vec.Matrix // column k holds u from row k down
	lengths    []float64
	work       workspace
}

func newQRKernel(rows, cols, width int) *qrKernel {
	steps := min(rows, cols)
	return &qrKernel{width: width, r: vec.NewMatrix(rows, cols), reflectors: vec.NewMatrix(rows, steps), lengths: make([]float64, steps)}
}

func (k *qrKernel) u(step int) []float64 { return k.reflectors.Col(step)[step:] }

func (k *qrKernel) split(out []float64) (q, r vec.Matrix) {
	return vec.AsMatrix(k.r.Rows, k.width, out), vec.AsMatrix(k.width, k.r.Cols, out[k.r.Rows*k.width:])
}

func (k *qrKernel) Forward(out []float64, in [][]float64) error {
	copy(k.r.Data, in[0])
	for step := range k.lengths {
		k.lengths[step] = reflector(k.u(step), k.r.Col(step)[step:])
		reflect(corner(k.r, step), k.u(step))
	}
	q, r := k.split(out)
	clear(q.Data)
	addToDiagonal(q, 1)
	for step := range slices.Backward(k.lengths) {
		reflect(corner(q, step), k.u(step))
	}
	for j := range r.Cols {
		copy(r.Col(j), k.r.Col(j))
	}
	k.fixSigns(q, r)
	return nil
}

// fixSigns negates the columns of q and rows of r where the reflections left a negative diagonal.
func (k *qrKernel) fixSigns(q, r vec.Matrix) {
	for i := range k.lengths {
		if k.r.At(i, i) < 0 {
			vec.MulScalar(q.Col(i), q.Col(i), -1)
			for j := range r.Cols {
				r.Set(i, j, -r.At(i, j))
			}
		}
	}
}

// Reverse undoes the reflections one by one, which is easy as each is its own inverse.
func (k *qrKernel) Reverse(inAdj [][]float64, outAdj, out []float64, _ [][]float64) {
	rows, cols := k.r.Rows, k.r.Cols
	k.work.reset()
	q, r := k.split(k.work.copyOf(len(out), 1, out).Data)
	qAdj, rAdj := k.split(outAdj)
	k.fixSigns(q, r)
	k.fixSigns(qAdj, rAdj)
	a, aAdj, uAdjs := k.work.copyOf(rows, cols, k.r.Data), k.work.zeros(rows, cols), k.work.zeros(rows, len(k.lengths))
	for j := range cols {
		copy(aAdj.Col(j), rAdj.Col(j))
	}
	for step := range k.lengths {
		unreflect(corner(q, step), corner(qAdj, step), k.u(step), uAdjs.Col(step)[step:])
	}
	for step, length := range slices.Backward(k.lengths) {
		u, uAdj, x, xAdj := k.u(step), uAdjs.Col(step)[step:], a.Col(step)[step:], aAdj.Col(step)[step:]
		unreflect(corner(a, step), corner(aAdj, step), u, uAdj)
		vec.Axpy(uAdj, -vec.Dot(u, uAdj), u)
		vec.Axpy(xAdj, 1/length, uAdj)
		vec.Axpy(xAdj, -uAdj[0]/(length*k.r.At(step, step)), x)
	}
	vec.Add(inAdj[0], inAdj[0], aAdj.Data)
}

// unreflect takes m and its adjoint back to before reflect(m, u), and adds to the adjoint of u.
func unreflect(m, adj vec.Matrix, u, uAdj []float64) {
	reflect(m, u)
	for j := range m.Cols {
		vec.Axpy(uAdj, -2*vec.Dot(u, m.Col(j)), adj.Col(j))
		vec.Axpy(uAdj, -2*vec.Dot(u, adj.Col(j)), m.Col(j))
	}
	reflect(adj, u)
}
