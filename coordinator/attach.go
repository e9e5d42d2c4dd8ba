package coordinator

import (
	"context"
	"path/filepath"
	"slices"
	"sync"

	"github.com/bayesq/bayesq/internal/base/machine"
	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/cluster/host"
	"github.com/bayesq/bayesq/internal/cluster/queue"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/worker"
)

// attach enters the run in the queue, and starts this process's own workers.
func (s *session) attach(ctx context.Context) error {
	s.link.needs = s.EachTask
	if err := s.link.checkStore(ctx, s.StoreBytes); err != nil {
		// An interruption is no refusal, and only the run's id leads to what has been reserved.
		if !s.resumed && ctx.Err() == nil {
			s.undoStart(ctx)
		}
		return err
	}
	s.blobs = newBlobs(s.link)
	s.tasks = newFanOut(s.link, s.blobs, s.journal, s.resumed, s.abort)
	s.onClose(s.tasks.close)
	stopNotices, err := queue.Listen(s.link.queue, queue.RunTopic(s.folder.ID), s.tasks.hear)
	s.onClose(stopNotices)
	if err == nil {
		err = s.updateJob(ctx, func(j *task.Job) { j.State, j.LastError = task.JobRunning, "" })
	}
	if err == nil && s.link.ownSlots > 0 {
		err = s.startWorkers()
	}
	if err == nil {
		s.tasks.followers.Go(s.heartbeat)
	}
	return err
}

func (s *session) startWorkers() error {
	var err error
	files := slices.DeleteFunc(slices.Clone(s.Files), store.IsPipe) // a pipe is read from its copy
	if s.link.ownReadable, err = store.Allow(append(files, s.TempDir)); err != nil {
		return err
	}
	own := host.Host{Queue: s.link.queue, Run: s.folder.ID, Preloaded: &s.Preloaded}
	if s.folder.IsLocal() {
		own.Folder, _ = filepath.Abs(s.folder.Location)
	}
	options := worker.Options{
		Slots: s.link.ownSlots, GPUs: s.options.GPUs, Kinds: []string{s.link.kind}, Memory: s.Memory, TempDir: s.TempDir,
		Store: s.link.storeLocation, AllowRead: s.link.ownReadable, AllowCommands: s.Commands, Workdir: s.Job.Dir,
	}
	if s.options.Workers == 0 {
		options.Cores = machine.Cores()
	}
	if !s.Cluster {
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
