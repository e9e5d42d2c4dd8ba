package worker

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/files/bundle"
)

// folderOf returns where the files that a job brings are unpacked, once for all its tasks.
func (w *worker) folderOf(run string) string { return filepath.Join(w.TempDir, "files-"+run) }

func (a *attempt) Enter(archive task.Blob) error {
	w := a.owner
	if a.run == w.host.Run {
		return nil
	} else if !w.AllowFiles {
		return plan.Refuse("the job brings files of its own, and it has no --allow-files")
	}
	w.unpacking.Lock()
	defer w.unpacking.Unlock()
	a.workdir = filepath.Join(w.folderOf(a.run), fmt.Sprintf("%d-%08x", archive.Size, archive.Sum))
	if _, err := os.Stat(a.workdir); err == nil {
		return nil
	}
	content, err := a.Open(archive)
	if err != nil {
		return err
	}
	err = errors.Join(os.MkdirAll(a.workdir, 0o700), bundle.Unpack(content, a.workdir), content.Close(), a.audit.Settle(a.alive))
	if err != nil {
		_ = os.RemoveAll(a.workdir) // else it goes with the job
	}
	return err
}

// removeFiles deletes what a job has brought, once it has ended.
func (w *worker) removeFiles(run string) {
	if w.AllowFiles && task.IsName(run) {
		w.unpacking.Lock()
		defer w.unpacking.Unlock()
		_ = os.RemoveAll(w.folderOf(run)) // what stays goes when the worker exits
	}
}
