package estimate

import (
	"context"
	"errors"
	"io"

	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/pkg/ngram"
)

// An Env is what a worker lends to a task.
type Env struct {
	// Create starts a blob under a new name. The worker discards those that are not committed.
	Create    func(label string) (BlobWriter, error)
	Open      func(Blob) (io.ReadCloser, error)
	OpenInput func(name string) (store.File, error)
	// Advance reports how many of the task's Bytes are done, where one task can be long.
	Advance  func(bytes int64)
	TempDir  func() (string, error)
	Memory   int64           // in bytes
	Subwords *ngram.Subwords // for a scan, if the tokenizer has any
}

// work is the state of one running task.
type work struct {
	Env
	Order, Vocabulary int
	ctx               context.Context
	spare             int64 // the bytes of Memory beyond what the task cannot spill
	arena             *arena
	scratch           *scratch
	opened            []*decoder
}

// Run does a task.
func (e Env) Run(ctx context.Context, t Task) (out Outcome, err error) {
	spare := max(e.Memory-t.fixedBytes(), 0)
	w := &work{Env: e, Order: t.Order, Vocabulary: t.Vocabulary, ctx: ctx, spare: spare, arena: takeArena(spare / 2)}
	w.scratch = &scratch{arena: w.arena, allowance: spare / 2, dir: e.TempDir}
	if t.Rank != nil || t.Count != nil || t.Choose != nil { // which have other uses for it
		w.scratch.allowance = spare / 4
	}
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
	case t.Weigh != nil:
		out.Weighed = t.Weigh.run(w)
	case t.Choose != nil:
		out.Sections = t.Choose.run(w)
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

// A failure carries an error from the inner loops, which would otherwise check
// one per integer, up to Env.Run.
type failure struct{ err error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}
