package draws

import (
	"cmp"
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
	// Unfinished is the checkpoint of the segment after those, or nil.
	Unfinished *sampling.Segment
	// Replaced is the first segment of the chain's first run, if the segments above are of a rerun.
	Replaced *sampling.Segment
}

// Histories returns the history of each chain of a run, from chain 1 on.
func Histories(journal *run.Journal, chains int) []History {
	type start struct {
		chain, from int
		rerun       bool
	}
	done, unfinished := map[start]sampling.Segment{}, map[start]sampling.Segment{}
	for _, name := range journal.Names() {
		segment, state := run.Recorded(journal, sampling.Sample, name)
		switch at := (start{segment.Chain, segment.From, segment.Rerun}); {
		case state == run.Done && segment.To > done[at].To:
			done[at] = segment
		case state == run.Checkpointed:
			unfinished[at] = segment
		}
	}
	histories := make([]History, chains)
	for i := range histories {
		h, at := &histories[i], start{i + 1, 0, false}
		if rerun := (start{i + 1, 0, true}); done[rerun].Rerun || unfinished[rerun].Rerun {
			h.Replaced, at = new(done[at]), rerun
		}
		for ; done[at].To > at.from; at.from = done[at].To {
			h.Done = append(h.Done, done[at])
		}
		if segment, ok := unfinished[at]; ok {
			h.Unfinished = &segment
		}
	}
	return histories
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

// Segments returns the finished segments and then the unfinished one.
func (h History) Segments() []sampling.Segment {
	if h.Unfinished == nil {
		return h.Done
	}
	return append(slices.Clip(h.Done), *h.Unfinished)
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
