package worker

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"github.com/bayesq/bayesq/internal/bo/testfunc"
	"github.com/bayesq/bayesq/internal/bo/trial"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/job"
)

func runTrial(ctx context.Context, a *attempt, in task.TrialIn) (out task.TrialOut, err error) {
	if in.Function != "" {
		out.TrialResult, err = evaluateFunction(in)
	} else {
		out, err = runTrialCommand(ctx, a, in)
	}
	out.Worker = a.worker
	return out, err
}

func evaluateFunction(in task.TrialIn) (task.TrialResult, error) {
	f, ok := testfunc.Lookup(in.Function)
	if !ok || len(in.Point) != len(f.Space) {
		return task.TrialResult{}, fmt.Errorf("there is no function %s of %d parameters", in.Function, len(in.Point))
	}
	result := task.TrialResult{State: task.TrialComplete, Started: time.Now().UTC()}
	// The search draws from PCG(seed, trial), so the noise swaps the two.
	result.Value = f.Value(in.Point) + f.Noise*rand.New(rand.NewPCG(uint64(in.Number), in.Seed)).NormFloat64()
	if math.IsNaN(result.Value) || math.IsInf(result.Value, 0) {
		result.State, result.Value, result.Error = task.TrialFailed, 0, fmt.Sprintf("the value is %g, not a finite number", result.Value)
	}
	result.Finished = time.Now().UTC()
	return result, nil
}

func runTrialCommand(ctx context.Context, a *attempt, in task.TrialIn) (out task.TrialOut, err error) {
	dir, err := trialDir(a, in.Number)
	if err != nil {
		return out, err
	}
	values := map[string]string{job.TrialPlaceholder: strconv.Itoa(in.Number), job.TrialDirPlaceholder: dir}
	maps.Copy(values, in.Values)
	spec := job.BO{Command: in.Command, Env: in.Env}
	argv, env := spec.Fill(values)
	env["BAYESQ_TRIAL"], env["BAYESQ_PARAMS"] = strconv.Itoa(in.Number), in.ParamsJSON
	cmd, err := a.command(argv, env)
	if err != nil {
		return out, err
	}
	if spec.Uses(job.TrialDirPlaceholder) {
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return out, err
		}
	}

	options := trial.Options{Timeout: in.Timeout}
	if in.ValuePattern != "" {
		if options.Pattern, err = regexp.Compile(in.ValuePattern); err != nil {
			return out, err
		}
	}
	if a.runFolder != "" {
		live, err := createLiveLog(filepath.Join(a.runFolder, task.LogName(in.Number)))
		if err != nil {
			return out, err
		}
		defer live.Close()
		options.Live = live
	}
	report, err := trial.Run(ctx, cmd, options)
	if err != nil {
		return out, err
	}
	out = task.TrialOut{TrialResult: report.TrialResult, Stderr: report.Stderr}
	out.Log, err = a.putKept("log", report.Log)
	return out, err
}

// trialDir returns the folder for a trial's own files. Its path has the run's id, so that a study
// started afresh never meets the checkpoints of an earlier one.
func trialDir(a *attempt, number int) (string, error) {
	return filepath.Abs(filepath.Join(cmp.Or(a.runFolder, a.owner.Workdir), "trials", a.run, strconv.Itoa(number)))
}

// createLiveLog opens the file in which a local trial can be watched, until the coordinator replaces it.
func createLiveLog(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	// The log of an earlier try may be a hard link to a kept blob, so it must not be truncated.
	if err := os.Remove(path); err != nil && !os.IsNotExist(err) {
		return nil, err
	}
	return os.Create(path)
}
