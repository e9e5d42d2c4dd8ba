package run

// Nothing is destroyed in a run folder. Before a file appears, its marker is given the file's fingerprint.
// A file with no marker is the user's, and stays; one that differs from its marker has been edited, and is
// moved aside. An empty marker vouches for any content.

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/files/store"
)

// mostCheckedBytes is the size up to which a file is read to see whether it was edited. A larger one goes by its size.
const mostCheckedBytes = 64 << 20

// marker has no extension, so that no search for *.parquet finds it.
func marker(name string) string {
	return writtenDir + "/" + strings.ReplaceAll(url.QueryEscape(name), ".", "%2E")
}

// firstMarker is where release 0.1.0 kept a marker, which was empty.
func firstMarker(name string) string { return writtenDir + "/" + url.QueryEscape(name) }

func (f *Folder) readMarker(ctx context.Context, name string) ([]byte, error) {
	marked, err := f.ReadFile(ctx, marker(name))
	if errors.Is(err, fs.ErrNotExist) {
		return f.ReadFile(ctx, firstMarker(name))
	}
	return marked, err
}

func (f *Folder) isMarked(ctx context.Context, name string) bool {
	_, err := f.readMarker(ctx, name)
	return err == nil
}

// Write makes a file of what fill writes. It appears whole or not at all.
func (f *Folder) Write(ctx context.Context, name string, fill func(io.Writer) error) error {
	before, err := f.makeRoom(ctx, name)
	if err != nil {
		return err
	}
	return store.Write(ctx, f.files, name, store.Durable, func(w io.Writer) error {
		var blob store.Blob
		if err := fill(io.MultiWriter(w, blob.Measurer())); err != nil {
			return err
		}
		return f.mark(ctx, name, blob.Fingerprint(), before)
	})
}

// WriteFile is Write for bytes in memory.
func (f *Folder) WriteFile(ctx context.Context, name string, data []byte) error {
	return f.Write(ctx, name, store.Bytes(data))
}

// Adopt makes a file of blobs in another store, one after another.
func (f *Folder) Adopt(ctx context.Context, name string, from store.Store, blobs ...task.Blob) error {
	before, err := f.makeRoom(ctx, name)
	if err == nil {
		err = f.mark(ctx, name, store.Joined(blobs...).Fingerprint(), before)
	}
	if err == nil {
		err = store.Transfer(ctx, f.files, name, from, blobs...)
	}
	if err != nil {
		f.written.Delete(name)
	}
	return err
}

// CreateLive starts a file in a local run folder, which can be watched as it grows until Write or Adopt replaces it.
func CreateLive(ctx context.Context, location, name string) (*os.File, error) {
	f, err := At(ctx, location)
	if err == nil {
		_, err = f.makeRoom(ctx, name)
	}
	if err == nil {
		err = f.mark(ctx, name, "", "")
	}
	if err != nil {
		return nil, err
	}
	return f.files.(store.Dir).CreateInPlace(name)
}

// mark notes that a file is ours if it has any of the fingerprints: first the one that it is about to get, then its present one.
func (f *Folder) mark(ctx context.Context, name, next, present string) error {
	f.written.Store(name, next)
	return store.Write(ctx, f.files, marker(name), store.Volatile, store.Bytes([]byte(strings.TrimSpace(next+" "+present))))
}

// fingerprint returns that of a file, or of a large one only its size and a dash.
func (f *Folder) fingerprint(ctx context.Context, name string) (string, error) {
	size, err := f.files.Size(ctx, name)
	if err != nil || size > mostCheckedBytes {
		return fmt.Sprintf("%d-", size), err
	}
	r, err := f.files.Open(ctx, name, 0, store.ToEnd)
	if err != nil {
		return "", err
	}
	defer r.Close()
	var blob store.Blob
	_, err = io.Copy(blob.Measurer(), r)
	return blob.Fingerprint(), err
}

// makeRoom sees to it that nothing of the user's is at name, and returns the fingerprint of what is there, if anything.
func (f *Folder) makeRoom(ctx context.Context, name string) (string, error) {
	if fingerprint, ok := f.written.Load(name); ok && !f.IsLocal() {
		return fingerprint.(string), nil // looking again would cost three round trips
	}
	there, err := f.occupied(ctx, name)
	if !there || err != nil {
		return "", err
	}
	marked, err := f.readMarker(ctx, name)
	switch {
	case errors.Is(err, fs.ErrNotExist) && f.Home != "":
		return "", f.inTheWay(name)
	case errors.Is(err, fs.ErrNotExist): // it may be ours, in a folder that has lost its markers or never had them all
		return "", f.moveAside(ctx, name)
	case err != nil:
		return "", err
	case !f.isPlainFile(name):
		return "", f.moveAside(ctx, name)
	}
	fingerprint, err := f.fingerprint(ctx, name)
	if err != nil || len(marked) == 0 || slices.ContainsFunc(strings.Fields(string(marked)), func(m string) bool { return strings.HasPrefix(m, fingerprint) }) {
		return fingerprint, err
	}
	return "", f.moveAside(ctx, name)
}

// occupied reports whether anything has a name, be it a link that leads nowhere.
func (f *Folder) occupied(ctx context.Context, name string) (bool, error) {
	var err error
	if f.IsLocal() {
		_, err = os.Lstat(f.Path(name))
	} else {
		_, err = f.files.Size(ctx, name)
	}
	return err == nil, store.IgnoreAbsent(err)
}

func (f *Folder) isPlainFile(name string) bool {
	if !f.IsLocal() {
		return true
	}
	info, err := os.Lstat(f.Path(name))
	return err == nil && info.Mode().IsRegular()
}

// moveAside renames model.stan to model.edited-1.stan, or to the first such name that is free.
func (f *Folder) moveAside(ctx context.Context, name string) error {
	for n := 1; ; n++ {
		aside := fmt.Sprintf("%s.edited-%d%s", strings.TrimSuffix(name, path.Ext(name)), n, path.Ext(name))
		taken, err := f.occupied(ctx, aside)
		if err != nil {
			return err
		} else if taken {
			continue
		}
		if f.Warn != nil {
			f.Warn("%s is not as bayesq wrote it, so it is kept as %s. The run does not use it", f.Path(name), path.Base(aside))
		}
		return f.files.Move(ctx, name, aside)
	}
}

func (f *Folder) inTheWay(name string) error {
	return badinput.Errorf("%s is in the way, and nothing in %s says that bayesq wrote it; choose another --out, or move the file yourself", f.Path(name), stateDir)
}

// CheckRoom refuses a folder in which a run, with its kind's outputs, would meet files that are not ours or,
// unless force is set, those of a run that has lost its identity. In an output's name, a number stands for any.
func (f *Folder) CheckRoom(ctx context.Context, force bool, outputs ...string) error {
	if err := checkOutsideState(ctx, f.Location); err != nil {
		return err
	}
	if f.Begun() && f.Home == "" {
		return nil // release 0.1.0 gave the log of a running trial no marker
	}
	ours, err := f.Written(ctx)
	if err != nil {
		return err
	}
	found, err := f.find(ctx, append([]string{JobFile, ResultFile, ReportFile}, outputs...))
	if err != nil {
		return err
	}
	for _, name := range found {
		if _, marked := slices.BinarySearch(ours, name); !marked {
			return f.inTheWay(name)
		}
	}
	if !f.Begun() && !force && slices.ContainsFunc(ours, func(name string) bool { return f.Has(ctx, name) }) {
		return badinput.Errorf("%s is missing or damaged, so the run cannot be resumed; restore it, or start afresh with --force", f.Path(identityFile))
	}
	return nil
}

// Remove deletes a file of the run, if it is there.
func (f *Folder) Remove(ctx context.Context, name string) error {
	if _, err := f.makeRoom(ctx, name); err != nil {
		return err
	}
	f.written.Delete(name)
	if err := f.files.Delete(ctx, name); err != nil {
		return err
	}
	return errors.Join(f.files.Delete(ctx, marker(name)), f.files.Delete(ctx, firstMarker(name)))
}

// Written returns, sorted, the names of the files that bayesq has written, or begun to.
func (f *Folder) Written(ctx context.Context) ([]string, error) {
	markers, err := f.files.Sub(writtenDir).List(ctx, "")
	var names []string
	for _, m := range markers {
		if name, err := url.QueryUnescape(m.Name); err == nil {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

// Whole reports whether every file that bayesq wrote is still there.
func (f *Folder) Whole(ctx context.Context) bool {
	names, err := f.Written(ctx)
	return err == nil && store.Each(names, func(name string) error {
		_, err := f.files.Size(ctx, name)
		return err
	}) == nil
}

// HasResults reports whether bayesq has written more than the files that every run has.
func (f *Folder) HasResults(ctx context.Context) (bool, error) {
	names, err := f.Written(ctx)
	return slices.ContainsFunc(names, func(name string) bool { return name != JobFile && name != ResultFile && name != ReportFile }), err
}
