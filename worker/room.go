package worker

import (
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/bayesq/bayesq/internal/base/machine"
	"github.com/bayesq/bayesq/internal/cluster/task"
)

// room is what a worker has for its tasks. The slots share its cores evenly, and slot i has GPU i modulo their number.
// A task gets cores, and GPUs of its own, by holding all the slots that they belong to.
type room struct {
	cores  int
	gpus   []string
	memory int64
	// budget is the bytes of memory that tasks hold, of whichever jobs.
	budget *semaphore.Weighted
	// freed holds a token once a task has given something back.
	freed chan struct{}

	mu   sync.Mutex // guards held
	held []bool     // by slot
}

// A grant is what one task holds.
type grant struct {
	slots  []int
	gpus   []string
	memory int64
}

func newRoom(o Options) *room {
	return &room{
		cores: o.Cores, gpus: o.GPUs, memory: o.Memory, budget: semaphore.NewWeighted(o.Memory),
		freed: make(chan struct{}, 1), held: make([]bool, o.Slots),
	}
}

// lacks returns why a task would not fit even if nothing else ran, or nil.
func (r *room) lacks(needs task.Needs) error {
	switch gpus := min(len(r.gpus), len(r.held)); {
	case needs.Cores > r.cores:
		return fmt.Errorf("each task needs %d cores, and it has %d; see its --workers", needs.Cores, r.cores)
	case needs.GPUs > gpus:
		return fmt.Errorf("each task needs %d GPUs, and it has %d; see its --gpus", needs.GPUs, gpus)
	case needs.Memory > r.memory:
		return fmt.Errorf("each task needs %s of memory, and its budget is %s; see its --memory", machine.FormatSize(needs.Memory), machine.FormatSize(r.memory))
	}
	return nil
}

// take gives a task what it needs, if that is free now.
func (r *room) take(needs task.Needs) (grant, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	g, found := r.choose(needs)
	// Asking for no bytes would still fail behind a task that waits for some.
	if !found || g.memory > 0 && !r.budget.TryAcquire(g.memory) {
		return grant{}, false
	}
	for _, slot := range g.slots {
		r.held[slot] = true
	}
	return g, true
}

// has reports whether take would succeed.
func (r *room) has(needs task.Needs) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	g, found := r.choose(needs)
	if !found || g.memory == 0 {
		return found
	}
	found = r.budget.TryAcquire(g.memory)
	if found {
		r.budget.Release(g.memory)
	}
	return found
}

// choose picks free slots for a task. The caller holds the lock.
func (r *room) choose(needs task.Needs) (g grant, found bool) {
	g.memory = max(needs.Memory, 0)
	for gpu := 0; gpu < min(len(r.gpus), len(r.held)) && len(g.gpus) < needs.GPUs; gpu++ {
		var slots []int
		for slot := gpu; slot < len(r.held); slot += len(r.gpus) {
			slots = append(slots, slot)
		}
		if !slices.ContainsFunc(slots, func(slot int) bool { return r.held[slot] }) {
			g.slots, g.gpus = append(g.slots, slots...), append(g.gpus, r.gpus[gpu])
		}
	}
	wanted := max((min(needs.Cores, r.cores+1)*len(r.held)+r.cores-1)/r.cores, 1)
	for slot := 0; slot < len(r.held) && len(g.slots) < wanted; slot++ {
		if !r.held[slot] && !slices.Contains(g.slots, slot) {
			g.slots = append(g.slots, slot)
		}
	}
	if len(g.slots) < wanted || len(g.gpus) < needs.GPUs {
		return g, false
	}
	if g.gpus == nil && len(r.gpus) > 0 {
		g.gpus = []string{r.gpus[g.slots[0]%len(r.gpus)]}
	}
	return g, true
}

func (r *room) release(g grant) {
	r.budget.Release(g.memory)
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, slot := range g.slots {
		r.held[slot] = false
	}
	signal(r.freed)
}

// busy returns the number of slots that are held.
func (r *room) busy() (n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, held := range r.held {
		if held {
			n++
		}
	}
	return n
}

// signal leaves a token in a channel that has room for one, unless one is there.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
