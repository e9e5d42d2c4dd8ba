package stanfile

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/bayesq/bayesq/pkg/mcmc"
	"github.com/bayesq/bayesq/pkg/stan"
)

// Profile times a model's gradient where a short warm-up takes a chain, since solvers and
// loops may take far longer at a random start than in the posterior.
func Profile(ctx context.Context, model *stan.Model) (*stan.Profile, error) {
	const iterations, points, patience = 100, 4, 3 * time.Second
	warming, stop := context.WithCancel(ctx)
	defer stop()
	density := model.NewInstanceUntil(warming.Done())
	chain, err := mcmc.NewChain(density, mcmc.Options{Seed: 1, Warmup: iterations, MaxDepth: 6})
	if err = cmp.Or(density.Fatal(), err); err != nil {
		return nil, err
	}
	defer time.AfterFunc(patience, stop).Stop()
	timed := model.NewInstanceUntil(ctx.Done())
	var visited [][]float64
	for err == nil && warming.Err() == nil && len(visited) < iterations || visited == nil {
		visited = append(visited, slices.Clone(chain.Position()))
		timed.SetInts(chain.Ints())
		_, err = chain.Step() // one that cannot go on still leaves points to time
		if density.Fatal() != nil && warming.Err() == nil {
			return nil, density.Fatal()
		}
	}
	if model.NumInts() > 0 {
		return timed.Profile(visited[len(visited)-1:]) // the others had other integers
	}
	return timed.Profile(visited[max(0, len(visited)-points):])
}
