package coordinator

import (
	"context"
	"slices"

	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/run"
)

// A session is one coordinator's hold on a run, from the first task to result.json.
type session struct {
	*plan.Setup
	options Options
	kind    plan.Kind
	folder  *run.Folder
	journal *run.Journal
	resumed bool

	link  *link
	blobs *blobs
	tasks *fanOut

	// trouble ends, with a cause, if the job cannot go on.
	trouble     context.Context
	abort       context.CancelCauseFunc
	stopWorkers func()
	closers     []func()
}

func newSession(kind plan.Kind, setup *plan.Setup, options Options) *session {
	s := &session{Setup: setup, options: options, kind: kind, stopWorkers: func() {}}
	s.trouble, s.abort = context.WithCancelCause(context.Background())
	return s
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
