package run

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"time"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/files/store"
)

// Lock makes this process the only writer of the folder until unlock is called or it dies.
// In S3, writes fail with store.ErrOusted if it stalls for so long that another takes over.
func (f *Folder) Lock(ctx context.Context) (unlock func(), err error) { return f.lock(ctx, 0) }

// LockWithin is Lock for a short change by hand. It waits its turn for so long, and refuses
// a run that was detached, since fetching that would undo the change.
func (f *Folder) LockWithin(ctx context.Context, wait time.Duration) (unlock func(), err error) {
	if h, detached, _ := f.Handover(ctx); detached {
		return nil, badinput.Errorf("the run in %s was detached; bring it back with %s first", f.Location, f.fetchCommand(h))
	}
	return f.lock(ctx, wait)
}

func (f *Folder) lock(ctx context.Context, wait time.Duration) (unlock func(), err error) {
	if f.IsLocal() {
		if err := os.MkdirAll(f.Path(stateDir), 0o777); err != nil {
			return nil, badinput.Errorf("cannot make the run folder: %w", err)
		}
	}
	deadline := time.Now().Add(wait)
	held, unlock, err := store.Hold(ctx, f.files, lockFile)
	for errors.Is(err, store.ErrHeld) && time.Now().Before(deadline) && ctx.Err() == nil {
		time.Sleep(20 * time.Millisecond)
		held, unlock, err = store.Hold(ctx, f.files, lockFile)
	}
	switch {
	case errors.Is(err, store.ErrHeld):
		return nil, badinput.Errorf("another bayesq is running in %s; wait for it, or choose another --out", f.Location)
	case err != nil && f.IsLocal():
		return nil, fmt.Errorf("lock %s: %w", f.Location, err)
	case err != nil:
		return nil, badinput.Errorf("cannot make the run folder: %w", err)
	}
	f.files = held
	f.written.Clear()
	if dir, ok := held.(store.Dir); ok {
		f.sweep(ctx, dir)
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

// sweep removes what a killed coordinator left half written in the folders that hold files of ours.
func (f *Folder) sweep(ctx context.Context, dir store.Dir) {
	names, _ := f.Written(ctx) // what stays does no harm
	folders := map[string]bool{".": true}
	for _, name := range names {
		folders[path.Dir(name)] = true
	}
	for folder := range folders {
		dir.Sweep(folder)
	}
}
