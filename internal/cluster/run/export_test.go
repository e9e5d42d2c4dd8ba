package run_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/files/store"
)

func signed(reads ...string) run.Export {
	return run.Export{Reads: reads, Recognize: run.Signed("signed")}
}

// credulous takes every file for one of its own format.
func credulous(reads ...string) run.Export {
	return run.Export{Reads: reads, Recognize: func(store.File) run.Origin { return run.Alike }}
}

func checkExportReplaces(t *testing.T, dir string) {
	ctx := t.Context()
	page := put(t, dir, "page", "")
	for _, content := range []string{"signed once", "signed twice"} {
		ok(t, signed().Write(ctx, page, store.Bytes([]byte(content))))
	}
	refused(t, signed(page).Write(ctx, page, store.Bytes(nil)), "an input of this command")
	holds(t, dir, "page", "signed twice")
	refused(t, signed().Write(ctx, put(t, dir, "thesis", "mine"), store.Bytes(nil)), "exists")
	holds(t, dir, "thesis", "mine")
}

func checkExportSet(t *testing.T, dir string) {
	ctx, family := t.Context(), []string{"chain-1.csv"}
	set := func(content string, names ...string) (files []run.File) {
		for _, name := range names {
			files = append(files, run.File{Name: name, Fill: store.Bytes([]byte(content))})
		}
		return files
	}
	put(t, dir, "chain-stores.csv", "mine")
	ok(t, signed().WriteSet(ctx, dir, family, set("signed 1", "chain-1.csv", "chain-12.csv")))
	ok(t, signed().WriteSet(ctx, dir, family, set("signed 2", "chain-1.csv")))
	holds(t, dir, "chain-12.csv", absent)
	holds(t, dir, "chain-stores.csv", "mine")
	put(t, dir, "chain-3.csv", "mine")
	refused(t, signed().CheckSet(ctx, dir, family...), "chain-3.csv exists")
	refused(t, signed().WriteSet(ctx, dir, family, set("signed 3", "chain-1.csv")), "exists")
	holds(t, dir, "chain-1.csv", "signed 2")
}

func checkExportSparesRuns(t *testing.T, dir string) {
	ctx := t.Context()
	input := put(t, dir, "words", "signed")
	f := newRun(t, dir+"/run", input, "signed")
	refused(t, signed(f.Location).Check(ctx, input), "an input of the run")
	refused(t, signed().Check(ctx, f.Path("parts/1.txt")), "a file of the run")
	refused(t, signed().Check(ctx, f.Path(".bayesq/journal/new")), "hidden folder")
	refused(t, credulous().Check(ctx, put(t, f.Location, "sub/notes", "mine")), "in a run folder")
	ok(t, signed().Check(ctx, put(t, f.Location, "page", "signed")))
	ok(t, credulous().Check(ctx, f.Path("new")))
	_, err := create(ctx, f.Path(".bayesq/blobs"))
	refused(t, err, "hidden folder")
}

func TestAnExportSparesTheInputsOfRunsNearby(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	for name, input := range map[string]string{"a/words": "a/words", "b/deep/words": "b", "c/words.txt": "c/*.txt"} {
		path := put(t, dir, name, "mine")
		read := newRun(t, filepath.Join(t.TempDir(), "read"), "other", "ours")
		ok(t, credulous(read.Location).Check(ctx, path))
		newRun(t, filepath.Join(read.Location, "../beside"), filepath.Join(dir, input), "ours")
		refused(t, credulous(read.Location).Check(ctx, path), "an input of the run")
	}
	newRun(t, dir+"/runs/x", dir+"/a/words", "ours")
	refused(t, credulous().Check(ctx, dir+"/a/words"), "an input of the run")
}

func TestAnExportSeesThroughLinks(t *testing.T) {
	ctx, dir, links := t.Context(), t.TempDir(), t.TempDir()
	input := put(t, dir, "words", "mine")
	f := newRun(t, dir+"/run", input, "ours")
	ok(t, errors.Join(
		os.Symlink(input, links+"/soft"), os.Link(input, links+"/hard"), os.Symlink(f.Location, links+"/folder"),
		os.Symlink(f.Path(".bayesq/new"), links+"/dangling"), os.Link(f.Path("parts/1.txt"), links+"/result"), os.Symlink("real", links+"/fine")))
	for _, name := range []string{"soft", "hard"} {
		refused(t, credulous(input).Check(ctx, links+"/"+name), "an input of this command")
		refused(t, credulous(f.Location).Check(ctx, links+"/"+name), "an input of the run")
	}
	refused(t, credulous().Check(ctx, links+"/folder/parts/1.txt"), "a file of the run")
	refused(t, credulous().Check(ctx, links+"/dangling"), "hidden folder")
	for _, location := range []string{links + "/result", links + "/fine", os.DevNull} {
		ok(t, credulous().Write(ctx, location, store.Bytes([]byte("new"))))
	}
	holds(t, f.Location, "parts/1.txt", "ours")
	holds(t, links, "real", "new")
}
