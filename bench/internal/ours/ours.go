// Package ours runs the bayesq binary for the MCMC benchmarks, as a user would.
package ours

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"time"
)

// A Binary is the path of bayesq.
type Binary string

// A Run is what one `mcmc sample` cost and reported.
type Run struct {
	Gradients   int `json:"gradient_evaluations"`
	Divergences int `json:"divergences"`
	CPU, Wall   time.Duration
}

// A Row is a line of the summary.
type Row struct {
	Variable string  `json:"variable"`
	Mean     float64 `json:"mean"`
	SD       float64 `json:"sd"`
	MCSE     float64 `json:"mcse_mean"`
	ESS      float64 `json:"ess_bulk"`
	RHat     float64 `json:"rhat"`
	Verdict  string  `json:"verdict"`
}

// JSON runs a command and decodes what it prints, which a run that fails to converge does too.
func (b Binary) JSON(into any, args ...string) (*os.ProcessState, error) {
	var stderr bytes.Buffer
	command := exec.Command(string(b), append(args, "--format", "json")...)
	command.Stderr = &stderr
	output, runErr := command.Output()
	if err := json.Unmarshal(output, into); err != nil {
		return nil, fmt.Errorf("bayesq %v: %w, %w: %s", args, runErr, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return command.ProcessState, nil
}

// Sample fits a model in the run folder out, continuing what is there.
func (b Binary) Sample(model, data, out string, flags ...string) (run Run, err error) {
	start := time.Now()
	state, err := b.JSON(&run, append([]string{"mcmc", "sample", model, "--data", data, "--out", out, "--quiet"}, flags...)...)
	if err != nil {
		return run, err
	}
	run.CPU, run.Wall = state.UserTime()+state.SystemTime(), time.Since(start)
	return run, nil
}

// Summary returns the rows of a run, by variable.
func (b Binary) Summary(out string) (map[string]Row, error) {
	var rows []Row
	_, err := b.JSON(&rows, "mcmc", "summary", out)
	byName := map[string]Row{}
	for _, row := range rows {
		byName[row.Variable] = row
	}
	return byName, err
}
