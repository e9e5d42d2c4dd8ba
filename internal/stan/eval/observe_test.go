package eval_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesq/bayesq/internal/stan/check"
	"github.com/bayesq/bayesq/internal/stan/data"
	"github.com/bayesq/bayesq/internal/stan/eval"
	"github.com/bayesq/bayesq/internal/stan/library/standard"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
)

const observedProgram = `
functions {
  real shifted_lpdf(real y, real a) { return exponential_lupdf(y - a | 2); }
  real shifted_rng(real a) { return a + exponential_rng(2); }
  real bare_lpdf(real y, real a) { return -square(y - a); }
}
transformed data {
  vector[3] y = [1, 2, 4]';
  array[3] int k = {1, 3, 2};
  array[3] vector[2] v = {[1, 2]', [3, 4]', [5, 6]'};
  matrix[3, 2] X = [[1, 0], [0, 1], [1, 1]];
  int n = 3;
}
parameters { real mu; }
transformed parameters { vector[2] b = [mu, 2 * mu]'; }
model { mu ~ std_normal(); MODEL }
generated quantities { array[3] real want; for (i in 1:3) want[i] = WANT; }`

func observe(t *testing.T, outcome, statements, want string) (*eval.Model, *eval.Observer, []float64) {
	t.Helper()
	program, err := syntax.Parse("model.stan", strings.NewReplacer("MODEL", statements, "WANT", want).Replace(observedProgram), nil)
	if err == nil {
		err = check.Program(program, standard.Table())
	}
	if err != nil {
		t.Fatal(err)
	}
	set, _ := data.ParseJSON("", []byte("{}"))
	model, err := eval.NewModel(program, standard.Table(), set, eval.Options{})
	if err != nil {
		t.Fatal(err)
	}
	y, _ := model.Constant(outcome)
	return model, model.NewObserver(program, outcome, nil), y.Elems
}

// Each statement must give the log likelihood that a user would write, and replicates with the known means at mu = 0.5.
func TestObserver(t *testing.T) {
	for _, c := range []struct {
		outcome, statements, logLik string
		means                       []float64
	}{
		{"y", "y ~ normal(mu, 1);", "normal_lpdf(y[i] | mu, 1)", []float64{0.5, 0.5, 0.5}},
		{"y", "vector[3] m = X * b; y ~ normal(m, 1);", "normal_lpdf(y[i] | X[i] * b, 1)", []float64{0.5, 1, 1.5}},
		{"y", "for (j in 1:3) { real m = j * mu; y[4 - j] ~ normal(m, 1); }", "normal_lpdf(y[i] | (4 - i) * mu, 1)", []float64{1.5, 1, 0.5}},
		{"y", "y[{3, 1}] ~ normal(b, 1); y[2:2] ~ normal(7, 1);", "normal_lpdf(y[i] | {b[2], 7, b[1]}[i], 1)", []float64{1, 7, 0.5}},
		{"y", "target += normal_id_glm_lupdf(y | X, 1, b, 1);", "normal_lpdf(y[i] | 1 + X[i] * b, 1)", []float64{1.5, 2, 2.5}},
		{"y", "y ~ normal(mu, 1) T[mu, ];", "normal_lpdf(y[i] | mu, 1) + log(2)", []float64{1.298, 1.298, 1.298}},
		{"y", "for (j in 1:3) y[j] ~ shifted(mu);", "log(2) - 2 * (y[i] - mu)", []float64{1, 1, 1}},
		{"k", "k ~ poisson(1) T[1, 3];", "log({6, 1, 3}[i] / 10.0)", []float64{1.5, 1.5, 1.5}},
		{"k", "k ~ poisson_log_glm(X, 0, b / 2);", "poisson_log_lpmf(k[i] | X[i] * b / 2)", []float64{1.284, 1.649, 2.117}},
		{"k", "k ~ binomial_logit_glm({4, 4, 6}, X, 0, 0 * b);", "binomial_lpmf(k[i] | {4, 4, 6}[i], 0.5)", []float64{2, 2, 3}},
		{"k", "k ~ categorical([mu, 0.2, 0.3]');", "log({mu, 0.3, 0.2}[i])", []float64{1.8, 1.8, 1.8}},
		{"k", "k ~ ordered_logistic_glm(X, 0 * b, [-1, 1]');", "ordered_logistic_lpmf(k[i] | 0, [-1, 1]')", []float64{2, 2, 2}},
		{"k", "k ~ multinomial([mu, 0.2, 0.3]');", "multinomial_lpmf(k | [mu, 0.2, 0.3]')", []float64{3, 1.2, 1.8}},
		{"n", "n ~ binomial(4, mu);", "log(0.25)", []float64{2}},
		{"v", "v ~ multi_normal(b, identity_matrix(2));", "normal_lpdf(v[i] | b, 1)", []float64{0.5, 0.5, 0.5, 1, 1, 1}},
	} {
		t.Run(c.statements, func(t *testing.T) {
			model, observer, y := observe(t, c.outcome, c.statements, c.logLik)
			mu, got, columns := []float64{0.5}, make([]float64, len(y)), make([]float64, len(model.Columns))
			if err := model.PlainOutputs().NewOutput(nil).Generate(columns, mu, nil); err != nil {
				t.Fatal(err)
			}
			firsts, err := observer.LogLikelihood(got, mu)
			if single := c.outcome == "n" || strings.Contains(c.statements, "multinomial"); err != nil || len(firsts) != map[bool]int{true: 1, false: 3}[single] {
				t.Fatalf("observations at %v: %v", firsts, err)
			}
			for i, place := range firsts {
				if want := columns[3+i]; !(math.Abs(got[place]-want) < 1e-10) {
					t.Errorf("observation %d has log likelihood %v, want %v", i+1, got[place], want)
				}
			}
			const draws = 3000
			means, random := make([]float64, len(y)), rand.New(rand.NewPCG(1, 2))
			for range draws {
				if err := observer.Simulate(got, mu, random); err != nil {
					t.Fatal(err)
				}
				for i, x := range got {
					means[i] += x / draws
				}
			}
			for i, want := range c.means {
				if !(math.Abs(means[i]-want) < 0.08) {
					t.Errorf("the replicates have means %v, want %v", means, c.means)
				}
			}
		})
	}
}

func TestObserverRefusesWhatItCannotSimulate(t *testing.T) {
	for statements, want := range map[string]string{
		"y[2:3] ~ normal(mu, 1);":                  "no plain statement gives y[1] its distribution",
		"y ~ normal(mu, 1); y[2] ~ normal(mu, 1);": "y[2] is given a distribution more than once",
		"for (j in 1:3) y[j] ~ bare(mu);":          "there is no bare_rng",
		"y ~ normal(b, 1);":                        "the outcome has size 3, but an argument has size 2",
		"y ~ normal(-50, 1) T[0, ];":               "lay within the bounds",
	} {
		_, observer, y := observe(t, "y", statements, "0")
		if err := observer.Simulate(y, []float64{0.5}, rand.New(rand.NewPCG(1, 2))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", statements, err, want)
		}
	}
}

// Every family of single numbers must give from one call what it gives for each observation alone.
func TestPointwiseDensities(t *testing.T) {
	tried := 0
	for _, name := range standard.Table().Names() {
		family, isReal := strings.CutSuffix(name, "_lpdf")
		family, isInt := strings.CutSuffix(family, "_lpmf")
		if !isReal && !isInt {
			continue
		}
		outcome := map[bool]string{true: "y", false: "k"}[isReal]
		for _, args := range []string{"", "mu", "mu, 5", "5, mu", "1, 5", "mu, 5, 2", "5, mu, 2", "mu, 5, 2, 3"} {
			signature := []types.Type{types.Of(map[bool]types.Base{true: types.Real, false: types.Int}[isReal])}
			for arg := range strings.FieldsSeq(args) {
				signature = append(signature, types.Of(map[bool]types.Base{true: types.Real, false: types.Int}[arg[0] == 'm']))
			}
			if standard.Table().Resolve(name, signature) == nil {
				continue
			}
			_, whole, _ := observe(t, outcome, outcome+" ~ "+family+"("+args+");", "0")
			_, each, _ := observe(t, outcome, "for (j in 1:3) "+outcome+"[j] ~ "+family+"("+args+");", "0")
			got, want := make([]float64, 3), make([]float64, 3)
			if _, err := each.LogLikelihood(want, []float64{0.5}); err != nil {
				continue // outside this family's domain
			}
			if _, err := whole.LogLikelihood(got, []float64{0.5}); err != nil || !floats.EqualApprox(got, want, 1e-10) {
				t.Errorf("%s(%s) gives %v, want %v: %v", family, args, got, want, err)
			}
			tried++
		}
	}
	if tried < 50 {
		t.Errorf("only %d cases were compared", tried)
	}
}
