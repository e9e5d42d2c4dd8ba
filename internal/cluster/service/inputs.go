package service

import (
	"archive/tar"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/files/bundle"
	"github.com/bayesq/bayesq/internal/files/store"
)

// Inputs gathers the names of the files and run folders that a job reads while it is checked.
type Inputs struct {
	mu    sync.Mutex // guards names
	names map[string]bool
}

// Note adds a name. It suits [store.WithUsed].
func (in *Inputs) Note(name string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.names == nil {
		in.names = map[string]bool{}
	}
	in.names[name] = true
}

// files returns the local files and folders to send, by their absolute names: of a run folder, only what is the run's. Those under local stay.
func (in *Inputs) files(ctx context.Context, workdir, local string) (map[string]string, error) {
	in.mu.Lock()
	names := slices.Collect(maps.Keys(in.names))
	in.mu.Unlock()
	files, stays := map[string]string{}, store.AllowList{store.Absolute(workdir, local)}
	add := func(name string) {
		// The job may only have looked for it.
		_, err := os.Stat(name)
		if absolute := store.Absolute(workdir, name); (name == store.Stdin || err == nil) && !stays.Covers(absolute) {
			files[absolute] = name
		}
	}
	for _, name := range slices.DeleteFunc(names, store.IsURL) {
		add(name)
		if info, err := os.Stat(name); err != nil || !info.IsDir() {
			continue
		}
		if folder, notRun := run.Open(ctx, name); notRun == nil {
			own, err := folder.Files(ctx)
			if err != nil {
				return nil, err
			}
			for _, file := range own {
				add(filepath.Join(name, file))
			}
		}
	}
	return files, nil
}

// Stamp returns a short text that changes when one of the files is written.
func (in *Inputs) Stamp(ctx context.Context, workdir, local string) (string, error) {
	files, err := in.files(ctx, workdir, local)
	var stamps []byte
	for _, absolute := range slices.Sorted(maps.Keys(files)) {
		if info, err := os.Stat(files[absolute]); err == nil && info.Mode().IsRegular() {
			stamps = fmt.Appendln(stamps, absolute, info.Size(), info.ModTime().UnixNano())
		}
	}
	return store.Fingerprint(stamps), err
}

// pack writes a tar archive of the files, but for those that the service reads in place.
func (in *Inputs) pack(ctx context.Context, w io.Writer, workdir, local string, inPlace store.AllowList) error {
	files, err := in.files(ctx, workdir, local)
	if err != nil {
		return err
	}
	inPlace = selfContained(inPlace, files)
	archive := tar.NewWriter(w)
	for _, absolute := range slices.Sorted(maps.Keys(files)) {
		if inPlace.Covers(absolute) {
			continue
		}
		if err := bundle.Add(ctx, archive, files[absolute], absolute[1:]); err != nil {
			return err
		}
	}
	return archive.Close()
}

// selfContained returns the folders in which a service would find all that the job needs of them. It follows no link
// out of one, and lists a folder either in place or as it was sent. So it must be sent all of any other.
func selfContained(folders store.AllowList, files map[string]string) store.AllowList {
	var here store.AllowList
	for _, folder := range folders {
		if canonical, err := store.Canonical(folder); err == nil {
			here = append(here, canonical)
		}
	}
	return slices.DeleteFunc(slices.Clone(folders), func(folder string) bool {
		for absolute, name := range files {
			if (store.AllowList{folder}).Covers(absolute) {
				if target, err := store.Canonical(name); err == nil && !here.Covers(target) {
					return true
				}
			} else if (store.AllowList{absolute}).Covers(folder) && !folders.Covers(absolute) {
				return true
			}
		}
		return false
	})
}
