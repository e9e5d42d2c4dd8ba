package vec

import "math"

// A product is computed from panels of A small enough for the first-level cache, against blocks of
// B small enough for the second. The sizes are the same on every processor.
const (
	panelRows    = 24
	panelDepth   = 128
	blockColumns = 512
)

// strided is a matrix with a step between rows as well as columns, so that it can be a transpose.
type strided struct {
	data       []float64
	step, next int // between rows, and between columns
}

func (m *Matrix) strided(transposed bool) strided {
	if transposed {
		return strided{m.Data, m.Stride, 1}
	}
	return strided{m.Data, 1, m.Stride}
}

func (s strided) from(i, j int) strided { return strided{s.data[i*s.step+j*s.next:], s.step, s.next} }

// MatVec sets y = A x, where a holds A by columns and A has len(y) rows. y must not be x.
func MatVec(y, a, x []float64) {
	clear(y)
	addMatVec(y, 1, a, len(y), x, 1, len(x))
}

// AddMatVec adds alpha A x to y, with A as in MatVec.
func AddMatVec(y []float64, alpha float64, a, x []float64) {
	addMatVec(y, alpha, a, len(y), x, 1, len(x))
}

// AddMatTVec adds A' yadj to xadj, where a holds A by columns and A has len(yadj) rows.
func AddMatTVec(xadj, a, yadj []float64) {
	for j := range xadj {
		xadj[j] += Dot(yadj, a[j*len(yadj):])
	}
}

// addMatVec adds alpha A x to y. A has depth columns, stride apart, and the elements of x are step apart.
func addMatVec(y []float64, alpha float64, a []float64, stride int, x []float64, step, depth int) {
	n := len(y)
	if n == 0 || n*depth < assemblyFrom {
		for k := range depth {
			s := alpha * x[k*step]
			for i, aik := range a[k*stride:][:n] {
				y[i] = math.FMA(aik, s, y[i])
			}
		}
		return
	}
	// The processor prefetches only so many long columns at once.
	const long, streams = 256, 8
	most := depth
	if n >= long {
		most = streams
	}
	for k := 0; k < depth; k += most {
		d := min(most, depth-k)
		addColumnAsm(n, d, &y[0], first(a[k*stride:], (d-1)*stride+n), first(x[k*step:], (d-1)*step+1), 8*stride, 8*step, alpha)
	}
}

// Gemm adds alpha op(a) op(b) to c, where op transposes a matrix if its flag is set. c must not
// overlap a or b.
func Gemm(c Matrix, alpha float64, a Matrix, transA bool, b Matrix, transB bool) {
	gemm(c, alpha, a, transA, b, transB, false)
}

// GemmLower is Gemm for a caller that needs only the lower triangle of c. It leaves the elements
// above the diagonal with arbitrary values.
func GemmLower(c Matrix, alpha float64, a Matrix, transA bool, b Matrix, transB bool) {
	gemm(c, alpha, a, transA, b, transB, true)
}

func (m *Matrix) shape(transposed bool) (rows, cols int) {
	if transposed {
		return m.Cols, m.Rows
	}
	return m.Rows, m.Cols
}

func gemm(c Matrix, alpha float64, a Matrix, transA bool, b Matrix, transB, lower bool) {
	rows, depth := a.shape(transA)
	if inner, cols := b.shape(transB); rows != c.Rows || cols != c.Cols || inner != depth {
		panic("vec: the shapes of a product do not match")
	}
	right := b.strided(transB)
	switch {
	case c.Rows == 0 || depth == 0:
	case !transA && alpha == 1 && c.Cols >= 4 && a.Stride*depth <= panelRows*panelDepth && !lower:
		addPanel(c, a, right) // a is small enough to be a panel as it is
	case !transA && (c.Cols < 4 || c.Rows*depth <= 36):
		for j := range c.Cols {
			addMatVec(c.Col(j), alpha, a.Data, a.Stride, right.data[j*right.next:], right.step, depth)
		}
	case transA && !transB && min(c.Rows, c.Cols) < 4:
		for j := range c.Cols {
			for i := range c.Rows {
				c.Set(i, j, math.FMA(alpha, Dot(a.Col(i), b.Col(j)), c.At(i, j)))
			}
		}
	default:
		gemmPanels(c, alpha, a, transA, right, lower)
	}
}

func gemmPanels(c Matrix, alpha float64, a Matrix, transA bool, b strided, lower bool) {
	_, depth := a.shape(transA)
	space := scratch(panelRows * panelDepth)
	for j := 0; j < c.Cols; j += blockColumns {
		for k := 0; k < depth; k += panelDepth {
			for i := 0; i < c.Rows; i += panelRows {
				rows, cols := min(panelRows, c.Rows-i), min(blockColumns, c.Cols-j)
				if lower {
					cols = min(cols, i+rows-j)
				}
				if cols > 0 {
					panel := AsMatrix(rows, min(panelDepth, depth-k), *space)
					pack(panel, alpha, a, transA, i, k)
					addPanel(c.Slice(i, j, rows, cols), panel, b.from(k, j))
				}
			}
		}
	}
	scratchPool.Put(space)
}

// pack fills panel with alpha times the block of op(a) whose first element is (i, k).
func pack(panel Matrix, alpha float64, a Matrix, transA bool, i, k int) {
	if transA {
		Transpose(panel, a.Slice(k, i, panel.Cols, panel.Rows))
		MulScalar(panel.Data, panel.Data, alpha)
		return
	}
	for j := range panel.Cols {
		MulScalar(panel.Col(j), a.Data[i+(k+j)*a.Stride:], alpha)
	}
}

// addPanel adds panel times b to c.
func addPanel(c, panel Matrix, b strided) {
	j := 0
	for ; j+4 <= c.Cols && AssemblyOn(); j += 4 {
		addFourColumnsAsm(c.Rows, panel.Cols, first(c.Data[j*c.Stride:], 3*c.Stride+c.Rows),
			first(panel.Data, (panel.Cols-1)*panel.Stride+c.Rows),
			first(b.data[j*b.next:], 3*b.next+(panel.Cols-1)*b.step+1), 8*panel.Stride, 8*b.step, 8*b.next, 8*c.Stride)
	}
	for ; j < c.Cols; j++ {
		addMatVec(c.Col(j), 1, panel.Data, panel.Stride, b.data[j*b.next:], b.step, panel.Cols)
	}
}
