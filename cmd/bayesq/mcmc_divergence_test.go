package main

import "testing"

const schools = "../../configs/eight-schools.json"

func TestAFunnelIsCuredByDefault(t *testing.T) {
	f := newFit(t)
	f.sample(0, "centred", "--data", schools)
	// By quadrature, as in TestEightSchoolsMatchesQuadrature.
	f.posterior("tau", 3.598, 3.220)
	if r := f.result(); r.Restarts != nil || len(r.Warnings) > 0 {
		t.Errorf("%+v", r)
	}
}

func TestDivergencesThatRemainFailTheRunAndAreLocated(t *testing.T) {
	f := newFit(t)
	// A given step size leaves the funnel as it is written, and nothing to try again.
	stderr := f.sample(3, "centred", "--data", schools, "--step-size", "0.7", "--draws", "4000", "--max-rhat", "9", "--min-ess", "0")
	wantPrinted(t, stderr, "draws diverged", "gather where tau is small")
	if r := f.result(); r.Converged || r.Restarts != nil {
		t.Errorf("%+v", r)
	}
}

func TestChainsThatDivergeStartAgain(t *testing.T) {
	// The logarithm of a gamma variate of shape 0.2: its left tail is long, and its right a steep wall.
	const model = `parameters { real x; } model { target += 0.2 * x - exp(x); }`
	args := []string{"--sampler", "nuts", "--target-accept", "0.3", "--draws"}
	once, twice := newFit(t), newFit(t)
	wantPrinted(t, once.sample(0, model, append(args, "4000")...), "draws diverged; starting again")
	once.posterior("x", -5.2890, 5.1252) // the digamma of 0.2, and the root of its trigamma
	if r := once.result(); len(r.Restarts) == 0 || r.Restarts[0].Divergences < 8 || r.Divergences > 1 {
		t.Errorf("%+v", r)
	}
	twice.sample(3, model, append(args, "50")...)
	twice.sample(0, model, append(args, "4000")...)
	once.sameDraws(twice)
}

func TestAMissingBoundIsNoDivergence(t *testing.T) {
	f := newFit(t)
	wantPrinted(t, f.sample(0, `parameters { real x; } model { x ~ gamma(1, 1); }`, "--sampler", "nuts", "--draws", "8000"), "If a parameter lacks a bound")
	f.posterior("x", 1, 1)
	if r := f.result(); r.Divergences > 0 || r.Restarts != nil {
		t.Errorf("%+v", r)
	}
}
