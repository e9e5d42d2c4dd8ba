package worker

import (
	"bytes"
	"errors"
	"os"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/files/store"
)

// A blob of up to smallBlob bytes is uploaded while the task goes on, or its slot takes the next,
// so that a distant store does not keep slots waiting. An attempt has at most mostUploads under way.
const smallBlob, mostUploads = 1 << 20, 8

// uploads are those that Put has not waited for.
type uploads struct {
	mu    sync.Mutex // guards group, to which nothing may be added during a wait
	group errgroup.Group
	limit sync.Once
}

func (u *uploads) start(upload func() error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.limit.Do(func() { u.group.SetLimit(mostUploads) })
	u.group.Go(upload)
}

// wait returns the first error of any upload so far.
func (u *uploads) wait() error {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.group.Wait()
}

func (a *attempt) Put(name string, data []byte) (task.Blob, error) {
	return a.putIn(task.Scratch, name, store.Volatile, data)
}

func (a *attempt) PutKept(name string, data []byte) (task.Blob, error) {
	return a.putIn(task.Kept, name, store.Durable, data)
}

func (a *attempt) putIn(folder, name string, d store.Durability, data []byte) (task.Blob, error) {
	blob := task.Blob{Name: a.blobName(folder, name)}
	_, _ = blob.Measurer().Write(data)
	isSmall := len(data) <= smallBlob
	if isSmall {
		data = bytes.Clone(data) // the caller may use its buffer again
	}
	upload := func() error { return store.Write(a.alive, a.store, blob.Name, d, store.Bytes(data)) }
	if isSmall {
		a.uploads.start(upload)
	} else if err := upload(); err != nil {
		return task.Blob{}, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.blobs = append(a.blobs, blob)
	return blob, nil
}

func (a *attempt) OpenSource(source task.Source) (store.File, error) {
	whole := task.Source{Path: source.Path, FileSize: source.FileSize, Blob: source.Blob}
	if pack, ok := a.packs.Load(whole); ok {
		return store.Section(store.LeftOpen(pack.(store.File)), source.Offset, source.Size), nil
	}
	open := a.fetch
	if source.Blob.IsZero() {
		open = a.openAllowed
	}
	f, err := open(source)
	if err != nil {
		return nil, err
	}
	// The rest of the file is other inputs, which the task is likely to read next.
	if source.Size < f.Size() {
		if _, raced := a.packs.LoadOrStore(whole, f); !raced {
			f = store.LeftOpen(f)
		}
	}
	return store.Section(f, source.Offset, source.Size), nil
}

func (a *attempt) closePacks() {
	for _, pack := range a.packs.Range {
		_ = pack.(store.File).Close() // it was only read
	}
}

// fetch copies an upload to the attempt's temporary folder.
func (a *attempt) fetch(source task.Source) (store.File, error) {
	dir, err := a.TempDir()
	if err := errors.Join(err, a.uploads.wait()); err != nil {
		return nil, err
	}
	f, err := os.CreateTemp(dir, "source")
	if err != nil {
		return nil, err
	}
	if err := store.CopyBlob(a.alive, f, a.store, source.Blob); err != nil {
		_ = f.Close()
		return nil, err
	}
	return store.FromOS(f)
}

func (a *attempt) openAllowed(source task.Source) (store.File, error) {
	f, err := a.owner.readable.Open(a.alive, source.Path)
	if err != nil {
		return nil, plan.Refuse("it cannot read the job's input: %w", err)
	}
	if f.Size() != source.FileSize {
		_ = f.Close()
		return nil, plan.Refuse("its %s has %d bytes, and the job's has %d", source.Path, f.Size(), source.FileSize)
	}
	return f, nil
}
