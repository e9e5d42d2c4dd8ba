package main

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/files/table"
	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
	"github.com/bayesq/bayesq/internal/testing/clitest"
)

// fit is a run folder of kind mcmc.
type fit struct {
	t   *testing.T
	dir string
}

func newFit(t *testing.T) fit { return fit{t, filepath.Join(t.TempDir(), "run")} }

// fitConfig runs a job of configs/, which must converge.
func fitConfig(t *testing.T, name string, args ...string) fit {
	t.Helper()
	f := newFit(t)
	clitest.OK(t, append([]string{"run", "../../configs/" + name + ".yaml", "-o", f.dir}, args...)...)
	return f
}

// sample samples a model of testdata/mcmc, or one given as text, and expects an exit code.
func (f fit) sample(code int, model string, args ...string) (stderr string) {
	f.t.Helper()
	path := "testdata/mcmc/" + model + ".stan"
	if strings.Contains(model, "{") {
		path = f.input("model.stan", model)
	}
	r := clitest.Run(f.t, append([]string{"mcmc", "sample", path, "-o", f.dir, "--seed", "1"}, args...)...)
	if r.Code != code {
		f.t.Fatalf("exit code %d, want %d\n%s%s", r.Code, code, r.Stdout, r.Stderr)
	}
	return r.Stderr
}

// input writes a file beside the run folder.
func (f fit) input(name, text string) string {
	return writeFile(f.t, filepath.Dir(f.dir), name, text)
}

func (f fit) bytes(name string) []byte {
	f.t.Helper()
	return []byte(readFile(f.t, f.dir, name))
}

func (f fit) parquet(name string) *table.File {
	f.t.Helper()
	file, err := table.ParseParquet(name, f.bytes(name))
	failOn(f.t, err)
	return file
}

func (f fit) column(name string) []float64 {
	f.t.Helper()
	values, err := table.Read[float64](f.parquet("draws.parquet"), name)
	failOn(f.t, err)
	return values
}

func (f fit) row(title string) draws.Row {
	f.t.Helper()
	rows, err := draws.ParseSummary(sampling.SummaryFile, f.bytes(sampling.SummaryFile))
	failOn(f.t, err)
	i := slices.IndexFunc(rows, func(r draws.Row) bool { return r.Title() == title })
	if i < 0 {
		f.t.Fatalf("the summary has no %s", title)
	}
	return rows[i]
}

type runResult = run.Result

type fitResult struct {
	runResult
	sampling.Result
}

func (f fit) result() (result fitResult) {
	f.t.Helper()
	failOn(f.t, json.Unmarshal(f.bytes(run.ResultFile), &result))
	return result
}

// posterior checks a variable's mean to four standard errors, and its standard deviation to 10%.
func (f fit) posterior(name string, mean, sd float64) {
	f.t.Helper()
	row := f.row(name)
	wantWithin(f.t, "the mean of "+name, row.Mean, mean, 4*row.MCSE)
	wantWithin(f.t, "the sd of "+name, row.SD, sd, sd/10)
}

func (f fit) interval(name string, low, high, tolerance float64) {
	f.t.Helper()
	wantWithin(f.t, "the 2.5% quantile", f.row(name).Quantiles[0], low, tolerance)
	wantWithin(f.t, "the 97.5% quantile", f.row(name).Quantiles[2], high, tolerance)
}

func TestEightSchoolsMatchesQuadrature(t *testing.T) {
	y, sigma := []float64{28, 8, -3, 7, -1, 1, 18, 12}, []float64{15, 10, 16, 11, 9, 11, 10, 18}
	var total float64
	var sums, squares [2]float64
	for mu := -20.0; mu < 30; mu += 0.25 {
		for tau := 0.05; tau < 80; tau += 0.1 {
			weight := math.Exp(-mu*mu/50) / (25 + tau*tau)
			for j := range y {
				variance := sigma[j]*sigma[j] + tau*tau
				weight *= math.Exp(-(y[j]-mu)*(y[j]-mu)/(2*variance)) / math.Sqrt(variance)
			}
			total += weight
			for k, x := range [2]float64{mu, tau} {
				sums[k], squares[k] = sums[k]+weight*x, squares[k]+weight*x*x
			}
		}
	}
	f := fitConfig(t, "eight-schools", "--set", "draws=4000")
	for k, name := range []string{"mu", "tau"} {
		mean := sums[k] / total
		f.posterior(name, mean, math.Sqrt(squares[k]/total-mean*mean))
	}
}

func TestCoinUnderEachSampler(t *testing.T) {
	for _, sampler := range []string{"nuts", "hmc", "metropolis", "gibbs"} {
		t.Run(sampler, func(t *testing.T) {
			f := fitConfig(t, "coin", "--set", "sampler="+sampler, "--set", "draws=5000")
			f.posterior("theta", 68.0/102, math.Sqrt(68.0*34/103)/102)
			f.interval("theta", 0.57276, 0.75438, 0.007)
		})
	}
}

func TestMetropolisExample(t *testing.T) {
	f := fitConfig(t, "metropolis")
	wantWithin(t, "the acceptance rate", float64(f.result().AcceptanceRate), 0.4646, 0.01)
	f.posterior("mu", 0.8625, 1/math.Sqrt(20))
	f.interval("mu", 0.424, 1.301, 0.02)
}

// changePointDistance returns the total variation between the draws of tau and its exact posterior,
// which gamma-Poisson conjugacy gives.
func changePointDistance(f fit) float64 {
	var data struct{ Count []float64 }
	failOn(f.t, json.Unmarshal(f.bytes(sampling.DataFile), &data))
	sum := func(values []float64) (s float64) {
		for _, v := range values {
			s += v
		}
		return s
	}
	evidence := func(counts []float64) float64 {
		logGamma, _ := math.Lgamma(sum(counts) + 1)
		return logGamma - (sum(counts)+1)*math.Log(float64(len(counts))+float64(len(data.Count))/sum(data.Count))
	}
	gaps := make([]float64, len(data.Count))
	for i := range gaps {
		gaps[i] = math.Exp(evidence(data.Count[:i]) + evidence(data.Count[i:]) - evidence(data.Count))
	}
	total, taus := sum(gaps), f.column("tau")
	for _, tau := range taus {
		gaps[int(tau)-1] -= total / float64(len(taus))
	}
	for i, gap := range gaps {
		gaps[i] = math.Abs(gap) / total
	}
	return sum(gaps) / 2
}

func TestChangePoint(t *testing.T) {
	t.Run("simulated", func(t *testing.T) {
		f := fitConfig(t, "change-point")
		wantWithin(t, "the total variation", changePointDistance(f), 0, 0.05)
	})
	t.Run("text messages", func(t *testing.T) {
		path, _ := filepath.Abs("../../../shared/reference/changepoint/data.json")
		if _, err := os.Stat(path); err != nil {
			t.Skip("the text-message counts are not part of the project:", err)
		}
		f := fitConfig(t, "change-point", "--set", "data="+path)
		wantWithin(t, "the total variation", changePointDistance(f), 0, 0.05)
		wantWithin(t, "lambda1", f.row("lambda1").Mean, 17.758, 0.1)
		wantWithin(t, "lambda2", f.row("lambda2").Mean, 22.689, 0.1)
	})
}

func TestTheOutlierDragsOnlyTheNormalFit(t *testing.T) {
	normal, student := fitConfig(t, "regression-normal"), fitConfig(t, "regression-student")
	wantWithin(t, "the robust slope", student.row("beta").Mean, 2, 0.25)
	if slope, scale := normal.row("beta").Mean, normal.row("sigma").Mean; slope > 1.5 || scale < 3*student.row("sigma").Mean {
		t.Errorf("the normal fit has slope %v and scale %v", slope, scale)
	}
}

func TestSmallGroupsShrinkMost(t *testing.T) {
	f := fitConfig(t, "partial-pooling")
	var data struct {
		Group []int
		Y     []float64
	}
	failOn(t, json.Unmarshal(f.bytes(sampling.DataFile), &data))
	shrinkage := func(code int, class string) float64 {
		var sum, n float64
		for i, group := range data.Group {
			if group == code {
				sum, n = sum+data.Y[i], n+1
			}
		}
		return (sum/n - f.row("theta["+class+"]").Mean) / (sum/n - f.row("mu").Mean)
	}
	if two, three, thirty := shrinkage(1, "Ash"), shrinkage(3, "Cedar"), shrinkage(8, "Pine"); !(1 > two && two > three && three > thirty && thirty > 0) {
		t.Errorf("classes of 2, 3 and 30 shrink by %.2f, %.2f and %.2f", two, three, thirty)
	}
}

func TestMixtureLabelsAgreeWithSummingThemOut(t *testing.T) {
	labelled, summed := fitConfig(t, "mixture", "--set", "draws=2500"), newFit(t)
	summed.sample(0, `data { int N; vector[N] y; }
		parameters { ordered[2] mu; real<lower=0> sigma; simplex[2] weight; }
		model {
			mu ~ normal(0, 5);
			sigma ~ normal(0, 2);
			for (v in y) target += log_mix(weight[1], normal_lpdf(v | mu[1], sigma), normal_lpdf(v | mu[2], sigma));
		}`, "--data", "../../configs/mixture.csv", "--draws", "2500")
	for _, name := range []string{"mu[1]", "mu[2]", "sigma", "weight[1]"} {
		a, b := labelled.row(name), summed.row(name)
		wantWithin(t, name, a.Mean, b.Mean, 4*math.Hypot(a.MCSE, b.MCSE))
		wantWithin(t, "the sd of "+name, a.SD, b.SD, b.SD/10)
	}
}
