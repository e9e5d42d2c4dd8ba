package stan_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bayesq/bayesq/pkg/mcmc"
	"github.com/bayesq/bayesq/pkg/stan"
)

// hierarchies are programs whose first two coordinates are mu and tau.
var hierarchies = []struct {
	name, functions, parameters, model string
	effects                            string
	// standard is set if the effects are standard normal once they are non-centred.
	standard bool
}{
	{"a vector", "", "vector[3] x;", "x ~ normal(mu, tau);", "[[2 3 4]]", true},
	{"one number", "", "real x;", "target += normal_lupdf(x | 1, tau);", "[[2]]", true},
	{"a loop", "", "array[3] real x;", "for (i in 1:3) target += normal_lpdf(x[4 - i] | i * mu, tau);", "[[4 3 2]]", true},
	{"a matrix", "", "matrix[2, 2] x;", "to_vector(x') ~ normal(mu, tau);", "[[2 4 3 5]]", true},
	{"children first", "", "vector[3] b; vector[2] a;", "b ~ normal(a[{1, 2, 2}], tau); a ~ normal(mu, 1);", "[[2 3 4] [5 6]]", true},
	{"a regression", "", "vector[2] b; vector[3] x;", "b ~ normal(0, tau); x ~ normal(mu + [[1, 2], [3, 4], [5, 7]] * b, tau);", "[[2 3] [4 5 6]]", true},
	{"a walk", "", "vector[4] x;", "x[1] ~ std_normal(); x[2:] ~ normal(x[:3], tau);", "[[3 4 5]]", true},
	{"a walk backwards", "", "vector[4] x;", "x[4] ~ std_normal(); for (t in 1:3) x[t] ~ normal(mu + x[t + 1], tau);", "[[2 3 4]]", true},
	{"differences", "", "vector[4] x;", "x[1:2] ~ std_normal(); x[3:] - 2 * x[2:3] + x[:2] ~ normal(0, tau);", "[[4 5]]", true},
	{"a scale that is an effect", "", "real v; vector[2] x;", "v ~ normal(mu, tau); x ~ normal(0, exp(v / 2));", "[[2] [3 4]]", true},
	{
		"a function", "real spread_lpdf(vector x, real m, real s) { return normal_lupdf(x | m, s); }",
		"vector[2] a; vector[2] b;", "a ~ spread(mu, tau); b ~ spread(a[1], tau);", "[[2 3] [4 5]]", true,
	},
	{"a sum", "", "vector[2] x;", "real lp = 0; for (v in x) lp += normal_lpdf(v | mu, tau); target += lp;", "[[2 3]]", true},
	{"a variable that is overwritten", "", "vector[2] x;", "vector[2] m = [mu, 1]'; x ~ normal(m, tau); m[1] = x[1];", "[[2 3]]", true},
	{"lognormal", "", "vector<lower=0>[2] x;", "x ~ lognormal(mu, tau);", "[[2 3]]", true},
	{"a fixed multiplier", "", "vector<offset=3, multiplier=10>[2] x;", "x ~ normal(mu, tau);", "[[2 3]]", true},
	{"a multiplier", "", "vector<multiplier=tau>[2] x;", "x ~ normal(mu, tau);", "[[2 3]]", true},
	{"an offset and a multiplier", "", "vector<offset=mu, multiplier=tau>[2] x;", "x ~ normal(mu, tau);", "[[2 3]]", true},
	{"a difference", "", "vector[2] x;", "mu - x ~ normal(0, tau);", "[[2 3]]", true},
	{"standardised", "", "vector[2] x;", "(x - mu) / tau ~ std_normal();", "[[2 3]]", true},
	{"a linear model", "", "vector[2] b; vector[3] x;", "x ~ normal_id_glm([[1, 2], [3, 4], [5, 7]], mu, b, tau);", "[[4 5 6]]", true},
	{"summing to zero", "", "sum_to_zero_vector[4] x;", "x ~ normal(0, tau); target += log(tau);", "[[2 3 4]]", true},
	{"a covariance", "", "array[2] vector[3] x;", "x ~ multi_normal([mu, 0, 1]', " + positiveDefinite + ");", "[[2 3 4 5 6 7]]", true},
	{"a precision", "", "array[2] vector[3] x;", "x ~ multi_normal_prec({[mu, 0, 1]', [1, mu, 2]'}, " + positiveDefinite + ");", "[[2 3 4 5 6 7]]", true},
	{"a factor", "", "matrix[2, 2] x;", "for (j in 1:2) x[j] ~ multi_normal_cholesky([mu, j], [[tau, 0], [mu, 2]]);", "[[2 4 3 5]]", true},
	{"a vector with data in it", "", "real x;", "[1, x, 2]' ~ multi_normal([mu, 0, 1]', " + positiveDefinite + ");", "[[2]]", false},
	{"non-centred", "", "vector[2] z;", "z ~ std_normal(); {1, 2} ~ poisson_log(mu + tau * z);", "[[2 3]]", false},
	{"non-centred in a loop", "", "vector[2] z;", "z ~ student_t(3, 0, 1); for (n in 1:16) n ~ poisson_log(mu + z[1 + n % 2] * tau);", "[[2 3]]", false},
	{
		"non-centred vectors", "", "matrix[2, 2] z;",
		"to_vector(z) ~ std_normal(); {1, 2, 3, 4} ~ poisson_log(mu + to_vector(diag_pre_multiply([tau, 2]', [[1, 0], [mu, tau]]) * z));", "[[2 3 4 5]]", false,
	},
	{"observed once", "", "vector[2] x;", "x ~ normal(1, 2); 3 ~ normal(x, tau);", "[[2 3]]", false},
	{"two in one observation", "", "real a; real b;", "a ~ normal(0, tau); b ~ normal(0, tau); 3 ~ normal(a + b, exp(mu));", "[[2] [3]]", false},
	{"heavy tails", "", "vector[2] x; real y;", "x ~ student_t(3 + tau, mu, tau); y ~ cauchy(mu, tau);", "[[2 3] [4]]", false},
	{"heavy tails of a vector", "", "vector[3] x;", "x ~ multi_student_t(4, [mu, 0, 1]', " + positiveDefinite + ");", "[[2 3 4]]", false},
	{"bounds", "", "real<lower=0> a; real<upper=mu> b; real<lower=-1, upper=9> c;", "a ~ cauchy(0, tau); b ~ logistic(1, tau); c ~ normal(mu, tau) T[-1, 9];", "[[2] [3] [4]]", false},
	{"scale families", "", "real<lower=0> a; real<lower=0, upper=50> b; real<lower=0, upper=1> c;", "a ~ gamma(tau, 2); b ~ exponential(tau); c ~ beta(tau, a);", "[[2] [3] [4]]", false},
	{"a cycle", "", "real a; real b;", "a ~ normal(b, tau); b ~ normal(a, tau);", "[[2]]", false},
	{"their own mean", "", "vector[3] x;", "x ~ normal(mean(x), tau);", "[]", false},
	{"two statements", "", "real x;", "x ~ normal(mu, tau); x ~ normal(2 * mu, 1);", "[[2]]", false},
	{"an integer", "", "real a; real b; int<lower=0, upper=1> k;", "a ~ normal(k, tau); b ~ normal(mu, tau);", "[[3]]", false},
	{"a fixed prior", "", "vector[2] x;", "x ~ normal(1, 2); for (y in 1:2) y ~ normal(x, tau);", "[]", false},
	{"an interaction", "", "vector[2] x; vector[2] w;", "x ~ std_normal(); w ~ std_normal(); 1 ~ poisson_log(to_vector(x * w'));", "[]", false},
	{"a mixture", "", "real x;", "target += log_mix(0.5, normal_lpdf(x | mu, tau), normal_lpdf(x | 0, tau));", "[[2]]", true},
	{"a mixture of vectors", "", "vector[3] x;", "target += log_mix(inv_logit(mu), normal_lpdf(x | mu, tau), normal_lpdf(x | 1, 2));", "[[2 3 4]]", true},
	{
		"a mixture written out", "", "vector[2] x;",
		"for (v in x) target += log(0.2 * exp(normal_lpdf(v | mu, tau)) + 0.5 * exp(std_normal_lpdf(v)) + 0.3 * exp(normal_lpdf(v | 1, 2 * tau)));", "[[2 3]]", true,
	},
	{
		"a mixture with its largest term taken out", "", "real x;",
		"vector[2] lp = [normal_lpdf(x | mu, tau), normal_lpdf(x | 0, 1)]'; target += max(lp) + log(sum(exp(lp - max(lp))));", "[[2]]", true,
	},
	{"a spike on a slab", "", "real x;", "target += log_mix(0.5, normal_lpdf(x | 0, 0.1), normal_lpdf(x | 0, 1));", "[[2]]", true},
	{"a walk with jumps", "", "vector[3] x;", "for (t in 2:3) target += log_mix(0.9, normal_lpdf(x[t] | x[t - 1], tau), normal_lpdf(x[t] | x[t - 1], 3));", "[[3 4]]", true},
	{"a mixture of families", "", "real<lower=0> x;", "target += log_mix(0.5, lognormal_lpdf(x | mu, tau), exponential_lpdf(x | 2));", "[[2]]", false},
	{"a mixture with heavy tails", "", "vector[2] x;", "for (v in x) target += log_mix(0.5, student_t_lpdf(v | 2 + tau, mu, tau), cauchy_lpdf(v | 0, 1));", "[[2 3]]", false},
	{"a mixture that gives two modes", "", "real x;", "target += log_mix(0.5, normal_lpdf(x | mu, 1), normal_lpdf(x | 9, 1));", "[]", false},
	{"a mixture of residuals", "", "real x;", "for (y in 1:2) target += log_mix(0.5, normal_lpdf(y - x | 0, tau), normal_lpdf(y - x | 0, 9));", "[]", false},
	{"a mixture about its own mean", "", "vector[2] x;", "target += log_mix(0.5, normal_lpdf(x | mean(x), tau), normal_lpdf(x | 0, 9));", "[]", false},
	{"a formula", "", "vector[2] x;", "target += -2 * log(tau) - 0.5 * dot_self(x - mu) / tau^2;", "[[2 3]]", true},
	{"a formula in a loop", "", "vector[2] x;", "for (v in x) target += -0.5 * ((v - mu) / tau)^2 - log(tau);", "[[2 3]]", true},
	{"a formula with a precision", "", "vector[2] x;", "target += log(tau) - tau / 2 * sum((x - mu) .* (x - mu));", "[[2 3]]", true},
	{"directions", "", "array[2] unit_vector[2] u; real x;", "x ~ normal(u[1, 1], tau);", "[[6] [2 3 4 5]]", false},
	{"a branch", "", "real x;", "if (mu > 0) x ~ normal(0, mu);", "[]", false},
}

const positiveDefinite = "[[1 + tau, 0.5, 0.2], [0.5, 2, tau / (1 + tau)], [0.2, tau / (1 + tau), 3]]"

func loadInstance(t *testing.T, source string) *stan.Instance {
	t.Helper()
	return mustLoad(t, source, stan.LoadOptions{}).NewInstance()
}

func TestEffectsAreFoundAndChangedExactly(t *testing.T) {
	for _, test := range hierarchies {
		t.Run(test.name, func(t *testing.T) {
			d := loadInstance(t, fmt.Sprintf("functions { %s } parameters { real mu; real<lower=0> tau; %s } model { %s }", test.functions, test.parameters, test.model))
			if got := fmt.Sprint(d.Effects()); got != test.effects {
				t.Fatalf("the effects are %s, want %s", got, test.effects)
			}
			if len(d.Effects()) == 0 {
				return
			}
			rng := rand.New(rand.NewPCG(1, 2))
			held := make([]float64, d.Dim())
			for i := range held {
				held[i] = 2*rng.Float64() - 1
			}
			if test.standard {
				checkStandard(t, d, held)
			}
			centring := mcmc.NonCentred(d)
			for _, degree := range centring {
				for j := range degree.Precision {
					degree.Precision[j], degree.Estimate[j] = rng.ExpFloat64(), rng.NormFloat64()
				}
			}
			checkChange(t, d, centring, held)
			centring[0] = mcmc.Degree{}
			checkChange(t, d, centring, held)
		})
	}
}

// checkStandard also checks the fit: without data, nothing but its prior tells of an effect.
func checkStandard(t *testing.T, d *stan.Instance, held []float64) {
	centred, grad := mcmc.NewCentred(d, mcmc.NonCentred(d)), make([]float64, len(held))
	if _, err := centred.LogProb(grad, held); err != nil {
		t.Fatal(err)
	}
	for _, i := range slices.Concat(d.Effects()...) {
		if !(math.Abs(grad[i]+held[i]) < 1e-9) {
			t.Errorf("at %v the gradient in coordinate %d is %v, which is not that of a standard normal", held[i], i, grad[i])
		}
	}
	for _, degree := range mcmc.FitCentring(d, [][]float64{held, held}, 1) {
		if !(slices.Max(degree.Precision) < 1e-8) {
			t.Errorf("the data's precision is fitted as %v, but there are none", degree.Precision)
		}
	}
}

// checkChange compares a change of variables with finite differences.
func checkChange(t *testing.T, d *stan.Instance, centring mcmc.Centring, held []float64) {
	centred, dim := mcmc.NewCentred(d, centring), len(held)
	q, back, grad := make([]float64, dim), make([]float64, dim), make([]float64, dim)
	logJacobian, err := centred.Unfold(q, held)
	if err != nil {
		t.Fatal(err)
	}
	if err := centred.Fold(back, q); err != nil || !floats.EqualApprox(back, held, 1e-10) {
		t.Errorf("%v came back as %v, %v", held, back, err)
	}
	jacobian := mat.NewDense(dim, dim, nil)
	fd.Jacobian(jacobian, func(q, held []float64) { _, _ = centred.Unfold(q, held) }, held, &fd.JacobianSettings{Formula: fd.Central})
	if want, _ := mat.LogDet(jacobian); !(math.Abs(logJacobian-want) < 1e-6) {
		t.Errorf("the log Jacobian is %v, want %v", logJacobian, want)
	}
	own, _ := d.LogProb(nil, q)
	if got, err := centred.LogProb(grad, held); err != nil || got != own+logJacobian {
		t.Errorf("the log density is %v, %v; want %v", got, err, own+logJacobian)
	}
	want := fd.Gradient(nil, func(held []float64) float64 {
		logProb, _ := centred.LogProb(nil, held)
		return logProb
	}, held, &fd.Settings{Formula: fd.Central})
	if !floats.EqualApprox(grad, want, 1e-6) {
		t.Errorf("the gradient is %v, want %v", grad, want)
	}
}

func TestTheFitFindsWhatNormalDataSay(t *testing.T) {
	d := loadInstance(t, `parameters { real a; vector[2] b; real<lower=0> tau; }
		model { a ~ normal(0, tau); b ~ normal(a, 2); [1, 5] ~ normal(b, [1, 0.5]); }`)
	got := mcmc.FitCentring(d, [][]float64{{2, 1.5, 4.5, 0}, {3, 0.5, 5.5, 1}}, 1)
	// Each observation tells of a with the variance 2² + its own.
	want := mcmc.Centring{
		{Precision: []float64{1/5.0 + 1/4.25}, Estimate: []float64{(1/5.0 + 5/4.25) / (1/5.0 + 1/4.25)}},
		{Precision: []float64{1, 4}, Estimate: []float64{1, 5}},
	}
	for g := range want {
		if !floats.EqualApprox(got[g].Precision, want[g].Precision, 1e-6) || !floats.EqualApprox(got[g].Estimate, want[g].Estimate, 1e-6) {
			t.Errorf("group %d is fitted as %v, want %v", g, got[g], want[g])
		}
	}
}

func TestTheFitFindsWhatDataSayOfAGauge(t *testing.T) {
	for model, want := range map[string]mcmc.Degree{
		// They tell of mu + tau z, less the observation and in units of its error.
		"z ~ std_normal(); [1, 5] ~ normal(mu + tau * z, [1, 0.5]);": {Precision: []float64{1, 1}, Estimate: []float64{0, 0}},
		// Each is observed twice, so they tell of mu + tau z itself.
		"z ~ std_normal(); [1, 5, 2, 7] ~ normal((mu + tau * z)[{1, 2, 1, 2}], 0.5);":           {Precision: []float64{8, 8}, Estimate: []float64{1.5, 6}},
		"z[1] ~ normal(0, 9); z[2] - z[1] ~ normal(0, 1e6 * tau); [1, 5] ~ normal(z, exp(mu));": {Precision: []float64{1, 1}, Estimate: []float64{0, 0}},
	} {
		d := loadInstance(t, "parameters { real mu; real<lower=0> tau; vector[2] z; } model {"+model+"}")
		var got mcmc.Degree
		for _, degree := range mcmc.FitCentring(d, [][]float64{{0, 0, 1.2, 5.5}, {0.5, -0.1, 1, 5}}, 1) {
			got.Precision, got.Estimate = append(got.Precision, degree.Precision...), append(got.Estimate, degree.Estimate...)
		}
		if !floats.EqualApprox(got.Precision, want.Precision, 1e-5) || !floats.EqualApprox(got.Estimate, want.Estimate, 1e-5) {
			t.Errorf("%s is fitted as %v, want %v", model, got, want)
		}
	}
}
