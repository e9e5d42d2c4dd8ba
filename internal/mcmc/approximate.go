package mcmc

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"time"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/mcmc/approx"
	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
)

// approximate is the whole plan of a job that runs no Markov chain: a task for each start, and then one that
// stores the draws as a chain's.
func (r *mcmcRun) approximate(ctx context.Context) ([]draws.Row, error) {
	method := r.spec.Method()
	starts := make([]sampling.ExploreIn, r.spec.Starts)
	for i := range starts {
		starts[i] = sampling.ExploreIn{Given: r.given, Start: r.start(i + 1), Method: method}
	}
	// The names have the number of draws, since a run that is extended starts afresh.
	found, err := plan.RunAll(ctx, r.host, sampling.Explore, plan.Stage{Name: fmt.Sprint("start-for-", method.Draws), Title: "Climbing"}, starts)
	if err != nil {
		return nil, err
	}
	in := sampling.ChainIn{Given: r.given, Stored: r.stored, SaveWarmup: r.spec.SaveWarmup, To: method.Draws, Explored: &sampling.Explored{Method: method, Found: found}}
	segment, err := plan.Submit(r.host, sampling.Sample, fmt.Sprint("draws-", method.Draws), in).Wait(ctx)
	if err != nil {
		return nil, err
	}
	r.draws.Histories[0].Done = []sampling.Segment{segment}
	r.draws.Set = r.draws.Stored()
	return r.summarizeParameters(ctx)
}

// explore climbs from one start, on a worker.
func explore(ctx context.Context, a plan.Attempt, in sampling.ExploreIn) (task.Blob, error) {
	model, err := loadModel(ctx, a, in.Given)
	if err != nil {
		return task.Blob{}, err
	}
	found, err := approx.Explore(ctx, model, in.Method, in.ChainOptions())
	if err != nil {
		return task.Blob{}, cmp.Or(ctx.Err(), badinput.Wrap(err))
	}
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(found); err != nil {
		return task.Blob{}, err
	}
	return a.Put("found", encoded.Bytes())
}

// gather stores the draws that follow from what the starts found, on a worker.
func gather(ctx context.Context, a plan.Attempt, in sampling.ChainIn) (sampling.Segment, error) {
	out, began := sampling.Segment{Chain: 1, To: in.To}, time.Now()
	model, err := loadModel(ctx, a, in.Given)
	if err != nil {
		return out, err
	}
	found := make([]approx.Found, len(in.Explored.Found))
	for i, blob := range in.Explored.Found {
		encoded, err := a.Read(blob)
		if err == nil {
			err = gob.NewDecoder(bytes.NewReader(encoded)).Decode(&found[i])
		}
		if err != nil {
			return out, err
		}
	}
	kept, steps := &batchWriter{attempt: a, stored: in.Stored, rows: in.To}, &batchWriter{attempt: a, stored: in.Stored, rows: 100}
	sink := approx.Sink{Draw: kept.add}
	if in.SaveWarmup {
		sink.Step = steps.add
	}
	result, err := approx.Gather(ctx, model, in.Explored.Method, found, sink)
	if err != nil {
		// Unless storage failed, every worker would fail in the same way.
		return out, cmp.Or(ctx.Err(), kept.failure, steps.failure, badinput.Wrap(err))
	}
	err = errors.Join(kept.flush(), steps.flush())
	out.Batches, out.Warmup, out.Approximation, out.SamplingTime = kept.batches, steps.batches, &result.Approximation, time.Since(began)
	out.Evaluations, out.Rejections, out.Rejection = result.Evaluations, result.Rejections, result.Rejection
	return out, err
}

// batchWriter stores rows in batches of at most so many.
type batchWriter struct {
	attempt plan.Attempt
	stored  [][2]int
	rows    int

	buffer  *draws.Buffer
	row     []float64
	batches []sampling.Batch
	failure error
}

func (w *batchWriter) add(stats, outputs []float64) error {
	w.row = append(w.row[:0], stats...)
	for _, span := range w.stored {
		w.row = append(w.row, outputs[span[0]:span[1]]...)
	}
	if w.buffer == nil {
		w.buffer = draws.NewBuffer(len(w.row), min(w.rows, batchCapacity(w.attempt, len(w.row))))
	}
	if w.buffer.Add(w.row) {
		return w.flush()
	}
	return nil
}

func (w *batchWriter) flush() error {
	if w.buffer == nil {
		return nil
	}
	if rows, data := w.buffer.Take(); rows > 0 {
		var blob task.Blob
		blob, w.failure = w.attempt.PutKept("draws", data)
		w.batches = append(w.batches, sampling.Batch{Rows: rows, Blob: blob})
	}
	return w.failure
}
