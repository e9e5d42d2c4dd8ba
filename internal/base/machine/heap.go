package machine

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// heapFloor is how far a small heap may grow between collections.
	heapFloor = 32 << 20
	// At GOGC=100, the runtime's own floor is runtimeFloor. It grows in proportion.
	runtimeFloor = 4 << 20
)

// CollectSmallHeapsRarely spares a small job most runs of the garbage collector, which would otherwise
// come every few megabytes. A large heap is collected as usual; GOGC and a memory limit both prevail.
func CollectSmallHeapsRarely() {
	if os.Getenv("GOGC") == "" {
		paceCollector(0)
	}
}

// paceCollector sets the next collection, and is called again after it.
func paceCollector(live uint64) {
	debug.SetGCPercent(gcPercent(live))
	runtime.AddCleanup(new([64]byte), func(struct{}) {
		sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(sample)
		paceCollector(sample[0].Value.Uint64())
	}, struct{}{})
}

// gcPercent returns the growth at which a live heap reaches heapFloor, or doubles if that is later.
func gcPercent(live uint64) int {
	toFloor := int(100*heapFloor/max(live, 1<<10)) - 100
	return min(max(toFloor, 100), 100*heapFloor/runtimeFloor)
}
