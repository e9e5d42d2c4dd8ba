package coordinator

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/job"
)

// A setup is what a kind sees, and says, while it checks its input. Nothing has been written yet.
type setup struct {
	job     *job.Job
	options Options
	display *progress.Display
	memory  int64
	tempDir string
	cluster bool

	// slots raises the default number of workers of a local run.
	slots int
	// storeBytes estimates the job's bulk data.
	storeBytes int64

	inputs   []run.Input
	files    []string
	commands [][]string
	lent     sync.Map

	warningsMu sync.Mutex
	warnings   []string
}

// noteInput fingerprints an input, so that a run is not resumed with another.
func (su *setup) noteInput(label string, data []byte) {
	su.inputs = append(su.inputs, run.Input{Label: label, Fingerprint: store.Fingerprint(data)})
}

// noteFile is noteInput for a file, which this process's own workers may then read.
func (su *setup) noteFile(ctx context.Context, label, path string) error {
	fingerprint, err := store.FingerprintFile(ctx, path)
	if err != nil {
		return err
	}
	su.inputs = append(su.inputs, run.Input{Label: label, Fingerprint: fingerprint})
	su.files = append(su.files, path)
	return nil
}

// allowCommand lets this process's own workers run commands that start with argv.
func (su *setup) allowCommand(argv ...string) { su.commands = append(su.commands, argv) }

// lend gives this process's own workers a value that they would otherwise compute and cache under key.
func (su *setup) lend(key string, value any) { su.lent.Store(key, value) }

func (su *setup) show(event progress.Event) { su.display.Show(event) }

// warn shows a warning once, and puts it in result.json.
func (su *setup) warn(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	su.warningsMu.Lock()
	defer su.warningsMu.Unlock()
	if !slices.Contains(su.warnings, text) {
		su.warnings = append(su.warnings, text)
		su.show(progress.Warning(text))
	}
}

func (su *setup) warningsSoFar() []string {
	su.warningsMu.Lock()
	defer su.warningsMu.Unlock()
	return slices.Clone(su.warnings)
}
