package coordinator

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/queue"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/files/store"
)

// A fanOut takes a plan's tasks to the queue, a window at a time, and their outcomes to the journal.
// It implements plan.Tasks.
type fanOut struct {
	link    *link
	blobs   *blobs
	journal *run.Journal
	resumed bool
	// abort ends the job, for a cause that is no one task's.
	abort func(error)

	// following ends when tasks should take a last look at the queue, and alive when that is over.
	following, alive        context.Context
	stopFollowing, stopLife context.CancelFunc
	followers               sync.WaitGroup

	// repairing keeps a repair from changing the journal under a task that is being recorded, and guards repairs.
	repairing sync.RWMutex
	repairs   map[string]int

	mu         sync.Mutex // guards the rest, and each task until it has ended
	tasks      map[string]*tracked
	backlog    []*tracked        // submitted, and not yet queued
	active     map[*tracked]bool // queued or running
	arriving   int               // how many of those have ended, and are being copied to the run folder
	lastQueued chan struct{}     // closed once the task that last left the backlog is queued
	ended      int
	changed    chan struct{} // closed and replaced when a task ends
	lastError  string
}

func newFanOut(l *link, b *blobs, journal *run.Journal, resumed bool, abort func(error)) *fanOut {
	o := &fanOut{
		link: l, blobs: b, journal: journal, resumed: resumed, abort: abort, repairs: map[string]int{},
		tasks: map[string]*tracked{}, active: map[*tracked]bool{}, changed: make(chan struct{}),
	}
	o.alive, o.stopLife = context.WithCancel(context.Background())
	o.following, o.stopFollowing = context.WithCancel(o.alive)
	return o
}

// lastLook bounds the wait for NATS once the job has ended.
const lastLook = 10 * time.Second

// drain queues no more tasks, and copies the last checkpoints of the others to the run folder.
// It reports whether NATS answered in time.
func (o *fanOut) drain() bool {
	o.mu.Lock()
	o.stopFollowing()
	o.mu.Unlock()
	if !o.link.queue.Healthy() {
		o.stopLife()
	}
	if o.link.cluster {
		defer time.AfterFunc(lastLook, o.stopLife).Stop()
	}
	o.followers.Wait()
	return o.alive.Err() == nil
}

func (o *fanOut) close() {
	o.stopLife()
	o.followers.Wait()
}

// Submit implements plan.Tasks.
func (o *fanOut) Submit(name, taskType string, in any) plan.Task {
	input, err := json.Marshal(in)
	if err == nil && !task.IsName(name) {
		err = fmt.Errorf("%q cannot name a task", name)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if known := o.tasks[name]; known != nil {
		// After a repair the same task may refer to other blobs.
		if known.order == 0 {
			known.input = input
		}
		return known
	}
	fresh := &tracked{owner: o, name: name, taskType: taskType, input: input, done: make(chan struct{})}
	o.tasks[name] = fresh
	if entry := o.journal.Entry(name); err != nil || entry.Done {
		o.end(fresh, entry, err)
	} else {
		o.backlog = append(o.backlog, fresh)
		o.fillWindow()
	}
	return fresh
}

// First implements plan.Tasks.
func (o *fanOut) First(ctx context.Context, tasks []plan.Task) (int, error) {
	for {
		o.mu.Lock()
		first, earliest, changed := -1, math.MaxInt, o.changed
		for i, t := range tasks {
			if order := t.(*tracked).order; order > 0 && order < earliest {
				first, earliest = i, order
			}
		}
		o.mu.Unlock()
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

// Workers implements plan.Tasks.
func (o *fanOut) Workers() (names []string) {
	o.link.mu.Lock()
	defer o.link.mu.Unlock()
	for _, w := range o.link.workers {
		names = append(names, w.Name)
	}
	return names
}

// A census says where a job's tasks stand.
type census struct {
	planned, done int
	// Of the active tasks, the waiting ones are those that no worker has taken or declined.
	active, running, waiting int
	declined, lastError      string
}

func (o *fanOut) census() census {
	o.mu.Lock()
	defer o.mu.Unlock()
	c := census{planned: len(o.tasks), done: len(o.tasks) - len(o.active) - len(o.backlog), active: len(o.active) - o.arriving, lastError: o.lastError}
	for t := range o.active {
		if t.running {
			c.running++
		} else if t.declined == "" && !t.arriving {
			c.waiting++
		}
		c.declined = max(c.declined, t.declined)
	}
	return c
}

// widen queues as many tasks as suit the workers of the last survey.
func (o *fanOut) widen() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.fillWindow()
}

// tracked is a submitted task. It implements plan.Task.
type tracked struct {
	owner          *fanOut
	name, taskType string
	input          json.RawMessage

	// markQueued lets the next task of the plan be queued.
	markQueued func()
	// news holds the latest word of the task from its workers.
	news     chan task.Notice
	running  bool
	arriving bool
	declined string
	advance  int64
	listener func(json.RawMessage)

	done  chan struct{}
	order int // in which it ended, from 1
	entry run.Entry
	err   error
}

func (t *tracked) Wait(ctx context.Context) (json.RawMessage, error) {
	select {
	case <-t.done: // an outcome that is there wins over a context that has ended
	default:
		select {
		case <-t.done:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	if t.err != nil {
		return nil, t.err
	}
	return t.entry.Result.Value, nil
}

func (t *tracked) Progress() (units int64, succeeded bool) {
	t.owner.mu.Lock()
	defer t.owner.mu.Unlock()
	return t.advance, t.order > 0 && t.err == nil
}

func (t *tracked) Listen(hear func(json.RawMessage)) {
	t.owner.mu.Lock()
	defer t.owner.mu.Unlock()
	t.listener = hear
}

func (t *tracked) AskToStop() {
	o := t.owner
	o.link.queue.Announce(queue.StopTask, task.ID{Run: o.link.folder.ID, Name: t.name, Generation: o.journal.Entry(t.name).Generation})
}

// fillWindow starts to follow tasks from the backlog. The caller holds the lock.
func (o *fanOut) fillWindow() {
	for window := o.link.window(); len(o.backlog) > 0 && len(o.active)-min(o.arriving, window) < window && o.following.Err() == nil; {
		t := o.backlog[0]
		o.backlog = o.backlog[1:]
		o.active[t], t.news = true, make(chan task.Notice, 1)
		previous, queued := o.lastQueued, make(chan struct{})
		o.lastQueued, t.markQueued = queued, sync.OnceFunc(func() { close(queued) })
		o.followers.Go(func() {
			// On a cluster, keeping the order of the plan would cost a synced write each.
			if previous != nil && !o.link.cluster {
				<-previous
			}
			entry, err := o.follow(t)
			t.markQueued()
			if errors.As(err, new(*plan.TaskError)) {
				o.noteError(t.name + ": " + err.Error())
			} else if err != nil && !errors.As(err, new(*store.DamageError)) && o.following.Err() == nil {
				o.abort(err)
			}
			o.mu.Lock()
			defer o.mu.Unlock()
			o.end(t, entry, err)
			o.fillWindow()
		})
	}
}

// noteArriving gives the place of a task that has ended to the next, so that no slot waits for a distant run folder.
func (o *fanOut) noteArriving(t *tracked) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !t.arriving {
		t.arriving = true
		o.arriving++
		o.fillWindow()
	}
}

// end wakes whoever waits for t. The caller holds the lock.
func (o *fanOut) end(t *tracked, entry run.Entry, err error) {
	o.ended++
	t.order, t.entry, t.err, t.input = o.ended, entry, err, nil
	delete(o.active, t)
	if t.arriving {
		o.arriving--
	}
	if errors.As(err, new(*store.DamageError)) {
		delete(o.tasks, t.name) // the next pass over the plan submits it afresh
	}
	close(t.done)
	close(o.changed)
	o.changed = make(chan struct{})
}

func (o *fanOut) noteError(text string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.lastError = text[:min(len(text), 2000)]
}

// hear passes on a worker's notice.
func (o *fanOut) hear(notice task.Notice) {
	o.mu.Lock()
	t := o.tasks[notice.ID.Name]
	if !o.active[t] {
		o.mu.Unlock()
		return
	}
	if notice.Sent != nil && t.listener != nil {
		t.listener(notice.Sent)
	} else if notice.Record == nil {
		t.advance = notice.Advance
	} else {
		select {
		case <-t.news:
		default:
		}
		t.news <- notice
	}
	o.mu.Unlock()
	if notice.Chain != nil {
		o.link.show(*notice.Chain)
	}
}
