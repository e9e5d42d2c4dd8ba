package main

import (
	"encoding/json"
	"fmt"
	"math"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bayesq/bayesq/internal/bo/study"
	"github.com/bayesq/bayesq/internal/bo/testfunc"
	"github.com/bayesq/bayesq/internal/kinds"
	"github.com/bayesq/bayesq/internal/testing/clitest"
	"github.com/bayesq/bayesq/pkg/bo"
)

// runJob runs bayesq to the end of a study, in a new folder. The first two words are the subcommand.
func (b *bench) runJob(args ...string) (result study.Result, err error) {
	args = slices.Insert(args, 2, "--format", "json", "--quiet", "-o", b.t.TempDir())
	err = json.Unmarshal([]byte(clitest.OK(b.t, args...).Stdout), &result)
	return result, err
}

func (b *bench) checkBranin() error {
	f, _ := testfunc.Lookup("branin")
	var regrets []float64
	for seed := range 10 {
		result, err := b.runJob("run", "configs/branin.yaml", "--set", "trials=40", "--set", "parallel=4", "--set", fmt.Sprint("seed=", seed))
		if err != nil {
			return err
		}
		regrets = append(regrets, float64(result.Best.Value)-f.Minimum)
	}
	b.Judge(median(regrets) <= 0.01, "Branin as a command, 4 in flight, 40 trials: median regret %.2g (at most 0.01) of %.2g", median(regrets), regrets)
	return nil
}

// checkSlots counts only the two seconds of sleep as busy, and the whole command as the time available.
func (b *bench) checkSlots() error {
	const trials, slots, seconds = 320, 32, 2
	args := []string{"bo", "run", "--seed", "1", "--trials", strconv.Itoa(trials), "--parallel", strconv.Itoa(slots)}
	var terms []string
	for i := range 6 {
		args = append(args, "--param", fmt.Sprintf("x%d=float:0:1", i))
		terms = append(terms, fmt.Sprintf("sin(%d*{x%d})^2+({x%d}-0.3)^2", i+3, i, i))
	}
	script := fmt.Sprintf("sleep %d; exec awk 'BEGIN {{ print %s }}'", seconds, strings.Join(terms, "+"))
	began := time.Now()
	result, err := b.runJob(append(args, "--", "sh", "-c", script)...)
	if err != nil {
		return err
	}
	busy := trials * seconds / time.Since(began).Seconds() / slots
	b.TimedAtLeast(fmt.Sprintf("%d trials of %d s on %d slots: percent busy", trials, seconds, slots), 100*busy, 90)
	b.AtMost("of which failed", float64(result.Failed), 0)
	return nil
}

// checkScikitLearn tunes the example's model through two worker processes, and then with each of Optuna's
// samplers, which run the same script.
func (b *bench) checkScikitLearn() error {
	const jobFile = "configs/scikit-learn.yaml"
	j, err := kinds.Load(jobFile)
	if err != nil {
		return err
	}
	spec := j.Spec.(*study.Spec)
	spec.Command[0] = b.python
	command, err := json.Marshal(spec.Command)
	if err != nil {
		return err
	}
	cluster := clitest.StartCluster(b.t, 2, "--workers", "1", "--workdir", j.Dir, "--allow-command", strings.Join(spec.FixedCommand(), " "))
	peer, err := launchOptuna(b.python)
	if err != nil {
		return err
	}
	defer peer.close()
	model := problem{Function: testfunc.Function{Space: spec.Space(), Value: scriptValue(spec, j.Dir)}, budget: spec.Trials}
	for seed := b.firstSeed; seed < b.firstSeed+min(b.seeds, 3); seed++ {
		result, err := b.runJob("run", jobFile, "--nats", cluster.URL, "--set", "command="+string(command), "--set", fmt.Sprint("seed=", seed))
		if err != nil {
			return err
		}
		fmt.Printf("seed %d, %d trials, %d in flight: bayesq %.4f\n", seed, spec.Trials, spec.Parallel, result.Best.Value)
		for _, method := range []string{"optuna-gp", "optuna-tpe"} {
			if err := peer.start(model, method, seed); err != nil {
				return err
			}
			theirs, err := simulate(peer, model, spec.Parallel, seed)
			if err != nil {
				return err
			}
			if theirs.failed > 0 {
				return fmt.Errorf("the script failed in %d trials of %s", theirs.failed, method)
			}
			fmt.Printf("  %s %.4f\n", method, theirs.regret)
		}
	}
	return nil
}

// scriptValue returns a function that runs a job's command, which must print JSON, or gives NaN.
func scriptValue(spec *study.Spec, dir string) func(bo.Point) float64 {
	return func(point bo.Point) float64 {
		values := make(map[string]string)
		for i, p := range spec.Space() {
			values[p.Name] = p.Format(point[i])
		}
		argv, env := (&study.Spec{Command: spec.Command, Env: spec.PrivateEnv()}).Fill(values)
		cmd := exec.Command(argv[0], argv[1:]...)
		cmd.Dir, cmd.Env = dir, cmd.Environ()
		for name, value := range env {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
		var printed struct{ Value float64 }
		if out, err := cmd.Output(); err != nil || json.Unmarshal(out, &printed) != nil {
			return math.NaN()
		}
		return printed.Value
	}
}
