package fitted

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/stan/eval"
	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/pkg/mcmc"
)

// ReplicateSuffix marks the generated quantity that simulates a data variable anew.
const ReplicateSuffix = "_rep"

// ExtremeTail is the tail probability below which a statistic of the data is marked.
const ExtremeTail = 0.025

var statisticNames = [...]string{"mean", "variance", "min", "max", "skewness"}

// fewestValues is how many values each statistic needs to say anything that the earlier ones do not.
var fewestValues = [len(statisticNames)]int{1, 2, 2, 2, 3}

// describe stores the statistics of the values at some places. Two values, or equal ones, have skewness 0.
func describe(dst, values []float64, places []int) {
	n, sum, lo, hi := float64(len(places)), 0.0, math.Inf(1), math.Inf(-1)
	for _, i := range places {
		sum, lo, hi = sum+values[i], min(lo, values[i]), max(hi, values[i])
	}
	var squares, cubes, skewness float64
	mean := sum / n
	for _, i := range places {
		d := values[i] - mean
		squares, cubes = squares+d*d, cubes+d*d*d
	}
	if lo != hi && n > 2 {
		skewness = cubes / n / math.Pow(squares/n, 1.5)
	}
	copy(dst, []float64{mean, squares / max(n-1, 1), lo, hi, skewness})
}

// Replicates are data sets that the model makes in place of an observed variable, one for each draw.
type Replicates struct {
	Name     string
	Observed eval.Array
	// Source is the stored variable that they are, or the statements that simulate them.
	Source string
	// Omitted says, after a check of a prior, which draws gave no replicate, if any.
	Omitted string

	fit       *Fit
	inputs    []int
	newWorker func() func(dst []float64, draw draws.Draw) error
	remedy    string
}

// Checkable returns the data variables that have stored replicates or a plain statement.
func (f *Fit) Checkable() (names []string) {
	outcomes, stored := f.Outcomes(), draws.Variables(f.Columns)
	for _, d := range f.constants() {
		if slices.Contains(outcomes, d.Name) || slices.Contains(stored, d.Name+ReplicateSuffix) {
			names = append(names, d.Name)
		}
	}
	return names
}

// Replicates returns those of the variable observed, which may be left out if there is only one.
// They are the stored variable replicated, or by default NAME_rep; without that they are simulated.
func (f *Fit) Replicates(ctx context.Context, observed, replicated string) (r *Replicates, err error) {
	if f.Approximation.IsMode() {
		return nil, errOnePoint
	}
	r = &Replicates{fit: f, remedy: "Simulate the data in generated quantities, and name the result with --replicated."}
	if names := f.Checkable(); observed == "" && len(names) == 1 {
		observed = names[0]
	} else if observed == "" && len(names) > 1 {
		return nil, badinput.Errorf("%s models %s; choose one with --observed", f.source.Name, strings.Join(names, " and "))
	} else if observed == "" {
		return nil, badinput.Errorf("name the data variable to check with --observed")
	}
	if r.Observed, err = f.constant(ctx, observed); err != nil {
		return nil, err
	}
	r.Name = observed
	if len(r.Observed.Elems) == 0 {
		return nil, badinput.Errorf("%s has no elements", observed)
	}
	columns, err := f.Find(cmp.Or(replicated, observed+ReplicateSuffix))
	if err == nil {
		return r, r.read(columns)
	} else if replicated != "" {
		return nil, err
	}
	return r, r.simulate(ctx)
}

func (r *Replicates) read(columns []int) error {
	r.Source, r.inputs = r.fit.Columns[columns[0]].Variable(), columns
	if len(columns) != len(r.Observed.Elems) {
		return badinput.Errorf("%s has %d elements, but %s has %d", r.Name, len(r.Observed.Elems), r.Source, len(columns))
	}
	r.remedy = "The generated quantities rejected that draw, or left an element unset."
	r.newWorker = func() func([]float64, draws.Draw) error {
		return func(dst []float64, draw draws.Draw) error {
			copy(dst, draw.Values)
			if slices.ContainsFunc(dst, math.IsNaN) {
				return atDraw(draw, fmt.Errorf("%s holds NaN", r.Source))
			}
			return nil
		}
	}
	return nil
}

func (r *Replicates) simulate(ctx context.Context) (err error) {
	f := r.fit
	if _, err = f.outcome(r.Name, r.remedy); err != nil {
		return err
	}
	r.Source, r.newWorker = f.statements(r.Name), f.simulator(ctx, f.model, r.Name)
	r.inputs, err = f.parameters(f.model)
	return err
}

// A Statistic sets one feature of the data, or of a group of them, against the replicates.
type Statistic struct {
	Group, Name string
	Observed    float64
	// The median of the replicates' statistic, and its central 95% interval.
	Low, Median, High float64
	// The shares of replicates at or below, and at or above, the observed. Ties count in both.
	Below, Above float64
}

// Extreme reports whether the model seldom gives such a value.
func (s Statistic) Extreme() bool { return min(s.Below, s.Above) < ExtremeTail }

// Verdict says in a word whether the statistic is extreme.
func (s Statistic) Verdict() string {
	if s.Extreme() {
		return "extreme"
	}
	return "ok"
}

// CheckOptions say which replicates a check takes, and how it divides the data.
type CheckOptions struct {
	// By, if set, is a data variable within each level of which the statistics are taken.
	By string
	// Thin, if above 1, takes one draw in so many.
	Thin int
	// Keep, if set, is given each replicate of the first chain with its place, from 0. Calls may
	// overlap, and the values are overwritten once one returns.
	Keep func(place int, values []float64)
}

// Check compares the data with the replicates. visit also gets the replicates' statistics, sorted, to use at once.
func (r *Replicates) Check(ctx context.Context, options CheckOptions, visit func(s Statistic, replicated []float64)) (Surprise, error) {
	groups, err := r.groups(ctx, options.By)
	if err != nil {
		return Surprise{}, err
	}
	const each = len(statisticNames)
	describeAll := func(dst, values []float64) {
		for i, g := range groups {
			describe(dst[each*i:], values, g.places)
		}
	}
	var tallies []tally
	var omitted omissions
	set, err := r.fit.Derive(ctx, draws.Derivation{
		Inputs: r.inputs, Outputs: make([]draws.Column, each*len(groups)), Thin: options.Thin,
		NewWorker: func() func([]float64, draws.Draw) error {
			replicate, values := r.newWorker(), make([]float64, len(r.Observed.Elems))
			tails := make(tally, len(values))
			tallies = append(tallies, tails)
			return func(dst []float64, draw draws.Draw) error {
				err := replicate(values, draw)
				if err != nil && r.fit.PriorOnly && !errors.Is(err, graph.ErrFatal) {
					omitted.add(draw, err)
					copy(dst, slices.Repeat([]float64{math.NaN()}, len(dst)))
					return nil
				}
				describeAll(dst, values)
				tails.add(r.Observed.Elems, values)
				if options.Keep != nil && draw.Chain == r.fit.Chains[0].ID {
					options.Keep((draw.Iteration-1)/max(options.Thin, 1), values)
				}
				return err
			}
		},
	})
	if err != nil {
		return Surprise{}, withRemedy(err, r.remedy)
	}
	defer set.Close()
	if omitted.count == set.Len() {
		return Surprise{}, withRemedy(omitted.reason, r.remedy)
	}
	r.Omitted = omitted.describe(set.Len())
	observed := make([]float64, len(set.Columns))
	describeAll(observed, r.Observed.Elems)
	return r.leastExpected(tallies, set.Len()-omitted.count), set.Scan(ctx, everyColumn(set), scanMemory, func(columns []int, values [][]float64) error {
		for j, i := range columns {
			if g := groups[i/each]; len(g.places) >= fewestValues[i%each] {
				slices.Sort(values[j]) // NaN comes first
				replicated := values[j][omitted.count:]
				s := compare(observed[i], replicated)
				s.Group, s.Name = g.name, statisticNames[i%each]
				visit(s, replicated)
			}
		}
		return nil
	})
}

// compare places the observed statistic among the replicated ones, which are sorted.
func compare(observed float64, replicated []float64) Statistic {
	s := Statistic{Observed: observed, Low: mcmc.Quantile(replicated, 0.025), Median: mcmc.Quantile(replicated, 0.5), High: mcmc.Quantile(replicated, 0.975)}
	// The same counts in another order have the same statistics, but for rounding.
	tie := 1e-12 * (math.Abs(observed) + s.High - s.Low)
	for _, x := range replicated {
		if x <= observed+tie {
			s.Below++
		}
		if x >= observed-tie {
			s.Above++
		}
	}
	s.Below, s.Above = s.Below/float64(len(replicated)), s.Above/float64(len(replicated))
	return s
}

type group struct {
	name   string
	places []int
}

// groups divides the elements by a variable that has a value for each, or for each first index.
func (r *Replicates) groups(ctx context.Context, by string) (groups []group, err error) {
	levels, n := []float64{0}, len(r.Observed.Elems)
	if by != "" {
		if levels, err = r.fit.levels(ctx, by, r.Name, r.Observed.Dims); err != nil {
			return nil, err
		}
	}
	places := map[float64][]int{}
	for i := range n {
		level := levels[i%len(levels)]
		places[level] = append(places[level], i)
	}
	for _, level := range slices.Sorted(maps.Keys(places)) {
		name := fmt.Sprint(level)
		if level == float64(int(level)) {
			name = r.fit.run.Manifest.Labels.Code(r.fit.variableOf(by), int(level))
		}
		groups = append(groups, group{name, places[level]})
	}
	return groups, nil
}

// levels returns the values of a variable that divides an outcome of some sizes into groups, by its first indexes.
func (f *Fit) levels(ctx context.Context, by, outcome string, dims []int) ([]float64, error) {
	levels, err := f.constant(ctx, f.variableOf(by))
	switch {
	case err != nil:
		return nil, err
	case !slices.Equal(levels.Dims, dims[:min(max(len(levels.Dims), 1), len(dims))]):
		return nil, badinput.Errorf("--by needs a group for each element of %s, which has size %v, but %s has size %v", outcome, dims, by, levels.Dims)
	case slices.ContainsFunc(levels.Elems, math.IsNaN):
		return nil, badinput.Errorf("%s holds NaN, which is no group", by)
	}
	return levels.Elems, nil
}

// variableOf returns the data variable that a name stands for: itself, or the one bound to a column of that name.
func (f *Fit) variableOf(name string) string {
	if _, ok := f.model.Constant(name); !ok {
		for _, variable := range slices.Sorted(maps.Keys(f.run.Spec.Columns)) {
			if slices.Equal(f.run.Spec.Columns[variable], []string{name}) {
				return variable
			}
		}
	}
	return name
}

func everyColumn(set *draws.Set) []int { return set.Where(func(draws.Column) bool { return true }) }
