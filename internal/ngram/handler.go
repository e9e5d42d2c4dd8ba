package ngram

import (
	"context"
	"errors"
	"io"

	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/ngram/estimate"
)

func estimateNGrams(ctx context.Context, a plan.Attempt, in estimateIn) (estimate.Outcome, error) {
	// A task that needs more than a slot's share waits for others, so that many cores do not overrun a small budget.
	memory, release, err := a.Reserve(ctx, max(a.Slot().Memory, in.Task.MinMemory()))
	if err != nil {
		return estimate.Outcome{}, err
	}
	defer release()

	var writers []plan.BlobWriter
	defer func() {
		for _, w := range writers {
			w.Abort()
		}
	}()
	return estimate.Env{
		Create: func(label string) (estimate.BlobWriter, error) {
			w, err := a.Create(label)
			if err == nil {
				writers = append(writers, w)
			}
			return w, err
		},
		Open:      a.Open,
		OpenInput: func(name string) (store.File, error) { return &blockFile{attempt: a, blocks: in.Inputs[name]}, nil },
		Advance:   a.Advance,
		TempDir:   a.TempDir,
		Memory:    memory,
	}.Run(ctx, in.Task)
}

// A blockFile is a user's file, whose blocks are opened as they are read. It serves one goroutine.
type blockFile struct {
	attempt plan.Attempt
	blocks  []task.Source
	current int
	open    store.File
}

func (f *blockFile) Size() (size int64) {
	for _, block := range f.blocks {
		size += block.Size
	}
	return size
}

// ReadAt fills p from as many blocks as it takes.
func (f *blockFile) ReadAt(p []byte, offset int64) (n int, err error) {
	for i, block := range f.blocks {
		if n == len(p) {
			break
		}
		if offset >= block.Size {
			offset -= block.Size
			continue
		}
		if err := f.turnTo(i); err != nil {
			return n, err
		}
		want := int(min(int64(len(p)-n), block.Size-offset))
		read, err := f.open.ReadAt(p[n:n+want], offset)
		n, offset = n+read, 0
		if read < want {
			if errors.Is(err, io.EOF) {
				err = errors.New("an input file became shorter while it was read")
			}
			return n, err
		}
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (f *blockFile) turnTo(block int) (err error) {
	if f.open != nil && f.current == block {
		return nil
	}
	if err := f.Close(); err != nil {
		return err
	}
	f.current = block
	f.open, err = f.attempt.OpenSource(f.blocks[block])
	return err
}

func (f *blockFile) Close() error {
	open := f.open
	f.open = nil
	if open == nil {
		return nil
	}
	return open.Close()
}
