package stan_test

import (
	"math"
	"slices"
	"testing"

	"github.com/bayesq/bayesq/pkg/mcmc"
	"github.com/bayesq/bayesq/pkg/stan"
)

func instanceOf(t *testing.T, source string) *stan.Instance {
	t.Helper()
	program, err := stan.Compile("model.stan", []byte(source), stan.CompileOptions{})
	if err != nil {
		t.Fatal(err)
	}
	model, err := program.Load([]byte("{}"), stan.LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return model.NewInstance()
}

func TestLabelsAreFoundWhereNothingTellsThemApart(t *testing.T) {
	const data = "transformed data { vector[4] y = [-2, 0.3, 1, 4]'; }"
	const mixture = "for (n in 1:4) target += log_sum_exp(log(w) - square(y[n] - mu));"
	for source, want := range map[string]int{
		"parameters { simplex[3] w; vector[3] mu; } model {" + mixture + "}":                                           3,
		"parameters { simplex[3] w; vector[3] b; vector[3] mu; } model { b ~ normal([1, 2, 3], 1);" + mixture + "}":    3,
		"parameters { simplex[3] w; ordered[3] mu; } model {" + mixture + "}":                                          0,
		"parameters { simplex[3] w; vector[3] mu; } model { mu[3] ~ normal(0, 1000);" + mixture + "}":                  0,
		"parameters { real<lower=0, upper=1> w; vector[2] mu; } model { target += log_mix(w, -mu[1]^2, -mu[2]^2); }":   2,
		"parameters { vector[5] mu; array[4] int<lower=1, upper=5> z; } model { y ~ normal(mu[z], 1); }":               5,
		"parameters { array[3] vector[4] mu; } model { target += log_sum_exp({mu[1]' * y, mu[2]' * y, mu[3]' * y}); }": 3,
		"parameters { vector[4] mu; } model { y ~ normal(mu, 1); }":                                                    0,
		`parameters { row_stochastic_matrix[3, 3] move; vector[3] mu; } model {
			matrix[3, 4] emit; for (n in 1:4) emit[, n] = -square(y[n] - mu);
			target += hmm_marginal(emit, move, rep_vector(1.0 / 3, 3)); }`: 3,
	} {
		if got := instanceOf(t, data+source).NumLabels(); got != want {
			t.Errorf("%d labels, want %d, in %s", got, want, source)
		}
	}
}

func TestSwappingLabelsSwapsTheParameters(t *testing.T) {
	in := instanceOf(t, `parameters { simplex[3] w; vector[3] mu; int<lower=1, upper=3> z; } model { z ~ categorical(w); 1 ~ normal(mu[z], 1); }`)
	q, z := []float64{0.3, -1.1, 5, 6, 7}, []int{3}
	before, after := make([]float64, 7), make([]float64, 7)
	if err := in.Constrain(before, q, z); err != nil {
		t.Fatal(err)
	}
	in.SwapLabels(q, z, 0, 2)
	want := []float64{before[2], before[1], before[0], 7, 6, 5, 1}
	err := in.Constrain(after, q, z)
	if err != nil || !slices.EqualFunc(after, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-12 }) {
		t.Errorf("got %v, want %v: %v", after, want, err)
	}
}

func TestComponentsAreTheTermsOfAFewMixtures(t *testing.T) {
	for body, want := range map[string][]float64{
		"target += log_mix(0.2, -x, -2 * x);":                                                              {math.Log(0.2) - 1, math.Log(0.8) - 2},
		"target += log(0.2 * exp(-1e4 * x) + 0.8 * exp(-2 * x));":                                          {math.Log(0.2) - 1e4, math.Log(0.8) - 2},
		"target += log(dot_product([2, 3], exp([x, 4 * x])) / 5);":                                         {math.Log(0.4) + 1, math.Log(0.6) + 4},
		"target += log(2 / (1 + x^2) + 1 / (3 + x^2));":                                                    {0, -math.Log(4)},
		"vector[3] v = [x, 2 * x, 3 * x]'; target += max(v) + log(sum(exp(v - max(v))));":                  {1, 2, 3},
		"target += 2 * x + log1p_exp(3 * x - 2 * x);":                                                      {2, 3},
		"target += log_sum_exp(x, log_sum_exp(2 * x, 3 * x));":                                             {1, 2, 3},
		"target += fmax(2 * x, 3 * x);":                                                                    {2, 3},
		"if (x > 0) target += log_sum_exp(2 * x, 3 * x);":                                                  {2, 3},
		"for (n in 1:100) target += 0.01 * log_sum_exp(-1e4 * n * x, x); target += log_sum_exp(x, 2 * x);": {2, 3},
		"target += -log1p_exp(x) + log(2 + x);":                                                            nil,
		"real a = x; real b = -x; for (t in 1:9) { real c = log_sum_exp(a, b - x); b = log_sum_exp(a + x, b); a = c; } target += log_sum_exp(a, b);": nil,
		"target += x + log_sum_exp([x, 2 * x, 3 * x]);":          {2, 3, 4},
		"target += log_mix([0.5, 0.5]', [x, 5 * x]');":           {1 - math.Ln2, 5 - math.Ln2},
		"target += log_sum_exp(1.0, 2.0) * x;":                   nil,
		"for (n in 1:100) target += log_mix(0.2, -n * x, -x^2);": nil,
	} {
		var got []float64
		for _, component := range instanceOf(t, "parameters { real x; } model {"+body+"}").Components() {
			logProb, _ := component.LogProb(nil, []float64{1})
			got = append(got, logProb)
		}
		if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-9 }) {
			t.Errorf("%s has components %v at 1, want %v", body, got, want)
		}
	}
}

func TestAnImpatientSolverRejectsOnlyWhereItIsSlow(t *testing.T) {
	in := instanceOf(t, `functions { vector f(real t, vector y, real k) { return k * (cos(t) - y); } }
		parameters { real k; } model { target += ode_rk45(f, [1]', 0, {1.0}, k)[1, 1]; }`)
	for k, rejects := range map[float64]bool{1: false, 1e5: true} {
		want, err := in.LogProb(nil, []float64{k})
		got, rejection := in.Impatient().LogProb(nil, []float64{k})
		if err != nil || (rejection != nil) != rejects || !rejects && got != want {
			t.Errorf("at %v: %v, %v; the patient solver gives %v, %v", k, got, rejection, want, err)
		}
	}
}

func TestEachModeOfAFunnelIsHeldInItsOwnCoordinates(t *testing.T) {
	// The two modes are mirror images, so they have equal mass, and tau is the same in each.
	in := instanceOf(t, `parameters { real mu; real<lower=0> tau; vector[8] theta; } model {
		mu ~ normal(0, 3); tau ~ normal(0, 0.5); theta ~ normal(mu, tau);
		[7.1, 10.4, 9.3, 8.2, 11.5, 9.0, 6.8, 9.9] ~ normal(square(theta), 1.5); }`)
	draws, err := mcmc.SampleModes(t.Context(), in, mcmc.Options{Seed: 1}, 3000)
	if err != nil {
		t.Fatal(err)
	}
	var count, small [2]float64
	for _, q := range draws {
		side := int(max(0, math.Copysign(1, q[0])))
		count[side]++
		if q[1] < math.Log(0.05) {
			small[side]++
		}
	}
	if math.Abs(count[0]/3000-0.5) > 0.05 || small[0] < 100 || math.Abs(small[0]/count[0]-small[1]/count[1]) > 0.06 {
		t.Errorf("the modes have %v draws, of which %v have a small tau", count, small)
	}
}

func TestANarrowModeIsFoundInASumThatIsWrittenOut(t *testing.T) {
	in := instanceOf(t, `parameters { vector[12] x; } model {
		target += log(0.3 * exp(normal_lpdf(x | 1.5, 0.05)) + 0.7 * exp(normal_lpdf(x | -1, 1))); }`)
	land, err := mcmc.FindModes(t.Context(), in, mcmc.Options{Seed: 1}, false)
	if err != nil || len(land.Modes) != 2 || math.Abs(land.Modes[1].Mass-0.3) > 0.05 {
		t.Errorf("got %+v, %v", land, err)
	}
}
