package dist_test

import (
	"math"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/pkg/stan"
)

func load(source string) (*stan.Model, error) {
	program, err := stan.Compile("test.stan", []byte(source), stan.CompileOptions{})
	if err != nil {
		return nil, err
	}
	return program.Load([]byte("{}"), stan.LoadOptions{})
}

// CmdStan has no integer parameters, so each value of one is compared with the same call on a literal.
func TestIntegerParametersGiveWhatLiteralsGive(t *testing.T) {
	for _, call := range []string{
		"bernoulli_lpmf(K > 1 | inv_logit(x))", "bernoulli_logit_lpmf({K > 1, 1} | x)",
		"binomial_lpmf(K | 3, inv_logit(x))", "binomial_lpmf(1 | K, inv_logit(x))", "binomial_logit_lpmf(K | 3, x)",
		"beta_binomial_lpmf(K | 3, exp(x), 2)", "beta_binomial_lcdf(K | 3, exp(x), 2)", "hypergeometric_lpmf(K | 4, 5, 6)",
		"poisson_lpmf(K - 1 | exp(x))", "poisson_lccdf(K - 2 | exp(x))", "neg_binomial_2_lcdf(K - 1 | 2, exp(x))",
		"discrete_range_lcdf(K | 0, 3)", "yule_simon_lpmf(K | exp(x))", "beta_neg_binomial_lccdf(K | 2, 3, exp(x))",
		"categorical_lpmf(K | softmax([x, 0, 1]'))", "categorical_logit_lpmf({K, 2} | [x, 0, 1]')",
		"multinomial_lpmf({K, 3 - K} | softmax([x, 0]'))", "dirichlet_multinomial_lpmf({K, 3 - K} | exp([x, 0]'))",
		"ordered_logistic_lpmf({K, 2} | [x, 1]', [-1, x]')", "ordered_probit_lpmf(K | x, [-1, 1]')",
		"categorical_logit_glm_lpmf({K, 2} | [[1], [2]], [0, 1, x]', [[x, 1, -1]])",
	} {
		t.Run(call, func(t *testing.T) {
			free, err := load("parameters { real x; int<lower=1, upper=3> K; } model { target += " + call + "; }")
			if err != nil {
				t.Fatal(err)
			}
			if warnings := free.Warnings(); len(warnings) > 0 {
				t.Error(warnings)
			}
			for i, literal := range []string{"1", "2", "3"} {
				fixed, err := load("parameters { real x; } model { target += " + strings.ReplaceAll(call, "K", literal) + "; }")
				if err != nil {
					t.Fatal(err)
				}
				got, want := at(t, free, i+1), at(t, fixed)
				if !(math.Abs(got[0]-want[0])+math.Abs(got[1]-want[1]) < 1e-12) {
					t.Errorf("K = %s: value and gradient %v, want %v", literal, got, want)
				}
			}
		})
	}
}

func at(t *testing.T, model *stan.Model, ints ...int) [2]float64 {
	t.Helper()
	instance, grad := model.NewInstance(), []float64{0}
	instance.SetInts(ints)
	lp, err := instance.LogProb(grad, []float64{0.3})
	if err != nil {
		t.Fatal(err)
	}
	return [2]float64{lp, grad[0]}
}

func TestNoObservationsAddNothing(t *testing.T) {
	const data = "transformed data { array[0] int n; vector[0] v; array[0] vector[2] vs; matrix[0, 2] X; matrix[2, 2] I = identity_matrix(2); }"
	for _, call := range []string{
		"gamma_lpdf(v | x, 1)", "weibull_lccdf(v | x, 1)", "binomial_lpmf(n | 3, x)", "categorical_logit_lpmf(n | [x, 1]')",
		"ordered_logistic_lpmf(n | v, [x, 1]')", "ordered_probit_lpmf(n | v, [x, 1]')", "dirichlet_lpdf(vs | [x, 1]')",
		"multi_normal_lpdf(vs | [x, 1]', x * I)", "multi_normal_prec_lpdf(vs | [x, 1]', x * I)",
		"multi_student_t_lpdf(vs | x, [x, 1]', I)", "normal_id_glm_lpdf(v | X, x, [x, 1]', x)",
		"poisson_log_glm_lpmf(n | X, x, [x, 1]')", "categorical_logit_glm_lpmf(n | X, [x, 1]', I)",
		"hmm_marginal(X', I, [x, 1 - x]')", "normal_id_glm_lpdf([x]' | rep_matrix(0, 1, 0), 0, v, 1) - std_normal_lpdf(x)",
	} {
		t.Run(call, func(t *testing.T) {
			model, err := load(data + "parameters { real x; } model { target += " + call + "; }")
			if err != nil {
				t.Fatal(err)
			}
			if got := at(t, model); !(math.Abs(got[0])+math.Abs(got[1]) < 1e-15) {
				t.Errorf("value and gradient %v, want 0", got)
			}
		})
	}
}

func TestBadArgumentsAreNamed(t *testing.T) {
	for call, want := range map[string]string{
		"normal_lpdf(0 | 0, [1, -2])":                                             "the scale[2] is -2, but it must be positive",
		"binomial_lpmf({1, 12} | 9, 0.5)":                                         "the outcome[2] must be at most the number of trials, but exceeds it by 3",
		"uniform_rng(2, 2)":                                                       "the lower bound must be below the upper bound",
		"categorical_lpmf({1, 3} | [0.5, 0.5]')":                                  "the outcome[2] is 3, but it must be between 1 and 2",
		"categorical_rng([0.5, 0.6]')":                                            "the vector of probabilities",
		"poisson_rng(1e12)":                                                       "too large for an int",
		"poisson_log_glm_lpmf({1, 2, 3} | [[1], [2]], 0, [1]')":                   "is 3, but the number of rows of predictors is 2",
		"multi_normal_lpdf([1, 2]' | [1, 2]', identity_matrix(3))":                "the size of the outcome is 2, but the size of the matrix is 3",
		"wishart_rng(1.5, identity_matrix(3))[1, 1]":                              "the degrees of freedom is 1.5, but it must be finite and above 2",
		"hmm_marginal([[0], [0]], [[0.5, 0.6], [0, 1]], [1, 0]')":                 "the transition matrix",
		"hmm_marginal(rep_matrix(0, 0, 2), rep_matrix(0, 0, 0), zeros_vector(0))": "at least one element",
		"categorical_rng(zeros_vector(0))":                                        "at least one element",
		"lkj_corr_rng(1000000, 1)[1, 1]":                                          "elements",
		"wiener_lpdf({1, 0.25} | 1, 0.5, 0.5, 0)":                                 "the non-decision time must be below the response time[2]",
		"wiener_lpdf(1 | 1, 0.5, 0.75, 0, 0, 1, 0)":                               "passes a boundary by 0.25",
	} {
		if _, err := load("transformed data { real x = " + call + "; }"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got error %v, want one with %q", call, err, want)
		}
	}
}
