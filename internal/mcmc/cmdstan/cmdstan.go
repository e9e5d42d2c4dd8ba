// Package cmdstan stands in for CmdStan under cmdstanpy and cmdstanr. It writes a folder that they take for an
// installation, and is every program that they then call: stanc, a model's executable, stansummary and diagnose.
//
// The executable is a front: it turns CmdStan's arguments into a job, and the job's run folder into CSV files.
package cmdstan

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/base/shell"
	"github.com/bayesq/bayesq/internal/base/version"
	"github.com/bayesq/bayesq/internal/spec"
)

// Command is the command of bayesq that the folder's scripts call, with the name of a tool.
const Command = "as-cmdstan"

// A Host is the process in which a tool runs.
type Host struct {
	// Binary is the path of bayesq.
	Binary         string
	Stdout, Stderr io.Writer
	// NumThreads is the value of STAN_NUM_THREADS.
	NumThreads string
	// RunJob runs an MCMC job in a folder that will be thrown away. It gives show one event at a time.
	RunJob func(ctx context.Context, settings []spec.Setting, folder string, show func(progress.Event)) error
}

// ErrReported is a failure that has been explained in the words that the clients look for. Its exit code is 1.
var ErrReported = errors.New("the tool failed")

// Run runs one of CmdStan's programs. That of a model is "model", with the path of its executable first.
func (h Host) Run(ctx context.Context, tool string, args []string) error {
	var err error
	switch {
	case tool == "stanc":
		err = h.stanc(ctx, args)
	case tool == "stansummary":
		err = h.summarize(ctx, args)
	case tool == "diagnose":
		err = h.diagnose(ctx, args)
	case tool == "model" && len(args) > 0:
		err = h.execute(ctx, args[0], args[1:])
	default:
		return fmt.Errorf("there is no tool %q; it is stanc, stansummary, diagnose or model FILE", tool)
	}
	if err == nil || errors.Is(err, ErrReported) || ctx.Err() != nil {
		return err
	}
	fmt.Fprintln(h.Stderr, err)
	return ErrReported
}

// credit says in a line of each file what wrote it.
func credit() string {
	return "Written by bayesq " + version.Release() + ", which stands in for CmdStan."
}

// creditStart is the part of a credit that every release writes.
const creditStart = "Written by bayesq "

// script returns a shell script that runs a tool. The words follow its name, as they are.
func (h Host) script(tool, words string) string {
	return fmt.Sprintf("#!/bin/sh\n# %s\nexec %s %s %s %s\n", credit(), shell.Quote(h.Binary), Command, tool, words)
}
