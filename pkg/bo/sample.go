package bo

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/vec"
	"github.com/bayesq/bayesq/pkg/mcmc"
)

// The chain over hyperparameters starts at their mode, so a short one will do.
const (
	hyperWarmup   = 40
	hyperDraws    = 8
	hyperThinning = 3
	hyperMaxDepth = 4
)

// hyperDensity is the evidence as a density on unbounded coordinates, which a logistic function maps
// between each hyperparameter's bounds. The bend stays at its mode: acquisitions can only be averaged
// on a common scale.
type hyperDensity struct {
	evidence *evidence
	at, grad hyper
}

var errIndefinite = errors.New("the covariance is not positive definite")

func (d *hyperDensity) Dim() int { return len(d.at) - 1 } // the bend comes last

func (d *hyperDensity) moveTo(q []float64) {
	for i, v := range q {
		p := d.evidence.priors[i]
		d.at[i] = p.low + (p.high-p.low)*vec.InvLogit(v)
	}
}

func (d *hyperDensity) LogProb(grad, q []float64) (float64, error) {
	d.moveTo(q)
	value := d.evidence.logDensity(d.grad, d.at)
	if !isFinite(value) {
		return 0, errIndefinite
	}
	for i, v := range q {
		p, share := d.evidence.priors[i], vec.InvLogit(v)
		value += math.Log(share * (1 - share))
		if grad != nil {
			grad[i] = d.grad[i]*(p.high-p.low)*share*(1-share) + 1 - 2*share
		}
	}
	return value, nil
}

// sample draws hyperparameters from their posterior by NUTS.
func (ev *evidence) sample(mode hyper, seed uint64) ([]hyper, error) {
	density := &hyperDensity{evidence: ev, at: slices.Clone(mode), grad: make(hyper, len(mode))}
	start := make([]float64, density.Dim())
	for i := range start {
		share := min(max((mode[i]-ev.priors[i].low)/(ev.priors[i].high-ev.priors[i].low), 0.02), 0.98)
		start[i] = math.Log(share / (1 - share))
	}
	options := mcmc.Options{Seed: seed, Init: start, Metric: mcmc.Diag, Warmup: hyperWarmup, MaxDepth: hyperMaxDepth}
	draws, err := mcmc.Sample(density, options, hyperDraws*hyperThinning)
	if err != nil {
		return nil, fmt.Errorf("sampling the hyperparameters: %w", err)
	}
	var hypers []hyper
	for i := hyperThinning - 1; i < len(draws); i += hyperThinning {
		density.moveTo(draws[i])
		hypers = append(hypers, slices.Clone(density.at))
	}
	return hypers, nil
}
