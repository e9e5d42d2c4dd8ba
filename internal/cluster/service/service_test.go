package service

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/cluster/queue"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/spec"
)

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A rig is a service on a real queue, whose jobs do what the test says, and a user with one run.
type rig struct {
	t       *testing.T
	options Options
	client  Client
	stop    func()

	workdir string
	folder  *run.Folder
	inputs  Inputs
}

func newRig(t *testing.T, drive func(context.Context, Sitting) error) *rig {
	q, err := queue.Embed(t.Context(), t.TempDir())
	ok(t, err)
	t.Cleanup(q.Close)
	r := &rig{t: t, client: Client{Queue: q}, options: Options{Dir: t.TempDir(), TempDir: t.TempDir(), Log: slog.New(slog.DiscardHandler), Drive: drive}}
	r.workdir, err = store.Canonical(t.TempDir())
	ok(t, err)
	r.folder, err = run.At(t.Context(), filepath.Join(t.TempDir(), "run"))
	ok(t, err)
	ok(t, r.folder.Begin(t.Context(), nil))
	return r
}

func (r *rig) start() {
	ctx, cancel := context.WithCancel(context.Background())
	ready, ended := make(chan struct{}), make(chan error)
	options := r.options
	options.Ready = func() { close(ready) }
	go func() { ended <- Serve(ctx, r.client.Queue, options) }()
	<-ready
	r.stop = sync.OnceFunc(func() { cancel(); ok(r.t, <-ended) })
	r.t.Cleanup(r.stop)
	var err error
	r.client, err = Choose(ctx, r.client.Queue, r.client.ID)
	ok(r.t, err)
}

func (r *rig) write(name, text string) string {
	path := filepath.Join(r.workdir, name)
	ok(r.t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666)))
	return path
}

func (r *rig) submit(order Order, folder *run.Folder) error {
	order.Run, order.Origin = r.folder.ID, spec.Origin{Kind: "test", Text: []byte("a secret"), Workdir: r.workdir}
	return r.client.Submit(r.t.Context(), order, folder, &r.inputs, r.t.TempDir())
}

func (r *rig) state() task.JobState {
	jobs, err := r.client.Jobs(r.t.Context(), r.folder.ID)
	ok(r.t, err)
	if len(jobs) == 0 {
		return ""
	}
	return jobs[0].State
}

// finish writes the results of a sitting.
func finish(ctx context.Context, s Sitting, text string) error {
	folder, err := run.Open(ctx, s.Out)
	if err != nil {
		return err
	}
	return errors.Join(folder.WriteFile(ctx, "parts/out.txt", []byte(text)), folder.WriteResult(ctx, run.Result{Kind: "test", Status: run.Complete, Finished: time.Now()}, nil))
}

func TestAJobOutlivesItsServiceAndItsOrderGoesWithItsEnd(t *testing.T) {
	sittings := 0
	r := newRig(t, func(ctx context.Context, s Sitting) error {
		sittings++
		s.Begun()
		if sittings == 1 {
			<-ctx.Done()
			return ctx.Err()
		}
		s.Shown.Show(progress.Note("again"))
		text, err := store.ReadInput(ctx, "input", "data/in.txt", 100)
		return errors.Join(err, finish(ctx, s, string(text)))
	})
	r.inputs.Note(r.write("data/in.txt", "shipped"))
	r.start()
	ok(t, r.submit(Order{}, r.folder))
	r.stop()
	ok(t, os.RemoveAll(r.workdir))
	r.start()

	out, shown := t.TempDir(), []progress.Event{}
	for range 2 {
		result, err := r.client.FetchTo(t.Context(), r.folder.ID, out, false, func(e progress.Event) { shown = append(shown, e) })
		ok(t, err)
		if text, _ := os.ReadFile(filepath.Join(out, "parts", "out.txt")); string(text) != "shipped" || result.Status != run.Complete {
			t.Errorf("fetched %q with %+v", text, result)
		}
	}
	if !slices.Contains(shown, progress.Event(progress.Note("again"))) || r.state() != task.JobComplete {
		t.Errorf("the job is %s, and showed %v", r.state(), shown)
	}
	kept, _ := filepath.Glob(filepath.Join(r.options.Dir, jobsDir, "*"))
	if text, err := os.ReadFile(kept[0]); len(kept) != 1 || err != nil || strings.Contains(string(text), "origin") {
		t.Errorf("the service keeps %v, with %s", kept, text)
	}
}

func TestAJobReadsNothingOfTheServiceButWhatIsAllowed(t *testing.T) {
	var r *rig
	r = newRig(t, func(ctx context.Context, s Sitting) error {
		for name, want := range map[string]string{
			"sent.txt": "as sent", filepath.Join(r.workdir, "sent.txt"): "as sent", "open/in-place.txt": "in place",
			"private.txt": "does not exist", filepath.Join(r.workdir, "private.txt"): "does not exist",
			strings.Repeat("../", 30) + r.workdir + "/private.txt": "does not exist",
			"open/../private.txt": "does not exist", "open/link": "does not exist",
			filepath.Join(r.options.Dir, idFile): "does not exist", "s3://bucket/key": "not under any --allow-read",
		} {
			got, err := store.ReadInput(ctx, "input", name, 100)
			if err != nil {
				got = []byte(err.Error())
			}
			if !strings.Contains(string(got), want) {
				t.Errorf("%s gives %q, want %q", name, got, want)
			}
		}
		return finish(ctx, s, "")
	})
	r.inputs.Note(r.write("sent.txt", "as sent"))
	r.inputs.Note(r.write("open/in-place.txt", "in place"))
	ok(t, os.Symlink(r.write("private.txt", "private"), filepath.Join(r.workdir, "open", "link")))
	r.options.AllowRead = store.AllowList{filepath.Join(r.workdir, "open")}
	r.start()
	ok(t, r.submit(Order{}, r.folder))
	if r.state() != task.JobComplete {
		t.Errorf("the job is %q", r.state())
	}
}

func TestAFetchedRunIsNotTakenForThatOfALaterSubmission(t *testing.T) {
	text := "first"
	r := newRig(t, func(ctx context.Context, s Sitting) error { return finish(ctx, s, text) })
	r.start()
	out := t.TempDir()
	fetch := func(force bool) error {
		_, err := r.client.FetchTo(t.Context(), r.folder.ID, out, force, func(progress.Event) {})
		return err
	}
	ok(t, errors.Join(r.submit(Order{}, r.folder), fetch(false)))
	text = "extended"
	ok(t, r.submit(Order{}, nil))
	if err := fetch(false); !badinput.Is(err) || !strings.Contains(err.Error(), "as it was earlier") {
		t.Errorf("got %v", err)
	}
	ok(t, errors.Join(fetch(true), fetch(false)))
	if got, _ := os.ReadFile(filepath.Join(out, "parts", "out.txt")); string(got) != text {
		t.Errorf("fetched %q", got)
	}
}

func TestFoldersArriveWholeWhateverIsReadInPlace(t *testing.T) {
	r := newRig(t, func(ctx context.Context, s Sitting) error {
		for folder, want := range map[string]int{"empty": 0, "linked": 2, "mixed": 2, "mixed/open": 1} {
			entries, err := os.ReadDir(store.LocalPath(ctx, folder))
			if err != nil || len(entries) != want {
				t.Errorf("%s has %v, with %v", folder, entries, err)
			}
		}
		if text, err := store.ReadInput(ctx, "input", "linked/link", 100); string(text) != "outside" {
			t.Errorf("the link gives %q and %v", text, err)
		}
		return finish(ctx, s, "")
	})
	in := func(name string) string { return filepath.Join(r.workdir, name) }
	for _, name := range []string{"linked/a", "mixed/a", "mixed/open/a"} {
		r.inputs.Note(r.write(name, ""))
	}
	ok(t, errors.Join(os.Mkdir(in("empty"), 0o777), os.Symlink(r.write("elsewhere", "outside"), in("linked/link"))))
	for _, name := range []string{"empty", "linked/link", "mixed"} {
		r.inputs.Note(in(name))
	}
	r.options.AllowRead = store.AllowList{in("linked"), in("mixed/open")}
	r.start()
	ok(t, r.submit(Order{}, r.folder))
}

func TestARefusedJobLeavesNothing(t *testing.T) {
	r := newRig(t, func(context.Context, Sitting) error { return badinput.Errorf("no good") })
	r.options.Store = t.TempDir()
	r.start()
	for want, order := range map[string]Order{"no good": {}, "is not the job's elsewhere": {Store: "elsewhere"}} {
		if err := r.submit(order, r.folder); !badinput.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
		if left, _ := fs.Glob(os.DirFS(r.options.Dir), "*s/*"); r.state() != "" || len(left) > 0 {
			t.Errorf("the job is %q, with %v", r.state(), left)
		}
	}
}

func TestAJobIsCancelledSubmittedAgainAndRemoved(t *testing.T) {
	fail := make(chan error)
	r := newRig(t, func(ctx context.Context, s Sitting) error {
		err := finish(ctx, s, "so far")
		s.Begun()
		select {
		case <-ctx.Done():
			return errors.Join(err, ctx.Err())
		case failure := <-fail:
			panic(failure)
		}
	})
	r.start()
	ctx, id := t.Context(), r.folder.ID
	fetch := func() error {
		_, err := r.client.FetchTo(ctx, id, t.TempDir(), false, func(progress.Event) {})
		return err
	}
	ok(t, errors.Join(r.submit(Order{}, r.folder), r.client.Cancel(ctx, id)))
	if err := fetch(); !errors.Is(err, ErrCancelled) || r.state() != task.JobCancelled {
		t.Errorf("a cancelled job is %s, and gives %v", r.state(), err)
	}
	ok(t, errors.Join(r.submit(Order{}, nil), r.submit(Order{}, nil)))
	fail <- errors.New("a bug")
	if err := fetch(); err == nil || !strings.Contains(err.Error(), "a bug") || r.state() != task.JobFailed {
		t.Errorf("a job that panics is %s, and gives %v", r.state(), err)
	}
	ok(t, r.client.Remove(ctx, id))
	if err := fetch(); !badinput.Is(err) || r.state() != "" {
		t.Errorf("a removed job is %q, and gives %v", r.state(), err)
	}
	if err := Serve(ctx, r.client.Queue, r.options); err == nil || !strings.Contains(err.Error(), "another coordinator service") {
		t.Errorf("a second service on the folder gives %v", err)
	}
}

func TestARefusalSparesTheRunsQueuedWorkAndTheJobThatRuns(t *testing.T) {
	inputs := make(chan string, 10)
	r := newRig(t, func(ctx context.Context, s Sitting) error {
		text, err := store.ReadInput(ctx, "input", "in.txt", 100)
		if err != nil || string(text) == "bad" {
			return errors.Join(err, badinput.Errorf("%s is refused", s.Out))
		}
		s.Begun()
		inputs <- string(text)
		<-ctx.Done()
		return ctx.Err()
	})
	r.start()
	q, key := r.client.Queue, queue.JobKey(r.folder.ID)
	_, err := queue.Update(t.Context(), q, key, func(*task.Job, bool) bool { return true })
	ok(t, err)
	for _, folder := range []*run.Folder{r.folder, nil} {
		r.inputs.Note(r.write("in.txt", "bad"))
		if err := r.submit(Order{Folder: "mine"}, folder); !badinput.Is(err) || err.Error() != "mine is refused" {
			t.Fatalf("got %v", err)
		}
		if folder != nil {
			r.write("in.txt", "good")
			ok(t, r.submit(Order{}, folder))
		}
		if _, queued, _ := queue.Get[task.Job](t.Context(), q, key); <-inputs != "good" || !queued || r.state() != task.JobRunning {
			t.Fatalf("the job is %q, and has its record: %t", r.state(), queued)
		}
	}
}

func TestAnAcceptedJobWaitsOutTroubleThatIsNotItsOwn(t *testing.T) {
	t.Parallel()
	sittings := 0
	r := newRig(t, func(ctx context.Context, s Sitting) error {
		sittings++
		switch sittings {
		case 1:
			s.Begun()
			return &store.Error{Op: "write", Err: errors.New("an outage")}
		case 2:
			return badinput.Errorf("no worker sees the store")
		}
		return finish(ctx, s, "")
	})
	r.start()
	ok(t, r.submit(Order{}, r.folder))
	_, err := r.client.FetchTo(t.Context(), r.folder.ID, t.TempDir(), false, func(progress.Event) {})
	ok(t, err)
}

func TestOfARunThatIsAnInputOnlyItsOwnFilesAreSent(t *testing.T) {
	r := newRig(t, nil)
	earlier, err := run.At(t.Context(), r.workdir)
	ok(t, err)
	ok(t, errors.Join(earlier.Begin(t.Context(), nil), earlier.WriteFile(t.Context(), "part.parquet", nil)))
	r.write("token", "private")
	r.write("mine.parquet", "private")
	r.inputs.Note(r.workdir)
	files, err := r.inputs.files(t.Context(), r.workdir, t.TempDir())
	if sent := slices.Sorted(maps.Values(files)); err != nil || !slices.Equal(sent, []string{r.workdir, earlier.Path(".bayesq/run.json"), earlier.Path("part.parquet")}) {
		t.Errorf("sent %v, %v", sent, err)
	}
}
