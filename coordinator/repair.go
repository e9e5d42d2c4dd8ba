package coordinator

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/files/store"
)

// repair arranges for a damaged blob to be made again on the next pass over the plan.
// The report may be stale, so it looks for itself first.
func (o *fanOut) repair(ctx context.Context, damage *store.DamageError) error {
	o.repairing.Lock()
	defer o.repairing.Unlock()
	blob, name := damage.Blob, task.Producer(damage.Blob)
	// Each task in flight may report the same damage.
	o.repairs[name]++
	if o.repairs[name] > maxRepairs*o.link.window() {
		return fmt.Errorf("%w, however often it is made again; check the store", damage)
	}
	entry := o.journal.Entry(name)
	isUpload := strings.HasPrefix(blob.Name, task.Uploads)
	if !isUpload && !refersTo(entry, blob) || o.restoreKept(ctx, blob) {
		return nil
	}
	if err := store.Verify(ctx, o.blobs.storeOf(blob), blob); !errors.As(err, new(*store.DamageError)) {
		return err
	}
	o.noteDamage(damage)
	if isUpload {
		return o.blobs.forgetUpload(ctx, blob)
	}
	if err := o.invalidate(ctx, name); err != nil || task.IsKept(blob) {
		return err
	}
	return o.invalidateMissing(ctx, entry.Type)
}

func (o *fanOut) noteDamage(damage error) {
	o.link.show(progress.Note(fmt.Sprintf("%v, so it is being made again.", damage)))
	o.noteError(damage.Error())
}

func refersTo(entry run.Entry, blob task.Blob) bool {
	return slices.ContainsFunc(entry.Blobs(), func(b task.Blob) bool { return b.Name == blob.Name })
}

// restoreKept mends the store's copy of a kept blob from the run folder's, or the other way round.
func (o *fanOut) restoreKept(ctx context.Context, blob task.Blob) bool {
	if !task.IsKept(blob) || o.link.storeIsFolder() {
		return false
	}
	for _, whole := range o.journal.Entry(task.Producer(blob)).Blobs() {
		if whole.Name == blob.Name {
			return store.Transfer(ctx, o.blobs.store, whole.Name, o.link.folder.Blobs(), whole) == nil ||
				store.Transfer(ctx, o.link.folder.Blobs(), whole.Name, o.blobs.store, whole) == nil
		}
	}
	return false
}

// invalidate drops the outcome or checkpoint of a task, and raises its generation.
func (o *fanOut) invalidate(ctx context.Context, name string) error {
	old := o.journal.Entry(name)
	if err := o.journal.Record(ctx, name, run.Entry{Type: old.Type, Generation: old.Generation + 1, Attempts: old.Attempts}); err != nil {
		return err
	}
	o.mu.Lock()
	t := o.tasks[name]
	o.mu.Unlock()
	if t != nil && old.Done {
		<-t.done // its follower has recorded the outcome, so it is about to end
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if t != nil && t.order > 0 {
		delete(o.tasks, name)
	}
	return nil
}

// invalidateMissing invalidates the tasks of a type whose output is gone, so that
// a store that has lost everything is refilled a stage at a time, not a task at a time.
func (o *fanOut) invalidateMissing(ctx context.Context, taskType string) error {
	for _, name := range o.journal.Names() {
		entry := o.journal.Entry(name)
		if entry.Type != taskType || !entry.Done {
			continue
		}
		missing := slices.ContainsFunc(entry.Blobs(), func(blob task.Blob) bool {
			_, err := o.blobs.storeOf(blob).Size(ctx, blob.Name)
			return errors.Is(err, fs.ErrNotExist)
		})
		if missing {
			if err := o.invalidate(ctx, name); err != nil {
				return err
			}
		}
	}
	return nil
}
