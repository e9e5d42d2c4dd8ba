//go:build unix

package cmdstan_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/internal/testing/clitest"
)

// What the clients make of all this is tested in python/tests and bench/clients.
func TestMain(m *testing.M) { clitest.Main(m) }

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// compile returns an executable, whose program is then deleted.
func compile(t *testing.T, program string) string {
	t.Helper()
	path := write(t, filepath.Join(t.TempDir(), "m.stan"), program)
	clitest.OK(t, "as-cmdstan", "stanc", "--executable", path)
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	return strings.TrimSuffix(path, ".stan")
}

// rows returns the lines of a CSV file that are no comments.
func rows(t *testing.T, path string) (lines []string) {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(content)) {
		if line[0] != '#' {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines
}

func expect(t *testing.T, r clitest.Result, code int, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if r.Code != code || !strings.Contains(r.Stdout+r.Stderr, phrase) {
			t.Errorf("want exit code %d and %q, got %d and:\n%s%s", code, phrase, r.Code, r.Stdout, r.Stderr)
		}
	}
}

const normal = `parameters { real x; } model { x ~ std_normal(); }`

func TestTheFolderReplacesOnlyItsOwnFiles(t *testing.T) {
	dir := t.TempDir()
	clitest.OK(t, "cmdstan", dir)
	clitest.OK(t, "cmdstan", dir)
	write(t, filepath.Join(dir, "makefile"), "CMDSTAN_VERSION := 2.39.0\n")
	expect(t, clitest.Run(t, "cmdstan", dir), 2, "makefile")
}

func TestStancDescribesAProgram(t *testing.T) {
	dir := t.TempDir()
	included := write(t, filepath.Join(dir, "part.stan"), "array[2] matrix[3, 3] m;")
	path := write(t, filepath.Join(dir, "m.stan"), "data { int n;\n#include part.stan\n}")
	var info struct {
		Inputs map[string]struct {
			Type       string
			Dimensions int
		}
		Included []string `json:"included_files"`
	}
	printed := clitest.OK(t, "as-cmdstan", "stanc", "--include-paths="+dir, "--info", path).Stdout
	if json.Unmarshal([]byte(printed), &info) != nil || info.Inputs["m"].Dimensions != 3 || info.Inputs["n"].Type != "int" || info.Included[0] != included {
		t.Error(printed)
	}
	expect(t, clitest.Run(t, "as-cmdstan", "stanc", "--auto-format", path), 1, "cannot honour --auto-format")
	expect(t, clitest.Run(t, "as-cmdstan", "stanc", write(t, path, "data { int n }")), 1, "Syntax error in", "m.stan:1:")
}

func TestChainsOnAClusterGiveTheSameFiles(t *testing.T) {
	exe, cluster := compile(t, normal), clitest.StartCluster(t, 1)
	sample := func(name string, env ...string) clitest.Result {
		return clitest.StartEnv(t, env, "as-cmdstan", "model", exe, "id=4", "sample", "num_chains=2", "num_samples=250", "num_warmup=100", "thin=2",
			"random", "seed=1", "output", "file="+exe+name+".csv").Wait()
	}
	expect(t, sample("here"), 0, "Chain [5] Iteration: 101 / 350 [ 28%]  (Sampling)", "Chain [4] Iteration: 350 / 350 [100%]", "seconds (Total)")
	expect(t, sample("there", "BAYESQ_NATS="+cluster.URL), 0, "350 / 350")
	here, there := rows(t, exe+"here_5.csv"), rows(t, exe+"there_5.csv")
	if len(here) != 126 || strings.Join(here, "") != strings.Join(there, "") || here[1] == rows(t, exe+"here_4.csv")[1] {
		t.Errorf("chain 5 has %d and %d lines, and begins %s and %s", len(here), len(there), here[1], there[1])
	}
}

func TestChainsOfOneSeedShareTheirTransformedData(t *testing.T) {
	exe := compile(t, `transformed data { real u = std_normal_rng(); }`+normal+`generated quantities { real v = u; }`)
	var ends [2][]string
	for i, id := range []string{"id=1", "id=2"} {
		clitest.OK(t, "as-cmdstan", "model", exe, id, "sample", "num_samples=1", "random", "seed=7", "output", "file="+exe+".csv")
		ends[i] = strings.Split(rows(t, exe+".csv")[1], ",")[7:]
	}
	if ends[0][0] == ends[1][0] || ends[0][1] != ends[1][1] {
		t.Errorf("x and v are %v and %v", ends[0], ends[1])
	}
}

func TestFailuresExitWith1AndSpareTheUsersFiles(t *testing.T) {
	exe := compile(t, `parameters { real<lower=0> x; } model { x ~ gamma(0.2, 1); }`)
	call := func(args ...string) clitest.Result {
		return clitest.Run(t, append([]string{"as-cmdstan", "model", exe, "output", "file=" + exe + ".csv"}, args...)...)
	}
	expect(t, call("optimize"), 1, "Optimization terminated with error", "rises without bound")
	expect(t, call("sample", "init="+write(t, exe+".R", "x <- -1")), 1, "Exception:", "m.R")
	expect(t, call("log_prob", "unconstrained_params="+write(t, exe+".json", `{"params_r": [1, 2]}`)), 1, "1 unconstrained")
	expect(t, call("log_prob", "constrained_params="+write(t, exe+".json", `{"y": 1}`)), 1, "no value for x")
	write(t, exe+".csv", "y\n1\n")
	expect(t, call("sample"), 1, "m.csv")
	if kept := rows(t, exe+".csv"); len(kept) != 2 {
		t.Errorf("the user's table has become %v", kept)
	}
}

func TestDrawsWithFixedSumsCanBeGivenBack(t *testing.T) {
	exe := compile(t, `parameters { cholesky_factor_corr[4] L; tuple(real, sum_to_zero_vector[5]) z; }
		model { L ~ lkj_corr_cholesky(2); z.1 ~ std_normal(); z.2 ~ normal(0, 20); }`)
	for digits, code := range map[string]int{"refresh=0": 0, "sig_figs=-1": 0, "sig_figs=8": 1} {
		clitest.OK(t, "as-cmdstan", "model", exe, "sample", "num_samples=200", "random", "seed=1", "output", "file="+exe+".csv", digits)
		r := clitest.Run(t, "as-cmdstan", "model", exe, "log_prob", "constrained_params="+exe+".csv", "output", "file="+exe+"-lp.csv")
		if r.Code != code {
			t.Errorf("after %s, log_prob exits with %d, want %d:\n%s", digits, r.Code, code, r.Stderr)
		}
	}
}
