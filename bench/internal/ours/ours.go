// Package ours runs the bayesq binary for the MCMC benchmarks, as a user would.
package ours

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/bayesq/bayesq/bench/internal/peak"
)

// A Binary is the path of bayesq.
type Binary string

// A Run is what one `mcmc sample` cost and reported.
type Run struct {
	Gradients   int  `json:"gradient_evaluations"`
	Divergences int  `json:"divergences"`
	Converged   bool `json:"converged"`
	CPU, Wall   time.Duration
	Peak        float64 // resident bytes
}

// A Row is a line of the summary.
type Row struct {
	Mean, SD, MCSE, ESS, RHat float64
	Constant                  bool
}

// A number is a float that JSON holds bare, or quoted if it is not finite.
type number float64

func (n *number) UnmarshalJSON(text []byte) error {
	x, err := strconv.ParseFloat(strings.Replace(strings.Trim(string(text), `"`), "null", "NaN", 1), 64)
	*n = number(x)
	return err
}

// JSON runs a command and decodes what it prints, which a run that fails to converge does too.
func (b Binary) JSON(into any, args ...string) (*os.ProcessState, error) {
	var stderr bytes.Buffer
	command := exec.Command(string(b), append(args, "--format", "json")...)
	command.Stderr = &stderr
	output, runErr := command.Output()
	const notConverged = 3
	if command.ProcessState.ExitCode() == notConverged {
		runErr = nil
	}
	if err := errors.Join(runErr, json.Unmarshal(output, into)); err != nil {
		return nil, fmt.Errorf("bayesq %v: %w: %s", args, err, bytes.TrimSpace(stderr.Bytes()))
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
	run.Peak = peak.Bytes(state)
	return run, nil
}

// Summary returns the rows of a run, by variable.
func (b Binary) Summary(out string) (map[string]Row, error) {
	var rows []struct {
		Variable, Verdict string
		Mean, SD, RHat    number
		MCSE              number `json:"mcse_mean"`
		ESS               number `json:"ess_bulk"`
	}
	_, err := b.JSON(&rows, "mcmc", "summary", out)
	byName := map[string]Row{}
	for _, r := range rows {
		byName[r.Variable] = Row{float64(r.Mean), float64(r.SD), float64(r.MCSE), float64(r.ESS), float64(r.RHat), r.Verdict == "constant"}
	}
	return byName, err
}
