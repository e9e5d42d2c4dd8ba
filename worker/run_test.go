package worker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/version"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/probe"
	"github.com/bayesq/bayesq/internal/cluster/queue"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/files/store"
)

// A lineLog passes each line of a log to a channel.
type lineLog chan string

func (l lineLog) Write(line []byte) (int, error) {
	l <- string(line)
	return len(line), nil
}

func (l lineLog) await(text string) string {
	for {
		if line := <-l; strings.Contains(line, text) {
			return line
		}
	}
}

func TestAWorkerServesAClusterAndItsMetrics(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	urls, ended := make(chan string), make(chan error)
	server := queue.ServerOptions{Dir: t.TempDir(), Listen: "127.0.0.1:0", Log: slog.New(slog.DiscardHandler)}
	go func() {
		ended <- queue.Serve(ctx, server, func(_ context.Context, s queue.Server) error { urls <- s.URL(); return nil })
	}()
	url, log := <-urls, make(lineLog, 100)
	working, drain := context.WithCancel(ctx)
	go func() {
		ended <- Run(working, Options{NATS: url, Name: "w", Slots: 3, Metrics: "127.0.0.1:0", Lease: time.Second, Log: slog.New(slog.NewTextHandler(log, nil))})
	}()
	_, metricsURL, _ := strings.Cut(strings.TrimSpace(log.await("serving metrics")), "url=")
	log.await("worker ready")
	q, err := queue.Connect(ctx, queue.Options{URL: url})
	ok(t, err)
	r := rigOn(t, q)
	r.send(task.Envelope{ID: testID, Release: version.Release()}, task.Body{Input: fmt.Appendf(nil, `{"steps": 3, "step": %d}`, 200*time.Millisecond)})
	log.await("task done")

	response, err := http.Get(metricsURL) //nolint:noctx // a test on loopback
	ok(t, err)
	page, err := io.ReadAll(response.Body)
	ok(t, errors.Join(err, response.Body.Close()))
	for _, want := range []string{"ready 1", "slots 3", "slots_busy 0", `tasks_total{end="done",type="probe.sleep"} 1`} {
		if !bytes.Contains(page, []byte("\nbayesq_worker_"+want+"\n")) {
			t.Errorf("the metrics lack %s:\n%s", want, page)
		}
	}
	workers, err := queue.Survey[task.Worker](ctx, q, queue.Workers, task.Survey{Run: "run", Store: "elsewhere", Needs: task.Needs{Cores: 4}}, 0)
	if err != nil || len(workers) != 1 || workers[0].HasRoom || !strings.Contains(workers[0].StoreProblem, "no --store") {
		t.Errorf("the survey gives %+v, %v", workers, err)
	}
	drain()
	ok(t, <-ended)
	q.Close()
	stop()
	ok(t, <-ended)
}

func TestBadOptionsAreRefusedBeforeConnecting(t *testing.T) {
	absent := filepath.Join(t.TempDir(), "absent")
	for want, options := range map[string]Options{
		"cannot be negative":  {Slots: -1},
		`did you mean "mcmc"`: {Kinds: []string{"mcmd"}},
		"--allow-read":        {AllowRead: []string{absent}},
		"--workdir":           {Workdir: absent},
		"--store":             {Store: "ftp://x"},
		"--allow-command":     {AllowCommands: [][]string{{}}},
	} {
		if err := Run(t.Context(), options); !badinput.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestACancelledJobStopsItsTask(t *testing.T) {
	r := newRig(t, func(ctx context.Context, _ plan.Attempt, _ probe.SleepIn) (probe.SleepOut, error) {
		<-ctx.Done()
		return probe.SleepOut{}, ctx.Err()
	})
	r.publish(version.Release())
	r.await(func(r task.Record) bool { return r.Running() != nil })
	_, err := queue.Update(t.Context(), r.queue, queue.JobKey("run"), func(j *task.Job, _ bool) bool { j.State = task.JobCancelled; return true })
	ok(t, err)
	r.queue.Announce(queue.Stop, "run")
	if record := r.await(func(r task.Record) bool { return r.Running() == nil }); record.Attempts[0].End != task.HandedBack || ended(record) {
		t.Errorf("got %+v", record)
	}
}

func TestAFailedTaskLeavesNoBlobAndNamesADamagedOne(t *testing.T) {
	written := make(chan task.Blob, 1)
	r := newRig(t, func(_ context.Context, a plan.Attempt, _ probe.SleepIn) (probe.SleepOut, error) {
		blob, err := a.Put("part", []byte("some bytes"))
		if err != nil {
			return probe.SleepOut{}, err
		}
		written <- blob
		blob.Sum++
		_, err = a.Read(blob)
		return probe.SleepOut{}, err
	})
	r.publish(version.Release())
	outcome, blob := r.await(ended).Outcome, <-written
	r.drain()
	if _, err := r.queue.Store("run").Size(t.Context(), blob.Name); outcome.End != task.Damaged || outcome.Damaged.Name != blob.Name || !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %+v, and the blob gives %v", outcome, err)
	}
}

func TestATaskReadsOnlyWhatIsAllowedOrUploaded(t *testing.T) {
	dir, err := store.Canonical(t.TempDir())
	ok(t, err)
	allowed, private := filepath.Join(dir, "allowed"), filepath.Join(dir, "private")
	ok(t, errors.Join(os.WriteFile(allowed, []byte("0123456789"), 0o600), os.WriteFile(private, []byte("0123456789"), 0o600)))
	r := newRigWith(t, Options{AllowRead: []string{allowed}, TempDir: dir}, func(_ context.Context, a plan.Attempt, _ probe.SleepIn) (probe.SleepOut, error) {
		uploaded, err := a.PutKept("upload", []byte("abc"))
		for want, source := range map[string]task.Source{
			"234":                        {Path: allowed, FileSize: 10, Offset: 2, Size: 3},
			"abc":                        {Blob: uploaded, Size: 3},
			"not under any --allow-read": {Path: private, FileSize: 10, Size: 3},
			"and the job's has 11":       {Path: allowed, FileSize: 11, Size: 3},
		} {
			got := make([]byte, 3)
			if f, err := a.OpenSource(source); err != nil {
				got = []byte(err.Error())
			} else {
				_, _ = f.ReadAt(got, 0)
				_ = f.Close()
			}
			if !bytes.Contains(got, []byte(want)) {
				t.Errorf("%+v gives %q, want %q", source, got, want)
			}
		}
		return probe.SleepOut{}, err
	})
	r.publish(version.Release())
	if got := r.await(ended).Outcome; got.End != task.Done {
		t.Errorf("got %+v", got)
	}
}

func TestTheCacheComputesAValueOnceAndAnErrorAgain(t *testing.T) {
	r := newRig(t, func(_ context.Context, a plan.Attempt, _ probe.SleepIn) (out probe.SleepOut, _ error) {
		for _, failure := range []error{errors.New("not yet"), nil, nil} {
			_, _ = plan.Cached(a, "key", func() (int, error) { out.Steps++; return 1, failure })
		}
		return out, nil
	})
	r.publish(version.Release())
	if got := r.await(ended).Outcome.Result.Inline; !bytes.Contains(got, []byte(`"steps":2`)) {
		t.Errorf("got %s", got)
	}
}
