package worker

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/internal/base/version"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/probe"
	"github.com/bayesq/bayesq/internal/cluster/task"
)

func TestTasksNeverHoldMoreThanTheWorkerHas(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		o := Options{Slots: 1 + random.IntN(8), Cores: 1 + random.IntN(16), Memory: 100, GPUs: []string{"a", "b", "c"}[:random.IntN(4)]}
		r := newRoom(o)
		type holder struct {
			needs task.Needs
			grant grant
		}
		var holders []holder
		for range 40 {
			needs := task.Needs{Cores: random.IntN(6), Memory: random.Int64N(4) * 40, GPUs: random.IntN(3)}
			has := r.has(needs)
			g, granted := r.take(needs)
			if fits := r.lacks(needs) == nil; has != granted || granted && !fits || len(holders) == 0 && fits && !granted {
				t.Fatalf("%+v with %+v: %+v fits %t, has room %t, is granted %t", o, holders, needs, fits, has, granted)
			}
			if granted {
				holders = append(holders, holder{needs, g})
			} else if len(holders) > 0 {
				r.release(holders[0].grant)
				holders = holders[1:]
			}
			var sum task.Needs
			for i, h := range holders {
				sum.Cores, sum.Memory = sum.Cores+h.needs.Cores, sum.Memory+h.needs.Memory
				for j, other := range holders {
					shares := slices.ContainsFunc(other.grant.gpus, func(gpu string) bool { return slices.Contains(h.grant.gpus, gpu) })
					if h.needs.GPUs > 0 && (len(h.grant.gpus) != h.needs.GPUs || i != j && shares) {
						t.Fatalf("%+v: the GPUs are not each task's own: %+v", o, holders)
					}
				}
			}
			if sum.Cores > o.Cores || sum.Memory > o.Memory || len(holders) > o.Slots {
				t.Fatalf("%+v is overfilled by %+v", o, holders)
			}
		}
	}
}

func TestSmallTasksDoNotOvertakeALargeOne(t *testing.T) {
	started, finish := make(chan int), make(chan struct{})
	r := newRigWith(t, Options{Slots: 2}, func(ctx context.Context, _ plan.Attempt, in probe.SleepIn) (probe.SleepOut, error) {
		started <- in.Steps
		select {
		case <-finish:
		case <-ctx.Done():
		}
		return probe.SleepOut{}, ctx.Err()
	})
	for i, cores := range []int{1, 2, 1, 1} {
		r.send(task.Envelope{ID: task.ID{Run: "run", Name: fmt.Sprint(i)}, Release: version.Release(), Needs: task.Needs{Cores: cores}},
			task.Body{Input: fmt.Appendf(nil, `{"steps": %d}`, i)})
	}
	// A slot is free all the while that task 0 runs.
	for want := range 2 {
		if got := <-started; got != want {
			t.Fatalf("task %d started in the place of task %d", got, want)
		}
		finish <- struct{}{}
	}
	if together := <-started + <-started; together != 2+3 {
		t.Errorf("the last two tasks add up to %d", together)
	}
}

func TestATaskThatCanNeverFitIsDeclined(t *testing.T) {
	for want, needs := range map[string]task.Needs{
		"needs 2 cores, and it has 1":              {Cores: 2},
		"needs 1 GPUs, and it has 0":               {GPUs: 1},
		"needs 2G of memory, and its budget is 1G": {Memory: 2 << 30},
	} {
		r := newRigWith(t, Options{Slots: 1, Memory: 1 << 30}, succeed)
		r.send(task.Envelope{ID: testID, Release: version.Release(), Needs: needs}, task.Body{Input: []byte("{}")})
		if got := r.await(func(r task.Record) bool { return r.Declined != "" }).Declined; !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
