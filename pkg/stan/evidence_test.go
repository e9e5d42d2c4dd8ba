package stan

import (
	"errors"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/pkg/mcmc"
)

func modelOf(t *testing.T, source string) *Model {
	t.Helper()
	program, err := Compile("m.stan", []byte(source), CompileOptions{})
	if err != nil {
		t.Fatal(err)
	}
	m, err := program.Load([]byte("{}"), LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func logNormal(x, variance float64) float64 {
	return -(x*x/variance + math.Log(2*math.Pi*variance)) / 2
}

func TestPriorsAreNormalised(t *testing.T) {
	phi := func(x float64) float64 { return math.Erfc(-x/math.Sqrt2) / 2 }
	for _, c := range []struct {
		name, parameters, model string
		mass                    float64
	}{
		{"halves", "vector<lower=0>[40] s;", "s ~ cauchy(0, 5);", math.Pow(2, -40)},
		{"a half that is doubled", "real<lower=0> s;", "target += normal_lpdf(s | 0, 1); target += log(2);", 1},
		{"an interval", "real<lower=1, upper=3> x;", "x ~ normal(0, 2);", phi(1.5) - phi(0.5)},
		{"a far tail", "real<lower=20> x;", "x ~ std_normal();", phi(-20)},
		{"bounds past the support", "real<lower=-1, upper=3> x; real<lower=0> y;", "x ~ beta(2, 6); y ~ uniform(0, 9);", 1},
		{"vague precisions", "vector<lower=0>[9] p; vector[9] x;", "p ~ gamma(0.001, 0.001); x ~ normal(5, inv_sqrt(p));", 1},
		{"a triangle", "real<lower=0, upper=2> a; real<lower=0, upper=a> b;", "", 2},
		{"a bound that is a parameter", "real a; real<lower=a> b;", "a ~ normal(1, 1); b ~ std_normal();", phi(-1 / math.Sqrt2)},
		{"a truncation", "real a; real<lower=a> b;", "a ~ normal(1, 1); b ~ normal(0, 1) T[a, ];", 1},
		{"positive effects", "real m; vector<lower=0>[3] x;", "m ~ std_normal(); x ~ normal(m, 1);", 0.25},
		{"a scale that may be negative", "real s; real x;", "s ~ std_normal(); x ~ normal(0, s);", 0.5},
		{"a rejection", "real x;", "x ~ std_normal(); if (x > 1) reject(\"too large\");", phi(1)},
		{"an order", "positive_ordered[5] x;", "x ~ normal(0, 3);", 1.0 / 32 / 120},
		{"an order of unlike elements", "ordered[2] x;", "x ~ normal([1, 0], 1);", phi(-1 / math.Sqrt2)},
		{"flat simplexes", "array[2] simplex[4] w;", "", 1.0 / 36},
		{"flat correlations", "corr_matrix[3] R;", "", math.Pi * math.Pi / 2},
		{"a flat factor", "cholesky_factor_corr[3] L;", "", 2 * math.Pi},
		{"a sum of zero", "sum_to_zero_vector[4] x;", "x ~ normal(0, 2);", math.Exp(logNormal(0, 4))},
		{"a sum of zero with a scale", "real<lower=0> s; sum_to_zero_vector[4] x;", "s ~ exponential(1); x ~ normal(0, s); target += log(s);", math.Exp(logNormal(0, 1))},
		{"Jeffreys", "real<lower=0, upper=1> p;", "target += -log(p * (1 - p)) / 2;", math.Pi},
		{"integers", "int<lower=1, upper=2> k; int<lower=-3, upper=3> j;", "k ~ poisson(4);", 12 * math.Exp(-4) * 7},
		{"two densities", "real x;", "x ~ normal(0, 1); x ~ normal(1, 2);", math.Exp(logNormal(1, 5))},
		{"a formula", "vector[2] x;", "target += -dot_self(x) / 2;", 2 * math.Pi},
		{"a square without its Jacobian", "real<lower=0> s;", "s ^ 2 ~ exponential(1);", math.Sqrt(math.Pi) / 2},
		{"a mixture", "real<lower=0> x;", "target += log_mix(0.3, normal_lpdf(x | 0, 1), normal_lpdf(x | 20, 1));", 0.85},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := modelOf(t, "parameters {"+c.parameters+" real u; } model { u ~ std_normal(); "+c.model+" 1 ~ normal(u, 1); }")
			got, se, err := m.logPriorMass(t.Context(), mcmc.Options{Seed: 1})
			if want := math.Log(c.mass); err != nil || !(math.Abs(got-want) < 4*se+1e-9 && se < 0.01) {
				t.Errorf("the log mass is %.5f ± %.5f (%v), want %.5f", got, se, err, want)
			}
		})
	}
}

// The plan takes these to integrate to 1, which holds only if each density and each Jacobian has its constants.
func TestConstrainedTypesHaveTheMassThatThePlanAssumes(t *testing.T) {
	m := modelOf(t, `parameters {
		simplex[3] w; corr_matrix[3] R; cholesky_factor_corr[4] L; cov_matrix[2] S; cholesky_factor_cov[2] C;
		unit_vector[2] v; row_stochastic_matrix[2, 3] P;
	} model {
		w ~ dirichlet([4, 2, 5]'); R ~ lkj_corr(1); L ~ lkj_corr_cholesky(3);
		S ~ inv_wishart(9, [[2, 1], [1, 3]]); C ~ wishart_cholesky(7, [[2, 0], [1, 1]]);
	}`)
	planned, _, err := m.logPriorMass(t.Context(), mcmc.Options{})
	bridged, se, bridgeErr := m.bridgePrior(t.Context(), mcmc.Options{Seed: 1})
	if err = errors.Join(err, bridgeErr); err != nil || !(math.Abs(planned-bridged) < 4*se && se < 0.03) {
		t.Errorf("the plan gives %.4f, and a bridge %.4f ± %.4f (%v)", planned, bridged, se, err)
	}
}

func TestEvidenceMatchesClosedForms(t *testing.T) {
	for _, c := range []struct {
		name, source string
		want         float64
	}{
		{"a coin", "parameters { real<lower=0, upper=1> p; } model { 7 ~ binomial(20, p); }", -math.Log(21)},
		{"nothing to sample", "model { 1 ~ normal(0, 2); }", logNormal(1, 4)},
		{"only an integer", "parameters { int<lower=0, upper=1> k; } model { k ~ bernoulli(0.2); 1 ~ normal(k, 1); }",
			math.Log(0.8*math.Exp(logNormal(1, 1)) + 0.2*math.Exp(logNormal(0, 1)))},
		{"a funnel", `parameters { real<lower=0> s; vector[8] x; real m; }
			model { s ~ normal(0, 3); m ~ normal(0, 2); x ~ normal(m, s); 3 ~ normal(m, 1); }`, logNormal(3, 5)},
		{"latent classes", `parameters { array[12] int<lower=0, upper=1> z; vector[12] x; }
			model { z ~ bernoulli(0.3); for (i in 1:12) { x[i] ~ normal(2 * z[i], 1); 1 ~ normal(x[i], 1); } }`, 12 * logNormal(1, 2)},
		{"a function", `functions { real own_lpdf(real y, real m) { return normal_lupdf(y | m, 1); } }
			parameters { real m; } model { m ~ own(0); 2 ~ own(m); }`, logNormal(2, 2)},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, err := modelOf(t, c.source).Evidence(t.Context(), nil, mcmc.Options{Seed: 1})
			if err != nil || !(math.Abs(got.Log-c.want) < 4*got.SE+1e-9 && got.SE < 0.03) {
				t.Errorf("the log evidence is %.4f ± %.4f (%v), want %.4f", got.Log, got.SE, err, c.want)
			}
		})
	}
}

func TestEvidenceUsesTheColumnsOfDraws(t *testing.T) {
	m := modelOf(t, `parameters { real<lower=1> a; matrix<lower=a, upper=a + 1>[2, 2] b; unit_vector[3] v; }
		model { a ~ exponential(1); 0 ~ bernoulli(b[2, 1] - a); 1 ~ bernoulli((1 + v[1]) / 2); }`)
	in, chains := m.NewInstance(), make([][][]float64, 2)
	for c := range chains {
		positions, err := mcmc.Sample(in, mcmc.Options{Seed: 1, Chain: c}, 1000)
		for _, q := range positions {
			columns := make([]float64, len(m.Columns()))
			err, chains[c] = errors.Join(err, in.Draw(columns, q, nil, rand.New(new(rand.PCG)))), append(chains[c], columns)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	got, err := m.Evidence(t.Context(), chains, mcmc.Options{Seed: 1})
	if err != nil || got.Redrawn || !(math.Abs(got.Log-math.Log(0.25)) < 4*got.SE) {
		t.Errorf("the log evidence is %.4f ± %.4f (redrawn: %v, %v), want that of 1/4", got.Log, got.SE, got.Redrawn, err)
	}
}

func TestEvidenceRefusesAnImproperPrior(t *testing.T) {
	for _, c := range []struct{ parameters, model, named string }{
		{"real<lower=0> s;", "", "on s:"},
		{"real<lower=0> s;", "target += -log(s);", "on s,"},
		{"real<lower=0> s; vector[3] x;", "target += -2 * log(s); x ~ normal(0, s);", "on s,"},
		{"real<lower=0, upper=1> p;", "target += -log(p) - log1m(p);", "on p,"},
		{"vector[2] x;", "x[1] - x[2] ~ std_normal();", "on x["},
	} {
		m := modelOf(t, "parameters { real u; "+c.parameters+" } model { u ~ std_normal(); "+c.model+" 1 ~ normal(u, 1); }")
		_, err := m.Evidence(t.Context(), nil, mcmc.Options{Seed: 1, MaxDepth: 6})
		if !errors.Is(err, ErrImproperPrior) || !strings.Contains(err.Error(), c.named) {
			t.Errorf("%s: got %v, want an improper prior %s", c.model, err, c.named)
		}
	}
}

func TestEvidenceSurvivesDrawsThatMissANeck(t *testing.T) {
	m := modelOf(t, "parameters { real v; vector[5] x; } model { v ~ std_normal(); x ~ normal(0, exp(v)); 1 ~ normal(0, 1); }")
	chains, random := make([][][]float64, 2), rand.New(rand.NewPCG(1, 1))
	for len(chains[1]) < 1500 {
		draw := []float64{random.NormFloat64()}
		for range 5 {
			draw = append(draw, math.Exp(draw[0])*random.NormFloat64())
		}
		c := random.IntN(2)
		if draw[0] > -0.5 {
			chains[c] = append(chains[c], draw)
		}
	}
	got, err := m.Evidence(t.Context(), chains, mcmc.Options{Seed: 1})
	if want := logNormal(1, 1); err != nil || !(math.Abs(got.Log-want) < 4*got.SE) {
		t.Errorf("the log evidence is %.4f ± %.4f (%v), want %.4f", got.Log, got.SE, err, want)
	}
}
