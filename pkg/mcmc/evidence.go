package mcmc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
)

// A Point is a draw: its real coordinates, and its integer parameters if there are any.
type Point struct {
	Position []float64
	Ints     []int
}

// Evidence is the integral of a density, summed over any integer parameters. If the density is a normalised
// prior times a likelihood, with every constant, that is the marginal likelihood.
type Evidence struct {
	// Log is its logarithm, and SE the standard error of that.
	Log, SE float64
	// Chains are the draws that it rests on, or that did not settle. They are new ones if Redrawn is set.
	Chains  [][]Point
	Redrawn bool
}

// An UnsettledError reports that chains did not converge, so that a density's integral is unknown, or infinite.
type UnsettledError struct {
	// Coordinate is the one that did worst. The integer parameters are counted after the reals.
	Coordinate int
}

func (e *UnsettledError) Error() string {
	return fmt.Sprintf("mcmc: chains do not converge in coordinate %d, so the density cannot be integrated", e.Coordinate)
}

// EstimateEvidence integrates d by bridge sampling. chains are draws from d, by any sampler, and may be nil.
//
// An integral is wrong by whatever its draws miss. So it searches d for modes, and makes draws of its own
// by tours if those given do not converge or leave out a mode. opts configure that search and those tours.
func EstimateEvidence(ctx context.Context, d Density, chains [][]Point, opts Options) (Evidence, error) {
	t := newTerrain(d)
	if t.Dim()+t.NumInts() == 0 {
		logProb, err := d.LogProb(nil, nil)
		return Evidence{Log: logProb}, err
	}
	misfit := func(p Point) bool { return len(p.Position) != t.Dim() || len(p.Ints) != t.NumInts() }
	if slices.ContainsFunc(chains, func(chain []Point) bool { return slices.ContainsFunc(chain, misfit) }) {
		return Evidence{}, errors.New("mcmc: the draws are of another density")
	}
	land, err := searchWell(ctx, t, opts)
	if err != nil {
		return Evidence{}, err
	}
	t.labels = land.Labels
	b, err := newBridge(t, chains, opts.Seed)
	redrawn := err != nil || b.misses(land)
	for _, draws := range []int{1000, 4000} {
		if !redrawn {
			break
		}
		if chains, err = tourAll(ctx, d, land, opts, draws); err != nil {
			return Evidence{}, err
		}
		if b, err = newBridge(t, chains, opts.Seed); err == nil {
			break
		}
	}
	if err != nil {
		return Evidence{Chains: chains}, cmp.Or(fatal(d), err)
	}
	if b.centred != nil {
		b.refresh(ctx)
	}
	logMass, se := b.estimate(ctx)
	return Evidence{logMass + math.Log(land.Labels.Orders()), se, chains, redrawn}, cmp.Or(ctx.Err(), fatal(d))
}

// searchWell is [FindModes], but goes on to the parts of a thorough search while that is cheap. A fit must not
// be slowed for the sake of a rare mode, but here nothing else would show one.
func searchWell(ctx context.Context, t *terrain, opts Options) (*Landscape, error) {
	glance, err := Glance(ctx, t.own, opts)
	searches, left := []Search{glance}, searchEffort.on(t)
	for part := 1; err == nil && part <= SearchParts && (left > 0 || !glance.Settled); part++ {
		var found Search
		found, err = SearchPart(ctx, t.own, opts, part)
		searches, left = append(searches, found), left-found.Evaluations
	}
	if err != nil {
		return nil, err
	}
	return Survey(ctx, t.own, opts, false, searches)
}

var searchEffort = effort{gradients: 4000, operations: 1e9}

// tourAll returns the draws of a few tours.
func tourAll(ctx context.Context, d Density, land *Landscape, opts Options, draws int) ([][]Point, error) {
	// A divergence leaves out a part of the density, and short steps are the cure.
	const tours, cautiousAccept = 4, 0.9
	opts.TargetAccept = cmp.Or(opts.TargetAccept, cautiousAccept)
	chains := make([][]Point, tours)
	for i := range chains {
		opts.Chain = i + 1
		tour, err := NewTour(d, land, opts)
		for err == nil && tour.Draws() < draws {
			_, err = tour.Step()
			if tour.Draws() > 0 {
				chains[i] = append(chains[i], Point{slices.Clone(tour.Position()), slices.Clone(tour.Ints())})
			}
			err = cmp.Or(err, ctx.Err())
		}
		if errors.Is(err, ErrImproper) {
			q := tour.Position()
			furthest := slices.MaxFunc(q, func(a, b float64) int { return cmp.Compare(math.Abs(a), math.Abs(b)) })
			return nil, &UnsettledError{max(0, slices.Index(q, furthest))}
		}
		if err != nil {
			return nil, err
		}
	}
	return chains, nil
}

// judge returns the usual share of the draws that are effective, or an [UnsettledError].
func judge(chains [][]Point) (efficiency float64, err error) {
	const mostRHat, leastESS = 1.03, 100
	if len(chains) == 0 || len(chains[0]) == 0 {
		return 0, new(UnsettledError)
	}
	var summarizer Summarizer
	var sizes []float64
	worst, worstAt, total := 1.0, -1, 0
	values, dim := make([][]float64, len(chains)), len(chains[0][0].Position)
	for i := range dim + len(chains[0][0].Ints) {
		total = 0
		for c, chain := range chains {
			values[c], total = values[c][:0], total+len(chain)
			for _, p := range chain {
				if i < dim {
					values[c] = append(values[c], p.Position[i])
				} else {
					values[c] = append(values[c], float64(p.Ints[i-dim]))
				}
			}
		}
		s := summarizer.Summarize(values)
		if s.Constant && i >= dim {
			continue
		}
		failure := max((s.RHat-1)/(mostRHat-1), leastESS/s.ESSBulk)
		if math.IsNaN(failure) && i < dim {
			return 0, &UnsettledError{i}
		}
		if failure > worst {
			worst, worstAt = failure, i
		}
		if i < dim {
			sizes = append(sizes, min(s.ESSBulk, s.ESSTail))
		}
	}
	if worstAt >= 0 {
		return 0, &UnsettledError{worstAt}
	}
	if sizes == nil {
		return 1, nil
	}
	slices.Sort(sizes)
	return min(1, Quantile(sizes, 0.5)/float64(total)), nil
}
