package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/bayesq/bayesq/internal/testing/clitest"
)

func TestReportOfAnInterruptedRunWarnsOfDivergences(t *testing.T) {
	out := filepath.Join(t.TempDir(), "run")
	job := clitest.Start(t, "run", "../../configs/eight-schools.yaml", "-o", out, "--set", "chains=1", "--set", "step_size=50", "--set", "warmup=0",
		"--set", "draws=1000000000", "--set", "thin=200", "--set", "checkpoint_every=100ms")
	clitest.Eventually(t, "saved draws", func() bool { return clitest.Run(t, "mcmc", "summary", out).Stdout != "" })
	job.Signal(os.Interrupt)
	expectExit(t, job.Wait(), 130)
	wantPrinted(t, readFile(t, out, "report.html"), "The run is not finished", "draws diverged, in chain 1")
}
