package crossval

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/mcmc"
	"github.com/bayesq/bayesq/internal/mcmc/fitted"
	sampler "github.com/bayesq/bayesq/pkg/mcmc"
)

// heldOut is the observations that one refit leaves out.
type heldOut struct {
	// Points are their places among all, and Offsets what log_lik adds to the log density of each.
	Points  []int     `json:"points"`
	Offsets []float64 `json:"offsets"`
	// Whole, if set, is the log likelihood of the only one in each chain of the fit to all the data.
	Whole [][]float64 `json:"whole,omitempty"`
}

// A prediction is how well a refit predicts what it left out.
type prediction struct {
	Points []int     `json:"points"`
	ELPD   []float64 `json:"elpd"`
	MCSE   []float64 `json:"mcse"`
	// SumMCSE is the error of the sum, whose terms come from the same draws.
	SumMCSE float64 `json:"sum_mcse"`
}

func predict(ctx context.Context, fit *mcmc.Fit, in mcmc.Input, held heldOut) (prediction, error) {
	p := prediction{Points: held.Points}
	f, err := fitted.FromRun(ctx, fit.Run)
	if err != nil {
		return p, err
	}
	influence := fit.ByChain(make([]float64, fit.Len()))
	err = f.EachLogLikelihood(ctx, in.Source.LeftOut.Variable, in.Source.LeftOut.Elements, func(i int, chains [][]float64) {
		var elpd, mcse float64
		if held.Whole != nil {
			elpd, mcse = bridge(chains, held.Whole)
		} else {
			elpd, mcse = logMeanExp(chains, influence)
		}
		p.ELPD, p.MCSE = append(p.ELPD, elpd+held.Offsets[i]), append(p.MCSE, mcse)
	})
	if err != nil {
		return p, err
	}
	if slices.ContainsFunc(slices.Concat(p.ELPD, p.MCSE), func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) }) {
		return p, badinput.Wrap(errors.New("an observation that it left out is impossible in every draw"))
	}
	p.SumMCSE = p.MCSE[0]
	if len(p.MCSE) > 1 {
		_, p.SumMCSE = meanAndError(influence)
	}
	return p, nil
}

// meanAndError returns the mean of some chains, with its Monte Carlo standard error.
func meanAndError(chains [][]float64) (mean, mcse float64) {
	s := new(sampler.Summarizer).Summarize(chains)
	if s.Constant {
		return s.Mean, 0
	}
	return s.Mean, s.MCSE
}

func mapChains(chains [][]float64, f func(float64) float64) [][]float64 {
	mapped := make([][]float64, len(chains))
	for c, chain := range chains {
		mapped[c] = make([]float64, len(chain))
		for i, x := range chain {
			mapped[c][i] = f(x)
		}
	}
	return mapped
}

// logMeanExp averages an observation's likelihood over the draws, and adds each draw's part in the log of that to influence.
func logMeanExp(logLik, influence [][]float64) (elpd, mcse float64) {
	top := slices.Max(slices.Concat(logLik...))
	weights := mapChains(logLik, func(l float64) float64 { return math.Exp(l - top) })
	mean, mcse := meanAndError(weights)
	for c, chain := range weights {
		for i, weight := range chain {
			influence[c][i] += weight / mean
		}
	}
	return top + math.Log(mean), mcse / mean
}

// bridge estimates an observation's predictive density from its log likelihood in the fit without it and in the
// fit with it. That density is the ratio of the two posteriors' normalising constants, which Bennett's (1976) bridge
// finds as the r at which mean σ(l - log r) without equals mean σ(log r - l) with. The observations that need
// a refit lie so far out that a plain average over the draws without them would rest on a few.
func bridge(without, with [][]float64) (elpd, mcse float64) {
	const halvings = 50
	logistic := func(x float64) float64 { return 1 / (1 + math.Exp(-x)) }
	mean := func(chains [][]float64, sign, logRatio float64) (sum float64) {
		for _, chain := range chains {
			for _, l := range chain {
				sum += logistic(sign*(l-logRatio)) / float64(len(chain)*len(chains))
			}
		}
		return sum
	}
	finite := slices.DeleteFunc(slices.Concat(slices.Concat(without...), slices.Concat(with...)), func(l float64) bool { return math.IsInf(l, 0) })
	const beyond = 30 // the ratio is below every likelihood if the observation is mostly impossible
	low, high := slices.Min(finite)-beyond, slices.Max(finite)+1
	for range halvings {
		if elpd = (low + high) / 2; mean(without, 1, elpd) > mean(with, -1, elpd) {
			low = elpd
		} else {
			high = elpd
		}
	}
	a, aError := meanAndError(mapChains(without, func(l float64) float64 { return logistic(l - elpd) }))
	b, bError := meanAndError(mapChains(with, func(l float64) float64 { return logistic(elpd - l) }))
	return elpd, math.Hypot(aError/a, bError/b)
}
