package machine

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	tempPrefix = "bayesq-"
	// tempLock is locked for as long as the folder's process lives.
	tempLock = "in-use.lock"
)

// TempDir makes a folder for a process's temporary files, under parent or else the system's.
// A killed process cannot call remove, so one that lasts clears up after the dead.
func TempDir(parent string) (dir string, remove func(), err error) {
	if parent != "" {
		err = os.MkdirAll(parent, 0o777)
	}
	if err == nil {
		dir, err = os.MkdirTemp(parent, tempPrefix)
	}
	if err != nil {
		return "", nil, fmt.Errorf("%w; choose another --temp-dir", err)
	}
	lock := flock.New(filepath.Join(dir, tempLock))
	if locked, _ := lock.TryLock(); !locked {
		_ = os.Remove(lock.Path()) // where there are no locks, nothing is swept
	}
	sweeper := time.AfterFunc(time.Second, func() { sweep(filepath.Dir(dir), time.Now()) })
	return dir, func() {
		sweeper.Stop()
		_ = lock.Close()
		_ = os.RemoveAll(dir)
	}, nil
}

func sweep(parent string, now time.Time) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), tempPrefix) {
			continue
		}
		dir := filepath.Join(parent, entry.Name())
		lock := flock.New(filepath.Join(dir, tempLock))
		// A new folder may be just about to be locked.
		if info, err := os.Lstat(lock.Path()); err != nil || now.Sub(info.ModTime()) < time.Minute {
			continue
		}
		if free, _ := lock.TryLock(); free {
			_ = lock.Close()
			_ = os.RemoveAll(dir)
		}
	}
}
