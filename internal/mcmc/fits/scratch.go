package fits

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/files/store"
)

// scratch holds the blobs of one fit: in memory up to a budget, and past that in a temporary file. Those of
// tasks that ran elsewhere are read through the attempt. Of store.Store it has only what reading draws takes.
type scratch struct {
	store.Store
	attempt plan.Attempt

	mu      sync.Mutex // guards the rest
	free    int64
	blobs   map[string]*io.SectionReader
	spill   *os.File
	spilled int64
}

func newScratch(a plan.Attempt) *scratch {
	return &scratch{attempt: a, free: a.Slot().Memory / 4, blobs: map[string]*io.SectionReader{}}
}

func (s *scratch) put(data []byte) (task.Blob, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	blob := task.Blob{Name: fmt.Sprint("in-place-", len(s.blobs))}
	_, _ = blob.Measurer().Write(data)
	return blob, s.hold(blob.Name, bytes.Clone(data))
}

// fetch brings a blob of a task that ran elsewhere.
func (s *scratch) fetch(blob task.Blob) error {
	data, err := s.attempt.Read(blob)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.hold(blob.Name, data)
}

// hold keeps data. The caller holds the lock.
func (s *scratch) hold(name string, data []byte) error {
	size := int64(len(data))
	if size <= s.free {
		s.blobs[name], s.free = io.NewSectionReader(bytes.NewReader(data), 0, size), s.free-size
		return nil
	}
	if err := s.write(data); err != nil {
		return &store.Error{Op: "write", Where: "a temporary file", Err: err}
	}
	s.blobs[name], s.spilled = io.NewSectionReader(s.spill, s.spilled, size), s.spilled+size
	return nil
}

func (s *scratch) write(data []byte) error {
	if s.spill == nil {
		dir, err := s.attempt.TempDir()
		if err != nil {
			return err
		}
		if s.spill, err = os.CreateTemp(dir, "draws"); err != nil {
			return err
		}
	}
	_, err := s.spill.Write(data)
	return err
}

func (s *scratch) read(blob task.Blob) ([]byte, error) {
	if _, ok := s.find(blob.Name); !ok {
		return s.attempt.Read(blob)
	}
	return store.ReadBlob(context.Background(), s, blob)
}

func (s *scratch) find(name string) (*io.SectionReader, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	blob, ok := s.blobs[name]
	return blob, ok
}

func (s *scratch) Open(_ context.Context, name string, offset, size int64) (io.ReadCloser, error) {
	blob, ok := s.find(name)
	if !ok {
		return nil, os.ErrNotExist
	}
	return io.NopCloser(io.NewSectionReader(blob, offset, size)), nil
}

func (s *scratch) Size(_ context.Context, name string) (int64, error) {
	blob, ok := s.find(name)
	if !ok {
		return 0, os.ErrNotExist
	}
	return blob.Size(), nil
}

func (s *scratch) close() error {
	if s.spill == nil {
		return nil
	}
	return errors.Join(s.spill.Close(), os.Remove(s.spill.Name()))
}
