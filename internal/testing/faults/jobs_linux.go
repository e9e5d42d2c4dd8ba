package faults

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/files/table"
	"github.com/bayesq/bayesq/internal/testing/clitest"
)

const (
	model = `
data { int N; }
parameters { real mu; real<lower=0> tau; vector[N] z; }
model { mu ~ normal(0, 1); tau ~ lognormal(0, 1); z ~ student_t(4, 0, 1); }
generated quantities { real noise = normal_rng(mu, tau); }`
	// If its worker names a file as HELD, a trial makes that, and waits until it is written to.
	objective = `while [ -n "$HELD" ] && [ ! -s "$HELD" ]; do touch "$HELD"; sleep 0.05; done
sleep 0.1; awk "BEGIN { printf \"%.17g\n\", ($1 - 0.3) ^ 2 }"`
	trials = 12
)

// A workload is a job file, and how to tell that a run of it is right.
type workload struct {
	kind, file string
	verify     func(t clitest.T, got *run.Folder)
}

// writeWorkloads writes the three jobs, and runs those that repeat exactly without faults or a cluster.
func writeWorkloads(t clitest.T, dir string) []workload {
	for name, text := range map[string]string{
		"model.stan": model, "data.json": `{"N": 400}`, "objective.sh": objective, "corpus.txt": simulateCorpus(),
		"mcmc.yaml":  "{kind: mcmc, model: model.stan, data: data.json, seed: 1, chains: 2, draws: 400, max_rhat: 2, min_ess: 1, variables: [mu, tau, noise], checkpoint_every: 30ms}",
		"ngram.yaml": "{kind: ngram, corpus: corpus.txt, order: 3, partitions: 4, arpa: true}",
		"bo.yaml":    fmt.Sprintf(`{kind: bo, command: [sh, objective.sh, "{x}"], params: {x: {type: float, low: 0, high: 1}}, trials: %d, parallel: 2, seed: 1}`, trials),
	} {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666))
	}
	workloads := []workload{{kind: "mcmc"}, {kind: "ngram"}, {kind: "bo", verify: verifyStudy}}
	for i := range workloads {
		w := &workloads[i]
		w.file = filepath.Join(dir, w.kind+".yaml")
		if w.verify == nil {
			out := filepath.Join(dir, "undisturbed-"+w.kind)
			clitest.OK(t, "run", w.file, "-o", out, "--workers", "1")
			want, err := run.Open(context.Background(), out)
			check(t, err)
			w.verify = func(t clitest.T, got *run.Folder) { verifySame(t, want, got) }
		}
	}
	return workloads
}

// TimeLocalResume kills a local MCMC run, and returns how long the same command then takes to record a new checkpoint.
func TimeLocalResume(t clitest.T) time.Duration {
	dir := t.TempDir()
	out := filepath.Join(dir, "run")
	args := []string{"run", writeWorkloads(t, dir)[0].file, "--set", "draws=1000000", "-o", out}
	var took time.Duration
	for range 2 {
		before, started := progress(t, out), time.Now()
		process := clitest.Start(t, args...)
		clitest.Eventually(t, "a checkpoint", func() bool { return progress(t, out) > before })
		took = time.Since(started)
		process.Kill()
	}
	return took
}

func simulateCorpus() string {
	random := rand.New(rand.NewPCG(1, 2))
	words := rand.NewZipf(random, 1.2, 2, 3000)
	var text strings.Builder
	for range 5000 {
		for range 3 + random.IntN(15) {
			fmt.Fprintf(&text, "w%d ", words.Uint64())
		}
		text.WriteByte('\n')
	}
	return text.String()
}

// verifySame demands the same tables and the same ARPA file, byte for byte.
func verifySame(t clitest.T, want, got *run.Folder) {
	ctx := context.Background()
	var listings [2][]string
	for i, folder := range []*run.Folder{want, got} {
		files, err := folder.List(ctx, "")
		check(t, err)
		for _, file := range files {
			if ext := filepath.Ext(file.Name); file.Name[0] != '.' && (ext == ".parquet" || ext == ".arpa") {
				listings[i] = append(listings[i], file.Name)
			}
		}
	}
	if len(listings[0]) == 0 || !slices.Equal(listings[0], listings[1]) {
		t.Fatalf("%s has %v, want %v", got.Location, listings[1], listings[0])
	}
	for _, name := range listings[0] {
		wanted, err := want.ReadFile(ctx, name)
		check(t, err)
		if data, err := got.ReadFile(ctx, name); err != nil || !bytes.Equal(data, wanted) {
			t.Fatalf("%s differs from that of an undisturbed run (%v)", got.Path(name), err)
		}
	}
}

// verifyStudy demands each trial exactly once, with the value of its own point.
func verifyStudy(t clitest.T, got *run.Folder) {
	data, err := got.ReadFile(context.Background(), "trials.parquet")
	check(t, err)
	file, err := table.ParseParquet(got.Path("trials.parquet"), data)
	check(t, err)
	column := func(name string) []float64 {
		values, err := table.Read[float64](file, name)
		check(t, err)
		return values
	}
	states, err := table.Read[string](file, "state")
	check(t, err)
	numbers, xs, values := column("trial"), column("params_x"), column("value")
	if len(numbers) != trials {
		t.Fatalf("%s has the trials %v, want 1 to %d", got.Location, numbers, trials)
	}
	for i, x := range xs {
		if numbers[i] != float64(i+1) || states[i] != "complete" || math.Abs(values[i]-(x-0.3)*(x-0.3)) > 1e-12 {
			errors, _ := table.Read[string](file, "error")
			t.Fatalf("row %d of %s is trial %v, %s, with %v at %v %q", i+1, got.Location, numbers[i], states[i], values[i], x, errors)
		}
	}
}
