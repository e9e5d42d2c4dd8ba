package run_test

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/files/store"
)

var square = task.Type[int, int]{Kind: "toy", Name: "square"}

func entry(value string, done bool, blobs ...task.Blob) run.Entry {
	return run.Entry{Type: square.String(), Done: done, Result: &task.Result{Value: json.RawMessage(value), Blobs: blobs}}
}

func TestTheJournalGivesBackWhatWasRecorded(t *testing.T) {
	ctx := t.Context()
	f := newRun(t, t.TempDir(), "in", "ours")
	j, start := must(f.Journal(ctx)), time.Unix(1000, 0).UTC()
	a, b := entry("4", true), entry("9", false)
	a.Attempts = []task.Attempt{{Worker: "later", Started: start.Add(time.Second), End: task.Done}}
	b.Attempts = []task.Attempt{{Worker: "sooner", Started: start}}
	for name, e := range map[string]run.Entry{"a": a, "b": b, "damaged": entry("16", true)} {
		ok(t, j.Record(ctx, name, e))
	}
	if j.Record(ctx, "../a", a) == nil {
		t.Error("a path was taken as a name")
	}
	const file = ".bayesq/journal/damaged.task.json"
	put(t, f.Location, file, strings.Replace(string(must(f.ReadFile(ctx, file))), `"value":16`, `"value":17`, 1))

	j = must(f.Journal(ctx))
	for name, want := range map[string][2]int{"a": {4, int(run.Done)}, "b": {9, int(run.Checkpointed)}, "damaged": {}, "never": {}} {
		if value, state := run.Recorded(j, square, name); [2]int{value, int(state)} != want {
			t.Errorf("%s gives %d in state %d, want %v", name, value, state, want)
		}
	}
	if !slices.Equal(j.Damaged(), []string{"damaged"}) {
		t.Errorf("the damaged entries are %v", j.Damaged())
	}
	if spans := j.Timeline(); len(spans) != 2 || spans[0].Worker != "sooner" {
		t.Errorf("the timeline is %v", spans)
	}
	_, _, err := run.Planned[int](j, "choice")
	refused(t, err, "choice.plan.json is damaged")
	put(t, f.Location, ".bayesq/journal/choice.plan.json", "{")
	_, err = f.Journal(ctx)
	refused(t, err, "choice.plan.json is damaged")
}

func TestAJournalThatLostAPlanIsRefused(t *testing.T) {
	ctx := t.Context()
	f := newRun(t, t.TempDir(), "in", "ours")
	j := must(f.Journal(ctx))
	ok(t, j.Plan(ctx, "next", 1))
	ok(t, j.Record(ctx, "a", entry("4", true)))
	for name, whole := range map[string]bool{"a.task.json": true, "job.yaml": true, "choice.plan.json": false, "next.plan.json": false, "": false} {
		copied := must(run.Open(ctx, copyFolder(t, f.Location)))
		ok(t, os.RemoveAll(copied.Path(".bayesq/journal/"+name)))
		if err := must(copied.Journal(ctx)).CheckWhole(ctx); (err == nil) != whole {
			t.Errorf("without %q: %v", name, err)
		}
	}
}

func TestPruneKeepsWhatTheJournalRefersTo(t *testing.T) {
	ctx := t.Context()
	f := newRun(t, t.TempDir(), "in", "ours")
	put(t, f.Blobs().Locate("."), "scratch/a", "x")
	put(t, f.Blobs().Locate("."), "kept/a", "x")
	j := must(f.Journal(ctx))
	ok(t, j.Record(ctx, "a", entry("4", true, task.Blob{Name: "kept/a"})))
	ok(t, j.Prune(ctx))
	if diff := cmp.Diff([]store.Info{{Name: "kept/a", Size: 1}}, must(f.Blobs().List(ctx, ""))); diff != "" {
		t.Error(diff)
	}
}

func TestResultHasTheKindsDetailsBesideTheSharedFields(t *testing.T) {
	type details struct {
		Word string `json:"word"`
	}
	ctx := t.Context()
	f := newRun(t, t.TempDir(), "in", "ours")
	ok(t, f.WriteResult(ctx, run.Result{Kind: "toy", Status: run.Failed}, details{"<unk>"}))
	var got details
	if result := must(f.Result(ctx, &got)); result.Status != run.Failed || got.Word != "<unk>" || !result.Started.Equal(f.Started) {
		t.Errorf("read %+v and %+v", result, got)
	}
	ok(t, f.Remove(ctx, run.ResultFile))
	if result := must(f.Result(ctx, nil)); result.Status != run.Partial || result.Kind != "toy" {
		t.Errorf("with no file, read %+v", result)
	}
	put(t, f.Location, run.ResultFile, `{"format_version": 1000}`)
	_, err := f.Result(ctx, nil)
	refused(t, err, "newer release")
}
