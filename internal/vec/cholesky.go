package vec

import "math"

// Factorisations and solves halve their columns, leaving most of the work to Gemm, until no more
// than leafColumns remain.
const leafColumns = 32

// half splits n columns near the middle, at a multiple of the vector width.
func half(n int) int { return (n/2 + 7) &^ 7 }

// Cholesky replaces a with the lower triangular L for which L L' = a, reading only the lower
// triangle. It returns false, and leaves a spoilt, unless a is finite and positive definite.
func Cholesky(a Matrix) bool {
	if !choleskyPanel(a) {
		return false
	}
	for j := 1; j < a.Cols; j++ {
		clear(a.Col(j)[:j])
	}
	return true
}

// choleskyPanel factors the leading columns of a symmetric matrix.
func choleskyPanel(a Matrix) bool {
	if a.Cols > leafColumns {
		h := half(a.Cols)
		if !choleskyPanel(a.Slice(0, 0, a.Rows, h)) {
			return false
		}
		rest := a.Slice(h, h, a.Rows-h, a.Cols-h)
		GemmLower(rest, -1, a.Slice(h, 0, rest.Rows, h), false, a.Slice(h, 0, rest.Cols, h), true)
		return choleskyPanel(rest)
	}
	for j := range a.Cols {
		column := a.Col(j)[j:]
		addMatVec(column, -1, a.Data[j:], a.Stride, a.Data[j:], a.Stride, j)
		if !(column[0] > 0 && column[0] <= math.MaxFloat64) {
			return false
		}
		pivot := math.Sqrt(column[0])
		MulScalar(column, column, 1/pivot)
		column[0] = pivot
	}
	return true
}

// CholeskyInverse sets dst to the inverse of L L', given the lower triangular l.
func CholeskyInverse(dst, l Matrix) {
	// Each band of rows of the upper triangle depends only on the trailing part of l.
	const band = 4 * panelRows
	n := l.Rows
	space := scratch(min(band, n) * n)
	for i := 0; i < n; i += band {
		rows, tail := AsMatrix(min(band, n-i), n-i, *space), l.Slice(i, i, n-i, n-i)
		clear(rows.Data)
		for k := range rows.Rows {
			rows.Set(k, k, 1)
		}
		SolveRightLowerT(tail, rows)
		SolveRightLower(tail, rows)
		Transpose(dst.Slice(i, i, rows.Cols, rows.Rows), rows)
	}
	scratchPool.Put(space)
	MirrorLower(dst)
}

// SolveLowerVec replaces x with L⁻¹ x. Like every solve, it reads only the lower triangle of l.
func SolveLowerVec(l Matrix, x []float64) {
	const block = 8
	for j0 := 0; j0 < len(x); j0 += block {
		end := min(j0+block, len(x))
		for j := j0; j < end; j++ {
			column := l.Data[j*l.Stride:][:end]
			xj := x[j] / column[j]
			x[j] = xj
			for i := j + 1; i < end; i++ {
				x[i] = math.FMA(column[i], -xj, x[i])
			}
		}
		if end < len(x) {
			addMatVec(x[end:], -1, l.Data[end+j0*l.Stride:], l.Stride, x[j0:], 1, block)
		}
	}
}

// SolveLowerTVec replaces x with L⁻ᵀ x.
func SolveLowerTVec(l Matrix, x []float64) {
	for j := len(x) - 1; j >= 0; j-- {
		column := l.Col(j)
		x[j] = (x[j] - Dot(x[j+1:], column[j+1:])) / column[j]
	}
}

// SolveLower replaces b with L⁻¹ b.
func SolveLower(l, b Matrix) { solveLeft(l, b, SolveLowerVec, SolveRightLowerT) }

// SolveLowerT replaces b with L⁻ᵀ b.
func SolveLowerT(l, b Matrix) { solveLeft(l, b, SolveLowerTVec, SolveRightLower) }

// solveLeft solves for many columns at once by making them rows, so that they fill the lanes of a vector.
func solveLeft(l, b Matrix, solveVec func(Matrix, []float64), solveRight func(l, b Matrix)) {
	if b.Cols < 4 {
		for j := range b.Cols {
			solveVec(l, b.Col(j))
		}
		return
	}
	const band = 10 * panelRows
	space := scratch(min(band, b.Cols) * b.Rows)
	for j := 0; j < b.Cols; j += band {
		columns := b.Slice(0, j, b.Rows, min(band, b.Cols-j))
		rows := AsMatrix(columns.Cols, b.Rows, *space)
		Transpose(rows, columns)
		solveRight(l, rows)
		Transpose(columns, rows)
	}
	scratchPool.Put(space)
}

// SolveRightLowerT replaces b with b L⁻ᵀ.
func SolveRightLowerT(l, b Matrix) {
	n := b.Cols
	if n > leafColumns {
		h := half(n)
		left, right := b.Slice(0, 0, b.Rows, h), b.Slice(0, h, b.Rows, n-h)
		SolveRightLowerT(l.Slice(0, 0, h, h), left)
		Gemm(right, -1, left, false, l.Slice(h, 0, n-h, h), true)
		SolveRightLowerT(l.Slice(h, h, n-h, n-h), right)
		return
	}
	for j := range n {
		column := b.Col(j)
		addMatVec(column, -1, b.Data, b.Stride, l.Data[j:], l.Stride, j)
		MulScalar(column, column, 1/l.At(j, j))
	}
}

// SolveRightLower replaces b with b L⁻¹.
func SolveRightLower(l, b Matrix) {
	n := b.Cols
	if n > leafColumns {
		h := half(n)
		left, right := b.Slice(0, 0, b.Rows, h), b.Slice(0, h, b.Rows, n-h)
		SolveRightLower(l.Slice(h, h, n-h, n-h), right)
		Gemm(left, -1, right, false, l.Slice(h, 0, n-h, h), false)
		SolveRightLower(l.Slice(0, 0, h, h), left)
		return
	}
	for j := n - 1; j >= 0; j-- {
		column := b.Col(j)
		if j+1 < n {
			addMatVec(column, -1, b.Data[(j+1)*b.Stride:], b.Stride, l.Col(j)[j+1:], 1, n-j-1)
		}
		MulScalar(column, column, 1/l.At(j, j))
	}
}
