package bo

import (
	"archive/tar"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/bayesq/bayesq/internal/base/limits"
	"github.com/bayesq/bayesq/internal/base/machine"
	"github.com/bayesq/bayesq/internal/bo/study"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/files/bundle"
	"github.com/bayesq/bayesq/internal/files/store"
)

// stateNeeds tells the coordinator what each trial needs of its worker.
func stateNeeds(su *plan.Setup, spec *study.Spec) (err error) {
	su.EachTask = task.Needs{Cores: spec.CoresPerTrial, GPUs: spec.GPUsPerTrial}
	if spec.MemoryPerTrial == "" {
		return nil
	}
	if su.EachTask.Memory, err = machine.ParseSize(spec.MemoryPerTrial); err != nil {
		return su.Job.Errorf("memory_per_trial", "memory_per_trial is %q, and %w", spec.MemoryPerTrial, err)
	}
	return nil
}

// listShipped returns the files that the key files names, by their paths from the folder in which the command runs.
func listShipped(ctx context.Context, su *plan.Setup, spec *study.Spec) (names []string, _ error) {
	var size int64
	for i, given := range spec.Files {
		fail := func(format string, args ...any) error { return su.Job.Errorf(fmt.Sprint("files.", i), format, args...) }
		top, err := filepath.Rel(su.Job.Absolute(su.Job.Dir), su.Job.Absolute(given))
		if err != nil || !filepath.IsLocal(top) {
			return nil, fail("%s is not under %s, where the command runs; move it there, or link to it", given, su.Job.Dir)
		}
		err = walkShipped(ctx, su.Job.Dir, top, func(name string, info fs.FileInfo) error {
			names, size = append(names, name), size+info.Size()
			if len(names) > limits.ShippedFiles || size > limits.ShippedBytes {
				return fmt.Errorf("a study brings at most %d files and %s; name only its code, and keep data where the workers read it",
					limits.ShippedFiles, machine.FormatSize(limits.ShippedBytes))
			}
			return nil
		})
		if err != nil {
			return nil, fail("%w", err)
		}
	}
	slices.Sort(names)
	su.StoreBytes += size
	return slices.Compact(names), nil
}

// walkShipped follows links. Within a folder it passes over what is hidden, and what running a study leaves behind.
func walkShipped(ctx context.Context, dir, name string, visit func(string, fs.FileInfo) error) error {
	here := store.LocalPath(ctx, filepath.Join(dir, name))
	info, err := os.Stat(here)
	switch {
	case err != nil:
		return err
	case info.Mode().IsRegular():
		return visit(name, info)
	case !info.IsDir():
		return fmt.Errorf("%s is neither a file nor a folder", name)
	}
	entries, err := os.ReadDir(here)
	for _, entry := range entries {
		_, notRun := os.Stat(filepath.Join(here, entry.Name(), ".bayesq"))
		if err == nil && entry.Name()[0] != '.' && entry.Name() != "__pycache__" && notRun != nil {
			err = walkShipped(ctx, dir, filepath.Join(name, entry.Name()), visit)
		}
	}
	return err
}

// uploadShipped puts the study's files in the store, unless every trial runs here among the originals.
func uploadShipped(ctx context.Context, r *plan.Run, names []string) (task.Blob, error) {
	if len(names) == 0 || !r.Cluster {
		return task.Blob{}, nil
	}
	return r.UploadFrom(ctx, "files", func(w io.Writer) error {
		archive := tar.NewWriter(w)
		for _, name := range names {
			if err := bundle.Add(ctx, archive, filepath.Join(r.Job.Dir, name), filepath.ToSlash(name)); err != nil {
				return err
			}
		}
		return archive.Close()
	})
}
