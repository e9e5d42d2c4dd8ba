package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/bayesq/bayesq/internal/base/machine"
	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/queue"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/files/store"
)

// An attempt is one run of a task. It implements plan.Attempt, which describes its exported methods.
type attempt struct {
	run     string // the id of the run
	worker  string
	grant   grant
	workdir string // if it is not the worker's
	number  int    // of this attempt at the task, from 1

	owner     *worker
	id        string
	delivery  *queue.Delivery
	envelope  task.Envelope
	store     store.Store
	audit     store.Audit
	uploads   uploads
	packs     sync.Map // by task.Source, the open files that each hold several inputs
	alive     context.Context
	abandon   context.CancelCauseFunc
	stopNews  chan struct{}
	stopAsked chan struct{} // holds a token once the plan wants the task to end early
	ran       bool          // the handler did not decline
	ended     time.Time     // when it gave up its slot

	resume *task.Result // the checkpoint to start from
	step   int          // the number of the last checkpoint

	mu       sync.Mutex     // guards the rest, against a handler's goroutines and keepAlive
	history  []task.Attempt // as of the claim; nil before it
	blobs    []task.Blob    // those of the checkpoint resumed from, then this attempt's own
	shared   int            // how many of them a checkpoint may refer to
	created  int
	temp     string
	reported time.Time
	phase    string
}

// slot returns the number of the first slot that the attempt holds, from 0.
func (a *attempt) slot() int { return a.grant.slots[0] }

// A blobWriter writes a blob under a name that no other attempt uses.
type blobWriter struct {
	*store.BlobWriter
	attempt *attempt
}

// Commit makes the blob appear, and returns the whole of it.
func (w blobWriter) Commit() (task.Blob, error) {
	blob, err := w.BlobWriter.Commit()
	if err == nil {
		w.attempt.mu.Lock()
		defer w.attempt.mu.Unlock()
		w.attempt.blobs = append(w.attempt.blobs, blob)
	}
	return blob, err
}

func (a *attempt) Create(label string) (plan.BlobWriter, error) {
	w, err := store.CreateBlob(a.alive, a.store, a.blobName(task.Scratch, label), store.Volatile)
	if err != nil {
		return nil, err
	}
	return &blobWriter{w, a}, nil
}

func (a *attempt) blobName(folder, name string) string {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.created++
	return task.BlobName(folder, a.envelope.ID.Name, fmt.Sprintf("%s-%d.%s", a.id, a.created, name))
}

func (a *attempt) Open(blob task.Blob) (io.ReadCloser, error) {
	if err := a.uploads.wait(); err != nil { // the blob may be among them
		return nil, err
	}
	return a.audit.Open(a.alive, a.store, blob)
}

func (a *attempt) Read(blob task.Blob) ([]byte, error) {
	if err := a.uploads.wait(); err != nil {
		return nil, err
	}
	return store.ReadBlob(a.alive, a.store, blob)
}

func (a *attempt) TempDir() (_ string, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.temp == "" {
		a.temp, err = os.MkdirTemp(a.owner.TempDir, "task-")
	}
	return a.temp, err
}

func (a *attempt) Restore(out any) error {
	if a.resume == nil {
		return nil
	}
	return json.Unmarshal(a.resume.Value, out)
}

func (a *attempt) Checkpoint(out any) error {
	packed, err := a.pack(out)
	if err != nil {
		return err
	}
	a.step++
	a.shared = len(a.blobs)
	owned := false
	_, err = a.updateOwn(func(r *task.Record, own *task.Attempt) bool {
		if owned = own == r.Running(); owned {
			r.Step, r.Checkpoint = a.step, packed
			own.Progressed, own.Ended = true, time.Now().UTC()
		}
		return owned
	})
	if err == nil && !owned {
		return errSuperseded
	}
	return err
}

func (a *attempt) pack(out any) (task.Packed[task.Result], error) {
	value, err := json.Marshal(out)
	if err == nil {
		err = a.uploads.wait()
	}
	if err != nil {
		return task.Packed[task.Result]{}, err
	}
	return task.Pack(task.Result{Value: value, Blobs: a.blobs}, a.owner.queue.InlineBytes(), func(data []byte) (task.Blob, error) {
		return store.WriteBlob(a.alive, a.store, a.blobName(task.Scratch, "json"), store.Volatile, store.Bytes(data))
	})
}

func (a *attempt) Report(chain progress.Chain, units int64) {
	if a.due(chain.Phase, chain.Done == chain.Total) {
		sent := chain
		sent.Worker = a.worker
		a.notify(task.Notice{Chain: &sent, Advance: units})
	}
}

func (a *attempt) Advance(units int64) {
	if a.due("", false) {
		a.notify(task.Notice{Advance: units})
	}
}

func (a *attempt) Send(value any) {
	if data, err := json.Marshal(value); err == nil {
		a.notify(task.Notice{Sent: data})
	}
}

func (a *attempt) StopAsked() <-chan struct{} { return a.stopAsked }

func (a *attempt) due(phase string, last bool) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !last && phase == a.phase && time.Since(a.reported) < 200*time.Millisecond {
		return false
	}
	a.phase, a.reported = phase, time.Now()
	return true
}

func (a *attempt) Slot() plan.Slot {
	w := a.owner
	slot := plan.Slot{Run: a.run, Worker: a.worker, Memory: w.Memory / int64(w.Slots) * int64(len(a.grant.slots)), WorkerMemory: w.Memory, Workdir: cmp.Or(a.workdir, w.Workdir)}
	if a.run == w.host.Run {
		slot.RunFolder = w.host.Folder
	}
	return slot
}

func (a *attempt) Cores() int {
	return max(1, min(a.owner.Cores, machine.Cores())/max(1, int(a.owner.running.Load())))
}

func (a *attempt) Reserve(ctx context.Context, least int64) (int64, func(), error) {
	bytes := min(least, a.owner.Memory)
	return bytes, func() { a.owner.room.budget.Release(bytes) }, a.owner.room.budget.Acquire(ctx, bytes)
}
