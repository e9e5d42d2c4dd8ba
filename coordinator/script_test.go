package coordinator

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/queue"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/kinds"
	"github.com/bayesq/bayesq/internal/spec"
	"github.com/bayesq/bayesq/job"
	"github.com/bayesq/bayesq/worker"
)

// A script is a job of a kind that only these tests know: its plan and its one type of task are the test's own.
type script struct {
	t    *testing.T
	plan func(context.Context, *plan.Run) error
	task func(context.Context, plan.Attempt, step) (step, error)
	// prepare, if set, sees the setup.
	prepare func(context.Context, *plan.Setup) error

	id      string
	options Options

	mu    sync.Mutex // guards the rest
	runs  map[string]int
	shown strings.Builder
}

// A step is both the input and the outcome of a script's task.
type step struct {
	Script, Name string
	N            int
	Blob         task.Blob
	Source       task.Source
}

type scriptSpec struct {
	Script string `key:"script"`
}

func (*scriptSpec) Kind() string          { return "script" }
func (*scriptSpec) Check(*spec.Job) error { return nil }

var (
	stepTask = task.Type[step, step]{Kind: "script", Name: "step"}
	scripts  sync.Map // by id
)

func scriptNamed(id string) *script {
	s, _ := scripts.Load(id)
	return s.(*script)
}

func init() {
	kinds.All = append(kinds.All, plan.Kind{
		NewSpec: func() spec.Spec { return new(scriptSpec) },
		Prepare: func(ctx context.Context, su *plan.Setup) (plan.Plan, error) {
			s := scriptNamed(su.Job.Spec.(*scriptSpec).Script)
			if s.prepare == nil {
				return s, nil
			}
			return s, s.prepare(ctx, su)
		},
		Handlers: []plan.Handler{plan.Handle(stepTask, func(ctx context.Context, a plan.Attempt, in step) (step, error) {
			s := scriptNamed(in.Script)
			s.mu.Lock()
			s.runs[in.Name]++
			s.mu.Unlock()
			return s.task(ctx, a, in)
		})},
	})
}

func newScript(t *testing.T) *script {
	s := &script{t: t, id: rand.Text(), runs: map[string]int{}, options: Options{Out: filepath.Join(t.TempDir(), "run")}}
	s.task = func(_ context.Context, _ plan.Attempt, in step) (step, error) { return in, nil }
	s.options.Progress = s
	scripts.Store(s.id, s)
	return s
}

func (s *script) Run(ctx context.Context, r *plan.Run) (plan.Outcome, error) {
	return plan.Outcome{}, s.plan(ctx, r)
}

func (*script) Outputs() []string                               { return nil }
func (*script) Partial(context.Context, *plan.Run) (any, error) { return nil, nil }

func (s *script) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.shown.Write(p)
}

func (s *script) hasShown(text string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Contains(s.shown.String(), text)
}

func (s *script) submit(r *plan.Run, name string, in step) plan.Future[step] {
	in.Script, in.Name = s.id, name
	return plan.Submit(r, stepTask, name, in)
}

// planTasks makes the plan so many tasks, all at once.
func (s *script) planTasks(count int) {
	s.plan = func(ctx context.Context, r *plan.Run) error {
		ins := make([]step, count)
		for i := range ins {
			ins[i] = step{Script: s.id, Name: fmt.Sprint(i), N: i}
		}
		_, err := plan.RunAll(ctx, r, stepTask, plan.Stage{Name: "task"}, ins)
		return err
	}
}

func (s *script) execute(ctx context.Context) error {
	j, err := job.New("script", job.Setting{Key: "script", Value: s.id})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	_, err = Run(ctx, j, s.options)
	return err
}

func (s *script) wantRuns(want map[string]int) {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if diff := cmp.Diff(want, s.runs); diff != "" {
		s.t.Errorf("how often each task ran (-want +got):\n%s", diff)
	}
}

func require(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func requireError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got the error %v, want one with %q", err, text)
	}
}

// inBackground runs f until the test ends.
func inBackground(t *testing.T, f func(context.Context) error) {
	ended := make(chan error, 1)
	go func() { ended <- f(t.Context()) }()
	t.Cleanup(func() {
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
}

// testLease is short, so that what waits for a tick comes soon.
const testLease = 3 * time.Second

// serveNATS starts a real server on loopback with a configuration, and returns its URL.
func serveNATS(t *testing.T, config string) string {
	options := queue.ServerOptions{Dir: t.TempDir(), Listen: "127.0.0.1:0", Config: filepath.Join(t.TempDir(), "nats.conf"), Log: slog.New(slog.DiscardHandler)}
	require(t, os.WriteFile(options.Config, []byte("server_name: test\n"+config), 0o600))
	urls := make(chan string, 1)
	inBackground(t, func(ctx context.Context) error {
		defer close(urls)
		return queue.Serve(ctx, options, func(_ context.Context, s queue.Server) error { urls <- s.URL(); return nil })
	})
	return <-urls
}

// joinWorker starts a worker, and returns once it answers.
func joinWorker(t *testing.T, options worker.Options) {
	options.Lease = testLease
	inBackground(t, func(ctx context.Context) error { return worker.Run(ctx, options) })
	q := connectTo(t, options.NATS)
	await(t, "the worker", func() bool {
		workers, _ := queue.Survey[task.Worker](t.Context(), q, queue.Workers, task.Survey{}, 50*time.Millisecond)
		return len(workers) > 0
	})
}

func connectTo(t *testing.T, url string) *queue.Queue {
	q, err := queue.Connect(t.Context(), queue.Options{URL: url, Lease: testLease})
	require(t, err)
	t.Cleanup(q.Close)
	return q
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}
