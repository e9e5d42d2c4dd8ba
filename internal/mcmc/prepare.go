package mcmc

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"

	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/base/spell"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
	"github.com/bayesq/bayesq/internal/mcmc/stanfile"
	"github.com/bayesq/bayesq/internal/spec"
	"github.com/bayesq/bayesq/internal/stan/data"
	"github.com/bayesq/bayesq/pkg/mcmc"
	"github.com/bayesq/bayesq/pkg/stan"
)

// mcmcPlan is an MCMC job whose input has been read and checked.
type mcmcPlan struct {
	spec     *sampling.Spec
	model    *stan.Model
	data     *data.Bound
	manifest draws.Manifest
	stored   [][2]int    // as in sampling.ChainIn
	inits    []chainInit // one for all chains, or one for each
	metrics  [][]float64 // likewise, if any
}

func prepare(ctx context.Context, su *plan.Setup) (plan.Plan, error) {
	spec := su.Job.Spec.(*sampling.Spec)
	p := &mcmcPlan{spec: spec}
	su.EachTask.Cores = spec.Threads
	if err := p.load(ctx, su); err != nil {
		return nil, err
	}
	columns := describeColumns(ctx, p.model, p.data.Labels)
	if err := p.chooseColumns(su.Job, columns); err != nil {
		return nil, err
	}
	for _, warning := range draws.CaseClashes(p.manifest.Columns) {
		su.Warn("%s", warning)
	}
	su.StoreBytes = int64(len(p.data.JSON)) + 8*int64(len(p.manifest.Columns))*int64(spec.Chains*draws.Thinned(spec.Draws, spec.Thin))
	return p, p.readInits(ctx, su)
}

func (p *mcmcPlan) load(ctx context.Context, su *plan.Setup) error {
	source, program, err := stanfile.Compile(ctx, p.spec.Model, p.spec.IncludePaths)
	if err != nil {
		return err
	}
	p.data, err = stanfile.Bind(ctx, source, p.spec.Data, data.Options{Columns: p.spec.Columns, DropMissing: p.spec.Missing == "drop"})
	if err != nil {
		return err
	}
	source.DataName, source.Seed, source.PriorOnly = p.data.Name, uint64(p.spec.Seed), p.spec.PriorOnly
	source.NoJacobian = !p.spec.HasJacobian()
	if p.model, err = program.Load(p.data.JSON, source.LoadOptions(ctx, su.Memory, os.Stderr)); err != nil {
		return err
	}
	if len(p.model.Columns()) == 0 {
		return fmt.Errorf("%s has nothing to sample: declare a parameter or a generated quantity", p.spec.Model)
	}
	if p.spec.Approximates() && p.model.NumInts() > 0 {
		return fmt.Errorf("%s cannot use %s: %w", p.spec.Model, p.spec.Sampler, mcmc.ErrDiscrete)
	}
	if p.spec.Approximates() && p.model.Dim() == 0 {
		return fmt.Errorf("%s has no parameters, so there is nothing for %s to do; use the default sampler", p.spec.Model, p.spec.Sampler)
	}
	p.manifest = draws.Manifest{Model: source, Labels: p.data.Labels, MayRestart: true}
	su.NoteInput("the model", []byte(source.Source))
	for _, path := range slices.Sorted(maps.Keys(source.Includes)) {
		su.NoteInput("the included file "+path, []byte(source.Includes[path]))
	}
	su.NoteInput("the data", p.data.JSON)
	for _, warning := range slices.Concat(program.Warnings(), p.model.Warnings(), p.data.Warnings) {
		su.Warn("%s", warning)
	}
	for _, note := range p.data.Notes {
		su.Show(progress.Note(note))
	}
	return nil
}

// describeColumns returns the model's columns. Draws at two arbitrary points tell the parameters that
// are free to vary from those that a type fixes, such as the diagonal of a correlation matrix.
func describeColumns(ctx context.Context, model *stan.Model, labels data.Labels) []draws.Column {
	outputs, instance, random := model.Columns(), model.NewInstanceUntil(ctx.Done()), rand.New(rand.NewPCG(1, 1))
	q, z := make([]float64, model.Dim()), make([]int, model.NumInts())
	for i := range z {
		z[i], _ = instance.IntRange(i)
	}
	var trials [2][]float64
	for k := range trials {
		for i := range q {
			q[i] = random.Float64() - 0.5
		}
		trials[k] = make([]float64, len(outputs))
		_ = instance.Constrain(trials[k], q, z) // the chains will meet any error again
	}
	roles := map[stan.Block]draws.Role{stan.Parameters: draws.Parameter, stan.TransformedParameters: draws.Transformed, stan.GeneratedQuantities: draws.Generated}
	columns := make([]draws.Column, len(outputs))
	for i, c := range outputs {
		a, b := trials[0][i], trials[1][i]
		columns[i] = draws.Column{Name: c.Name, Role: roles[c.Block], Int: c.Int, Free: c.Block == stan.Parameters && math.Abs(a-b) > 1e-9*math.Abs(a)}
		if label := labels.Column(c.Name); label != c.Name {
			columns[i].Label = label
		}
	}
	return columns
}

// chooseColumns settles what chains store: what the job asks for, and every parameter.
func (p *mcmcPlan) chooseColumns(j *spec.Job, columns []draws.Column) error {
	for key, names := range map[string][]string{"variables": p.spec.Variables, "exclude": p.spec.Exclude} {
		for _, name := range names {
			if !slices.ContainsFunc(columns, func(c draws.Column) bool { return c.Matches(name) }) {
				return j.Errorf(key, "the model has no output %q%s", name, spell.Hint(name, draws.Variables(columns)))
			}
		}
	}
	p.manifest.Columns = draws.SamplerColumnsOf(p.spec.Sampler)
	for i, c := range columns {
		c.Hidden = len(p.spec.Variables) > 0 && !slices.ContainsFunc(p.spec.Variables, c.Matches) || slices.ContainsFunc(p.spec.Exclude, c.Matches)
		if c.Hidden && c.Role != draws.Parameter {
			continue
		}
		p.manifest.Columns = append(p.manifest.Columns, c)
		if last := len(p.stored) - 1; last >= 0 && p.stored[last][1] == i {
			p.stored[last][1]++
		} else {
			p.stored = append(p.stored, [2]int{i, i + 1})
		}
	}
	return nil
}

// start returns the options with which a chain starts.
func (p *mcmcPlan) start(chain int) sampling.Start {
	spec, given := p.spec, p.inits[(chain-1)%len(p.inits)]
	options := mcmc.Options{
		Seed: uint64(spec.Seed) + uint64(spec.Stream)<<32, Chain: chain, Sampler: spec.ChainSampler(), Metric: mcmc.Metric(spec.Metric),
		TargetAccept: spec.TargetAccept, MaxDepth: spec.MaxDepth, StepSize: spec.StepSize, Steps: spec.Steps, InitInts: given.ints,
	}
	if p.metrics != nil {
		options.InverseMetric = p.metrics[(chain-1)%len(p.metrics)]
	}
	if spec.Warmup != nil {
		options.Warmup = cmp.Or(*spec.Warmup, mcmc.NoWarmup)
	}
	if spec.InitRadius != nil {
		options.InitRadius = *spec.InitRadius
	}
	return sampling.Start{Options: options, Init: given.reals}
}
