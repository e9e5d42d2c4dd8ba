package eval

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library/standard"
	"github.com/bayesq/bayesq/internal/stan/types"
)

// gatherings returns how many the last trace of the model makes.
func gatherings(t *testing.T, source string) (count int) {
	t.Helper()
	m := mustLoad(t, source)
	_, _, err := m.trace(m.Inputs(), settings{gather: true}, graph.Options{}, func(f *frame) graph.Vec {
		defer func() { count = len(f.gatherings) }()
		return m.logDensity(f)
	})
	if err != nil {
		t.Fatal(err)
	}
	return count
}

// Gathering relies on this.
func TestEveryDensityOfScalarsTakesArrays(t *testing.T) {
	table, found := standard.Table(), 0
	for _, name := range table.Names() {
		if !strings.HasSuffix(name, "_lpdf") && !strings.HasSuffix(name, "_lpmf") {
			continue
		}
		var scalars, arrays []types.Type
		for range graph.MaxArity + 1 {
			scalars, arrays = append(scalars, types.Of(types.Int)), append(arrays, types.Of(types.Int).Array(1))
			if table.Resolve(name, scalars) == nil {
				continue
			}
			found++
			if table.Resolve(name, arrays) == nil {
				t.Errorf("%s takes %d scalars, but not arrays", name, len(scalars))
			}
		}
	}
	if found < 30 {
		t.Errorf("only %d densities take scalars", found)
	}
}

func TestGatheredRoundsMatchThePlainEvaluator(t *testing.T) {
	const program = `functions { void prior_lp(real x, real s) { for (k in 1:2) x ~ normal(k, s); } }
		transformed data { int N = %d; vector[N] x = linspaced_vector(N, 0.1, 2); }
		parameters { real a; real<lower=0> s; vector[3] v; }
		model { for (n in 1:N) { int g = 1 + n %% 3; real mu = v[g] + a * x[n]; %s } }`
	for name, c := range map[string]struct {
		body       string
		gatherings int
	}{
		"one scale":            {"x[n] ~ normal(mu, s);", 1},
		"constants kept":       {"target += student_t_lpdf(x[n] | 4, mu, s * g);", 1},
		"counts":               {"g ~ neg_binomial_2_log(mu, s); target += binomial_logit_lpmf(g | 3, mu);", 2},
		"equal rounds":         {"a ~ logistic(1, s);", 1},
		"only data":            {"target += gamma_lpdf(x[n] | 2, 3); a ~ normal(0, 1);", 2},
		"data among variables": {"target += beta_lpdf(g == 1 ? 0.0 : x[n] / 3 | g == 1 ? 1.0 : s, exp(a));", 2},
		"off the support":      {"x[n] ~ uniform(a - 2, 1.5 + s);", 1},
		"rejected":             {"x[n] ~ normal(0, 1.5 + a + x[n]);", 1},
		"truncated":            {"x[n] ~ normal(mu, 1 + s) T[0, ];", 1},
		"some under a mask":    {"if (g == 1 || a > 0) x[n] ~ cauchy(mu, s);", 1},
		"left by a break":      {"if (n > N - 2 && a > 0) break; x[n] ~ cauchy(mu, s);", 1},
		"through two calls":    {"prior_lp(mu, s); prior_lp(a, 2);", 2},
	} {
		for _, rounds := range []int{4, mostGathered + 1} {
			t.Run(fmt.Sprint(name, " ", rounds), func(t *testing.T) {
				source := fmt.Sprintf(program, rounds, c.body)
				if count := gatherings(t, source); count != c.gatherings {
					t.Errorf("%d gatherings, want %d", count, c.gatherings)
				}
				if _, accepted := comparePaths(t, source, 8); accepted == 0 {
					t.Error("no point was accepted")
				}
			})
		}
	}
}

func TestGatheringLeavesNothingOutOfOrder(t *testing.T) {
	const loop = "parameters { real a; } model { for (n in 1:3) n ~ normal(0, a);"
	if compiled, accepted := comparePaths(t, loop+" target += 0.5 * target(); }", 8); !compiled || accepted == 0 {
		t.Errorf("with target(): compiled is %v, and %d points were accepted", compiled, accepted)
	}

	const solved = `functions { vector f(real t, vector y, real a) { if (a < 0) fatal_error("unreachable"); return -a * y; } } `
	for _, source := range []string{
		loop + ` if (a < 0) fatal_error("unreachable"); }`,
		solved + loop + ` target += ode_rk45(f, [1]', 0, {1.0}, a)[1, 1]; }`,
	} {
		p, _, _, err := mustLoad(t, source).TraceDensity(graph.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := p.NewMachine().Forward([]float64{-1}); err == nil || errors.Is(err, graph.ErrFatal) {
			t.Errorf("a negative scale gives %v, want a rejection\n%s", err, source)
		}
	}

	for _, later := range []string{"target += a[3];", "for (n in 1:100000) target += a[1] * n;"} {
		source := "parameters { vector[2] a; } model { for (n in 1:2) a[n] ~ normal(0, 3 - 2 * n); " + later + " }"
		m := mustLoad(t, source)
		m.budget = graph.NewBudget(1 << 20)
		_, _, _, err := m.TraceDensity(graph.Options{})
		if want := "the scale is -1"; err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want the first fault: %s\n%s", err, want, source)
		}
	}
}
