package stan_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/pkg/stan"
)

// evaluate returns the error of the density, or else of a draw, where every real parameter is a and every integer one z.
func evaluate(in *stan.Instance, m *stan.Model, a float64, z int) error {
	q, ints := slices.Repeat([]float64{a}, m.Dim()), slices.Repeat([]int{z}, m.NumInts())
	in.SetInts(ints)
	if _, err := in.LogProb(make([]float64, len(q)), q); err != nil {
		return err
	}
	return in.Draw(make([]float64, len(m.Columns())), q, ints, rand.New(rand.NewPCG(1, 2)))
}

const faultsPrelude = `functions {
	vector f(real t, vector u, real a) { return a > 2 ? [u[2]]' : -u; }
	real g(real x, real xc, array[] real p, array[] real r, array[] int i) { return p[1] > 2 ? p[2] : x; }
	int depth(real a) { return a > 2 ? depth(a) : 0; } }
	transformed data { vector[2] v = [1, 2]'; array[3] int big = {1, 2, 2147483647}; array[0] real none; array[0] int nothing; }
	parameters { real a; int<lower=1, upper=3> z; }
`

func TestMistakesAreFatalWhereTheyAreReached(t *testing.T) {
	for _, c := range []struct{ block, want string }{
		{"model { if (a > 2) target += v[3]; }", ":7:"},
		{"model { target += a > 2 ? v[0] : 0; }", "index 0 is out of range"},
		{"model { if (a > 2 && v[3] > 0) target += 1; }", "index 3"},
		{"model { target += v[z]; }", "index 3"},
		{"model { target += sum(v[{z, 1}]); }", "index 3"},
		{"model { for (i in 1:z) target += v[i]; }", "index 3"},
		{"model { vector[2] w = v; w[z] = a; target += w; }", "index 3"},
		{"model { target += sum(head(v, z)); }", "cannot take"},
		{"model { int i = 1; while (i < a) i += 1; target += v[i]; }", "index 3"},
		{"model { if (a > 2) v ~ normal([a, a, a], 1); }", "has size 2"},
		{"model { if (a > 2) target += v + rep_vector(a, 3); }", "sizes must match"},
		{"model { if (a > 2) { vector[3] w = v; } }", "cannot assign"},
		{"model { if (a > 2) target += rep_matrix(a, 2, 3) * v; }", "must be equal"},
		{"model { target += ode_rk45(f, [1]', 0, {1}, a)[1]; }", ":2:"},
		{"model { target += integrate_1d(g, 0, 1, {a}, none, nothing); }", ":3:"},
		{"model { target += depth(a); }", "recursion"},
		{"model { target += z * 1000000000; }", "overflows"},
		{"model { target += big[z] + 1; }", "overflows"},
		{"model { target += sum(big[{z, z}]); }", "overflows"},
		{"model { if (a > 2) target += big[3] * 2; }", "overflows"},
		{"transformed parameters { real b = a > 2 ? v[3] : 0; }", "index 3"},
		{"generated quantities { real b = v[z]; }", "index 3"},
		{"generated quantities { real b = v[1 + 2 * bernoulli_rng(a > 2)]; }", "index 3"},
		{"generated quantities { real b = v[categorical_rng(a > 2 ? [0, 0, 1]' : [1, 0, 0]')]; }", "index 3"},
		{"generated quantities { int n = big[z] + binomial_rng(1, 1); }", "overflows"},
		{"generated quantities { int n = to_int(exp(10 * a)); }", "32 bits"},
	} {
		m := mustLoad(t, faultsPrelude+c.block, stan.LoadOptions{})
		in := m.NewInstance()
		if err := evaluate(in, m, 0.5, 1); err != nil {
			t.Errorf("%s\nfails where the mistake is not reached: %v", c.block, err)
		}
		err := evaluate(in, m, 2.5, 3)
		if !errors.Is(err, stan.ErrFatal) || in.Fatal() == nil || !strings.HasPrefix(err.Error(), "m.stan:") || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s\ngot %v, want a fatal error with its place and %q", c.block, err, c.want)
		}
	}
}

func TestAGibbsStepMeetsAMistake(t *testing.T) {
	m := mustLoad(t, faultsPrelude+"model { a ~ normal(v[z], 1); }", stan.LoadOptions{})
	in := m.NewInstance()
	if err := evaluate(in, m, 0, 1); err != nil {
		t.Fatal(err)
	}
	if lp := in.IntLogProb(0, 3); !math.IsInf(lp, -1) || in.Fatal() == nil || !strings.Contains(in.Fatal().Error(), "m.stan:7:") {
		t.Errorf("got %v and %v, want the index error", lp, in.Fatal())
	}
}

func TestDomainErrorsOnlyReject(t *testing.T) {
	for block, want := range map[string]string{
		"model { 1 ~ normal(0, 2 - a); }":                                     "the scale",
		`model { if (a > 2) reject("high"); }`:                                "high",
		"model { target += 1 %/% (3 - z); }":                                  "divided by zero",
		"model { target += sqrt(2 - a); }":                                    "NaN",
		"transformed parameters { real<upper=2> b = a; }":                     "at most 2",
		`model { if (a > 2) reject("first"); target += v[z]; }`:               "first",
		"model { for (i in 1:2) v[i] ~ normal(0, 2 - a); target += v[z]; }":   "the scale",
		"model { rep_vector(1, 5000) ~ cauchy(0, 2 - a); target += v[z]; }":   "the scale",
		`model { 1 ~ normal(0, 2 - a); if (a > 2) fatal_error("too late"); }`: "the scale",
	} {
		m := mustLoad(t, faultsPrelude+block, stan.LoadOptions{})
		in := m.NewInstance()
		_ = evaluate(in, m, 2.5, 3) // some of these give NaN, and no error
		if reason := in.LatestRejection(); in.Fatal() != nil || in.Rejections() != 1 || reason == nil || !strings.Contains(reason.Error(), want) {
			t.Errorf("%s\ngot %d rejections for %v, and the fault %v; want one for %q", block, in.Rejections(), reason, in.Fatal(), want)
		}
	}
}

func TestIntsOverflowInEveryOperation(t *testing.T) {
	const prelude = "transformed data { int most = 2147483647; int least = -most - 1; int n = most; print("
	for _, e := range []string{
		"most + 1", "least - 1", "100000 * 100000", "most .* 2", "-least", "least %/% -1", "least ./ -1", "abs(least)", "abs({least})", "-{least}",
		"add(most, 1)", "subtract(least, 1)", "multiply(most, 2)", "sum({most, 1})", "prod({most, 2})", "cumulative_sum({most, 1, -5})",
		"choose(40, 20)", "rising_factorial(10, 10)", "falling_factorial(20, 10)", "to_int(3e9)", "1); n += 1; print(n", "1); n *= n; print(n",
	} {
		if _, err := load(prelude+e+"); }", "", stan.LoadOptions{}); err == nil || !strings.Contains(err.Error(), "32 bits") {
			t.Errorf("%s gives %v, want an overflow", e, err)
		}
	}
	if _, err := load(prelude+"most - 1 + 1, least + most, -most, least % -1, 1.0 * most * most, most ^ 2); }", "", stan.LoadOptions{}); err != nil {
		t.Error(err)
	}
}

func TestAFailedDrawSpoilsOnlyWhatFollows(t *testing.T) {
	const block = `parameters { real a; } generated quantities {
		real twice = 2 * a; real total = 0; array[3] int y; real later; array[2] real u;
		for (i in 1:2) u[i] = a > i * 100 ? normal_rng(0, 1) : uniform_rng(0, 1);
		for (i in 1:3) { total += 1; y[i] = poisson_log_rng(i == 2 ? a : -50); }
		later = 1; `
	for _, plain := range []string{"", "if (0 > a) print(dirichlet_rng([1, 1]'));"} {
		in := mustLoad(t, block+plain+"}", stan.LoadOptions{}).NewInstance()
		var rows [2][9]float64
		for i, a := range []float64{1, 50} {
			if err := in.Draw(rows[i][:], []float64{a}, nil, rand.New(rand.NewPCG(1, 2))); (err != nil) != (i == 1) || in.Fatal() != nil {
				t.Fatalf("at %v: %v", a, err)
			}
		}
		nan := math.NaN()
		want := []float64{50, 100, nan, 0, nan, nan, nan, rows[0][7], rows[0][8]}
		if !slices.EqualFunc(rows[1][:], want, func(a, b float64) bool { return a == b || math.IsNaN(a) && math.IsNaN(b) }) {
			t.Errorf("got %v, want %v", rows[1], want)
		}
	}
}

// A cancelWriter cancels at a print statement, which shows that the code before it has been reached.
type cancelWriter func()

func (cancel cancelWriter) Write(p []byte) (int, error) {
	cancel()
	return len(p), nil
}

func TestEverythingCanBeCancelled(t *testing.T) {
	const functions = `functions {
		int fib(int n) { return n < 2 ? 0 : fib(n - 1) + fib(n - 2); }
		real spin(real x) { real z = x; print("in"); while (z < 100) z = sin(z); return z; }
		vector wave(real t, vector u, real a) { if (t > 1) print("in"); return [cos(a * t)]'; }
		vector stuck(real t, vector u, real a) { return [spin(a)]'; }
		real inner(real x, real xc, array[] real p, array[] real r, array[] int i) { return spin(x); } }`
	const a = "parameters { real a; } "
	for _, blocks := range []string{
		"transformed data { real z = spin(1); }",
		`transformed data { print("in"); int n = fib(200); }`,
		"transformed data { vector[1] u = ode_bdf(wave, [0]', 0, {1e10}, 1.0)[1]; }",
		a + "transformed parameters { real z = spin(a); }",
		a + "model { target += spin(a); }",
		a + "model { target += ode_bdf(wave, [0]', 0, {1e10}, a)[1]; }",
		a + "model { target += ode_rk45_tol(wave, [0]', 0, {1e10}, 1e-6, 1e-6, 2000000000, a)[1]; }",
		a + "model { target += ode_rk45(stuck, [0]', 0, {1}, a)[1]; }",
		a + "model { target += integrate_1d(inner, 0, 1, {a}, {1.0}, {1}); }",
		a + "generated quantities { real z = spin(a); }",
		a + "generated quantities { real z = ode_bdf(wave, [0]', 0, {1e10}, a)[1, 1]; }",
	} {
		ctx, cancel := context.WithCancel(t.Context())
		m, err := load(functions+blocks, "", stan.LoadOptions{Cancel: ctx.Done(), Print: cancelWriter(cancel)})
		if err == nil {
			err = evaluate(m.NewInstanceUntil(ctx.Done()), m, 1, 0)
		}
		cancel()
		if !errors.Is(err, context.Canceled) {
			t.Errorf("%s\ngot %v", blocks, err)
		}
	}
}

func TestTracingCanBeCancelled(t *testing.T) {
	cancel := make(chan struct{})
	close(cancel)
	if _, err := load("parameters { real a; } model { if (a > 0) while (1) {} }", "", stan.LoadOptions{Cancel: cancel}); !errors.Is(err, context.Canceled) {
		t.Errorf("the density gives %v", err)
	}
	m := mustLoad(t, "parameters { real a; } generated quantities { real b; for (i in 1:2) b = a; }", stan.LoadOptions{})
	if err := evaluate(m.NewInstanceUntil(cancel), m, 1, 0); !errors.Is(err, context.Canceled) {
		t.Errorf("the generated quantities give %v", err)
	}
	if err := evaluate(m.NewInstance(), m, 1, 0); err != nil {
		t.Errorf("another instance gives %v", err)
	}
}

func TestMemoryBoundsValues(t *testing.T) {
	const a, budget = "parameters { real a; } ", 16 << 20
	for _, source := range []string{
		"transformed data { vector[80000000] v; }",
		"transformed data { real m = mean(rep_vector(1, 80000000)); }",
		"transformed data { real m = sum(rep_matrix(1, 9000, 9000)); }",
		"transformed data { vector[9000] v = rep_vector(1, 9000); real m = sum(v * v'); }",
		"transformed data { array[9000] int i = rep_array(1, 9000); real m = sum([[1]][i, i]); }",
		"transformed data { vector[900000] u; vector[900000] v; vector[900000] w; }",
		"functions { real f(int n) { vector[100000] v; return n ? f(n - 1) + v[1] : 0; } } transformed data { real m = f(1000); }",
		"parameters { vector[1000000] v; }",
		a + "model { if (a > 0) target += sum(rep_vector(1, 80000000)); }",
		a + "model { real z = a; while (z < 100) z = sin(z); }",
		a + "generated quantities { real m = sum(rep_vector(a, 80000000)); }",
	} {
		m, err := load(source, "", stan.LoadOptions{Memory: budget})
		if err == nil {
			err = evaluate(m.NewInstance(), m, 1, 0)
		}
		if !errors.Is(err, stan.ErrFatal) || !strings.Contains(err.Error(), "m.stan:1:") || !strings.Contains(err.Error(), "--memory") {
			t.Errorf("%s\ngot %v", source, err)
		}
	}
	// Values that have been dropped do not count.
	mustLoad(t, "transformed data { real m = 0; for (i in 1:20) m += sum(rep_vector(i, 500000)); }", stan.LoadOptions{Memory: budget})
}
