package service

import (
	"archive/tar"
	"context"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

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

// pack writes a tar archive with each file under its absolute name, but for those that are to stay.
func (in *Inputs) pack(ctx context.Context, w io.Writer, workdir string, stays func(absolute string) bool) error {
	in.mu.Lock()
	names := slices.Sorted(maps.Keys(in.names))
	in.mu.Unlock()
	archive, packed := tar.NewWriter(w), map[string]bool{}
	add := func(name string) error {
		absolute := store.Absolute(workdir, name)
		if packed[absolute] || stays(absolute) {
			return nil
		}
		packed[absolute] = true
		// The job may only have looked for it.
		return store.IgnoreAbsent(bundle.Add(ctx, archive, name, absolute[1:]))
	}
	for _, name := range slices.DeleteFunc(names, store.IsURL) {
		var err error
		if _, notRun := os.Stat(filepath.Join(name, "result.json")); notRun == nil {
			err = fs.WalkDir(os.DirFS(name), ".", func(file string, entry fs.DirEntry, err error) error {
				if err != nil || entry.IsDir() {
					return err
				}
				return add(filepath.Join(name, file))
			})
		} else if info, statErr := os.Stat(name); name == store.Stdin || statErr == nil && !info.IsDir() {
			err = add(name)
		}
		if err != nil {
			return err
		}
	}
	return archive.Close()
}
