package coordinator

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/queue"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/job"
	"github.com/bayesq/bayesq/worker"
)

func onCluster(t *testing.T, url string) *script {
	s := newScript(t)
	s.options.NATS, s.options.Lease = url, testLease
	return s
}

func TestOwnWorkersTakeOnlyTheirOwnJob(t *testing.T) {
	t.Parallel()
	url := serveNATS(t, "")
	// This job has no worker, so its tasks stand in front of the others' throughout.
	stranded := onCluster(t, url)
	stranded.planTasks(4)
	ctx, detach := context.WithCancel(t.Context())
	detached := make(chan error)
	go func() { detached <- stranded.execute(ctx) }()
	await(t, "the job to wait", func() bool { return stranded.hasShown("a worker that takes script jobs") })

	var jobs sync.WaitGroup
	for range 2 {
		s := onCluster(t, url)
		s.options.Workers = 1
		s.planTasks(8)
		s.task = func(_ context.Context, a plan.Attempt, in step) (step, error) {
			if folder := a.Slot().RunFolder; folder != s.options.Out {
				t.Errorf("a task of %s ran in the process of %q", s.options.Out, folder)
			}
			return in, nil
		}
		jobs.Go(func() {
			if err := s.execute(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	jobs.Wait()
	stranded.wantRuns(map[string]int{})

	detach()
	if err := <-detached; !errors.Is(err, context.Canceled) {
		t.Fatalf("detaching gave %v", err)
	}
	joinWorker(t, worker.Options{NATS: url})
	require(t, stranded.execute(t.Context()))
	stranded.wantRuns(map[string]int{"0": 1, "1": 1, "2": 1, "3": 1})
}

func TestARefusalByNATSEndsTheJobAndNamesTheSetting(t *testing.T) {
	t.Parallel()
	account := func(limits, user string) string {
		return "no_auth_user: u\naccounts {A: {jetstream: {" + limits + "}, users: [{user: u, password: p, " + user + "}]}}"
	}
	for name, c := range map[string]struct{ config, want string }{
		"the server is full":    {"jetstream {max_file_store: 4KB}", "max_file_store"},
		"the account is full":   {account("max_file: 4KB", ""), "max_file"},
		"streams need a size":   {account("max_bytes_required: true", ""), "max_bytes_required"},
		"too few streams":       {account("max_streams: 1", ""), "max_streams"},
		"too few consumers":     {account("max_consumers: 2", ""), "max_consumers"},
		"no JetStream for us":   {"no_auth_user: u\naccounts {A: {users: [{user: u, password: p}]}}", "turn jetstream on"},
		"tasks may not be sent": {account("", `permissions: {publish: {deny: ["bayesq.task.>"]}}`), "bayesq.task."},
		"a task is too large":   {"max_payload: 330", "max_payload"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := onCluster(t, serveNATS(t, c.config))
			s.options.Workers, s.options.Store = 1, t.TempDir()
			s.planTasks(20)
			s.task = func(_ context.Context, a plan.Attempt, _ step) (step, error) {
				return step{Name: strings.Repeat("x", 10<<10)}, a.Checkpoint(step{Name: strings.Repeat("x", 5<<10)})
			}
			requireError(t, s.execute(t.Context()), c.want)
		})
	}
}

func TestCancellingStopsTheTasksAndTheCommandResumes(t *testing.T) {
	t.Parallel()
	url := serveNATS(t, "")
	joinWorker(t, worker.Options{NATS: url})
	q, s := connectTo(t, url), onCluster(t, url)
	s.planTasks(1)
	var cancelled atomic.Bool
	s.task = func(ctx context.Context, a plan.Attempt, in step) (step, error) {
		if cancelled.Swap(true) {
			return in, nil
		}
		_, err := queue.Update(ctx, q, queue.JobKey(a.Slot().Run), func(j *task.Job, _ bool) bool { j.State = task.JobCancelled; return true })
		q.Announce(queue.Stop, a.Slot().Run)
		<-ctx.Done()
		return in, errors.Join(err, ctx.Err())
	}
	if err := s.execute(t.Context()); !errors.Is(err, ErrCancelled) {
		t.Fatalf("got %v", err)
	}
	require(t, s.execute(t.Context()))
	if runs, err := q.Runs(t.Context()); len(runs) > 0 || err != nil {
		t.Errorf("the complete job left %v in NATS (%v)", runs, err)
	}
}

func TestAFileIsUploadedOnlyIfAWorkerMayNotReadIt(t *testing.T) {
	t.Parallel()
	for _, allowed := range []bool{false, true} {
		path := filepath.Join(t.TempDir(), "corpus.txt")
		require(t, os.WriteFile(path, []byte("one two three"), 0o600))
		options := worker.Options{NATS: serveNATS(t, "")}
		if allowed {
			options.AllowRead = []string{filepath.Dir(path)}
		}
		joinWorker(t, options)
		s := onCluster(t, options.NATS)
		s.task = func(_ context.Context, a plan.Attempt, in step) (out step, err error) {
			file, err := a.OpenSource(in.Source)
			if err != nil {
				return out, err
			}
			defer file.Close()
			text, err := io.ReadAll(io.NewSectionReader(file, 0, file.Size()))
			return step{Name: string(text)}, err
		}
		s.plan = func(ctx context.Context, r *plan.Run) error {
			source, err := r.Share(ctx, path, 4, 3)
			if err != nil {
				return err
			}
			out, err := s.submit(r, "read", step{Source: source}).Wait(ctx)
			if out.Name != "two" || source.Blob.IsZero() != allowed {
				t.Errorf("allowed %t: read %q from %+v", allowed, out.Name, source)
			}
			return err
		}
		require(t, s.execute(t.Context()))
	}
}

func TestAStoreThatNoWorkerSeesIsRefusedBeforeAnyTask(t *testing.T) {
	t.Parallel()
	url := serveNATS(t, "")
	joinWorker(t, worker.Options{NATS: url, Store: t.TempDir()})
	s := onCluster(t, url)
	s.options.Store = t.TempDir()
	s.planTasks(1)
	requireError(t, s.execute(t.Context()), "no worker sees the job's store")
	s.wantRuns(map[string]int{})
}

// A watchedContext calls look whenever it is asked whether it has ended.
type watchedContext struct {
	context.Context
	look func()
}

func (c watchedContext) Done() <-chan struct{} {
	c.look()
	return c.Context.Done()
}

// Only the run's id leads to what NATS may have reserved by then.
func TestARunInterruptedAsItReservesItsStoreIsKept(t *testing.T) {
	s := onCluster(t, serveNATS(t, ""))
	s.options.Workers = 1
	s.planTasks(1)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	j, err := job.New("script", job.Setting{Key: "script", Value: s.id})
	require(t, err)
	_, err = Run(watchedContext{ctx, func() {
		if _, err := os.Stat(filepath.Join(s.options.Out, "job.yaml")); err == nil {
			interrupt()
		}
	}}, j, s.options)
	requireError(t, err, "canceled")
	require(t, s.execute(t.Context()))
	if !s.hasShown("Resuming") {
		t.Error("the same command began another run")
	}
}
