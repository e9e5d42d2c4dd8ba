package draws

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
	"github.com/bayesq/bayesq/internal/vec"
)

// History is what a run folder holds of one chain.
type History struct {
	// Done are finished segments, each starting where the one before ends.
	Done []sampling.Segment
	// Replaced is the first segment of the chain's first run, if the segments above are of a rerun.
	Replaced *sampling.Segment

	// By where they start: the finished segments past a gap, as the ladders of a tempered chain leave
	// them, and the checkpoints of unfinished ones.
	ahead, checkpoints map[int]sampling.Segment
}

// RestartName returns the name under which the journal has the nth [sampling.Restart], from 1.
func RestartName(n int) string { return fmt.Sprint("restart-", n) }

// ReadHistories sets the run's Restarts, and the Histories of its chains since the last of those.
func (r *Run) ReadHistories(journal *run.Journal) {
	r.Restarts = nil
	for {
		// A record that is damaged still says that the chains were started again.
		restart, found, _ := run.Planned[sampling.Restart](journal, RestartName(len(r.Restarts)+1))
		if !found {
			break
		}
		r.Restarts = append(r.Restarts, restart)
	}
	r.Histories = chainHistories(journal, r.Spec.Chains, len(r.Restarts))
}

// chainHistories returns the history of each chain, from chain 1 on, after so many restarts.
func chainHistories(journal *run.Journal, chains, restarts int) []History {
	histories, reruns := make([]History, chains), map[int]*History{}
	for i := range histories {
		histories[i] = emptyHistory()
	}
	for _, name := range journal.Names() {
		segment, state := run.Recorded(journal, sampling.Sample, name)
		if segment.Chain < 1 || segment.Chain > chains || segment.Restarts != restarts {
			continue
		}
		h := &histories[segment.Chain-1]
		if segment.Rerun {
			h = cmp.Or(reruns[segment.Chain], new(emptyHistory()))
			reruns[segment.Chain] = h
		}
		switch {
		case state == run.Done && segment.To > h.ahead[segment.From].To:
			h.ahead[segment.From] = segment
		case state == run.Checkpointed:
			h.checkpoints[segment.From] = segment
		}
	}
	for i := range histories {
		if rerun := reruns[i+1]; rerun != nil {
			rerun.Replaced = new(histories[i].ahead[0])
			histories[i] = *rerun
		}
		histories[i].closeGaps()
	}
	return histories
}

func emptyHistory() History {
	return History{ahead: map[int]sampling.Segment{}, checkpoints: map[int]sampling.Segment{}}
}

// Replace empties the history of a chain that is to be run again.
func (h *History) Replace() {
	first := h.First()
	*h = emptyHistory()
	h.Replaced = &first
}

// Add records a segment that has finished.
func (h *History) Add(segment sampling.Segment) {
	h.ahead[segment.From] = segment
	h.closeGaps()
}

// closeGaps moves to Done the segments that continue it.
func (h *History) closeGaps() {
	for from := h.Reached().To; h.ahead[from].To > from; from = h.Reached().To {
		h.Done = append(h.Done, h.ahead[from])
		delete(h.ahead, from)
	}
}

// Starting returns the segment or checkpoint that starts after so many draws, which are at least those
// of Done. It is zero if there is none.
func (h History) Starting(from int) (_ sampling.Segment, finished bool) {
	if segment, ok := h.ahead[from]; ok {
		return segment, true
	}
	return h.checkpoints[from], false
}

// Ending returns the finished segment that ends at so many draws. At 0 that is the zero segment.
func (h History) Ending(to int) (_ sampling.Segment, finished bool) {
	at, found := slices.BinarySearchFunc(h.Done, to, func(s sampling.Segment, to int) int { return cmp.Compare(s.To, to) })
	if found {
		return h.Done[at], true
	}
	for _, segment := range h.ahead {
		if segment.To == to {
			return segment, true
		}
	}
	return sampling.Segment{}, to == 0
}

// Finished counts the draws of the finished segments, past any gaps too.
func (h History) Finished() int {
	n := h.Reached().To
	for _, segment := range h.ahead {
		n += segment.To - segment.From
	}
	return n
}

// Reached returns the last finished segment, whose To is 0 if there is none.
func (h History) Reached() sampling.Segment {
	if len(h.Done) == 0 {
		return sampling.Segment{}
	}
	return h.Done[len(h.Done)-1]
}

// First returns the first segment of the chain's first run, which is zero if that has not finished.
func (h History) First() sampling.Segment {
	if h.Replaced != nil {
		return *h.Replaced
	} else if len(h.Done) > 0 {
		return h.Done[0]
	}
	return sampling.Segment{}
}

// Leader returns the first segment of the chain whose warm-up ended in the mode of most mass.
func Leader(histories []History) sampling.Segment {
	return slices.MaxFunc(histories, func(a, b History) int { return cmp.Compare(logMass(a.First()), logMass(b.First())) }).First()
}

// Lags reports whether a chain's warm-up ended in a mode that is negligible beside the leader's: its
// log densities are far lower, and it is not so much wider as to make up for that.
func Lags(first, leader sampling.Segment) bool {
	low, high := first.Arrival, leader.Arrival
	if len(low) == 0 || len(high) == 0 {
		return false
	}
	const margin, negligible = 5, 10
	spread := max(slices.Max(low)-slices.Min(low), slices.Max(high)-slices.Min(high))
	return slices.Min(high)-slices.Max(low) > spread+margin && logMass(leader)-logMass(first) > negligible
}

// logMass estimates the mass of the mode where warm-up ended, as its height times its widths.
func logMass(first sampling.Segment) float64 {
	if len(first.Arrival) == 0 {
		return math.Inf(-1)
	}
	sum := float64(slices.Max(first.Arrival))
	for _, variance := range first.Variances {
		sum += float64(vec.Log(float64(variance)) / 2)
	}
	return sum
}

// Segments returns Done, and then the checkpoint of the segment after those, if there is one.
func (h History) Segments() []sampling.Segment {
	if checkpoint, ok := h.checkpoints[h.Reached().To]; ok {
		return append(slices.Clip(h.Done), checkpoint)
	}
	return h.Done
}

func (h History) batches(warmup bool) (batches []sampling.Batch, rows int) {
	for _, segment := range h.Segments() {
		if warmup {
			batches = append(batches, segment.Warmup...)
		} else {
			batches = append(batches, segment.Batches...)
		}
	}
	for _, batch := range batches {
		rows += batch.Rows
	}
	return batches, rows
}
