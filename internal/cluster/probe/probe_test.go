package probe_test

import (
	"path/filepath"
	"testing"

	"github.com/bayesq/bayesq/coordinator"
	"github.com/bayesq/bayesq/internal/cluster/probe"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/job"
)

func TestAProbeCountsItsTasksAndSlots(t *testing.T) {
	j, err := job.New("probe", job.Setting{Key: "tasks", Value: "5"}, job.Setting{Key: "sleep", Value: "30ms"}, job.Setting{Key: "checkpoints", Value: "2"})
	if err != nil {
		t.Fatal(err)
	}
	ended, err := coordinator.Run(t.Context(), j, coordinator.Options{Out: filepath.Join(t.TempDir(), "run"), Workers: 1})
	if err != nil {
		t.Fatal(err)
	}
	folder, err := run.Open(t.Context(), ended.Folder)
	if err != nil {
		t.Fatal(err)
	}
	var got probe.Result
	// One slot cannot sleep five times in less.
	if _, err := folder.Result(t.Context(), &got); err != nil || got.Tasks != 5 || got.Attempts != 5 || got.Workers != 1 || got.Slots != 1 || got.Seconds < 0.15 {
		t.Errorf("got %+v, %v", got, err)
	}
}
