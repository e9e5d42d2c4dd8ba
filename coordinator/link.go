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

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/machine"
	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/cluster/queue"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/kinds"
)

// surveyWait is how long workers have to describe themselves.
const surveyWait = 200 * time.Millisecond

// A link is a run's way to NATS, to its store and to its workers.
type link struct {
	kind    string
	needs   task.Needs
	folder  *run.Folder
	cluster bool
	show    func(progress.Event)
	queue   *queue.Queue

	// storeRoot is the store of all runs at storeLocation, and nil if NATS holds the blobs.
	storeRoot     store.Tree
	storeLocation string

	// ownSlots counts this process's own workers, and ownReadable is what they may read.
	ownSlots    int
	ownReadable store.AllowList

	mu      sync.Mutex    // guards workers
	workers []task.Worker // of other processes and this one, as last surveyed
}

// connect reaches NATS and the store, before the run folder is touched.
func (s *session) connect(ctx context.Context) (err error) {
	if s.link != nil {
		return nil
	}
	l := &link{kind: s.kind.Name(), folder: s.folder, cluster: s.Cluster, show: s.Show, storeLocation: s.options.Store}
	if l.storeLocation == "" && !l.cluster {
		l.storeLocation = s.folder.DefaultStore()
	}
	if l.storeLocation != "" {
		if l.storeRoot, err = store.At(l.storeLocation); err != nil {
			return badinput.Errorf("--store: %w", err)
		}
	}
	l.ownSlots = cmp.Or(s.options.Workers, len(s.options.GPUs))
	switch {
	case s.sitting != nil:
		l.queue = s.sitting.Queue
	case l.cluster:
		l.queue, err = queue.Connect(ctx, queue.Options{
			URL: s.options.NATS, Lease: s.options.Lease, Replicas: s.options.Replicas, Patience: 3 * time.Second, Trouble: l.showTrouble,
			Warn: func(text string) { l.show(progress.Warning(text)) },
		})
	default:
		l.ownSlots = cmp.Or(l.ownSlots, max(machine.Cores(), s.Slots))
		l.queue, err = queue.Embed(ctx, filepath.Join(s.TempDir, "nats"))
	}
	if err != nil {
		return err
	}
	s.link = l
	if s.sitting == nil {
		s.onClose(l.queue.Close)
	}
	// An autoscaler watches the queue of every kind, and takes a missing one for an error.
	for _, kind := range kinds.Names() {
		if l.cluster || kind == l.kind {
			err = cmp.Or(err, l.queue.Declare(ctx, kind))
		}
	}
	return err
}

func (l *link) showTrouble(err error) {
	if err != nil {
		l.show(progress.Waiting("NATS: " + err.Error()))
	} else {
		l.show(progress.Waiting(""))
	}
}

// store returns where the run's tasks keep their blobs.
func (l *link) store() store.Store {
	if l.storeRoot != nil {
		return l.storeRoot.Sub(l.folder.ID)
	}
	return l.queue.Store(l.folder.ID)
}

func (l *link) storeIsFolder() bool { return l.storeLocation == l.folder.DefaultStore() }

// checkStore refuses, before any task is queued, a store that cannot serve a job of so many bytes.
func (l *link) checkStore(ctx context.Context, bytes int64) error {
	if l.storeIsFolder() {
		return nil
	}
	err := l.provideStore(ctx, bytes)
	switch {
	case errors.Is(err, store.ErrFull):
		return badinput.Errorf("this job needs about %d MiB for bulk data, and %w. Give it and its workers a --store DIR or s3://BUCKET/PREFIX", bytes>>20, err)
	case err != nil && l.storeRoot != nil:
		return badinput.Errorf("--store: %w", err)
	case err != nil || !l.cluster:
		return err
	}
	workers := l.survey(ctx)
	if l.ownSlots == 0 && len(workers) > 0 && !slices.ContainsFunc(workers, seesStore) {
		return badinput.Errorf("no worker sees the job's store. %s: %s", workers[0].Name, workers[0].StoreProblem)
	}
	return nil
}

func seesStore(w task.Worker) bool { return w.StoreProblem == "" }

// provideStore makes the run's store, or makes it again if it has been lost.
func (l *link) provideStore(ctx context.Context, bytes int64) error {
	if l.storeRoot == nil {
		return l.queue.Store(l.folder.ID).Reserve(ctx, bytes)
	}
	if _, err := l.store().Size(ctx, task.Marker); err == nil {
		return nil
	}
	return store.Write(ctx, l.store(), task.Marker, store.Volatile, store.Bytes([]byte(l.folder.ID)))
}

// survey returns the workers that take this kind of job.
func (l *link) survey(ctx context.Context) []task.Worker {
	workers, err := queue.Survey[task.Worker](ctx, l.queue, queue.Workers, task.Survey{Run: l.folder.ID, Store: l.storeLocation, Needs: l.needs}, surveyWait)
	l.mu.Lock()
	defer l.mu.Unlock()
	if err == nil {
		l.workers = slices.DeleteFunc(workers, func(w task.Worker) bool { return !slices.Contains(w.Kinds, l.kind) })
	}
	return l.workers
}

// window returns how many tasks may be queued or running. The queue is first in,
// first out, so a small window lets another job's tasks in after about a round.
func (l *link) window() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	slots := 0
	for _, w := range l.workers {
		slots += w.Slots
	}
	slots = max(slots, l.ownSlots)
	return slots + max(slots/2, 4)
}

func (l *link) everyWorkerReads(path string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ownSlots > 0 && !l.ownReadable.Covers(path) {
		return false
	}
	return !l.cluster || len(l.workers) > 0 &&
		!slices.ContainsFunc(l.workers, func(w task.Worker) bool { return !store.AllowList(w.AllowRead).Covers(path) })
}

// forget removes the run from the cluster and from a store outside the run folder.
func (l *link) forget(ctx context.Context) {
	id := l.folder.ID
	if l.cluster {
		limited, cancel := context.WithTimeout(ctx, 3*lastLook)
		defer cancel()
		if err := l.queue.Forget(limited, id); err != nil {
			l.show(progress.Warning(fmt.Sprintf("could not clear up (%v); try `bayesq jobs rm %s`", err, id)))
		}
	}
	if l.storeRoot != nil && !l.storeIsFolder() {
		if err := l.storeRoot.DeleteAll(ctx, id); err != nil {
			l.show(progress.Warning(fmt.Sprintf("could not clear up (%v); delete %s yourself", err, l.storeRoot.Locate(id))))
		}
	}
}
