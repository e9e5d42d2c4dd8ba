package vec

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// randomMatrix returns a view into a larger matrix, so that its stride is not its height.
func randomMatrix(rng *rand.Rand, rows, cols int) Matrix {
	m := AsMatrix(rows+3, cols+1, uniform(rng, (rows+3)*(cols+1)))
	return m.Slice(1, 0, rows, cols)
}

func positiveDefinite(rng *rand.Rand, n int) Matrix {
	a, root := NewMatrix(n, n), randomMatrix(rng, n, n+20)
	Gemm(a, 1, root, false, root, true)
	return a
}

func clone(m Matrix) Matrix {
	m.Data = slices.Clone(m.Data)
	return m
}

func naiveProduct(a Matrix, transA bool, b Matrix, transB bool) Matrix {
	rows, depth := a.shape(transA)
	_, cols := b.shape(transB)
	c, left, right := NewMatrix(rows, cols), a.strided(transA), b.strided(transB)
	for j := range cols {
		for i := range rows {
			for k := range depth {
				c.Data[i+j*rows] += left.data[i*left.step+k*left.next] * right.data[k*right.step+j*right.next]
			}
		}
	}
	return c
}

func checkClose(t *testing.T, what string, got, want Matrix) {
	t.Helper()
	for j := range want.Cols {
		for i := range want.Rows {
			if !(math.Abs(got.At(i, j)-want.At(i, j)) < 1e-10) {
				t.Fatalf("%s, %d×%d: element (%d, %d) is %v, want %v", what, want.Rows, want.Cols, i, j, got.At(i, j), want.At(i, j))
			}
		}
	}
}

func TestGemm(t *testing.T) {
	inEveryMode(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(7, 8))
		shapes := [][3]int{{300, 2, 20}, {30, 530, 3}, {50, 9, 270}}
		for range 150 {
			shapes = append(shapes, [3]int{rng.IntN(60), rng.IntN(12), rng.IntN(12)})
		}
		operand := func(rows, cols int, transposed bool) Matrix {
			if transposed {
				rows, cols = cols, rows
			}
			return randomMatrix(rng, rows, cols)
		}
		for _, s := range shapes {
			for flags := range 4 {
				transA, transB := flags&1 != 0, flags&2 != 0
				c, a, b := randomMatrix(rng, s[0], s[1]), operand(s[0], s[2], transA), operand(s[2], s[1], transB)
				want, product := clone(c), naiveProduct(a, transA, b, transB)
				for j := range c.Cols {
					Axpy(want.Col(j), -0.3, product.Col(j))
				}
				Gemm(c, -0.3, a, transA, b, transB)
				checkClose(t, "product and its margins", AsMatrix(len(c.Data), 1, c.Data), AsMatrix(len(c.Data), 1, want.Data))
			}
		}
	})
}

func TestMatVec(t *testing.T) {
	inEveryMode(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(9, 10))
		for _, n := range []int{0, 1, 3, 13, 47, 300} {
			for k := range 12 {
				a, x, y := AsMatrix(n, k, uniform(rng, n*k)), AsMatrix(k, 1, uniform(rng, k)), AsMatrix(n, 1, uniform(rng, n))
				MatVec(y.Data, a.Data, x.Data)
				checkClose(t, "A x", y, naiveProduct(a, false, x, false))
				want := naiveProduct(a, true, y, false)
				Add(want.Data, want.Data, x.Data)
				AddMatTVec(x.Data, a.Data, y.Data)
				checkClose(t, "x + A'y", x, want)
			}
		}
	})
}

func TestCholeskyAndSolves(t *testing.T) {
	inEveryMode(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(11, 12))
		for _, n := range []int{0, 1, 2, 3, 5, 8, 9, 17, 32, 33, 70, 131} {
			a := positiveDefinite(rng, n)
			l := clone(a)
			for j := 1; j < n; j++ {
				l.Set(j-1, j, math.NaN())
			}
			if !Cholesky(l) {
				t.Fatalf("order %d: refused a positive definite matrix", n)
			}
			checkClose(t, "L L'", naiveProduct(l, false, l, true), a)
			inverse := randomMatrix(rng, n, n)
			CholeskyInverse(inverse, l)
			checkClose(t, "A inverse(A) L", naiveProduct(a, false, naiveProduct(inverse, false, l, false), false), l)
			for _, cols := range []int{0, 1, 5, 250} {
				b := randomMatrix(rng, n, cols)
				x, xt := clone(b), clone(b)
				SolveLower(l, x)
				checkClose(t, "L x", naiveProduct(l, false, x, false), b)
				SolveLowerT(l, xt)
				checkClose(t, "L'x", naiveProduct(l, true, xt, false), b)
			}
		}
	})
}

func TestCholeskyRefusesOtherMatrices(t *testing.T) {
	for _, bad := range []float64{1e3, math.NaN(), math.Inf(1)} {
		a := positiveDefinite(rand.New(rand.NewPCG(1, 1)), 50)
		a.Set(45, 3, bad)
		if Cholesky(a) {
			t.Errorf("factored a matrix with %v off the diagonal", bad)
		}
	}
}

func BenchmarkMatrices(b *testing.B) {
	for _, n := range []int{2, 4, 10, 30, 100, 500, 2000} {
		a, c := positiveDefinite(rand.New(rand.NewPCG(1, 1)), n), NewMatrix(n, n)
		l := clone(a)
		Cholesky(l)
		run := func(name string, flopsPerCube float64, f func()) {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				for b.Loop() {
					copy(c.Data, a.Data)
					f()
				}
				b.ReportMetric(flopsPerCube*float64(n)*float64(n*n)*float64(b.N)/float64(b.Elapsed()), "GFLOPS")
			})
		}
		run("Gemm", 2, func() { Gemm(c, 1, a, false, l, false) })
		run("Cholesky", 1./3, func() { Cholesky(c) })
		run("SolveLower", 1, func() { SolveLower(l, c) })
		run("CholeskyInverse", 2./3, func() { CholeskyInverse(c, l) })
	}
}
