package estimate

import (
	"sync"
	"unsafe"

	"github.com/bayesq/bayesq/internal/base/machine"
)

// An arena holds the large arrays of one task, and is then handed to the next. Left to the
// garbage collector, they cost a tenth of a training, mostly in page faults.
type arena struct {
	slab   []uint64
	used   int
	wanted int // by this task, whether or not the slab had room
}

var arenas = sync.Pool{New: func() any { return &arena{} }}

// takeArena returns an arena that would have suited its last task, of at most so many bytes.
func takeArena(most int64) *arena {
	const largest = 64 << 20 // a larger task outweighs its allocations
	a, limit := arenas.Get().(*arena), int(min(most, largest)/8)
	if len(a.slab) < min(a.wanted, limit) || len(a.slab) > limit {
		a.slab = nil
		a.slab = makeLarge[uint64](min(a.wanted+a.wanted/2, limit))
	}
	a.used, a.wanted = 0, 0
	return a
}

// release ends the life of every array that came from the arena.
func (a *arena) release() { arenas.Put(a) }

// plain types hold no pointers, so they may share memory with any other.
type plain interface {
	byte | uint32 | uint64 | int64 | float32 | float64 | follower | cachedWord
}

// allocate is make, for an array that lasts until the task ends.
func allocate[T plain](a *arena, n int) []T {
	var element T
	words := (n*int(unsafe.Sizeof(element)) + 7) / 8
	a.wanted += words
	if words > len(a.slab)-a.used {
		return makeLarge[T](n)
	}
	room := a.slab[a.used : a.used+words]
	a.used += words
	clear(room)
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(room))), n)
}

// makeLarge is make, for an array that might not fit beside the garbage of earlier tasks.
func makeLarge[T plain](n int) []T {
	var element T
	machine.MakeRoom(n * int(unsafe.Sizeof(element)))
	return make([]T, n)
}

// enlarged returns a copy of a full array, with room to append as much again.
func enlarged[T plain](a *arena, full []T) []T {
	return append(allocate[T](a, 2*cap(full)+1)[:0], full...)
}

// resized returns n elements to overwrite, in the memory of old if that has room.
func resized[T plain](a *arena, old []T, n int) []T {
	if n > cap(old) {
		old = allocate[T](a, max(n, 2*cap(old)))
	}
	return old[:n]
}
