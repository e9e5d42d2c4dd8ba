package special

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// randomPassage ranges far beyond what data would ask for.
func randomPassage(r *rand.Rand) passage {
	logUniform := func(lo, hi float64) float64 { return lo * math.Pow(hi/lo, r.Float64()) }
	p := passage{time: logUniform(1e-3, 20), distance: 0.001 + 0.998*r.Float64(), drift: r.NormFloat64() * logUniform(0.1, 30)}
	p.driftSD = logUniform(0.01, 10)
	p.distanceRange, p.delayRange = 2*r.Float64()*min(p.distance, 1-p.distance), logUniform(1e-4, 3)
	return p
}

func near(got, want, tolerance float64) bool {
	return math.Abs(got-want) <= tolerance*max(1, math.Abs(want))
}

// Whatever the delay, the two tails make up the chance of the boundary, which the gambler's ruin gives.
func TestPassageTailsAddUp(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		p := randomPassage(r)
		p.driftSD, p.distanceRange = 0, 0
		v := math.Abs(p.drift)
		want := math.Log(math.Expm1(-2*v*(1-p.distance))/math.Expm1(-2*v)) + 2*min(0, p.drift)*p.distance
		if got := p.before().plus(p.after()).log; !near(got, want, 1e-10) {
			t.Fatalf("%+v: the tails add up to %v, want %v", p, got, want)
		}
	}
}

// With every variability, one boundary or the other is reached.
func TestPassageEnds(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for range 30 {
		p := randomPassage(r)
		other := p
		other.distance, other.drift = 1-p.distance, -p.drift
		if got := p.before().plus(p.after()).plus(other.before()).plus(other.after()).log; !near(got, 0, 1e-9) {
			t.Fatalf("%+v: the log of the whole mass is %v", p, got)
		}
	}
}

func TestPassageSeriesEqualQuadrature(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	for range 500 {
		p := randomPassage(r)
		p.driftSD, p.distanceRange, p.delayRange = 0, 0, 0
		for _, pair := range [][2]logMass{{p.before(), p.overTimes(0, p.time)}, {p.after(), p.overTimes(p.time, p.time+10)}} {
			got, want := pair[0], pair[1]
			if !near(got.log, want.log, 1e-9) || !slices.EqualFunc(got.slopes[:], want.slopes[:], func(a, b float64) bool { return near(a, b, 1e-6) }) {
				t.Fatalf("%+v: got %v, want %v", p, got, want)
			}
		}
	}
}

func TestPassageSlopes(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	for name, f := range map[string]func(passage) logMass{"at": passage.at, "before": passage.before, "after": passage.after} {
		for range 8 {
			p := randomPassage(r)
			slopes := f(p).slopes
			for i, x := range []*float64{&p.time, &p.distance, &p.drift, &p.driftSD, &p.distanceRange, &p.delayRange} {
				const h = 1e-5
				at := *x
				*x = at * (1 + h)
				above := f(p).log
				*x = at * (1 - h)
				below := f(p).log
				*x = at
				if got, want := at*slopes[i], (above-below)/(2*h); !near(got, want, 1e-5) {
					t.Errorf("%s, %+v: the slope in the log of field %d is %v, want %v", name, p, i, got, want)
				}
			}
		}
	}
}
