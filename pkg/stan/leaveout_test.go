package stan_test

import (
	"math"
	"slices"
	"testing"

	"github.com/bayesq/bayesq/pkg/stan"
)

func TestLeavingOutIsTheModelWithoutThoseTerms(t *testing.T) {
	const (
		head = `functions { real own_lpdf(real y, real m) { if (m > y) return normal_lpdf(y | m, 2); return normal_lpdf(y | m, 3); } }
			data { vector[4] y; array[4] int k; matrix[4, 2] X; array[4] vector[2] v; }
			transformed data { array[2] int kept = {1, 3}; }
			parameters { vector[2] b; real<lower=0> s; } model { b ~ normal(0, s); s ~ exponential(1); `
		data = `{"y": [0.5, 9, 1.5, 2], "k": [1, 0, 4, 2], "X": [[1, 2], [3, 4], [-1, 0.5], [0, 2]], "v": [[1, 2], [3, 4], [0, 1], [2, 2]]}`
	)
	for _, c := range []struct{ outcome, whole, without string }{
		{"y", "y ~ normal(X * b, s);", "y[kept] ~ normal(X[kept] * b, s);"},
		{"y", "for (n in 1:4) target += normal_lpdf(y[n] | X[n] * b, s);", "y[kept] ~ normal(X[kept] * b, s);"},
		{"y", "y[{4, 3}] ~ normal(b, s); y[1:2] ~ cauchy(b, s);", "y[3] ~ normal(b[2], s); y[1] ~ cauchy(b[1], s);"},
		{"y", "y ~ normal(b[1], s) T[0, ];", "for (n in kept) y[n] ~ normal(b[1], s) T[0, ];"},
		{"y", "for (n in 1:4) y[n] ~ own(b[1]);", "for (n in kept) y[n] ~ own(b[1]);"},
		{"y", "y ~ uniform(0, 1.5 + s);", "y[kept] ~ uniform(0, 1.5 + s);"},
		{"k", "k ~ poisson_log_glm(X, s, b);", "k[kept] ~ poisson_log(s + X[kept] * b);"},
		{"k", "k[{1, 3, 4}] ~ categorical_logit_glm(X[{1, 3, 4}], [0, s, 1, 2]', append_col(diag_matrix(b), diag_matrix(b)));",
			"k[kept] ~ categorical_logit_glm(X[kept], [0, s, 1, 2]', append_col(diag_matrix(b), diag_matrix(b)));"},
		{"v", "v ~ multi_normal(b, diag_matrix([s, 1]'));", "v[kept] ~ multi_normal(b, diag_matrix([s, 1]'));"},
	} {
		// A difference of log densities, and a gradient, have none of the constants.
		measure := func(statements string, options stan.LoadOptions) []float64 {
			program, err := stan.Compile("m.stan", []byte(head+statements+"}"), stan.CompileOptions{})
			if err != nil {
				t.Fatal(err)
			}
			model, err := program.Load([]byte(data), options)
			if err != nil {
				t.Fatalf("%s: %v", statements, err)
			}
			instance, gradient := model.NewInstance(), make([]float64, 3)
			first, _ := instance.LogProb(nil, []float64{0.1, 0.2, 0.3})
			second, err := instance.LogProb(gradient, []float64{0.7, -0.4, -0.5})
			if err != nil {
				t.Fatalf("%s: %v", statements, err)
			}
			return append(gradient, second-first)
		}
		got, want := measure(c.whole, stan.LoadOptions{LeftOut: stan.LeftOut{Variable: c.outcome, Elements: []int{1, 3}}}), measure(c.without, stan.LoadOptions{})
		if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-10 }) {
			t.Errorf("%s gives %v, want %v", c.whole, got, want)
		}
	}
}
