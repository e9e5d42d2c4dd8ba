package coordinator

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/cluster/jobs"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/service"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/worker"
)

// serviced starts a cluster with a coordinator service, and returns its URL and a way to list its jobs.
func serviced(t *testing.T) (string, func() []jobs.Job) {
	url := serveNATS(t, "")
	q := connectTo(t, url)
	dir := t.TempDir()
	inBackground(t, func(ctx context.Context) error {
		return Serve(ctx, ServiceOptions{NATS: url, Dir: dir, Lease: testLease})
	})
	await(t, "the service", func() bool {
		_, err := service.Choose(t.Context(), q, "")
		return err == nil
	})
	return url, func() []jobs.Job {
		found, err := jobs.Find(t.Context(), q, nil)
		require(t, err)
		return found
	}
}

func TestARunThatWasBegunHereIsFinishedByTheServiceAndFetched(t *testing.T) {
	t.Parallel()
	url, list := serviced(t)
	s := newScript(t)
	s.planTasks(2)
	begun := s.plan
	s.plan = func(ctx context.Context, r *plan.Run) error {
		require(t, begun(ctx, r))
		return context.Canceled
	}
	requireError(t, s.execute(t.Context()), "canceled")

	s.planTasks(5)
	s.options.NATS, s.options.Lease, s.options.Detach = url, testLease, true
	require(t, s.execute(t.Context()))
	require(t, s.execute(t.Context()))
	joinWorker(t, worker.Options{NATS: url})
	s.options.Detach = false
	require(t, s.execute(t.Context()))
	s.wantRuns(map[string]int{"0": 1, "1": 1, "2": 1, "3": 1, "4": 1})
	if found := list(); len(found) != 1 || found[0].Status().State != "complete" {
		t.Errorf("the cluster has %+v", found)
	}
	s.options.NATS = ""
	require(t, s.execute(t.Context()))
	if !s.hasShown("already complete") {
		t.Error("the fetched run is not complete")
	}
}

func TestForceReplacesADetachedJobOnlyWithOneThatIsAccepted(t *testing.T) {
	t.Parallel()
	url, list := serviced(t)
	s := onCluster(t, url)
	s.planTasks(1)
	s.options.Detach = true
	require(t, s.execute(t.Context()))
	first := list()[0].Run

	// The user's process finds this file, but does not read it, and so does not send it.
	private := filepath.Join(t.TempDir(), "private")
	require(t, os.WriteFile(private, nil, 0o600))
	s.prepare = func(ctx context.Context, _ *plan.Setup) error {
		_, err := os.Stat(store.LocalPath(ctx, private))
		return err
	}
	s.options.Force = true
	if err := s.execute(t.Context()); !badinput.Is(err) || !s.hasShown("still holds the earlier run") {
		t.Fatalf("a job that the service cannot read gives %v", err)
	}
	s.prepare, s.options.Force = nil, false
	require(t, s.execute(t.Context()))
	if found := list(); len(found) != 1 || found[0].Run != first {
		t.Fatalf("after the refusal the cluster has %+v", found)
	}

	s.options.Force = true
	require(t, s.execute(t.Context()))
	if found := list(); len(found) != 1 || found[0].Run == first {
		t.Errorf("after --force the cluster has %+v", found)
	}
}

func TestDetachingNeedsAClusterAndNoOwnWorkers(t *testing.T) {
	for want, options := range map[string]Options{"name one with --nats": {}, "no --workers": {NATS: "unused", Workers: 1}} {
		s := newScript(t)
		options.Detach, options.Out = true, s.options.Out
		s.options = options
		requireError(t, s.execute(t.Context()), want)
	}
}
