package mcmc

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/jsonfloat"
	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/base/variate"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
	"github.com/bayesq/bayesq/pkg/mcmc"
	"github.com/bayesq/bayesq/pkg/stan"
)

const (
	// chainTick is how often a chain looks up from sampling to report, and perhaps to checkpoint.
	chainTick = 100 * time.Millisecond
	// batchBytes bounds the draws that a chain holds in memory.
	batchBytes = 32 << 20
)

// chainRun is an attempt at a segment of a chain.
type chainRun struct {
	attempt plan.Attempt
	in      sampling.ChainIn
	out     sampling.Segment

	density *stan.Instance
	chain   *mcmc.Tour
	stats   mcmc.Stats // of the latest iteration
	clock   time.Time  // up to which time is counted in out
	// warming is true while the buffer gathers warm-up, and time counts as warm-up.
	warming bool

	buffer       *draws.Buffer
	outputs, row []float64
	stream       rand.PCG
	random       *rand.Rand
}

func sampleChain(ctx context.Context, a plan.Attempt, in sampling.ChainIn) (sampling.Segment, error) {
	if in.Explored != nil {
		return gather(ctx, a, in)
	}
	r := &chainRun{attempt: a, in: in, out: sampling.Segment{Chain: in.Options.Chain, From: in.From, To: in.To, Rerun: in.Rerun, Restarts: in.Restarts, Ladder: in.Ladder, State: in.State}}
	if err := a.Restore(&r.out); err != nil {
		return r.out, err
	}
	err := r.start(ctx)
	if err == nil {
		err = r.advance(ctx)
	}
	if errors.Is(err, stan.ErrFatal) {
		// The chain may be in the midst of an iteration, so its last checkpoint stands.
		return r.out, cmp.Or(ctx.Err(), badinput.Wrap(err))
	}
	if err != nil {
		return r.out, err
	}
	r.report()
	err = r.snapshot()
	return r.out, err
}

// afterGrace returns a channel that is closed a little after ctx ends. An iteration that
// finishes by then can be checkpointed.
func afterGrace(ctx context.Context) <-chan struct{} {
	const grace = 2 * time.Second
	cancel := make(chan struct{})
	context.AfterFunc(ctx, func() { time.AfterFunc(grace, func() { close(cancel) }) })
	return cancel
}

func (r *chainRun) start(ctx context.Context) error {
	model, err := loadModel(ctx, r.attempt, r.in.Given)
	if err != nil {
		return err
	}
	r.density, r.clock = model.NewInstanceUntil(afterGrace(ctx)), time.Now()
	r.takeCores()
	land := cmp.Or(r.in.Landscape, new(mcmc.Landscape))
	if r.out.State == nil {
		r.chain, err = mcmc.NewTour(r.density, land, r.in.TourOptions())
	} else {
		r.chain, err = mcmc.ResumeTour(r.density, land, r.in.TourOptions(), r.out.State)
	}
	if err != nil {
		return err
	}
	width := len(draws.SamplerColumns())
	for _, span := range r.in.Stored {
		width += span[1] - span[0]
	}
	if sampling.Marked(land) {
		width++
	}
	capacity := batchCapacity(r.attempt, width)
	if r.warming = r.chain.WarmingUp(); !r.warming || !r.in.SaveWarmup {
		capacity = min(capacity, draws.Thinned(r.in.To-r.in.From, r.in.Thin))
	}
	r.buffer, r.outputs, r.random = draws.NewBuffer(width, capacity), make([]float64, len(model.Columns())), rand.New(&r.stream)
	return nil
}

// batchCapacity returns how many draws of so many columns an attempt may hold.
func batchCapacity(a plan.Attempt, width int) int {
	return max(1, int(min(a.Slot().Memory/4, batchBytes))/(8*width))
}

// modelKey returns the key under which a process caches a loaded model. Each fit of a job has a blob of data of its own.
func modelKey(given sampling.Given) string { return "stan-model " + given.Data.Name }

// loadModel returns a fit's model, which a process loads once.
func loadModel(ctx context.Context, a plan.Attempt, given sampling.Given) (*stan.Model, error) {
	return plan.Cached(a, modelKey(given), func() (*stan.Model, error) {
		data, err := a.Read(given.Data)
		if err != nil {
			return nil, err
		}
		program, err := plan.Cached(a, "stan-program", given.Model.Compile)
		if err != nil {
			return nil, err
		}
		slot := a.Slot()
		options := given.Model.LoadOptions(ctx, slot.WorkerMemory, os.Stderr)
		if given.Transformed != nil {
			if options.TransformedData, err = a.Read(*given.Transformed); err != nil {
				return nil, err
			}
		}
		model, err := program.Load(data, options)
		if err != nil {
			return nil, badinput.Errorf("the worker %s cannot load the model: %w", slot.Worker, err)
		}
		return model, nil
	})
}

// takeCores gives the gradient the threads that the job asks for, or else what the worker can spare now.
func (r *chainRun) takeCores() { r.density.SetThreads(cmp.Or(r.in.Threads, r.attempt.Cores())) }

// reached returns the number of the chain's latest draw.
func (r *chainRun) reached() int { return r.in.Skipped + r.chain.Draws() }

// advance runs the chain to the end of the segment. An iteration can take under a microsecond,
// so a timer tells it when to read the clock.
func (r *chainRun) advance(ctx context.Context) error {
	var due atomic.Bool
	tick := min(chainTick, r.in.CheckpointEvery)
	timer := time.AfterFunc(tick, func() { due.Store(true) })
	defer timer.Stop()
	saved := time.Now()
	for r.reached() < r.in.To {
		if ctx.Err() != nil {
			return errors.Join(r.checkpoint(), ctx.Err())
		}
		if err := r.iterate(); err != nil {
			return err
		}
		if !due.Load() {
			continue
		}
		r.report()
		r.takeCores()
		if time.Since(saved) >= r.in.CheckpointEvery {
			if err := r.checkpoint(); err != nil {
				return err
			}
			saved = time.Now()
		}
		due.Store(false)
		timer.Reset(tick)
	}
	return nil
}

func (r *chainRun) iterate() (err error) {
	rejections := r.density.Rejections()
	if r.stats, err = r.chain.Step(); err != nil {
		return err
	}
	// The hotter rungs of a ladder roam far outside the posterior, and what they meet is no news.
	inPosterior := r.chain.Chain() != nil || math.IsInf(r.stats.EnergyError, 1)
	if !r.warming && inPosterior && r.density.Rejections() > rejections {
		noteRejection(&r.out, r.density)
	}
	// Iterations of warm-up get negative numbers.
	iteration := r.reached()
	keep := (iteration-1)%r.in.Thin == 0
	if r.warming {
		keep = r.in.SaveWarmup && r.out.WarmupIterations%r.in.Thin == 0
		if r.chain.Chain() != nil {
			r.noteArrival()
		}
		r.out.WarmupIterations++
		iteration = -r.out.WarmupIterations
	} else if r.stats.Divergent {
		r.out.Divergences++
	}
	full := keep && r.buffer.Add(r.draw(iteration))
	if err := r.density.Fatal(); err != nil {
		return err
	}
	if full || r.warming != r.chain.WarmingUp() {
		return r.flush()
	}
	return nil
}

func (r *chainRun) noteArrival() {
	const kept = 40
	// In the coordinates of the metric, so that the two together give the mass of a mode.
	logProb := jsonfloat.Float(r.stats.LogProb + r.stats.LogJacobian)
	if len(r.out.Arrival) < kept {
		r.out.Arrival = append(r.out.Arrival, logProb)
	} else {
		r.out.Arrival[r.out.WarmupIterations%kept] = logProb
	}
	if !r.chain.WarmingUp() {
		r.out.ArrivedAt, r.out.ArrivedInts = jsonFloats(r.chain.Position()), slices.Clone(r.chain.Ints())
	}
}

func jsonFloats(values []float64) (floats []jsonfloat.Float) {
	for _, v := range values {
		floats = append(floats, jsonfloat.Float(v))
	}
	return floats
}

// draw returns the row to store for the latest iteration. Its generated quantities have a random
// stream of their own, so that neither thinning nor a checkpoint changes them.
func (r *chainRun) draw(iteration int) []float64 {
	variate.Reseed(&r.stream, r.in.Options.Seed, r.out.Chain, iteration)
	if err := r.density.Draw(r.outputs, r.chain.Position(), r.chain.Ints(), r.random); err != nil && !r.warming {
		r.out.Rejections++
		if r.out.Rejection == "" {
			r.out.Rejection = err.Error()
		}
	}
	r.row = draws.AppendStats(r.row[:0], r.stats)
	for _, span := range r.in.Stored {
		r.row = append(r.row, r.outputs[span[0]:span[1]]...)
	}
	if sampling.Marked(r.in.Landscape) {
		r.row = append(r.row, float64(sampling.Mark(r.in.Landscape, r.chain)))
	}
	return r.row
}

// flush stores the buffered draws as a batch, and counts the time that they took.
func (r *chainRun) flush() error {
	batches, spent := &r.out.Batches, &r.out.SamplingTime
	if r.warming {
		batches, spent = &r.out.Warmup, &r.out.WarmupTime
	}
	*spent += time.Since(r.clock)
	r.clock, r.warming = time.Now(), r.chain.WarmingUp()
	rows, data := r.buffer.Take()
	if rows == 0 {
		return nil
	}
	blob, err := r.attempt.PutKept("draws", data)
	*batches = append(*batches, sampling.Batch{Rows: rows, Blob: blob})
	return err
}

// snapshot brings r.out up to date with the chain.
func (r *chainRun) snapshot() (err error) {
	if err := r.flush(); err != nil {
		return err
	}
	if r.in.From == 0 && !r.warming && r.out.Variances == nil && r.chain.Chain() != nil {
		r.out.Variances = jsonFloats(r.chain.Chain().Variances())
	}
	r.out.Evaluations = r.chain.Evaluations()
	r.out.State, err = r.chain.MarshalBinary()
	return err
}

func (r *chainRun) checkpoint() error {
	if err := r.snapshot(); err != nil {
		return err
	}
	return r.attempt.Checkpoint(r.out)
}

func (r *chainRun) report() {
	if r.chain.Chain() == nil || r.in.Nested {
		// The ladders of a chain, and a job's many fits, run at once, so the coordinator adds them up.
		r.attempt.Advance(int64(r.reached() - r.in.From))
		return
	}
	event := progress.Chain{Chain: r.out.Chain, Phase: "sampling", Done: r.chain.Draws(), Total: r.in.To, Divergences: r.out.Divergences, StepSize: r.stats.StepSize}
	if r.warming {
		event.Phase, event.Done, event.Total = "warm-up", r.out.WarmupIterations, r.out.WarmupIterations+r.chain.WarmupLeft()
	}
	r.attempt.Report(event, int64(r.chain.Draws()-r.in.From))
}
