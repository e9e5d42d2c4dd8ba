package coordinator

import (
	"context"
	"slices"
	"sync"

	"github.com/bayesq/bayesq/internal/cluster/queue"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/files/store"
)

// A session is one coordinator's hold on a run, from the first task to result.json.
type session struct {
	*setup
	kind    string
	folder  *run.Folder
	journal *run.Journal
	// unchanged is set if the run was complete and the job is the same.
	unchanged bool
	resumed   bool

	queue *queue.Queue
	// storeRoot is the store of all runs at storeLocation, and nil if NATS holds the blobs.
	storeRoot     store.Tree
	storeLocation string
	store         store.Store
	// readable is what this process's own workers may read, if it has any.
	readable store.AllowList
	ownSlots int

	// trouble ends, with a cause, if the job cannot go on.
	trouble context.Context
	abort   context.CancelCauseFunc
	// following ends when tasks should take a last look at the queue, and alive when that is over.
	following, alive        context.Context
	stopFollowing, stopLife context.CancelFunc
	followers               sync.WaitGroup
	stopWorkers             func()
	closers                 []func()

	// repairing keeps a repair from changing the journal under a task that is being recorded.
	repairing sync.RWMutex
	repairs   map[string]int

	mu         sync.Mutex
	tasks      map[string]*tracked
	backlog    []*tracked        // submitted, and not yet queued
	active     map[*tracked]bool // queued or running
	lastQueued chan struct{}     // closed once the task that last left the backlog is queued
	ended      int
	changed    chan struct{} // closed and replaced when a task ends
	workers    []task.Worker // of other processes and this one, as last surveyed
	uploads    map[string]task.Blob
	lastError  string
	shortfall  string
	isPartial  bool
}

func newSession(su *setup) *session {
	s := &session{
		setup: su, kind: su.job.Spec.Kind(), stopWorkers: func() {},
		tasks: map[string]*tracked{}, active: map[*tracked]bool{}, changed: make(chan struct{}),
		uploads: map[string]task.Blob{}, repairs: map[string]int{},
	}
	s.trouble, s.abort = context.WithCancelCause(context.Background())
	s.alive, s.stopLife = context.WithCancel(context.Background())
	s.following, s.stopFollowing = context.WithCancel(s.alive)
	return s
}

func (s *session) onClose(f func()) { s.closers = append(s.closers, f) }

func (s *session) close() {
	s.stopWorkers()
	s.stopLife()
	s.followers.Wait()
	s.abort(nil)
	for _, f := range slices.Backward(s.closers) {
		f()
	}
}

// fallShort says why the results, though written, should not be trusted.
func (s *session) fallShort(reason string) { s.shortfall = reason }

// markPartial records the run as partial although the plan ended well.
func (s *session) markPartial() { s.isPartial = true }

func (s *session) storeIsFolder() bool { return s.storeLocation == s.folder.DefaultStore() }
