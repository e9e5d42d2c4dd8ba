package split

import (
	"slices"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/internal/stan/check"
	"github.com/bayesq/bayesq/internal/stan/library/standard"
	"github.com/bayesq/bayesq/internal/stan/syntax"
)

const declarations = `functions {
  real own_lpdf(real x, real m) { return -square(x - m); }
  real partial_lpdf(array[] real part, int from, int to, real m) { return normal_lupdf(part | m, 1); }
}
data { int N; int used; vector[N] y; vector[N] x; array[N] real a; real limit; }
parameters { real m; real<lower=0> s; real<lower=0, upper=1> p; real<lower=limit> hidden; array[N] int<lower=0, upper=1> z; }
model {
`

// In each model, a line of the likelihood is marked "likelihood", and one that earns a warning "doubt".
func TestTermsFallOnTheirSide(t *testing.T) {
	for _, c := range []struct{ name, model, outcomes, selectors string }{
		{"densities", `
			m ~ normal(limit, 1);
			s ~ own(m);
			y ~ normal(m * x, s); // likelihood
			3 ~ binomial(9, p); // likelihood`, "y", ""},
		{"normalising terms", `
			target += normal_lpdf(s | 0, 1);
			target += log(2);
			target += cauchy_lpdf(hidden | m, 1);
			target += normal_lpdf(y | m, s); // likelihood
			target += -N * normal_lccdf(limit | m, s); // likelihood
			target += -cauchy_lccdf(limit | m, 1);`, "y", ""},
		{"a formula and its constant", `
			m ~ std_normal();
			target += -N * log(2 * pi()) / 2; // likelihood doubt
			target += -dot_self(y - m * x) / 2; // likelihood`, "y x", ""},
		{"a formula without data", `
			target += 5 * cos(p); // likelihood`, "", ""},
		{"a formula for a bounded parameter", `
			target += -log(p) / 2;
			y ~ normal(p, 1); // likelihood`, "y", ""},
		{"a formula in a count", `
			target += N * log(p); // likelihood doubt
			y ~ normal(p, 1); // likelihood`, "y", ""},
		{"the Jacobian of residuals", `
			s ~ exponential(1);
			(y[1] - m) / s ~ std_normal(); // likelihood
			target += -log(s); // likelihood doubt`, "y", ""},
		{"a formula for integers", `
			for (n in 1:N) target += log(z[n] ? p : 1 - p);
			for (n in 1:N) y[n] ~ normal(z[n], 1); // likelihood`, "y", "N"},
		{"a mixture for the rest of a vector", `
			z[1] ~ bernoulli(0.5);
			for (n in 2:N) target += log_mix(0.5, bernoulli_lpmf(z[n] | 0.1), bernoulli_lpmf(z[n] | 0.9));
			y ~ normal(z, 1); // likelihood`, "y", ""},
		{"a mixture over a box", `
			target += log_mix(0.5, normal_lpdf(p | 0, 0.1), normal_lpdf(p | 1, 0.1)); // likelihood`, "", ""},
		{"a density of an expression, and no data", `
			m ~ normal(0, 9);
			square(m) ~ normal(4, 1); // likelihood`, "", ""},
		{"some of the data", `
			for (n in 1:used) y[n] ~ normal(m, s); // likelihood`, "y", "used"},
		{"a sum in parts", `
			target += reduce_sum(partial_lupdf, a, 1, m); // likelihood`, "a", ""},
		{"a variable that is added in every round", `
			real lp = beta_lpdf(p | 2, 2);
			for (n in 1:2) { lp += normal_lpdf(y[n] | p, 1); target += lp; } // likelihood doubt`, "y", ""},
		{"censoring by a bound", `
			y ~ normal(m, s); // likelihood
			hidden ~ normal(m, s); // doubt`, "y", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			source := declarations + c.model + "\n}"
			program, err := syntax.Parse("m.stan", source, nil)
			if err == nil {
				err = check.Program(program, standard.Table())
			}
			if err != nil {
				t.Fatal(err)
			}
			l := New(program).Likelihood
			for i, line := range strings.Split(source, "\n") {
				counted := slices.ContainsFunc(l.Statements, func(pos syntax.Pos) bool { return pos.Line() == i+1 })
				doubted := slices.ContainsFunc(l.Doubts, func(doubt *syntax.Error) bool { return doubt.Pos.Line() == i+1 })
				if counted != strings.Contains(line, "likelihood") || doubted != strings.Contains(line, "doubt") {
					t.Errorf("%s: counted as likelihood: %v, doubted: %v", strings.TrimSpace(line), counted, doubted)
				}
			}
			if outcomes, selectors := strings.Join(l.Outcomes, " "), strings.Join(l.Selectors, " "); outcomes != c.outcomes || selectors != c.selectors {
				t.Errorf("the outcomes are %q and the selectors %q, want %q and %q", outcomes, selectors, c.outcomes, c.selectors)
			}
		})
	}
}
