package bo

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
	"slices"
	"strconv"
	"time"

	"github.com/bayesq/bayesq/internal/bo/study"
	"github.com/bayesq/bayesq/internal/bo/testfunc"
	"github.com/bayesq/bayesq/internal/bo/trial"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/run"
)

func runTrial(ctx context.Context, a plan.Attempt, in trialIn) (out trialOut, err error) {
	if slices.Contains(in.Avoid, a.Slot().Worker) {
		return out, plan.Refuse("it has failed trials, and leaves this one to other workers")
	}
	if in.Function != "" {
		out.Result, err = evaluateFunction(in)
	} else {
		out, err = runTrialCommand(ctx, a, in)
	}
	out.Worker = a.Slot().Worker
	return out, err
}

func evaluateFunction(in trialIn) (trial.Result, error) {
	f, ok := testfunc.Lookup(in.Function)
	if !ok || len(in.Point) != len(f.Space) {
		return trial.Result{}, fmt.Errorf("there is no function %s of %d parameters", in.Function, len(in.Point))
	}
	result := trial.Result{State: trial.Complete, Started: time.Now().UTC()}
	// The search draws from PCG(seed, trial), so the noise swaps the two.
	result.Value = f.Value(in.Point) + f.Noise*rand.New(rand.NewPCG(uint64(in.Number), in.Seed)).NormFloat64()
	if math.IsNaN(result.Value) || math.IsInf(result.Value, 0) {
		result.State, result.Value, result.Error = trial.Failed, 0, fmt.Sprintf("the value is %g, not a finite number", result.Value)
	}
	result.Finished = time.Now().UTC()
	return result, nil
}

func runTrialCommand(ctx context.Context, a plan.Attempt, in trialIn) (out trialOut, err error) {
	dir, err := trialDir(a, in.Number)
	if err != nil {
		return out, err
	}
	if !in.Archive.IsZero() {
		if err := a.Enter(in.Archive); err != nil {
			return out, err
		}
	}
	values := map[string]string{study.TrialPlaceholder: strconv.Itoa(in.Number), study.TrialDirPlaceholder: dir}
	maps.Copy(values, in.Values)
	spec := study.Spec{Command: in.Command, Env: in.Env}
	argv, env := spec.Fill(values)
	env["BAYESQ_TRIAL"], env["BAYESQ_PARAMS"] = strconv.Itoa(in.Number), in.ParamsJSON
	cmd, err := a.Command(argv, env)
	if err != nil {
		return out, err
	}
	stamps, err := checkFiles(ctx, a, in)
	if err != nil {
		return out, err
	}
	if out.Code, err = unknownCode(ctx, a, in); err != nil {
		return out, err
	}
	if spec.Uses(study.TrialDirPlaceholder) {
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return out, err
		}
	}

	options := trial.Options{Timeout: in.Timeout, Mask: study.MaskOf(in.Env), Stop: a.StopAsked(), Objectives: in.Objectives, Needs: in.Needs}
	if in.ValuePattern != "" {
		if options.Pattern, err = regexp.Compile(in.ValuePattern); err != nil {
			return out, err
		}
	}
	if a.Slot().RunFolder != "" {
		live, err := run.CreateLive(ctx, a.Slot().RunFolder, study.LogName(in.Number))
		if err != nil {
			return out, err
		}
		defer live.Close()
		options.Live = live
	}
	progress, stopNews := sendNews(a)
	if in.Curves {
		options.Progress = progress
	}
	report, err := trial.Run(ctx, cmd, options)
	stopNews()
	if err != nil {
		return out, err
	}
	out.Result, out.Stderr, out.HasSteps, out.Masked = report.Result, report.Stderr, report.HasSteps, true
	out.Written = writtenFiles(ctx, a, in, stamps)
	out.Log, err = a.PutKept("log", report.Log)
	return out, err
}

// trialDir returns the folder for a trial's own files. Its path has the run's id, so that a study
// started afresh never meets the checkpoints of an earlier one.
func trialDir(a plan.Attempt, number int) (string, error) {
	return filepath.Abs(filepath.Join(cmp.Or(a.Slot().RunFolder, a.Slot().Workdir), "trials", a.Slot().Run, strconv.Itoa(number)))
}
