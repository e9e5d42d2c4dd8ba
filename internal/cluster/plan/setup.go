package plan

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/spec"
)

// A Setup is what a kind sees, and says, while it checks its input. Nothing has been written yet.
type Setup struct {
	*Messages
	Job *spec.Job
	// Out is the location of the run folder.
	Out string
	// Stdin is what the job reads for the path "-", or nil for the process's own.
	Stdin io.Reader
	// Memory is this process's budget in bytes.
	Memory int64
	// TempDir is removed when the run ends.
	TempDir string
	// Cluster reports whether workers in other processes may take the tasks.
	Cluster bool

	Needs
}

// Needs is what a kind asks of the coordinator before its first task.
type Needs struct {
	// Slots raises the default number of workers of a local run.
	Slots int
	// EachTask is what each of the job's tasks needs of its worker.
	EachTask task.Needs
	// StoreBytes estimates the job's bulk data.
	StoreBytes int64
	// Inputs are the fingerprints with which alone the run may be resumed.
	Inputs []run.Input
	// Files and Commands are what this process's own workers may read, and the leading arguments of what they may run.
	Files    []string
	Commands [][]string
	// Copied are further inputs, of which workers read only copies.
	Copied []string
	// Preloaded holds values, by the key of [Cached], that this process's own workers then need not compute.
	Preloaded sync.Map
}

// NoteInput fingerprints an input, so that a run is not resumed with another.
func (n *Needs) NoteInput(label string, data []byte) {
	n.Inputs = append(n.Inputs, run.Input{Label: label, Fingerprint: store.Fingerprint(data)})
}

// NoteFile is NoteInput for a file, which this process's own workers may then read.
func (n *Needs) NoteFile(ctx context.Context, label, path string) error {
	fingerprint, err := store.FingerprintFile(ctx, path)
	if err != nil {
		return err
	}
	n.Inputs = append(n.Inputs, run.Input{Label: label, Fingerprint: fingerprint})
	n.Files = append(n.Files, path)
	return nil
}

// Messages shows a job's progress, and keeps its warnings for result.json.
type Messages struct {
	Show func(progress.Event)

	mu       sync.Mutex // guards warnings
	warnings []string
}

// Warn shows a warning once, and keeps it.
func (m *Messages) Warn(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	m.mu.Lock()
	defer m.mu.Unlock()
	if !slices.Contains(m.warnings, text) {
		m.warnings = append(m.warnings, text)
		m.Show(progress.Warning(text))
	}
}

// Warnings returns the warnings so far.
func (m *Messages) Warnings() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.warnings)
}
