// Package estimate turns shards of text into an n-gram model, in stages of tasks that may run anywhere:
//
//	scan     text to ids that are local to a chunk, with the chunk's word counts
//	rank     the vocabulary, and the bounds of the partitions
//	count    ids to a sorted run of records, cut by range: a partition, or several small ones
//	merge    a range's runs to a tree of contexts, with statistics for the discounts
//	gather   the unigrams, and what follows the contexts that span ranges
//	weigh    under max_ngrams, what each n-gram is worth
//	choose   from those, the n-grams to keep; then merge and gather run again
//	probe    the probabilities of any held-out text
//	fit      from those, interpolation weights by EM
//	evaluate from those, perplexities
//	backoff  each context's backoff, sent to the range that holds it as an n-gram
//	write    probabilities and backoffs to Parquet
//
// What a task writes depends on its input alone, never on its worker's memory, so a
// lost blob can be made again without touching those made from it.
package estimate

import (
	"github.com/bayesq/bayesq/internal/ngram/corpus"
	"github.com/bayesq/bayesq/internal/ngram/lmfile"
)

// Version is raised whenever a plan, a task or the data between stages changes. It is part of
// the names of the tasks, so a run that an older release began is computed afresh.
const Version = 5

// A Task has exactly one of its pointers set.
type Task struct {
	Order, Vocabulary int           // Vocabulary counts the ids, once they are ranked
	Scan              *scanTask     `json:",omitempty"`
	Rank              *rankTask     `json:",omitempty"`
	Count             *countTask    `json:",omitempty"`
	Merge             *mergeTask    `json:",omitempty"`
	Gather            *gatherTask   `json:",omitempty"`
	Weigh             *weighTask    `json:",omitempty"`
	Choose            *chooseTask   `json:",omitempty"`
	Probe             *probeTask    `json:",omitempty"`
	Fit               *fitTask      `json:",omitempty"`
	Evaluate          *evaluateTask `json:",omitempty"`
	Backoff           *backoffTask  `json:",omitempty"`
	Write             *writeTask    `json:",omitempty"`
	Unigrams          *unigramTask  `json:",omitempty"`
}

// An Outcome has the field set that belongs to its task.
type Outcome struct {
	Scanned     *scanned            `json:",omitempty"`
	Ranked      *ranked             `json:",omitempty"`
	Sections    *Sections           `json:",omitempty"` // of count, choose, probe and backoff
	Merged      *merged             `json:",omitempty"`
	Gathered    *gathered           `json:",omitempty"`
	Weighed     *weighed            `json:",omitempty"`
	Weights     []float64           `json:",omitempty"`
	Evaluations []lmfile.Evaluation `json:",omitempty"`
	Vocab       Blob                `json:",omitzero"`
	Written     []part              `json:",omitempty"`
}

// Inputs returns the users' files that the task opens.
func (t Task) Inputs() []string {
	var names []string
	if t.Scan != nil {
		for _, p := range t.Scan.Pieces {
			names = append(names, p.File)
			if p.Counts != nil {
				names = append(names, p.Counts.Vocab)
			}
		}
	}
	return names
}

// Bytes returns how much the task reads, as a measure of its work, or 0 if it is the only one of its stage.
func (t Task) Bytes() (total int64) {
	var blobs []Blob
	switch {
	case t.Scan != nil:
		return corpus.TextBytes(t.Scan.Pieces)
	case t.Count != nil:
		blobs = []Blob{t.Count.Batch.Blob}
	case t.Merge != nil:
		blobs = t.Merge.Runs
	case t.Weigh != nil:
		blobs = t.Weigh.Tree.Levels
	case t.Probe != nil:
		blobs = t.Probe.Tree.Levels
	case t.Backoff != nil:
		blobs = t.Backoff.Tree.Levels
	case t.Write != nil:
		blobs = t.Write.Tree.Levels
	case t.Unigrams != nil:
		blobs = []Blob{t.Unigrams.Model.Words}
	}
	for _, b := range blobs {
		total += b.Size
	}
	return total
}
