package vec

import (
	"fmt"
	"hash/fnv"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// A sliceCase runs a kernel on three slices, of which it may change any, and gives its meaning for one lane.
type sliceCase struct {
	run  func(d, a, b []float64)
	lane func(d, a, b float64) float64 // the new d
}

func unlessZero(adj, dst, updated float64) float64 {
	if adj == 0 {
		return dst
	}
	return updated
}

const scale = 1.7

var sliceCases = map[string]sliceCase{
	"Add":         {Add, func(_, a, b float64) float64 { return a + b }},
	"Sub":         {Sub, func(_, a, b float64) float64 { return a - b }},
	"Mul":         {Mul, func(_, a, b float64) float64 { return a * b }},
	"Div":         {Div, func(_, a, b float64) float64 { return a / b }},
	"AddScalar":   {func(d, a, _ []float64) { AddScalar(d, a, scale) }, func(_, a, _ float64) float64 { return a + scale }},
	"MulScalar":   {func(d, a, _ []float64) { MulScalar(d, a, scale) }, func(_, a, _ float64) float64 { return a * scale }},
	"DivScalar":   {func(d, a, _ []float64) { DivScalar(d, a, scale) }, func(_, a, _ float64) float64 { return a / scale }},
	"ScalarSub":   {func(d, a, _ []float64) { ScalarSub(d, scale, a) }, func(_, a, _ float64) float64 { return scale - a }},
	"ScalarDiv":   {func(d, a, _ []float64) { ScalarDiv(d, scale, a) }, func(_, a, _ float64) float64 { return scale / a }},
	"Fill":        {func(d, _, _ []float64) { Fill(d, scale) }, func(_, _, _ float64) float64 { return scale }},
	"Axpy":        {func(d, a, _ []float64) { Axpy(d, scale, a) }, func(d, a, _ float64) float64 { return math.FMA(scale, a, d) }},
	"AddProduct":  {AddProduct, func(d, a, b float64) float64 { return unlessZero(a, d, math.FMA(a, b, d)) }},
	"SubProduct":  {SubProduct, func(d, a, b float64) float64 { return unlessZero(a, d, math.FMA(-a, b, d)) }},
	"AddQuotient": {AddQuotient, func(d, a, b float64) float64 { return unlessZero(a, d, d+a/b) }},
	"Sqrt":        unary(SqrtTo, math.Sqrt), "Exp": unary(ExpTo, Exp), "Log": unary(LogTo, Log),
	"Log1p": unary(Log1pTo, Log1p), "InvLogit": unary(InvLogitTo, InvLogit),
	"Expm1": unary(Expm1To, Expm1), "Tanh": unary(TanhTo, Tanh),
	"Log1pExp": value(Log1pExpTo, Log1pExp), "Log1pExp derivative": derivative(Log1pExpTo, Log1pExp),
	"Log1mExp": value(Log1mExpTo, Log1mExp), "Log1mExp derivative": derivative(Log1mExpTo, Log1mExp),
	"Lgamma": value(LgammaTo, gammas), "Lgamma derivative": derivative(LgammaTo, gammas),
	"Phi": value(PhiTo, Phi), "Phi derivative": derivative(PhiTo, Phi),
	"LogPhi": value(LogPhiTo, LogPhi), "LogPhi derivative": derivative(LogPhiTo, LogPhi),
	"LogSumExp": logSumExpResult(0), "LogSumExp da": logSumExpResult(1), "LogSumExp db": logSumExpResult(2),
}

func gammas(x float64) (y, dy float64) { return Lgamma(x), Digamma(x) }

func value(run func(y, dy, x []float64), f withDerivative) sliceCase {
	return sliceCase{func(d, a, b []float64) { run(d, b, a) }, func(_, a, _ float64) float64 { return f.value(a) }}
}

func derivative(run func(y, dy, x []float64), f withDerivative) sliceCase {
	return sliceCase{func(d, a, b []float64) { run(b, d, a) }, func(_, a, _ float64) float64 { return f.derivative(a) }}
}

func logSumExpResult(which int) sliceCase {
	unused := make([]float64, 1000)
	return sliceCase{func(d, a, b []float64) {
		results := [3][]float64{unused[:len(d)], unused, unused}
		results[which] = d
		LogSumExpTo(results[0], results[1], results[2], a, b)
	}, func(_, a, b float64) float64 {
		y, da, db := LogSumExp(a, b)
		return [3]float64{y, da, db}[which]
	}}
}

func unary(run func(y, x []float64), f func(float64) float64) sliceCase {
	return sliceCase{func(d, a, _ []float64) { run(d, a) }, func(_, a, _ float64) float64 { return f(a) }}
}

// inEveryMode runs test without assembly, and with each kind that this processor has.
func inEveryMode(t *testing.T, test func(t *testing.T)) {
	defer UseAssembly(UseAssembly(false))
	t.Run("Go", test)
	UseAssembly(true)
	t.Run("assembly", test)
	if useAVX512 {
		useAVX512 = false
		t.Run("AVX2", test)
		useAVX512 = true
	}
}

// uniform returns numbers in [-1, 1) whose bits are the same on every processor.
func uniform(rng *rand.Rand, n int) []float64 {
	x := make([]float64, n)
	for i := range x {
		x[i] = math.FMA(2, rng.Float64(), -1)
	}
	return x
}

// awkward returns numbers of one of several ranges, and sometimes special values among them.
func awkward(rng *rand.Rand, n int) []float64 {
	x := uniform(rng, n)
	size, sign, special := []float64{1e-310, 1e-9, 2, 12, 50, 760, 1e308}[rng.IntN(7)], float64(rng.IntN(3)-1), rng.IntN(3) == 0
	for i := range x {
		x[i] *= size
		if sign != 0 {
			x[i] = math.Copysign(x[i], sign)
		}
		if special && rng.IntN(6) == 0 {
			x[i] = specials[rng.IntN(len(specials))]
		}
	}
	return x
}

func TestKernelsGiveTheBitsOfTheirScalarForm(t *testing.T) {
	inEveryMode(t, func(t *testing.T) {
		for name, c := range sliceCases {
			rng := rand.New(rand.NewPCG(1, 2))
			for trial := range 800 {
				n := trial % 80
				d, a, b := awkward(rng, n+1), awkward(rng, n+1), awkward(rng, n+1)
				if trial%3 == 0 {
					d = a
				}
				want := slices.Clone(d) // with one element more, which must not change
				for i := range n {
					want[i] = c.lane(d[i], a[i], b[i])
				}
				input := slices.Clone(a)
				c.run(d[:n], a[:n], b[:n])
				for i := range want {
					if !same(d[i], want[i]) {
						t.Fatalf("%s of %v, lane %d of %d: got %v, want %v", name, input[i], i, n, d[i], want[i])
					}
				}
			}
		}
	})
}

func TestReductions(t *testing.T) {
	inEveryMode(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(3, 4))
		for n := range 100 {
			a, b := uniform(rng, n), uniform(rng, n)
			var sum, dot float64
			spoilt := slices.Clone(b)
			for i := range a {
				if i%3 == 1 {
					a[i], spoilt[i] = 0, math.NaN()
				}
				sum, dot = sum+a[i], dot+a[i]*b[i]
			}
			if !(math.Abs(Sum(a)-sum) < 1e-13 && math.Abs(Dot(a, b)-dot) < 1e-13) || DotNonzero(a, spoilt) != Dot(a, b) {
				t.Fatalf("length %d: got %v, %v and %v, want %v and %v twice", n, Sum(a), Dot(a, b), DotNonzero(a, spoilt), sum, dot)
			}
		}
	})
}

func TestWithin(t *testing.T) {
	inEveryMode(t, func(t *testing.T) {
		for n := range 70 {
			x := make([]float64, n)
			for i := range x {
				for _, v := range []float64{math.NaN(), -1.5, 2.5, -1, 2} {
					x[i] = v
					if got := Within(x, -1, 2); got != (v == -1 || v == 2) {
						t.Fatalf("Within(%v, -1, 2) = %v", x, got)
					}
				}
			}
		}
	})
}

func TestRotate(t *testing.T) {
	inEveryMode(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(15, 16))
		for n := range 70 {
			x, y := uniform(rng, n), uniform(rng, n)
			gotX, gotY := slices.Clone(x), slices.Clone(y)
			Rotate(gotX, gotY, 0.6, 0.8)
			for i := range x {
				if gotX[i] != math.FMA(-0.8, y[i], 0.6*x[i]) || gotY[i] != math.FMA(0.8, x[i], 0.6*y[i]) {
					t.Fatalf("lane %d of %d: (%v, %v) went to (%v, %v)", i, n, x[i], y[i], gotX[i], gotY[i])
				}
			}
		}
	})
}

func TestGatherAndScatterAdd(t *testing.T) {
	idx, table, picked := []int32{2, 0, 2}, []float64{1, 2, 4}, make([]float64, 3)
	Gather(picked, table, idx)
	ScatterAdd(table, idx, picked)
	if !slices.Equal(picked, []float64{4, 1, 4}) || !slices.Equal(table, []float64{2, 2, 12}) {
		t.Errorf("gathered %v and scattered to %v", picked, table)
	}
}

// The digest was recorded on amd64. It may change with a release, but never between processors.
func TestBitsAreTheSameOnEveryProcessor(t *testing.T) {
	inEveryMode(t, func(t *testing.T) {
		digest, rng := fnv.New64(), rand.New(rand.NewPCG(5, 6))
		record := func(xs ...float64) {
			for _, x := range xs {
				_, _ = fmt.Fprintf(digest, "%x", x)
			}
		}
		for _, name := range slices.Sorted(maps.Keys(scalars)) {
			for range 50 {
				for _, x := range awkward(rng, 20) {
					record(scalars[name].f(x))
				}
			}
		}
		for n := range 110 {
			a, b := uniform(rng, n+2), uniform(rng, n+2)
			record(Sum(a), Dot(a, b), DotNonzero(a, b), Atan2(a[0], a[1]), Hypot(a[0], a[1]), Pow(a[0]+1, b[0]))
			l, inverse, x := positiveDefinite(rng, n), NewMatrix(n, n), randomMatrix(rng, n, n%7)
			Cholesky(l)
			CholeskyInverse(inverse, l)
			SolveLower(l, x)
			SolveLowerT(l, x)
			record(Sum(inverse.Data), Sum(x.Data))
		}
		if got, want := digest.Sum64(), uint64(0xb823a55e00855af0); got != want {
			t.Errorf("digest %#x, want %#x", got, want)
		}
	})
}

func BenchmarkKernels(b *testing.B) {
	cases := maps.Clone(sliceCases)
	cases["Dot"] = sliceCase{run: func(d, x, y []float64) { d[0] = Dot(x, y) }}
	for _, name := range slices.Sorted(maps.Keys(cases)) {
		for _, n := range []int{1, 7, 30, 1000} {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				run, x := cases[name].run, uniform(rand.New(rand.NewPCG(1, 1)), n)
				AddScalar(x, x, 1.5)
				d, y := slices.Clone(x), slices.Clone(x)
				for b.Loop() {
					run(d, x, y)
				}
			})
		}
	}
}

func TestLeapfrogKernelsMatchTheirParts(t *testing.T) {
	inEveryMode(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(13, 14))
		for n := range 70 {
			x, p, force, span := uniform(rng, n), uniform(rng, n), uniform(rng, n), make([]float64, n)
			wantX, wantP := slices.Clone(x), slices.Clone(p)
			Axpy(wantP, 0.15, force)
			Axpy(wantX, 0.3, wantP)
			Axpy(wantP, 0.15, force)
			KickDrift(x, p, x, p, force, 0.3)
			if Kick(p, force, 0.3) != Dot(wantP, wantP) || !slices.Equal(x, wantX) || !slices.Equal(p, wantP) {
				t.Fatalf("length %d: a leapfrog step differs from its parts", n)
			}
			Sub(span, p, x)
			if a, b := SpanDots(x, p, force, p); a != Dot(span, force) || b != Dot(span, p) {
				t.Fatalf("length %d: SpanDots differs from Dot", n)
			}
			AddProduct(wantX, p, force)
			MulAdd(x, p, force, x)
			if !slices.Equal(x, wantX) {
				t.Fatalf("length %d: MulAdd differs from AddProduct", n)
			}
		}
	})
}
