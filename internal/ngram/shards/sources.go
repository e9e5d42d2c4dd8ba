package shards

import (
	"bufio"
	"cmp"
	"errors"
	"io"

	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/files/store"
)

// Sources is a task's way to each input that it names: the whole file, or its consecutive blocks. A source with
// neither path nor blob is a range of the input packName, so that a task of many small files says only once where that is.
type Sources map[string][]task.Source

// Open opens an input on a worker.
func (s Sources) Open(a plan.Attempt, name string) store.File {
	blocks := s[name]
	if len(blocks) == 1 && blocks[0].Path == "" && blocks[0].Blob.IsZero() {
		blocks = span{blocks[0].Offset, blocks[0].Size}.within(s[packName])
	}
	return &blockFile{attempt: a, blocks: blocks}
}

// Size returns the size of an input.
func (s Sources) Size(name string) int64 { return (&blockFile{blocks: s[name]}).Size() }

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

// WriteBlob makes a blob of what fill writes.
func WriteBlob(a plan.Attempt, label string, fill func(io.Writer) error) (task.Blob, error) {
	blob, err := a.Create(label)
	if err != nil {
		return task.Blob{}, err
	}
	defer blob.Abort()
	w := bufio.NewWriterSize(blob, 64<<10)
	if err := cmp.Or(fill(w), w.Flush()); err != nil {
		return task.Blob{}, err
	}
	return blob.Commit()
}
