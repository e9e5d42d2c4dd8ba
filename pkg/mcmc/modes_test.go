package mcmc

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/bayesq/bayesq/internal/vec"
)

// bump is a round normal density about (centre, ..., centre), of some mass.
type bump struct{ mass, centre, sd float64 }

func bumps(dim int, parts ...bump) *funcDensity {
	logs := make([]float64, len(parts))
	return densityOf(dim, func(grad, q []float64) float64 {
		total := math.Inf(-1)
		for k, b := range parts {
			logs[k] = vec.Log(b.mass) - float64(dim)*vec.Log(b.sd)
			for _, x := range q {
				logs[k] -= (x - b.centre) * (x - b.centre) / (2 * b.sd * b.sd)
			}
			total, _, _ = vec.LogSumExp(total, logs[k])
		}
		clear(grad)
		for k, b := range parts {
			share := vec.Exp(logs[k] - total)
			for i, x := range q {
				grad[i] += share * (b.centre - x) / (b.sd * b.sd)
			}
		}
		return total
	})
}

// shells are two thin spheres of radius 2 about ±3.5 on the first axis. The positive one has 0.7 of the mass.
func shells(dim int) *funcDensity {
	return densityOf(dim, func(grad, q []float64) float64 {
		copy(grad, q)
		grad[0] -= math.Copysign(3.5, q[0])
		radius := math.Sqrt(vec.Dot(grad, grad))
		vec.MulScalar(grad, grad, (2-radius)/0.01/radius)
		return vec.Log(0.5+math.Copysign(0.2, q[0])) - (radius-2)*(radius-2)/0.02
	})
}

// skewedTwins has log-gamma coordinates, far from normal, which are mirrored where the first is negative.
// The positive side has 0.25 of the mass.
func skewedTwins(dim int) *funcDensity {
	return densityOf(dim, func(grad, q []float64) float64 {
		side := math.Copysign(1, q[0])
		logProb := vec.Log(0.5-0.25*side) - (q[0]-8*side)*(q[0]-8*side)/2
		grad[0] = 8*side - q[0]
		for i := 1; i < dim; i++ {
			logProb += side*q[i] - vec.Exp(side*q[i])
			grad[i] = side * (1 - vec.Exp(side*q[i]))
		}
		return logProb
	})
}

// parity has a real near 6 k and two integers k that all but always agree, so that no single step leads
// from one mode to the other. k = 1 has 0.8 of the mass.
type parity struct {
	k [2]int
	x float64
}

func (*parity) Dim() int                { return 1 }
func (*parity) NumInts() int            { return 2 }
func (*parity) IntRange(int) (int, int) { return 0, 1 }
func (p *parity) SetInts(z []int)       { copy(p.k[:], z) }

func (p *parity) LogProb(grad, q []float64) (float64, error) {
	p.x = q[0]
	if grad != nil {
		grad[0] = 6*float64(p.k[0]) - p.x
	}
	return p.IntLogProb(0, p.k[0]), nil
}

func (p *parity) IntLogProb(i, value int) float64 {
	p.k[i] = value
	k := float64(p.k[0])
	return vec.Log(0.2+0.6*k) - (p.x-6*k)*(p.x-6*k)/2 - 30*float64(p.k[0]^p.k[1])
}

func findModes(t *testing.T, d Density, seed uint64, temper bool) *Landscape {
	t.Helper()
	found, err := FindModes(t.Context(), d, Options{Seed: seed}, temper)
	if err != nil {
		t.Fatal(err)
	}
	// A job's tours get it as JSON.
	text, err := json.Marshal(found)
	land := new(Landscape)
	if err != nil || json.Unmarshal(text, land) != nil {
		t.Fatalf("the landscape does not survive JSON: %v", err)
	}
	return land
}

// tourMean summarises a function of the draws of four tours.
func tourMean(t *testing.T, d Density, land *Landscape, draws int, f func(*Tour) float64) Summary {
	t.Helper()
	chains := make([][]float64, 4)
	for i := range chains {
		tour, err := NewTour(d, land, Options{Seed: 1, Chain: i})
		for err == nil && tour.Draws() < draws {
			_, err = tour.Step()
			if tour.Draws() > 0 {
				chains[i] = append(chains[i], f(tour))
			}
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return new(Summarizer).Summarize(chains)
}

func firstAbove(level float64) func(*Tour) float64 {
	return func(tour *Tour) float64 { return max(0, math.Copysign(1, tour.Position()[0]-level)) }
}

func requireMean(t *testing.T, got Summary, want, mostError float64) {
	t.Helper()
	t.Logf("%.4f ± %.4f for %.4f", got.Mean, got.MCSE, want)
	if !(math.Abs(got.Mean-want) <= 4*got.MCSE && got.MCSE < mostError) {
		t.Errorf("the mean is %.4f ± %.4f, want %.4f within %v", got.Mean, got.MCSE, want, mostError)
	}
}

func TestModesGetTheirMass(t *testing.T) {
	for name, c := range map[string]struct {
		density     Density
		level, mass float64 // the mass where the first coordinate is above the level
	}{
		"a far mode, with no prior to draw from": {bumps(1, bump{0.6, -1, 0.1}, bump{0.4, 70, 0.1}), 30, 0.4},
		"narrow beside wide":                     {bumps(12, bump{0.7, -1, 0.6}, bump{0.3, 2, 0.3}), 1, 0.3},
		"a spike on a slope":                     {bumps(2, bump{0.5, 0, 1}, bump{0.5, 1.5, 0.1}), 1.2, 0.5*0.99865 + 0.5*0.11507},
		"shells":                                 {shells(6), 0, 0.7},
		"skewed twins":                           {skewedTwins(20), 0, 0.25},
		"integers":                               {new(parity), 3, 0.8 - 0.6*0.00135},
	} {
		t.Run(name, func(t *testing.T) {
			land := findModes(t, c.density, 1, false)
			t.Logf("%d climbs, %d evaluations", land.Climbs, land.Evaluations)
			if len(land.Modes) != 2 || !land.Tempered {
				t.Errorf("found %d modes, tempered %v; want to temper between 2", len(land.Modes), land.Tempered)
			}
			requireMean(t, tourMean(t, c.density, land, 600, firstAbove(c.level)), c.mass, 0.04)
		})
	}
}

func TestTemperingKeepsTheShapeOfAMode(t *testing.T) {
	const eulerGamma = 0.5772156649
	d := skewedTwins(5)
	got := tourMean(t, d, findModes(t, d, 1, false), 2000, func(tour *Tour) float64 {
		return math.Copysign(1, tour.Position()[0]) * vec.Sum(tour.Position()[1:]) / 4
	})
	requireMean(t, got, -eulerGamma, 0.015)
}

func TestTemperingReachesAModeThatTheSearchMissed(t *testing.T) {
	d := bumps(2, bump{0.6, 0, 0.3}, bump{0.4, 4, 0.1})
	land := findModes(t, bumps(2, bump{1, 0, 0.3}), 1, true)
	requireMean(t, tourMean(t, d, land, 3000, firstAbove(2)), 0.4, 0.1)
	requireMean(t, tourMean(t, d, land, 3000, func(tour *Tour) float64 { return float64(-tour.Mode()) }), 0.4, 0.1)
}

func TestTemperingCorrectsWrongMasses(t *testing.T) {
	d := bumps(3, bump{0.7, -3, 0.5}, bump{0.3, 3, 0.5})
	land := findModes(t, d, 1, false)
	land.Modes[0].Mass, land.Modes[1].Mass = 1e-4, 1
	requireMean(t, tourMean(t, d, land, 1000, firstAbove(0)), 0.3, 0.03)
}

func TestTheSearchFindsOneNarrowModeAmongHundreds(t *testing.T) {
	const top = 3.3
	d := densityOf(1, func(grad, q []float64) float64 {
		x := q[0] - top
		sin, cos := vec.SinCos(100 * x)
		spike := 40 * vec.Exp(-x*x/2e-4)
		grad[0] = -500*sin - spike*x/1e-4 - q[0]/25
		return 5*cos + spike - q[0]*q[0]/50
	})
	for seed := range uint64(3) {
		land := findModes(t, d, seed, false)
		if len(land.Modes) != 1 || land.Tempered || math.Abs(land.Modes[0].Position[0]-top) > 1e-3 {
			t.Fatalf("seed %d: %d modes, the first at %v; want one at %v", seed, len(land.Modes), land.Modes[0].Position, top)
		}
		requireMean(t, tourMean(t, d, land, 200, func(tour *Tour) float64 { return tour.Position()[0] }), top, 1e-3)
	}
}

func TestOneModeCostsLittleAndIsNotTempered(t *testing.T) {
	banana := densityOf(2, func(grad, q []float64) float64 {
		off := q[1] - q[0]*q[0]
		grad[0], grad[1] = 8*off*q[0]-q[0], -4*off
		return -2*off*off - q[0]*q[0]/2
	})
	kink := densityOf(3, func(grad, q []float64) (logProb float64) {
		for i, x := range q {
			grad[i], logProb = -math.Copysign(1, x), logProb-math.Abs(x)
		}
		return logProb
	})
	shift, _, _ := simulateShift(rand.New(rand.NewPCG(1, 1)), 1000)
	for name, d := range map[string]Density{"ridge": ridge(10, 0.95), "large": ridge(100, 0.5), "banana": banana, "kink": kink, "integer": shift} {
		most := int64(7000)
		if name == "integer" {
			most *= 3 // most of them only of the terms that hold the integer
		}
		if land := findModes(t, d, 1, false); len(land.Modes) != 1 || land.Tempered || land.Evaluations > most {
			t.Errorf("%s: %d modes after %d evaluations, tempered %v", name, len(land.Modes), land.Evaluations, land.Tempered)
		}
	}
}

func TestADensityWithNoTopIsLeftToPlainChains(t *testing.T) {
	slope := densityOf(1, func(grad, q []float64) float64 { grad[0] = 1; return q[0] })
	if land := findModes(t, slope, 1, false); len(land.Modes) != 0 || land.Tempered {
		t.Errorf("found %d modes, tempered %v", len(land.Modes), land.Tempered)
	}
}

// clusters is the density of some means, each of which lies near one of 0, 5, 10 and so on, in any order.
type clusters struct{ *funcDensity }

func newClusters(count int) clusters {
	return clusters{densityOf(count, func(grad, q []float64) (logProb float64) {
		sorted := slices.Sorted(slices.Values(q))
		for i, x := range q {
			grad[i] = 4 * (5*float64(slices.Index(sorted, x)) - x)
			logProb -= grad[i] * grad[i] / 8
		}
		return logProb
	})}
}

func (c clusters) NumLabels() int                          { return c.dim }
func (clusters) SwapLabels(q []float64, _ []int, i, j int) { q[i], q[j] = q[j], q[i] }

func TestRelabellingsAreOneModeAndAreAllVisited(t *testing.T) {
	for _, temper := range []bool{false, true} {
		d := newClusters(8)
		land := findModes(t, d, 1, temper)
		if len(land.Modes) != 1 || land.Tempered != temper || land.Labels.Orders() != 40320 {
			t.Fatalf("%d modes in %v labellings, tempered %v", len(land.Modes), land.Labels.Orders(), land.Tempered)
		}
		requireMean(t, tourMean(t, d, land, 300, firstAbove(32.5)), 1.0/8, 0.02)
		requireMean(t, tourMean(t, d, land, 300, func(tour *Tour) float64 { return float64(tour.Labelling()) }), 40319.0/2, 500)
	}
}

func TestATourResumesExactlyAtEveryIteration(t *testing.T) {
	for _, d := range []Density{shells(2), new(parity), newClusters(3)} {
		land, opts := findModes(t, d, 1, true), Options{Seed: 2, Chain: 3, Warmup: 40}
		whole, _ := NewTour(d, land, opts)
		broken, _ := NewTour(d, land, opts)
		for i := range 60 {
			state, err := broken.MarshalBinary()
			if err == nil {
				broken, err = ResumeTour(d, land, opts, state)
			}
			if err != nil {
				t.Fatal(err)
			}
			want, _ := whole.Step()
			got, _ := broken.Step()
			if got != want || !slices.Equal(broken.Position(), whole.Position()) || !slices.Equal(broken.Ints(), whole.Ints()) || broken.Evaluations() != whole.Evaluations() {
				t.Fatalf("%T, iteration %d: %+v at %v after resuming, want %+v at %v", d, i, got, broken.Position(), want, whole.Position())
			}
		}
	}
}

func TestATourRefusesTheLandscapeOfAnotherDensity(t *testing.T) {
	if _, err := NewTour(shells(3), findModes(t, shells(2), 1, false), Options{}); err == nil {
		t.Error("no error")
	}
}
