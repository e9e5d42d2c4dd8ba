package coordinator

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/cluster/plan"
)

func TestOutcomesComeInThePlansOrderThroughASmallWindow(t *testing.T) {
	s := newScript(t)
	s.options.Workers = 2
	var tasks atomic.Pointer[fanOut]
	s.task = func(_ context.Context, _ plan.Attempt, in step) (step, error) {
		if active := tasks.Load().census().active; active > 2+4 {
			t.Errorf("%d tasks are queued for two slots", active)
		}
		return step{N: in.N * in.N}, nil
	}
	s.plan = func(ctx context.Context, r *plan.Run) error {
		tasks.Store(r.Tasks.(*fanOut))
		ins := make([]step, 30)
		for i := range ins {
			ins[i] = step{Script: s.id, N: i}
		}
		outs, err := plan.RunAll(ctx, r, stepTask, plan.Stage{Name: "square"}, ins)
		for i, out := range outs {
			if out.N != i*i {
				t.Errorf("task %d gave %d", i, out.N)
			}
		}
		return err
	}
	require(t, s.execute(t.Context()))
}

func TestWaitAnyGivesTheTaskThatEndedFirst(t *testing.T) {
	s := newScript(t)
	s.plan = func(ctx context.Context, r *plan.Run) error {
		early := s.submit(r, "early", step{})
		_, errEarly := early.Wait(ctx)
		late := s.submit(r, "late", step{})
		_, errLate := late.Wait(ctx)
		first, err := plan.WaitAny(ctx, r, late, s.submit(r, "early", step{}))
		if first != 1 {
			t.Errorf("future %d came first", first)
		}
		return errors.Join(errEarly, errLate, err)
	}
	require(t, s.execute(t.Context()))
	s.wantRuns(map[string]int{"early": 1, "late": 1})
}

func TestAFailedTaskAloneRunsAgainOnResuming(t *testing.T) {
	s := newScript(t)
	broken := true
	s.task = func(_ context.Context, _ plan.Attempt, in step) (step, error) {
		if in.Name == "second" && broken {
			return in, badinput.Errorf("line 7 is wrong")
		}
		return in, nil
	}
	s.plan = func(ctx context.Context, r *plan.Run) error {
		_, first := s.submit(r, "first", step{}).Wait(ctx)
		_, second := s.submit(r, "second", step{}).Wait(ctx)
		return errors.Join(first, second)
	}
	err := s.execute(t.Context())
	if failure, ok := errors.AsType[*plan.TaskError](err); !ok || failure.Task != "second" || !badinput.Is(err) {
		t.Fatalf("got %v", err)
	}
	broken = false
	require(t, s.execute(t.Context()))
	s.wantRuns(map[string]int{"first": 1, "second": 2})
}

func TestAnInterruptedTaskGoesOnFromItsCheckpoint(t *testing.T) {
	s := newScript(t)
	ctx, interrupt := context.WithCancel(t.Context())
	s.task = func(ctx context.Context, a plan.Attempt, in step) (out step, err error) {
		if err := a.Restore(&out); err != nil || out.N > 0 {
			return out, err
		}
		if out.Blob, err = a.PutKept("state", []byte("so far")); err != nil {
			return out, err
		}
		interrupt()
		<-ctx.Done()
		out.N = 7
		return out, errors.Join(a.Checkpoint(out), ctx.Err())
	}
	s.plan = func(ctx context.Context, r *plan.Run) error {
		out, err := s.submit(r, "long", step{}).Wait(ctx)
		if err != nil {
			return err
		}
		if data, err := r.Read(ctx, out.Blob); out.N != 7 || string(data) != "so far" {
			t.Errorf("got %+v with %q, %v", out, data, err)
		}
		return nil
	}
	if err := s.execute(ctx); !errors.Is(err, context.Canceled) {
		t.Fatalf("the interrupted run gave %v", err)
	}
	require(t, s.execute(t.Context()))
}

func TestATaskNeedsANameThatSuitsSubjectsAndPaths(t *testing.T) {
	s := newScript(t)
	s.plan = func(ctx context.Context, r *plan.Run) error {
		_, err := s.submit(r, "../up.>", step{}).Wait(ctx)
		return err
	}
	requireError(t, s.execute(t.Context()), "cannot name a task")
	s.wantRuns(map[string]int{})
}

func TestADecisionStandsAndOneThatCannotBeDecodedIsAnError(t *testing.T) {
	s := newScript(t)
	stop, made := errors.New("stop here"), 0
	s.plan = func(ctx context.Context, r *plan.Run) error {
		_, errTask := s.submit(r, "work", step{}).Wait(ctx)
		n, err := plan.Decide(ctx, r, "choice", func() (int, error) { made++; return made, nil })
		if n != 1 {
			t.Errorf("the decision became %d", n)
		}
		return cmp.Or(errTask, err, stop)
	}
	requireError(t, s.execute(t.Context()), stop.Error())
	requireError(t, s.execute(t.Context()), stop.Error())
	s.plan = func(ctx context.Context, r *plan.Run) error {
		_, err := plan.Decide(ctx, r, "choice", func() (string, error) { return "afresh", nil })
		return err
	}
	requireError(t, s.execute(t.Context()), "choice.plan.json is damaged")
}

func TestALocalRunEndsWhenItsOnlyWorkerDeclines(t *testing.T) {
	s := newScript(t)
	s.task = func(context.Context, plan.Attempt, step) (step, error) { return step{}, plan.Refuse("it has no GPU") }
	s.planTasks(1)
	requireError(t, s.execute(t.Context()), "declines: it has no GPU")
}
