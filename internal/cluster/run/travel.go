package run

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/bayesq/bayesq/internal/base/shell"
	"github.com/bayesq/bayesq/internal/files/store"
)

// handoverFile marks a folder whose run goes on elsewhere, and so may be out of date.
const handoverFile = stateDir + "/handover.json"

// A Handover names the coordinator service that has a run.
type Handover struct {
	Service string `json:"service"`
	Run     string `json:"run"`
	// Inputs stamps the files that the service was last given.
	Inputs string `json:"inputs,omitempty"`
}

// Handover returns where the run has gone, or false if it is here.
func (f *Folder) Handover(ctx context.Context) (h Handover, found bool, err error) {
	err = f.readJSON(ctx, handoverFile, &h)
	return h, err == nil && f.Begun() && h.Run == f.ID, store.IgnoreAbsent(err)
}

type warningKey struct{}

// WarnOfDetached returns a context under which [Open] gives a warning, once, for each folder whose run has gone on elsewhere.
func WarnOfDetached(ctx context.Context, warn func(format string, args ...any)) context.Context {
	var warned sync.Map
	return context.WithValue(ctx, warningKey{}, func(text string) {
		if _, again := warned.LoadOrStore(text, true); !again {
			warn("%s", text)
		}
	})
}

func (f *Folder) warnIfDetached(ctx context.Context) {
	if warn, ok := ctx.Value(warningKey{}).(func(string)); ok {
		if h, detached, _ := f.Handover(ctx); detached {
			warn(fmt.Sprintf("the run in %s was detached, and this folder has nothing of what the cluster has done since; %s brings that", f.Location, f.fetchCommand(h)))
		}
	}
}

func (f *Folder) fetchCommand(h Handover) string {
	return fmt.Sprintf("`bayesq jobs fetch %s -o %s`", h.Run, shell.Quote(f.Location))
}

// HandOver notes that a service has the run. The caller holds the lock.
func (f *Folder) HandOver(ctx context.Context, service, inputs string) error {
	return f.writeJSON(ctx, handoverFile, Handover{service, f.ID, inputs})
}

// TakeBack undoes HandOver.
func (f *Folder) TakeBack(ctx context.Context) error { return f.files.Delete(ctx, handoverFile) }

// Await makes an empty folder stand for a run that a service has.
func (f *Folder) Await(ctx context.Context, h Handover) error {
	f.Identity = Identity{FormatVersion: FormatVersion, ID: h.Run, Home: "elsewhere"}
	if err := f.HandOver(ctx, h.Service, h.Inputs); err != nil {
		return err
	}
	return f.writeJSON(ctx, identityFile, f.Identity)
}

// Settle makes this copy of a run the original, so that it keeps its ID. The caller holds the lock.
func (f *Folder) Settle(ctx context.Context) (err error) {
	if f.Home, err = f.home(); err != nil {
		return err
	}
	return f.writeJSON(ctx, identityFile, f.Identity)
}

// Files names what may be in the folder of the run's own, and none of the user's files. The identity comes last.
func (f *Folder) Files(ctx context.Context) ([]string, error) {
	names, err := f.Written(ctx)
	if err != nil {
		return nil, err
	}
	dirs := []string{blobDir, journalDir}
	if !f.Begun() { // results that were copied without the hidden folder
		names, dirs = []string{JobFile, ResultFile}, []string{"."}
	}
	for _, dir := range dirs {
		files, err := f.files.Sub(dir).List(ctx, "")
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			if f.Begun() || path.Ext(file.Name) == ".parquet" {
				names = append(names, path.Join(dir, file.Name))
			}
		}
	}
	return append(names, identityFile), nil
}

// Pack writes the run's Files as a tar archive.
func (f *Folder) Pack(ctx context.Context, w io.Writer) error {
	names, err := f.Files(ctx)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(w)
	for _, name := range names {
		// A file that is missing is one that the run has yet to write, or will write again.
		if err := store.IgnoreAbsent(f.packFile(ctx, archive, name)); err != nil {
			return err
		}
	}
	return archive.Close()
}

func (f *Folder) packFile(ctx context.Context, archive *tar.Writer, name string) error {
	size, err := f.files.Size(ctx, name)
	if err != nil {
		return err
	}
	content, err := f.files.Open(ctx, name, 0, size)
	if err != nil {
		return err
	}
	defer content.Close()
	if err := archive.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o666}); err != nil {
		return err
	}
	_, err = io.Copy(archive, content)
	return err
}

// Unpack replaces the run with one that Pack wrote, and reads no further than its end. The caller holds the lock.
func (f *Folder) Unpack(ctx context.Context, r io.Reader) error {
	stale, err := f.Written(ctx)
	if err == nil {
		err = errors.Join(f.files.DeleteAll(ctx, journalDir), f.files.DeleteAll(ctx, blobDir))
	}
	archive, last := tar.NewReader(r), ""
	for err == nil {
		var header *tar.Header
		if header, err = archive.Next(); err == nil {
			last = header.Name
			stale = slices.DeleteFunc(stale, func(name string) bool { return name == last })
			err = f.unpackFile(ctx, last, archive)
		}
	}
	if !errors.Is(err, io.EOF) {
		return err
	} else if last != identityFile {
		return fmt.Errorf("the run that was sent to %s: %w", f.Location, io.ErrUnexpectedEOF)
	}
	if err := store.Each(stale, func(name string) error { return f.Remove(ctx, name) }); err != nil {
		return err
	}
	return f.readIdentity(ctx)
}

func (f *Folder) unpackFile(ctx context.Context, name string, content io.Reader) error {
	fill := func(w io.Writer) error {
		_, err := io.Copy(w, content)
		return err
	}
	top, _, _ := strings.Cut(name, "/")
	switch {
	case !fs.ValidPath(name):
	case name == identityFile || strings.HasPrefix(name, journalDir+"/") || strings.HasPrefix(name, blobDir+"/"):
		return store.Write(ctx, f.files, name, store.Durable, fill)
	case !strings.EqualFold(top, stateDir):
		return f.Write(ctx, name, fill)
	}
	return fmt.Errorf("%q is no file of a run", name)
}
