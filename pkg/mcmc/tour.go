package mcmc

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/bayesq/bayesq/internal/base/variate"
	"github.com/bayesq/bayesq/internal/vec"
)

// A Tour is a Markov chain that visits every mode of a [Landscape] in proportion to its mass. Over a
// Tempered one it is a whole ladder of parallel tempering, and otherwise a [Chain] that starts in the
// one mode; among relabellings it gives each draw a labelling at random. Tours with different
// Options.Chain are independent. It is used as a Chain is.
type Tour struct {
	land    *Landscape
	terrain *terrain
	opts    Options
	// Just one of these is set.
	chain  *Chain
	ladder *ladder

	// The latest draw.
	q    []float64
	z    []int
	mode int
}

// NewTour starts a tour of the Landscape of d. Tempering moves by NUTS, whatever the Sampler.
func NewTour(d Density, land *Landscape, opts Options) (*Tour, error) {
	t, err := allocateTour(d, land, opts)
	switch {
	case err != nil:
	case t.ladder != nil:
		variate.Reseed(&t.ladder.kernel.rng.PCG, opts.Seed, ladderStream, opts.Chain)
		err = t.ladder.start()
	default:
		t.chain, err = NewChain(d, t.startInMode())
	}
	if err != nil {
		return nil, err
	}
	t.present()
	return t, nil
}

func allocateTour(d Density, land *Landscape, opts Options) (*Tour, error) {
	t := &Tour{land: land, terrain: newTerrain(d), opts: opts}
	if !land.fits(t.terrain) {
		return nil, errors.New("mcmc: the landscape is of another density")
	}
	t.terrain.labels = land.Labels
	if !land.Tempered {
		return t, nil
	}
	opts, err := opts.resolve(d.Dim())
	if err == nil {
		t.ladder, err = newLadder(t.terrain, land, opts)
	}
	return t, err
}

// startInMode returns the options of a chain that starts at a draw from a mode's patch. Chains
// then start apart, as R-hat needs. A draw is pulled in while it lies far lower than that of a normal density would.
func (t *Tour) startInMode() Options {
	opts := t.opts
	if len(t.land.Modes) == 0 || t.land.Plain || opts.Init != nil || len(opts.InitInts) > 0 {
		return opts
	}
	var rng random
	variate.Reseed(&rng.PCG, opts.Seed, ladderStream, opts.Chain)
	mode := t.land.Modes[max(opts.Chain-1, 0)%len(t.land.Modes)]
	p := t.terrain.placePatch(mode.Patch)
	top, q, grad := p.terrain.fold(mode.Position), make([]float64, len(mode.Position)), make([]float64, len(mode.Position))
	p.draw(q, slices.Clone(mode.Ints), &rng)
	p.terrain.SetInts(mode.Ints)
	floor := p.terrain.height(nil, top) - float64(10+2*len(q))
	const mostTries = 30
	for range mostTries {
		if p.terrain.height(grad, q) > floor {
			own, _ := p.terrain.unfold(q)
			opts.Init, opts.InitInts = slices.Clone(own), intsByIndex(mode.Ints)
			break
		}
		vec.Add(q, q, top)
		vec.MulScalar(q, q, 0.5)
	}
	return opts
}

// Step runs one iteration. Under tempering its Stats are those of the move on the density itself.
func (t *Tour) Step() (stats Stats, err error) {
	if t.chain != nil {
		stats, err = t.chain.Step()
		t.present()
		return stats, err
	}
	stats = t.ladder.step()
	stats.LogProb = t.ladder.Top.Height
	t.present()
	if !vec.Within(t.q, -farthest, farthest) {
		return stats, ErrImproper
	}
	return stats, fatal(t.terrain.own)
}

// present sets the latest draw.
func (t *Tour) present() {
	if t.chain != nil {
		t.q, t.z = t.chain.Position(), t.chain.Ints()
	} else {
		t.q, t.z, t.mode = t.ladder.Top.Q, t.ladder.Top.Z, t.ladder.mode()
	}
	if len(t.land.Labels) > 0 && t.Draws() > 0 {
		var rng random
		variate.Reseed(&rng.PCG, t.opts.Seed, labelStream, t.opts.Chain, t.Draws())
		t.q, t.z = slices.Clone(t.q), slices.Clone(t.z)
		t.land.Labels.shuffle(t.terrain.own.(Labelled), t.q, t.z, &rng)
	}
}

// Position returns the continuous parameters. The slice is the tour's own, until the next Step.
func (t *Tour) Position() []float64 { return t.q }

// Ints returns the integer parameters. The slice is the tour's own, until the next Step.
func (t *Tour) Ints() []int { return t.z }

// Mode returns the index among the Landscape's Modes of the one that the latest draw is in, or -1 if it
// is in none of them. Without tempering it is 0.
func (t *Tour) Mode() int { return t.mode }

// Labelling returns the number of the latest draw's labelling, from 0 for the standard one. It suits up to 20 labels.
func (t *Tour) Labelling() int { return t.land.Labels.order(t.q) }

// WarmingUp reports whether the next Step belongs to warm-up.
func (t *Tour) WarmingUp() bool {
	if t.chain != nil {
		return t.chain.WarmingUp()
	}
	return t.WarmupLeft() > 0
}

// WarmupLeft returns how many iterations of warm-up remain, at the least.
func (t *Tour) WarmupLeft() int {
	if t.chain != nil {
		return t.chain.WarmupLeft()
	}
	return max(0, t.ladder.warmupScans()-t.ladder.Scans)
}

// Draws returns the number of iterations since warm-up ended.
func (t *Tour) Draws() int {
	if t.chain != nil {
		return t.chain.Draws()
	}
	return max(0, t.ladder.Scans-t.ladder.warmupScans())
}

// Evaluations counts the calls of LogProb, warm-up included.
func (t *Tour) Evaluations() int64 {
	if t.chain != nil {
		return t.chain.Evaluations()
	}
	return t.terrain.evaluations
}

// Chain returns the plain chain that the tour is, or nil if it tempers.
func (t *Tour) Chain() *Chain { return t.chain }

const ladderVersion = 1

// ladderCheckpoint is the stored form of a tour that tempers. One that does not is stored as its chain.
type ladderCheckpoint struct {
	Version     int
	Random      *rand.PCG
	State       ladderState
	Evaluations int64
}

// MarshalBinary returns the tour's whole state, for [ResumeTour].
func (t *Tour) MarshalBinary() ([]byte, error) {
	if t.chain != nil {
		return t.chain.MarshalBinary()
	}
	var out bytes.Buffer
	err := gob.NewEncoder(&out).Encode(ladderCheckpoint{ladderVersion, &t.ladder.kernel.rng.PCG, t.ladder.ladderState, t.terrain.evaluations})
	return out.Bytes(), err
}

// ResumeTour restores a tour, given the density, landscape and options that it had.
// It goes on, bit for bit, as if it had never stopped.
func ResumeTour(d Density, land *Landscape, opts Options, state []byte) (*Tour, error) {
	t, err := allocateTour(d, land, opts)
	switch {
	case err != nil:
	case t.ladder != nil:
		err = t.ladder.restore(state)
	default:
		t.chain, err = Resume(d, opts, state)
	}
	if err != nil {
		return nil, err
	}
	t.present()
	return t, nil
}

func (l *ladder) restore(state []byte) error {
	saved := ladderCheckpoint{Random: &l.kernel.rng.PCG}
	if err := gob.NewDecoder(bytes.NewReader(state)).Decode(&saved); err != nil {
		return fmt.Errorf("mcmc: damaged checkpoint: %w", err)
	}
	if saved.Version != ladderVersion {
		return fmt.Errorf("mcmc: the checkpoint has format %d, but this release reads format %d", saved.Version, ladderVersion)
	}
	l.ladderState, l.evaluations = saved.State, saved.Evaluations
	misfit := func(r rung) bool { return len(r.Q) != l.Dim() || len(r.Z) != l.NumInts() }
	if l.FarEvery < 1 || slices.ContainsFunc(slices.Concat(l.Near.Rungs, l.Far.Rungs, []rung{l.Top}), misfit) {
		return errors.New("mcmc: the checkpoint is not of tempering on this density")
	}
	return nil
}

// SampleModes is [Sample] for a density that may have several modes. It finds them, and tours them.
func SampleModes(ctx context.Context, d Density, opts Options, n int) ([][]float64, error) {
	land, err := FindModes(ctx, d, opts, false)
	if err == nil && len(land.Modes) > 1 && !land.Tempered {
		// A single chain has no R-hat to warn of the other modes.
		land, err = FindModes(ctx, d, opts, true)
	}
	if err != nil {
		return nil, err
	}
	t, err := NewTour(d, land, opts)
	if err != nil {
		return nil, err
	}
	draws := make([][]float64, 0, max(n, 0))
	for len(draws) < n {
		_, err := t.Step()
		if err = errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		if t.Draws() > 0 {
			draws = append(draws, slices.Clone(t.Position()))
		}
	}
	return draws, nil
}
