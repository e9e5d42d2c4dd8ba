package stan_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/bayesq/bayesq/pkg/stan"
)

// withLikelihood returns a program whose last coordinate, u, is all that its likelihood is about. The
// evidence is then that of 1 ~ normal(0, √2), whatever the prior of the other parameters.
func withLikelihood(functions, parameters, model, generated string) string {
	return "functions {" + functions + "} parameters {" + parameters + " real u; } model { u ~ std_normal(); " + model +
		" 1 ~ normal(u, 1); } generated quantities {" + generated + "}"
}

// drawable are priors that can be drawn from exactly, each with a quantity whose mean is known.
var drawable = []struct {
	name, parameters, model, quantity string
	mean                              float64
}{
	{"half a normal", "real<lower=0> s;", "s ~ normal(0, 2);", "s", 2 * math.Sqrt(2/math.Pi)},
	{"a far tail", "real<lower=30> x;", "x ~ exponential(2);", "x", 30.5},
	{"a far lower tail", "real<upper=-40> x;", "x ~ double_exponential(0, 2);", "x", -42},
	{"two bounds", "real<lower=1, upper=2> x;", "x ~ exponential(1);", "x", 2 - 1/(math.E-1)},
	{"bounds past the support", "real<lower=-1, upper=3> x;", "x ~ beta(2, 6);", "x", 0.25},
	{"flat", "vector<lower=2, upper=[4, 10]'>[2] x;", "", "sum(x)", 9},
	{"children first", "vector[2] x; real m; real<lower=0> s;", "x ~ normal(m, s); m ~ normal(1, 1); s ~ exponential(2);", "x[2] ^ 2", 2.5},
	{"an offset", "real m; real<offset=m, multiplier=3> x;", "m ~ normal(5, 1); x ~ normal(2 * m, 1);", "x", 10},
	{"a walk", "vector[5] x;", "x[2:] ~ normal(x[:4], 1); x[1] ~ std_normal();", "x[5] ^ 2", 5},
	{"a collector", "real<lower=0> s;", "real lprior = 0; lprior += normal_lpdf(s | 0, 1) - normal_lccdf(0 | 0, 1); target += lprior;", "s ^ 2", 1},
	{"a truncation", "real m; real<lower=m> x;", "m ~ std_normal(); x ~ normal(m, 1) T[m, ];", "x", math.Sqrt(2 / math.Pi)},
	{"ordered", "ordered[2] x;", "x ~ std_normal();", "x[2]", 1 / math.Sqrt(math.Pi)},
	{"positive and ordered", "array[2] positive_ordered[3] x;", "for (v in x) v ~ exponential(1);", "x[2, 3]", 11.0 / 6},
	{"a Dirichlet", "array[2] simplex[3] w;", "w ~ dirichlet([1, 2, 5]');", "w[2, 3]", 0.625},
	{"a flat simplex", "simplex[4] w;", "", "w[1] ^ 2", 0.1},
	{"stochastic rows", "row_stochastic_matrix[2, 4] w;", "", "w[2, 1] ^ 2", 0.1},
	{"a unit vector", "unit_vector[3] v;", "", "v[1] ^ 2", 1.0 / 3},
	{"summing to zero", "sum_to_zero_vector[4] x;", "x ~ normal(1, 2);", "x[1] ^ 2", 3},
	{"LKJ", "cholesky_factor_corr[3] L;", "L ~ lkj_corr_cholesky(2);", "L[3, 1] ^ 2", 1.0 / 6},
	{"LKJ of a matrix", "corr_matrix[4] R;", "R ~ lkj_corr(3);", "R[3, 2] ^ 2", 1.0 / 9},
	{"flat correlations", "corr_matrix[3] R;", "", "R[3, 2] ^ 2", 0.25},
	{"a flat factor", "cholesky_factor_corr[4] L;", "", "L[4, 2] ^ 2", 0.2},
	{"Wishart", "cov_matrix[2] S;", "S ~ wishart(4, [[2, 1], [1, 3]]);", "S[1, 2]", 4},
	{"a factor of an inverse Wishart", "cholesky_factor_cov[2] L;", "L ~ inv_wishart_cholesky(9, [[2, 0], [1, 1]]);", "L[1, 1] ^ 2", 4.0 / 6},
	{"vectors", "array[2] vector[2] x;", "x ~ multi_normal({[0, 0]', [1, 2]'}, [[2, 1], [1, 3]]);", "prod(x[2])", 3},
	{"a flat integer", "int<lower=2, upper=7> k; real x;", "x ~ normal(k, 1);", "x", 4.5},
	{"a count", "int<lower=1, upper=2> k;", "k ~ poisson(4);", "k", 5.0 / 3},
	{"categories", "simplex[3] w; array[2] int<lower=1, upper=3> z;", "w ~ dirichlet([1, 1, 1]'); z ~ categorical(w);", "z[1] == z[2]", 0.5},
}

func TestDrawsOfThePriorHaveItsMean(t *testing.T) {
	for _, c := range drawable {
		t.Run(c.name, func(t *testing.T) {
			m := mustLoad(t, withLikelihood("", c.parameters, c.model, "real quantity = "+c.quantity+";"), stan.LoadOptions{})
			in, random := m.NewInstance(), rand.New(rand.NewPCG(1, 2))
			prior, q, z, columns := in.Prior(), make([]float64, m.Dim()), make([]int, m.NumInts()), make([]float64, len(m.Columns()))
			values := make([]float64, 1000)
			for i := range values {
				if err := errors.Join(prior.Draw(q, z, random), in.Draw(columns, q, z, random)); err != nil {
					t.Fatal(err)
				}
				values[i] = columns[len(columns)-1]
			}
			mean, sd := stat.MeanStdDev(values, nil)
			if se := stat.StdErr(sd, float64(len(values))); !(math.Abs(mean-c.mean) < 4*se) {
				t.Errorf("the mean of %s is %.4f ± %.4f, want %.4f", c.quantity, mean, se, c.mean)
			}
		})
	}
}

func TestWhatCannotBeDrawnIsLeftToTheCaller(t *testing.T) {
	source := withLikelihood("", "real flat; real x; real a; real b;", "x ~ normal(flat, 0.001); a ~ normal(b, 1); b ~ normal(a, 1);", "")
	prior, q := loadInstance(t, source).Prior(), []float64{50, 0, 7, 8, 0}
	if err := prior.Draw(q, nil, rand.New(rand.NewPCG(1, 2))); err != nil {
		t.Fatal(err)
	}
	for i, want := range []bool{false, true, false, false, true} {
		if prior.Drawn(i) != want {
			t.Errorf("Drawn(%d) is %v", i, !want)
		}
	}
	if q[0] != 50 || math.Abs(q[1]-50) > 0.01 || q[2] != 7 || q[3] != 8 {
		t.Errorf("drew %v", q)
	}
}

func TestPriorOnlyLeavesOutJustTheLikelihood(t *testing.T) {
	const data = `{"N": 2, "y": [1, 3], "R": [[1, 2], [0, 1]], "m": 0.5}`
	for _, c := range []struct{ name, functions, transformed, prior, likelihood string }{
		{"plain", "", "", "b ~ normal(m, s); s ~ cauchy(0, 1);", "y ~ normal(b, s);"},
		{"residuals", "", "vector[N] e = y - b;", "b ~ normal(m, s); s ~ cauchy(0, 1);", "e ~ normal(0, s);"},
		{"a linear map", "", "vector[N] c = R * b;", "c ~ normal(0, 1); s ~ cauchy(0, 1);", "y ~ normal(c, s);"},
		{"a Jacobian", "", "", "b ~ normal(m, 1); s ^ 2 ~ inv_gamma(2, 1); target += log(s);", "y ~ normal(b, s);"},
		{"formulas", "", "", "target += -dot_self(b) / 2; target += -s;", "target += -N * log(s) - dot_self(y - b) / (2 * s ^ 2);"},
		{"mixtures", "", "", "b ~ normal(0, 1); target += log_mix(m, exponential_lpdf(s | 1), exponential_lpdf(s | 9));",
			"for (v in y) { vector[2] lp; for (k in 1:2) lp[k] = normal_lpdf(v | b[k], s); target += log_sum_exp(lp); }"},
		{"censored and truncated", "", "", "b ~ normal(0, 1); s ~ normal(b[1], 1) T[0, ];", "y[1] ~ normal(b[1], s) T[0, ]; target += normal_lccdf(y[2] | b[2], s);"},
		{"a collector", "", "", "real lp = normal_lpdf(b | 0, s); lp += exponential_lpdf(s | 1);", "lp += normal_lpdf(y | b, s);"},
		{"functions", "void prior_lp(vector b, real s) { b ~ normal(0, s); s ~ exponential(1); } real own_lpdf(vector y, vector b) { return -dot_self(y - b); }",
			"", "prior_lp(b, s);", "y ~ own(b);"},
	} {
		t.Run(c.name, func(t *testing.T) {
			logProb := func(model string, priorOnly bool) float64 {
				if strings.HasPrefix(model, "real lp") {
					model += "target += lp;"
				}
				m, err := load("functions {"+c.functions+"} data { int N; vector[N] y; matrix[N, N] R; real m; } parameters { vector[N] b; real<lower=0> s; }"+
					"transformed parameters {"+c.transformed+"} model {"+model+"}", data, stan.LoadOptions{PriorOnly: priorOnly})
				if err != nil {
					t.Fatal(err)
				}
				lp, err := m.NewInstance().LogProb(nil, []float64{0.3, -0.8, 0.4})
				if err != nil {
					t.Fatal(err)
				}
				return lp
			}
			if got, want := logProb(c.prior+c.likelihood, true), logProb(c.prior, false); math.Abs(got-want) > 1e-12 {
				t.Errorf("the log prior is %v, want %v", got, want)
			}
		})
	}
}

func TestAFlatPriorWithoutBoundsIsRefused(t *testing.T) {
	for _, c := range []struct{ parameters, model, named string }{
		{"real mu; real<lower=0> tau; vector[3] x;", "x ~ normal(mu, tau);", "on mu, tau:"},
		{"vector[3] x;", "x[2:] ~ normal(x[:2], 1);", "on x[1]:"},
		{"vector[3] b; cov_matrix[2] S;", "", "on b, S:"},
		{"ordered[3] c;", "c[1] ~ std_normal();", "on c:"},
	} {
		_, err := load(withLikelihood("", c.parameters, c.model, ""), "{}", stan.LoadOptions{PriorOnly: true})
		if !errors.Is(err, stan.ErrImproperPrior) || !strings.Contains(err.Error(), c.named) {
			t.Errorf("%s: got %v, want an improper prior %s", c.parameters, err, c.named)
		}
	}
}
