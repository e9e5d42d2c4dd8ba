// Package task defines the messages between a coordinator and its workers.
// Each kind of job defines the inputs and outcomes of its own tasks, with [Type].
package task

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/bayesq/bayesq/internal/files/store"
)

// Protocol is the version of these messages.
const Protocol = 1

// A Type names a sort of task, and ties its input to its outcome.
// A checkpoint is an outcome so far, so it has the type Out too.
type Type[In, Out any] struct {
	Kind, Name string
}

func (t Type[In, Out]) String() string { return t.Kind + "." + t.Name }

// A Blob is a checksummed range of bytes in the store.
type Blob = store.Blob

// A Source is a range of one of the user's files. Workers read it from Path if
// they may; otherwise the coordinator has uploaded it, and the range is within Blob.
type Source struct {
	Path     string `json:"path,omitempty"`
	FileSize int64  `json:"file_size,omitempty"`
	Offset   int64  `json:"offset,omitempty"`
	Size     int64  `json:"size"`
	Blob     Blob   `json:"blob,omitzero"`
}

// An ID names a task: its run, its place in the plan, and a generation that
// rises whenever the task has to be done afresh.
type ID struct {
	Run        string `json:"run"`
	Name       string `json:"name"`
	Generation int    `json:"generation"`
}

func (id ID) String() string { return fmt.Sprintf("%s.%s.%d", id.Run, id.Name, id.Generation) }

var word = regexp.MustCompile(`^[a-z0-9_-]+$`)

// IsName reports whether s may name a run or a task, and so be part of a subject or a path.
func IsName(s string) bool { return len(s) <= 128 && word.MatchString(s) }

// An Envelope is a task in the queue. Its ID, Protocol and Release keep their
// form in every version, so that any worker can say why it declines.
type Envelope struct {
	ID       ID     `json:"id"`
	Protocol int    `json:"protocol"`
	Release  string `json:"release"`
	Type     string `json:"type"`
	// Store is the coordinator's --store, for messages; empty if NATS holds the blobs.
	Store string       `json:"store,omitempty"`
	Needs Needs        `json:"needs,omitzero"`
	Body  Packed[Body] `json:"body"`
}

// Needs is what a task must have to itself on a worker. One that states nothing takes a slot.
type Needs struct {
	Cores  int   `json:"cores,omitempty"`
	Memory int64 `json:"memory,omitempty"`
	GPUs   int   `json:"gpus,omitempty"`
}

// Body is the input of a task, and what the run folder knows of earlier attempts.
type Body struct {
	Input      json.RawMessage `json:"input"`
	Attempts   []Attempt       `json:"attempts,omitempty"`
	Step       int             `json:"step,omitempty"`
	Checkpoint *Result         `json:"checkpoint,omitempty"`
}

// A Result is an outcome or a checkpoint, with every blob written for it.
type Result struct {
	Value json.RawMessage `json:"value"`
	Blobs []Blob          `json:"blobs,omitempty"`
}

// The folders of a run's store.
const (
	// Scratch holds the blobs that go when the job completes.
	Scratch = "scratch"
	// Kept holds the blobs that are copied to the run folder.
	Kept = "kept"
	// Marker is a blob by which a worker knows that it sees the coordinator's store.
	Marker = Scratch + "/marker"
	// Uploads starts the names of the blobs that the coordinator writes.
	Uploads = Scratch + "/upload+"
)

// BlobName names a blob of a task in the folder Scratch or Kept.
// The label must differ between attempts, which may overlap.
func BlobName(folder, task, label string) string { return folder + "/" + task + "." + label }

// Producer returns the name of the task that wrote b.
func Producer(b Blob) string {
	_, file, _ := strings.Cut(b.Name, "/")
	name, _, _ := strings.Cut(file, ".")
	return name
}

// IsKept reports whether b belongs in the run folder.
func IsKept(b Blob) bool { return strings.HasPrefix(b.Name, Kept+"/") }

// Packed is a T as JSON: in the message if it is small, else in the store.
type Packed[T any] struct {
	Inline json.RawMessage `json:"inline,omitempty"`
	Blob   Blob            `json:"blob,omitzero"`
}

// Pack encodes value, and calls spill if it has more than inlineLimit bytes.
func Pack[T any](value T, inlineLimit int, spill func([]byte) (Blob, error)) (Packed[T], error) {
	data, err := json.Marshal(value)
	if err != nil || len(data) <= inlineLimit {
		return Packed[T]{Inline: data}, err
	}
	blob, err := spill(data)
	return Packed[T]{Blob: blob}, err
}

// Unpack is the inverse of Pack.
func (p Packed[T]) Unpack(ctx context.Context, s store.Store) (value T, err error) {
	data := []byte(p.Inline)
	if !p.Blob.IsZero() {
		if data, err = store.ReadBlob(ctx, s, p.Blob); err != nil {
			return value, err
		}
	}
	err = json.Unmarshal(data, &value)
	return value, err
}
