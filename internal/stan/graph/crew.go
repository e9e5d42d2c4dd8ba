package graph

import (
	"sync"
	"sync/atomic"
	"time"
)

// A crew shares independent jobs among threads. No result depends on who does a job, so it may
// go by the clock. It belongs to one machine.
type crew struct{ threads int }

// worthAThread is how much work pays for waking another thread.
const worthAThread = 40 * time.Microsecond

// jobs are numbered from 0, and run again and again.
type jobs struct {
	count int
	do    func(i int) error
	// work is how long all of them seemed to take, the last time that more threads were allowed.
	work time.Duration
}

// run does the jobs, and returns the error of the first that fails. Later ones may be skipped.
func (c *crew) run(j *jobs) error {
	if c.threads > 1 && j.count > 1 {
		return j.share(min(c.threads, j.count, max(1, int(j.work/worthAThread))))
	}
	for i := range j.count {
		if err := j.do(i); err != nil {
			return err
		}
	}
	return nil
}

// A shift is one run of some jobs. A helper that starts after it has ended finds nothing to do.
type shift struct {
	*jobs
	stride  int // jobs are taken so many at a time
	next    atomic.Int64
	pending sync.WaitGroup // of strides

	mu       sync.Mutex // guards the rest
	failedAt int
	failure  error
	panicked any
}

func (j *jobs) share(threads int) error {
	const stridesEach = 16
	s := &shift{jobs: j, stride: max(1, j.count/(stridesEach*threads)), failedAt: j.count}
	s.pending.Add((j.count + s.stride - 1) / s.stride)
	for range threads - 1 {
		go s.help()
	}
	start := time.Now()
	if done := s.help(); done > 0 {
		j.work = time.Since(start) * time.Duration(j.count) / time.Duration(done)
	}
	s.pending.Wait()
	if s.panicked != nil {
		panic(s.panicked)
	}
	return s.failure
}

// help does jobs until none is left, and returns how many it took.
func (s *shift) help() (taken int) {
	for {
		first := int(s.next.Add(int64(s.stride))) - s.stride
		if first >= s.count {
			return taken
		}
		end := min(first+s.stride, s.count)
		s.doStride(first, end)
		taken += end - first
	}
}

func (s *shift) doStride(first, end int) {
	defer s.pending.Done()
	defer func() {
		if p := recover(); p != nil {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.panicked = p
		}
	}()
	s.mu.Lock()
	end = min(end, s.failedAt)
	s.mu.Unlock()
	for i := first; i < end; i++ {
		if err := s.do(i); err != nil {
			s.fail(i, err)
			return
		}
	}
}

func (s *shift) fail(i int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i < s.failedAt {
		s.failedAt, s.failure = i, err
	}
}
