// Package cli is the bayesq command: flags to a job, progress and tables, and exit codes.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/machine"
	"github.com/bayesq/bayesq/internal/base/version"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/mcmc/cmdstan"
)

// The exit codes.
const (
	exitDone        = 0
	exitFailed      = 1
	exitBadInput    = 2
	exitFellShort   = 3
	exitInterrupted = 130
)

// errFellShort ends a command whose results are written but should not be trusted.
// The command has said why.
var errFellShort = errors.New("the results fall short")

// app is one invocation of the command.
type app struct {
	args           []string
	stdin          io.Reader
	stdout, stderr io.Writer
	// started is set once the flags and arguments have been accepted.
	started bool
}

// Main runs the command with the process's own arguments, streams and signals, and returns its exit code.
func Main() int {
	machine.CollectSmallHeapsRarely()
	store.Waiting = func(cause error, patience time.Duration) {
		fmt.Fprintf(os.Stderr, "Waiting up to %v for S3: %v\n", patience, cause)
	}
	ctx, interrupt := context.WithCancel(context.Background())
	defer interrupt()
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	// A closed terminal stops a run as Ctrl-C does, unless nohup has said otherwise.
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	go obeySignals(signals, interrupt, func() { os.Exit(exitInterrupted) })
	return Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
}

// signalEcho is how long after a signal another counts as the same one: timeout(1) and some
// schedulers signal a process and then its group, and must not cost it its checkpoints.
const signalEcho = 250 * time.Millisecond

// obeySignals calls interrupt at the first signal, and exit at the second.
func obeySignals(signals <-chan os.Signal, interrupt, exit func()) {
	<-signals
	interrupt()
	time.Sleep(signalEcho)
	for len(signals) > 0 {
		<-signals
	}
	<-signals
	exit()
}

// Run runs the command and returns its exit code. The end of ctx is a Ctrl-C.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{args: args, stdin: stdin, stdout: stdout, stderr: stderr}
	root := a.rootCommand()
	root.SetArgs(append([]string{}, args...))
	root.SetIn(stdin)
	root.SetErr(stderr)
	ctx, releasePipes := store.WithPipes(ctx, stdin)
	defer releasePipes()
	ctx = run.WarnOfDetached(ctx, (&printer{stderr: stderr}).warn)
	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return exitDone
	case errors.Is(err, errFellShort):
		return exitFellShort
	case ctx.Err() != nil:
		return exitInterrupted
	case errors.Is(err, cmdstan.ErrReported):
		return exitFailed
	case !a.started:
		fmt.Fprintf(stderr, "bayesq: %v\nUsage: %s\n`%s --help` shows an example.\n", err, cmd.UseLine(), cmd.CommandPath())
		return exitBadInput
	}
	fmt.Fprintf(stderr, "bayesq: %v\n", err)
	if badinput.Is(err) {
		return exitBadInput
	}
	return exitFailed
}

func (a *app) rootCommand() *cobra.Command {
	root := group("bayesq", "Bayesian inference, n-gram models and Bayesian optimization, on a laptop or a cluster",
		runMCMCExample, a.runCommand())
	for _, kind := range kindUIs() {
		if kind.command != nil {
			root.AddCommand(kind.command(a))
		}
	}
	root.AddCommand(a.reportCommand(), a.serverCommand(), a.coordinatorCommand(), a.workerCommand(), a.jobsCommand(), a.cmdstanCommand(), a.cmdstanToolCommand(), a.initCommand(), a.schemaCommand(), a.versionCommand())
	root.Version = version.Release()
	root.SilenceErrors, root.SilenceUsage = true, true
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		a.started = err == nil
		return err
	}
	root.SetFlagErrorFunc(hintFlag)
	// A key may be spelt as in a job file: --max_rhat is --max-rhat.
	root.SetGlobalNormalizationFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.ReplaceAll(name, "_", "-"))
	})
	root.SetOut(a.stdout)
	addCompletionCommand(root)
	indentExamples(root)
	return root
}
