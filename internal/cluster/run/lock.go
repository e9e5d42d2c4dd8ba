package run

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/files/store"
)

// S3 has no locks, so its holder rewrites a file every renewal, and a file that
// stays the same for a lease was left by a process that died.
const (
	renewal = 2 * time.Second
	lease   = 5 * renewal
)

// Lock makes this process the only writer of the folder until unlock is called or it dies.
func (f *Folder) Lock(ctx context.Context) (unlock func(), err error) {
	if f.IsLocal() {
		unlock, err = f.lockLocal()
	} else {
		unlock, err = f.lockRemote(ctx)
	}
	if err != nil {
		return nil, err
	}
	// The last holder may have begun or cleared the run since the folder was opened.
	err = f.readIdentity(ctx)
	if err == nil {
		err = f.fetchBlobsOfCopy(ctx)
	}
	if err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

func (f *Folder) inUse() error {
	return badinput.Errorf("another bayesq is running in %s; wait for it, or choose another --out", f.Location)
}

func (f *Folder) checkHeld() error {
	if f.ousted.Load() {
		return fmt.Errorf("another bayesq has taken over %s", f.Location)
	}
	return nil
}

func (f *Folder) lockLocal() (func(), error) {
	if err := os.MkdirAll(f.Path(stateDir), 0o777); err != nil {
		return nil, badinput.Errorf("cannot make the run folder: %w", err)
	}
	lock := flock.New(f.Path(lockFile), flock.SetPermissions(0o666))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock %s: %w", f.Location, err)
	}
	if !locked {
		return nil, f.inUse()
	}
	f.sweep()
	return func() { _ = lock.Unlock() }, nil
}

func (f *Folder) lockRemote(ctx context.Context) (func(), error) {
	if err := f.awaitLapse(ctx); err != nil {
		return nil, err
	}
	owner := rand.Text()
	if err := f.renew(ctx, owner); err != nil {
		return nil, badinput.Errorf("cannot make the run folder: %w", err)
	}
	held, release := context.WithCancel(context.WithoutCancel(ctx))
	released := make(chan struct{})
	go func() {
		defer close(released)
		for pause(held, renewal) == nil {
			// Of two processes that start at once, the one whose write was overwritten stops here.
			if text, err := f.readLock(held); err == nil && !strings.HasPrefix(text, owner) {
				f.ousted.Store(true)
				return
			}
			_ = f.renew(held, owner) // a missed renewal is made up by the next
		}
	}()
	return func() {
		release()
		<-released
		if !f.ousted.Load() {
			_ = f.files.Delete(context.WithoutCancel(ctx), lockFile)
		}
	}, nil
}

func (f *Folder) awaitLapse(ctx context.Context) error {
	first, err := f.readLock(ctx)
	for text, since := first, time.Now(); err == nil && text != "" && time.Since(since) < lease; text, err = f.readLock(ctx) {
		if text != first {
			return f.inUse()
		}
		if err := pause(ctx, renewal/4); err != nil {
			return err
		}
	}
	return err
}

func (f *Folder) readLock(ctx context.Context) (string, error) {
	data, err := f.ReadFile(ctx, lockFile)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(data), err
}

func (f *Folder) renew(ctx context.Context, owner string) error {
	text := owner + " " + time.Now().UTC().Format(time.RFC3339Nano)
	return store.Write(ctx, f.files, lockFile, store.Durable, store.Bytes([]byte(text)))
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// sweep removes what a killed coordinator left half written in a local folder. A file is marked as ours before it is begun.
func (f *Folder) sweep() {
	names, _ := f.Written(context.Background()) // what stays does no harm
	folders := map[string]bool{".": true}
	for _, name := range names {
		folders[path.Dir(name)] = true
	}
	for folder := range folders {
		f.files.(store.Dir).Sweep(folder)
	}
}
