//go:build !race

// The race detector makes a sync.Pool drop its entries, and the compressor keeps its tables in one.

package table

import (
	"io"
	"runtime"
	"testing"
)

func TestMemoryDoesNotGrowWithRows(t *testing.T) {
	allocated := func(rows int) uint64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		writeWide(t, io.Discard, rows)
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	if short, long := allocated(3), allocated(1000); long > short+5<<20 {
		t.Errorf("96 MB of values allocated %d bytes, against %d for next to none", long, short)
	}
}
