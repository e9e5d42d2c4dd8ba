// Package run owns the run folder, which is the truth about a job: its layout,
// its journal of outcomes, and result.json. The folder may be local or in S3.
package run

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path"
	"strings"
	"sync/atomic"
	"time"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/spec"
)

// FormatVersion is the version of result.json, the journal and the layout.
const FormatVersion = 1

// The files of every run.
const (
	JobFile    = "job.yaml"
	ResultFile = "result.json"
	ReportFile = "report.html"
)

// What resuming needs lies in a hidden folder.
const (
	stateDir     = ".bayesq"
	identityFile = stateDir + "/run.json"
	lockFile     = stateDir + "/lock"
	journalDir   = stateDir + "/journal"
	blobDir      = stateDir + "/blobs"
	// writtenDir has an empty file for each file of ours outside stateDir.
	writtenDir = stateDir + "/written"
)

// A Folder is a run folder. Reading one never disturbs the run.
type Folder struct {
	// Location is the folder or s3:// URL, as the user gave it.
	Location string
	Identity

	files store.Tree
	// ousted is set if another coordinator has taken the folder over.
	ousted atomic.Bool
}

// Identity is what never changes in the life of a run.
type Identity struct {
	FormatVersion int       `json:"format_version"`
	ID            string    `json:"id"`
	Started       time.Time `json:"started"`
	Inputs        []Input   `json:"inputs,omitempty"`
}

// An Input is the fingerprint of something that the job read.
type Input struct {
	Label       string `json:"label"`
	Fingerprint string `json:"fingerprint"`
}

// At returns the folder at location, whether or not a run has begun there.
func At(ctx context.Context, location string) (*Folder, error) {
	files, err := store.At(location)
	if err != nil {
		return nil, badinput.Wrap(err)
	}
	f := &Folder{Location: location, files: files}
	return f, badinput.Wrap(f.readIdentity(ctx))
}

func (f *Folder) readIdentity(ctx context.Context) error {
	f.Identity = Identity{}
	data, err := f.ReadFile(ctx, identityFile)
	if err != nil {
		return store.IgnoreAbsent(err)
	}
	var identity Identity
	err = json.Unmarshal(data, &identity)
	if identity.FormatVersion > FormatVersion {
		return f.tooNew(identity.FormatVersion)
	}
	// A damaged identity counts as none: the results can be read, and CheckVacant says the rest.
	if err == nil && task.IsName(identity.ID) {
		f.Identity = identity
	}
	return nil
}

func (f *Folder) tooNew(version int) error {
	return badinput.Errorf("%s has format %d, and this bayesq reads up to %d; use a newer release", f.Location, version, FormatVersion)
}

// Open returns an existing run folder.
func Open(ctx context.Context, location string) (*Folder, error) {
	f, err := At(ctx, location)
	if err != nil || f.Begun() {
		return f, err
	}
	// Results that were copied without the hidden folder can still be read.
	if !f.Has(ctx, ResultFile) || !f.Has(ctx, JobFile) {
		return nil, badinput.Errorf("%s is not a run folder: it has no %s and %s", location, JobFile, ResultFile)
	}
	return f, nil
}

// Exists reports whether location is a run folder.
func Exists(ctx context.Context, location string) bool {
	_, err := Open(ctx, location)
	return err == nil
}

// Create returns the run folder at location, and begins a run there if there is none.
func Create(ctx context.Context, location string, outputs ...string) (*Folder, error) {
	f, err := At(ctx, location)
	if err != nil || f.Begun() {
		return f, err
	}
	if err := f.CheckVacant(ctx, false, outputs...); err != nil {
		return nil, err
	}
	return f, f.Begin(ctx, nil)
}

// Begun reports whether the folder holds a run that can be resumed.
func (f *Folder) Begun() bool { return f.ID != "" }

// CheckVacant refuses a folder in which a new run, with its kind's outputs, would overwrite
// files that are not ours or, unless force is set, those of a run that has lost its identity.
func (f *Folder) CheckVacant(ctx context.Context, force bool, outputs ...string) error {
	for _, name := range append([]string{JobFile, ResultFile, ReportFile}, outputs...) {
		switch {
		case !f.Has(ctx, name):
		case !f.Has(ctx, marker(name)):
			return badinput.Errorf("%s is in the way, and nothing in %s says that bayesq wrote it; choose another --out, or move the file yourself", f.Path(name), stateDir)
		case !f.Begun() && !force:
			return badinput.Errorf("%s is missing or damaged, so the run cannot be resumed; restore it, or start afresh with --force", f.Path(identityFile))
		}
	}
	return nil
}

// Begin gives the folder a new identity.
func (f *Folder) Begin(ctx context.Context, inputs []Input) error {
	f.Identity = Identity{FormatVersion, strings.ToLower(rand.Text()[:12]), time.Now().UTC(), inputs}
	return f.writeJSON(ctx, identityFile, f.Identity)
}

// Clear removes all that bayesq wrote, but for the lock, and nothing else.
func (f *Folder) Clear(ctx context.Context) error {
	// The identity goes first, so that a crash cannot leave half a run to be resumed.
	if err := f.files.Delete(ctx, identityFile); err != nil {
		return err
	}
	f.Identity = Identity{}
	names, err := f.Written(ctx)
	for _, name := range names {
		err = errors.Join(err, f.Remove(ctx, name))
		if dir := path.Dir(name); dir != "." && f.IsLocal() {
			_ = f.files.Delete(ctx, dir) // only an empty folder goes
		}
	}
	return errors.Join(err, f.files.DeleteAll(ctx, journalDir), f.files.DeleteAll(ctx, blobDir))
}

// IsLocal reports whether Path gives paths in the file system.
func (f *Folder) IsLocal() bool { return !store.IsURL(f.Location) }

// Path returns the path or URL of a file of the run.
func (f *Folder) Path(name string) string { return f.files.Locate(name) }

// Has reports whether the run has a file.
func (f *Folder) Has(ctx context.Context, name string) bool {
	_, err := f.files.Size(ctx, name)
	return err == nil
}

// ReadFile returns a file of the run. A missing one gives fs.ErrNotExist.
func (f *Folder) ReadFile(ctx context.Context, name string) ([]byte, error) {
	return store.ReadAll(ctx, f.files, name)
}

// OpenFile opens a file of the run for random access.
func (f *Folder) OpenFile(ctx context.Context, name string) (store.File, error) {
	return store.OpenIn(ctx, f.files, name)
}

// List returns the files whose names start with prefix.
func (f *Folder) List(ctx context.Context, prefix string) ([]store.Info, error) {
	return f.files.List(ctx, prefix)
}

// Write makes a file of what fill writes. It appears whole or not at all.
func (f *Folder) Write(ctx context.Context, name string, fill func(io.Writer) error) error {
	if err := f.claim(ctx, name); err != nil {
		return err
	}
	return store.Write(ctx, f.files, name, store.Durable, fill)
}

// WriteFile is Write for bytes in memory.
func (f *Folder) WriteFile(ctx context.Context, name string, data []byte) error {
	return f.Write(ctx, name, store.Bytes(data))
}

// Adopt makes a file of a blob in another store.
func (f *Folder) Adopt(ctx context.Context, name string, from store.Store, blob task.Blob) error {
	if err := f.claim(ctx, name); err != nil {
		return err
	}
	return store.Transfer(ctx, f.files, name, from, blob)
}

// Remove deletes a file of the run, if it is there.
func (f *Folder) Remove(ctx context.Context, name string) error {
	if err := f.files.Delete(ctx, name); err != nil {
		return err
	}
	return f.files.Delete(ctx, marker(name))
}

func marker(name string) string { return writtenDir + "/" + url.QueryEscape(name) }

// claim notes that a file is ours, before it is written.
func (f *Folder) claim(ctx context.Context, name string) error {
	if err := f.checkHeld(); err != nil || f.Has(ctx, marker(name)) {
		return err
	}
	return store.Write(ctx, f.files, marker(name), store.Volatile, store.Bytes(nil))
}

// Written returns the names of the files that bayesq has written, or begun to.
func (f *Folder) Written(ctx context.Context) ([]string, error) {
	markers, err := f.files.Sub(writtenDir).List(ctx, "")
	var names []string
	for _, m := range markers {
		if name, err := url.QueryUnescape(m.Name); err == nil {
			names = append(names, name)
		}
	}
	return names, err
}

// Whole reports whether every file that bayesq wrote is still there.
func (f *Folder) Whole(ctx context.Context) bool {
	names, err := f.Written(ctx)
	for _, name := range names {
		if !f.Has(ctx, name) {
			return false
		}
	}
	return err == nil
}

// Kind returns the kind of the job as it was last run, and reads its keys if into is of that kind.
func (f *Folder) Kind(ctx context.Context, into spec.Spec) (string, error) {
	data, err := f.ReadFile(ctx, JobFile)
	if err != nil {
		return "", err
	}
	return spec.Recorded(f.Path(JobFile), data, into)
}

// ReadJob reads the keys of the job as it was last run, and refuses a run of another kind.
func (f *Folder) ReadJob(ctx context.Context, into spec.Spec) error {
	kind, err := f.Kind(ctx, into)
	if err == nil && kind != into.Kind() {
		return badinput.Errorf("%s is a run of kind %s, not %s", f.Location, kind, into.Kind())
	}
	return err
}

// WriteJob records the resolved job.
func (f *Folder) WriteJob(ctx context.Context, j *spec.Job) error {
	dir := ""
	if f.IsLocal() {
		dir = f.Location
	}
	data, err := j.Resolved(dir)
	if err != nil {
		return err
	}
	return f.WriteFile(ctx, JobFile, data)
}

// DefaultStore returns the location of the store of a run that names no other.
func (f *Folder) DefaultStore() string { return f.Path(blobDir) }

// Blobs returns the run's part of the default store, which holds its kept blobs in any case.
func (f *Folder) Blobs() store.Tree { return f.files.Sub(blobDir).Sub(f.ID) }

func (f *Folder) readJSON(ctx context.Context, name string, value any) error {
	data, err := f.ReadFile(ctx, name)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, value); err != nil {
		return fmt.Errorf("%s is damaged: %w", f.Path(name), err)
	}
	return nil
}

func (f *Folder) writeJSON(ctx context.Context, name string, value any) error {
	data, err := json.Marshal(value)
	if err == nil {
		err = f.checkHeld()
	}
	if err != nil {
		return err
	}
	return store.Write(ctx, f.files, name, store.Durable, store.Bytes(data))
}
