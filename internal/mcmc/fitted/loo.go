package fitted

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/stan/syntax"
)

const (
	logLikName   = "log_lik"
	logLikRemedy = "Compute log_lik, with an element for each observation, in generated quantities."
)

// LOO is the leave-one-out cross-validation of a fit.
type LOO struct {
	Run string
	// Source is log_lik, or the statements that gave the log likelihood.
	Source string
	Points []Point
	// ELPD and Penalty are sums over the points, and SE is the standard error of ELPD.
	ELPD, SE, Penalty float64
	// Difference is ELPD less that of the best model. It is set by [Rank], with its standard error.
	Difference, DifferenceSE float64
	// MaxK is the largest Pareto k, and Unreliable are the points above KLimit, worst first.
	MaxK, KLimit float64
	Unreliable   []Point
	// Refits counts the fits that took the place of importance sampling, and RefitMCSE is what they add to the error of ELPD.
	Refits    int
	RefitMCSE float64

	stated   *Observations // unless the log likelihood is log_lik
	observed []float64     // if known
	// outcome is set if observed is a data variable that log_lik is taken to be about, though perhaps on another scale.
	outcome string
}

// LOO cross-validates over the data variable observed. By default it takes the stored log_lik, or
// else the only variable that has a plain statement.
func (f *Fit) LOO(ctx context.Context, observed string) (*LOO, error) {
	if f.Approximation.IsMode() {
		return nil, errOnePoint
	}
	if err := f.requirePosterior(); err != nil {
		return nil, err
	}
	l := &LOO{Run: f.run.Folder.Location, Source: logLikName, KLimit: min(1-1/math.Log10(float64(f.Len())), 0.7)}
	set := f.Set
	columns, err := f.Find(logLikName)
	if err != nil || observed != "" {
		if set, err = f.logLikelihood(ctx, observed, l, logLikRemedy); err != nil {
			return nil, err
		}
		defer set.Close()
		columns = everyColumn(set)
	} else if outcomes := f.Outcomes(); len(outcomes) == 1 {
		y, _ := f.constant(ctx, outcomes[0]) // log_lik needs no data, so they may be gone
		l.outcome, l.observed = outcomes[0], y.Elems
	}
	if len(columns) < 2 {
		return nil, badinput.Errorf("%s gives a single observation, so none can be left out\n%s", l.Source, logLikRemedy)
	}
	efficiency, err := f.efficiency(ctx)
	if err != nil {
		return nil, err
	}
	if l.Points, err = leaveEachOut(ctx, set, columns, efficiency); err != nil {
		return nil, err
	}
	l.total()
	return l, nil
}

// logLikelihood derives a column for each observation from the model block, and tells l of them.
func (f *Fit) logLikelihood(ctx context.Context, observed string, l *LOO, remedy string) (*draws.Set, error) {
	name, err := f.outcome(observed, remedy)
	if err != nil {
		return nil, err
	}
	y, err := f.constant(ctx, name)
	if err != nil {
		return nil, err
	}
	l.Source, l.observed = f.statements(name), y.Elems
	var d draws.Derivation
	if d.Inputs, err = f.parameters(f.model); err != nil {
		return nil, err
	}
	rows, err := f.Rows(ctx, d.Inputs, 0, 1, 1)
	if err != nil {
		return nil, err
	}
	firsts, err := f.model.NewObserver(f.program, name, ctx.Done()).LogLikelihood(make([]float64, len(y.Elems)), rows[0].Values)
	if err != nil {
		return nil, withRemedy(badinput.Wrap(err), remedy)
	}
	l.stated = &Observations{name, firsts, make([]float64, len(firsts))}
	for _, place := range firsts {
		d.Outputs = append(d.Outputs, draws.Column{Name: name + y.Subscript(place)})
	}
	d.NewWorker = func() func([]float64, draws.Draw) error {
		observer, all := f.model.NewObserver(f.program, name, ctx.Done()), make([]float64, len(y.Elems))
		return func(dst []float64, draw draws.Draw) error {
			places, err := observer.LogLikelihood(all, draw.Values)
			if err == nil && !slices.Equal(places, firsts) {
				err = errors.New("the observations are not those of the first draw")
			}
			for i, place := range firsts {
				dst[i] = all[place]
			}
			return atDraw(draw, err)
		}
	}
	set, err := f.Derive(ctx, d)
	return set, withRemedy(err, remedy)
}

// efficiency returns the parameters' mean effective sample size, as a share of the draws.
// Like ArviZ, it takes a single chain at its word.
func (f *Fit) efficiency(ctx context.Context) (float64, error) {
	declared := f.program.Decls(syntax.Parameters)
	columns := f.Where(func(c draws.Column) bool {
		return slices.ContainsFunc(declared, func(d *syntax.Decl) bool { return d.Name == c.Variable() })
	})
	rows, err := f.Summarize(ctx, columns, draws.SummaryOptions{Level: draws.DefaultLevel, Memory: scanMemory})
	var shares []float64
	for _, r := range rows {
		if r.MCSE > 0 {
			shares = append(shares, r.SD*r.SD/(r.MCSE*r.MCSE)/float64(f.Len()))
		}
	}
	if shares == nil || len(f.Chains) == 1 {
		return 1, err
	}
	return stat.Mean(shares, nil), err
}

func leaveEachOut(ctx context.Context, set *draws.Set, columns []int, efficiency float64) ([]Point, error) {
	points, done := make([]Point, len(columns)), 0
	return points, set.Scan(ctx, columns, scanMemory, func(block []int, values [][]float64) error {
		var group errgroup.Group
		group.SetLimit(runtime.GOMAXPROCS(0))
		for j, logLik := range values {
			point, name := &points[done+j], set.Columns[block[j]].Title()
			group.Go(func() error {
				if sum := floats.Sum(logLik); math.IsNaN(sum) || math.IsInf(sum, 0) {
					return badinput.Errorf("the log likelihood at %s is not finite in every draw", name)
				}
				*point = leaveOut(logLik, efficiency)
				point.Name = name
				return nil
			})
		}
		done += len(block)
		return group.Wait()
	})
}

func (l *LOO) total() {
	l.MaxK, l.Penalty, l.Unreliable = math.NaN(), 0, nil
	for _, p := range l.Points {
		l.Penalty += p.Penalty
		if p.Refit != nil && p.Refit.Sound {
			continue
		}
		if p.K > l.MaxK || math.IsNaN(l.MaxK) {
			l.MaxK = p.K
		}
		if p.K > l.KLimit {
			l.Unreliable = append(l.Unreliable, p)
		}
	}
	slices.SortStableFunc(l.Unreliable, func(a, b Point) int { return cmp.Compare(b.K, a.K) })
	l.ELPD, l.SE = sumAndError(l.elpds(), stat.Variance)
}

func (l *LOO) elpds() []float64 {
	values := make([]float64, len(l.Points))
	for i, p := range l.Points {
		values[i] = p.ELPD
	}
	return values
}

// sumAndError takes the variance to use, since ArviZ divides by n-1 for a total, and by n for a difference.
func sumAndError(values []float64, variance func(x, weights []float64) float64) (sum, se float64) {
	return floats.Sum(values), math.Sqrt(float64(len(values)) * variance(values, nil))
}

// Warning names the observations whose estimates cannot be trusted, or is empty.
func (l *LOO) Warning() string {
	if l.Unreliable == nil {
		return ""
	}
	const most = 5
	var worst []string
	for _, p := range l.Unreliable[:min(len(l.Unreliable), most)] {
		worst = append(worst, fmt.Sprintf("%s (%.2f)", p.Name, p.K))
	}
	if rest := len(l.Unreliable) - most; rest > 0 {
		worst = append(worst, fmt.Sprintf("and %d more", rest))
	}
	return fmt.Sprintf("In %s, Pareto k is above %.2f for %s. The fit leans so hard on such an observation that elpd_loo is unreliable, "+
		"and probably too high. --refit fits the model again without each; or look for an outlier, or try heavier tails.", l.Run, l.KLimit, strings.Join(worst, ", "))
}

// Rank sorts models of the same observations, best first, and sets their differences from the best.
func Rank(models []*LOO) error {
	for i, m := range models {
		for _, other := range models[:i] {
			if len(m.Points) != len(other.Points) {
				return badinput.Errorf("%s has %d observations, but %s has %d; models can be compared only on the same data", other.Run, len(other.Points), m.Run, len(m.Points))
			}
			if m.observed != nil && other.observed != nil && m.outcome == other.outcome && !slices.Equal(m.observed, other.observed) {
				return badinput.Errorf("%s and %s model different values; models can be compared only on the same data, in the same order and on the same scale", other.Run, m.Run)
			}
		}
	}
	slices.SortStableFunc(models, func(a, b *LOO) int { return cmp.Compare(b.ELPD, a.ELPD) })
	for _, m := range models {
		differences := m.elpds()
		floats.Sub(differences, models[0].elpds())
		m.Difference, m.DifferenceSE = sumAndError(differences, stat.PopVariance)
	}
	return nil
}
