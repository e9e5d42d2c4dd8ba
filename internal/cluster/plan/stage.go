package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/cluster/task"
)

// A Stage is a batch of tasks with a progress bar.
type Stage struct {
	Name  string // the tasks are NAME-0, NAME-1 and so on
	Title string
	// Sizes, if set, is the work in each task, in Unit.
	Sizes []int64
	Unit  string
	// LargestFirst leaves the small tasks to fill the end of the stage, when slots would else be idle.
	LargestFirst bool
}

// Order returns the indices of the stage's tasks, in the order in which they are queued.
func (st Stage) Order(tasks int) []int {
	indices := make([]int, tasks)
	for i := range indices {
		indices[i] = i
	}
	if st.LargestFirst {
		slices.SortStableFunc(indices, func(a, b int) int { return cmp.Compare(st.Sizes[b], st.Sizes[a]) })
	}
	return indices
}

// TaskName returns the name of task i.
func (st Stage) TaskName(i int) string { return fmt.Sprintf("%s-%d", st.Name, i) }

// RunAll runs a task for each input, and returns the outcomes in order or the first error.
func RunAll[In, Out any](ctx context.Context, r *Run, t task.Type[In, Out], st Stage, ins []In) ([]Out, error) {
	outs := make([]Out, len(ins))
	tasks := make([]Task, len(ins))
	group, waiting := errgroup.WithContext(ctx)
	for _, i := range st.Order(len(ins)) {
		f := Submit(r, t, st.TaskName(i), ins[i])
		tasks[i] = f.task
		group.Go(func() (err error) {
			outs[i], err = f.Wait(waiting)
			return err
		})
	}
	finished := make(chan error, 1)
	go func() { finished <- group.Wait() }()
	for {
		r.Show(st.progress(tasks))
		select {
		case err := <-finished:
			r.Show(st.progress(tasks))
			return outs, err
		case <-time.After(250 * time.Millisecond):
		}
	}
}

func (st Stage) progress(tasks []Task) progress.Stage {
	event := progress.Stage{Title: st.Title, Unit: st.Unit}
	for i, t := range tasks {
		units, succeeded := t.Progress()
		size := int64(1)
		if st.Sizes != nil {
			size = st.Sizes[i]
		}
		event.Total += size
		if succeeded {
			event.Done += size
		} else if st.Sizes != nil {
			event.Done += min(units, size)
		}
	}
	return event
}
