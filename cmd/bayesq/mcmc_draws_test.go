package main

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/internal/testing/clitest"
)

// answer has the fields of every row that the commands on draws print.
type answer struct {
	Probability, MCSE, Mean, SD, Observed, Q50, Q95       float64
	Variable, Group, Statistic, Verdict, Run, Observation string

	ELPD       float64 `json:"elpd_loo"`
	Difference float64 `json:"elpd_diff"`
	Error      float64 `json:"se_diff"`
	K          float64 `json:"pareto_k"`
	Unreliable int
}

// ask runs a command on the fit, and returns its rows and its prose.
func (f fit) ask(command string, args ...string) (rows []answer, prose string) {
	f.t.Helper()
	r := clitest.OK(f.t, append([]string{"mcmc", command, f.dir, "--format", "json"}, args...)...)
	if command == "prob" {
		r.Stdout = "[" + r.Stdout + "]"
	}
	failOn(f.t, json.Unmarshal([]byte(r.Stdout), &rows))
	return rows, r.Stderr
}

func (f fit) refuses(message, command string, args ...string) {
	f.t.Helper()
	expectExit(f.t, clitest.Run(f.t, append([]string{"mcmc", command, f.dir}, args...)...), 2, message)
}

// With a flat prior, mu is normal(3, 1/2), and a new y is normal(3, sqrt(5/4)).
const knownScale = `data { int N; vector[N] y; } parameters { real mu; } model { y ~ normal(mu, 1); }`

func TestQuestionsHaveClosedFormAnswers(t *testing.T) {
	t.Parallel()
	f, y := newFit(t), []float64{2, 2.5, 3.5, 4}
	f.sample(0, knownScale, "--data", f.input("y.csv", "y\n2\n2.5\n3.5\n4\n"), "--draws", "2000")

	rows, _ := f.ask("prob", "mu > mean(y) + 0.5")
	wantWithin(t, "the probability", rows[0].Probability, 0.158655, 4*rows[0].MCSE)
	wantWithin(t, "its error", rows[0].MCSE, 0.007, 0.004)
	rows, _ = f.ask("summary", "--expr", "2 * mu - y", "--level", "0.9")
	wantWithin(t, "the derived columns", float64(len(rows)), 4, 0)
	wantWithin(t, "a derived quantile", rows[3].Q95, 2+1.645, 0.15)
	f.refuses(`did you mean "mu"`, "prob", "mu2 > 0")
	f.refuses("not true or false", "prob", "mu")
	f.refuses("do not chain", "prob", "2 < mu < 4")
	f.refuses("out of range", "prob", "y[5] > mu")

	rows, _ = f.ask("compare", "--pointwise")
	for i, value := range y {
		miss := value - (12-value)/3
		wantWithin(t, rows[i].Observation, rows[i].ELPD, -0.5*math.Log(2*math.Pi*4/3)-miss*miss*3/8, 0.04)
	}

	out := newFit(t)
	f.ask("predict", "--data", f.input("new.json", `{"N": 2}`), "-o", out.dir)
	out.posterior("y_rep[2]", 3, math.Sqrt(1.25))
	f.refuses("holds a run", "predict", "--data", f.input("new.json", `{"N": 2}`), "-o", f.dir)
	f.refuses("none of the model's data", "predict", "--data", f.input("new.csv", "z\n1\n"), "-o", out.dir)

	before, _ := f.ask("ppc")
	failOn(t, os.RemoveAll(filepath.Join(f.dir, ".bayesq")))
	if after, _ := f.ask("ppc"); !slices.Equal(before, after) {
		t.Errorf("the results alone give %v, but the whole run %v", after, before)
	}
}

func TestChecksAndLOOShowTheOutlier(t *testing.T) {
	t.Parallel()
	normal, student := fitConfig(t, "regression-normal"), fitConfig(t, "regression-student")
	rows, prose := normal.ask("compare", student.dir)
	if rows[0].Run != student.dir || rows[1].Difference > -4*rows[1].Error || rows[0].Unreliable != 0 || rows[1].Unreliable != 1 {
		t.Errorf("Student-t errors should win clearly, and only the Normal fit lean on one point: %+v", rows)
	}
	wantPrinted(t, prose, "Pareto k is above 0.70 for y[19]")
	_, prose = normal.ask("ppc", "--observed", "y")
	wantPrinted(t, prose, "least expected observation is y[19]")
	wantPrinted(t, string(normal.bytes("report.html")), "Predictive check of y", "The skewness of y")
	if rows, _ = student.ask("ppc"); rows[2].Statistic != "min" || rows[2].Observed != -1.08 || rows[2].Verdict != "extreme" {
		t.Errorf("the robust fit should not reproduce the outlier: %+v", rows[2])
	}

	// Beyond the range of the other data, the outlier also shows in the Normal fit's statistics.
	text, err := os.ReadFile("../../configs/regression.csv")
	failOn(t, err)
	far := fitConfig(t, "regression-normal", "--set", "data="+normal.input("far.csv", strings.Replace(string(text), "-1.08", "30", 1)))
	if rows, _ = far.ask("ppc"); rows[0].Verdict != "ok" || rows[4].Verdict != "extreme" {
		t.Errorf("the mean should pass, and the skewness not: %+v", rows)
	}
	normal.refuses("model different values", "compare", far.dir)
}

func TestStoredQuantitiesAndGroups(t *testing.T) {
	t.Parallel()
	f := newFit(t)
	f.sample(0, `data { int N; int J; array[N] int<lower=1, upper=J> g; vector[N] y; }
		parameters { vector[J] a; }
		model { y ~ normal(a[g], 1); }
		generated quantities {
			array[N] real y_rep = normal_rng(a[g], 1);
			array[N] real high = normal_rng(a[g] + 9, 1);
			vector[N] log_lik;
			for (i in 1:N) log_lik[i] = normal_lpdf(y[i] | a[g[i]], 1);
		}`, "--data", f.input("d.csv", "town,y\nAsh,0\nElm,9\nAsh,1\nElm,10\nAsh,2\nElm,11\n"), "--columns", "{g: town}")

	stored, _ := f.ask("compare")
	derived, _ := f.ask("compare", "--observed", "y")
	wantWithin(t, "elpd from the statement", derived[0].ELPD, stored[0].ELPD, 1e-9)

	rows, prose := f.ask("ppc", "--by", "town")
	wantPrinted(t, prose, "from: y_rep")
	if elm := rows[5]; len(rows) != 10 || elm.Group != "Elm" || elm.Observed != 10 || !(math.Abs(elm.Q50-10) <= 0.1) {
		t.Errorf("the check by group gives %+v", rows)
	}
	if rows, _ = f.ask("ppc", "--replicated", "high"); rows[0].Verdict != "extreme" {
		t.Errorf("shifted replicates pass: %+v", rows[0])
	}
	f.refuses("a group for each element", "ppc", "--by", "J")
	rows, _ = f.ask("prob", "a[Elm] > a[Ash] + 9")
	wantWithin(t, "the probability by label", rows[0].Probability, 0.5, 4*rows[0].MCSE)

	// A town keeps its code, though the new data have only the second.
	out := newFit(t)
	f.ask("predict", "--data", f.input("new.csv", "town,y\nElm,0\n"), "-o", out.dir)
	out.posterior("high[1]", 19, math.Sqrt(4.0/3))
	f.refuses("reject every draw", "predict", "--data", f.input("new.csv", "town\nElm\n"), "-o", out.dir)
	f.ask("predict", "--data", f.input("new.csv", "town\nElm\n"), "-o", out.dir, "--observed", "y")
	out.posterior("y_rep[1]", 10, math.Sqrt(4.0/3))
	f.refuses("Oak", "predict", "--data", f.input("new.csv", "town,y\nOak,0\n"), "-o", out.dir)
	failOn(t, os.RemoveAll(filepath.Join(f.dir, ".bayesq")))
	f.refuses("give the codes as numbers", "predict", "--data", f.input("new.csv", "town,y\nElm,0\n"), "-o", out.dir)
}

func TestPredictionKeepsTheCentreAndScaleOfTheFit(t *testing.T) {
	t.Parallel()
	const model = `functions { vector standardise(vector v) { return (v - mean(v)) / sd(v); } }
		data { int N; vector[N] x; vector[N] y; } transformed data { vector[N] z = Z; }
		parameters { real a; real b; } model { y ~ normal(a + b * z, 0.01); }`
	f, out := newFit(t), newFit(t)
	line, far := f.input("line.csv", "x,y\n1,2\n2,4\n3,6\n"), f.input("new.csv", "x\n20\n21\n")
	f.sample(0, strings.Replace(model, "Z", "(x - mean(x)) / sd(x)", 1), "--data", line)
	rows, prose := f.ask("predict", "--data", far, "-o", out.dir)
	wantWithin(t, "the prediction at 20", rows[0].Mean, 40, 0.05)
	wantPrinted(t, prose, "keep the values of the fit")

	hidden := newFit(t)
	hidden.sample(0, strings.Replace(model, "Z", "standardise(x)", 1), "--data", line)
	hidden.refuses("computes z from all rows", "predict", "--data", far, "-o", out.dir)
}

func TestQuestionsRefuseWhatWouldBeWrong(t *testing.T) {
	t.Parallel()
	byHand := newFit(t)
	byHand.sample(0, strings.Replace(knownScale, "1); }", "1); target += -N * normal_lccdf(0 | mu, 1); }", 1),
		"--data", byHand.input("y.csv", "y\n2\n3\n4\n"))
	byHand.refuses("truncates or censors y by hand", "ppc")
	byHand.refuses("truncates or censors y by hand", "compare")

	const pointwise = knownScale + ` generated quantities { vector[N] log_lik; for (n in 1:N) log_lik[n] = normal_lpdf(y[n] | mu, 1); }`
	a, b := newFit(t), newFit(t)
	a.sample(0, pointwise, "--data", a.input("y.csv", "y\n2\n3\n4\n"))
	b.sample(0, pointwise, "--data", b.input("y.csv", "y\n4\n3\n2\n"))
	a.refuses("model different values", "compare", b.dir)
}
