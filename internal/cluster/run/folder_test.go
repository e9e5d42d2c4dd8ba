package run_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/testing/clitest"
)

// anywhere holds what is true of a folder both here and in S3.
var anywhere = map[string]func(t *testing.T, dir string){
	"a file of the user's is never replaced":  checkUsersFileStays,
	"results that are told at once all count": checkTellsAtOnce,
	"an edit is moved aside":                  checkEditIsKept,
	"a replaced run comes back whole":         checkShelving,
	"an export replaces only its own sort":    checkExportReplaces,
	"an export leaves nothing of an old set":  checkExportSet,
	"an export spares the files of every run": checkExportSparesRuns,
}

func TestALocalFolder(t *testing.T) {
	for name, check := range anywhere {
		t.Run(name, func(t *testing.T) { check(t, t.TempDir()) })
	}
}

func TestAFolderInS3(t *testing.T) {
	bucket, n := startS3(t), 0
	for name, check := range anywhere {
		n++
		t.Run(name, func(t *testing.T) { check(t, fmt.Sprint(bucket, "/", n)) })
	}
}

func checkUsersFileStays(t *testing.T, dir string) {
	ctx := t.Context()
	put(t, dir, "logs/server.log", "mine")
	f := must(create(ctx, dir, "logs/1.log"))
	put(t, dir, "logs/17.log", "mine")
	refused(t, f.CheckRoom(ctx, true, "logs/1.log"), "17.log is in the way")
	put(t, dir, "3-grams/[a] 2.txt", "mine")
	refused(t, f.CheckRoom(ctx, true, "1-grams/[a] 1.txt"), "2.txt is in the way")
	refused(t, f.WriteFile(ctx, "logs/17.log", []byte("ours")), "in the way")
	refused(t, f.Remove(ctx, "logs/17.log"), "in the way")
	ok(t, f.WriteFile(ctx, "logs/1.log", []byte("ours")))
	ok(t, f.Clear(ctx))
	holds(t, dir, "logs/17.log", "mine")
	holds(t, dir, "logs/1.log", absent)
}

func checkEditIsKept(t *testing.T, dir string) {
	ctx := t.Context()
	newRun(t, dir, "in", "ours")
	warnings := 0
	for _, edit := range []string{"", "mine", "mine again"} {
		if edit != "" {
			put(t, dir, "parts/1.txt", edit)
		}
		f := must(run.Open(ctx, dir))
		f.Warn = func(string, ...any) { warnings++ }
		ok(t, f.WriteFile(ctx, "parts/1.txt", []byte("more")))
	}
	holds(t, dir, "parts/1.txt", "more")
	holds(t, dir, "parts/1.edited-1.txt", "mine")
	holds(t, dir, "parts/1.edited-2.txt", "mine again")
	if warnings != 2 {
		t.Errorf("two edits gave %d warnings", warnings)
	}
	put(t, dir, run.JobFile, "kind: other")
	f := must(run.Open(ctx, dir))
	ok(t, f.ReadJob(ctx, new(toySpec)))
	ok(t, f.Shelve(ctx))
	ok(t, f.DiscardShelved(ctx))
	holds(t, dir, "job.edited-1.yaml", "kind: other")
}

func checkShelving(t *testing.T, dir string) {
	ctx := t.Context()
	f := newRun(t, dir, "in", "first")
	first := f.ID
	refused(t, f.CheckReplaceable(ctx, []string{f.Path("parts/1.txt")}), "would be replaced")
	ok(t, f.CheckReplaceable(ctx, []string{put(t, dir, "notes.txt", "mine")}))
	for _, text := range []string{"second", "third"} {
		ok(t, f.Shelve(ctx))
		holds(t, dir, "parts/1.txt", absent)
		ok(t, f.Begin(ctx, nil))
		fill(t, f, "in", text)
	}
	holds(t, must(run.Open(ctx, f.Shelved(ctx))).Location, "parts/1.txt", "second")
	ok(t, f.WriteFile(ctx, "extra.txt", []byte("third")))
	ok(t, f.Restore(ctx))
	ok(t, f.Restore(ctx))
	plan, _, err := run.Planned[string](must(f.Journal(ctx)), "choice")
	if f.ID != first || plan != "first" || err != nil || !f.Whole(ctx) || f.MayBeCopy() || f.Shelved(ctx) != "" {
		t.Errorf("the restored run is %+v, with the plan %q (%v)", f.Identity, plan, err)
	}
	holds(t, f.Blobs().Locate("."), "kept/blob", "first")
	holds(t, dir, "parts/1.txt", "first")
	holds(t, dir, "extra.txt", absent)
	holds(t, dir, "notes.txt", "mine")
	ok(t, f.Shelve(ctx))
	ok(t, f.DiscardShelved(ctx))
	if left := must(f.List(ctx, "")); len(left) != 1 {
		t.Errorf("beside the user's file there are %v", left)
	}
}

func TestAFailedWriteLeavesTheFileAsItWas(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	f := newRun(t, dir, "in", "ours")
	if f.Write(ctx, "parts/1.txt", func(io.Writer) error { return errors.New("no") }) == nil ||
		f.Adopt(ctx, "parts/1.txt", f.Blobs(), store.Blob{Name: "kept/blob", Size: 4, Sum: 1}) == nil {
		t.Error("a write that must fail did not")
	}
	holds(t, dir, "parts/1.txt", "ours")
	ok(t, f.WriteFile(ctx, "parts/1.txt", []byte("more")))
	holds(t, dir, "parts/1.edited-1.txt", absent)
}

func TestALiveFileIsOursAndTruncatesNothing(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	f := newRun(t, dir, "in", "ours")
	blob := must(store.WriteBlob(ctx, f.Blobs(), "kept/log", store.Volatile, store.Bytes([]byte("whole"))))
	for range 2 {
		live := must(run.CreateLive(ctx, dir, "logs/1.log"))
		must(live.WriteString("so far"))
		holds(t, dir, "logs/1.log", "so far")
		ok(t, errors.Join(live.Close(), f.CheckRoom(ctx, false, "logs/1.log"), f.Adopt(ctx, "logs/1.log", f.Blobs(), blob)))
		holds(t, dir, "logs/1.log", "whole")
		holds(t, dir, "logs/1.edited-1.log", absent)
	}
	put(t, dir, "logs/2.log", "mine")
	_, err := run.CreateLive(ctx, dir, "logs/2.log")
	refused(t, err, "in the way")
}

func TestALinkInARunFolderIsTheUsers(t *testing.T) {
	ctx, dir, elsewhere := t.Context(), t.TempDir(), t.TempDir()
	f := newRun(t, dir, "in", "ours")
	ok(t, os.Symlink("nowhere", f.Path(run.ReportFile)))
	refused(t, f.CheckRoom(ctx, true), "report.html is in the way")
	ok(t, errors.Join(os.Remove(f.Path("parts/1.txt")), os.Symlink(put(t, elsewhere, "moved", "ours"), f.Path("parts/1.txt"))))
	ok(t, f.WriteFile(ctx, "parts/1.txt", []byte("more")))
	holds(t, elsewhere, "moved", "ours")
	must(os.Readlink(f.Path("parts/1.edited-1.txt")))

	hard := filepath.Join(elsewhere, "hard")
	ok(t, os.Link(f.Path("parts/1.txt"), hard))
	refused(t, f.CheckReplaceable(ctx, []string{hard}), "would be replaced")
}

func TestARunThatHasLostItsIdentityIsRefused(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	newRun(t, dir, "in", "ours")
	ok(t, os.Remove(filepath.Join(dir, ".bayesq/run.json")))
	f := must(run.Open(ctx, dir))
	if result := must(f.Result(ctx, nil)); result.Status != run.Complete {
		t.Errorf("its result reads as %+v", result)
	}
	ok(t, errors.Join(os.Remove(f.Path(run.JobFile)), os.Remove(f.Path(run.ResultFile))))
	refused(t, f.CheckRoom(ctx, false), "missing or damaged")
	ok(t, f.CheckRoom(ctx, true))
	if run.Exists(ctx, dir) {
		t.Error("it still opens")
	}
}

func TestACopyIsARunOfItsOwnAndAMovedRunIsNot(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	id := newRun(t, dir+"/a", "in", "ours").ID
	ok(t, os.Rename(dir+"/a", dir+"/b"))
	if must(run.Open(ctx, dir+"/b")).MayBeCopy() {
		t.Error("a moved run counts as a copy")
	}
	copied := must(run.Open(ctx, copyFolder(t, dir+"/b")))
	if !copied.MayBeCopy() {
		t.Fatal("a copy counts as the original")
	}
	ok(t, copied.Separate(ctx))
	// A crash may come between the new identity and the move of the blobs.
	ok(t, os.Rename(copied.Blobs().Locate("."), copied.Path(".bayesq/blobs/"+id)))
	copied = must(run.Open(ctx, copied.Location))
	must(copied.Lock(ctx))()
	if copied.ID == id || copied.MayBeCopy() {
		t.Errorf("the copy is %+v", copied.Identity)
	}
	holds(t, copied.Blobs().Locate("."), "kept/blob", "ours")
}

func checkTellsAtOnce(t *testing.T, dir string) {
	const trials = 4
	atOnce := func(args func(trial int) []string) {
		var all sync.WaitGroup
		for i := range trials {
			all.Go(func() {
				if result := clitest.Run(t, args(i+1)...); result.Code != 0 {
					t.Errorf("%v: %s", args(i+1), result.Stderr)
				}
			})
		}
		all.Wait()
	}
	atOnce(func(int) []string { return []string{"bo", "ask", dir, "--param", "x=float:0:1", "--seed", "1"} })
	atOnce(func(trial int) []string { return []string{"bo", "tell", dir, fmt.Sprint(trial), "0.5"} })
	var counts struct{ Trials int }
	result := must(must(run.Open(t.Context(), dir)).Result(t.Context(), &counts))
	if counts.Trials != trials || result.Status != run.Complete {
		t.Errorf("with %d trials asked and told, the study has %d and is %s", trials, counts.Trials, result.Status)
	}
}

func TestOneProcessHoldsAFolder(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	first, second := must(run.At(ctx, dir)), must(run.At(ctx, dir))
	unlock := must(first.Lock(ctx))
	ok(t, first.Begin(ctx, nil))
	_, err := second.Lock(ctx)
	refused(t, err, "another bayesq is running")
	unlock()
	must(second.Lock(ctx))()
	if second.ID != first.ID {
		t.Error("the next holder does not see the run that was begun")
	}
}
