package coordinator

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/version"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/queue"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/files/store"
)

// errAfresh asks for the next generation of a task.
var errAfresh = errors.New("the task must start afresh")

// maxRepairs bounds how often one thing is made again, so that a store that keeps damaging it ends the job.
const maxRepairs = 10

// follow sees a task through its generations until the run folder has its outcome.
func (o *fanOut) follow(t *tracked) (run.Entry, error) {
	for range maxRepairs {
		entry := o.journal.Entry(t.name)
		f := follower{fanOut: o, task: t, id: task.ID{Run: o.link.folder.ID, Name: t.name, Generation: entry.Generation}}
		if err := f.follow(o.alive); !errors.Is(err, errAfresh) {
			return o.journal.Entry(t.name), err
		}
		if err := f.withdraw(o.alive); err != nil {
			return entry, err
		}
	}
	return run.Entry{}, fmt.Errorf("the data of task %s was lost or corrupt %d times; check the store", t.name, maxRepairs)
}

// A follower watches one generation of a task.
type follower struct {
	*fanOut
	task *tracked
	id   task.ID
	// published is the input as it was last queued.
	published json.RawMessage
}

func (f *follower) follow(ctx context.Context) error {
	// Only a cluster can hold news from before this process.
	look := f.resumed && f.link.cluster
	if !look {
		if err := f.publish(ctx); err != nil {
			return err
		}
	}
	ticker := time.NewTicker(f.link.queue.Tick())
	defer ticker.Stop()
	for {
		var record task.Record
		last := false
		if !look {
			select {
			case notice := <-f.task.news:
				if notice.ID != f.id {
					continue
				}
				record = *notice.Record
			case <-ticker.C:
				look = true
			case <-f.following.Done():
				look, last = true, true
			}
		}
		var err error
		if look {
			if record, _, err = queue.Get[task.Record](ctx, f.link.queue, queue.TaskKey(f.id.String())); err != nil {
				return err
			}
		}
		if ended, err := f.absorb(ctx, record, last); ended || err != nil {
			return err
		}
		if last {
			return context.Canceled
		}
		// NATS refuses the copy of a task that it still has.
		if look {
			if err := f.publish(ctx); err != nil {
				return err
			}
		}
		look = false
	}
}

func (f *follower) publish(ctx context.Context) error {
	f.mu.Lock()
	f.published = f.task.input
	f.mu.Unlock()
	entry := f.journal.Entry(f.task.name)
	body, err := task.Pack(task.Body{Input: f.published, Attempts: entry.Attempts, Step: entry.Step, Checkpoint: entry.Result}, f.link.queue.InlineBytes(),
		func(data []byte) (task.Blob, error) { return f.blobs.Upload(ctx, f.task.name, data) })
	if err != nil {
		return err
	}
	data, err := json.Marshal(task.Envelope{
		ID: f.id, Protocol: task.Protocol, Release: version.Release(), Type: f.task.taskType, Store: f.link.storeLocation,
		Needs: f.link.needs, Body: body,
	})
	if err != nil {
		return err
	}
	defer f.task.markQueued()
	return f.link.queue.Publish(ctx, f.link.kind, f.id.String(), data)
}

// withdraw stops any worker that still runs this generation.
func (f *follower) withdraw(ctx context.Context) error {
	_, err := queue.Update(ctx, f.link.queue, queue.TaskKey(f.id.String()), func(r *task.Record, _ bool) bool {
		open := r.Outcome == nil
		r.Outcome = &task.Outcome{End: task.Withdrawn}
		return open
	})
	return err
}

// absorb copies what is new in a record to the run folder, and reports whether the task has ended.
func (f *follower) absorb(ctx context.Context, record task.Record, last bool) (ended bool, err error) {
	f.mu.Lock()
	f.task.running, f.task.declined = record.Running() != nil, record.Declined
	f.mu.Unlock()
	if record.Declined != "" && !f.link.cluster {
		return true, badinput.Errorf("%s", record.Declined) // no other worker will come
	}
	f.repairing.RLock()
	defer f.repairing.RUnlock()
	entry := f.journal.Entry(f.task.name)
	if entry.Generation != f.id.Generation {
		return true, errAfresh
	}
	entry.Type = f.task.taskType
	if len(record.Attempts) > 0 {
		entry.Attempts = record.Attempts
	}
	switch outcome := record.Outcome; {
	case outcome != nil && outcome.End == task.Done:
		f.noteArriving(f.task)
		return true, f.keep(ctx, entry, outcome.Result, 0, true)
	case outcome != nil:
		return true, f.retire(ctx, entry, *outcome)
	case record.Step > entry.Step:
		return false, f.keep(ctx, entry, record.Checkpoint, record.Step, false)
	case last && len(record.Attempts) > 0:
		return false, f.journal.Record(ctx, f.task.name, entry)
	}
	return false, nil
}

// keep copies an outcome or a checkpoint, and its kept blobs, to the run folder.
func (f *follower) keep(ctx context.Context, entry run.Entry, packed task.Packed[task.Result], step int, done bool) error {
	result, err := packed.Unpack(ctx, f.blobs.store)
	if err == nil && !f.link.storeIsFolder() {
		err = f.copyKept(ctx, result.Blobs, entry.Blobs())
	}
	if errors.As(err, new(*store.DamageError)) {
		f.noteDamage(err)
		entry.Generation++
		if err := f.journal.Record(ctx, f.task.name, entry); err != nil {
			return err
		}
		return errAfresh
	} else if err != nil {
		return err
	}
	entry.Result, entry.Step, entry.Done = &result, step, done
	return f.journal.Record(ctx, f.task.name, entry)
}

func (f *follower) copyKept(ctx context.Context, blobs, copied []task.Blob) error {
	have := make(map[task.Blob]bool, len(copied))
	for _, blob := range copied {
		have[blob] = true
	}
	wanted := slices.DeleteFunc(slices.Clone(blobs), func(blob task.Blob) bool { return !task.IsKept(blob) || have[blob] })
	for batch := range slices.Chunk(wanted, 8) { // each may hold a part of an upload in memory
		err := store.Each(batch, func(blob task.Blob) error {
			return store.Transfer(ctx, f.link.folder.Blobs(), blob.Name, f.blobs.store, blob)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// retire ends a generation that gave no result. Its checkpoint serves the next.
func (f *follower) retire(ctx context.Context, entry run.Entry, outcome task.Outcome) error {
	var err error
	switch damage := (&store.DamageError{Blob: outcome.Damaged, How: outcome.Error}); {
	case outcome.End == task.Withdrawn:
		err = errAfresh
	case outcome.End == task.Damaged:
		err = f.mend(ctx, &entry, damage)
	case outcome.Fatal:
		err = fmt.Errorf("task %s: %s. The same command resumes", f.task.name, outcome.Error)
	case outcome.BadInput:
		err = badinput.Wrap(&plan.TaskError{Task: f.task.name, Message: outcome.Error})
	default:
		err = &plan.TaskError{Task: f.task.name, Message: outcome.Error}
	}
	entry.Generation++
	if err := f.journal.Record(ctx, f.task.name, entry); err != nil {
		return err
	}
	return err
}

// mend returns errAfresh if the task can run again as it is, or the damage if the plan must be gone over.
func (f *follower) mend(ctx context.Context, entry *run.Entry, damage *store.DamageError) error {
	f.mu.Lock()
	replanned := !bytes.Equal(f.published, f.task.input)
	f.mu.Unlock()
	if replanned || f.restoreKept(ctx, damage.Blob) {
		return errAfresh
	}
	if task.Producer(damage.Blob) != f.task.name {
		return damage
	}
	f.noteDamage(damage)
	if refersTo(*entry, damage.Blob) {
		entry.Result, entry.Step = nil, 0
	}
	return errAfresh
}
