package crossval_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/bayesq/bayesq/internal/files/table"
	"github.com/bayesq/bayesq/internal/testing/clitest"
)

func TestMain(m *testing.M) { clitest.Main(m) }

// Each observation has an effect of its own, on which it weighs far more than the prior does.
const (
	declarations = "data { int N; vector[N] y; array[N] int g; } parameters { real mu; vector[N] theta; }\n"
	effects      = declarations + "model { mu ~ normal(0, 3); theta ~ normal(mu, 2); y ~ normal(theta, 0.3); }\n"
	data         = `{"N": 6, "y": [-1.5, 0.3, 2.2, 0.9, -0.4, 6], "g": [1, 1, 2, 2, 3, 3]}`
)

var y = []float64{-1.5, 0.3, 2.2, 0.9, -0.4, 6}

// exact returns the log density of y[i], given all but some points.
func exact(i int, leftOut func(j int) bool) float64 {
	const variance = 2*2 + 0.3*0.3
	precision, sum := 1.0/9, 0.0
	for j := range y {
		if !leftOut(j) {
			precision, sum = precision+1/variance, sum+y[j]/variance
		}
	}
	return distuv.Normal{Mu: sum / precision, Sigma: math.Sqrt(1/precision + variance)}.LogProb(y[i])
}

func sample(t *testing.T, model string, flags ...string) (run string) {
	dir := t.TempDir()
	for name, text := range map[string]string{"m.stan": model, "d.json": data} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	run = filepath.Join(dir, "run")
	clitest.OK(t, append([]string{"mcmc", "sample", filepath.Join(dir, "m.stan"), "--data", filepath.Join(dir, "d.json"), "--seed", "1", "-o", run}, flags...)...)
	return run
}

type row struct {
	LOO                float64 `json:"elpd_loo"`
	KFold              float64 `json:"elpd_kfold"`
	MCSE               float64
	Unreliable, Refits int
	Refitted           bool
}

func compare(t *testing.T, args ...string) (rows []row) {
	t.Helper()
	if err := json.Unmarshal([]byte(clitest.OK(t, append([]string{"mcmc", "compare", "--format", "json"}, args...)...).Stdout), &rows); err != nil {
		t.Fatal(err)
	}
	return rows
}

func TestRefitsGiveTheExactLeaveOneOutDensities(t *testing.T) {
	run, want := sample(t, effects), 0.0
	for i, point := range compare(t, run, "--refit", "--pointwise") {
		density := exact(i, func(j int) bool { return j == i })
		want += density
		if !point.Refitted || math.Abs(point.LOO-density) > 4*point.MCSE || point.MCSE > 0.2 {
			t.Errorf("y[%d] has %+v, want %v", i+1, point, density)
		}
	}
	plain, refitted := compare(t, run)[0], compare(t, run, "--refit")[0]
	t.Logf("exact %.2f, importance sampling %.2f, refits %.2f ± %.2f", want, plain.LOO, refitted.LOO, refitted.MCSE)
	if plain.LOO < want+3 || plain.Unreliable == 0 {
		t.Errorf("importance sampling gives %+v, which is not far from %v", plain, want)
	}
	if math.Abs(refitted.LOO-want) > 4*refitted.MCSE || refitted.Unreliable != 0 || refitted.Refits != plain.Unreliable {
		t.Errorf("refits give %+v, want %v", refitted, want)
	}
	if again := clitest.OK(t, "mcmc", "compare", run, "--refit"); !strings.Contains(again.Stderr, "already complete") {
		t.Errorf("the refits were made again:\n%s", again.Stderr)
	}
	if got := compare(t, sample(t, effects), "--refit", "--nats", clitest.StartCluster(t, 3).URL)[0]; got != refitted {
		t.Errorf("three workers give %+v, and this process %+v", got, refitted)
	}
	dir := filepath.Dir(run)
	clitest.OK(t, "mcmc", "sample", filepath.Join(dir, "m.stan"), "--data", filepath.Join(dir, "d.json"), "--seed", "2", "-o", run, "--force")
	if got := compare(t, run, "--refit")[0]; got.LOO == refitted.LOO {
		t.Error("a new run was given the refits of the one that it replaced")
	}
}

func TestFoldsGiveTheExactDensities(t *testing.T) {
	// log_lik is on another scale, and the run needs initial values that are gone.
	model := effects + "generated quantities { vector[N] log_lik; for (n in 1:N) log_lik[n] = normal_lpdf(y[n] | theta[n], 0.3) - n; }"
	inits := filepath.Join(t.TempDir(), "init.json")
	if err := os.WriteFile(inits, []byte(`{"mu": 0}`), 0o600); err != nil {
		t.Fatal(err)
	}
	run := sample(t, model, "--init", inits)
	if err := os.Remove(inits); err != nil {
		t.Fatal(err)
	}
	for folder, flags := range map[string][]string{"2-folds": {"--folds", "2"}, "3-folds-by-g": {"--folds", "3", "--by", "g"}} {
		total, points := compare(t, append(flags, run)...)[0], compare(t, append(flags, run, "--pointwise")...)
		folds, want := foldOfEach(t, filepath.Join(run, "refits", folder)), 0.0
		for i, point := range points {
			density := exact(i, func(j int) bool { return folds[j] == folds[i] }) - float64(i+1)
			want += density
			if math.Abs(point.KFold-density) > 4*point.MCSE {
				t.Errorf("%s: y[%d] has %+v, want %v", folder, i+1, point, density)
			}
			if len(flags) > 2 && folds[i] != folds[i^1] {
				t.Errorf("the folds %v part a group", folds)
			}
		}
		t.Logf("%s: exact %.2f, got %.2f ± %.2f", folder, want, total.KFold, total.MCSE)
		if math.Abs(total.KFold-want) > 4*total.MCSE || fmt.Sprint(slices.Max(folds)) != flags[1] {
			t.Errorf("%s: got %+v from the folds %v, want %v", folder, total, folds, want)
		}
	}
}

func TestDetachedRefitsAreMadeWithoutTheirRunsAndThenFetched(t *testing.T) {
	_, url := clitest.StartServer(t, "--dir", t.TempDir(), "--listen", "127.0.0.1:0")
	// The second model takes its groups from the data of the first.
	pooled := "data { int N; vector[N] y; } parameters { real mu; } model { mu ~ normal(0, 3); y ~ normal(mu, 2); }"
	runs, folds := []string{sample(t, effects), sample(t, pooled)}, []string{"--folds", "3", "--by", "g"}
	command := slices.Concat([]string{"mcmc", "compare"}, runs, folds)
	detach := slices.Concat(command, []string{"--nats", url, "--detach"})

	// There is no worker yet, so a command that waited would never end.
	ids := strings.Fields(clitest.OK(t, detach...).Stdout)
	var again []struct{ ID, Run string }
	if err := json.Unmarshal([]byte(clitest.OK(t, append(detach, "--format", "json")...).Stdout), &again); err != nil {
		t.Fatal(err)
	}
	if len(ids) != 2 || len(again) != 2 || again[0].ID != ids[0] || again[1].ID != ids[1] || again[1].Run != runs[1] {
		t.Fatalf("the same command gave the jobs %v, and then %+v", ids, again)
	}
	if r := clitest.Run(t, command...); r.Code != 2 || !strings.Contains(r.Stderr, "was detached as job "+ids[0]) {
		t.Errorf("without the cluster, got %+v", r)
	}

	move := func(from, to string) {
		for _, run := range runs {
			if err := os.Rename(run+from, run+to); err != nil {
				t.Fatal(err)
			}
		}
	}
	move("", "-away")
	worker := clitest.Start(t, "worker", "--nats", url)
	clitest.Eventually(t, "both jobs", func() bool {
		return strings.Count(clitest.OK(t, "jobs", "list", "--nats", url, "--format", "json").Stdout, `"complete"`) == 2
	})
	worker.Kill()
	move("-away", "")

	fetched := compare(t, slices.Concat(runs, folds, []string{"--nats", url})...)
	for _, run := range runs {
		if err := os.RemoveAll(filepath.Join(run, "refits")); err != nil {
			t.Fatal(err)
		}
	}
	if local := compare(t, slices.Concat(runs, folds)...); len(local) != 2 || !slices.Equal(fetched, local) {
		t.Errorf("the cluster gives %+v, and this process %+v", fetched, local)
	}
	if done := clitest.OK(t, detach...); !strings.Contains(done.Stdout, "elpd_kfold") {
		t.Errorf("with nothing left to detach, got %+v", done)
	}
	if r := clitest.Run(t, "mcmc", "compare", runs[0], "--nats", url, "--detach"); r.Code != 2 || !strings.Contains(r.Stderr, "add --refit") {
		t.Errorf("with no refits, got %+v", r)
	}
}

func foldOfEach(t *testing.T, folder string) []int32 {
	content, err := os.ReadFile(filepath.Join(folder, "points.parquet"))
	if err != nil {
		t.Fatal(err)
	}
	f, err := table.ParseParquet(folder, content)
	if err != nil {
		t.Fatal(err)
	}
	indexes, _ := table.Read[int32](f, "index")
	fits, _ := table.Read[int32](f, "fit")
	folds := make([]int32, len(y))
	for k, index := range indexes {
		folds[index-1] = fits[k]
	}
	return folds
}

func TestWhatCannotBeLeftOutIsRefusedWithWhatToWrite(t *testing.T) {
	const prior = declarations + "model { mu ~ normal(0, 3); theta ~ normal(mu, 2); "
	for want, model := range map[string]string{
		"own_lpdf":     prior + "target += -dot_self(y - theta) / 2; } generated quantities { vector[N] log_lik = -square(y - theta) / 2; }",
		"--observed y": prior + "y ~ normal(theta, 1); } generated quantities { vector[N] log_lik = -square(y - theta); }",
	} {
		if r := clitest.Run(t, "mcmc", "compare", sample(t, model), "--folds", "2"); r.Code != 2 || !strings.Contains(r.Stderr, want) {
			t.Errorf("want %q, got %+v", want, r)
		}
	}
}
