// Package bayes answers the Bayesian questions that need no sampler: updates
// over a few hypotheses ([Belief]), conjugate models ([Conjugate]), probability
// tables ([Table]) and naive Bayes ([Counts] and [Classifier]).
package bayes

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// priorTolerance lets 0.333333 stand for a third, but not 0.33.
const priorTolerance = 1e-5

// A Belief is a probability for each of several exclusive hypotheses. It is
// kept in log space, so no run of evidence underflows it.
type Belief struct {
	names    []string
	logJoint []float64 // log of the first prior times every likelihood so far
}

// A Step is one application of Bayes' rule, with an entry per hypothesis.
type Step struct {
	Prior, Likelihood, Posterior []float64
	// Joint is the probability of the hypothesis and of all evidence so far.
	Joint []float64
	// Evidence is the probability of this piece of evidence, given the earlier ones.
	Evidence, LogEvidence float64
}

// NewBelief returns the belief that hypothesis names[i] has probability prior[i].
func NewBelief(names []string, prior []float64) (*Belief, error) {
	if len(names) < 2 || len(prior) != len(names) {
		return nil, fmt.Errorf("need two or more hypotheses with a prior each, got %d with %d priors", len(names), len(prior))
	}
	b, sum := &Belief{names: slices.Clone(names)}, floats.Sum(prior)
	for i, p := range prior {
		if !(p >= 0 && p <= 1) {
			return nil, fmt.Errorf("the prior of %q is %v, but a probability lies between 0 and 1", names[i], p)
		}
		b.logJoint = append(b.logJoint, math.Log(p/sum))
	}
	if math.Abs(sum-1) > priorTolerance {
		return nil, fmt.Errorf("the priors sum to %.6g, not 1; is a hypothesis missing?", sum)
	}
	return b, nil
}

// Update takes in evidence whose probability, or density, under hypothesis i is
// likelihood[i]. After an error the belief is unchanged.
func (b *Belief) Update(likelihood []float64) (Step, error) {
	if len(likelihood) != len(b.names) {
		return Step{}, fmt.Errorf("got %d likelihoods for %d hypotheses", len(likelihood), len(b.names))
	}
	next := slices.Clone(b.logJoint)
	for i, l := range likelihood {
		if !nonNegative(l) {
			return Step{}, fmt.Errorf("the likelihood of %q is %v, but must be a finite number, 0 or more", b.names[i], l)
		}
		next[i] += math.Log(l)
	}
	before, after := floats.LogSumExp(b.logJoint), floats.LogSumExp(next)
	if math.IsInf(after, -1) {
		return Step{}, errors.New("the evidence is impossible under every hypothesis that is still possible; is a hypothesis missing?")
	}
	step := Step{
		Prior: exps(b.logJoint, before), Likelihood: slices.Clone(likelihood),
		Joint: exps(next, 0), Posterior: exps(next, after),
		Evidence: math.Exp(after - before), LogEvidence: after - before,
	}
	b.logJoint = next
	return step, nil
}

// exps returns exp(x - shift) for each x.
func exps(logs []float64, shift float64) []float64 {
	values := make([]float64, len(logs))
	for i, x := range logs {
		values[i] = math.Exp(x - shift)
	}
	return values
}

func nonNegative(x float64) bool { return x >= 0 && !math.IsInf(x, 1) }
func positive(x float64) bool    { return x > 0 && !math.IsInf(x, 1) }
func finite(x float64) bool      { return nonNegative(math.Abs(x)) }
func whole(x float64) bool       { return nonNegative(x) && x == math.Trunc(x) }
