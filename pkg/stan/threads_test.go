package stan_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/bayesq/bayesq/pkg/stan"
)

func TestThreadsChangeNoBit(t *testing.T) {
	m := mustLoad(t, `functions {
			real halve(real x) { real y = x; for (i in 1:300) { y = sin(y) + x / 9; if (y > 1e9) break; } if (x > 40) reject("far"); return y; }
			vector slope(real t, vector y, real k) { return -k * y; }
			real part(array[] int y, int first, int last, vector eta) { return bernoulli_logit_lpmf(y | eta[first:last]); }
		}
		transformed data {
			int N = 40000; vector[N] x = to_vector(normal_rng(zeros_vector(N), 1));
			array[N] int y = bernoulli_logit_rng(x); array[N] int g = discrete_range_rng(ones_int_array(N), 30);
		}
		parameters { real a; vector[30] b; }
		model {
			target += reduce_sum(part, y, 1, a * x + b[g]);
			for (j in 1:30) target += halve(a + b[j]);
			for (j in 1:30) target += ode_rk45(slope, [b[j]]', 0, {5}, exp(a))[1, 1];
		}`, stan.LoadOptions{})
	one, many, r := m.NewInstance(), m.NewInstance(), rand.New(rand.NewPCG(1, 1))
	q, want, got := make([]float64, m.Dim()), make([]float64, m.Dim()), make([]float64, m.Dim())
	for round := range 30 {
		for i := range q {
			q[i] = r.NormFloat64()
		}
		far := round%7 == 3
		if far {
			q[20] = 50
		}
		many.SetThreads(2 + round%4)
		wantLP, wantErr := one.LogProb(want, q)
		lp, err := many.LogProb(got, q)
		if far != (err != nil) || far != (wantErr != nil) || errors.Is(err, stan.ErrFatal) || lp != wantLP || !slices.Equal(got, want) {
			t.Fatalf("round %d: got %v, %v, %v; want %v, %v, %v", round, lp, got, err, wantLP, want, wantErr)
		}
	}
}
