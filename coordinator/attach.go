package coordinator

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/machine"
	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/cluster/host"
	"github.com/bayesq/bayesq/internal/cluster/queue"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/job"
	"github.com/bayesq/bayesq/worker"
)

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
	for _, path := range append(slices.Clone(s.files), s.tempDir) {
		canonical, err := store.Canonical(path)
		if err != nil {
			return err
		}
		s.readable = append(s.readable, canonical)
	}
	own := host.Host{Queue: s.queue, Run: s.folder.ID, Lent: &s.lent}
	if s.folder.IsLocal() {
		own.Folder, _ = filepath.Abs(s.folder.Location)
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
		if err := worker.Run(host.With(ctx, own), options); err != nil {
			s.abort(err)
		}
	})
	s.stopWorkers = func() { cancel(); running.Wait() }
	return nil
}
