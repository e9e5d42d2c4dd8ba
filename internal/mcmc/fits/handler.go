package fits

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/mcmc"
	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
	"github.com/bayesq/bayesq/pkg/stan"
)

// Handler returns the worker's side of the use.
func (u Use[C, R]) Handler() plan.Handler { return plan.Handle(u.Task, u.handle) }

// shared is what a worker keeps of a job between its tasks.
type shared struct {
	Common
	program *stan.Program
}

// partsRun is an attempt at some parts.
type partsRun[C, R any] struct {
	Use[C, R]
	*shared
	attempt plan.Attempt
	done    int64 // fits
}

func (u Use[C, R]) handle(ctx context.Context, a plan.Attempt, in TaskIn) (out TaskOut, err error) {
	r := &partsRun[C, R]{Use: u, attempt: a}
	if r.shared, err = plan.Cached(a, in.Common.Name, func() (*shared, error) { return readShared(a, in.Common) }); err != nil {
		return out, err
	}
	began := time.Now()
	if in.Measure > 0 {
		limited, cancel := context.WithTimeout(ctx, in.Measure)
		defer cancel()
		err := r.each(limited, in.Parts[0], nil, func(Record[R]) error { return nil })
		if limited.Err() != nil {
			err = ctx.Err()
		}
		return TaskOut{Took: time.Since(began)}, err
	}
	for k, blob := range in.Parts {
		part, err := r.makePart(ctx, blob)
		if err != nil {
			return out, err
		}
		part.Index = in.First + k
		out.Parts = append(out.Parts, part)
	}
	out.Took = time.Since(began)
	return out, nil
}

func readShared(a plan.Attempt, blob task.Blob) (*shared, error) {
	s := new(shared)
	encoded, err := a.Read(blob)
	if err == nil {
		err = json.Unmarshal(encoded, &s.Common)
	}
	if err == nil {
		s.program, err = s.Model.Compile()
	}
	return s, err
}

func (r *partsRun[C, R]) makePart(ctx context.Context, fits task.Blob) (part Part, err error) {
	var (
		file     plan.BlobWriter
		writer   *draws.GroupWriter
		records  bytes.Buffer
		anyDraws bool
	)
	if r.Columns != nil {
		if file, err = r.attempt.Create("draws"); err != nil {
			return part, err
		}
		defer file.Abort()
		writer = draws.NewGroupWriter(file, r.Columns)
	}
	err = r.each(ctx, fits, writer, func(record Record[R]) error {
		anyDraws = anyDraws || writer != nil && record.Error == ""
		return json.NewEncoder(&records).Encode(record)
	})
	if err == nil && anyDraws {
		if err = writer.Close(); err == nil {
			part.Draws, err = file.Commit()
		}
	}
	if err == nil {
		part.Records, err = r.attempt.PutKept("records", records.Bytes())
	}
	return part, err
}

// each makes the fits of a part in turn. writer may be nil.
func (r *partsRun[C, R]) each(ctx context.Context, fits task.Blob, writer *draws.GroupWriter, keep func(Record[R]) error) error {
	lines, err := r.attempt.Read(fits)
	if err != nil {
		return err
	}
	for line := range bytes.Lines(lines) {
		var fit Fit[C]
		if err := json.Unmarshal(line, &fit); err != nil {
			return err
		}
		record := Record[R]{Name: fit.Name, Error: fit.Error}
		if fit.Error == "" {
			if record, err = r.fit(ctx, fit, writer); err != nil {
				return err
			}
		}
		if err := keep(record); err != nil {
			return err
		}
		r.done++
		r.attempt.Advance(r.done)
	}
	return nil
}

// fit makes one fit. Its own failure is in the record, and an error is the task's.
func (r *partsRun[C, R]) fit(outer context.Context, fit Fit[C], writer *draws.GroupWriter) (_ Record[R], err error) {
	ctx, cancel := context.WithCancel(outer)
	defer cancel()
	blobs := newScratch(r.attempt)
	defer func() { err = errors.Join(err, blobs.close()) }()
	record, set, err := r.sample(ctx, fit, blobs)
	switch {
	case ctx.Err() != nil:
		return record, ctx.Err()
	case err != nil && isOwnFault(err):
		return Record[R]{Name: fit.Name, Error: err.Error()}, nil
	case err != nil || writer == nil:
		return record, err
	}
	return record, writer.Add(ctx, fit.Name, set)
}

func (r *partsRun[C, R]) sample(ctx context.Context, fit Fit[C], blobs *scratch) (record Record[R], _ *draws.Set, _ error) {
	if err := fetchDraws(blobs, fit.Outcomes); err != nil {
		return record, nil, err
	}
	in, err := input(&r.Common, fit)
	if err != nil {
		return record, nil, err
	}
	slot := r.attempt.Slot()
	in.Program, in.Memory = r.program, slot.WorkerMemory
	attempt := &innerAttempt{Attempt: r.attempt, blobs: blobs}
	host := nestedRun(newInPlace(ctx, attempt, fit.Outcomes), uploads{blobs: blobs}, slot.Memory/2)
	attempt.preloaded = &host.Preloaded
	made, err := mcmc.Sample(ctx, host, blobs, in)
	if err != nil {
		return record, nil, err
	}
	record = Record[R]{Name: fit.Name, Result: made.Result, Warnings: host.Warnings()}
	record.Found, err = r.Examine(ctx, made, in, fit.Known)
	return record, made.Set, err
}

// fetchDraws brings the draws of the chains that ran in tasks of their own.
func fetchDraws(blobs *scratch, outcomes map[string]outcome) error {
	for _, o := range outcomes {
		var segment sampling.Segment
		if json.Unmarshal(o.Value, &segment) != nil {
			continue // it is not a chain's
		}
		for _, batch := range segment.Batches {
			if err := blobs.fetch(batch.Blob); err != nil {
				return err
			}
		}
	}
	return nil
}
