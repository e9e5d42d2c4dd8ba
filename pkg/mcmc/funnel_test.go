package mcmc

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/bayesq/bayesq/internal/vec"
)

// effects has s ~ normal(0, 2) in coordinate 0, and in each of the others x ~ normal(centre, exp(power s)),
// observed as y ~ normal(x, 1). The observations leave room for a scale near 0.
type effects struct {
	groups        int
	centre, power float64
}

var twelveEffects = effects{groups: 12, centre: 3, power: 1}

func (e effects) observed(i int) float64 { return e.centre + float64(0.9*float64(i%5-2)) }

func (e effects) density() *funcDensity {
	return densityOf(1+e.groups, func(grad, q []float64) float64 {
		logScale := float64(e.power * q[0])
		precision, logProb := vec.Exp(-2*logScale), float64(-q[0]*q[0]/8)
		grad[0] = -q[0] / 4
		for i := 1; i <= e.groups; i++ {
			pull, miss := float64(precision*(q[i]-e.centre)), e.observed(i)-q[i]
			square := float64(pull * (q[i] - e.centre))
			logProb -= logScale + float64((square+float64(miss*miss))/2)
			grad[0], grad[i] = grad[0]+float64(e.power*(square-1)), miss-pull
		}
		return logProb
	})
}

// exact returns the moments of s and of the first effect, by quadrature with the effects integrated out.
func (e effects) exact() (mean, sd [2]float64) {
	var neck, effect, spread, weights []float64
	for s := -14.0; s < 14; s += 0.01 {
		variance, logWeight := math.Exp(2*e.power*s), -s*s/8
		for i := 1; i <= e.groups; i++ {
			logWeight -= (math.Log1p(variance) + math.Pow(e.observed(i)-e.centre, 2)/(1+variance)) / 2
		}
		trust := variance / (1 + variance)
		neck, weights = append(neck, s), append(weights, math.Exp(logWeight))
		effect, spread = append(effect, e.centre+trust*(e.observed(1)-e.centre)), append(spread, trust)
	}
	mean[0], sd[0] = stat.PopMeanStdDev(neck, weights)
	mean[1], sd[1] = stat.PopMeanStdDev(effect, weights)
	sd[1] = math.Sqrt(sd[1]*sd[1] + stat.Mean(spread, weights))
	return mean, sd
}

func TestFunnelsAreSampledExactly(t *testing.T) {
	// The neck as the logarithm of a scale, of a variance and of a precision.
	for _, e := range []effects{twelveEffects, {40, 0, 1}, {12, -1, 0.5}, {300, 0, -0.5}} {
		for _, sampler := range []Sampler{NUTS, HMC} {
			t.Run(fmt.Sprint(e, sampler), func(t *testing.T) {
				summaries, _ := summarise(t, e.density(), Options{Seed: 9, Sampler: sampler}, 4000)
				mean, sd := e.exact()
				for i := range mean {
					checkMoments(t, summaries[i], mean[i], sd[i])
				}
			})
		}
	}
}

func TestAFunnelIsReportedInTheDensitysCoordinates(t *testing.T) {
	d := twelveEffects.density()
	c := newChain(t, d, Options{Seed: 10})
	for c.Draws() < 500 {
		stats := step(t, c)
		if want, _ := d.LogProb(nil, c.Position()); !(math.Abs(stats.LogProb-want) < 1e-9) {
			t.Fatalf("the log density is given as %v, want %v", stats.LogProb, want)
		}
		// Given s, each effect has the precision 1 + exp(-2s).
		want := -float64(twelveEffects.groups) * math.Log1p(math.Exp(-2*c.Position()[0])) / 2
		if c.Draws() > 0 && (stats.Divergent || !(math.Abs(stats.LogJacobian-want) < 1e-6)) {
			t.Fatalf("%+v, want no divergence and a Jacobian of %v", stats, want)
		}
	}
}

func TestOnlyTheAutomaticMetricFollowsFunnels(t *testing.T) {
	for _, test := range []struct {
		density Density
		opts    Options
		want    int
	}{
		{twelveEffects.density(), Options{}, 1},
		{twelveEffects.density(), Options{Warmup: 1000}, 1},
		{twelveEffects.density(), Options{Warmup: 100}, 0},
		{twelveEffects.density(), Options{Metric: Diag}, 0},
		{twelveEffects.density(), Options{Sampler: Gibbs}, 0},
		{ridge(30, 0.9), Options{}, 0},
	} {
		c := newChain(t, test.density, test.opts)
		for c.WarmingUp() {
			step(t, c)
		}
		if len(c.funnels) != test.want {
			t.Errorf("%+v in %d dimensions found %+v, want %d", test.opts, test.density.Dim(), c.funnels, test.want)
		}
	}
}
