package coordinator

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/cluster/task"
)

// A taskError is the failure of a task that any worker would fail alike.
type taskError struct {
	Task, Message string
}

func (e *taskError) Error() string { return e.Message }

// A future is the outcome, in time, of a submitted task.
type future[Out any] struct {
	session *session
	task    *tracked
}

// submit asks for a task, unless the run folder has its outcome or it is under way.
// The name is its place in the plan: one name always means one task.
func submit[In, Out any](s *session, t task.Type[In, Out], name string, in In) *future[Out] {
	input, err := json.Marshal(in)
	if err == nil && !task.IsName(name) {
		err = fmt.Errorf("%q cannot name a task", name)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := s.tasks[name]; known != nil {
		// After a repair the same task may refer to other blobs.
		if known.order == 0 {
			known.input = input
		}
		return &future[Out]{s, known}
	}
	fresh := &tracked{name: name, taskType: t.String(), input: input, done: make(chan struct{})}
	s.tasks[name] = fresh
	if entry := s.journal.Entry(name); err != nil || entry.Done {
		s.end(fresh, entry, err)
	} else {
		s.backlog = append(s.backlog, fresh)
		s.fillWindow()
	}
	return &future[Out]{s, fresh}
}

// wait returns the task's outcome once it is in the run folder.
func (f *future[Out]) wait(ctx context.Context) (out Out, err error) {
	select {
	case <-f.task.done:
	default:
		select {
		case <-f.task.done:
		case <-ctx.Done():
			return out, context.Cause(ctx)
		}
	}
	if f.task.err != nil {
		return out, f.task.err
	}
	err = json.Unmarshal(f.task.entry.Result.Value, &out)
	return out, err
}

// waitAny returns the index of the future that ended first.
func waitAny[Out any](ctx context.Context, futures []*future[Out]) (int, error) {
	s := futures[0].session
	for {
		s.mu.Lock()
		first, changed := -1, s.changed
		for i, f := range futures {
			if f.task.order > 0 && (first < 0 || f.task.order < futures[first].task.order) {
				first = i
			}
		}
		s.mu.Unlock()
		if first >= 0 {
			return first, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return 0, context.Cause(ctx)
		}
	}
}

// A stage is a batch of tasks with a progress bar.
type stage struct {
	name  string // the tasks are NAME-0, NAME-1 and so on
	title string
	// sizes, if set, is the work in each task, in unit.
	sizes []int64
	unit  string
	// largestFirst leaves the small tasks to fill the end of the stage, when slots would else be idle.
	largestFirst bool
}

// turns returns the indices of the stage's tasks, in the order in which they are queued.
func (st stage) turns(tasks int) []int {
	indices := make([]int, tasks)
	for i := range indices {
		indices[i] = i
	}
	if st.largestFirst {
		slices.SortStableFunc(indices, func(a, b int) int { return cmp.Compare(st.sizes[b], st.sizes[a]) })
	}
	return indices
}

func (st stage) taskName(i int) string { return fmt.Sprintf("%s-%d", st.name, i) }

// runAll runs a task for each input, and returns the outcomes in order or the first error.
func runAll[In, Out any](ctx context.Context, s *session, t task.Type[In, Out], st stage, ins []In) ([]Out, error) {
	outs := make([]Out, len(ins))
	tasks := make([]*tracked, len(ins))
	group, waiting := errgroup.WithContext(ctx)
	for _, i := range st.turns(len(ins)) {
		f := submit(s, t, st.taskName(i), ins[i])
		tasks[i] = f.task
		group.Go(func() (err error) {
			outs[i], err = f.wait(waiting)
			return err
		})
	}
	finished := make(chan error, 1)
	go func() { finished <- group.Wait() }()
	for {
		s.showStage(st, tasks)
		select {
		case err := <-finished:
			s.showStage(st, tasks)
			return outs, err
		case <-time.After(250 * time.Millisecond):
		}
	}
}

func (s *session) showStage(st stage, tasks []*tracked) {
	event := progress.Stage{Title: st.title}
	s.mu.Lock()
	for i, t := range tasks {
		size, advance := int64(1), int64(0)
		if st.sizes != nil {
			size, advance, event.Unit = st.sizes[i], t.advance, st.unit
		}
		if t.order > 0 && t.err == nil {
			advance = size
		}
		event.Total += size
		event.Done += min(advance, size)
	}
	s.mu.Unlock()
	s.show(event)
}

// recorded returns what the run folder has of a task: its outcome, or its last checkpoint.
func recorded[In, Out any](s *session, t task.Type[In, Out], name string) (Out, run.State) {
	return run.Recorded(s.journal, t, name)
}

// planned makes a decision once in the life of the run, and records it before anything can act on it.
func planned[T any](ctx context.Context, s *session, name string, decide func() (T, error)) (T, error) {
	if value, ok := run.Planned[T](s.journal, name); ok {
		return value, nil
	}
	value, err := decide()
	if err == nil {
		err = s.journal.Plan(ctx, name, value)
	}
	return value, err
}
