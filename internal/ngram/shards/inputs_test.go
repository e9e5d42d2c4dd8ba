package shards

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/files/store"
)

func TestFilesPastTheBudgetAreNotReadUnlessTheRunBeganSo(t *testing.T) {
	dir, out := t.TempDir(), t.TempDir()
	for _, name := range []string{"a.txt", "b.txt"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("text\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	fingerprints := func(checksummed int64) []run.Input {
		in := NewInputs(&plan.Setup{Out: out, TempDir: t.TempDir()})
		in.checksummed = checksummed
		if _, err := in.Find(t.Context(), "corpus", []string{dir}); err != nil {
			t.Fatal(err)
		}
		return in.su.Inputs
	}
	byContent := store.Fingerprint([]byte("text\n"))
	if got := fingerprints(checksumBytes - 5); got[0].Fingerprint != byContent || !store.IsByTime(got[1].Fingerprint) {
		t.Errorf("with room for one file, the fingerprints are %v", got)
	}
	folder, err := run.At(t.Context(), out)
	if err == nil {
		err = folder.Begin(t.Context(), fingerprints(0))
	}
	if got := fingerprints(checksumBytes); err != nil || got[1].Fingerprint != byContent {
		t.Errorf("on resuming, the fingerprints are %v (%v)", got, err)
	}
}
