package jobs

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/cluster/queue"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/cluster/task"
)

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// cluster returns a real queue that holds the jobs, each with one task.
func cluster(t *testing.T, jobs ...task.Job) *queue.Queue {
	q, err := queue.Embed(t.Context(), t.TempDir())
	ok(t, err)
	t.Cleanup(q.Close)
	for i, j := range jobs {
		j.Kind, j.State, j.Started = "kind", task.JobRunning, time.Unix(int64(i), 0)
		_, err := queue.Update(t.Context(), q, queue.JobKey(j.Run), func(record *task.Job, _ bool) bool { *record = j; return true })
		ok(t, errors.Join(err, q.Publish(t.Context(), j.Kind, j.Run+".first.0", nil)))
	}
	return q
}

func find(t *testing.T, q *queue.Queue, name string) Job {
	t.Helper()
	found, err := Find(t.Context(), q, []string{name})
	ok(t, err)
	return found[0]
}

var soon = time.Now().Add(time.Hour)

func TestAJobIsFoundByItsIDNameOrFolder(t *testing.T) {
	q := cluster(t, task.Job{Run: "a", Name: "twin", Folder: "runs/a"}, task.Job{Run: "b", Name: "twin"}, task.Job{Run: "c", Name: "../only"})
	for name, want := range map[string]string{"b": "b", "./runs/a/": "a", "../only": "c"} {
		if got := find(t, q, name).Run; got != want {
			t.Errorf("%s is the job %s, want %s", name, got, want)
		}
	}
	for name, want := range map[string]string{"twin": "such as b, the latest", "absent": "no job"} {
		if _, err := Find(t.Context(), q, []string{name}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", name, err)
		}
	}
	if a, c := find(t, q, "a").DefaultFolder(), find(t, q, "c").DefaultFolder(); a != filepath.Join("runs", "twin") || c != filepath.Join("runs", "c") {
		t.Errorf("the folders are %s and %s", a, c)
	}
}

func TestAFolderOnThisMachineMeansItsOwnRun(t *testing.T) {
	mine, err := run.At(t.Context(), t.TempDir())
	ok(t, err)
	ok(t, mine.Begin(t.Context(), nil))
	q := cluster(t, task.Job{Run: mine.ID, Folder: "runs/job"}, task.Job{Run: "of-another-machine", Folder: mine.Location})
	if got := find(t, q, mine.Location).Run; got != mine.ID {
		t.Errorf("got the job %s", got)
	}
}

func TestTheStatusIsOfTheWholeJobAndSaysWhatItWaitsFor(t *testing.T) {
	trials := progress.Summary{Done: 4, Total: 50, Unit: "trials", Left: time.Minute}
	q := cluster(t,
		task.Job{Run: "running", AttachedUntil: soon, Done: 4, Planned: 4, Progress: trials},
		task.Job{Run: "starved", AttachedUntil: soon, Progress: progress.Summary{WaitingFor: "a worker"}},
		task.Job{Run: "left", Progress: trials}, task.Job{Run: "orphan", Service: "gone", AttachedUntil: soon})
	if s := find(t, q, "running").Status(); s.State != "running" || s.Progress != "4 of 50 trials" || s.Planned != 50 || s.SecondsLeft != 60 {
		t.Errorf("got %+v", s)
	}
	for id, want := range map[string]string{"starved": "a worker", "left": "give its command again", "orphan": "the coordinator service"} {
		if s := find(t, q, id).Status(); s.State != "waiting" || !strings.Contains(s.WaitingFor, want) || s.SecondsLeft != 0 {
			t.Errorf("got %+v", s)
		}
	}
	_, err := queue.Update(t.Context(), q, queue.TaskKey("starved.first.0"), func(r *task.Record, _ bool) bool { r.Declined = "no"; return true })
	ok(t, err)
	if tasks, err := find(t, q, "starved").Tasks(t.Context()); err != nil || len(tasks) != 1 || tasks[0] != (TaskStatus{Task: "first", State: "declined", Note: "no"}) {
		t.Errorf("got %+v, %v", tasks, err)
	}
	if workers, err := Workers(t.Context(), q); len(workers) != 0 || err != nil {
		t.Errorf("got %v, %v", workers, err)
	}
}

func TestAJobIsRemovedOnlyOnceNothingWouldRestoreIt(t *testing.T) {
	ctx, shared := t.Context(), t.TempDir()
	q := cluster(t, task.Job{Run: "attached", AttachedUntil: soon, Store: shared}, task.Job{Run: "orphan", Service: "gone", Store: shared})
	for id, store := range map[string]string{"attached": shared, "orphan": ""} {
		ok(t, os.Mkdir(filepath.Join(shared, id), 0o777))
		if _, err := find(t, q, id).Remove(ctx, store, false); err == nil {
			t.Errorf("removing the running job %s gives %v", id, err)
		}
		ok(t, find(t, q, id).Cancel(ctx))
		if queued, _ := q.Queued(ctx, "kind", id); len(queued) != 0 || find(t, q, id).State != task.JobCancelled {
			t.Errorf("the cancelled job %s has the tasks %v", id, queued)
		}
		dataStays, err := find(t, q, id).Remove(ctx, store, id == "orphan")
		ok(t, err)
		// The store that a record names is never deleted on its word.
		if _, err := os.Stat(filepath.Join(shared, id)); dataStays != (store == "") || dataStays != (err == nil) {
			t.Errorf("of %s, data stays: %t, and its folder gives %v", id, dataStays, err)
		}
	}
	if left, err := Find(ctx, q, nil); len(left) != 0 || err != nil {
		t.Errorf("got %v, %v", left, err)
	}
}
