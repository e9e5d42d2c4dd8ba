package coordinator

import (
	"bytes"
	"context"
	"errors"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/files/store"
)

// relay is a script in which the coordinator uploads a word, "make" writes it twice, and "use" reads that.
// The plan calls harm between the two tasks, with the upload and the blob that was made.
func relay(t *testing.T, kept bool, harm func(r *plan.Run, upload, made task.Blob)) *script {
	s := newScript(t)
	s.task = func(_ context.Context, a plan.Attempt, in step) (out step, err error) {
		data, err := a.Read(in.Blob)
		switch {
		case err != nil:
		case in.Name == "use":
			_, err = a.Read(in.Source.Blob)
			out.Name = string(data)
		case kept:
			out.Blob, err = a.PutKept("twice", append(data, data...))
		default:
			out.Blob, err = a.Put("twice", append(data, data...))
		}
		return out, err
	}
	s.plan = func(ctx context.Context, r *plan.Run) error {
		upload, err := r.UploadFrom(ctx, "word", store.Bytes([]byte("tom")))
		if err != nil {
			return err
		}
		made, err := s.submit(r, "make", step{Blob: upload}).Wait(ctx)
		if err != nil {
			return err
		}
		harm(r, upload, made.Blob)
		used, err := s.submit(r, "use", step{Blob: made.Blob, Source: task.Source{Blob: upload}}).Wait(ctx)
		if err == nil && used.Name != "tomtom" {
			t.Errorf("the second task read %q", used.Name)
		}
		return err
	}
	return s
}

func corrupt(t *testing.T, r *plan.Run, blob task.Blob) {
	path := r.Blobs.(*blobs).store.Locate(blob.Name)
	require(t, errors.Join(os.Remove(path), os.WriteFile(path, bytes.Repeat([]byte("x"), int(blob.Size)), 0o600)))
}

func TestDamageIsMendedAtTheLeastCost(t *testing.T) {
	for name, c := range map[string]struct {
		kept     bool
		harm     func(t *testing.T, r *plan.Run, upload, made task.Blob)
		wantMake int
	}{
		"a corrupt blob is made again":          {false, func(t *testing.T, r *plan.Run, _, made task.Blob) { corrupt(t, r, made) }, 2},
		"a released blob is made again":         {false, func(t *testing.T, r *plan.Run, _, made task.Blob) { r.Release(t.Context(), made) }, 2},
		"a kept blob comes from the run folder": {true, func(t *testing.T, r *plan.Run, _, made task.Blob) { corrupt(t, r, made) }, 1},
		"an upload is sent again":               {false, func(t *testing.T, r *plan.Run, upload, _ task.Blob) { corrupt(t, r, upload) }, 1},
	} {
		t.Run(name, func(t *testing.T) {
			var once sync.Once
			s := relay(t, c.kept, func(r *plan.Run, upload, made task.Blob) { once.Do(func() { c.harm(t, r, upload, made) }) })
			s.options.Store = t.TempDir()
			require(t, s.execute(t.Context()))
			s.wantRuns(map[string]int{"make": c.wantMake, "use": 2})
			if left, _ := os.ReadDir(s.options.Store); len(left) > 0 {
				t.Errorf("the store still has %v", left)
			}
		})
	}
}

func TestAStoreThatKeepsDamagingEndsTheJob(t *testing.T) {
	s := relay(t, false, func(r *plan.Run, _, made task.Blob) { corrupt(t, r, made) })
	s.options.Workers = 1
	requireError(t, s.execute(t.Context()), "check the store")
}

func TestACheckpointWhoseBlobIsLostIsDropped(t *testing.T) {
	s := newScript(t)
	var lost task.Blob
	s.task = func(_ context.Context, a plan.Attempt, _ step) (out step, err error) {
		if err := a.Restore(&out); err != nil {
			return out, err
		}
		switch {
		case !out.Blob.IsZero():
			_, err = a.Read(out.Blob)
		case lost.IsZero():
			out.Blob, err = a.Put("state", []byte("so far"))
			lost = out.Blob
			err = errors.Join(err, a.Checkpoint(out), errCheckpointed(t, s))
		}
		return out, err
	}
	s.plan = func(ctx context.Context, r *plan.Run) error {
		r.Release(ctx, lost)
		_, err := s.submit(r, "long", step{}).Wait(ctx)
		return err
	}
	requireError(t, s.execute(t.Context()), "stop here")
	require(t, s.execute(t.Context()))
	s.wantRuns(map[string]int{"long": 3})
}

// errCheckpointed waits until the journal has a checkpoint of the task "long", and returns an error with which to fail it.
func errCheckpointed(t *testing.T, s *script) error {
	folder, err := run.Open(t.Context(), s.options.Out)
	for err == nil {
		var journal *run.Journal
		if journal, err = folder.Journal(t.Context()); err == nil && journal.Entry("long").Step > 0 {
			return errors.New("stop here")
		}
		time.Sleep(time.Millisecond)
	}
	return err
}
