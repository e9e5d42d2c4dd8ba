// Package run owns the run folder, which is the truth about a job: its layout,
// its journal of outcomes, and result.json. The folder may be local or in S3.
package run

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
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
	// writtenDir has a marker for each file of ours outside stateDir.
	writtenDir = stateDir + "/written"
	// replacedDir has the runs that a new one replaces, as the run folders 1, 2 and so on, until it is complete.
	replacedDir = stateDir + "/replaced"
	// jobCopy is job.yaml as it was written, whatever the user then does to that.
	jobCopy = journalDir + "/" + JobFile
)

// A Folder is a run folder. Reading one never disturbs the run.
type Folder struct {
	// Location is the folder or s3:// URL, as the user gave it.
	Location string
	Identity
	// Warn, if set, is told of each file of the user's that is moved out of the way.
	Warn func(format string, args ...any)

	files store.Tree
	// written has the fingerprint of each file that this process has written, by name.
	written sync.Map
}

// Identity tells a run from every other.
type Identity struct {
	FormatVersion int       `json:"format_version"`
	ID            string    `json:"id"`
	Started       time.Time `json:"started"`
	Inputs        []Input   `json:"inputs,omitempty"`
	// Home tells the folder in which the run was given its ID from a copy. Release 0.1.0 recorded none.
	Home string `json:"home,omitempty"`
	// CopyOf is the ID that the run had before it was found to be a copy.
	CopyOf string `json:"copy_of,omitempty"`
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
	// A damaged identity counts as none: the results can be read, and CheckRoom says the rest.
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
	location, err := store.Use(ctx, location)
	if err != nil {
		return nil, badinput.Wrap(err)
	}
	f, err := At(ctx, location)
	if err != nil {
		return f, err
	} else if f.Begun() {
		f.warnIfDetached(ctx)
		return f, nil
	}
	// Results that were copied without the hidden folder can still be read.
	for _, name := range []string{ResultFile, JobFile} {
		_, err := f.files.Size(ctx, name)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, badinput.Errorf("%s is not a run folder: it has no %s and %s", location, JobFile, ResultFile)
		} else if err != nil {
			return nil, badinput.Wrap(err)
		}
	}
	return f, nil
}

// Exists reports whether location is a run folder.
func Exists(ctx context.Context, location string) bool {
	_, err := Open(ctx, location)
	return err == nil
}

// Begun reports whether the folder holds a run that can be resumed.
func (f *Folder) Begun() bool { return f.ID != "" }

// Begin gives the folder a new identity.
func (f *Folder) Begin(ctx context.Context, inputs []Input) error {
	home, err := f.home()
	if err != nil {
		return err
	}
	f.Identity = Identity{FormatVersion: FormatVersion, ID: newID(), Started: time.Now().UTC(), Inputs: inputs, Home: home}
	return f.writeJSON(ctx, identityFile, f.Identity)
}

func newID() string { return strings.ToLower(rand.Text()[:12]) }

// home returns what a folder keeps when it is renamed, and a copy does not get.
func (f *Folder) home() (string, error) {
	if !f.IsLocal() {
		return store.Canonical(f.Location)
	}
	if err := os.MkdirAll(f.Path(stateDir), 0o777); err != nil {
		return "", badinput.Errorf("cannot make the run folder: %w", err)
	}
	return folderID(f.Path(stateDir))
}

// MayBeCopy reports whether another folder may hold a run with the same ID.
func (f *Folder) MayBeCopy() bool {
	home, err := f.home()
	return err != nil || home != f.Home
}

// Separate gives a copy an ID of its own, so that its tasks and blobs never meet those of the original.
// The caller holds the lock.
func (f *Folder) Separate(ctx context.Context) (err error) {
	if f.Home, err = f.home(); err != nil {
		return err
	}
	f.ID, f.CopyOf = newID(), f.ID
	if err := f.writeJSON(ctx, identityFile, f.Identity); err != nil {
		return err
	}
	return f.fetchBlobsOfCopy(ctx)
}

// fetchBlobsOfCopy finishes Separate, also after a crash.
func (f *Folder) fetchBlobsOfCopy(ctx context.Context) error {
	if !task.IsName(f.CopyOf) {
		return nil
	}
	return f.files.Sub(blobDir).Move(ctx, f.CopyOf, f.ID)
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

// Kind returns the kind of the job as it was last run, and reads its keys if into is of that kind.
func (f *Folder) Kind(ctx context.Context, into spec.Spec) (string, error) {
	data, err := f.jobText(ctx)
	if err != nil {
		return "", err
	}
	return spec.Recorded(f.Path(JobFile), data, into)
}

func (f *Folder) jobText(ctx context.Context) ([]byte, error) {
	data, err := f.ReadFile(ctx, jobCopy)
	if errors.Is(err, fs.ErrNotExist) {
		return f.ReadFile(ctx, JobFile)
	}
	return data, err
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
	if err == nil {
		err = f.writeState(ctx, jobCopy, data)
	}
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
	if err != nil {
		return err
	}
	return f.writeState(ctx, name, data)
}

// writeState writes a file of the hidden folder, durably.
func (f *Folder) writeState(ctx context.Context, name string, data []byte) error {
	return store.Write(ctx, f.files, name, store.Durable, store.Bytes(data))
}
