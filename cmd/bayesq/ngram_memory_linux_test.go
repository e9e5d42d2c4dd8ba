//go:build !race

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/bayesq/bayesq/internal/testing/clitest"
)

func TestTrainingStaysWithinItsMemory(t *testing.T) {
	// Many words, which all follow the same two, make the arrays and the contexts that cannot be spilled large.
	const words, budgetMiB = 500_000, 144
	var text []byte
	for i := range words {
		text = fmt.Appendf(text, "a b w%x x%x\n", i, i)
	}
	dir := t.TempDir()
	corpus := filepath.Join(dir, "text.txt")
	if err := os.WriteFile(corpus, text, 0o600); err != nil {
		t.Fatal(err)
	}
	p := clitest.Start(t, "ngram", "train", corpus, "--order", "2", "--workers", "4", "--memory", fmt.Sprint(budgetMiB, "M"), "-o", filepath.Join(dir, "run"))
	// The peak in a child's rusage starts at its parent's, so it is read from the kernel's running record.
	peakKiB, highWater := 0, regexp.MustCompile(`VmHWM:\s*(\d+)`)
	for ; !p.Exited(); time.Sleep(10 * time.Millisecond) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID()))
		if match := highWater.FindSubmatch(status); match != nil {
			peakKiB, _ = strconv.Atoi(string(match[1]))
		}
	}
	if ended := p.Wait(); ended.Code != 0 || peakKiB == 0 || peakKiB > budgetMiB<<10 {
		t.Errorf("training in %d MiB peaked at %d MiB, and exited with %d:\n%s", budgetMiB, peakKiB>>10, ended.Code, ended.Stderr)
	}
}
