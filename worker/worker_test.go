package worker

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bayesq/bayesq/internal/base/version"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/probe"
	"github.com/bayesq/bayesq/internal/cluster/queue"
	"github.com/bayesq/bayesq/internal/cluster/task"
)

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A rig is a real queue with one job, and a worker whose only handler is the test's.
type rig struct {
	t       *testing.T
	queue   *queue.Queue
	records chan task.Record
	drain   func()
}

var testID = task.ID{Run: "run", Name: "task"}

type sleeper = func(context.Context, plan.Attempt, probe.SleepIn) (probe.SleepOut, error)

// rigOn enters the job in a queue.
func rigOn(t *testing.T, q *queue.Queue) *rig {
	r := &rig{t: t, queue: q, records: make(chan task.Record, 100)}
	_, err := queue.Update(t.Context(), q, queue.JobKey(testID.Run), func(j *task.Job, _ bool) bool { j.State = task.JobRunning; return true })
	ok(t, errors.Join(err, q.Store(testID.Run).Reserve(t.Context(), 0)))
	_, err = queue.Listen(q, queue.RunTopic(testID.Run), func(n task.Notice) { r.records <- *n.Record })
	ok(t, err)
	return r
}

func newRig(t *testing.T, run sleeper) *rig { return newRigWith(t, Options{Slots: 1}, run) }

func newRigWith(t *testing.T, options Options, run sleeper) *rig {
	q, err := queue.Embed(t.Context(), t.TempDir())
	ok(t, err)
	t.Cleanup(q.Close)
	r := rigOn(t, q)
	options.Kinds = []string{probe.Sleep.Kind}
	w, err := newWorker(options)
	ok(t, err)
	w.handlers[probe.Sleep.String()] = plan.Handle(probe.Sleep, run)
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	go func() { _ = w.work(ctx, q); close(stopped) }()
	r.drain = func() { cancel(); <-stopped }
	t.Cleanup(r.drain)
	return r
}

func (r *rig) publish(release string, attempts ...task.Attempt) {
	r.send(task.Envelope{ID: testID, Release: release}, task.Body{Input: json.RawMessage("{}"), Attempts: attempts})
}

func (r *rig) send(envelope task.Envelope, body task.Body) {
	envelope.Protocol, envelope.Type = task.Protocol, probe.Sleep.String()
	envelope.Body, _ = task.Pack(body, r.queue.InlineBytes(), nil)
	data, _ := json.Marshal(envelope)
	ok(r.t, r.queue.Publish(r.t.Context(), probe.Sleep.Kind, envelope.ID.String(), data))
}

func (r *rig) await(done func(task.Record) bool) task.Record {
	for {
		select {
		case record := <-r.records:
			if done(record) {
				return record
			}
		case <-time.After(time.Minute):
			r.t.Fatal("the record never changed as it should")
		}
	}
}

func ended(r task.Record) bool { return r.Outcome != nil }

func TestAnotherReleaseDeclinesAtNoCost(t *testing.T) {
	r := newRig(t, succeed)
	r.publish("v99.0.0")
	record := r.await(func(r task.Record) bool { return r.Declined != "" })
	if !strings.Contains(record.Declined, "the job needs v99.0.0") || len(record.Attempts) != 0 || ended(record) {
		t.Errorf("got %+v", record)
	}
}

func TestOnlyLossesWithoutProgressEndATask(t *testing.T) {
	lost, progressed, handedBack := task.Attempt{End: task.Lost, Worker: "w"}, task.Attempt{End: task.Lost, Progressed: true}, task.Attempt{End: task.HandedBack}
	for name, c := range map[string]struct {
		attempts []task.Attempt
		want     task.End
	}{
		"lost too often":      {slices.Repeat([]task.Attempt{lost, handedBack}, maxLost), task.Failed},
		"lost after progress": {slices.Repeat([]task.Attempt{lost, lost, progressed, lost}, 10), task.Done},
		"only pre-empted":     {slices.Repeat([]task.Attempt{handedBack}, 50), task.Done},
	} {
		r := newRig(t, succeed)
		r.publish(version.Release(), c.attempts...)
		if got := r.await(ended).Outcome; got.End != c.want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestAZombieCannotCheckpoint(t *testing.T) {
	woken, verdict := make(chan struct{}), make(chan error)
	r := newRig(t, func(_ context.Context, a plan.Attempt, _ probe.SleepIn) (probe.SleepOut, error) {
		<-woken
		err := a.Checkpoint(probe.SleepOut{Steps: 1})
		verdict <- err
		return probe.SleepOut{}, err
	})
	r.publish(version.Release())
	r.await(func(r task.Record) bool { return r.Running() != nil })
	_, err := queue.Update(t.Context(), r.queue, queue.TaskKey(testID.String()), func(r *task.Record, _ bool) bool {
		r.Attempts = append(r.Attempts[:1], task.Attempt{ID: "new owner"})
		r.Attempts[0].End = task.Lost
		return true
	})
	ok(t, err)
	close(woken)
	if err := <-verdict; !errors.Is(err, errSuperseded) {
		t.Errorf("the checkpoint gave %v", err)
	}
	record := r.await(func(r task.Record) bool { return r.Attempts[0].End == task.Superseded })
	if queued, _ := r.queue.Queued(t.Context(), probe.Sleep.Kind, testID.Run); record.Step != 0 || record.Running().ID != "new owner" || len(queued) != 1 {
		t.Errorf("the zombie left %+v, and the queue %v", record, queued)
	}
}

func TestDrainingCheckpointsAndHandsBack(t *testing.T) {
	r := newRig(t, func(ctx context.Context, a plan.Attempt, _ probe.SleepIn) (probe.SleepOut, error) {
		<-ctx.Done()
		return probe.SleepOut{}, errors.Join(a.Checkpoint(probe.SleepOut{Steps: 7}), ctx.Err())
	})
	r.publish(version.Release())
	r.await(func(r task.Record) bool { return r.Running() != nil })
	r.drain()
	record := r.await(func(r task.Record) bool { return r.Running() == nil })
	if record.Attempts[0].End != task.HandedBack || !strings.Contains(string(record.Checkpoint.Inline), `"steps":7`) || ended(record) {
		t.Errorf("got %+v", record)
	}
}

func TestAPanicFailsOnlyItsTask(t *testing.T) {
	r := newRig(t, func(context.Context, plan.Attempt, probe.SleepIn) (probe.SleepOut, error) { panic("oops") })
	r.publish(version.Release())
	if got := r.await(ended).Outcome; got.End != task.Failed || !strings.Contains(got.Error, "oops") {
		t.Errorf("got %+v", got)
	}
}

func TestCommandsAreClosedByDefaultAndGetNoSecrets(t *testing.T) {
	for _, name := range []string{"NATS_TOKEN", "NATS_CREDS", "BAYESQ_NATS", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_DEFAULT_PROFILE"} {
		t.Setenv(name, "hush")
	}
	w := &worker{Options: Options{AllowCommands: [][]string{{"python3", "train.py"}}}}
	a := &attempt{owner: w, run: "run", grant: grant{slots: []int{1}, gpus: []string{"7"}}, number: 2}
	cmd, err := a.Command([]string{"python3", "train.py", "; echo"}, map[string]string{"OMP_NUM_THREADS": "1"})
	ok(t, err)
	env := strings.Join(cmd.Env, " ")
	if strings.Contains(env, "hush") || !strings.HasSuffix(env, "OMP_NUM_THREADS=1 BAYESQ_SLOT=1 BAYESQ_ATTEMPT=2 CUDA_VISIBLE_DEVICES=7") || len(cmd.Args) != 3 {
		t.Errorf("got %q with %s", cmd.Args, env[max(len(env)-200, 0):])
	}
	refused := func(a *attempt, env map[string]string, argv ...string) {
		if _, err := a.Command(argv, env); !errors.As(err, new(plan.Refusal)) {
			t.Errorf("%q with %v gives %v", argv, env, err)
		}
	}
	refused(a, nil, "python3")
	refused(a, nil, "python3", "train.py.other")
	refused(a, nil, "python3", "-c", "train.py")
	refused(a, map[string]string{"LD_PRELOAD": "x.so"}, "python3", "train.py")
	refused(&attempt{owner: &worker{}}, nil, "python3", "train.py")
}

func succeed(context.Context, plan.Attempt, probe.SleepIn) (probe.SleepOut, error) {
	return probe.SleepOut{}, nil
}
