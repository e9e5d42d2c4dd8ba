package fitted

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/machine"
	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
	"github.com/bayesq/bayesq/internal/stan/split"
	"github.com/bayesq/bayesq/pkg/mcmc"
)

// Evidence is the marginal likelihood of a run's model.
type Evidence struct {
	Run string
	// Log is its logarithm, and SE the standard error of that.
	Log, SE float64
	// Probability is that of the model among those weighed with it, at equal prior odds.
	Probability float64
	// Source quotes the statements that were taken for the likelihood.
	Source string
}

// mostEvidenceError is the standard error past which an estimate, and that error itself, cannot be trusted.
const mostEvidenceError = 0.25

// Reliable reports whether the estimate is precise enough to use.
func (e Evidence) Reliable() bool { return e.SE <= mostEvidenceError }

// Weigh estimates the evidence of each run, and refuses runs that are not of the same data. What may
// make an estimate wrong is added to the Warnings of its fit.
func Weigh(ctx context.Context, fits []*Fit) ([]Evidence, error) {
	likelihoods := make([]*likelihood, len(fits))
	for i, f := range fits {
		var err error
		if likelihoods[i], err = f.likelihood(ctx); err != nil {
			return nil, fmt.Errorf("%s: %w", f.run.Folder.Location, err)
		}
		for _, earlier := range likelihoods[:i] {
			doubt, err := earlier.compare(likelihoods[i])
			if err != nil {
				return nil, err
			}
			if doubt != "" {
				f.Warnings = append(f.Warnings, doubt+" The probabilities hold only if the models are of the same observations, on the same scale.")
			}
		}
	}
	all, logs := make([]Evidence, len(fits)), make([]float64, len(fits))
	for i, f := range fits {
		estimate, err := f.evidence(ctx)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.run.Folder.Location, err)
		}
		all[i], logs[i] = Evidence{Run: f.run.Folder.Location, Log: estimate.Log, SE: estimate.SE, Source: likelihoods[i].quote()}, estimate.Log
	}
	for i := range all {
		all[i].Probability = math.Exp(logs[i] - floats.LogSumExp(logs))
	}
	return all, nil
}

func (f *Fit) evidence(ctx context.Context) (mcmc.Evidence, error) {
	text, err := f.run.Folder.ReadFile(ctx, sampling.DataFile)
	if err != nil {
		return mcmc.Evidence{}, err
	}
	program, err := f.source.Compile()
	if err != nil {
		return mcmc.Evidence{}, badinput.Wrap(err)
	}
	model, err := program.Load(text, f.source.LoadOptions(ctx, machine.DefaultMemory(), nil))
	if err != nil {
		return mcmc.Evidence{}, badinput.Wrap(err)
	}
	var chains [][][]float64
	if !f.Unconverged && f.Approximation == nil {
		if chains, err = f.parameterDraws(ctx); err != nil {
			return mcmc.Evidence{}, err
		}
	}
	estimate, err := model.Evidence(ctx, chains, mcmc.Options{Seed: f.source.Seed, MaxDepth: f.run.Spec.MaxDepth})
	if ctx.Err() != nil {
		return estimate, ctx.Err()
	}
	if estimate.Redrawn {
		f.Warnings = append(f.Warnings, fmt.Sprintf("The draws of %s are too few, approximate or unconverged, or miss a mode, so its evidence comes from new ones.", f.run.Folder.Location))
	}
	return estimate, badinput.Wrap(err)
}

// parameterDraws returns the parameters of evenly spaced draws of each chain, or nil if the run kept only some.
func (f *Fit) parameterDraws(ctx context.Context) ([][][]float64, error) {
	const enough, fewest, mostValues = 16_000, 2000, 1 << 23
	columns, err := f.parameters(f.model)
	if err != nil {
		return nil, nil // new draws will serve
	}
	wanted := min(enough, max(fewest, mostValues/max(len(columns), 1)))
	step, chains := (f.Len()+wanted-1)/wanted, make([][][]float64, len(f.Chains))
	for i, chain := range f.Chains {
		var rows []draws.Draw
		if rows, err = f.Only(i).Rows(ctx, columns, 0, (chain.Len+step-1)/step, step); err != nil {
			return nil, err
		}
		for _, row := range rows {
			chains[i] = append(chains[i], row.Values)
		}
	}
	return chains, nil
}

// A likelihood is what a run's program takes for observed.
type likelihood struct {
	split.Likelihood
	run    string
	values map[string][]float64 // of the Outcomes and the Selectors
}

func (f *Fit) likelihood(ctx context.Context) (*likelihood, error) {
	if err := f.requirePosterior(); err != nil {
		return nil, err
	}
	if err := f.load(ctx); err != nil {
		return nil, err
	}
	l := &likelihood{split.New(f.program).Likelihood, f.run.Folder.Location, map[string][]float64{}}
	if len(l.Statements) == 0 {
		f.Warnings = append(f.Warnings, fmt.Sprintf("%s gives no data a distribution, so its log evidence is 0 whatever its prior.", f.source.Name))
	}
	for _, name := range slices.Concat(l.Outcomes, l.Selectors) {
		value, _ := f.model.Constant(name)
		l.values[name] = value.Elems
	}
	for _, doubt := range l.Doubts {
		f.Warnings = append(f.Warnings, doubt.Error())
	}
	return l, nil
}

// requirePosterior refuses a run that has not seen its data.
func (f *Fit) requirePosterior() error {
	if f.PriorOnly {
		return badinput.Errorf("the run sampled the prior alone; run it again without prior_only")
	}
	return nil
}

func (l *likelihood) quote() string {
	const most = 4
	var lines []string
	for _, pos := range l.Statements {
		lines = append(lines, pos.SourceLine())
	}
	if lines = slices.Compact(lines); len(lines) > most {
		lines = append(lines[:most], fmt.Sprintf("and %d more", len(lines)-most))
	}
	return cmp.Or(strings.Join(lines, " "), "no statement")
}

// observations returns the values of all the outcomes, in order of size, since a program may name and arrange them as it likes.
func (l *likelihood) observations() (all []float64) {
	for _, name := range l.Outcomes {
		all = append(all, l.values[name]...)
	}
	slices.Sort(all)
	return all
}

// compare returns an error if two likelihoods are of different data, or else says why they might be.
func (l *likelihood) compare(other *likelihood) (doubt string, err error) {
	differs := func(name string) bool {
		theirs, shared := other.values[name]
		return shared && !floats.Same(l.values[name], theirs)
	}
	changed := slices.IndexFunc(l.Outcomes, differs)
	plain := !l.Guessed && !other.Guessed
	switch selector := slices.IndexFunc(l.Selectors, differs); {
	case plain && !floats.Same(l.observations(), other.observations()), l.Guessed != other.Guessed && changed >= 0:
		return "", badinput.Errorf("%s models %s, and %s other values of %s; evidence can be compared only on the same data, on the same scale\nAsk for each run by itself.",
			l.run, strings.Join(l.Outcomes, " and "), other.run, strings.Join(other.Outcomes, " and "))
	case !plain && changed >= 0:
		return fmt.Sprintf("%s differs between %s and %s.", l.Outcomes[changed], l.run, other.run), nil
	case selector >= 0:
		return fmt.Sprintf("%s, which chooses among the observations, differs between %s and %s.", l.Selectors[selector], l.run, other.run), nil
	case (l.Transforms || other.Transforms) && l.quote() != other.quote():
		return fmt.Sprintf("%s or %s gives a distribution to a function of the data, which needs its Jacobian.", l.run, other.run), nil
	case !plain && !slices.ContainsFunc(l.Outcomes, func(name string) bool { return slices.Contains(other.Outcomes, name) }):
		return fmt.Sprintf("No data variable shows that %s and %s are of the same data.", l.run, other.run), nil
	}
	return "", nil
}
