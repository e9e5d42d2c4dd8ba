package eval

import (
	"fmt"
	"testing"

	"github.com/bayesq/bayesq/internal/stan/graph"
)

const convolution = `transformed data { int T = %d; vector[T] w = softmax(linspaced_vector(T, -3, 0)); matrix[T, T] A = w * w'; }
	parameters { vector[T] r; vector[14] k; real<lower=0> s; vector[T] u; }
	model {
		matrix[T, 2] x = append_col(r, -r);
		for (t in 2:T) for (g in 1:2) x[t, g] = sin(r[t] + %s);
		u ~ normal(x[, 1] - x[, 2], s);
	}`

var convolutions = map[string]string{
	"the whole past":      "dot_product(x[1:t - 1, g], tail(w, t - 1))",
	"reversed":            "dot_product(head(w, t - 1), reverse(sub_col(x, 1, g, t - 1)))",
	"a kernel that moves": "dot_product(x[max(1, t - 14):t - 1, g], tail(k, min(14, t - 1))) / 14",
	"no recurrence":       "r[t:]' * r[:T - t + 1] / T",
	"a running sum":       "sum(x[:t - 1, g]) / t",
	"a moving sum":        "sum(x[max(1, t - 30):t - 1, g]) / 30",
}

func TestProductsOfSlicesMatchThePlainEvaluator(t *testing.T) {
	for name, term := range convolutions {
		t.Run(name, func(t *testing.T) { comparePaths(t, fmt.Sprintf(convolution, 70, term), 2) })
	}
	comparePaths(t, fmt.Sprintf(convolution, 30, "dot_product(x[, g], w) + (A * x[, g])[t]"), 2)
	comparePaths(t, `transformed data { vector[40] w = linspaced_vector(40, 0, 1); } parameters { vector[40] r; }
		model { for (t in 1:40) { target += dot_product(r[:t], tail(w, t)); for (j in 1:3) j ~ normal(sum(r[:t]), 2); } }`, 2)
}

func TestProductsOfSlicesTakeMemoryByTheRound(t *testing.T) {
	const rounds = 1000
	for name, term := range convolutions {
		m := mustLoad(t, fmt.Sprintf(convolution, rounds, term))
		m.budget = graph.NewBudget(6 << 20) // a lane for each term would take 64 MB
		p, _, _, err := m.TraceDensity(graph.Options{})
		if err != nil || p.Slow() {
			t.Errorf("%s: %v", name, err)
		}
	}
}
