package fitted

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
	"github.com/bayesq/bayesq/internal/mcmc/stanfile"
	"github.com/bayesq/bayesq/internal/stan/data"
	"github.com/bayesq/bayesq/internal/stan/eval"
	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library/standard"
	"github.com/bayesq/bayesq/internal/stan/syntax"
)

// PredictOptions say what to predict, and where to write it.
type PredictOptions struct {
	// Files hold the new data. Variables that they lack keep the values of the fit.
	Files []string
	// Binding's columns add to those of the fit.
	Binding data.Options
	// Observed, if set, is a variable to simulate from its statement, in place of the generated quantities.
	Observed string
	Output   string
}

// A Prediction is the summary of what was written.
type Prediction struct {
	Rows  []draws.Row
	Notes []string
}

// Predict computes the generated quantities for new data at each draw or, if there are none,
// simulates the observed variable. It writes their draws and summary to a folder.
func (f *Fit) Predict(ctx context.Context, options PredictOptions) (*Prediction, error) {
	if run.Exists(ctx, options.Output) {
		return nil, badinput.Errorf("%s holds a run, whose draws would be lost; choose another folder", options.Output)
	}
	export := run.Export{Reads: append([]string{f.run.Folder.Location}, options.Files...), Recognize: draws.RecognizePrediction}
	family := []string{draws.PartName(sampling.DrawsStem, 0), draws.PartName(sampling.DrawsStem, 1), sampling.SummaryFile}
	if err := export.CheckSet(ctx, options.Output, family...); err != nil {
		return nil, err
	}
	model, bound, err := f.loadNew(ctx, options)
	if err != nil {
		return nil, badinput.Wrap(err)
	}
	var set *draws.Set
	if f.generates(options.Observed) {
		set, err = f.generate(ctx, model)
	} else {
		set, err = f.simulateNew(ctx, model, options.Observed)
	}
	if err != nil {
		return nil, err
	}
	defer set.Close()
	if len(set.Columns) == 0 {
		return nil, badinput.Errorf("with these data there is nothing to predict: every output has size 0")
	}
	for i, c := range set.Columns {
		if label := bound.Labels.Column(c.Name); label != c.Name {
			set.Columns[i].Label = label
		}
	}
	rows, err := f.summarize(ctx, set)
	if err != nil {
		return nil, err
	}
	var files []run.File
	for part, columns := range set.ParquetParts() {
		write := func(w io.Writer) error { return set.WriteParquet(ctx, w, columns, scanMemory) }
		files = append(files, run.File{Name: draws.PartName(sampling.DrawsStem, part), Fill: write})
	}
	files = append(files, run.File{Name: sampling.SummaryFile, Fill: func(w io.Writer) error { return draws.WriteSummary(w, rows) }})
	return &Prediction{rows, slices.Concat(bound.Notes, bound.Warnings)}, export.WriteSet(ctx, options.Output, family, files)
}

// generates reports whether a prediction runs the generated quantities.
func (f *Fit) generates(observed string) bool {
	return observed == "" && len(f.program.Decls(syntax.GeneratedQuantities)) > 0
}

// loadNew gives the program the new data, with text coded as it was in the fit.
func (f *Fit) loadNew(ctx context.Context, options PredictOptions) (*eval.Model, *data.Bound, error) {
	if err := f.load(ctx); err != nil {
		return nil, nil, err
	}
	binding := options.Binding
	binding.Partial, binding.Earlier, binding.Columns = true, f.run.Manifest.Labels, map[string][]string{}
	maps.Copy(binding.Columns, f.run.Spec.Columns)
	maps.Copy(binding.Columns, options.Binding.Columns)
	bound, err := stanfile.Bind(ctx, f.source, options.Files, binding)
	if err != nil {
		return nil, nil, err
	}
	if !f.run.Folder.Begun() && len(bound.Labels.Codes) > 0 {
		return nil, nil, fmt.Errorf("%s holds text, and the codes that the fit gave it were in the run's hidden .bayesq; restore that, or give the codes as numbers", bound.Name)
	}
	given, err := data.ParseJSON(bound.Name, bound.JSON)
	if err != nil {
		return nil, nil, err
	}
	var kept []string
	declared, outcomes := f.program.Decls(syntax.Data), f.Outcomes()
	for _, d := range declared {
		switch columns := options.Binding.Columns[d.Name]; {
		case given.Has(d.Name):
		case columns != nil:
			return nil, nil, fmt.Errorf("--columns takes %s from %s, which %s lacks", d.Name, strings.Join(columns, ", "), bound.Name)
		default:
			kept = append(kept, d.Name)
		}
	}
	if len(kept) == len(declared) {
		return nil, nil, fmt.Errorf("%s has none of the model's data (%s); bind its columns with --columns", bound.Name, strings.Join(kept, ", "))
	}
	if kept = slices.DeleteFunc(kept, func(name string) bool { return slices.Contains(outcomes, name) }); len(kept) > 0 {
		bound.Notes = append(bound.Notes, fmt.Sprintf("The new data lack %s; the values of the fit are used.", strings.Join(kept, ", ")))
	}
	modelOptions := f.modelOptions(ctx)
	modelOptions.Earlier = f.data
	if modelOptions.Fit, err = f.keepSummaries(given, modelOptions, options.Observed); err != nil {
		return nil, nil, err
	}
	if note := keptNote(modelOptions.Fit); note != "" {
		bound.Notes = append(bound.Notes, note)
	}
	model, err := eval.NewModel(f.program, standard.Table(), given, modelOptions)
	if err != nil {
		return nil, nil, err
	}
	return model, bound, f.requireSameParameters(model)
}

func (f *Fit) requireSameParameters(model *eval.Model) error {
	before, after := parameterSizes(f.model), parameterSizes(model)
	for _, d := range f.program.Decls(syntax.Parameters) {
		if before[d.Name] != after[d.Name] {
			return fmt.Errorf("the parameter %s has %d elements in the fit, but %d with the new data; the sizes of parameters must stay the same",
				d.Name, before[d.Name], after[d.Name])
		}
	}
	return nil
}

func parameterSizes(model *eval.Model) map[string]int {
	sizes := map[string]int{}
	for _, c := range model.Columns {
		sizes[c.Variable]++
	}
	return sizes
}

// generate runs the generated quantities. A draw that they reject is NaN, as it is in a run.
func (f *Fit) generate(ctx context.Context, model *eval.Model) (*draws.Set, error) {
	inputs, err := f.parameters(model)
	if err != nil {
		return nil, err
	}
	d, plan := draws.Derivation{Inputs: inputs}, model.PlainOutputs()
	for _, c := range model.Columns {
		if c.Block == syntax.GeneratedQuantities {
			d.Outputs = append(d.Outputs, draws.Column{Name: c.Name, Role: draws.Generated, Int: c.Int})
		}
	}
	var rejected atomic.Int64
	var reason atomic.Pointer[error]
	d.NewWorker = func() func([]float64, draws.Draw) error {
		output, random, all := plan.NewOutput(ctx.Done()), f.newRandom(), make([]float64, len(model.Columns))
		return func(dst []float64, draw draws.Draw) error {
			if err := output.Generate(all, draw.Values, random(draw)); errors.Is(err, graph.ErrFatal) {
				return atDraw(draw, err)
			} else if err != nil {
				rejected.Add(1)
				reason.CompareAndSwap(nil, &err)
			}
			copy(dst, all[len(all)-len(dst):])
			return nil
		}
	}
	set, err := f.Derive(ctx, d)
	if n := int(rejected.Load()); err == nil && n == f.Len() {
		return nil, errors.Join(badinput.Errorf("the generated quantities reject every draw: %w\n"+
			"If they need the observed variable, give it too, or simulate it alone with --observed.", *reason.Load()), set.Close())
	} else if n > 0 {
		f.Warnings = append(f.Warnings, fmt.Sprintf("The generated quantities rejected %d draws, and are NaN there: %v", n, *reason.Load()))
	}
	return set, err
}

func (f *Fit) simulateNew(ctx context.Context, model *eval.Model, observed string) (*draws.Set, error) {
	const remedy = "Write what to predict in generated quantities."
	name, err := f.outcome(observed, remedy)
	if err != nil {
		return nil, err
	}
	d := draws.Derivation{NewWorker: f.simulator(ctx, model, name)}
	if d.Inputs, err = f.parameters(model); err != nil {
		return nil, err
	}
	y, _ := model.Constant(name)
	declared := f.constants()
	isInt := declared[slices.IndexFunc(declared, func(d *syntax.Decl) bool { return d.Name == name })].Type.Type.HasInts()
	for i := range y.Elems {
		d.Outputs = append(d.Outputs, draws.Column{Name: name + ReplicateSuffix + y.Subscript(i), Role: draws.Generated, Int: isInt})
	}
	set, err := f.Derive(ctx, d)
	return set, withRemedy(err, remedy)
}

// simulator returns the workers of a Derivation that simulates an outcome from the parameters.
func (f *Fit) simulator(ctx context.Context, model *eval.Model, outcome string) func() func([]float64, draws.Draw) error {
	return func() func([]float64, draws.Draw) error {
		observer, random := model.NewObserver(f.program, outcome, ctx.Done()), f.newRandom()
		return func(dst []float64, draw draws.Draw) error {
			return atDraw(draw, observer.Simulate(dst, draw.Values, random(draw)))
		}
	}
}
