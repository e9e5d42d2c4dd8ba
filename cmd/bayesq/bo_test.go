//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/bayesq/bayesq/internal/bo/study"
	"github.com/bayesq/bayesq/internal/testing/clitest"
)

// A lab is a folder with a job file, its inputs and its run.
type lab struct {
	*testing.T
	dir, out string
}

func newLab(t *testing.T) lab {
	dir := t.TempDir()
	return lab{t, dir, filepath.Join(dir, "run")}
}

func (l lab) write(name, text string) string { return writeFile(l.T, l.dir, name, text) }

// job returns the arguments that run a search with the given keys.
func (l lab) job(keys string, flags ...string) []string {
	return append([]string{"run", l.write("job.in.yaml", "kind: bo\nseed: 1\n"+keys), "-o", l.out}, flags...)
}

func (l lab) result() (result study.Result) {
	data, err := os.ReadFile(filepath.Join(l.out, "result.json"))
	failOn(l.T, err)
	failOn(l.T, json.Unmarshal(data, &result))
	return result
}

type trialRow struct {
	Trial                int
	State, Worker, Error string
	Commit               string
	Value                float64
	X                    float64 `json:"params_x"`
	Twice                float64 `json:"metrics_twice"`
	GPU                  string  `json:"metrics_gpu"`
}

func (l lab) trials() (rows []trialRow) {
	failOn(l.T, json.Unmarshal([]byte(clitest.OK(l, "bo", "trials", l.out, "--format", "json").Stdout), &rows))
	return rows
}

const (
	unitX    = "params: {x: {type: float, low: 0, high: 1}}\n"
	parabola = unitX + `command: [awk, -v, "x={x}", "BEGIN {{ print (x - 0.3)^2 }}"]` + "\n"
)

func TestBraninConfigFindsTheMinimumOnACluster(t *testing.T) {
	l := newLab(t)
	cluster := clitest.StartCluster(t, 2, "--workers", "2", "--workdir", "../../configs", "--allow-command", "awk -f branin.awk")
	clitest.OK(t, "run", "../../configs/branin.yaml", "-o", l.out, "--nats", cluster.URL)
	if result := l.result(); result.Trials != 40 || result.Best.Value > 0.5 || len(result.Recommended.Interval) != 2 {
		t.Errorf("got %+v, best %+v", result, result.Best)
	}
	wantPrinted(t, clitest.OK(t, "bo", "logs", l.out, "7").Stdout, fmt.Sprint(l.trials()[6].Value))
}

func TestTuneNGramConfigPrefersContext(t *testing.T) {
	l := newLab(t)
	t.Setenv("PATH", clitest.SearchPath(t))
	clitest.OK(t, "run", "../../configs/tune-ngram.yaml", "-o", l.out, "--set", "trials=6")
	if result := l.result(); result.Failed > 0 || string(result.Best.Params["order"]) == "1" {
		t.Errorf("got %+v, best %s", result, result.Best.Params)
	}
}

// The model itself needs Python, so bench/bo runs it. Here a script stands in for the interpreter.
func TestScikitLearnConfigPassesEveryParameter(t *testing.T) {
	l := newLab(t)
	l.write("python3", "#!/bin/sh\necho \"$@\"; echo 1\n")
	t.Setenv("PATH", l.dir+":"+os.Getenv("PATH"))
	clitest.OK(t, "run", "../../configs/scikit-learn.yaml", "-o", l.out, "--set", "trials=1")
	wantPrinted(t, clitest.OK(t, "bo", "logs", l.out, "1").Stdout, "scikit-learn.py --C=", "--gamma=", "--epsilon=", "--scaler=")
}

func TestKilledAndExtendedStudyRepeatsExactly(t *testing.T) {
	const keys = unitX + "command: [sh, -c, 'while [ {trial} = 8 ] && [ -e hold ]; do sleep 0.05; done; echo {x}']\n"
	whole, pieces := newLab(t), newLab(t)
	clitest.OK(t, whole.job(keys+"trials: 12")...)

	hold := pieces.write("hold", "")
	process := clitest.Start(t, pieces.job(keys+"trials: 10")...)
	clitest.Eventually(t, "the table of a running study", func() bool {
		r := clitest.Run(t, "bo", "trials", pieces.out, "--format", "csv")
		return strings.Count(r.Stdout, "complete") == 7
	})
	process.Kill()
	failOn(t, os.Remove(hold))
	clitest.OK(t, pieces.job(keys+"trials: 10")...)
	clitest.OK(t, pieces.job(keys+"trials: 12")...)
	if diff := cmp.Diff(whole.trials(), pieces.trials()); diff != "" {
		t.Error(diff)
	}
}

func TestValuesStayOneArgumentAndTheBestCanBePasted(t *testing.T) {
	l := newLab(t)
	const value = `it's "a b"; $(false) {trial}`
	script := l.write("count.sh", `[ $# = 1 ] && printf '%s\n' "$1" "$BAYESQ_PARAMS" ${#1}`)
	r := clitest.OK(t, "bo", "run", "-o", l.out, "--seed", "1", "--direction", "maximize", "--param", "text=choice:x,"+value, "--", "sh", script, "{text}")
	wantPrinted(t, r.Stdout, "2 trials. Stopped early: every combination")
	best := l.result().Best
	wantPrinted(t, clitest.OK(t, "bo", "logs", l.out, fmt.Sprint(best.Trial)).Stdout, value+"\n"+`{"text":`)
	lines := strings.Split(strings.TrimSpace(clitest.OK(t, "bo", "best", l.out).Stdout), "\n")
	printed, err := exec.Command("sh", "-c", lines[len(lines)-1]).Output()
	if err != nil || !strings.HasPrefix(string(printed), value+"\n") {
		t.Errorf("%s printed %q, %v", lines[len(lines)-1], printed, err)
	}
}

func TestTrialsRecordStateMetricsGPUAndCommit(t *testing.T) {
	l := newLab(t)
	l.write("trial.sh", `case $BAYESQ_TRIAL in 1) echo no memory >&2; exit 1;; esac
touch "$1/model" && echo "{\"value\": 1, \"twice\": $((2*BAYESQ_TRIAL)), \"gpu\": \"gpu$CUDA_VISIBLE_DEVICES\"}"`)
	commit := func() {
		git := exec.Command("sh", "-c", "git init -q && git -c user.name=test -c user.email=test@example.com commit -q --allow-empty -m test")
		git.Dir = l.dir
		failOn(t, git.Run())
	}
	const keys = unitX + "command: [sh, trial.sh, '{trial_dir}']\nparallel: 2\n"
	commit()
	clitest.OK(t, l.job(keys+"trials: 3", "--gpus", "4,5")...)
	commit()
	wantPrinted(t, clitest.OK(t, l.job(keys+"trials: 4")...).Stderr, "different git commits")
	rows := l.trials()
	if rows[0].Error != "exit status 1: no memory" || rows[2].Twice != 6 ||
		!slices.Contains([]string{"gpu4", "gpu5"}, rows[2].GPU) || len(rows[3].Commit) < 40 || rows[3].Commit == rows[2].Commit {
		t.Errorf("got %+v", rows)
	}
}

func TestATrialPastItsTimeoutIsEnded(t *testing.T) {
	l := newLab(t)
	l.write("trial.sh", `[ $BAYESQ_TRIAL = 1 ] || sleep 600; echo 1`)
	const keys = unitX + "command: [sh, trial.sh]\n"
	clitest.OK(t, l.job(keys+"trials: 1")...)
	clitest.OK(t, l.job(keys+"trials: 2\ntimeout: 100ms")...)
	if rows := l.trials(); rows[0].State != "complete" || rows[1].State != "timeout" {
		t.Errorf("got %+v", rows)
	}
}

func TestBrokenCommandStopsTheStudyAndCostsNoTrials(t *testing.T) {
	l := newLab(t)
	args := l.job(unitX + "command: [sh, trial.sh]\ntrials: 7")
	l.write("trial.sh", "echo loss: 1; echo cannot import torch >&2")
	expectExit(t, clitest.Run(t, args...), 1, "first 5 trials all failed", `"loss: 1"`, "value_pattern", "cannot import torch")
	l.write("trial.sh", "echo 1")
	clitest.OK(t, args...)
	if result := l.result(); result.Trials != 7 || result.Failed != 0 {
		t.Errorf("got %+v", result)
	}
}

func TestAMendedJobReplacesAStudyOfFailedTrials(t *testing.T) {
	const keys = unitX + "command: [echo, 'loss: {x}']\ntrials: 6\n"
	l := newLab(t)
	expectExit(t, clitest.Run(t, l.job(keys)...), 1, "value_pattern")
	clitest.OK(t, l.job(keys, "--set", `value_pattern=loss: (\S+)`)...)
	if result := l.result(); result.Trials != 6 || result.Failed > 0 {
		t.Errorf("got %+v", result)
	}
}

func TestHistoryInitialTargetAndMaxTime(t *testing.T) {
	l := newLab(t)
	l.write("old.csv", "\ufeffEarlier work\r\nX;Value;State\r\n0,9;0,36;COMPLETE\r\n1;;FAIL\r\n2;2,89;COMPLETE\r\n0,5;;PRUNED\r\n")
	const keys = parabola + "history: old.csv\ninitial: [{x: 0.9}, {x: 0.1}]\n"
	wantPrinted(t, clitest.OK(t, l.job(keys+"max_time: 1ns")...).Stderr, "left out 1", "old.csv:5")
	want := []trialRow{
		{Trial: 1, State: "complete", Worker: "history", X: 0.9, Value: 0.36},
		{Trial: 2, State: "failed", Worker: "history", X: 1},
		{Trial: 3, State: "complete", Worker: "local", X: 0.1, Value: 0.04},
	}
	if diff := cmp.Diff(want, l.trials()); diff != "" || l.result().Stopped != study.StopMaxTime {
		t.Errorf("stopped by %q: %s", l.result().Stopped, diff)
	}
	clitest.OK(t, l.job(keys+"target: 1e-4")...)
	if result := l.result(); result.Stopped != study.StopTarget || result.Best.Trial != result.Trials || result.Best.Value > 1e-4 {
		t.Errorf("got %+v, best %+v", result, result.Best)
	}

	next := newLab(t)
	clitest.OK(t, next.job(parabola+"trials: 1\nhistory: "+filepath.Join(l.out, "trials.parquet"))...)
	if got, want := next.result().Trials, l.result().Trials+1; got != want {
		t.Errorf("a study on top of the first has %d trials, want %d", got, want)
	}
}

func TestAParameterWithNoPlaceholderIsPointedOut(t *testing.T) {
	l := newLab(t)
	wantPrinted(t, clitest.OK(t, l.job(unitX+"trials: 1\ncommand: [echo, 1]")...).Stderr, "warning: the command has no placeholder for x")
}

func TestAskAndTell(t *testing.T) {
	l := newLab(t)
	for range 6 {
		var asked []struct {
			Trial  int
			Params struct{ X float64 }
		}
		r := clitest.OK(t, "bo", "ask", l.out, "--param", "x=float:0:1", "--direction", "maximize", "--seed", "1", "-n", "2", "--format", "json")
		failOn(t, json.Unmarshal([]byte(r.Stdout), &asked))
		for _, a := range slices.Backward(asked) {
			clitest.OK(t, "bo", "tell", l.out, fmt.Sprint(a.Trial), "--value", fmt.Sprint(-(a.Params.X-0.3)*(a.Params.X-0.3)))
		}
	}
	clitest.OK(t, "bo", "ask", l.out)
	clitest.OK(t, "bo", "tell", l.out, "13", "--failed")
	if result := l.result(); result.Trials != 13 || result.Failed != 1 || result.Best.Value < -1e-3 {
		t.Errorf("got %+v, best %+v", result, result.Best)
	}
	page, err := os.ReadFile(filepath.Join(l.out, "report.html"))
	failOn(t, err)
	wantPrinted(t, string(page), "<svg")
	expectExit(t, clitest.Run(t, "bo", "tell", l.out, "13", "1"), 2, "already recorded")
	expectExit(t, clitest.Run(t, "bo", "tell", l.out, "14", "1"), 2, "no trial 14")
	expectExit(t, clitest.Run(t, "bo", "tell", l.out, "1", "-1.5"), 2, "--value -1.5")
	expectExit(t, clitest.Run(t, "bo", "ask", l.out, "--param", "y=int:0:5"), 2, "holds another study")
}

func TestBadSearchIsRefusedBeforeAnythingRuns(t *testing.T) {
	for keys, want := range map[string]string{
		unitX + "command: [echo, '--x={xx}']":                                   "job.in.yaml:4:17: the placeholder {xx} has no parameter",
		unitX + "command: [echo, '{x']":                                         "no partner",
		unitX + "command: echo {x}":                                             "write it as a list",
		unitX + "command: [no-such-program]":                                    `cannot run "no-such-program"`,
		unitX + "command: [sh, missing.sh]":                                     "missing.sh is not in",
		unitX:                                                                   "no command to run",
		"command: [echo]\nparams: {x: {type: int, low: 3, high: 2}}":            "empty range",
		"command: [echo]\nparams: {x: {type: int, high: 2}}":                    "needs both low and high",
		"command: [echo]\nparams: {x: {type: float, low: 0, high: 1, log: on}}": "log scale",
		"function: branim":                                                      `did you mean "branin"?`,
		unitX + "function: branin":                                              "takes x1, x2",
		parabola + "initial: [{x: 2}]":                                          "between 0 and 1",
		parabola + "value_pattern: '(a)(b)'":                                    "2 groups",
		parabola + "history: nowhere.csv":                                       "nowhere.csv",
	} {
		l := newLab(t)
		expectExit(t, clitest.Run(t, l.job(keys)...), 2, want)
		if _, err := os.Stat(l.out); err == nil {
			t.Errorf("%s: a run folder was made", keys)
		}
	}
}
