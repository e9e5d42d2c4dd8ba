package graph

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/bayesq/bayesq/internal/vec"
)

func gradient(t *testing.T, m Machine, x []float64, reals int) (float64, []float64) {
	t.Helper()
	target, err := m.Forward(x)
	if err != nil {
		t.Fatal(err)
	}
	grad := make([]float64, reals)
	m.Reverse(grad, nil)
	return target, grad
}

func near(a, b, tolerance float64) bool {
	return a == b || math.Abs(a-b) <= tolerance*max(1, min(math.Abs(a), math.Abs(b)))
}

func mustTrace(t *testing.T, inputs int, f Function, options Options) *Program {
	t.Helper()
	p, err := Trace(inputs, f, options)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// checkAgainstTape holds the fast path to the tape, and the tape to finite differences.
func checkAgainstTape(t *testing.T, f Function, x []float64) *Program {
	t.Helper()
	fast := mustTrace(t, len(x), f, Options{})
	if fast.Slow() {
		t.Fatal("the trace took the slow path")
	}
	slow := mustTrace(t, len(x), f, Options{Slow: true}).NewMachine()
	want, wantGrad := gradient(t, slow, x, len(x))
	machine := fast.NewMachine()
	for range 2 { // the second time finds what the first left behind
		got, grad := gradient(t, machine, x, len(x))
		if !near(got, want, 1e-10) {
			t.Fatalf("target %v, but the tape gives %v", got, want)
		}
		for i := range grad {
			if !near(grad[i], wantGrad[i], 1e-9) {
				t.Fatalf("gradient %d is %v, but the tape gives %v", i, grad[i], wantGrad[i])
			}
		}
	}
	const h = 1e-6
	for i := range x {
		x[i] += h
		up, _ := slow.Forward(x)
		x[i] -= 2 * h
		down, _ := slow.Forward(x)
		x[i] += h
		if slope := (up - down) / (2 * h); !near(slope, wantGrad[i], 1e-4+1e-9*math.Abs(want)) {
			t.Fatalf("gradient %d is %v, but finite differences give %v", i, wantGrad[i], slope)
		}
	}
	return fast
}

func normals(r *rand.Rand, n int) []float64 {
	x := make([]float64, n)
	for i := range x {
		x[i] = r.NormFloat64()
	}
	return x
}

// randomOperation combines two Vecs of one length into a third that stays small.
func randomOperation(kind int, a, b Vec, r *rand.Rand) Vec {
	g, n := a.g, a.Len()
	switch kind {
	case 0:
		return a.Add(b).Scale(0.5)
	case 1:
		return a.Sub(b.At(0)).InvLogit()
	case 2:
		return a.InvLogit().Mul(b)
	case 3:
		return a.Div(b.Square().Shift(1))
	case 4:
		return a.Square().Shift(0.5).Log().Sub(b.Square().Neg().Exp())
	case 5:
		return Where(a.Lt(g.Const(0.1234)), b, a.Sqrt()) // the root is NaN where it is not taken
	case 6:
		return a.Log1pExp().Shift(1).Lgamma().InvLogit()
	case 7:
		return a.Sub(b.LogSumExp()).Exp().Log1p()
	case 8:
		return g.Consts(normals(r, n*n)).MatVec(n, a).InvLogit()
	case 9:
		return a.Dot(b).InvLogit().Broadcast(n)
	case 10:
		return a.Gather(n, func(int) int { return r.IntN(min(n, 2)) }).InvLogit().Mul(b.At(0))
	case 11:
		return g.Concat(a, b).MatVec(2, b).Sum().InvLogit().Sub(a)
	}
	return a.At(0).Div(b.Square().Shift(1)).Add(a.Mul(g.Consts(normals(r, n))).InvLogit())
}

// randomFunction has loops whose rounds are independent, or feed each other.
func randomFunction(seed uint64) Function {
	return func(g *Graph, x Vec) Vec {
		r := rand.New(rand.NewPCG(seed, 1))
		n := []int{1, 2, 3, 8, 21}[r.IntN(5)]
		fresh := func() Vec { return x.Gather(n, func(int) int { return r.IntN(x.Len()) }) }
		pool := []Vec{fresh(), fresh(), g.Consts(normals(r, n))}
		for range 1 + r.IntN(4) {
			kinds, recurs := []int{r.IntN(13), r.IntN(13)}, r.IntN(2) == 0
			state, other := pool[r.IntN(len(pool))], pool[r.IntN(len(pool))]
			g.Enter(new(Site))
			g.Loop(1+r.IntN(12), func(int) {
				if !recurs {
					state = fresh()
				}
				state = randomOperation(kinds[1], randomOperation(kinds[0], state, other, r), fresh(), r)
				g.AddTarget(state.Square().Sum().Scale(-0.5))
			})
			pool = append(pool, state)
		}
		return pool[len(pool)-1]
	}
}

func TestRandomFunctionsMatchTheTape(t *testing.T) {
	for seed := range uint64(300) {
		t.Run("", func(t *testing.T) {
			checkAgainstTape(t, randomFunction(seed), normals(rand.New(rand.NewPCG(seed, 2)), 6))
		})
	}
}

func TestMachineCodeHasTheBitsOfItsTwin(t *testing.T) {
	defer vec.UseAssembly(vec.UseAssembly(true))
	for seed := range uint64(200) {
		// A recurrence is all scalar code.
		f := func(g *Graph, x Vec) Vec {
			r, values := rand.New(rand.NewPCG(seed, 1)), []Vec{x.At(0), x.At(1), x.At(2)}
			for range 30 {
				a, b := values[len(values)-1], values[r.IntN(len(values))]
				values = append(values, [...]Vec{
					a.Add(b), a.Sub(b), b.Sub(a), a.Mul(b), a.Div(b), a.Square(), a.InvLogit().Exp(), a.Abs().Log(),
					a.Abs().Sqrt(), a.LogAddExp(b), Where(a.Lt(b), a, b.Sqrt()),
				}[r.IntN(11)])
			}
			values[9].Require(-3, 50, nil)
			g.AddTarget(g.Concat(values[20:]...))
			return g.Zeros(0)
		}
		var results [2]string
		for i := range results {
			vec.UseAssembly(i == 0)
			m, grad := mustTrace(t, 3, f, Options{}).NewMachine(), make([]float64, 3)
			target, err := m.Forward([]float64{0.3, -1.2, 2})
			if err == nil {
				m.Reverse(grad, nil)
			}
			results[i] = fmt.Sprint(target, grad, err)
		}
		if results[0] != results[1] {
			t.Fatalf("seed %d gives %s, but in Go %s", seed, results[0], results[1])
		}
	}
}

func TestOutputsAndTheirAdjoints(t *testing.T) {
	for seed := range uint64(50) {
		r := rand.New(rand.NewPCG(seed, 3))
		x := normals(r, 6)
		var outputs, grads [2][]float64
		var weights []float64
		for i, slow := range []bool{false, true} {
			m := mustTrace(t, len(x), randomFunction(seed), Options{Slow: slow}).NewMachine()
			_, grads[i] = gradient(t, m, x, len(x))
			outputs[i] = m.Outputs()
			if weights == nil {
				weights = normals(r, len(outputs[i]))
			}
			m.Reverse(grads[i], weights)
		}
		got, want := append(outputs[0], grads[0]...), append(outputs[1], grads[1]...)
		for i := range want {
			if !near(got[i], want[i], 1e-9) {
				t.Fatalf("seed %d: outputs and gradient %v, but the tape gives %v", seed, got, want)
			}
		}
	}
}

// regression is a varying-intercept model written as a loop, far from the origin.
func regression(rows, groups int) Function {
	return func(g *Graph, x Vec) Vec {
		r := rand.New(rand.NewPCG(7, 7))
		sigma := x.At(1).Exp()
		g.Loop(rows, func(int) {
			mean := x.At(2 + r.IntN(groups)).Add(x.At(0).Scale(r.NormFloat64()))
			z := g.Const(100 + r.NormFloat64()).Sub(mean).Div(sigma)
			g.AddTarget(z.Square().Scale(-0.5).Sub(sigma.Log()))
		})
		return g.Zeros(0)
	}
}

func TestSquaredResidualsBecomeSufficientStatistics(t *testing.T) {
	for _, groups := range []int{1, 40} {
		x := normals(rand.New(rand.NewPCG(1, 1)), 2+groups)
		small := checkAgainstTape(t, regression(400, groups), x)
		large := mustTrace(t, len(x), regression(4000, groups), Options{})
		if large.Cost() > small.Cost() {
			t.Errorf("%d groups: ten times the rows cost %d, up from %d", groups, large.Cost(), small.Cost())
		}
	}
}

func TestEqualRowsAreMerged(t *testing.T) {
	logistic := func(rows int) Function {
		return func(g *Graph, x Vec) Vec {
			g.Loop(rows, func(i int) { g.AddTarget(x.At(0).Add(x.At(1).Scale(float64(i % 7))).Log1pExp().Neg()) })
			return g.Zeros(0)
		}
	}
	small := checkAgainstTape(t, logistic(70), []float64{0.3, -0.2})
	if large := mustTrace(t, 2, logistic(7000), Options{}); large.Cost() != small.Cost() {
		t.Errorf("repeating the rows raised the cost from %d to %d", small.Cost(), large.Cost())
	}
}

func TestLongDataIsTiled(t *testing.T) {
	const rows = fewestTiled + tileLanes + 1
	f := func(g *Graph, x Vec) Vec {
		r := rand.New(rand.NewPCG(9, 9))
		sorted := x.Gather(rows, func(i int) int { return i * x.Len() / rows })
		shuffled := x.Gather(rows, func(int) int { return r.IntN(x.Len()) })
		eta := g.Consts(normals(r, rows*x.Len())).MatVec(rows, x).Add(sorted).Div(shuffled.Exp())
		eta.Exp().Require(0, math.Inf(1), nil)
		g.AddTarget(eta.Log1pExp().Mul(g.Consts(normals(r, rows))))
		kept := sorted.Mul(g.Consts(normals(r, rows))).InvLogit() // read whole, so not tiled
		g.AddTarget(kept.Sub(kept.Sum().Sqrt()).Abs())
		return g.Zeros(0)
	}
	if p := checkAgainstTape(t, f, []float64{0.1, -0.4, 0.3, 0.2}); len(p.code.portions[0].tiles) != 6 {
		t.Errorf("%d tiles, want 6", len(p.code.portions[0].tiles))
	}
}

func TestPortionsOfLongDataMatchTheTape(t *testing.T) {
	const rows = 30000
	f := func(g *Graph, x Vec) Vec {
		r := rand.New(rand.NewPCG(9, 9))
		eta := g.Consts(normals(r, rows)).Mul(x.Gather(rows, func(int) int { return r.IntN(x.Len()) }))
		g.AddTarget(eta.Add(x.At(0).Exp()).Log1pExp())
		return g.Zeros(0)
	}
	if p := checkAgainstTape(t, f, []float64{0.1, -0.4, 0.3, 0.2}); len(p.code.portions) < 2 {
		t.Errorf("%d portions", len(p.code.portions))
	}
}

func TestRowsWithSumsOfTheirOwnMatchTheTape(t *testing.T) {
	const rows = fewestRowLanes + 77
	f := func(g *Graph, x Vec) Vec {
		r, sites := rand.New(rand.NewPCG(9, 9)), make([]Site, 2)
		for range rows {
			terms, sum := g.Concat(g.Const(0), x.At(0), g.Zeros(2)), x.At(1)
			for k := 2; k < 4; k++ {
				g.Enter(&sites[0])
				sum = sum.Add(x.At(k).Scale(r.NormFloat64())).InvLogit()
				terms.Elems()[k] = sum.Elems()[0]
			}
			g.Enter(&sites[1])
			g.AddTarget(terms.LogSumExp().Sub(terms.At(r.IntN(4))))
		}
		return g.Zeros(0)
	}
	if p := checkAgainstTape(t, f, []float64{0.1, -0.4, 0.3, 0.2}); len(p.code.portions) < 8 || len(p.code.initial) > 100 {
		t.Errorf("%d portions, and %d slots outside them", len(p.code.portions), len(p.code.initial))
	}
}

func TestARunningLogSumIsOneBlock(t *testing.T) {
	const terms = 40
	// The widest spread is beyond the range of one exponential.
	for _, spread := range []float64{1, 3000} {
		var traced *Graph
		f := func(g *Graph, x Vec) Vec {
			if g.Recording() {
				traced = g
			}
			r, sum := rand.New(rand.NewPCG(3, 3)), g.Const(math.Inf(-1))
			g.Loop(terms, func(i int) {
				term := x.At(i % x.Len()).Shift(spread * r.NormFloat64())
				if i%2 == 0 {
					sum, term = term, sum
				}
				sum = Map(logAddExp, sum, term)
				g.AddTarget(sum.Scale(float64(i % 3)))
			})
			return g.Zeros(0)
		}
		checkAgainstTape(t, f, []float64{0.1, -0.4, 0.3})
		if !slices.ContainsFunc(traced.nodes, func(n *node) bool { return n.op == opBlock }) {
			t.Errorf("spread %v: the sum stayed a recurrence", spread)
		}
	}
}

func TestSetIntRecomputesWhatDependsOnIt(t *testing.T) {
	const labels = 30
	mixture := func(g *Graph, x Vec) Vec {
		means, previous := x.Slice(0, 3), g.Const(0)
		g.Loop(labels, func(i int) {
			label := x.At(3 + i)
			g.AddTarget(means.Pick(label).Shift(float64(-i)).Square().Log1p().Add(label.Eq(previous)))
			previous = label
		})
		g.AddTarget(x.Slice(3, 3+labels).Sum().Mul(x.At(0)).InvLogit())
		return g.Zeros(0)
	}
	r := rand.New(rand.NewPCG(5, 5))
	x := append(normals(r, 3), make([]float64, labels)...)
	fast := mustTrace(t, len(x), mixture, Options{Ints: labels}).NewMachine()
	slow := mustTrace(t, len(x), mixture, Options{Ints: labels, Slow: true}).NewMachine()
	gradient(t, fast, x, 3)
	gradient(t, slow, x, 3)
	for range 100 {
		i, from, to := r.IntN(labels), float64(r.IntN(3)), float64(r.IntN(3))
		var change [2]float64
		for k, m := range []Machine{fast, slow} {
			before, errBefore := m.SetInt(i, from)
			after, errAfter := m.SetInt(i, to)
			if err := errors.Join(errBefore, errAfter); err != nil {
				t.Fatal(err)
			}
			change[k] = after - before
		}
		if !near(change[0], change[1], 1e-11) {
			t.Fatalf("label %d from %v to %v changes the target by %v, but on the tape by %v", i, from, to, change[0], change[1])
		}
	}
}

func TestRequireRejectsOnBothPaths(t *testing.T) {
	f := func(g *Graph, x Vec) Vec {
		x.Require(0, 1, func(int, float64) string { return "outside" })
		return g.Zeros(0)
	}
	for _, slow := range []bool{false, true} {
		m := mustTrace(t, 2, f, Options{Slow: slow}).NewMachine()
		for _, c := range []struct {
			x  float64
			ok bool
		}{{1, true}, {1.5, false}, {math.NaN(), false}, {0, true}} {
			if _, err := m.Forward([]float64{0.5, c.x}); (err == nil) != c.ok {
				t.Errorf("slow %v, x %v: error %v", slow, c.x, err)
			}
		}
	}
}

func TestATraceOverBudgetIsRefused(t *testing.T) {
	if _, err := Trace(3, regression(1<<30, 1), Options{Limits: Limits{Budget: NewBudget(1 << 20)}}); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v, want ErrTooLarge", err)
	}
}

func TestAGradientAllocatesNothing(t *testing.T) {
	x, grad := normals(rand.New(rand.NewPCG(1, 1)), 6), make([]float64, 6)
	for seed := range uint64(20) {
		m := mustTrace(t, len(x), randomFunction(seed), Options{}).NewMachine()
		allocations := testing.AllocsPerRun(3, func() {
			if _, err := m.Forward(x); err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			m.Reverse(grad, nil)
		})
		if allocations > 0 {
			t.Errorf("seed %d: %v allocations", seed, allocations)
		}
	}
}
