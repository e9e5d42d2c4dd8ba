// Package trial runs a user's command once, and reads a value from what it prints.
package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/bayesq/bayesq/internal/base/limits"
	"github.com/bayesq/bayesq/pkg/bo"
)

const (
	// grace is how long a command has to tidy up after being asked to end, and how long its
	// children may hold its output open after it has ended.
	grace = 2 * time.Second
	// stderrBytes is how much of the end of a failed trial's standard error is reported.
	stderrBytes = 2000
)

// Options say how to run a trial.
type Options struct {
	// Pattern finds the value in the output. If it is nil, the value is the last line.
	Pattern *regexp.Regexp
	// Timeout is unlimited if zero.
	Timeout time.Duration
	// Live, unless nil, is given the output as it comes.
	Live io.Writer
	// Mask is applied to all that is kept of the output.
	Mask *Mask
	// Objectives names the members of JSON that hold the values; by default value. Needs names those that constraints use.
	Objectives, Needs []string
	// Progress, unless nil, is given the curve each time that it grows. It must copy what it keeps.
	Progress func([]bo.Progress)
	// Stop, unless nil, ends the trial as a timeout does, but with the state Stopped.
	Stop <-chan struct{}
}

// A Report is a trial's result and what it printed.
type Report struct {
	Result
	Log    []byte
	Stderr string // its end, if there is no value
	// HasSteps says that the trial reported progress, although Options.Progress did not ask for it.
	HasSteps bool
}

var (
	errTimeout = errors.New("timed out")
	errStopped = errors.New("stopped")
)

// Run runs cmd in a process group of its own, none of which outlives the call.
// It returns an error only if ctx ended first; a command that fails gives a Report that says so.
func Run(ctx context.Context, cmd *exec.Cmd, options Options) (Report, error) {
	log := &clip{headLimit: limits.TrialLogHead, tailLimit: limits.TrialLogTail, live: options.Live}
	stderr := &clip{tailLimit: stderrBytes}
	if len(options.Objectives) == 0 {
		options.Objectives = []string{ValueName}
	}
	watch := newWatcher(options)
	outLines := &lineScanner{pattern: options.Pattern, mask: options.Mask, onMatch: watch.matchOnStdout, onObject: watch.object}
	errLines := &lineScanner{pattern: options.Pattern, mask: options.Mask, onMatch: watch.matchOnStderr}
	outKept := &maskedStream{mask: options.Mask, out: log}
	errKept := &maskedStream{mask: options.Mask, out: io.MultiWriter(log, stderr)}
	cmd.Stdout, cmd.Stderr = io.MultiWriter(outKept, outLines), io.MultiWriter(errKept, errLines)

	var report Report
	report.Commit = gitCommit(ctx, cmd.Dir)
	report.Started = time.Now().UTC()
	err := supervise(ctx, cmd, options.Timeout, options.Stop)
	report.Finished = time.Now().UTC()
	if err != nil && ctx.Err() != nil {
		return Report{}, ctx.Err()
	}
	_, _ = outKept.pass(len(outKept.held)), errKept.pass(len(errKept.held)) // a clip never fails
	report.Log = log.bytes()
	outLines.endLine()
	errLines.endLine()

	var exit *exec.ExitError
	switch {
	case errors.Is(err, errStopped):
		report.State, report.Metrics = Stopped, watch.steadyMetrics()
	case errors.Is(err, errTimeout):
		report.State, report.Error = TimedOut, fmt.Sprintf("no result within the timeout of %s", options.Timeout)
	case errors.As(err, &exit) && errLines.last != "":
		report.State, report.Error = Failed, fmt.Sprintf("%v: %s", err, errLines.excerpt(errLines.last))
	case err != nil:
		report.State, report.Error = Failed, err.Error()
	default:
		report.State = Complete
		report.Value, report.Metrics, err = readValue(outLines, errLines, options.Objectives)
		if err == nil {
			report.Metrics, err = watch.complete(report.Metrics)
		}
		if err != nil {
			report.State, report.Value, report.Error = Failed, 0, err.Error()
		}
	}
	report.HasSteps = options.Progress == nil && len(watch.curve) > 2
	if options.Progress != nil {
		report.Curve = watch.curve
	}
	if report.State.IsFailure() {
		report.Stderr = strings.TrimSpace(printable(string(stderr.end())))
	}
	report.Result = options.Mask.Result(report.Result)
	return report, nil
}

// supervise runs cmd until it ends, the timeout passes, stop receives or ctx ends.
func supervise(ctx context.Context, cmd *exec.Cmd, timeout time.Duration, stop <-chan struct{}) error {
	cmd.SysProcAttr, cmd.WaitDelay = ownGroup(), grace
	if err := cmd.Start(); err != nil {
		return err
	}
	defer killGroup(cmd.Process.Pid)
	defer tether(cmd.Process.Pid)()
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()

	var expired <-chan time.Time
	if timeout > 0 {
		expired = time.After(timeout)
	}
	cause := errTimeout
	select {
	case err := <-ended:
		if errors.Is(err, exec.ErrWaitDelay) { // it succeeded, and left a child behind
			return nil
		}
		// Slurm and systemd signal a worker and its commands together, and the command may be the first
		// to react. Waiting for ctx keeps a pre-empted trial from being recorded as a failure.
		if wasTerminated(cmd.ProcessState) {
			select {
			case <-ctx.Done():
			case <-time.After(grace):
			}
		}
		return err
	case <-expired:
	case <-stop:
		cause = errStopped
	case <-ctx.Done():
	}
	stopGroup(cmd.Process.Pid)
	select {
	case <-ended:
	case <-time.After(grace):
		killGroup(cmd.Process.Pid)
		<-ended
	}
	return cmp.Or(ctx.Err(), cause)
}

// wasTerminated reports whether SIGTERM ended a process, or a shell says that it ended its child.
func wasTerminated(state *os.ProcessState) bool {
	if state == nil {
		return false
	}
	status, _ := state.Sys().(syscall.WaitStatus)
	return status.Signaled() && status.Signal() == syscall.SIGTERM || state.ExitCode() == 128+int(syscall.SIGTERM)
}

// gitCommit returns the commit that dir has checked out, or "" if it is no checkout or git is missing.
func gitCommit(ctx context.Context, dir string) string {
	git := exec.CommandContext(ctx, "git", "rev-parse", "--verify", "--quiet", "HEAD")
	git.Dir = dir
	commit, err := git.Output()
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(commit))
}
