package draws

import (
	"slices"

	"github.com/bayesq/bayesq/internal/run"
	"github.com/bayesq/bayesq/internal/task"
)

// History is what a run folder holds of one chain.
type History struct {
	// Done are finished segments, each starting where the one before ends.
	Done []task.Segment
	// Unfinished is the checkpoint of the segment after those, or nil.
	Unfinished *task.Segment
	// Replaced is the first segment of the chain's first run, if the segments above are of a rerun.
	Replaced *task.Segment
}

// Histories returns the history of each chain of a run, from chain 1 on.
func Histories(journal *run.Journal, chains int) []History {
	type start struct {
		chain, from int
		rerun       bool
	}
	done, unfinished := map[start]task.Segment{}, map[start]task.Segment{}
	for _, name := range journal.Names() {
		segment, state := run.Recorded(journal, task.Sample, name)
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
func (h History) Reached() task.Segment {
	if len(h.Done) == 0 {
		return task.Segment{}
	}
	return h.Done[len(h.Done)-1]
}

// Lags reports whether the chain's first warm-up ended at log densities far below those of another's.
func (h History) Lags(other History) bool {
	low, high := h.arrival(), other.arrival()
	if len(low) == 0 || len(high) == 0 {
		return false
	}
	const margin = 5
	spread := max(slices.Max(low)-slices.Min(low), slices.Max(high)-slices.Min(high))
	return slices.Min(high)-slices.Max(low) > spread+margin
}

func (h History) arrival() []task.Float {
	if h.Replaced != nil {
		return h.Replaced.Arrival
	} else if len(h.Done) > 0 {
		return h.Done[0].Arrival
	}
	return nil
}

// Segments returns the finished segments and then the unfinished one.
func (h History) Segments() []task.Segment {
	if h.Unfinished == nil {
		return h.Done
	}
	return append(slices.Clip(h.Done), *h.Unfinished)
}

func (h History) batches(warmup bool) (batches []task.Batch, rows int) {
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
