package machine

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestSweepRemovesOnlyTheFoldersOfTheDead(t *testing.T) {
	parent := t.TempDir()
	living, remove, err := TempDir(parent)
	dead, foreign := filepath.Join(parent, tempPrefix+"dead"), filepath.Join(parent, tempPrefix+"notes")
	if err := errors.Join(err, os.Mkdir(dead, 0o777), os.Mkdir(foreign, 0o777), os.WriteFile(filepath.Join(dead, tempLock), nil, 0o666)); err != nil {
		t.Fatal(err)
	}
	defer remove()
	sweep(parent, time.Now().Add(time.Hour))
	for dir, want := range map[string]bool{living: true, foreign: true, dead: false} {
		if _, err := os.Stat(dir); (err == nil) != want {
			t.Errorf("%s: %v", dir, err)
		}
	}
}

func TestOnlySmallHeapsAreCollectedRarely(t *testing.T) {
	for live, want := range map[uint64]int{0: 800, 1 << 20: 800, 8 << 20: 300, 16 << 20: 100, 1 << 40: 100} {
		if got := gcPercent(live); got != want {
			t.Errorf("a live heap of %d bytes may grow by %d%%, want %d%%", live, got, want)
		}
	}
}
