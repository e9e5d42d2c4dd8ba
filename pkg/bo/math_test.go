package bo

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance*max(1, math.Abs(want))) {
		t.Errorf("%s = %.12g, want %.12g", what, got, want)
	}
}

func checkGradient(t *testing.T, what string, eval func(grad, x []float64) float64, x []float64) {
	t.Helper()
	grad, spare := make([]float64, len(x)), make([]float64, len(x))
	eval(grad, x)
	value := func(x []float64) float64 { return eval(spare, x) }
	for i, want := range fd.Gradient(nil, value, x, &fd.Settings{Formula: fd.Central, Step: 1e-5}) {
		near(t, what, grad[i], want, 1e-5)
	}
}

// sampleData returns unit losses at points of a float, an int and an unordered choice.
func sampleData(n int) (e *embedding, points [][]float64, losses []float64) {
	space := Space{{Type: Float, High: 1}, {Type: Int, High: 9}, {Type: Choice, Values: []string{"a", "b", "c"}}}
	random := rand.New(rand.NewPCG(1, 2))
	for range n {
		u := []float64{random.Float64(), random.Float64(), random.Float64()}
		space.snapUnit(u)
		points, losses = append(points, u), append(losses, math.Exp(math.Sin(5*u[0])+u[1]*u[2])+random.NormFloat64()/10)
	}
	return newEmbedding(newDomain(space)), points, newLossScale(losses).toUnit(losses)
}

var sampleHyper = hyper{-1, -0.3, 0.4, 0.2, -4, 1.5}

func TestProcessAgreesWithADenseSolve(t *testing.T) {
	const n = 30
	e, points, y := sampleData(n + 3)
	h := sampleHyper
	k := func(a, b []float64) float64 {
		d0, d1 := (a[0]-b[0])/math.Exp(h[0]), (a[1]-b[1])/math.Exp(h[1])
		r2 := d0*d0 + d1*d1
		if a[2] != b[2] {
			r2 += math.Exp(-2 * h[2])
		}
		return math.Exp(h[3]) * (1 + math.Sqrt(5*r2) + 5*r2/3) * math.Exp(-math.Sqrt(5*r2))
	}
	cov := mat.NewDense(n, n, nil)
	cov.Apply(func(i, j int, _ float64) float64 {
		if i == j {
			return math.Exp(h[3]) + math.Exp(h[4])
		}
		return k(points[i], points[j])
	}, cov)
	if err := cov.Inverse(cov); err != nil {
		t.Fatal(err)
	}
	ones, values := mat.NewVecDense(n, slices.Repeat([]float64{1}, n)), mat.NewVecDense(n, slices.Clone(y[:n]))
	mean := mat.Inner(ones, cov, values) / mat.Inner(ones, cov, ones)
	values.AddScaledVec(values, -mean, ones)

	g := newGP(e, h, points[:n], y[:n])
	withRunning := newGP(e, h, points, y[:n])
	for q, got := range g.predict(e.matrix(points[n:])) {
		across := mat.NewVecDense(n, nil)
		for i := range n {
			across.SetVec(i, k(points[i], points[n+q]))
		}
		near(t, "mean", got.mean, mean+mat.Inner(across, cov, values), 1e-9)
		near(t, "variance", got.sd*got.sd, math.Exp(h[3])-mat.Inner(across, cov, across), 1e-9)

		running := withRunning.predict(e.matrix(points[n:]))[q]
		near(t, "mean at a running trial", running.mean, got.mean, 1e-9)
		near(t, "sd at a running trial", running.sd, 0, 0.01)
	}
}

func TestScoresMatchTheirDefinitions(t *testing.T) {
	const best = 0.3
	for _, b := range []belief{{0, 1}, {1, 0.2}, {-2, 0.5}} {
		normal := distuv.Normal{Mu: b.mean, Sigma: b.sd}
		gain := quad.Fixed(func(f float64) float64 { return (best - f) * normal.Prob(f) }, b.mean-12*b.sd, best, 200, nil, 0)
		ei, _, _ := logExpectedImprovement(best)(b)
		pi, _, _ := logProbabilityBelow(best)(b)
		bound, _, _ := optimism(2)(b)
		near(t, "log EI", ei, math.Log(gain), 1e-9)
		near(t, "log PI", pi, math.Log(normal.CDF(best)), 1e-9)
		near(t, "confidence bound", -bound, b.mean-2*b.sd, 0)
	}
	// z, log Φ(z) and log(φ(z) + zΦ(z)), from mpmath 1.4.1.
	for _, row := range [][3]float64{
		{-1000, -500007.826694812, -500014.734452091}, {-40, -804.608442013754, -808.29856835662},
		{-5.01, -15.1169118006404, -16.7979663277395}, {-4.99, -15.0131817176893, -16.6907299967959},
		{3, -0.00135080996474819, 1.09873966532771},
	} {
		for i, f := range []func(float64) (float64, float64){logNormalCDF, logUnitGain} {
			value, _ := f(row[0])
			near(t, "tail", value, row[i+1], 1e-12)
			checkGradient(t, "tail's slope", func(grad, z []float64) (value float64) {
				value, grad[0] = f(z[0])
				return value
			}, row[:1])
		}
	}
}

func TestGradientsMatchFiniteDifferences(t *testing.T) {
	e, points, losses := sampleData(25)
	ev := newEvidence(e, points, losses)
	for _, bend := range []float64{-1, 0.01, 3} {
		checkGradient(t, "evidence", ev.logDensity, append(slices.Clone(sampleHyper[:5]), bend))
	}
	density := &hyperDensity{evidence: ev, at: slices.Clone(sampleHyper), grad: make(hyper, len(sampleHyper))}
	checkGradient(t, "sampled density", func(grad, q []float64) float64 {
		value, _ := density.LogProb(grad, q)
		return value
	}, []float64{-0.2, 0.1, 0.3, 0, 0.5})

	processes := []*gp{newGP(e, sampleHyper, points, losses[:22]), newGP(e, sampleHyper.doubtful(), points, losses[:22])}
	for _, a := range []Acquisition{ExpectedImprovement, ProbabilityOfImprovement, ConfidenceBound} {
		s := search{acquisition: a.criterion(processes, func(g *gp) float64 { return slices.Min(g.fitted) }, 2)}
		u := []float64{0.83, 0.41, 0.5}
		checkGradient(t, string(a), s.rate, u)
		screened := []float64{0}
		s.acquisition.addAll(screened, e.matrix([][]float64{u}))
		near(t, "screened rating", screened[0], s.rate(nil, u), 1e-9)
	}
}

// A single value says nothing of a lengthscale.
func TestSampledLengthscaleFollowsItsPriorWhenDataAreSilent(t *testing.T) {
	ev := newEvidence(newEmbedding(newDomain(Space{{Type: Float, High: 1}})), [][]float64{{0.5}}, []float64{0})
	var lengths []float64
	for seed := range uint64(60) {
		draws, err := ev.sample(ev.mode(nil), seed)
		if err != nil {
			t.Fatal(err)
		}
		for _, h := range draws {
			lengths = append(lengths, h[0])
		}
	}
	mean, sd := stat.MeanStdDev(lengths, nil)
	near(t, "mean", mean, ev.priors[0].mean, 0.2)
	near(t, "sd", sd, ev.priors[0].sd, 0.15)
}

func TestSobol(t *testing.T) {
	axes := []int{0, 1, 2, 7, 19, 52, 99}
	// Coordinates times 1024, from SciPy 1.18.1.
	for index, want := range map[uint32][]uint32{
		5: {896, 896, 128, 384, 640, 640, 384}, 300: {374, 46, 294, 926, 594, 618, 278}, 1023: {1, 771, 627, 633, 327, 675, 543},
	} {
		for i, axis := range axes {
			if got := sobolDigits(index, axis) >> 22; got != want[i] {
				t.Errorf("point %d, axis %d = %d, want %d", index, axis, got, want[i])
			}
		}
	}
	cells, firsts := make(map[[2]int]bool), make(map[[2]int]bool)
	for i := range 64 {
		u := sobolPoint(uint32(i), 2, 7)
		cells[[2]int{int(8 * u[0]), int(8 * u[1])}] = true
		u = sobolPoint(0, 2, uint64(i))
		firsts[[2]int{int(3 * u[0]), int(3 * u[1])}] = true
	}
	if len(cells) != 64 || len(firsts) != 9 {
		t.Errorf("64 scrambled points fill %d of 64 cells, and the first points of 64 seeds %d of 9", len(cells), len(firsts))
	}
}
