package cmdstan

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/pkg/mcmc"
	"github.com/bayesq/bayesq/pkg/stan"
)

// A search looks for modes while the chains run. They are plain, as the caller asked, so it can only say what they missed.
type search struct {
	*call
	stop func()
	done chan struct{}
	// These are set once done is closed, unless the search failed; the chains will have met the same error.
	model *stan.Model
	land  *mcmc.Landscape
}

func (c *call) startSearch(ctx context.Context) *search {
	ctx, cancel := context.WithCancel(ctx)
	s := &search{call: c, done: make(chan struct{})}
	s.stop = func() {
		cancel()
		<-s.done
	}
	// The config changes while files are written, so the search has a copy.
	own := *c
	own.config = c.config.Clone()
	go func() {
		defer close(s.done)
		var err error
		if s.model, err = own.load(ctx, true, nil); err == nil && s.model.Dim() > 0 {
			s.land, _ = mcmc.FindModes(ctx, s.model.NewInstanceUntil(ctx.Done()), mcmc.Options{Seed: uint64(own.config.Int("seed")), Chain: 1}, false)
		}
	}()
	return s
}

// missedBy says which modes that matter have no draws, or returns "". It waits for the search no longer than the chains took.
func (s *search) missedBy(ctx context.Context, r *draws.Run) string {
	const leastWait, leastMass = 5 * time.Second, 0.01
	select {
	case <-s.done:
	case <-time.After(max(leastWait, time.Since(s.began))):
		fmt.Fprintln(s.Stdout, "bayesq: the search for other modes was slower than the chains, and was given up.")
		return ""
	}
	if s.land == nil || len(s.land.Modes) == 0 {
		return ""
	}
	density := s.model.NewInstanceUntil(ctx.Done())
	points := s.somePoints(ctx, r, density)
	if points == nil {
		return ""
	}
	shares := s.land.Shares(density, points)
	// Relabellings are one mode.
	masses := make([]float64, len(shares))
	for k, mode := range slices.Backward(s.land.Modes) {
		masses[k] += mode.Mass
		if mode.Twin > 0 {
			shares[mode.Twin-1] += shares[k]
			masses[mode.Twin-1], masses[k] = masses[mode.Twin-1]+masses[k], 0
		}
	}
	var lines []string
	for k, mode := range s.land.Modes {
		if masses[k] >= leastMass && shares[k] == 0 {
			lines = append(lines, fmt.Sprintf("bayesq: these draws missed a mode with about %.0f%% of the posterior's mass, near %s.", 100*masses[k], s.locate(density, mode)))
		}
	}
	if lines == nil {
		return ""
	}
	return strings.Join(append(lines, "A plain chain stays in one mode. `bayesq mcmc sample` or bayesq.run visits each in proportion to its mass."), "\n")
}

// somePoints returns evenly spaced draws of all the chains.
func (s *search) somePoints(ctx context.Context, r *draws.Run, density *stan.Instance) (points []mcmc.Point) {
	const ofEachChain = 100
	columns, err := r.Parameters(ctx, s.model)
	row := make([]float64, len(columns))
	for i := 0; err == nil && i < r.Len(); i += max(1, r.Chains[0].Len/ofEachChain) {
		for j, column := range columns {
			row[j] = column[i]
		}
		p := mcmc.Point{Position: make([]float64, s.model.Dim()), Ints: make([]int, s.model.NumInts())}
		if density.Restore(p.Position, p.Ints, row) == nil {
			points = append(points, p)
		}
	}
	return points
}

// locate gives the first few parameters at the top of a mode.
func (s *search) locate(density *stan.Instance, mode mcmc.Mode) string {
	const most = 6
	columns := s.model.Columns()
	values := make([]float64, len(columns))
	_ = density.Constrain(values, mode.Position, mode.Ints) // the search has been there
	var named []string
	for i, c := range columns[:min(most, len(columns))] {
		if c.Block == stan.Parameters {
			named = append(named, fmt.Sprintf("%s = %.3g", c.Name, values[i]))
		}
	}
	return strings.Join(named, ", ")
}
