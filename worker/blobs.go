package worker

import (
	"bytes"
	"errors"
	"os"
	"sync"

	"golang.org/x/sync/errgroup"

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

// fetch returns the path of a copy of a blob. Many small inputs may share one, so it is fetched only once.
func (a *attempt) fetch(blob task.Blob) (string, error) {
	if path, ok := a.fetched.Load(blob); ok {
		return path.(string), nil
	}
	dir, err := a.TempDir()
	if err := errors.Join(err, a.uploads.wait()); err != nil {
		return "", err
	}
	f, err := os.CreateTemp(dir, "source")
	if err != nil {
		return "", err
	}
	if err := errors.Join(store.CopyBlob(a.alive, f, a.store, blob), f.Close()); err != nil {
		return "", err
	}
	a.fetched.Store(blob, f.Name())
	return f.Name(), nil
}
