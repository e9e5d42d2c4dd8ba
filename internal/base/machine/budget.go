package machine

import (
	"math"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// A budget bounds the resident size of a process, which is what a scheduler counts.
const (
	// codeBytes is the resident part of the program's file, which the runtime does not count.
	codeBytes = 48 << 20
	// ownBytes is what a process holds besides its tasks: the runtime, NATS, connections and messages.
	ownBytes = 16 << 20
	// leastRuntimeBytes is kept even under a budget too small for it, because below it the collector would never rest.
	leastRuntimeBytes = 60 << 20
)

// RuntimeLimit returns the limit for Go's runtime under a budget. It leaves a margin, because that limit is soft.
func RuntimeLimit(budget int64) int64 {
	return max(budget-codeBytes-budget/32, min(budget, leastRuntimeBytes))
}

// TaskShare returns the share of a budget that the data of tasks may fill. The collector needs room to work in too.
func TaskShare(budget int64) float64 {
	limit := RuntimeLimit(budget)
	return max(float64(limit-ownBytes-limit/16)/float64(budget), 0.5)
}

// MakeRoom collects garbage now, if an array of so many bytes would take the runtime past its limit.
// Left to itself, the runtime would first make the array, and only then collect.
func MakeRoom(bytes int) {
	const withinMargin = 2 << 20
	if bytes < withinMargin || debug.SetMemoryLimit(-1) == math.MaxInt64 {
		return
	}
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}, {Name: "/memory/classes/heap/free:bytes"}}
	metrics.Read(samples)
	held := samples[0].Value.Uint64() - samples[1].Value.Uint64() - samples[2].Value.Uint64()
	if int64(held)+int64(bytes) > debug.SetMemoryLimit(-1) {
		runtime.GC()
	}
}
