package coordinator

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/machine"
	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/cluster/service"
	"github.com/bayesq/bayesq/internal/kinds"
	"github.com/bayesq/bayesq/internal/spec"
)

// A session is one coordinator's hold on a run, from the first task to result.json.
type session struct {
	*plan.Setup
	options Options
	kind    plan.Kind
	folder  *run.Folder
	journal *run.Journal
	resumed bool
	tracker *progress.Tracker

	// sitting is set if this session is a coordinator service's, and delegate if it leaves the job to one.
	sitting  *service.Sitting
	delegate *delegate
	replaced *replacedJob

	link  *link
	blobs *blobs
	tasks *fanOut

	// trouble ends, with a cause, if the job cannot go on.
	trouble     context.Context
	abort       context.CancelCauseFunc
	stopWorkers func()
	closers     []func()
}

// open settles the options.
func (s *session) open(j *spec.Job, show func(progress.Event)) (err error) {
	s.stopWorkers = func() {}
	s.trouble, s.abort = context.WithCancelCause(context.Background())
	o := &s.options
	if o.Workers < 0 || o.Memory < 0 {
		return badinput.Errorf("the number of workers and the memory budget cannot be negative")
	}
	o.Out = cmp.Or(o.Out, filepath.Join("runs", cmp.Or(j.Name, j.Spec.Kind())))
	if o.Memory == 0 {
		o.Memory = machine.DefaultMemory()
	}
	if s.kind, err = kinds.Named(j.Spec.Kind()); err != nil {
		return err
	}
	tempDir, removeTemp, err := machine.TempDir(o.TempDir)
	if err != nil {
		return badinput.Wrap(err)
	}
	s.onClose(removeTemp)
	s.Setup = &plan.Setup{
		Messages: &plan.Messages{Show: show}, Job: j, Out: o.Out, Stdin: o.Stdin,
		Memory: o.Memory, TempDir: tempDir, Cluster: o.NATS != "" || s.sitting != nil,
	}
	return nil
}

func (s *session) onClose(f func()) { s.closers = append(s.closers, f) }

func (s *session) close() {
	s.stopWorkers()
	s.abort(nil)
	for _, f := range slices.Backward(s.closers) {
		f()
	}
}

// planRun returns the session as a plan sees it.
func (s *session) planRun() *plan.Run {
	return &plan.Run{Setup: s.Setup, Blobs: s.blobs, Tasks: s.tasks, Folder: s.folder, Journal: s.journal}
}
