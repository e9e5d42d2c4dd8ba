package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/bayesq/bayesq/internal/badinput"
	"github.com/bayesq/bayesq/internal/job"
	"github.com/bayesq/bayesq/internal/machine"
	"github.com/bayesq/bayesq/internal/progress"
	"github.com/bayesq/bayesq/internal/queue"
	"github.com/bayesq/bayesq/internal/run"
	"github.com/bayesq/bayesq/internal/store"
	"github.com/bayesq/bayesq/internal/task"
	"github.com/bayesq/bayesq/worker"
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

// connect reaches NATS and the store, before the run folder is touched.
func (s *session) connect(ctx context.Context) (err error) {
	if s.storeLocation = s.options.Store; s.storeLocation == "" && !s.cluster {
		s.storeLocation = s.folder.DefaultStore()
	}
	if s.storeLocation != "" {
		if s.storeRoot, err = store.At(s.storeLocation); err != nil {
			return badinput.Errorf("--store: %w", err)
		}
	}
	if s.cluster {
		s.queue, err = queue.Connect(ctx, queue.Options{
			URL: s.options.NATS, Lease: s.options.Lease, Replicas: s.options.Replicas, Patience: 3 * time.Second,
			Trouble: func(err error) {
				if err != nil {
					s.show(progress.Waiting("NATS: " + err.Error()))
				} else {
					s.show(progress.Waiting(""))
				}
			},
		})
	} else {
		s.queue, err = queue.Embed(ctx, filepath.Join(s.tempDir, "nats"))
	}
	if err != nil {
		return err
	}
	s.onClose(s.queue.Close)
	// An autoscaler watches the queue of every kind, and takes a missing one for an error.
	for _, spec := range job.Kinds() {
		if s.cluster || spec.Kind() == s.kind {
			err = cmp.Or(err, s.queue.Declare(ctx, spec.Kind()))
		}
	}
	return err
}

// attach enters the run in the queue, and starts this process's own workers.
func (s *session) attach(ctx context.Context) error {
	if s.store = s.queue.Store(s.folder.ID); s.storeRoot != nil {
		s.store = s.storeRoot.Sub(s.folder.ID)
	}
	if s.ownSlots = cmp.Or(s.options.Workers, len(s.options.GPUs)); s.ownSlots == 0 && !s.cluster {
		s.ownSlots = max(machine.Cores(), s.slots)
	}
	if err := s.checkCluster(ctx); err != nil {
		if !s.resumed {
			s.forgetRun(ctx)
			_ = s.folder.Clear(ctx)
		}
		return err
	}
	stopNotices, err := queue.Listen(s.queue, queue.RunTopic(s.folder.ID), s.hear)
	s.onClose(stopNotices)
	if err == nil {
		err = s.updateJob(ctx, func(j *task.Job) { j.State, j.LastError = task.JobRunning, "" })
	}
	if err == nil && s.ownSlots > 0 {
		err = s.startWorkers()
	}
	if err == nil {
		s.followers.Go(s.keepUp)
	}
	return err
}

func (s *session) startWorkers() error {
	for _, path := range append(s.files, s.tempDir) {
		canonical, err := store.Canonical(path)
		if err != nil {
			return err
		}
		s.readable = append(s.readable, canonical)
	}
	host := worker.Host{Run: s.folder.ID, Lent: &s.lent}
	if s.folder.IsLocal() {
		host.Folder, _ = filepath.Abs(s.folder.Location)
	}
	options := worker.Options{
		Slots: s.ownSlots, GPUs: s.options.GPUs, Kinds: []string{s.kind}, Memory: s.memory, TempDir: s.tempDir,
		Store: s.storeLocation, AllowRead: s.readable, AllowCommands: s.commands, Workdir: s.job.Dir,
	}
	if !s.cluster {
		options.Name = progress.LocalWorker
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := worker.RunInside(ctx, s.queue, host, options); err != nil {
			s.abort(err)
		}
	})
	s.stopWorkers = func() { cancel(); running.Wait() }
	return nil
}

// lastLook bounds the wait for NATS once the job has ended.
const lastLook = 10 * time.Second

// windDown stops this process's workers, and copies the last checkpoints to the run folder.
// An interruption leaves the tasks on a cluster running; any other failure stops them.
func (s *session) windDown(ctx context.Context, failure error, interrupted bool) {
	s.stopWorkers()
	s.mu.Lock()
	s.stopFollowing()
	s.mu.Unlock()
	if !s.queue.Healthy() {
		s.stopLife()
	}
	if s.cluster {
		defer time.AfterFunc(lastLook, s.stopLife).Stop()
	}
	s.followers.Wait()
	if failure == nil || !s.cluster || s.alive.Err() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, lastLook)
	defer cancel()
	err := s.updateJob(ctx, func(j *task.Job) {
		j.AttachedUntil = time.Time{}
		if !interrupted && !errors.Is(failure, ErrCancelled) {
			j.State, j.LastError = task.JobFailed, failure.Error()
		}
	})
	if err == nil && !interrupted {
		s.queue.Announce(queue.Stop, s.folder.ID)
		_ = s.queue.Withdraw(ctx, s.folder.ID) // workers drop what stays
	}
}

// clearUp removes what a finished job no longer needs.
func (s *session) clearUp(ctx context.Context) {
	if !s.storeIsFolder() {
		s.forgetRun(ctx)
	}
	if err := s.journal.Prune(ctx); err != nil {
		s.warn("could not remove intermediate files: %v", err)
	}
}

// forgetRun removes the run from the cluster and from a store outside the run folder.
func (s *session) forgetRun(ctx context.Context) {
	var err error
	if s.cluster {
		limited, cancel := context.WithTimeout(ctx, 3*lastLook)
		defer cancel()
		err = s.queue.Forget(limited, s.folder.ID)
	}
	if s.options.Store != "" {
		err = errors.Join(err, s.storeRoot.DeleteAll(ctx, s.folder.ID))
	}
	if err != nil {
		s.show(progress.Warning(fmt.Sprintf("could not clear up (%v); try `bayesq jobs rm %s`", err, s.folder.ID)))
	}
}

func (s *session) storeIsFolder() bool { return s.storeLocation == s.folder.DefaultStore() }
