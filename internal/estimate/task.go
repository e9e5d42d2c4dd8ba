// Package estimate turns shards of text into an n-gram model, in stages of tasks that may run anywhere:
//
//	scan     text to ids that are local to a chunk, with the chunk's word counts
//	rank     the vocabulary, and the bounds of the partitions
//	count    ids to a sorted run of records, cut by partition
//	merge    a partition's runs to a tree of contexts, with statistics for the discounts
//	gather   the unigrams, and the bigrams of words that span partitions
//	probe    the probabilities of any held-out text
//	fit      from those, interpolation weights by EM
//	evaluate from those, perplexities
//	backoff  each context's backoff, sent to the partition that holds it as an n-gram
//	write    probabilities and backoffs to Parquet
//
// What a task writes depends on its input alone, never on its worker's memory, so a
// lost blob can be made again without touching those made from it.
package estimate

import (
	"context"
	"errors"
	"io"
	"math"

	"github.com/bayesq/bayesq/internal/lmfile"
	"github.com/bayesq/bayesq/internal/store"
)

// Version is raised whenever a plan, a task or the data between stages changes. It is part of
// the names of the tasks, so a run that an older release began is computed afresh.
const Version = 2

// A Blob is a checksummed range of bytes in the store. The zero value is empty.
type Blob = store.Blob

// Sections is a blob cut into one range per partition. There are as many of these
// as partitions, so they are kept small.
type Sections struct {
	Whole Blob
	Ends  []int64
	Sums  []uint32
}

func (s *Sections) add(b Blob) {
	s.Ends, s.Sums = append(s.Ends, b.Offset+b.Size), append(s.Sums, b.Sum)
}

func (s *Sections) at(i int) Blob {
	var start int64
	if i > 0 {
		start = s.Ends[i-1]
	}
	return Blob{Name: s.Whole.Name, Offset: start, Size: s.Ends[i] - start, Sum: s.Sums[i]}
}

// A BlobWriter writes a new blob.
type BlobWriter interface {
	io.Writer
	// Cut returns the bytes written since the last Cut.
	Cut() Blob
	// Commit returns the whole.
	Commit() (Blob, error)
}

// An Env is what a worker lends to a task.
type Env struct {
	// Create starts a blob under a new name. The worker discards those that are not committed.
	Create    func(label string) (BlobWriter, error)
	Open      func(Blob) (io.ReadCloser, error)
	OpenInput func(name string) (store.File, error)
	// Advance reports how many of the task's Bytes are done, where one task can be long.
	Advance func(bytes int64)
	TempDir func() (string, error)
	Memory  int64 // in bytes
}

// A Task has exactly one of its pointers set.
type Task struct {
	Order, Vocabulary int           // Vocabulary counts the ids, once they are ranked
	Scan              *scanTask     `json:",omitempty"`
	Rank              *rankTask     `json:",omitempty"`
	Count             *countTask    `json:",omitempty"`
	Merge             *mergeTask    `json:",omitempty"`
	Gather            *gatherTask   `json:",omitempty"`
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
	Sections    *Sections           `json:",omitempty"` // of count, probe and backoff
	Merged      *merged             `json:",omitempty"`
	Gathered    *gathered           `json:",omitempty"`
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
			if names = append(names, p.File); p.Counts != nil {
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
		return TextBytes(t.Scan.Pieces)
	case t.Count != nil:
		blobs = []Blob{t.Count.Batch.Blob}
	case t.Merge != nil:
		blobs = t.Merge.Runs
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

// MinMemory returns about how many bytes the task needs however much it spills:
// buffers, and a few arrays over the vocabulary.
func (t Task) MinMemory() int64 {
	const buffers, perWord = 32 << 20, 24
	if t.Rank != nil {
		return math.MaxInt64
	}
	need := buffers + perWord*int64(t.Vocabulary)
	if t.Backoff != nil { // an encoder for each partition
		need += int64(len(t.Backoff.Tree.Bounds)) * maxBlockSize
	}
	return need
}

// work is the state of one running task.
type work struct {
	Env
	Order, Vocabulary int
	ctx               context.Context
	arena             *arena
	scratch           *scratch
	opened            []*decoder
}

// Run does a task.
func (e Env) Run(ctx context.Context, t Task) (out Outcome, err error) {
	w := &work{Env: e, Order: t.Order, Vocabulary: t.Vocabulary, ctx: ctx, arena: takeArena(e.Memory / 2)}
	w.scratch = &scratch{arena: w.arena, allowance: e.Memory / 4, dir: e.TempDir}
	defer func() {
		w.close()
		cause := recover()
		if f, ok := cause.(failure); ok {
			err = f.err
		} else if cause != nil {
			panic(cause)
		}
	}()
	switch {
	case t.Scan != nil:
		out.Scanned = t.Scan.run(w)
	case t.Rank != nil:
		out.Ranked = t.Rank.run(w)
	case t.Count != nil:
		out.Sections = t.Count.run(w)
	case t.Merge != nil:
		out.Merged = t.Merge.run(w)
	case t.Gather != nil:
		out.Gathered = t.Gather.run(w)
	case t.Probe != nil:
		out.Sections = t.Probe.run(w)
	case t.Fit != nil:
		out.Weights = t.Fit.run(w)
	case t.Evaluate != nil:
		out.Evaluations = t.Evaluate.run(w)
	case t.Backoff != nil:
		out.Sections = t.Backoff.run(w)
	case t.Write != nil:
		out.Written = t.Write.run(w)
	case t.Unigrams != nil:
		out.Written, out.Vocab = t.Unigrams.run(w)
	default:
		err = errors.New("the n-gram task names no stage")
	}
	return out, err
}

func (w *work) close() {
	defer w.arena.release()
	w.scratch.close()
	for _, d := range w.opened {
		if d.in != nil {
			_ = d.in.Close()
		}
	}
}

func (w *work) open(b Blob) *decoder {
	if b.Size == 0 {
		return &decoder{}
	}
	d := newDecoder(interruptible{must(w.Open(b)), w.ctx}, &w.scratch.buffer)
	w.opened = append(w.opened, d)
	return d
}

// interruptible stops a task at its next block.
type interruptible struct {
	io.ReadCloser
	ctx context.Context
}

func (r interruptible) Read(p []byte) (int, error) {
	check(r.ctx.Err())
	return r.ReadCloser.Read(p)
}

// An output encodes into a blob.
type output struct {
	*encoder
	blob BlobWriter
}

func (w *work) create(label string) output {
	blob := must(w.Create(label))
	return output{&encoder{out: blob, buffer: &w.scratch.buffer}, blob}
}

func (o output) cut() Blob {
	o.flush()
	return o.blob.Cut()
}

// take makes a spool the next section.
func (o output) take(p *spool) Blob {
	p.flush()
	must(p.WriteTo(o.blob))
	return o.cut()
}

func (o output) commit() Blob { return must(o.blob.Commit()) }
