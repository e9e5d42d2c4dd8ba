package plan

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/cluster/task"
)

var square = task.Type[int, int]{Kind: "test", Name: "square"}

// inline is a Tasks that does each task as it is submitted.
type inline struct {
	Tasks
	handler Handler
	names   []string
}

type endedTask struct {
	Task
	out json.RawMessage
	err error
}

func (t endedTask) Wait(context.Context) (json.RawMessage, error) { return t.out, t.err }
func (t endedTask) Progress() (int64, bool)                       { return 0, t.err == nil }

func (c *inline) Submit(name, _ string, input any) Task {
	c.names = append(c.names, name)
	in, _ := json.Marshal(input)
	value, err := c.handler.Run(context.Background(), nil, in)
	out, _ := json.Marshal(value)
	return endedTask{out: out, err: err}
}

func (c *inline) First(_ context.Context, tasks []Task) (int, error) { return len(tasks) - 1, nil }

func newRun(shown *[]progress.Event) (*Run, *inline) {
	tasks := &inline{handler: Handle(square, func(_ context.Context, _ Attempt, n int) (int, error) { return []int{0, 1, 4, 9}[n], nil })}
	return &Run{Setup: &Setup{Messages: &Messages{Show: func(e progress.Event) { *shown = append(*shown, e) }}}, Tasks: tasks}, tasks
}

func TestAStageQueuesTheLargestFirstAndReturnsInOrder(t *testing.T) {
	var shown []progress.Event
	r, tasks := newRun(&shown)
	outs, err := RunAll(t.Context(), r, square, Stage{Name: "s", Title: "T", Sizes: []int64{1, 30, 20}, Unit: "B", LargestFirst: true}, []int{1, 2, 3})
	if err != nil || !slices.Equal(outs, []int{1, 4, 9}) || !slices.Equal(tasks.names, []string{"s-1", "s-2", "s-0"}) {
		t.Errorf("got %v and %v from the tasks %v", outs, err, tasks.names)
	}
	if last := shown[len(shown)-1]; last != (progress.Stage{Title: "T", Done: 51, Total: 51, Unit: "B"}) {
		t.Errorf("the bar ends as %+v", last)
	}
	futures := []Future[int]{Submit(r, square, "a", 2), Submit(r, square, "b", 3)}
	first, _ := WaitAny(t.Context(), r, futures...)
	if out, err := futures[first].Wait(t.Context()); out != 9 || err != nil {
		t.Errorf("the first to end gave %d, %v", out, err)
	}
}

func TestAPanicInAHandlerIsTheErrorOfItsStage(t *testing.T) {
	r, _ := newRun(new([]progress.Event))
	if _, err := RunAll(t.Context(), r, square, Stage{Name: "s"}, []int{1, 7}); err == nil || !strings.Contains(err.Error(), "bug in bayesq") {
		t.Errorf("got %v", err)
	}
}

func TestADecisionOutlastsItsProcessAndAFailedOneDoesNot(t *testing.T) {
	dir := t.TempDir()
	decide := func(value int, failure error) (int, error) {
		folder, err := run.At(t.Context(), dir)
		if err != nil {
			t.Fatal(err)
		}
		journal, err := folder.Journal(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		return Decide(t.Context(), &Run{Journal: journal}, "choice", func() (int, error) { return value, failure })
	}
	if _, err := decide(1, errors.New("no")); err == nil {
		t.Error("the failure was lost")
	}
	for _, value := range []int{2, 3} {
		if got, err := decide(value, nil); got != 2 || err != nil {
			t.Errorf("got %d, %v", got, err)
		}
	}
}

func TestASetupKeepsEachWarningOnceAndFingerprintsByContent(t *testing.T) {
	var shown []progress.Event
	r, _ := newRun(&shown)
	for _, n := range []int{1, 2, 1} {
		r.Warn("number %d", n)
	}
	if got := r.Warnings(); !slices.Equal(got, []string{"number 1", "number 2"}) || len(shown) != 2 {
		t.Errorf("kept %q, and showed %v", got, shown)
	}
	path := filepath.Join(t.TempDir(), "input")
	if err := errors.Join(os.WriteFile(path, []byte("same"), 0o666), r.NoteFile(t.Context(), "file", path)); err != nil {
		t.Fatal(err)
	}
	r.NoteInput("same", []byte("same"))
	r.NoteInput("other", []byte("sane"))
	if in := r.Inputs; in[0].Fingerprint != in[1].Fingerprint || in[0].Fingerprint == in[2].Fingerprint || !slices.Equal(r.Files, []string{path}) {
		t.Errorf("got %v, with the files %v", in, r.Files)
	}
}
