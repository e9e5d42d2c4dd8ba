package fitted

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/stan/data"
	"github.com/bayesq/bayesq/internal/stan/syntax"
)

const leaveOutRemedy = "To refit, give the observations a plain statement in the model block, such as \"y ~ normal(mu, sigma)\", or in a loop " +
	"\"y[n] ~ own(theta)\" with a function own_lpdf for a mixture or a censored value."

// Observations ties the points of a [LOO] to the model block, from which a refit takes them out.
type Observations struct {
	Outcome string
	// Places has that of each point's first element in the Outcome.
	Places []int
	// Offsets has what log_lik adds to the log density of each point, such as the Jacobian of a change of scale.
	Offsets []float64
}

// Observations finds the statements behind l, which is the fit's own. A stored log_lik must be theirs but for constants.
func (f *Fit) Observations(ctx context.Context, l *LOO) (*Observations, error) {
	if l.stated != nil {
		return l.stated, nil
	}
	const compared = 8
	head := f.Head(compared)
	columns, err := f.Find(logLikName)
	if err != nil {
		return nil, err
	}
	stored, err := head.Read(ctx, columns...)
	if err != nil {
		return nil, err
	}
	var failure error
	for _, name := range f.Outcomes() {
		o, err := head.matching(ctx, name, stored)
		if o != nil || !badinput.Is(err) {
			return o, err
		}
		failure = cmp.Or(failure, err)
	}
	return nil, cmp.Or(failure, badinput.Errorf("%s has no plain statement from which to leave observations out\n%s", f.source.Name, leaveOutRemedy))
}

// matching returns the observations of an outcome, if these draws of log_lik are theirs.
func (f *Fit) matching(ctx context.Context, outcome string, stored [][]float64) (*Observations, error) {
	var l LOO
	set, err := f.logLikelihood(ctx, outcome, &l, leaveOutRemedy)
	if err != nil {
		return nil, err
	}
	defer set.Close()
	stated, err := set.Read(ctx, everyColumn(set)...)
	if err != nil {
		return nil, err
	}
	same := len(stated) == len(stored)
	for i := 0; same && i < len(stated); i++ {
		offset := stored[i][0] - stated[i][0]
		l.stated.Offsets[i] = offset
		same = slices.EqualFunc(stored[i], stated[i], func(a, b float64) bool { return math.Abs(a-b-offset) <= 1e-6*(1+math.Abs(a)) })
	}
	if !same {
		return nil, badinput.Errorf("log_lik is not, element by element, the log likelihood of: %s\n"+
			"Add --observed %s to use that statement, or write one statement for each element of log_lik. %s", l.Source, outcome, leaveOutRemedy)
	}
	return l.stated, nil
}

// EachLogLikelihood passes to visit, in order, the log likelihood in each chain of the observations at some places.
// The values are overwritten once visit returns.
func (f *Fit) EachLogLikelihood(ctx context.Context, outcome string, places []int, visit func(i int, chains [][]float64)) error {
	y, err := f.constant(ctx, outcome)
	if err != nil {
		return err
	}
	d := draws.Derivation{Outputs: make([]draws.Column, len(places))}
	if d.Inputs, err = f.parameters(f.model); err != nil {
		return err
	}
	d.NewWorker = func() func([]float64, draws.Draw) error {
		observer, all := f.model.NewObserver(f.program, outcome, ctx.Done()), make([]float64, len(y.Elems))
		return func(dst []float64, draw draws.Draw) error {
			_, err := observer.LogLikelihood(all, draw.Values)
			for i, place := range places {
				dst[i] = all[place]
			}
			return atDraw(draw, err)
		}
	}
	set, err := f.Derive(ctx, d)
	if err != nil {
		return err
	}
	defer set.Close()
	return set.Scan(ctx, everyColumn(set), scanMemory, func(block []int, values [][]float64) error {
		for j, i := range block {
			visit(i, set.ByChain(values[j]))
		}
		return nil
	})
}

// GroupsOf returns, for each of the observations, the value of a data variable or of the one bound to a column of that name.
func (f *Fit) GroupsOf(ctx context.Context, o *Observations, by string) ([]float64, error) {
	y, err := f.constant(ctx, o.Outcome)
	if err != nil {
		return nil, err
	}
	levels, err := f.levels(ctx, by, o.Outcome, y.Dims)
	if err != nil {
		return nil, err
	}
	groups := make([]float64, len(o.Places))
	for i, place := range o.Places {
		groups[i] = levels[place%len(levels)]
	}
	return groups, nil
}

// ParameterVariables returns the names that the parameters block declares.
func (f *Fit) ParameterVariables() (names []string) {
	for _, d := range f.program.Decls(syntax.Parameters) {
		names = append(names, d.Name)
	}
	return names
}

// Starts returns, for each chain, its first draw as initial values in CmdStan's JSON. It leaves out tuples.
func (f *Fit) Starts(ctx context.Context) ([]string, error) {
	objects := make([][]byte, len(f.Chains))
	for _, d := range f.program.Decls(syntax.Parameters) {
		columns := f.Where(func(c draws.Column) bool { return c.Matches(d.Name) })
		if columns == nil || !d.Type.Type.IsNumeric() {
			continue
		}
		values, err := f.Head(1).Read(ctx, columns...)
		if err != nil {
			return nil, err
		}
		elems := make([]float64, len(columns))
		for chain := range objects {
			for j := range elems {
				elems[j] = values[j][chain]
			}
			objects[chain] = data.AppendArray(objects[chain], d.Name, f.Columns[columns[len(columns)-1]].Indexes(), elems)
		}
	}
	starts := make([]string, len(objects))
	for chain, object := range objects {
		starts[chain] = string(data.Finish(object))
	}
	return starts, nil
}

// A Refit is the log density of a point, from a fit that did not have it.
type Refit struct {
	Point      int
	ELPD, MCSE float64
	// Sound is false if that fit fell short of its check.
	Sound bool
}

// Replace puts refits in place of the estimates by importance sampling. mcse is the Monte Carlo error of their sum.
func (l *LOO) Replace(refits []Refit, fits int, mcse float64) {
	for _, r := range refits {
		p := &l.Points[r.Point]
		p.ELPD, p.Penalty, p.Refit = r.ELPD, p.ELPD+p.Penalty-r.ELPD, &r
	}
	l.Refits, l.RefitMCSE = fits, mcse
	l.total()
}
