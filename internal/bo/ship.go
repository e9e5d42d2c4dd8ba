package bo

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/bayesq/bayesq/internal/base/limits"
	"github.com/bayesq/bayesq/internal/base/machine"
	"github.com/bayesq/bayesq/internal/bo/named"
	"github.com/bayesq/bayesq/internal/bo/study"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/files/bundle"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/spec"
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

// A shipment is what the key files names, by paths from the folder in which the command runs.
type shipment struct {
	files, folders []string
	bytes          int64
}

func listShipment(ctx context.Context, su *plan.Setup, spec *study.Spec) (s shipment, _ error) {
	for i, given := range spec.Files {
		fail := func(format string, args ...any) error { return su.Job.Errorf(fmt.Sprint("files.", i), format, args...) }
		top, err := filepath.Rel(su.Job.Absolute(su.Job.Dir), su.Job.Absolute(given))
		if err != nil || !filepath.IsLocal(top) {
			return s, fail("%s is not under %s, where the command runs; move it there, or link to it", given, su.Job.Dir)
		}
		if err := s.add(ctx, su.Job, top, nil); err != nil {
			return s, fail("%w", err)
		}
	}
	slices.Sort(s.files)
	s.files = slices.Compact(s.files)
	su.StoreBytes += s.bytes
	return s, nil
}

// add follows links. Within a folder it passes over what is hidden, what running a study leaves behind, and
// the job file, which is edited to extend the study. above has the folders that lead to name.
func (s *shipment) add(ctx context.Context, job *spec.Job, name string, above []fs.FileInfo) error {
	here, err := store.Use(ctx, filepath.Join(job.Dir, name))
	if err != nil {
		return err
	}
	info, err := os.Stat(here)
	switch {
	case errors.Is(err, fs.ErrNotExist) && above != nil:
		return fmt.Errorf("%s is a link that leads nowhere", name)
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("there is no file or folder %s in %s", name, job.Dir)
	case err != nil:
		return err
	case len(s.files)+len(s.folders) >= limits.ShippedFiles || s.bytes+info.Size() > limits.ShippedBytes:
		return fmt.Errorf("a study brings at most %d files and %s; name only its code, and keep data where the workers read it",
			limits.ShippedFiles, machine.FormatSize(limits.ShippedBytes))
	case info.Mode().IsRegular():
		s.files, s.bytes = append(s.files, name), s.bytes+info.Size()
		return nil
	case !info.IsDir():
		return fmt.Errorf("%s is neither a file nor a folder", name)
	case slices.ContainsFunc(above, func(folder fs.FileInfo) bool { return os.SameFile(folder, info) }):
		return fmt.Errorf("a link leads round in a circle: %s is a folder that holds it", name)
	}
	s.folders = append(s.folders, name)
	entries, err := os.ReadDir(here)
	if err != nil {
		return err
	}
	jobFile := filepath.Base(job.Origin().Path)
	for _, entry := range entries {
		inner := filepath.Join(name, entry.Name())
		_, notRun := os.Stat(filepath.Join(here, entry.Name(), ".bayesq"))
		if entry.Name()[0] == '.' || entry.Name() == "__pycache__" || notRun == nil || inner == jobFile {
			continue
		}
		if err := s.add(ctx, job, inner, append(above, info)); err != nil {
			return err
		}
	}
	return nil
}

// check catches a file that the command names, and that would not be where it runs on a worker.
func (s shipment) check(su *plan.Setup, files []named.File) error {
	if len(s.files)+len(s.folders) == 0 || !su.Cluster {
		return nil
	}
	for _, f := range files {
		_, isShipped := slices.BinarySearch(s.files, filepath.Clean(f.Name))
		switch {
		case isShipped || !f.IsRelative():
		case f.Code:
			return su.Job.Errorf("files", "the command names %s, which files does not bring to the workers; add it", f.Name)
		default:
			su.Warn("the command names %s, which files does not bring to the workers. Add it, unless trials write it", f.Name)
		}
	}
	return nil
}

// upload puts the shipment in the store, unless every trial runs here among the originals.
func (s shipment) upload(ctx context.Context, r *plan.Run) (task.Blob, error) {
	names := slices.Concat(s.folders, s.files)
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
