package draws

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/bayesq/bayesq/pkg/mcmc"
)

// explainFailures says why each parameter that failed did so.
func (s *Set) explainFailures(ctx context.Context, parameters []Row, criteria Criteria) (failures []string, err error) {
	var frozen, undefined, unmixed, scarce []Row
	for _, row := range filter(parameters, func(r Row) bool { return r.Verdict == Failed }) {
		switch {
		case row.Constant:
			frozen = append(frozen, row)
		case hasNaN(row):
			undefined = append(undefined, row)
		case math.IsNaN(row.RHat):
			return []string{"There are too few draws to judge convergence. Raise draws."}, nil
		case row.RHat > criteria.MaxRHat:
			unmixed = append(unmixed, row)
		default:
			scarce = append(scarce, row)
		}
	}
	if len(frozen) > 0 {
		failures = append(failures, fmt.Sprintf("%s never moved. Try other initial values, or a smaller step_size if you gave one.", nameRows(frozen, nil)))
	}
	if len(undefined) > 0 {
		failures = append(failures, fmt.Sprintf("Some draws of %s are NaN.", nameRows(undefined, nil)))
	}
	if len(unmixed) > 0 {
		slices.SortStableFunc(unmixed, func(a, b Row) int { return cmp.Compare(b.RHat, a.RHat) })
		values, err := s.Read(ctx, unmixed[0].index)
		if err != nil {
			return nil, err
		}
		logProbs, err := s.Named(ctx, LogProb)
		if err != nil {
			return nil, err
		}
		failures = append(failures, fmt.Sprintf("R-hat is above %v for %s. %s", criteria.MaxRHat,
			nameRows(unmixed, func(r Row) string { return FormatRHat(r.RHat) }), s.explainDisagreement(unmixed[0], values[0]))+s.explainLowChains(logProbs))
	}
	if len(scarce) > 0 {
		failures = append(failures, s.explainScarcity(scarce, criteria))
	}
	return failures, nil
}

func (s *Set) explainScarcity(rows []Row, criteria Criteria) string {
	least := func(r Row) float64 { return min(r.ESSBulk, r.ESSTail) }
	slices.SortStableFunc(rows, func(a, b Row) int { return cmp.Compare(least(a), least(b)) })
	figure := func(r Row) string {
		if r.ESSTail < r.ESSBulk {
			return fmt.Sprintf("tail %.0f", math.Floor(r.ESSTail))
		}
		return fmt.Sprintf("bulk %.0f", math.Floor(r.ESSBulk))
	}
	return fmt.Sprintf("The effective sample size is below %v for %s. About %.1f times as many draws should be enough: raise draws or max_draws.",
		criteria.MinESS, nameRows(rows, figure), max(1.5, 1.2*criteria.MinESS/least(rows[0])))
}

// chainView is one chain's own picture of a variable.
type chainView struct {
	id                  int
	low, median, high   float64 // its central 90% interval
	constant, wandering bool
}

// views returns the chains' views of a column, in the order of their medians.
func (s *Set) views(values []float64) (views []chainView) {
	var summarizer mcmc.Summarizer
	for i, chain := range s.ByChain(values) {
		own := summarizer.Summarize([][]float64{chain}, 0.05, 0.5, 0.95)
		views = append(views, chainView{s.Chains[i].ID, own.Quantiles[0], own.Quantiles[1], own.Quantiles[2], own.Constant, own.RHat > 1.2})
	}
	slices.SortStableFunc(views, func(a, b chainView) int { return cmp.Compare(a.median, b.median) })
	return views
}

// explainDisagreement names the chains behind a high R-hat, and its likely cause.
func (s *Set) explainDisagreement(row Row, values []float64) string {
	const moreDraws = "Raise draws or max_draws; if that does not help, reparameterise or tighten the priors."
	if astronomical := 1e20; row.SD > astronomical {
		return row.Name + " wanders without bound, so the posterior seems improper. Give it a proper prior."
	}
	views := s.views(values)
	if stuck := filter(views, func(v chainView) bool { return v.constant }); len(stuck) > 0 && !row.Int {
		return fmt.Sprintf("In %s, %s never moved. Try other initial values, a longer warmup, or a smaller step: a higher target_accept, or a lower step_size if you gave one.", nameViews(stuck), row.Name)
	}
	if len(views) == 1 {
		return "The two halves of the chain disagree. " + moreDraws
	}
	if cut := widestGap(views); cut > 0 && !slices.ContainsFunc(views, func(v chainView) bool { return v.wandering }) {
		return fmt.Sprintf("%s stays %s, but %s: the posterior seems to have separate modes, and more draws will not help. "+
			"If they are relabellings of one another, keep just one with an ordered or sign constraint; otherwise use priors or init to choose.",
			row.Name, place(views[:cut]), place(views[cut:]))
	}
	distance := func(v chainView) float64 {
		return math.Abs(v.low-views[len(views)/2].low) + math.Abs(v.high-views[len(views)/2].high)
	}
	odd := slices.MaxFunc(views, func(a, b chainView) int { return cmp.Compare(distance(a), distance(b)) })
	return fmt.Sprintf("The chains have not mixed; on %s, chain %d differs most from the rest. %s", row.Name, odd.id, moreDraws)
}

// explainLowChains names any chains whose log density stays far below that of the others.
func (s *Set) explainLowChains(logProbs []float64) string {
	if logProbs == nil {
		return ""
	}
	views := s.views(logProbs)
	cut := widestGap(views)
	if cut == 0 {
		return ""
	}
	return fmt.Sprintf(" The log density stays %s, but %s. The lower may be a minor mode: try init near the draws of the higher.", place(views[:cut]), place(views[cut:]))
}

// widestGap returns where chains, in the order of their medians, part most widely, or 0 if their
// intervals all overlap.
func widestGap(views []chainView) (cut int) {
	widest := 0.0
	for i := 1; i < len(views); i++ {
		if gap := views[i].low - views[i-1].high; gap > widest {
			cut, widest = i, gap
		}
	}
	return cut
}

func place(views []chainView) string {
	return fmt.Sprintf("near %.3g in %s", views[len(views)/2].median, nameViews(views))
}

func nameViews(views []chainView) string {
	var ids []int
	for _, v := range views {
		ids = append(ids, v.id)
	}
	return nameChains(ids)
}
