package algebra

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
)

// The tests of package oracle compare values and gradients with CmdStan's. These add hard matrices.

func randomMatrix(g *graph.Graph, rows, cols int) library.Value {
	rng, x := rand.New(rand.NewPCG(uint64(rows), uint64(cols))), make([]float64, rows*cols)
	for i := range x {
		x[i] = rng.NormFloat64()
	}
	return library.Matrix(rows, cols, g.Consts(x))
}

func checkClose(t *testing.T, what string, got, want library.Value) {
	t.Helper()
	if gap, size := got.Sub(want.Vec).Abs().Max().Float(), want.Abs().Max().Float(); !(gap <= 1e-12*size) {
		t.Errorf("%s, %v: off by %v in elements of up to %v", what, want.Dims, gap, size)
	}
}

func scaleColumns(m, by library.Value) library.Value {
	return m.With(m.Mul(by.Gather(m.Len(), func(i int) int { return i / m.Rows() })))
}

func TestDecompositionsOfHardMatrices(t *testing.T) {
	g := new(graph.Graph)
	plain := randomMatrix(g, 12, 7)
	for name, m := range map[string]library.Value{
		"tall": plain, "wide": Transpose(plain), "one element": randomMatrix(g, 1, 1),
		"tiny": plain.With(plain.Scale(1e-100)), "huge": plain.With(plain.Scale(1e100)),
		"rank two": Multiply(randomMatrix(g, 30, 2), randomMatrix(g, 2, 20)),
		"ones":     library.Matrix(6, 6, g.Const(1).Broadcast(36)),
		"zero":     library.Matrix(4, 3, g.Zeros(12)), "identity": library.Identity(g, 5),
	} {
		f := qr(m, m.Rows()).Fields
		checkClose(t, name+": Q R", Multiply(f[0], f[1]), m)
		checkClose(t, name+": Q'Q", Crossprod(f[0]), library.Identity(g, m.Rows()))

		f = svd(m).Fields
		checkClose(t, name+": U S V'", Multiply(scaleColumns(f[0], f[1]), Transpose(f[2])), m)
		checkClose(t, name+": U'U", Crossprod(f[0]), library.Identity(g, f[1].Len()))
		checkClose(t, name+": A pinv(A) A", Multiply(m, Multiply(generalizedInverse(m), m)), m)

		square := Tcrossprod(m)
		f = eigendecompose(square).Fields
		checkClose(t, name+": V D V'", Multiply(scaleColumns(f[0], f[1]), Transpose(f[0])), square)
		checkClose(t, name+": V'V", Crossprod(f[0]), library.Identity(g, m.Rows()))
	}
}

func TestDecompositionsRejectNaN(t *testing.T) {
	g := new(graph.Graph)
	m := library.Matrix(2, 2, g.Consts([]float64{1, 2, 2, math.NaN()}))
	for name, f := range map[string]func(library.Value) library.Value{"eigen": eigendecompose, "svd": svd, "Cholesky": Cholesky} {
		if graph.Catch(func() { f(m) }) == nil {
			t.Errorf("%s accepted NaN", name)
		}
	}
}
