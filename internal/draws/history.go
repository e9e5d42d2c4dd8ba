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
}

// Histories returns the history of each chain of a run, from chain 1 on.
func Histories(journal *run.Journal, chains int) []History {
	type start struct{ chain, from int }
	done, unfinished := map[start]task.Segment{}, map[start]task.Segment{}
	for _, name := range journal.Names() {
		segment, state := run.Recorded(journal, task.Sample, name)
		switch at := (start{segment.Chain, segment.From}); {
		case state == run.Done && segment.To > done[at].To:
			done[at] = segment
		case state == run.Checkpointed:
			unfinished[at] = segment
		}
	}
	histories := make([]History, chains)
	for i := range histories {
		h, at := &histories[i], start{i + 1, 0}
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
