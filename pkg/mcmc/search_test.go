package mcmc

import (
	"math"
	"testing"

	"github.com/bayesq/bayesq/internal/vec"
)

// bumpMixture offers its bumps as components.
type bumpMixture struct {
	*funcDensity
	parts []bump
}

func (m bumpMixture) Components() (components []Density) {
	for _, part := range m.parts {
		components = append(components, bumps(m.dim, part))
	}
	return components
}

func TestTheComponentsOfAMixtureShowAModeThatNoStartFallsIn(t *testing.T) {
	for name, parts := range map[string][]bump{
		"beside the wide one": {{0.7, -1, 2}, {0.3, 2.5, 0.002}},
		"on top of it":        {{0.7, 0.5, 2}, {0.3, 0.5, 0.002}},
	} {
		t.Run(name, func(t *testing.T) {
			d := bumpMixture{bumps(12, parts...), parts}
			land := findModes(t, d, 1, false)
			if len(land.Modes) != 2 {
				t.Fatalf("found %d modes", len(land.Modes))
			}
			requireMean(t, tourMean(t, d, land, 300, func(tour *Tour) float64 {
				q := tour.Position()
				return max(0, math.Copysign(1, 0.1-math.Abs(q[0]-q[1])-math.Abs(q[2]-q[3])))
			}), 0.3, 0.03)
		})
	}
}

func TestASecondRootIsFoundAmongManyCorrelatedCoordinates(t *testing.T) {
	const dim = 80
	rest := ridge(dim-1, 0.99)
	d := densityOf(dim, func(grad, q []float64) float64 {
		logProb, _ := rest.LogProb(grad[1:], q[1:])
		miss := (q[0] + 1) * (q[0] - 90) / 50
		grad[0] = -miss * (2*q[0] - 89) / 50
		return logProb - miss*miss/2
	})
	for seed := range uint64(3) {
		found, err := Glance(t.Context(), d, Options{Seed: seed})
		if err != nil || len(found.Peaks) != 2 || math.Abs(found.Peaks[0].Position[0]+found.Peaks[1].Position[0]-89) > 0.01 {
			t.Errorf("seed %d: %d peaks, %v", seed, len(found.Peaks), err)
		}
	}
}

// lopsided claims labels, though one mode of its has no relabelled copy.
type lopsided struct{ *funcDensity }

func (lopsided) NumLabels() int                            { return 2 }
func (lopsided) SwapLabels(q []float64, _ []int, i, j int) { q[i], q[j] = q[j], q[i] }

func TestLabelsThatOneModeLacksAreDropped(t *testing.T) {
	centres := [][]float64{{-1, 1}, {1, -1}, {9, 4}}
	d := lopsided{densityOf(2, func(grad, q []float64) float64 {
		best, off := math.Inf(-1), make([]float64, 2)
		for _, centre := range centres {
			vec.Sub(off, centre, q)
			if logProb := -8 * vec.Dot(off, off); logProb > best {
				best = logProb
				vec.MulScalar(grad, off, 16)
			}
		}
		return best
	})}
	land := findModes(t, d, 1, false)
	requireMean(t, tourMean(t, d, land, 300, firstAbove(6)), 1.0/3, 0.03)
}

func TestTheNeckOfAFunnelIsNoMode(t *testing.T) {
	// Eight schools as written, in a density that does not declare its effects.
	y := []float64{28, 8, -3, 7, -1, 1, 18, 12}
	d := densityOf(10, func(grad, q []float64) float64 {
		mu, tau := q[0], vec.Exp(q[1])
		logProb := -mu*mu/50 - tau*tau/50 - 7*q[1]
		grad[0], grad[1] = -mu/25, -tau*tau/25-7
		for j, theta := range q[2:] {
			z := (theta - mu) / tau
			logProb -= z*z/2 + (y[j]-theta)*(y[j]-theta)/288
			grad[0], grad[1], grad[2+j] = grad[0]+z/tau, grad[1]+z*z, (y[j]-theta)/144-z/tau
		}
		return logProb
	})
	for seed := range uint64(4) {
		if land := findModes(t, d, seed, false); len(land.Modes) != 0 || land.Evaluations > 30000 {
			t.Errorf("seed %d: %d modes after %d evaluations", seed, len(land.Modes), land.Evaluations)
		}
	}
}

func TestIrregularModesOfManyDimensionsGetPlainChainsInEach(t *testing.T) {
	const dim = 1000
	d, opts := skewedTwins(dim), Options{Seed: 1}
	var found Search
	for _, side := range []float64{-8, 8} {
		top := make([]float64, dim)
		top[0] = side
		found.Peaks = append(found.Peaks, Peak{Position: top})
	}
	land, err := Survey(t.Context(), d, opts, false, []Search{found})
	if err != nil || land.Tempered || len(land.Modes) != 2 {
		t.Fatalf("%d modes, tempered %v: %v", len(land.Modes), land.Tempered, err)
	}
	product := 1.0
	for opts.Chain = 1; opts.Chain <= 2; opts.Chain++ {
		tour, err := NewTour(d, land, opts)
		if err != nil {
			t.Fatal(err)
		}
		product *= tour.Position()[0]
	}
	if product > 0 {
		t.Error("both chains start in one mode")
	}
}

func TestThePatchOfOneRingDoesNotSwallowTheNext(t *testing.T) {
	// Bounds squeeze the outer side of each ring, so that its patch has room to spare on the inner.
	rings, x := shells(2), make([]float64, 2)
	d := densityOf(2, func(grad, q []float64) float64 {
		for i := range x {
			x[i] = 12*vec.InvLogit(q[i]) - 6
		}
		logProb, _ := rings.LogProb(grad, x)
		for i := range x {
			slope := (36 - x[i]*x[i]) / 12
			grad[i], logProb = grad[i]*slope-x[i]/6, logProb+vec.Log(slope)
		}
		return logProb
	})
	for seed := range uint64(40) {
		land, _, err := FindOneMode(t.Context(), d, Options{Seed: seed})
		if land != nil || err != nil {
			t.Errorf("seed %d found only one mode: %v", seed, err)
		}
	}
}
