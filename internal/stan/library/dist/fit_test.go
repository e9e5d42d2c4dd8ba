package dist_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/internal/stan/library/standard"
)

// A fit is generated quantities that draw, and set u to numbers that are each
// uniform on [0, 1] if the draw has the right distribution. They go through
// the densities and distribution functions, which are checked against CmdStan.
type fit struct {
	draw string
	u    []string
}

func fitOf(draw string, u ...string) fit { return fit{draw, u} }

// continuous and discrete test NAME_rng(parameters) against NAME_cdf.
func continuous(call string) fit {
	name, parameters, _ := strings.Cut(call, "(")
	return fitOf("real y = "+name+"_rng("+parameters+";", name+"_cdf(y | "+parameters)
}

func discrete(call string) fit {
	name, parameters, _ := strings.Cut(call, "(")
	return drawn(name+"_rng("+parameters, call)
}

// drawn tests an int against a distribution function, spreading it over its step.
func drawn(y, like string) fit {
	name, parameters, _ := strings.Cut(like, "(")
	return fitOf("int y = "+y+";", fmt.Sprintf("spread_rng(%s_cdf(y - 1 | %s, %[1]s_cdf(y | %[2]s)", name, parameters))
}

// summed tests an int from first on against the sums of its mass function.
func summed(name, parameters string, first int) fit {
	return fitOf(
		fmt.Sprintf("int y = %s_rng(%s); real below = 0; for (k in %d:y - 1) below += exp(%[1]s_lpmf(k | %[2]s));", name, parameters, first),
		fmt.Sprintf("spread_rng(below, below + exp(%s_lpmf(y | %s)))", name, parameters),
	)
}

const prelude = `
functions {
  real spread_rng(real lo, real hi) { return lo + (hi - lo) * uniform_rng(0, 1); }
  real count_rng(int y, int n, real p) { return spread_rng(binomial_cdf(y - 1 | n, p), binomial_cdf(y | n, p)); }
}
transformed data {
  matrix[3, 3] S = [[2, 0.5, -0.3], [0.5, 1.5, 0.8], [-0.3, 0.8, 1.1]];
  matrix[3, 3] L = cholesky_decompose(S);
  vector[3] mu = [1, -2, 0.5]';
  vector[3] p = [0.2, 0.5, 0.3]';
  vector[3] a = [1, -0.7, 2]';
  matrix[2, 2] moves = [[0.9, 0.1], [0.3, 0.7]];
  matrix[2, 3] seen = log([[0.2, 0.5, 0.1], [0.6, 0.1, 0.9]]);
  vector[2] start = [0.7, 0.3]';
}`

// The projections of a matrix or vector that have known distributions.
var (
	normalParts = []string{
		"std_normal_cdf((L \\ (y - mu))[1])",
		"std_normal_cdf((L \\ (y - mu))[3])",
		"chi_square_cdf(dot_self(L \\ (y - mu)) | 3)",
	}
	studentParts = []string{
		"student_t_cdf(a' * y | 4, a' * mu, sqrt(quad_form(S, a)))",
		"beta_cdf(4 / (4 + dot_self(L \\ (y - mu))) | 2, 1.5)",
	}
	wishartParts = []string{
		"chi_square_cdf(quad_form(W, a) / quad_form(V, a) | 3.5)",
		"chi_square_cdf(W[3, 3] / V[3, 3] | 3.5)",
		"chi_square_cdf(inverse(V)[1, 1] / inverse(W)[1, 1] | 1.5)",
		"chi_square_cdf(trace(V \\ W) | 10.5)",
	}
	lkjParts = []string{
		"beta_cdf((R[2, 1] + 1) / 2 | 2.5, 2.5)",
		"beta_cdf((R[4, 3] + 1) / 2 | 2.5, 2.5)",
		"beta_cdf(1 / inverse(R)[1, 1] | 1.5, 1.5)",
	}
	multinomialParts = []string{
		"count_rng(y[1], 40, 0.2)",
		"count_rng(y[3], 40, 0.3)",
		"count_rng(y[2], 40 - y[3], 0.5 / 0.7)",
	}
)

func wishart(draw, scale string) fit {
	return fit{"matrix[3, 3] W = " + draw + "; matrix[3, 3] V = " + scale + ";", wishartParts}
}

func fits() []fit {
	all := []fit{
		fitOf("real y = std_normal_rng();", "std_normal_cdf(y)"),
		fitOf("array[3] real y = normal_rng(mu, {1, 2, 3});", "normal_cdf(y[1] | 1, 1)", "normal_cdf(y[2] + y[3] | -1.5, sqrt(13))"),
		fitOf("real y = von_mises_rng(-1, 0.3);", "von_mises_cdf(y - (2 * pi() - 1) | 0, 0.3)"),
		fitOf("real y = von_mises_rng(2, 5);", "von_mises_cdf(y - 2 | 0, 5)"),
		drawn("bernoulli_logit_rng(0.8)", "bernoulli(inv_logit(0.8))"),
		drawn("bernoulli_logit_glm_rng([[1, 2], [0.5, -1]], [0.3, -0.4]', [1, -1]')[2]", "bernoulli(inv_logit(1.1))"),
		drawn("binomial_logit_rng(12, -0.4)", "binomial(12, inv_logit(-0.4))"),
		drawn("poisson_log_rng(1.2)", "poisson(exp(1.2))"),
		drawn("neg_binomial_2_log_rng(1.2, 0.7)", "neg_binomial_2(exp(1.2), 0.7)"),
		drawn("dirichlet_multinomial_rng([0.5, 2, 1]', 15)[2]", "beta_binomial(15, 2, 1.5)"),
		summed("hypergeometric", "6, 9, 11", 0), summed("hypergeometric", "12, 5, 20", 0),
		summed("categorical", "p", 1), summed("categorical_logit", "mu", 1),
		summed("ordered_logistic", "0.3, [-1, 0.2, 1.5]'", 1), summed("ordered_probit", "0.3, [-1, 0.2, 1.5]'", 1),
		fitOf("array[3] int y = multinomial_rng(p, 40);", multinomialParts...),
		fitOf("array[3] int y = multinomial_logit_rng(log(p) + 2, 40);", multinomialParts...),
		fitOf("vector[3] y = dirichlet_rng([0.2, 3, 1]');", "beta_cdf(y[1] | 0.2, 4)", "beta_cdf(y[2] / (y[2] + y[3]) | 3, 1)"),
		fitOf("vector[3] y = multi_normal_rng(mu, S);", normalParts...),
		fitOf("vector[3] y = multi_normal_cholesky_rng({a', mu'}, L)[2];", normalParts...),
		fitOf("vector[3] y = multi_student_t_rng(4, mu', S);", studentParts...),
		fitOf("vector[3] y = multi_student_t_cholesky_rng(4, {a, mu}, L)[2];", studentParts...),
		wishart("wishart_rng(3.5, S)", "S"), wishart("tcrossprod(wishart_cholesky_rng(3.5, L))", "S"),
		wishart("inverse(inv_wishart_rng(3.5, S))", "inverse(S)"), wishart("chol2inv(inv_wishart_cholesky_rng(3.5, L))", "inverse(S)"),
		fitOf("corr_matrix[4] R = lkj_corr_rng(4, 1.5);", lkjParts...),
		fitOf("cholesky_factor_corr[4] F = lkj_corr_cholesky_rng(4, 1.5); matrix[4, 4] R = F * F';", lkjParts...),
		fitOf(`array[3] int z = hmm_latent_rng(seen, moves, start);
		  vector[8] paths;
		  for (i in 1:2) for (j in 1:2) for (k in 1:2)
		    paths[4 * i + 2 * j + k - 6] = start[i] * moves[i, j] * moves[j, k] * exp(seen[i, 1] + seen[j, 2] + seen[k, 3]);
		  int y = 4 * z[1] + 2 * z[2] + z[3] - 6;`, "spread_rng(sum(head(paths, y - 1)), sum(head(paths, y))) / sum(paths)"),
	}
	for _, call := range []string{
		"normal(1, 2)", "student_t(2.5, 1, 2)", "cauchy(1, 2)", "double_exponential(1, 2)", "logistic(1, 2)", "gumbel(1, 2)",
		"skew_normal(1, 2, -3)", "skew_double_exponential(1, 2, 0.2)", "exp_mod_normal(1, 2, 0.4)",
		"lognormal(1, 2)", "exponential(3)", "gamma(0.1, 3)", "gamma(1, 3)", "gamma(700, 3)", "inv_gamma(2.5, 3)", "chi_square(3)",
		"inv_chi_square(3)", "scaled_inv_chi_square(3, 2)", "weibull(0.7, 2)", "frechet(3, 2)", "rayleigh(2)", "loglogistic(2, 3)",
		"pareto(2, 3)", "pareto_type_2(1, 2, 3)", "uniform(-1, 3)", "beta(0.05, 0.4)", "beta(30, 4)", "beta_proportion(0.3, 5)",
	} {
		all = append(all, continuous(call))
	}
	for _, call := range []string{
		"bernoulli(0.3)", "binomial(10, 0.3)", "binomial(5000, 0.8)", "binomial(1000000, 2e-6)", "beta_binomial(30, 0.7, 2)",
		"discrete_range(-2, 4)", "poisson(2.5)", "poisson(30)", "poisson(4000)", "neg_binomial(2.5, 0.3)", "neg_binomial_2(8, 0.7)",
		"beta_neg_binomial(3, 4.5, 2)", "yule_simon(1.5)",
	} {
		all = append(all, discrete(call))
	}
	return all
}

// sample returns n draws of each element of u.
func (f fit) sample(t *testing.T, n int) (columns [][]float64) {
	t.Helper()
	source := fmt.Sprintf("%s generated quantities { %s array[%d] real u = {%s}; }", prelude, f.draw, len(f.u), strings.Join(f.u, ", "))
	model, err := load(source)
	if err != nil {
		t.Fatal(err)
	}
	instance, random, row := model.NewInstance(), rand.New(rand.NewPCG(1, 2)), make([]float64, len(model.Columns()))
	columns = make([][]float64, len(f.u))
	for range n {
		if err := instance.Draw(row, nil, nil, random); err != nil {
			t.Fatal(err)
		}
		for i, u := range row[len(row)-len(columns):] {
			columns[i] = append(columns[i], u)
		}
	}
	return columns
}

// uniform is the Kolmogorov-Smirnov test, at a level of about 1e-4.
func uniform(us []float64) bool {
	slices.Sort(us)
	n, distance := float64(len(us)), 0.0
	for i, u := range us {
		distance = max(distance, u-float64(i)/n, float64(i+1)/n-u)
	}
	return distance*math.Sqrt(n) < 2.2
}

const draws = 4000

func TestDrawsFitTheirDistribution(t *testing.T) {
	for _, f := range fits() {
		t.Run(rngCall.FindString(f.draw), func(t *testing.T) {
			for i, us := range f.sample(t, draws) {
				if !uniform(us) {
					t.Errorf("%s\n%s is not uniform", f.draw, f.u[i])
				}
			}
		})
	}
}

func TestAWrongDistributionDoesNotFit(t *testing.T) {
	for _, f := range []fit{fitOf("real y = gamma_rng(2.2, 1);", "gamma_cdf(y | 2, 1)"), drawn("poisson_rng(31)", "poisson(30)")} {
		if uniform(f.sample(t, draws)[0]) {
			t.Errorf("%s passes as %s", f.draw, f.u)
		}
	}
}

var rngCall = regexp.MustCompile(`\w+_rng`)

func TestEveryRNGHasAFit(t *testing.T) {
	all := fits()
	for _, name := range standard.Table().Names() {
		tests := func(f fit) bool { return rngCall.FindString(f.draw) == name }
		if strings.HasSuffix(name, "_rng") && !slices.ContainsFunc(all, tests) {
			t.Errorf("no test of fit draws from %s", name)
		}
	}
}
