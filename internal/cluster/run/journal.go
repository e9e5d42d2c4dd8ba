package run

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/files/store"
)

// State says how much of a task the journal holds.
type State int

// A task that failed is Absent, or Checkpointed if it got that far.
const (
	Absent State = iota
	Checkpointed
	Done
)

// An Entry is the journal's file on one task.
type Entry struct {
	Type       string `json:"type"`
	Generation int    `json:"generation"`
	Done       bool   `json:"done,omitempty"`
	// Result is the outcome if Done, and otherwise checkpoint number Step, if any.
	Result   *task.Result   `json:"result,omitempty"`
	Step     int            `json:"step,omitempty"`
	Attempts []task.Attempt `json:"attempts,omitempty"`
}

// A Journal holds what tasks gave, and the decisions that were made only once.
// Each is a file of its own, with a checksum, since S3 cannot append.
type Journal struct {
	folder *Folder // nil if the journal is not saved

	mu      sync.Mutex // guards the maps, and the rest while they are loaded
	entries map[string]Entry
	plans   map[string]json.RawMessage
	damaged []string
	// files counts those that were loaded, and mostPlans is the most plans that any of them vouches for.
	files, mostPlans int
}

// journalFile is the stored form of an entry or a plan.
type journalFile struct {
	FormatVersion int             `json:"format_version"`
	Fingerprint   string          `json:"fingerprint"`
	Value         json.RawMessage `json:"value"`
	// Plans is how many plans the journal held before this file was written, so that a missing one is noticed.
	Plans int `json:"plans,omitempty"`
}

const (
	entrySuffix = ".task.json"
	planSuffix  = ".plan.json"
)

// Journal reads the journal as it stands now.
func (f *Folder) Journal(ctx context.Context) (*Journal, error) {
	j := &Journal{folder: f, entries: map[string]Entry{}, plans: map[string]json.RawMessage{}}
	files, err := f.files.Sub(journalDir).List(ctx, "")
	if err != nil {
		return nil, err
	}
	j.files = len(files)
	return j, store.Each(files, func(file store.Info) error { return j.load(ctx, file.Name) })
}

// UnsavedJournal returns an empty journal that is only in memory, for a plan whose decisions follow from its tasks.
func UnsavedJournal() *Journal {
	return &Journal{entries: map[string]Entry{}, plans: map[string]json.RawMessage{}}
}

func (j *Journal) load(ctx context.Context, name string) error {
	data, err := j.folder.ReadFile(ctx, journalDir+"/"+name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var file journalFile
	intact := json.Unmarshal(data, &file) == nil && file.Fingerprint == store.Fingerprint(file.Value)
	j.mu.Lock()
	defer j.mu.Unlock()
	if intact {
		j.mostPlans = max(j.mostPlans, file.Plans)
	}
	if plan, ok := strings.CutSuffix(name, planSuffix); ok {
		// A task can be run again, but later tasks rest on a plan.
		if !intact {
			return j.damagedPlan(plan)
		}
		j.plans[plan] = file.Value
	} else if task, ok := strings.CutSuffix(name, entrySuffix); ok {
		var entry Entry
		if intact && json.Unmarshal(file.Value, &entry) == nil {
			j.entries[task] = entry
		} else {
			j.damaged = append(j.damaged, task)
		}
	}
	return nil
}

func (j *Journal) save(ctx context.Context, name, suffix string, value any) (json.RawMessage, error) {
	if !task.IsName(name) {
		return nil, fmt.Errorf("%q cannot name a task or a plan", name)
	}
	data, err := json.Marshal(value)
	if err != nil {
		return nil, fmt.Errorf("record %s: %w", name, err)
	}
	if j.folder == nil {
		return data, nil
	}
	j.mu.Lock()
	plans := len(j.plans)
	j.mu.Unlock()
	return data, j.folder.writeJSON(ctx, journalDir+"/"+name+suffix, journalFile{FormatVersion, store.Fingerprint(data), data, plans})
}

// CheckWhole refuses the journal of a recorded job if it has lost a plan, or everything: going on would
// replace the run's results with those of other decisions. The caller holds the folder's lock.
func (j *Journal) CheckWhole(ctx context.Context) error {
	f := j.folder
	lost := len(j.plans) < j.mostPlans
	if j.files == 0 {
		// Only in release 0.1.0 did the journal of a recorded job start empty.
		result, err := f.Result(ctx, nil)
		lost = f.Home != "" || err == nil && result.Status == Complete
	}
	if lost {
		return badinput.Errorf("files are missing from %s, so the run cannot go on; restore them, or start afresh with --force", f.Path(journalDir))
	}
	return nil
}

// Damaged returns the tasks whose entries could not be read, and so count as Absent.
func (j *Journal) Damaged() []string { return j.damaged }

// Names returns the names of the tasks that have entries, sorted.
func (j *Journal) Names() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Sorted(maps.Keys(j.entries))
}

// Entry returns the entry of a task, which is zero if there is none.
func (j *Journal) Entry(name string) Entry {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.entries[name]
}

// Record replaces the entry of a task, durably.
func (j *Journal) Record(ctx context.Context, name string, entry Entry) error {
	if _, err := j.save(ctx, name, entrySuffix, entry); err != nil {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries[name] = entry
	return nil
}

// Plan records a decision, durably.
func (j *Journal) Plan(ctx context.Context, name string, value any) error {
	data, err := j.save(ctx, name, planSuffix, value)
	if err != nil {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.plans[name] = data
	return nil
}

// Recorded returns the outcome of a task or, failing that, its last checkpoint.
func Recorded[In, Out any](j *Journal, t task.Type[In, Out], name string) (Out, State) {
	var out, none Out
	entry := j.Entry(name)
	if entry.Type != t.String() || entry.Result == nil || json.Unmarshal(entry.Result.Value, &out) != nil {
		return none, Absent
	}
	if entry.Done {
		return out, Done
	}
	return out, Checkpointed
}

// Planned returns a decision, if it has been made. One that cannot be decoded is an
// error, since deciding afresh would mix the tasks of two plans.
func Planned[T any](j *Journal, name string) (value T, found bool, err error) {
	j.mu.Lock()
	data, found := j.plans[name]
	j.mu.Unlock()
	if found && json.Unmarshal(data, &value) != nil {
		err = j.damagedPlan(name)
	}
	return value, found, err
}

func (j *Journal) damagedPlan(name string) error {
	return badinput.Errorf("%s is damaged; restore it, or start afresh with --force", j.folder.Path(journalDir+"/"+name+planSuffix))
}

// A Span is one attempt at a task. End is empty if it was running when last heard of.
type Span struct {
	Task, Type     string
	Worker         string
	Slot           int
	Started, Ended time.Time
	End            task.End
}

// Timeline returns every recorded attempt, in order of starting.
func (j *Journal) Timeline() []Span {
	var spans []Span
	for _, name := range j.Names() {
		entry := j.Entry(name)
		for _, a := range entry.Attempts {
			spans = append(spans, Span{name, entry.Type, a.Worker, a.Slot, a.Started, a.Ended, a.End})
		}
	}
	slices.SortStableFunc(spans, func(a, b Span) int { return a.Started.Compare(b.Started) })
	return spans
}

// Prune deletes the scratch blobs in the run folder, and the kept ones that no entry refers to.
func (j *Journal) Prune(ctx context.Context) error {
	blobs := j.folder.Blobs()
	if dir, ok := blobs.(store.Dir); ok {
		dir.Sweep(task.Kept)
	}
	wanted := map[string]bool{}
	for _, name := range j.Names() {
		for _, blob := range j.Entry(name).Blobs() {
			wanted[blob.Name] = true
		}
	}
	kept, err := blobs.List(ctx, task.Kept+"/")
	unwanted := slices.DeleteFunc(kept, func(blob store.Info) bool { return wanted[blob.Name] })
	return errors.Join(err, store.Each(unwanted, func(blob store.Info) error { return blobs.Delete(ctx, blob.Name) }), blobs.DeleteAll(ctx, task.Scratch))
}

// Blobs returns the blobs that were written for the entry's outcome or checkpoint.
func (e Entry) Blobs() []task.Blob {
	if e.Result == nil {
		return nil
	}
	return e.Result.Blobs
}
