package draws

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/base/jsonfloat"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
	"github.com/bayesq/bayesq/internal/vec"
	"github.com/bayesq/bayesq/pkg/mcmc"
)

// Diagnosis is the verdict on a set of draws, in numbers and in words.
type Diagnosis struct {
	// Failures say why the draws cannot be called converged, and what to try. Warnings leave that verdict standing.
	Failures, Warnings []string
	// Over the parameters that vary; NaN if none does.
	MaxRHat, MinESSBulk, MinESSTail float64
	Divergences                     int
	Restarts                        []sampling.Restart
	AcceptanceRate                  float64
	Chains                          []ChainHealth
	Modes                           []sampling.Mode
	Tempered, PriorOnly             bool
	Approximation                   *sampling.Approximation
}

// ChainHealth is how the sampler fared in one chain. What its columns do not tell is NaN or 0.
type ChainHealth struct {
	Chain
	Divergences, MaxDepthHits       int
	AcceptanceRate, StepSize, EBFMI float64
}

// Diagnose judges the draws, given the rows of all the parameters and of any other columns.
func (s *Set) Diagnose(ctx context.Context, rows []Row, criteria Criteria) (*Diagnosis, error) {
	if s.Approximation != nil {
		return s.diagnoseApproximation(ctx, rows)
	}
	var parameters, others []Row
	for _, row := range rows {
		if row.Role == Parameter {
			parameters = append(parameters, row)
		} else {
			others = append(others, row)
		}
	}
	d := &Diagnosis{PriorOnly: s.PriorOnly, MaxRHat: math.NaN(), MinESSBulk: math.NaN(), MinESSTail: math.NaN(), Restarts: s.restarts}
	for i, row := range filter(parameters, func(r Row) bool { return !r.Constant }) {
		if i == 0 {
			d.MaxRHat, d.MinESSBulk, d.MinESSTail = row.RHat, row.ESSBulk, row.ESSTail
		}
		d.MaxRHat, d.MinESSBulk, d.MinESSTail = max(d.MaxRHat, row.RHat), min(d.MinESSBulk, row.ESSBulk), min(d.MinESSTail, row.ESSTail)
	}
	var err error
	if d.Failures, err = s.explainFailures(ctx, parameters, criteria); err != nil {
		return nil, err
	}
	if d.Chains, err = s.health(ctx); err != nil {
		return nil, err
	}
	// Without the program, or far from zero, a parameter that is stuck looks like one that cannot vary.
	stuck := func(c ChainHealth) bool { return c.StepSize > 0 && c.AcceptanceRate < 1e-3 }
	if d.Failures == nil && math.IsNaN(d.MaxRHat) && len(parameters) > 0 && slices.ContainsFunc(d.Chains, stuck) {
		d.Failures = []string{fmt.Sprintf("Nothing moved in %s. Try other initial values, or a smaller step size.", chainsWhere(d.Chains, stuck))}
	}
	for _, chain := range d.Chains {
		d.Divergences += chain.Divergences
		d.AcceptanceRate += chain.AcceptanceRate * float64(chain.Len) / float64(s.Len())
	}
	d.Failures = append(s.divergenceFailure(d.Chains, parameters), d.Failures...)
	d.Warnings = slices.Concat(s.depthWarning(d.Chains), energyWarning(d.Chains), outputWarnings(others))
	return d, s.diagnoseModes(ctx, d, parameters, criteria)
}

// Result returns the part of a run's result that its draws alone tell.
func (d *Diagnosis) Result() sampling.Result {
	result := sampling.Result{
		Converged: len(d.Failures) == 0 && d.Approximation == nil, Approximation: d.Approximation,
		Failures: d.Failures, Draws: d.Chains[0].Len, Modes: d.Modes, Tempered: d.Tempered, PriorOnly: d.PriorOnly,
		MaxRHat: jsonfloat.Float(d.MaxRHat), MinESSBulk: jsonfloat.Float(d.MinESSBulk), MinESSTail: jsonfloat.Float(d.MinESSTail),
		Divergences: d.Divergences, Restarts: d.Restarts, AcceptanceRate: jsonfloat.Float(d.AcceptanceRate),
	}
	for _, c := range d.Chains {
		result.Chains = append(result.Chains, sampling.ChainResult{
			Chain: c.ID, StepSize: jsonfloat.Float(c.StepSize), AcceptanceRate: jsonfloat.Float(c.AcceptanceRate),
			Divergences: c.Divergences, MaxDepthHits: c.MaxDepthHits, EBFMI: jsonfloat.Float(c.EBFMI),
		})
	}
	return result
}

// Headline gives the verdict in a sentence. The result's Failures say the rest.
func Headline(r sampling.Result) string {
	if r.Approximation != nil {
		return r.Approximation.Headline(len(r.Chains) * r.Draws)
	}
	size := fmt.Sprintf("%d × %d draws", len(r.Chains), r.Draws)
	if r.PriorOnly {
		size += " of the prior alone"
	}
	figures := fmt.Sprintf("the largest R-hat is %s, and the smallest ESS %.0f in the bulk and %.0f in the tails", FormatRHat(float64(r.MaxRHat)), r.MinESSBulk, r.MinESSTail)
	switch undefined := math.IsNaN(float64(r.MaxRHat)); {
	case undefined && r.Converged:
		return fmt.Sprintf("Done: %s. No parameter varies, so there is no convergence to check.", size)
	case undefined:
		return fmt.Sprintf("Not converged after %s.", size)
	case !r.Converged && r.Divergences > strayDivergences(len(r.Chains)*r.Draws, len(r.Restarts)):
		return fmt.Sprintf("Not converged after %s, of which %d diverged: %s.", size, r.Divergences, figures)
	case !r.Converged:
		return fmt.Sprintf("Not converged after %s: %s.", size, figures)
	case r.Divergences > 0:
		return fmt.Sprintf("Converged in %s, of which a stray %d diverged: %s.", size, r.Divergences, figures)
	}
	return fmt.Sprintf("Converged in %s: %s.", size, figures)
}

func (s *Set) health(ctx context.Context) ([]ChainHealth, error) {
	chains := make([]ChainHealth, len(s.Chains))
	for i, chain := range s.Chains {
		chains[i] = ChainHealth{Chain: chain, AcceptanceRate: math.NaN(), StepSize: math.NaN(), EBFMI: math.NaN()}
	}
	mean := func(values []float64) float64 { return vec.Sum(values) / float64(len(values)) }
	sampler := s.Where(func(c Column) bool { return c.Role == Sampler })
	columns, err := s.Read(ctx, sampler...)
	for j, column := range columns {
		for i, values := range s.ByChain(column) {
			switch chain := &chains[i]; s.Columns[sampler[j]].Name {
			case Accept:
				chain.AcceptanceRate = mean(values)
			case StepSize:
				chain.StepSize = mean(values)
			case Divergent:
				chain.Divergences = int(vec.Sum(values))
			case Energy:
				chain.EBFMI = mcmc.EBFMI(values)
			case TreeDepth:
				chain.MaxDepthHits = len(filter(values, func(depth float64) bool { return s.MaxDepth > 0 && depth >= float64(s.MaxDepth) }))
			}
		}
	}
	return chains, err
}

// SamplerWarnings returns what a Diagnosis can say without a summary, and so at little cost.
func (s *Set) SamplerWarnings(ctx context.Context) ([]string, error) {
	chains, err := s.health(ctx)
	return slices.Concat(s.divergenceFailure(chains, nil), s.depthWarning(chains), energyWarning(chains)), err
}

func (s *Set) depthWarning(chains []ChainHealth) []string {
	hits := 0
	for _, chain := range chains {
		hits += chain.MaxDepthHits
	}
	if hits == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%d of %d draws reached the tree depth of %d, in %s. That costs time, not accuracy. "+
		"Try metric: dense or max_depth: %d, or look for parameters that the data cannot tell apart.",
		hits, s.Len(), s.MaxDepth, chainsWhere(chains, func(c ChainHealth) bool { return c.MaxDepthHits > 0 }), s.MaxDepth+2)}
}

// LeastEBFMI is the E-BFMI below which a chain may not reach the tails (Betancourt 2016).
const LeastEBFMI = 0.3

func energyWarning(chains []ChainHealth) []string {
	const least = LeastEBFMI
	low := func(c ChainHealth) bool { return c.EBFMI < least }
	lowest := least
	for _, chain := range filter(chains, low) {
		lowest = min(lowest, chain.EBFMI)
	}
	if lowest == least {
		return nil
	}
	return []string{fmt.Sprintf("E-BFMI is below %v in %s (down to %.2f), so the tails may be under-explored. "+
		"Heavy tails and funnels cause this: try a non-centred form, or priors with lighter tails.", least, chainsWhere(chains, low), lowest)}
}

func outputWarnings(outputs []Row) (warnings []string) {
	if undefined := filter(outputs, hasNaN); len(undefined) > 0 {
		warnings = append(warnings, fmt.Sprintf("Some draws of %s are NaN, so there is no summary.", nameRows(undefined, nil)))
	}
	if poor := filter(outputs, func(r Row) bool { return r.Verdict == Failed && !math.IsNaN(r.RHat) }); len(poor) > 0 {
		warnings = append(warnings, fmt.Sprintf("Among the other outputs, R-hat or ESS falls short for %s. Take more draws before relying on those.", nameRows(poor, nil)))
	}
	return warnings
}

func hasNaN(r Row) bool { return math.IsNaN(r.Quantiles[1]) }

func filter[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
