package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/testing/clitest"
)

func journalAt(t *testing.T, out string) *run.Journal {
	t.Helper()
	folder, err := run.At(t.Context(), out)
	failOn(t, err)
	journal, err := folder.Journal(t.Context())
	failOn(t, err)
	return journal
}

func statusAt(t *testing.T, out string) run.Status {
	t.Helper()
	folder, err := run.Open(t.Context(), out)
	failOn(t, err)
	result, err := folder.Result(t.Context(), nil)
	failOn(t, err)
	return result.Status
}

func TestARunNeverReplacesAFileOfTheUsers(t *testing.T) {
	for name, config := range map[string]string{"data.json": "coin", "model.arpa": "ngram", "trials.parquet": "branin", "model.parquet": "spam"} {
		out := t.TempDir()
		failOn(t, os.WriteFile(filepath.Join(out, name), []byte("the user's own"), 0o666))
		expectExit(t, clitest.Run(t, "run", "../../configs/"+config+".yaml", "-o", out, "--force"), 2, name+" is in the way")
		if entries, err := os.ReadDir(out); err != nil || len(entries) != 1 {
			t.Errorf("beside %s there are now %v (%v)", name, entries, err)
		}
	}
}

func TestRunFolderResumesRefusesAndStartsAfresh(t *testing.T) {
	t.Parallel()
	out := t.TempDir()
	probe := func(flags ...string) clitest.Result {
		return clitest.Run(t, append([]string{"probe", "-o", out, "--sleep", "0", "--tasks", "2"}, flags...)...)
	}
	failOn(t, os.WriteFile(filepath.Join(out, "job.yaml"), []byte("the user's own"), 0o666))
	expectExit(t, probe("--force"), 2, "job.yaml is in the way")
	failOn(t, os.Rename(filepath.Join(out, "job.yaml"), filepath.Join(out, "notes.txt")))

	expectExit(t, probe(), 0)
	expectExit(t, probe(), 0, "already complete")
	expectExit(t, probe("--tasks", "1"), 2, "tasks was 2 and may only grow", "--out")
	expectExit(t, probe("--set", "sleep=1ms"), 2, "sleep was 0s and is now 1ms")
	expectExit(t, probe("--tasks", "5"), 0, "Resuming")
	if names := journalAt(t, out).Names(); len(names) != 5 {
		t.Errorf("the longer run has %v", names)
	}

	failOn(t, os.WriteFile(filepath.Join(out, ".bayesq", "run.json"), nil, 0o666))
	expectExit(t, probe(), 2, "missing or damaged", "--force")
	if status := statusAt(t, out); status != run.Complete {
		t.Errorf("without its identity the run reads as %s", status)
	}
	expectExit(t, probe("--force", "--bytes", "0"), 0)
	entry := filepath.Join(out, ".bayesq", "journal", "sleep-1.task.json")
	text, err := os.ReadFile(entry)
	failOn(t, err)
	failOn(t, os.WriteFile(entry, []byte(strings.Replace(string(text), `"steps":1`, `"steps":3`, 1)), 0o666))
	expectExit(t, probe("--tasks", "3", "--bytes", "0"), 0, "sleep-1 was damaged")
	if spans := journalAt(t, out).Timeline(); len(spans) != 3 || spans[0].Task != "sleep-0" {
		t.Errorf("after --force and one more task the timeline is %v", spans)
	}
	if _, err := os.Stat(filepath.Join(out, "notes.txt")); err != nil {
		t.Errorf("--force removed the user's file: %v", err)
	}
}

func TestAMendedJobReplacesARunThatGotNowhere(t *testing.T) {
	dir := t.TempDir()
	plain, latin := filepath.Join(dir, "a.txt"), filepath.Join(dir, "b.txt")
	// The first file is long enough to have a task of its own, which finishes before the second is read.
	failOn(t, os.WriteFile(plain, []byte(strings.Repeat("a b c d e f g\n", 400_000)), 0o666))
	failOn(t, os.WriteFile(latin, []byte("a\nb\xe9\n"), 0o666))
	for _, corpus := range [][]string{{latin}, {plain, latin}} {
		out := t.TempDir()
		train := func(flags ...string) clitest.Result {
			return clitest.Run(t, slices.Concat([]string{"ngram", "train", "-o", out, "--order", "1", "--workers", "1"}, corpus, flags)...)
		}
		expectExit(t, train(), 2, "--encoding")
		if done := journalAt(t, out); slices.ContainsFunc(done.Names(), func(name string) bool { return done.Entry(name).Done }) != (len(corpus) == 2) {
			t.Fatalf("with %d files the journal has %v", len(corpus), done.Names())
		}
		expectExit(t, train("--encoding", "latin1"), 0)
		expectExit(t, train("--encoding", "gb18030"), 2, "holds another run")
	}
}
