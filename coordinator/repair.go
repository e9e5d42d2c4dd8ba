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
func (s *session) repair(ctx context.Context, damage *store.DamageError) error {
	s.repairing.Lock()
	defer s.repairing.Unlock()
	blob, name := damage.Blob, task.Producer(damage.Blob)
	s.mu.Lock()
	inFlight := s.window()
	s.mu.Unlock()
	// Each task in flight may report the same damage.
	if s.repairs[name]++; s.repairs[name] > maxRepairs*inFlight {
		return fmt.Errorf("%w, however often it is made again; check the store", damage)
	}
	entry := s.journal.Entry(name)
	isUpload := strings.HasPrefix(blob.Name, task.Uploads)
	if !isUpload && !refersTo(entry, blob) || s.restoreKept(ctx, blob) {
		return nil
	}
	if err := store.Verify(ctx, s.storeOf(blob), blob); !errors.As(err, new(*store.DamageError)) {
		return err
	}
	s.noteDamage(damage)
	if isUpload {
		s.mu.Lock()
		clear(s.uploads)
		s.mu.Unlock()
		return s.store.Delete(ctx, blob.Name)
	}
	if err := s.invalidate(ctx, name); err != nil || task.IsKept(blob) {
		return err
	}
	return s.invalidateMissing(ctx, entry.Type)
}

func (s *session) noteDamage(damage error) {
	s.show(progress.Note(fmt.Sprintf("%v, so it is being made again.", damage)))
	s.noteError(damage.Error())
}

func refersTo(entry run.Entry, blob task.Blob) bool {
	return slices.ContainsFunc(entry.Blobs(), func(b task.Blob) bool { return b.Name == blob.Name })
}

// restoreKept mends the store's copy of a kept blob from the run folder's, or the other way round.
func (s *session) restoreKept(ctx context.Context, blob task.Blob) bool {
	if !task.IsKept(blob) || s.storeIsFolder() {
		return false
	}
	for _, whole := range s.journal.Entry(task.Producer(blob)).Blobs() {
		if whole.Name == blob.Name {
			return store.Transfer(ctx, s.store, whole.Name, s.folder.Blobs(), whole) == nil ||
				store.Transfer(ctx, s.folder.Blobs(), whole.Name, s.store, whole) == nil
		}
	}
	return false
}

// invalidate drops the outcome or checkpoint of a task, and raises its generation.
func (s *session) invalidate(ctx context.Context, name string) error {
	old := s.journal.Entry(name)
	if err := s.journal.Record(ctx, name, run.Entry{Type: old.Type, Generation: old.Generation + 1, Attempts: old.Attempts}); err != nil {
		return err
	}
	s.mu.Lock()
	t := s.tasks[name]
	s.mu.Unlock()
	if t != nil && old.Done {
		<-t.done // its follower has recorded the outcome, so it is about to end
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if t != nil && t.order > 0 {
		delete(s.tasks, name)
	}
	return nil
}

// invalidateMissing invalidates the tasks of a type whose output is gone, so that
// a store that has lost everything is refilled a stage at a time, not a task at a time.
func (s *session) invalidateMissing(ctx context.Context, taskType string) error {
	for _, name := range s.journal.Names() {
		entry := s.journal.Entry(name)
		if entry.Type != taskType || !entry.Done {
			continue
		}
		missing := slices.ContainsFunc(entry.Blobs(), func(blob task.Blob) bool {
			_, err := s.storeOf(blob).Size(ctx, blob.Name)
			return errors.Is(err, fs.ErrNotExist)
		})
		if missing {
			if err := s.invalidate(ctx, name); err != nil {
				return err
			}
		}
	}
	return nil
}
