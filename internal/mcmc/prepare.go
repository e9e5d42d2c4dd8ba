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
	"github.com/bayesq/bayesq/internal/files/store"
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

	// In one of a job's many fits, these stand in for the init files and for the run folder's blobs.
	initTexts []string
	batches   store.Store
}

func prepare(ctx context.Context, su *plan.Setup) (plan.Plan, error) {
	spec := su.Job.Spec.(*sampling.Spec)
	p := &mcmcPlan{spec: spec}
	su.EachTask.Cores = spec.Threads
	if err := p.load(ctx, su); err != nil {
		return nil, err
	}
	columns := describeColumns(ctx, p.model, p.data.Labels)
	if err := CheckChosen(su.Job, spec, columns); err != nil {
		return nil, err
	}
	p.chooseColumns(columns)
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
	p.data, err = stanfile.Bind(ctx, source, p.spec.Data, p.spec.Binding())
	if err != nil {
		return err
	}
	if err := p.build(ctx, source, program, su.Memory); err != nil {
		return err
	}
	NoteProgram(su, "the model", source, program)
	su.NoteInput("the data", p.data.JSON)
	for _, warning := range slices.Concat(p.model.Warnings(), p.data.Warnings) {
		su.Warn("%s", warning)
	}
	for _, note := range p.data.Notes {
		su.Show(progress.Note(note))
	}
	return nil
}

// NoteProgram fingerprints a program, and passes on what its author should know.
func NoteProgram(su *plan.Setup, label string, source stanfile.Model, program *stan.Program) {
	su.NoteInput(label, []byte(source.Source))
	for _, path := range slices.Sorted(maps.Keys(source.Includes)) {
		su.NoteInput("the included file "+path, []byte(source.Includes[path]))
	}
	for _, warning := range program.Warnings() {
		su.Warn("%s", warning)
	}
}

// build gives the program its data.
func (p *mcmcPlan) build(ctx context.Context, source stanfile.Model, program *stan.Program, memory int64) (err error) {
	source.DataName, source.Seed, source.PriorOnly = p.data.Name, uint64(p.spec.Seed), p.spec.PriorOnly
	source.NoJacobian = !p.spec.HasJacobian()
	if p.model, err = program.Load(p.data.JSON, source.LoadOptions(ctx, memory, os.Stderr)); err != nil {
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

// CheckChosen refuses a name in variables or exclude that is none of the columns'.
func CheckChosen(j *spec.Job, keys *sampling.Spec, columns []draws.Column) error {
	for key, names := range map[string][]string{"variables": keys.Variables, "exclude": keys.Exclude} {
		for _, name := range names {
			if !slices.ContainsFunc(columns, func(c draws.Column) bool { return c.Matches(name) }) {
				return j.Errorf(key, "the model has no output %q%s", name, spell.Hint(name, draws.Variables(columns)))
			}
		}
	}
	return nil
}

// Hides reports whether a job asks not to write a column.
func Hides(keys *sampling.Spec, c draws.Column) bool {
	return len(keys.Variables) > 0 && !slices.ContainsFunc(keys.Variables, c.Matches) || slices.ContainsFunc(keys.Exclude, c.Matches)
}

// chooseColumns settles what chains store: what the job asks for, and every parameter.
func (p *mcmcPlan) chooseColumns(columns []draws.Column) {
	p.manifest.Columns = draws.SamplerColumnsOf(p.spec.Sampler)
	for i, c := range columns {
		c.Hidden = Hides(p.spec, c)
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
