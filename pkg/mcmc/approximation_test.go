package mcmc

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
)

func requireNear(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %v, want %v ± %v", what, got, want, tolerance)
	}
}

func mustClimb(t *testing.T, d Density, opts Options, climb ClimbOptions) Optimum {
	t.Helper()
	top, err := Climb(t.Context(), d, opts, climb)
	if err != nil {
		t.Fatal(err)
	}
	return top
}

// coordinatesOf returns the draws of each coordinate.
func coordinatesOf(a *Approximation, dim int) [][]float64 {
	columns, q := make([][]float64, dim), make([]float64, dim)
	for i := range a.Draws {
		a.Position(q, i)
		for j, x := range q {
			columns[j] = append(columns[j], x)
		}
	}
	return columns
}

func TestClimbFindsTheTopOfANarrowRidge(t *testing.T) {
	top := mustClimb(t, ridge(30, 0.99), Options{Seed: 1}, ClimbOptions{})
	for i, x := range top.Position {
		requireNear(t, "a coordinate", x, float64(i), 1e-5*ridgeSD(i))
	}
	if short := mustClimb(t, ridge(30, 0.99), Options{Seed: 1}, ClimbOptions{MaxSteps: 5}); top.Ending != AtRest || short.Ending != OutOfSteps || short.Steps != 5 {
		t.Errorf("the climbs ended %s, and %s after %d steps", top.Ending, short.Ending, short.Steps)
	}
}

func TestClimbSoftThresholdsUnderALaplacePrior(t *testing.T) {
	observed := func(i int) float64 { return float64(i-10) / 4 }
	lasso := densityOf(20, func(grad, q []float64) (logProb float64) {
		for i, x := range q {
			logProb -= (x-observed(i))*(x-observed(i))/2 + 1.1*math.Abs(x)
			grad[i] = observed(i) - x - math.Copysign(1.1, x)
		}
		return logProb
	})
	for i, x := range mustClimb(t, lasso, Options{Seed: 1}, ClimbOptions{}).Position {
		requireNear(t, "a coefficient", x, math.Copysign(max(0, math.Abs(observed(i))-1.1), observed(i)), 1e-3)
	}
}

func TestADensityWithNoTopIsNotTakenToHaveOne(t *testing.T) {
	rising := densityOf(1, func(grad, q []float64) float64 { grad[0] = 1; return q[0] })
	// One value with its own mean and scale.
	collapsing := densityOf(2, func(grad, q []float64) float64 {
		z := (q[0] - 0.3) * math.Exp(-q[1])
		grad[0], grad[1] = -z*math.Exp(-q[1]), z*z-1
		return -z*z/2 - q[1]
	})
	for _, d := range []Density{rising, collapsing} {
		if top := mustClimb(t, d, Options{Seed: 1}, ClimbOptions{}); top.Ending == AtRest {
			t.Errorf("the climb ended %s at %v", top.Ending, top.Position)
		}
	}
	if best := Highest([]Optimum{{LogProb: 9, Ending: Unbounded}, {LogProb: 1, Ending: AtRest}, {LogProb: 2, Ending: AtRest}}); best != 2 {
		t.Errorf("optimum %d is taken for the best", best)
	}
}

func TestLaplaceIsExactForANormalDensity(t *testing.T) {
	const dim, n = 6, 4000
	d := ridge(dim, 0.9)
	a, err := Laplace(t.Context(), d, mustClimb(t, d, Options{}, ClimbOptions{}).Position, 1, n)
	if err != nil {
		t.Fatal(err)
	}
	columns := coordinatesOf(a, dim)
	logIntegral := dim*math.Log(2*math.Pi)/2 + ((dim-1)*math.Log(0.1)+math.Log(1+(dim-1)*0.9))/2
	for i, column := range columns {
		requireNear(t, "an sd", stat.StdDev(column, nil), ridgeSD(i), 0.05*ridgeSD(i))
		logIntegral += math.Log(ridgeSD(i))
	}
	requireNear(t, "a correlation", stat.Correlation(columns[1], columns[2], nil), 0.9, 0.015)
	requireNear(t, "a log ratio", a.Draws[7].LogProb-a.Draws[7].LogApprox, logIntegral, 1e-4)
	requireNear(t, "Pareto k", a.ParetoK, 0, 0)
}

func TestLaplaceTellsWhenItIsPoorOrImpossible(t *testing.T) {
	cauchy := densityOf(5, func(grad, q []float64) (logProb float64) {
		for i, x := range q {
			grad[i], logProb = -2*x/(1+x*x), logProb-math.Log1p(x*x)
		}
		return logProb
	})
	if a, err := Laplace(t.Context(), cauchy, make([]float64, 5), 1, 20_000); err != nil || a.ParetoK < 0.6 {
		t.Errorf("Cauchy tails give %+v, %v", a.ParetoK, err)
	}
	level := densityOf(2, func(grad, q []float64) float64 {
		grad[0], grad[1] = -q[0]-q[1], -q[0]-q[1]
		return -(q[0] + q[1]) * (q[0] + q[1]) / 2
	})
	if _, err := Laplace(t.Context(), level, []float64{1, -1}, 1, 10); !errors.Is(err, errNoPeak) {
		t.Errorf("a level ridge gives %v", err)
	}
}

func pathfinder(t *testing.T, d Density, starts ...Options) *Approximation {
	t.Helper()
	var paths []*Path
	for i, opts := range starts {
		opts.Seed, opts.Chain = 1, i
		path, err := FindPath(t.Context(), d, opts, ClimbOptions{}, 2000)
		if err != nil {
			t.Fatal(err)
		}
		paths = append(paths, path)
	}
	a, err := MixPaths(t.Context(), paths, 4000)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func TestPathfinderRecoversACorrelatedNormal(t *testing.T) {
	a := pathfinder(t, ridge(3, 0.8), make([]Options, 4)...)
	columns := coordinatesOf(a, 3)
	for i, column := range columns {
		requireNear(t, "a mean", stat.Mean(column, nil), float64(i), 0.15*ridgeSD(i))
		requireNear(t, "an sd", stat.StdDev(column, nil), ridgeSD(i), 0.12*ridgeSD(i))
	}
	requireNear(t, "a correlation", stat.Correlation(columns[0], columns[1], nil), 0.8, 0.06)
	requireNear(t, "the sd from the very top", stat.StdDev(coordinatesOf(pathfinder(t, standardNormal(2), Options{Init: []float64{0, 0}}), 2)[0], nil), 1, 0.06)
}

func TestPathfinderWeighsModesByMassAndNotByPaths(t *testing.T) {
	low, high := Options{Init: []float64{-7, -5}}, Options{Init: []float64{5, 7}}
	a := pathfinder(t, bumps(2, bump{0.3, -6, 1}, bump{0.7, 6, 0.5}), low, low, low, high)
	first := coordinatesOf(a, 2)[0]
	above := slices.DeleteFunc(slices.Clone(first), func(x float64) bool { return x < 0 })
	requireNear(t, "the mass of the narrow mode", float64(len(above))/float64(len(first)), 0.7, 0.03)
}

func TestAClimbStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, climbErr := Climb(ctx, standardNormal(2), Options{}, ClimbOptions{})
	_, pathErr := FindPath(ctx, standardNormal(2), Options{}, ClimbOptions{}, 10)
	if !errors.Is(climbErr, context.Canceled) || !errors.Is(pathErr, context.Canceled) {
		t.Errorf("got %v and %v", climbErr, pathErr)
	}
}

func TestAGivenMetricIsKeptAndReadBack(t *testing.T) {
	given := []float64{4, 1, 1, 2}
	c := newChain(t, standardNormal(2), Options{Metric: Fixed, InverseMetric: given, Warmup: 100})
	for c.Draws() == 0 {
		step(t, c)
	}
	state, _ := c.MarshalBinary()
	rows, err := InverseMetric(state)
	for i, x := range slices.Concat(rows...) {
		requireNear(t, "an entry", x, given[i], 1e-6)
	}
	if err != nil || len(rows) != 2 {
		t.Fatal(rows, err)
	}
	for _, bad := range [][]float64{{1, -1}, {1, 2, 2, 1}, {1, 0, 0.5, 1}, {1, 1, 1}} {
		if _, err := NewChain(standardNormal(2), Options{InverseMetric: bad}); err == nil {
			t.Errorf("%v is accepted", bad)
		}
	}
}
