package groups_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/internal/files/table"
	"github.com/bayesq/bayesq/internal/testing/clitest"
)

func TestMain(m *testing.M) { clitest.Main(m) }

const conjugate = "data { int N; vector[N] y; } parameters { real mu; } model { mu ~ normal(0, 2); y ~ normal(mu, 1); }"

func write(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func read(t *testing.T, path ...string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func column[T table.Value](t *testing.T, run, file, name string) []T {
	t.Helper()
	f, err := table.ParseParquet(file, read(t, run, file))
	if err != nil {
		t.Fatal(err)
	}
	values, err := table.Read[T](f, name)
	if err != nil {
		t.Fatal(err)
	}
	return values
}

// shops returns a table of so many groups, which does not change for the first of them, and their exact posteriors.
func shops(n int) (csv string, means, sds []float64) {
	csv, random := "shop,y\n", rand.New(rand.NewPCG(1, 2))
	for shop := range n {
		rows, sum := 2+shop%5, 0.0
		for range rows {
			y := float64(shop%3) + random.NormFloat64()
			csv, sum = csv+fmt.Sprintf("%d,%v\n", shop+1, y), sum+y
		}
		precision := float64(rows) + 0.25
		means, sds = append(means, sum/precision), append(sds, 1/math.Sqrt(precision))
	}
	return csv, means, sds
}

func sampleArgs(t *testing.T, model, csv string, flags ...string) (args []string, run string) {
	run = filepath.Join(t.TempDir(), "run")
	return append([]string{"mcmc", "sample", write(t, "m.stan", model), "--data", write(t, "t.csv", csv), "--seed", "1", "-o", run}, flags...), run
}

func sample(t *testing.T, code int, model, csv string, flags ...string) (run string) {
	t.Helper()
	args, run := sampleArgs(t, model, csv, flags...)
	if r := clitest.Run(t, args...); r.Code != code {
		t.Fatalf("exit code %d, want %d:\n%s%s", r.Code, code, r.Stdout, r.Stderr)
	}
	return run
}

func TestEachGroupMatchesItsClosedForm(t *testing.T) {
	csv, means, sds := shops(20)
	run := sample(t, 0, conjugate, csv, "--by", "shop")
	number := func(name string) []float64 { return column[float64](t, run, "summary.parquet", name) }
	names, gotMeans, gotSDs, errs := column[string](t, run, "summary.parquet", "group"), number("mean"), number("sd"), number("mcse_mean")
	var answers []struct {
		Group             string
		Probability, MCSE float64
	}
	if err := json.Unmarshal([]byte(clitest.OK(t, "mcmc", "prob", run, "mu > mean(y)", "--format", "json").Stdout), &answers); err != nil {
		t.Fatal(err)
	}
	for i, mean := range means {
		if names[i] != fmt.Sprint(i+1) || math.Abs(gotMeans[i]-mean) > 4*errs[i] || math.Abs(gotSDs[i]/sds[i]-1) > 0.1 {
			t.Errorf("group %s has %v ± %v, want group %d with %v ± %v", names[i], gotMeans[i], gotSDs[i], i+1, mean, sds[i])
		}
		rows := float64(2 + i%5)
		want := math.Erfc((mean*(rows+0.25)/rows-mean)/sds[i]/math.Sqrt2) / 2
		if a := answers[i]; a.Group != names[i] || math.Abs(a.Probability-want) > 4*a.MCSE {
			t.Errorf("got %+v, want a probability of %v", a, want)
		}
	}
	for _, phrase := range []string{"All 20 groups by shop converged", "Groups by mu"} {
		if !strings.Contains(string(read(t, run, "report.html")), phrase) {
			t.Errorf("the report lacks %q", phrase)
		}
	}

	t.Run("a group has the draws of a job with a task for each chain, and of one of its own", func(t *testing.T) {
		two, _, _ := shops(2)
		want := column[float64](t, run, "draws/part-002.parquet", "mu")
		if got := column[float64](t, sample(t, 0, conjugate, two, "--by", "shop"), "draws/part-002.parquet", "mu"); !slices.Equal(got, want) {
			t.Error("the draws depend on the other groups")
		}
		seed := column[int64](t, run, "fits.parquet", "seed")[1]
		alone := sample(t, 0, conjugate, "shop,y"+two[strings.Index(two, "\n2,"):], "--set", fmt.Sprint("seed=", seed))
		if !slices.Equal(column[float64](t, alone, "draws.parquet", "mu"), want) {
			t.Error("the draws differ from those of a single job")
		}
	})
}

func TestTroubledGroupsDoNotStopTheRest(t *testing.T) {
	const model = `data { int N; vector[N] y; } parameters { real mu; real free; }
		model { y ~ normal(mu, 1); if (N != 3) free ~ normal(0, 1); if (N == 4) y[5] ~ normal(mu, 1); }`
	for _, more := range []string{"", "x,1\nz,2\n"} { // with few groups each chain is a task
		run := sample(t, 3, model, "g,y\nfine,1\ngap,\ngap,2\nimproper,1\nimproper,2\nimproper,3\nindex,1\nindex,1\nindex,1\nindex,1\n"+more,
			"--by", "g", "--max-draws", "1000", "--max-depth", "3")
		errs, converged := column[string](t, run, "fits.parquet", "error"), column[bool](t, run, "fits.parquet", "converged")
		if !slices.Equal(converged[:4], []bool{true, false, false, false}) || errs[0]+errs[2] != "" ||
			!strings.Contains(errs[1], "t.csv:3:") || !strings.Contains(errs[3], "m.stan:2:") {
			t.Errorf("converged: %v; errors: %q", converged, errs)
		}
		for group, code := range map[string]int{"fine": 0, "improper": 3, "gap": 2, "absent": 2, "": 3} {
			if r := clitest.Run(t, "mcmc", "summary", run, "--group", group); r.Code != code {
				t.Errorf("the summary of %q exits with %d, want %d:\n%s", group, r.Code, code, r.Stderr)
			}
		}
	}
}

func TestGroupsHaveTheirOwnSizesAndShareFixedCodes(t *testing.T) {
	const model = `data { int N; int J; array[N] int<lower=1, upper=J> item; array[N] int<lower=0, upper=1> sold; }
		parameters { vector<lower=0, upper=1>[J] p; } model { sold ~ bernoulli(p[item]); }`
	run := sample(t, 0, model, "town,year,item,sold\nA,1,tea,yes\nA,1,tea,yes\nA,2,jam,no\nA,2,tea,yes\n", "--by", "town,year")
	labels, means := column[string](t, run, "summary.parquet", "label"), column[float64](t, run, "summary.parquet", "mean")
	if !slices.Equal(labels, []string{"p[tea]", "p[jam]", "p[tea]"}) {
		t.Fatalf("the labels are %q", labels)
	}
	for i, want := range []float64{3.0 / 4, 1.0 / 3, 2.0 / 3} {
		if math.Abs(means[i]-want) > 0.02 {
			t.Errorf("%s has mean %v, want %v", labels[i], means[i], want)
		}
	}
	f, err := table.ParseParquet("", read(t, run, "draws/part-001.parquet"))
	if err != nil {
		t.Fatal(err)
	}
	if _, null, err := table.ReadNullable[float64](f, "p[2]"); err != nil || len(null) != 4000 || slices.Contains(null, false) {
		t.Errorf("p[2] is not null throughout the group that lacks it: %v", err)
	}
	if got := column[string](t, run, "draws/part-002.parquet", ".group")[0]; got != "A/2" {
		t.Errorf("the second group is named %q", got)
	}
	csv := t.TempDir()
	clitest.OK(t, "mcmc", "ppc", run, "--group", "A/2")
	clitest.OK(t, "mcmc", "export", run, csv, "--group", "A/2")
	if chain := string(read(t, csv, "chain-4.csv")); !strings.Contains(chain, ",p.1,p.2\n") {
		t.Errorf("the export has other columns:\n%.2000s", chain)
	}
	if r := clitest.Run(t, "mcmc", "ppc", run); r.Code != 2 || !strings.Contains(r.Stderr, "--group") {
		t.Errorf("ppc of no group gives %+v", r)
	}
	if err := os.Remove(filepath.Join(run, "draws", "part-002.parquet")); err != nil {
		t.Fatal(err)
	}
	if r := clitest.Run(t, "mcmc", "prob", run, "p[1] > 0.5"); r.Code != 2 || !strings.Contains(r.Stderr, "part-002") {
		t.Errorf("prob without a file of draws gives %+v", r)
	}
}

func TestResultsDependOnNeitherWorkersNorKills(t *testing.T) {
	csv, _, _ := shops(140)
	flags := []string{"--by", "shop", "--chains", "2", "--draws", "200", "--min-ess", "0", "--max-rhat", "2"}
	want := sample(t, 0, conjugate, csv, append(flags, "--workers", "1")...)
	args, run := sampleArgs(t, conjugate, csv, flags...)
	process := clitest.Start(t, args...)
	clitest.Eventually(t, "some draws", func() bool {
		parts, _ := filepath.Glob(filepath.Join(run, "draws", "*.parquet"))
		return len(parts) > 0
	})
	process.Kill()
	clitest.OK(t, append(args, "--nats", clitest.StartCluster(t, 3).URL)...)
	files, _ := filepath.Glob(filepath.Join(want, "draws", "*"))
	if len(files) != 128 {
		t.Errorf("there are %d files of draws", len(files))
	}
	for _, file := range append(files, filepath.Join(want, "summary.parquet"), filepath.Join(want, "fits.parquet")) {
		if name := strings.TrimPrefix(file, want); !slices.Equal(read(t, file), read(t, run, name)) {
			t.Errorf("%s differs", name)
		}
	}
}

func TestBadInputIsRefusedAtOnce(t *testing.T) {
	for want, c := range map[string]struct{ csv, by string }{
		`no column "shp" (did you mean "shop"?)`: {"shop,y\na,1\n", "shp"},
		`t.csv:3: column "shop" names no group`:  {"shop,y\na,1\n,2\n", "shop"},
		"no group can be fitted":                 {"shop,x\na,1\nb,2\n", "shop"},
	} {
		args, _ := sampleArgs(t, conjugate, c.csv, "--by", c.by)
		if r := clitest.Run(t, args...); r.Code != 2 || !strings.Contains(r.Stderr, want) {
			t.Errorf("want %q, got %+v", want, r)
		}
	}
}

func TestApproximateFitsAreCalledSoBesideFailedOnes(t *testing.T) {
	run := sample(t, 3, conjugate, "g,y\nfine,1\ngap,\n", "--by", "g", "--sampler", "laplace")
	for _, args := range [][]string{{"summary", run}, {"prob", run, "mu > 0"}} {
		if r := clitest.Run(t, append([]string{"mcmc"}, args...)...); !strings.Contains(r.Stdout+r.Stderr, "only approximates") {
			t.Errorf("%s gives:\n%s%s", args[0], r.Stdout, r.Stderr)
		}
	}
	if page := string(read(t, run, "report.html")); !strings.Contains(page, "only approximates") || !strings.Contains(page, `<td class="prose">`) {
		t.Error("the report does not call the fits approximate, or does not wrap the reason for the failure")
	}
}
