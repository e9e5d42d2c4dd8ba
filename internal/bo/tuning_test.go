//go:build unix

package bo_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/bayesq/bayesq/internal/bo/study"
	"github.com/bayesq/bayesq/internal/files/table"
	"github.com/bayesq/bayesq/internal/testing/clitest"
)

func TestInactiveParametersAreLeftOutEverywhere(t *testing.T) {
	l := newLab(t)
	l.write("trial.sh", `echo "$*|${BETA-unset}|$BAYESQ_PARAMS"; echo $#`)
	l.ok(l.job(`command: [sh, trial.sh, --momentum, '{momentum}', '--opt={opt}', '{nesterov}', '--beta={beta}']
env: {BETA: '{beta}'}
params:
  opt: {type: choice, values: [sgd, adam]}
  momentum: {type: int, low: 0, high: 1, when: {opt: [sgd]}}
  nesterov: {type: flag, when: {momentum: 1}}
  beta: {type: choice, values: [0.9], when: {opt: [adam]}}
`)...)
	var lines []string
	for _, r := range l.trials() {
		line, _, _ := strings.Cut(l.read(fmt.Sprintf("run/logs/%d.log", r.Trial)), "\n")
		lines = append(lines, line)
	}
	want := []string{
		`--momentum 0 --opt=sgd|unset|{"momentum":0,"opt":"sgd"}`,
		`--momentum 1 --opt=sgd --nesterov|unset|{"momentum":1,"nesterov":true,"opt":"sgd"}`,
		`--momentum 1 --opt=sgd|unset|{"momentum":1,"nesterov":false,"opt":"sgd"}`,
		`--opt=adam --beta=0.9|0.9|{"beta":0.9,"opt":"adam"}`,
	}
	if diff := cmp.Diff(want, slices.Sorted(slices.Values(lines))); diff != "" {
		t.Error(diff)
	}
	l.wantIn(l.ok("bo", "trials", l.out, "--format", "csv").Stdout, ",adam,,,0.9,", ",sgd,1,true,,")
	l.wantIn(l.ok("bo", "best", l.out).Stdout, "env BETA=0.9 sh trial.sh --opt=adam --beta=0.9")
}

// costly prints a loss that falls with x, and a latency that rises with it.
const costly = `awk -v x=$1 'BEGIN { printf "{\"loss\": %.6f, \"value\": %.6f, \"latency\": %.6f}\n", 1 - x, 1 - x, 40 * x }'`

type goalRow struct {
	Trial            int
	State            string
	Feasible, Pareto bool
	X                float64 `json:"params_x"`
	Loss             float64 `json:"values_loss"`
	Latency          float64 `json:"values_latency"`
}

func (l lab) goals() (rows []goalRow) {
	l.decode(&rows, "bo", "trials", l.out)
	return rows
}

func TestTheBestIsFeasibleOrAbsent(t *testing.T) {
	l := newLab(t)
	l.write("trial.sh", costly)
	l.wantIn(l.ok(l.job(scripted+"trials: 3\nconstraints: [latency < 0]")...).Stderr, "no trial meets the constraints")
	if result := l.result(); result.Best != nil || result.Recommended != nil {
		t.Errorf("got %+v", result)
	}
	l.fails(1, "no trial meets the constraints", "bo", "best", l.out)

	l.ok(l.job(scripted + "trials: 12\nconstraints: [latency <= 20]")...)
	for _, r := range l.goals() {
		if r.Feasible != (r.X <= 0.5) {
			t.Errorf("got %+v", r)
		}
	}
	if result := l.result(); result.Best.Value < 0.5 || result.Best.Value > 0.52 || !l.goals()[result.Recommended.Trial-1].Feasible {
		t.Errorf("best %+v, recommended %+v", result.Best, result.Recommended)
	}
	l.wantIn(l.read("run/report.html"), "value against latency")
	l.fails(1, "latensy, which is no parameter, and no JSON line has it", l.job(scripted+"constraints: [latensy <= 20]", "--force")...)
}

func TestTwoObjectivesWithAConstraint(t *testing.T) {
	l := newLab(t)
	script := l.write("trial.sh", costly)
	args := []string{"bo", "run", "-o", l.out, "--param", "x=float:0:1", "--seed", "1", "--trials", "8", "--constraint", "latency <= 30",
		"--objective", "loss=minimize", "--objective", "latency=minimize", "--", "sh", script, "{x}"}
	l.wantIn(l.ok(args...).Stdout, "Pareto front", "values_latency")
	onFront := 0
	for _, r := range l.goals() {
		if r.Pareto != (r.X <= 0.75) || math.Abs(r.Loss+r.Latency/40-1) > 1e-5 {
			t.Errorf("got %+v", r)
		}
		if r.Pareto {
			onFront++
		}
	}
	var best struct{ Front []study.Pick }
	l.decode(&best, "bo", "best", l.out)
	if len(best.Front) != onFront || len(l.result().Front) != onFront || onFront < 5 {
		t.Errorf("%d trials are on the front, and bo best has %+v", onFront, best)
	}
	l.wantIn(l.read("run/report.html"), "latency against loss")
}

// learning has a trial of x above 0.5 wait for ever at step 6, so that only a stop ends it.
const learning = `echo $BAYESQ_TRIAL >> started
for step in 1 2 3 4 5 6 7 8 9 10 11 12; do
	awk -v x=$1 -v s=$step 'BEGIN { printf "{\"step\": %d, \"value\": %.4f}\n", s, 10 * x + 1 / s; exit s == 6 && x > 0.5 }' || sleep 600
done`

const stopping = scripted + "early_stopping: true\ninitial: [{x: 0.1}, {x: 0.9}, {x: 0.8}, {x: 0.7}, {x: 0.05}]\n"

func (l lab) wantStates(want string) {
	l.Helper()
	var states []string
	for _, r := range l.trials() {
		states = append(states, r.State)
	}
	if got := strings.Join(states, " "); got != want {
		l.Errorf("the states are %s, want %s", got, want)
	}
}

func TestPoorTrialsAreStoppedOnAClusterThroughAKill(t *testing.T) {
	l := newLab(t)
	url := clitest.StartCluster(t, 0).URL
	// Trial 1 is held until the coordinator has been killed, and the poor trials beside it can only be stopped after that.
	script := "[ $BAYESQ_TRIAL != 1 ] || until [ -e ../go ]; do sleep 0.05; done\n" + strings.Replace(learning, ">> started", ">> ../started", 1)
	l.worker(url, "one", script)
	l.worker(url, "two", script)
	args := l.job(stopping+"trials: 5\nparallel: 2", "--nats", url)
	first := clitest.Start(t, args...)
	clitest.Eventually(t, "trial 2", func() bool {
		_, err := os.Stat(filepath.Join(l.dir, "started"))
		return err == nil
	})
	first.Kill()
	l.write("go", "")
	l.wantIn(l.ok(args...).Stdout, "3 were stopped early")
	l.wantStates("complete stopped stopped stopped complete")
	if started := strings.Fields(l.read("started")); len(started) != 5 {
		t.Errorf("the trials that started are %v", started)
	}

	curves, err := table.ParseParquet("curves", []byte(l.read("run/curves.parquet")))
	l.must(err)
	numbers, err := table.Read[int64](curves, "trial")
	l.must(err)
	if first := slices.Index(numbers, 2); first != 12 || len(numbers) > 2*12+3*6 {
		t.Errorf("the curves are of the trials %v", numbers)
	}
	l.wantIn(l.read("run/report.html"), "Progress by step")
}

func TestAStudyThatCouldStopTrialsSaysSoOnce(t *testing.T) {
	l := newLab(t)
	l.write("trial.sh", "echo loss=3; echo loss=2; echo loss=$1")
	const keys = scripted + "value_pattern: 'loss=(\\S+)'\n"
	if said := l.ok(l.job(keys+"trials: 2")...).Stderr + l.ok(l.job(keys+"trials: 3")...).Stderr; strings.Count(said, "early_stopping") != 1 {
		t.Errorf("it said:\n%s", said)
	}
}

func TestStepsAndObjectivesByHand(t *testing.T) {
	l := newLab(t)
	l.ok("bo", "ask", l.out, "--param", "x=float:0:1", "--early-stopping", "--constraint", "ms <= 5", "-n", "2")
	tell := func(number string, step int, value float64) string {
		var rows []row
		l.decode(&rows, "bo", "tell", l.out, number, "--value", fmt.Sprint(value), "--step", fmt.Sprint(step))
		return rows[0].State
	}
	for _, step := range []int{1, 2, 20} {
		tell("1", step, 1/float64(step))
	}
	l.fails(2, "--metric ms=X", "bo", "tell", l.out, "1", "0.05")
	l.ok("bo", "tell", l.out, "1", "0.05", "--metric", "ms=3")
	if got := []string{tell("2", 1, 9), tell("2", 2, 8.5), tell("2", 3, 8.4), tell("2", 4, 8.4)}; strings.Join(got, " ") != "running running stopped stopped" {
		t.Errorf("the answers are %v", got)
	}

	other := filepath.Join(l.dir, "other")
	l.ok("bo", "ask", other, "--param", "x=float:0:1", "--objective", "taste=maximize", "--objective", "cost=minimize", "-n", "3")
	l.fails(2, "--metric cost=X", "bo", "tell", other, "1", "--metric", "taste=1")
	for number, metrics := range []string{"taste=5,cost=2", "taste=4,cost=3", "taste=1,cost=1"} {
		l.ok("bo", "tell", other, fmt.Sprint(number+1), "--metric", metrics)
	}
	l.wantIn(l.ok("bo", "trials", other, "--format", "csv").Stdout, "values_taste,values_cost,pareto", ",5,2,true,", ",4,3,false,", ",1,1,true,")
}

func TestAStudyIsChangedAndKeepsItsTrials(t *testing.T) {
	l := newLab(t)
	l.write("trial.sh", `echo $1`)
	l.write("old.csv", "x,act,value\n0.7,relu,0.7\n0.1,relu,0.1\n")
	job := func(trials int, params string) []string {
		return l.job(fmt.Sprintf("command: [sh, trial.sh, '{x}']\nhistory: old.csv\ntrials: %d\nparams: {%s}", trials, params))
	}
	const first = "x: {type: float, low: 0.5, high: 1}, act: {type: choice, values: [relu, gelu]}"
	l.wantIn(l.ok(job(8, first)...).Stdout, "The best x lies on its low bound")
	csv := func() []string {
		var lines []string
		for line := range strings.Lines(l.ok("bo", "trials", l.out, "--format", "csv").Stdout) {
			lines = append(lines, strings.Join(strings.Split(line, ",")[:5], ","))
		}
		return lines
	}
	before := csv()

	const second = "x: {type: float, low: 0, high: 0.6}, act: {type: choice, values: [tanh, relu]}"
	l.fails(2, "give that a default", job(14, second+", n: {type: int, low: 1, high: 3}")...)
	l.fails(2, "not removed", job(14, "x: {type: float, low: 0, high: 0.6}")...)
	l.ok(job(14, second+", n: {type: int, low: 1, high: 3, default: 2}")...)
	l.fails(2, "must keep its default", job(14, second+", n: {type: int, low: 1, high: 3, default: 3}")...)
	if diff := cmp.Diff(before, csv()[:len(before)]); diff != "" {
		t.Error(diff)
	}
	var rows []struct {
		X   float64 `json:"params_x"`
		N   int     `json:"params_n"`
		Act string  `json:"params_act"`
	}
	l.decode(&rows, "bo", "trials", l.out)
	for i, r := range rows {
		if i < 9 && r.N != 2 || i >= 9 && (r.X > 0.6 || r.Act == "gelu") {
			t.Errorf("trial %d is %+v", i+1, r)
		}
	}
	best := l.result().Best
	if len(rows) != 15 || best.Value > 0.05 {
		t.Errorf("%d trials, and the best is %+v", len(rows), best)
	}

	l.ok("bo", "forget", l.out, fmt.Sprint(best.Trial))
	if now := l.result().Best; now.Trial == best.Trial {
		t.Errorf("the best is still %+v", now)
	}
	l.ok(job(15, second+", n: {type: int, low: 1, high: 3, default: 2}")...)
	if r := l.trials()[best.Trial-1]; r.State != "forgotten" || r.Value != nil {
		t.Errorf("after resuming, got %+v", r)
	}
}

func TestACommandGainsThePlaceholdersOfAddedParameters(t *testing.T) {
	l := newLab(t)
	l.write("trial.sh", `echo "$*"; echo $1`)
	job := func(trials int, args, added string) []string {
		return l.job(fmt.Sprintf("command: [sh, trial.sh, '{x}', %s]\ntrials: %d\nparams: {x: {type: float, low: 0, high: 1}, %s}", args, trials, added))
	}
	l.ok(job(2, "--depth=3, --fast", "")...)
	const depth = "depth: {type: choice, values: [4], default: 3}, "
	const rest = "fast: {type: flag, default: true}, n: {type: choice, values: [b], default: a}"
	for _, args := range []string{"--depth=4, --fast", "--depth=3", "--depth=3, --fast, --more, '--n={n}'", "--depth=3, --fast, '{x}'"} {
		l.fails(2, "may only gain the placeholders", job(3, args, depth+rest)...)
	}
	l.fails(2, "may only gain the placeholders", job(3, "'--depth={depth}', --fast", "depth: {type: int, low: 1, high: 4, default: 2}")...)
	l.ok(job(3, "'--depth={depth}', -k, '{n}', '{fast}'", depth+rest)...)
	l.wantIn(l.read("run/logs/3.log"), " --depth=4 -k b")
	l.wantStates("complete complete complete")
}

func TestABestTrialThatAChangeLeftOutsideIsStillRecommended(t *testing.T) {
	l := newLab(t)
	l.write("trial.sh", `echo $2$1`)
	job := func(trials int, x, k string) []string {
		return l.job(fmt.Sprintf("command: [sh, trial.sh, '{x}', '{k}']\ntrials: %d\nparams: {x: {type: float, %s}, k: {type: choice, values: %s}}", trials, x, k))
	}
	l.ok(job(6, "low: 1, high: 2", "[1, 2]")...)
	l.ok(job(10, "low: 3, high: 4", "[2]")...)
	if r := l.result(); r.Best.Value > 12 || r.Recommended.Trial != r.Best.Trial || r.OnBound != nil {
		t.Errorf("best %+v, recommended %+v, on bounds %v", r.Best, r.Recommended, r.OnBound)
	}
}

func TestMistakesInGoalsAreReportedWhereTheyWereMade(t *testing.T) {
	l := newLab(t)
	l.fails(2, "--objective: ", "bo", "ask", l.out, "--param", "x=float:0:1", "--objective", "loss=least")
	l.fails(2, "--constraint: no settings", "bo", "ask", l.out, "--param", "x=float:0:1", "--constraint", "x > 2",
		"--objective", "loss=minimize", "--objective", "cost=minimize")
}

func TestAStudyByHandIsChangedAndMended(t *testing.T) {
	l := newLab(t)
	l.ok("bo", "ask", l.out, "--param", "x=float:0:1", "--direction", "maximize")
	l.ok("bo", "tell", l.out, "1", "75")
	l.fails(2, "bo forget", "bo", "tell", l.out, "1", "7.5")
	l.ok("bo", "forget", l.out, "1")
	l.ok("bo", "tell", l.out, "1", "7.5")
	l.ok("bo", "ask", l.out, "--param", "x=float:2:3", "--param", "salt=flag", "--default", "salt=false")
	l.ok("bo", "tell", l.out, "2", "3")
	if rows, best := l.trials(), l.result().Best; rows[0].X > 1 || rows[1].X < 2 || best.Value != 7.5 || string(best.Params["salt"]) != "false" {
		t.Errorf("got %+v, best %+v", rows, best)
	}
}

func TestAStudyOfTheFirstReleaseIsChanged(t *testing.T) {
	l := newLab(t)
	l.must(os.CopyFS(l.dir, os.DirFS("testdata/v0.1.0-env")))
	stored := l.trials()
	job := l.write("job.yaml", strings.Replace(l.read("job.yaml"), "params:\n", "params:\n  first: {type: flag, default: false}\n", 1))
	l.ok("run", job, "-o", l.out, "--set", "trials=4")
	l.ok("run", job, "-o", l.out, "--set", "trials=5")
	if rows := l.trials(); len(rows) != 5 || rows[0].X != stored[0].X || rows[2].X != stored[2].X {
		t.Errorf("got %+v, from %+v", rows, stored)
	}
}
