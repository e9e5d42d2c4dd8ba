package draws

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
)

// strayDivergences returns how many of so many draws may diverge without a fear of bias. A bias goes with the share
// that diverge, and matters once it nears the Monte Carlo error, so the number goes with the root of the draws. A restart
// leaves a quarter of it, since what still diverges with shorter steps is no accident. docs/mcmc.md has the evidence.
func strayDivergences(draws, restarts int) int {
	const least, rootPerDivergence = 4, 16
	return max(1, max(least, int(math.Sqrt(float64(draws)))/rootPerDivergence)>>(2*restarts))
}

// EverDivergedTooOften reports whether more than stray divergences had come by any iteration. More draws cannot
// undo that, so what is decided by it does not depend on when it was asked. The chains must be of one length.
func (s *Set) EverDivergedTooOften(ctx context.Context) (divergences int, often bool, err error) {
	iterations, err := s.divergentDraws(ctx)
	for i, place := range iterations {
		iterations[i] = 1 + place%s.Chains[0].Len
	}
	slices.Sort(iterations)
	for earlier, iteration := range iterations {
		often = often || earlier >= strayDivergences(iteration*len(s.Chains), len(s.restarts))
	}
	return len(iterations), often, err
}

// divergentDraws returns the places of the draws whose trajectories diverged.
func (s *Set) divergentDraws(ctx context.Context) ([]int, error) {
	flags, err := s.Named(ctx, Divergent)
	var places []int
	for i, flag := range flags {
		if flag > 0 {
			places = append(places, i)
		}
	}
	return places, err
}

// meanOffset returns where the values at some places lie on average: 0 at the median, ±1 at the ends of the interval.
func meanOffset(values []float64, places []int, quantiles []float64) float64 {
	low, median, high := quantiles[0], quantiles[1], quantiles[2]
	sum := 0.0
	for _, i := range places {
		if offset := values[i] - median; offset > 0 {
			sum += math.Min(offset/(high-median), 1)
		} else if offset < 0 {
			sum += math.Max(offset/(median-low), -1)
		}
	}
	return sum / float64(max(len(places), 1))
}

// divergenceFailure tells of divergences that are too many to be stray, and of the parameters near which they occur.
func (s *Set) divergenceFailure(chains []ChainHealth, parameters []Row) []string {
	divergences := 0
	for _, chain := range chains {
		divergences += chain.Divergences
	}
	stray := strayDivergences(s.Len(), len(s.restarts))
	if divergences <= stray {
		return nil
	}
	text := fmt.Sprintf("%d of %d draws diverged, in %s, where at most %d may: the sampler could not follow the posterior, so the results may be biased.",
		divergences, s.Len(), chainsWhere(chains, func(c ChainHealth) bool { return c.Divergences > 0 }), stray)
	if len(s.restarts) > 0 {
		text += " A new warm-up with shorter steps did not cure it."
	}
	advice := " Try tighter priors, or a form of the model without jumps or sharp bends; leave out step_size if you gave one."
	reals := filter(parameters, func(r Row) bool { return !r.Int && r.lean != 0 && !math.IsNaN(r.lean) })
	if len(reals) == 0 {
		return []string{text + advice}
	}
	slices.SortStableFunc(reals, func(a, b Row) int { return cmp.Compare(math.Abs(b.lean), math.Abs(a.lean)) })
	// Among many parameters and few divergences, one leans by chance.
	chance := 0.5 * math.Sqrt(2*math.Log(20*float64(len(reals)))/float64(divergences))
	const mostNamed = 3
	near := filter(reals[:min(len(reals), mostNamed)], func(r Row) bool { return math.Abs(r.lean) > max(0.3, chance) })
	if len(near) == 0 {
		return []string{fmt.Sprintf("%s They are widely spread, but lean to where %s.%s", text, side(reals[0]), advice)}
	}
	var sides []string
	for _, row := range near {
		sides = append(sides, side(row))
	}
	if i := slices.IndexFunc(near, isSmall); i >= 0 {
		advice = fmt.Sprintf(" If %s is the scale of other parameters, that is a funnel: give them their prior in a plain statement, "+
			"such as theta ~ normal(mu, %[1]s), or write them non-centred; and leave out step_size if you gave one.", near[i].Name)
	}
	return []string{fmt.Sprintf("%s They gather where %s.%s", text, inWords(sides), advice)}
}

// isSmall reports whether the divergences lie where a positive parameter is low.
func isSmall(r Row) bool { return r.lean < 0 && r.Quantiles[0] > 0 }

func side(r Row) string {
	switch {
	case isSmall(r):
		return r.Name + " is small"
	case r.lean < 0:
		return r.Name + " is low"
	}
	return r.Name + " is high"
}
