// Package approx gives fast answers for a Stan model: its mode, and draws from Laplace's approximation or
// from Pathfinder. Each start is explored alone, and what they all found then becomes rows of draws.
package approx

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/bayesq/bayesq/internal/base/jsonfloat"
	"github.com/bayesq/bayesq/internal/base/variate"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
	"github.com/bayesq/bayesq/pkg/mcmc"
	"github.com/bayesq/bayesq/pkg/stan"
)

// Found is what one start came to. It survives gob.
type Found struct {
	Start   mcmc.Options
	Optimum mcmc.Optimum // under optimize and laplace
	Path    *mcmc.Path   // under pathfinder
	// Error says why it came to nothing, which does not stop the other starts.
	Error string
}

// Explore climbs from one start. An error is a mistake in the program, or the end of ctx.
func Explore(ctx context.Context, model *stan.Model, method sampling.Method, start mcmc.Options) (Found, error) {
	density, found := model.NewInstanceUntil(ctx.Done()), Found{Start: start}
	var err error
	if method.Sampler == sampling.Pathfinder {
		found.Path, err = mcmc.FindPath(ctx, density, start, method.Climb, method.Proposals)
	} else {
		found.Optimum, err = mcmc.Climb(ctx, density, start, method.Climb)
	}
	if err != nil {
		found.Error = err.Error()
	}
	return found, cmp.Or(ctx.Err(), density.Fatal())
}

// A Sink takes rows: the columns of draws.SamplerColumnsOf, and then those of the model. It keeps none.
type Sink struct {
	Draw func(stats, outputs []float64) error
	// Step, if set, takes the points on the way to a mode.
	Step func(stats, outputs []float64) error
}

// A Result describes the rows that a Sink was given.
type Result struct {
	sampling.Approximation
	Evaluations int64
	// Rejections counts the draws whose generated quantities failed; Rejection is the first reason.
	Rejections int
	Rejection  string
}

// gathering is a call of Gather.
type gathering struct {
	Result
	method  sampling.Method
	sink    Sink
	density *stan.Instance
	seed    uint64
	outputs []float64
}

// Gather turns what the starts found into draws.
func Gather(ctx context.Context, model *stan.Model, method sampling.Method, found []Found, sink Sink) (Result, error) {
	g := &gathering{method: method, sink: sink, density: model.NewInstanceUntil(ctx.Done()), seed: found[0].Start.Seed, outputs: make([]float64, len(model.Columns()))}
	g.Approximation = sampling.Approximation{Method: method.Sampler, Jacobian: method.Jacobian, ParetoK: jsonfloat.Float(math.NaN())}
	var usable []int
	for i, f := range found {
		g.describe(f)
		if f.Error == "" {
			usable = append(usable, i)
		}
	}
	var err error
	switch {
	case usable == nil && len(found) == 1:
		err = errors.New(found[0].Error)
	case usable == nil:
		err = fmt.Errorf("every start failed. Start 1: %s", found[0].Error)
	case method.Sampler == sampling.Pathfinder:
		err = g.mixPaths(ctx, found, usable)
	default:
		err = g.fromMode(ctx, found, usable)
	}
	return g.Result, err
}

func (g *gathering) describe(f Found) {
	start := sampling.StartResult{Error: f.Error}
	switch {
	case f.Error != "":
	case f.Path != nil:
		start.ELBO, start.Steps = new(jsonfloat.Float(f.Path.ELBO)), f.Path.Steps
		g.Evaluations += f.Path.Evaluations
	default:
		start.LogProb, start.Steps, start.Ending = new(jsonfloat.Float(f.Optimum.LogProb)), f.Optimum.Steps, f.Optimum.Ending
		g.Evaluations += f.Optimum.Evaluations
	}
	g.Starts = append(g.Starts, start)
}

func (g *gathering) fromMode(ctx context.Context, found []Found, usable []int) error {
	var optima []mcmc.Optimum
	for _, i := range usable {
		optima = append(optima, found[i].Optimum)
	}
	g.Best = usable[mcmc.Highest(optima)] + 1
	best := found[g.Best-1]
	if g.method.Sampler == sampling.Optimize {
		if err := g.retrace(ctx, best.Start); err != nil {
			return err
		}
		return g.emit(g.sink.Draw, 1, best.Optimum.Position, best.Optimum.LogProb)
	}
	if best.Optimum.Ending == mcmc.Unbounded {
		return fmt.Errorf("there is no mode for a Laplace approximation. %s", g.Failures()[0])
	}
	a, err := mcmc.Laplace(ctx, g.density, best.Optimum.Position, g.seed, g.method.Draws)
	if err != nil {
		return err
	}
	return g.emitAll(ctx, a, func(d mcmc.ApproximateDraw) []float64 { return []float64{d.LogProb, d.LogApprox} })
}

// retrace climbs again, for a sink that wants the points before the last.
func (g *gathering) retrace(ctx context.Context, start mcmc.Options) error {
	if g.sink.Step == nil {
		return nil
	}
	var failure error
	climb, step := g.method.Climb, 0
	climb.Visit = func(q []float64, logProb float64) {
		step++
		if failure == nil && step <= g.Starts[g.Best-1].Steps {
			failure = g.emit(g.sink.Step, -step, q, logProb)
		}
	}
	_, err := mcmc.Climb(ctx, g.density, start, climb)
	return cmp.Or(err, failure)
}

func (g *gathering) mixPaths(ctx context.Context, found []Found, usable []int) error {
	var paths []*mcmc.Path
	for _, i := range usable {
		paths = append(paths, found[i].Path)
	}
	n := g.method.Draws
	if g.method.Unweighted {
		n = 0
	}
	a, err := mcmc.MixPaths(ctx, paths, n)
	if err != nil {
		return err
	}
	if g.method.Unweighted {
		all, share := a.Draws, (g.method.Draws+len(paths)-1)/len(paths)
		a.Draws = nil
		for ofPath := range slices.Chunk(all, g.method.Proposals) {
			a.Draws = append(a.Draws, ofPath[:share]...)
		}
		a.Draws = a.Draws[:g.method.Draws]
	}
	return g.emitAll(ctx, a, func(d mcmc.ApproximateDraw) []float64 {
		return []float64{d.LogProb, d.LogApprox, float64(usable[d.Path] + 1)}
	})
}

func (g *gathering) emitAll(ctx context.Context, a *mcmc.Approximation, stats func(mcmc.ApproximateDraw) []float64) error {
	q, distinct := make([]float64, g.density.Dim()), map[mcmc.ApproximateDraw]bool{}
	for i, draw := range a.Draws {
		a.Position(q, i)
		distinct[draw] = true
		if err := cmp.Or(g.emit(g.sink.Draw, i+1, q, stats(draw)...), ctx.Err()); err != nil {
			return err
		}
	}
	g.ParetoK, g.Rejected, g.Distinct = jsonfloat.Float(a.ParetoK), a.Rejected, len(distinct)
	return nil
}

// emit gives a sink the row at a point. Each row's generated quantities have a random stream of their own.
func (g *gathering) emit(sink func(stats, outputs []float64) error, number int, q []float64, stats ...float64) error {
	var stream rand.PCG
	variate.Reseed(&stream, g.seed, 1, number)
	if err := g.density.Draw(g.outputs, q, nil, rand.New(&stream)); err != nil && number > 0 {
		g.Rejections++
		g.Rejection = cmp.Or(g.Rejection, err.Error())
	}
	if err := g.density.Fatal(); err != nil {
		return err
	}
	return sink(stats, g.outputs)
}
