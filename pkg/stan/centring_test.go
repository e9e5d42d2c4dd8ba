package stan_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distmv"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/bayesq/bayesq/pkg/mcmc"
	"github.com/bayesq/bayesq/pkg/stan"
)

// groups has y ~ normal(theta, se) about theta ~ normal(mu, tau), in the given form. Its second coordinate is log(tau).
func groups(form string, se float64) string {
	return fmt.Sprintf(`transformed data { vector[5] y = [-1, 0, 0.5, 2, 3]'; real se = %v; }
		parameters { real mu; real<lower=0> tau; vector[5] x; }
		model { mu ~ normal(0, 5); tau ~ normal(0, 3); %s }`, se, form)
}

// exactLogTau returns the mean and the standard deviation of log(tau) in groups, by quadrature over the normal marginal of y.
func exactLogTau(se float64) (mean, sd float64) {
	var logs, weights []float64
	for s := -15.0; s < 4; s += 0.01 {
		tau, covariance := math.Exp(s), mat.NewSymDense(5, slices.Repeat([]float64{25}, 25))
		for i := range 5 {
			covariance.SetSym(i, i, 25+tau*tau+se*se)
		}
		marginal, _ := distmv.NewNormal(make([]float64, 5), covariance, nil)
		logs, weights = append(logs, s), append(weights, math.Exp(s-tau*tau/18+marginal.LogProb([]float64{-1, 0, 0.5, 2, 3})))
	}
	return stat.PopMeanStdDev(logs, weights)
}

var forms = map[string]string{
	"centred":     "x ~ normal(mu, tau); y ~ normal(x, se);",
	"non-centred": "x ~ std_normal(); y ~ normal(mu + tau * x, se);",
}

func TestEitherFormIsSampledExactlyWhateverTheDataSay(t *testing.T) {
	for name, form := range forms {
		for _, se := range []float64{0.01, 3} {
			d, logTaus, divergences := loadInstance(t, groups(form, se)), make([][]float64, 4), 0
			for i := range logTaus {
				c := startChain(t, d, mcmc.Options{Seed: 1, Chain: i})
				for c.Draws() < 2000 {
					stats := step(t, c)
					if own, _ := d.LogProb(nil, c.Position()); !(math.Abs(stats.LogProb-own) < 1e-9*(1+math.Abs(own))) {
						t.Fatalf("%s: the log density is given as %v, want %v", name, stats.LogProb, own)
					}
					if c.Draws() > 0 {
						logTaus[i] = append(logTaus[i], c.Position()[1])
					}
					if c.Draws() > 0 && stats.Divergent {
						divergences++
					}
				}
			}
			got := new(mcmc.Summarizer).Summarize(logTaus)
			mean, sd := exactLogTau(se)
			if !(math.Abs(got.Mean-mean) < 4*got.MCSE && math.Abs(got.SD/sd-1) < 0.1 && got.ESSBulk > 1500 && divergences <= 8) {
				t.Errorf("%s with errors of %v: %+v and %d divergences, want mean %v and sd %v", name, se, got, divergences, mean, sd)
			}
		}
	}
}

func TestACentredChainResumesExactlyAtEveryIteration(t *testing.T) {
	for name, form := range forms {
		for _, opts := range []mcmc.Options{{Seed: 2}, {Seed: 2, Sampler: mcmc.HMC, Metric: mcmc.Diag, Warmup: 150}} {
			model := mustLoad(t, groups(form, 1), stan.LoadOptions{})
			steady, restarted := startChain(t, model.NewInstance(), opts), startChain(t, model.NewInstance(), opts)
			for i := 1; steady.Draws() < 20; i++ {
				state, err := restarted.MarshalBinary()
				if err == nil {
					restarted, err = mcmc.Resume(model.NewInstance(), opts, state)
				}
				if err != nil {
					t.Fatal(err)
				}
				if step(t, steady) != step(t, restarted) || !slices.Equal(steady.Position(), restarted.Position()) {
					t.Fatalf("%s, %+v: the chains part at iteration %d", name, opts, i)
				}
			}
			if steady.Centring() == nil {
				t.Errorf("%s, %+v: the effects were left as written", name, opts)
			}
		}
	}
}

func startChain(t *testing.T, d mcmc.Density, opts mcmc.Options) *mcmc.Chain {
	c, err := mcmc.NewChain(d, opts)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func step(t *testing.T, c *mcmc.Chain) mcmc.Stats {
	stats, err := c.Step()
	if err != nil {
		t.Fatal(err)
	}
	return stats
}

func TestFunnelsInMixturesAreSampledIntoTheirNecks(t *testing.T) {
	y := []float64{-1, 0, 0.5, 2, 3}
	normal := func(x, scale float64) float64 { return distuv.Normal{Sigma: math.Hypot(scale, 1)}.Prob(x) }
	// Each has the likelihood of tau, with the effects integrated out.
	for prior, likelihood := range map[string]func(tau float64) float64{
		"for (v in x) target += log(0.8 * exp(normal_lpdf(v | 0, tau)) + 0.2 * exp(normal_lpdf(v | 2, 3)));": func(tau float64) float64 {
			product := 1.0
			for _, v := range y {
				product *= 0.8*normal(v, tau) + 0.2*normal(v-2, 3)
			}
			return product
		},
		"target += log_mix(0.9, normal_lpdf(x | 0, tau), normal_lpdf(x | 0, 3));": func(tau float64) float64 {
			pooled, apart := 0.9, 0.1
			for _, v := range y {
				pooled, apart = pooled*normal(v, tau), apart*normal(v, 3)
			}
			return pooled + apart
		},
	} {
		var logs, weights []float64
		for s := -15.0; s < 10; s += 0.01 {
			logs, weights = append(logs, s), append(weights, math.Exp(-(s+2)*(s+2)/8)*likelihood(math.Exp(s)))
		}
		mean, sd := stat.PopMeanStdDev(logs, weights)
		draws, err := mcmc.Sample(loadInstance(t, `parameters { real<lower=0> tau; vector[5] x; }
			model { tau ~ lognormal(-2, 2); [-1, 0, 0.5, 2, 3] ~ normal(x, 1); `+prior+"}"), mcmc.Options{Seed: 1}, 2000)
		if err != nil {
			t.Fatal(err)
		}
		var logTaus []float64
		for _, q := range draws {
			logTaus = append(logTaus, q[0])
		}
		if got := new(mcmc.Summarizer).Summarize([][]float64{logTaus}); !(math.Abs(got.Mean-mean) < 4*got.MCSE && math.Abs(got.SD/sd-1) < 0.1 && got.ESSBulk > 400) {
			t.Errorf("%s gives %+v, want mean %v and sd %v", prior, got, mean, sd)
		}
	}
}

func TestAWellKnownDirectionSeldomDiverges(t *testing.T) {
	c := startChain(t, loadInstance(t, "parameters { unit_vector[2] u; } model { target += 400 * u[1]; }"), mcmc.Options{Seed: 1})
	var angles []float64
	divergences := 0
	for c.Draws() < 3000 {
		stats := step(t, c)
		if c.Draws() > 0 {
			angles = append(angles, math.Atan2(c.Position()[1], c.Position()[0]))
		}
		if c.Draws() > 0 && stats.Divergent {
			divergences++
		}
	}
	// A von Mises density so narrow is normal.
	if sd := stat.StdDev(angles, nil); math.Abs(sd*20-1) > 0.1 || divergences > 4 {
		t.Errorf("the angle has the standard deviation %v, want 1/20; %d draws diverged, where the verdict allows 4", sd, divergences)
	}
}
