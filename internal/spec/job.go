// Package spec reads job files and settings into the keys of a kind of job, and checks them.
package spec

import (
	"cmp"
	"context"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/limits"
	"github.com/bayesq/bayesq/internal/base/spell"
	"github.com/bayesq/bayesq/internal/files/archive"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/files/textio"
	"github.com/bayesq/bayesq/internal/spec/keys"
)

// A Spec is the keys of one kind of job. The tags of its fields define the
// keys once, for job files, flags, help, the schema and the rule for resuming.
type Spec interface {
	// Kind returns the value of the key "kind".
	Kind() string
	// Check applies the rules that span keys, and fills in derived defaults.
	Check(j *Job) error
}

// A Job is a checked Spec, and where its values came from.
type Job struct {
	Spec Spec
	// Name is the stem of the job file, else of the first input, else the kind.
	Name string
	// Dir is the folder of the job file, or "." if there is none.
	Dir string

	doc    *keys.Document
	origin Origin
}

// An Origin is all that a job was made of, from which another machine makes it again.
type Origin struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Path and Text are those of the job file, if there is one.
	Path     string    `json:"path,omitempty"`
	Text     []byte    `json:"text,omitempty"`
	Settings []Setting `json:"settings,omitempty"`
	// Workdir is the folder to which paths are relative, with slashes.
	Workdir string `json:"workdir"`
	// Home is what ~ means in them.
	Home string `json:"home,omitempty"`
}

// Origin returns what the job was made of.
func (j *Job) Origin() Origin {
	o := j.origin
	o.Kind, o.Name, o.Workdir, o.Path = j.Spec.Kind(), j.Name, j.Absolute("."), filepath.ToSlash(o.Path)
	if home, err := os.UserHomeDir(); err == nil {
		o.Home = filepath.ToSlash(home)
	}
	return o
}

// Absolute returns the absolute name, with slashes, that one of the job's files has on the machine where the job was given.
func (j *Job) Absolute(name string) string {
	workdir := j.origin.Workdir
	if workdir == "" {
		workdir, _ = os.Getwd() // without one, no relative name can be opened either
	}
	return store.Absolute(store.Absolute("", workdir), name)
}

// Job makes and checks the job.
func (o Origin) Job(kinds []Spec) (j *Job, err error) {
	j = &Job{Dir: ".", doc: keys.Empty()}
	if o.Path != "" {
		if j, err = parse(o.Path, o.Text); err != nil {
			return nil, err
		}
	}
	j.origin, j.doc.Workdir, j.doc.Home = o, o.Workdir, o.Home
	if err := j.decode(kinds, o.Settings); err != nil {
		return nil, err
	}
	if o.Path == "" {
		j.Name = cmp.Or(stem(cmp.Or(j.Paths()...)), j.Spec.Kind())
	}
	if err := j.Spec.Check(j); err != nil {
		return nil, badinput.Wrap(err)
	}
	return j, nil
}

// A Setting gives one key a value, over any in the job file.
// Paths in it are relative to the working folder.
type Setting struct {
	// Key is a dotted path such as "params.lr.low". A dot within a name is written `\.`.
	Key string
	// Value is taken as it stands for a key that holds text, and otherwise as YAML.
	Value string
	// List, if not nil, is a list of such values to use instead of Value.
	List []string
	// From names the setting in messages, such as "--draws". It defaults to Key.
	From string
}

// Ordered is a map that keeps the order in which the job file gives its entries.
type Ordered[T any] []Entry[T]

// An Entry is one name and value of an Ordered.
type Entry[T any] struct {
	Name  string
	Value T
}

// IsOrderedMap marks the type for the decoder.
func (Ordered[T]) IsOrderedMap() {}

// Load reads and checks a job file, which may be of any of the kinds. It fills in the one that it names.
func Load(kinds []Spec, path string, settings ...Setting) (*Job, error) {
	data, err := store.ReadInput(context.Background(), "job", path, limits.JobFileBytes)
	if err != nil {
		return nil, badinput.Wrap(err)
	}
	return Origin{Path: path, Text: data, Settings: settings}.Job(kinds)
}

// New makes and checks a job that has no file.
func New(kinds []Spec, kind string, settings ...Setting) (*Job, error) {
	return Origin{Settings: append([]Setting{{Key: "kind", Value: kind}}, settings...)}.Job(kinds)
}

// RandomSeed returns a seed for a job that was given none.
func RandomSeed() int64 { return 1 + rand.Int64N(1<<31-1) }

// Recorded returns the kind of the job that Resolved wrote to path, and reads its keys if into is of that kind.
// The values are final, so nothing is derived again.
func Recorded(path string, data []byte, into Spec) (kind string, err error) {
	j, err := parse(path, data)
	if err != nil {
		return "", err
	}
	kind = j.takeKind()
	if into == nil || into.Kind() != kind {
		return kind, nil
	}
	return kind, badinput.Wrap(j.doc.Decode(into, j.Dir))
}

// RecordedTexts returns the values of the job that Resolved wrote to path, whatever its kind. Its paths are among them.
func RecordedTexts(path string, data []byte) ([]string, error) {
	j, err := parse(path, data)
	if err != nil {
		return nil, err
	}
	j.takeKind()
	return j.doc.Texts(), nil
}

// Resolved returns the job, with its defaults, as a job file to be put in the
// folder dir. If dir is empty, the paths in the file are absolute.
func (j *Job) Resolved(dir string) ([]byte, error) { return j.doc.Encode(j.Spec.Kind(), j.Spec, dir) }

// Given reports whether the user gave the key at a dotted path.
func (j *Job) Given(key string) bool { return j.doc.Given(key) }

// Errorf returns an error that starts with the place of the key at a dotted
// path: a file, line and column, or a flag.
func (j *Job) Errorf(key, format string, args ...any) error {
	return badinput.Wrap(j.doc.Errorf(key, format, args...))
}

func parse(path string, data []byte) (*Job, error) {
	doc, err := keys.Parse(path, textio.Decode(data))
	if err != nil {
		return nil, badinput.Wrap(err)
	}
	if store.IsPipe(path) { // which has no name or folder that means anything
		return &Job{Dir: ".", doc: doc}, nil
	}
	return &Job{Name: stem(path), Dir: filepath.Dir(path), doc: doc}, nil
}

func (j *Job) takeKind() string { return strings.ToLower(j.doc.Take("kind")) }

func (j *Job) decode(kinds []Spec, settings []Setting) error {
	for _, s := range settings {
		var err error
		from := cmp.Or(s.From, s.Key)
		if s.List != nil {
			err = j.doc.SetList(s.Key, s.List, from)
		} else {
			err = j.doc.Set(s.Key, s.Value, from)
		}
		if err != nil {
			return badinput.Wrap(err)
		}
	}
	kind := j.takeKind()
	var names []string
	for _, spec := range kinds {
		names = append(names, spec.Kind())
		if spec.Kind() == kind {
			j.Spec = spec
			return badinput.Wrap(j.doc.Decode(spec, j.Dir))
		}
	}
	if kind == "" {
		return j.Errorf("kind", "the key kind is missing; it is one of %s", strings.Join(names, ", "))
	}
	return j.Errorf("kind", "kind must be one of %s, got %q%s", strings.Join(names, ", "), kind, spell.Hint(kind, names))
}

// Paths returns the files, folders and patterns that the job's keys name.
func (j *Job) Paths() []string {
	var paths []string
	for _, key := range keys.Of(j.Spec) {
		switch value := key.In(j.Spec).Interface().(type) {
		case string:
			if key.NamesFile(value) && value != "" {
				paths = append(paths, value)
			}
		case []string:
			if key.Path {
				paths = append(paths, value...)
			}
		}
	}
	return paths
}

// stem returns the name of a file without its folder and extension, or "" if
// that would be no good name for a folder.
func stem(path string) string {
	name := archive.TrimExt(filepath.Base(path))
	name = strings.TrimSuffix(name, filepath.Ext(name))
	if strings.Trim(name, "-./") == "" || strings.ContainsAny(name, "*?[{") || store.IsPipe(path) {
		return ""
	}
	return name
}
