package mcmc

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"math/rand/v2"
)

const checkpointVersion = 1

// checkpoint is the stored form of a chain. Its field names, and those of the types within, are the format.
type checkpoint struct {
	Version     int
	Random      *rand.PCG
	Position    []float64
	Ints        []int
	Centring    Centring
	Funnels     []funnel
	Metric      metric
	StepSize    float64
	Warmup      *warmup
	Draws       int
	Evaluations int64
}

// MarshalBinary returns the chain's whole state, for [Resume].
func (c *Chain) MarshalBinary() ([]byte, error) {
	var out bytes.Buffer
	err := gob.NewEncoder(&out).Encode(checkpoint{
		Version: checkpointVersion, Random: &c.rng.PCG, Position: c.at.q, Ints: c.ints, Centring: c.centring, Funnels: c.funnels,
		Metric: c.metric, StepSize: c.stepSize, Warmup: c.warmup, Draws: c.draws, Evaluations: c.evaluations,
	})
	return out.Bytes(), err
}

// Resume restores a chain, given the density and options that it had.
// It goes on, bit for bit, as if it had never stopped.
func Resume(d Density, opts Options, state []byte) (*Chain, error) {
	c, err := allocateChain(d, opts)
	if err != nil {
		return nil, err
	}
	saved := checkpoint{Random: &c.rng.PCG}
	if err := gob.NewDecoder(bytes.NewReader(state)).Decode(&saved); err != nil {
		return nil, fmt.Errorf("mcmc: damaged checkpoint: %w", err)
	}
	if saved.Version != checkpointVersion {
		return nil, fmt.Errorf("mcmc: the checkpoint has format %d, but this release reads format %d", saved.Version, checkpointVersion)
	}
	dim, m := d.Dim(), saved.Metric
	if len(saved.Position) != dim || len(saved.Ints) != len(c.ints) || len(m.Scale) != dim || len(m.Basis) != dim*len(m.Stretch) {
		return nil, errors.New("mcmc: the checkpoint is of a density with other dimensions")
	}
	copy(c.at.q, saved.Position)
	copy(c.ints, saved.Ints)
	c.setFunnels(saved.Funnels)
	h, hierarchical := d.(Hierarchical)
	misfits := func(centring Centring) bool { return centring != nil && (!hierarchical || !centring.fits(h.Effects())) }
	if misfits(saved.Centring) || saved.Warmup != nil && misfits(saved.Warmup.Fitted) {
		return nil, errors.New("mcmc: the checkpoint is of a density with other effects")
	}
	if saved.Centring != nil {
		c.setCentring(h, saved.Centring.completed(make(Centring, len(h.Effects()))))
	}
	if saved.Warmup != nil && saved.Warmup.Fitted != nil {
		saved.Warmup.Fitted = saved.Warmup.Fitted.completed(NonCentred(h))
	}
	if err := c.checkPosition(); err != nil {
		return nil, fmt.Errorf("mcmc: cannot resume at the checkpoint's position: %w", err)
	}
	c.metric = newMetric(m.Scale, m.Basis, m.Stretch)
	c.stepSize, c.warmup, c.draws, c.evaluations = saved.StepSize, saved.Warmup, saved.Draws, saved.Evaluations
	return c, nil
}
