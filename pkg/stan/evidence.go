package stan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/bayesq/bayesq/internal/base/variate"
	"github.com/bayesq/bayesq/internal/stan/eval"
	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/pkg/mcmc"
)

// The streams of random numbers beside those of package mcmc.
const (
	restoreStream = -100 - iota
	priorStream
)

// Evidence estimates the marginal likelihood of the data. chains may be nil; else they are draws from the
// posterior, each beginning with the [Model.Columns] of the parameters. See [mcmc.EstimateEvidence] for them and opts.
//
// It is the integral of the density with all its constants, those of "~" too, over the integral of the prior
// alone. So the prior is the one that was sampled: as written, cut off by the declarations, and normalised as
// a whole. If it cannot be normalised the error wraps [ErrImproperPrior].
func (m *Model) Evidence(ctx context.Context, chains [][][]float64, opts mcmc.Options) (mcmc.Evidence, error) {
	if !m.hasJacobian || m.model != m.whole {
		return mcmc.Evidence{}, errors.New("there is no evidence for a model that was loaded with NoJacobian, PriorOnly or LeftOut")
	}
	logPrior, priorSE, err := m.logPriorMass(ctx, opts)
	if err != nil {
		return mcmc.Evidence{}, err
	}
	joint, err := m.withDensity(m.whole.WithConstants(), ctx.Done())
	if err != nil {
		return mcmc.Evidence{}, err
	}
	evidence, err := mcmc.EstimateEvidence(ctx, joint.NewInstanceUntil(ctx.Done()), m.restore(ctx, chains, opts.Seed), opts)
	if unsettled := new(mcmc.UnsettledError); errors.As(err, &unsettled) {
		err = fmt.Errorf("chains do not converge in %s, so the evidence is unknown", m.nameOf(unsettled.Coordinate))
	}
	evidence.Log, evidence.SE = evidence.Log-logPrior, math.Hypot(evidence.SE, priorSE)
	return evidence, err
}

// nameOf returns the name of one of the model's inputs.
func (m *Model) nameOf(input int) string {
	if input < m.Dim() {
		name, _, _ := m.whole.Describe(input)
		return name
	}
	return slices.DeleteFunc(m.Columns(), func(c Column) bool { return !c.Int })[input-m.Dim()].Name
}

// restore returns the points that gave the draws, or nil if one was lost, as by rounding to a bound.
func (m *Model) restore(ctx context.Context, chains [][][]float64, seed uint64) [][]mcmc.Point {
	restore, x := m.whole.NewRestorer(newRandom(seed, restoreStream), ctx.Done()), make([]float64, m.whole.Inputs())
	points := make([][]mcmc.Point, len(chains))
	for c, chain := range chains {
		for _, columns := range chain {
			if restore(x, columns) != nil {
				return nil
			}
			p := mcmc.Point{Position: make([]float64, m.Dim()), Ints: make([]int, m.NumInts())}
			splitInput(p.Position, p.Ints, x)
			points[c] = append(points[c], p)
		}
	}
	return points
}

func newRandom(seed uint64, stream int) *rand.Rand {
	source := new(rand.PCG)
	variate.Reseed(source, seed, stream)
	return rand.New(source)
}

// logPriorMass returns the log of the integral of the prior as written, and its standard error.
func (m *Model) logPriorMass(ctx context.Context, opts mcmc.Options) (logMass, se float64, err error) {
	const goodError = 0.02
	if err := m.requireProper(ctx.Done()); err != nil {
		return 0, 0, err
	}
	plan, err := m.priorPlan(ctx.Done())
	if err != nil {
		return 0, 0, err
	}
	if !slices.Contains(plan.Drawn, false) {
		logMass, se, err = weighPrior(ctx, plan, newRandom(opts.Seed, priorStream))
		if err != nil || se < goodError {
			return logMass, se, err
		}
	}
	return m.bridgePrior(ctx, opts)
}

// weighPrior integrates a prior by importance sampling from its plan. Mostly all weights are equal, and the result exact.
func weighPrior(ctx context.Context, plan *eval.PriorPlan, random *rand.Rand) (logMass, se float64, err error) {
	const fewest, usual, most, operations, smallError = 32, 2048, 1 << 17, 4e9, 0.005
	program, err := plan.TraceRest(graph.Limits{Cancel: ctx.Done()})
	if err != nil {
		return 0, 0, err
	}
	rest, sampler, x := program.NewMachineUntil(ctx.Done()), plan.NewSampler(ctx.Done()), make([]float64, len(plan.Drawn))
	affordable := max(fewest, min(most, operations/(1+plan.Cost()+program.Cost())))
	var logWeights []float64
	for n := min(usual, max(fewest, affordable/8)); ; n *= 2 {
		for len(logWeights) < n && ctx.Err() == nil {
			logWeight, err := sampler.Draw(x, random, true)
			if err == nil {
				var logRest float64
				logRest, err = rest.Forward(x)
				logWeight += logRest
			}
			if err != nil || math.IsNaN(logWeight) {
				logWeight = math.Inf(-1)
			}
			logWeights = append(logWeights, logWeight)
		}
		if ctx.Err() != nil {
			return 0, 0, ctx.Err()
		}
		top, weights := slices.Max(logWeights), make([]float64, n)
		for i, logWeight := range logWeights {
			weights[i] = math.Exp(logWeight - top)
		}
		mean, sd := stat.MeanStdDev(weights, nil)
		if se = stat.StdErr(sd, float64(n)) / mean; se < smallError || 2*n > affordable {
			return top + math.Log(mean), se, nil
		}
	}
}

// bridgePrior integrates a prior as it would any density. Only the chains can then tell if it is improper.
func (m *Model) bridgePrior(ctx context.Context, opts mcmc.Options) (logMass, se float64, err error) {
	prior, err := m.withDensity(m.whole.WithoutLikelihood(m.program.split()).WithConstants(), ctx.Done())
	if err != nil {
		return 0, 0, err
	}
	mass, err := mcmc.EstimateEvidence(ctx, prior.NewInstanceUntil(ctx.Done()), nil, opts)
	if ctx.Err() == nil {
		err = cmp.Or(m.requireModerateDraws(mass.Chains), err)
	}
	if unsettled := new(mcmc.UnsettledError); errors.As(err, &unsettled) {
		err = fmt.Errorf("%w on %s, it seems: chains on the prior alone do not settle; give it a built-in distribution, with a scale that is not vast",
			ErrImproperPrior, m.nameOf(unsettled.Coordinate))
	}
	return mass.Log, mass.SE, err
}

// requireModerateDraws looks for a parameter that goes as far as arithmetic can. Under a prior such as 1/x
// only overflow stops it, and the chains may converge to that.
func (m *Model) requireModerateDraws(chains [][]mcmc.Point) error {
	const far = 30
	points := slices.Concat(chains...)
	values := make([]float64, len(points))
	for i := 0; len(points) > 0 && i < m.Dim(); i++ {
		for j, p := range points {
			values[j] = p.Position[i]
		}
		slices.Sort(values)
		_, _, logarithmic := m.whole.Describe(i)
		if logarithmic && max(-mcmc.Quantile(values, 0.01), mcmc.Quantile(values, 0.99)) > far {
			return &mcmc.UnsettledError{Coordinate: i}
		}
	}
	return nil
}
