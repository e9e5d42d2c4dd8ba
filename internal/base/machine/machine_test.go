package machine

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
	"time"
)

func TestCgroupMemory(t *testing.T) {
	for name, c := range map[string]struct {
		files map[string]string
		want  int64
	}{
		"no cgroup":              {nil, 1000},
		"no limit":               {map[string]string{"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": "max\n"}, 1000},
		"a container":            {map[string]string{"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": "300\n"}, 300},
		"a step of a Slurm job":  {map[string]string{"proc/self/cgroup": "0::/job/step\n", "sys/fs/cgroup/job/memory.max": "200\n", "sys/fs/cgroup/job/step/memory.max": "max\n"}, 200},
		"a container, version 1": {map[string]string{"proc/self/cgroup": "3:cpu:/a\n2:memory:/pod/a\n", "sys/fs/cgroup/memory/memory.limit_in_bytes": "100\n"}, 100},
	} {
		root := fstest.MapFS{}
		for file, text := range c.files {
			root[file] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := cgroupMemory(root, 1000); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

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
