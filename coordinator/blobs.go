package coordinator

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/files/store"
)

// storeOf returns where the coordinator reads a blob: kept ones come from the run folder.
func (s *session) storeOf(blob task.Blob) store.Store {
	if task.IsKept(blob) {
		return s.folder.Blobs()
	}
	return s.store
}

func (s *session) read(ctx context.Context, blob task.Blob) ([]byte, error) {
	return store.ReadBlob(ctx, s.storeOf(blob), blob)
}

// publish makes a blob a file of the run folder.
func (s *session) publish(ctx context.Context, blob task.Blob, name string) error {
	return s.folder.Adopt(ctx, name, s.storeOf(blob), blob)
}

// release deletes scratch blobs early. One that turns out to be needed is computed again.
func (s *session) release(ctx context.Context, blobs ...task.Blob) {
	deleted := map[string]bool{"": true}
	for _, blob := range blobs {
		if !deleted[blob.Name] && !task.IsKept(blob) {
			deleted[blob.Name] = true
			_ = s.store.Delete(ctx, blob.Name) // what stays goes with the job
		}
	}
}

// upload puts data in the store for workers to read, unless it is there.
func (s *session) upload(ctx context.Context, name string, data []byte) (task.Blob, error) {
	var blob task.Blob
	_, _ = blob.Measurer().Write(data)
	return s.uploadMeasured(ctx, name, blob, store.Bytes(data))
}

// uploadMeasured names a blob after its checksum, so that a resumed run finds it again.
func (s *session) uploadMeasured(ctx context.Context, name string, blob task.Blob, fill func(io.Writer) error) (task.Blob, error) {
	blob.Name = fmt.Sprintf("%s%s.%d-%08x", task.Uploads, name, blob.Size, blob.Sum)
	if size, err := s.store.Size(ctx, blob.Name); err == nil && size == blob.Size {
		return blob, nil
	}
	return blob, store.Write(ctx, s.store, blob.Name, store.Volatile, fill)
}

// uploadFrom is upload for data that is streamed, and so is written once by each process.
func (s *session) uploadFrom(ctx context.Context, name string, fill func(io.Writer) error) (task.Blob, error) {
	return s.uploadOnce(name, func() (task.Blob, error) {
		return store.WriteBlob(ctx, s.store, task.Uploads+name+"."+strings.ToLower(rand.Text()[:10]), store.Volatile, fill)
	})
}

func (s *session) uploadOnce(key string, upload func() (task.Blob, error)) (task.Blob, error) {
	s.mu.Lock()
	blob, ok := s.uploads[key]
	s.mu.Unlock()
	if ok {
		return blob, nil
	}
	blob, err := upload()
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.uploads[key] = blob
	}
	return blob, err
}

// share gives workers a range of a user's file: by its path if they may all read it, else by uploading it.
func (s *session) share(ctx context.Context, path string, offset, size int64) (task.Source, error) {
	canonical, err := store.Canonical(path)
	if err != nil {
		return task.Source{}, err
	}
	f, err := store.OpenFile(ctx, canonical)
	if err != nil {
		return task.Source{}, err
	}
	defer f.Close()
	if s.everyWorkerReads(canonical) {
		return task.Source{Path: canonical, FileSize: f.Size(), Offset: offset, Size: size}, nil
	}
	copyRange := func(w io.Writer) error {
		_, err := io.CopyBuffer(struct{ io.Writer }{w}, io.NewSectionReader(f, offset, size), make([]byte, min(size+1, 8<<20)))
		return err
	}
	key := fmt.Sprintf("file-%s-%d-%d", store.Fingerprint([]byte(canonical)), offset, size)
	blob, err := s.uploadOnce(key, func() (task.Blob, error) {
		var measured task.Blob
		if err := copyRange(measured.Measurer()); err != nil {
			return measured, err
		}
		return s.uploadMeasured(ctx, key, measured, copyRange)
	})
	return task.Source{Size: size, Blob: blob}, err
}

func (s *session) everyWorkerReads(path string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ownSlots > 0 && !s.readable.Covers(path) {
		return false
	}
	return !s.cluster || len(s.workers) > 0 &&
		!slices.ContainsFunc(s.workers, func(w task.Worker) bool { return !store.AllowList(w.AllowRead).Covers(path) })
}
