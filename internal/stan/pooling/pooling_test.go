package pooling

import (
	"math"
	"slices"
	"testing"

	"github.com/bayesq/bayesq/internal/stan/check"
	"github.com/bayesq/bayesq/internal/stan/data"
	"github.com/bayesq/bayesq/internal/stan/eval"
	"github.com/bayesq/bayesq/internal/stan/library/standard"
	"github.com/bayesq/bayesq/internal/stan/syntax"
)

// In the fit, x has mean 2 and standard deviation 2.
const (
	functions = `functions {
		vector standardise(vector v) { return (v - mean(v)) / sd(v); }
		vector shift(vector v, real by) { vector[rows(v)] w; for (i in 1:rows(v)) w[i] = v[i] - by; return w; }
		real middle(vector v) { return mean(v); }
		int positives(vector v) { int n = 0; for (u in v) n += u > 0; return n; } }`
	declarations = `data { int N; vector[N] x; matrix[N, 2] X; array[N] int t; real dose; int M; vector[M] at; }`
	fitData      = `{"N": 3, "x": [0, 2, 4], "X": [[0, 1], [2, 1], [4, 7]], "t": [1, 2, 4], "dose": 1, "M": 1, "at": [1]}`
	newData      = `{"N": 2, "x": [10, 20], "X": [[10, 5], [20, 9]], "t": [8, 12], "dose": 6, "M": 2, "at": [3, 5]}`
)

func TestPredictionsUseTheSummariesOfTheFit(t *testing.T) {
	for _, c := range []struct {
		name, transformed, mean string
		generated               string // if not the mean
		want                    []float64
		unclear                 []string
	}{
		{name: "named", transformed: "real m = mean(x); real s = sd(x); vector[N] z = (x - m) / s;", mean: "z", want: []float64{4, 9}},
		{name: "inline", transformed: "vector[N] z = (x - mean(x)) / sd(x);", mean: "z", want: []float64{4, 9}},
		{name: "in the model", mean: "x - mean(x)", want: []float64{8, 18}},
		{name: "by hand", transformed: "real s = sum(x); vector[N] z = x - s / N;", mean: "z", want: []float64{8, 18}},
		{name: "in a loop", transformed: "vector[N] z; for (n in 1:N) z[n] = (x[n] - min(x)) / max(x);", mean: "z", want: []float64{2.5, 5}},
		{name: "summed in a loop", transformed: "real m = 0; for (n in 1:N) m += x[n]; m /= N; vector[N] z = x - m;", mean: "z", want: []float64{8, 18}},
		{name: "largest in a loop", transformed: "real m = 0; for (n in 1:N) if (x[n] > m) m = x[n];", mean: "x / m", want: []float64{2.5, 5}},
		{name: "as brms does", transformed: "matrix[N, 2] Z; vector[2] m; for (k in 1:2) { m[k] = mean(X[, k]); Z[, k] = X[, k] - m[k]; }",
			mean: "Z * [1, 1]'", want: []float64{10, 24}},
		{name: "means as a product", transformed: "row_vector[2] m = rep_row_vector(1, N) * X / N;", mean: "col(X, 2) - m[2]", want: []float64{2, 6}},
		{name: "an int as scale and size", transformed: "int T = max(t); vector[T] u = ones_vector(T);", mean: "to_vector(t) / T .* u[t]", want: []float64{2, 3}},
		{name: "through functions", transformed: "vector[N] z = shift(x, middle(x));", mean: "z", want: []float64{8, 18}},
		{name: "within a row", transformed: "vector[N] z; real d; for (n in 1:N) { d = sum(X[n]); z[n] = d; }", mean: "z", want: []float64{15, 29}},
		{name: "a sum for each row", transformed: "vector[N] z = zeros_vector(N); for (n in 1:N) for (k in 1:2) z[n] += X[n, k];", mean: "z", want: []float64{15, 29}},
		{name: "a count as size", transformed: "int P = positives(x); vector[P] z = tail(x, P);", mean: "z", want: []float64{10, 20}},
		{name: "a new scalar", transformed: "real d = dose - mean(x);", mean: "rep_vector(d, N)", want: []float64{4, 4}},
		{name: "data apart from the fit", transformed: "real m = mean(x); real total = sum(at);", mean: "x - m", generated: "at - m + total", want: []float64{9, 11}},
		{name: "a statistic of the new data", mean: "x", generated: "[mean(x), x[N]]'", want: []float64{15, 20}},
		{name: "not needed", transformed: "vector[N] z = standardise(x);", mean: "z", generated: "x", want: []float64{10, 20}},

		{name: "inside a function", transformed: "vector[N] z = standardise(x);", mean: "z", unclear: []string{"z"}},
		{name: "in place", transformed: "vector[N] z = x; z -= mean(z); z /= sd(z);", mean: "z", unclear: []string{"z"}},
		{name: "rotated", transformed: "matrix[N, 2] Q = qr_thin_Q(X) * sqrt(N - 1);", mean: "Q[, 1]", unclear: []string{"Q"}},
		{name: "from the first", transformed: "vector[N] z = x - x[1];", mean: "z", unclear: []string{"z"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			if c.generated == "" {
				c.generated = c.mean
			}
			program, err := syntax.Parse("m.stan", functions+declarations+"transformed data {"+c.transformed+"} parameters { real b; }"+
				"model { 1 ~ normal(b * ("+c.mean+"), 1); } generated quantities { vector[N] mu = b * ("+c.generated+"); }", nil)
			if err == nil {
				err = check.Program(program, standard.Table())
			}
			if err != nil {
				t.Fatal(err)
			}
			summaries := Find(program, []string{"N", "x", "X", "t", "dose", "M", "at"})
			if !slices.Equal(summaries.Generated, c.unclear) {
				t.Fatalf("unclear are %v, want %v", summaries.Generated, c.unclear)
			}
			if c.unclear != nil {
				return
			}
			model := load(t, program, newData, &eval.Fit{Model: load(t, program, fitData, nil), Kept: summaries.Kept})
			got := make([]float64, 3)
			err = model.PlainOutputs().NewOutput(nil).Generate(got, []float64{1}, nil)
			if err != nil || !slices.EqualFunc(got[1:], c.want, func(a, b float64) bool { return math.Abs(a-b) < 1e-12 }) {
				t.Errorf("got %v, %v; want %v", got[1:], err, c.want)
			}
		})
	}
}

func load(t *testing.T, program *syntax.Program, text string, fit *eval.Fit) *eval.Model {
	t.Helper()
	set, err := data.ParseJSON("d.json", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	model, err := eval.NewModel(program, standard.Table(), set, eval.Options{Fit: fit})
	if err != nil {
		t.Fatal(err)
	}
	return model
}
