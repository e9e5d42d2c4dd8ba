// Package fitted puts questions to a fitted model: probabilities and derived quantities, predictive
// checks, leave-one-out comparison, and prediction for new data.
//
// Each computes new columns from the stored draws with [draws.Set.Derive], in bounded memory.
package fitted

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/machine"
	"github.com/bayesq/bayesq/internal/base/spell"
	"github.com/bayesq/bayesq/internal/base/variate"
	"github.com/bayesq/bayesq/internal/files/textio"
	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
	"github.com/bayesq/bayesq/internal/mcmc/stanfile"
	"github.com/bayesq/bayesq/internal/stan/data"
	"github.com/bayesq/bayesq/internal/stan/eval"
	"github.com/bayesq/bayesq/internal/stan/library/standard"
	"github.com/bayesq/bayesq/internal/stan/syntax"
)

// scanMemory is what a pass over columns may take.
const scanMemory = 128 << 20

var errOnePoint = badinput.Errorf("this needs draws, and optimize gives one point; sample the model, with --sampler laplace if time is short")

// A Fit is draws with the program that gave them. It belongs to one goroutine.
type Fit struct {
	*draws.Set
	// Warnings say why the answers given so far may be wrong.
	Warnings []string
	// Unconverged is set for a finished run that failed its check.
	Unconverged bool

	stored  int // the columns that are not those of expressions
	run     *draws.Run
	source  stanfile.Model
	program *syntax.Program
	data    *data.Set
	model   *eval.Model // loaded when first needed
}

// FromFiles returns draws whose program is unknown. They serve only for expressions.
func FromFiles(set *draws.Set) *Fit {
	return &Fit{Set: set, stored: len(set.Columns), program: new(syntax.Program)}
}

// FromRun returns the draws of a run with its program.
func FromRun(ctx context.Context, r *draws.Run) (*Fit, error) {
	f := WithProgram(r, nil)
	if f.source.Source == "" { // the results were copied without the folder's hidden part
		text, err := r.Folder.ReadFile(ctx, sampling.ModelFile)
		if err != nil {
			return nil, badinput.Wrap(err)
		}
		f.source = stanfile.Model{Name: r.Folder.Path(sampling.ModelFile), Source: textio.DecodeString(text), Seed: uint64(r.Spec.Seed)}
	}
	var err error
	f.program, err = stanfile.Checked(f.source)
	return f, badinput.Wrap(err)
}

// WithProgram is [FromRun] for one of many fits, which share their checked program.
func WithProgram(r *draws.Run, program *syntax.Program) *Fit {
	unconverged := r.Result.Draws > 0 && !r.Result.Converged
	return &Fit{Set: r.Set, Unconverged: unconverged, stored: len(r.Columns), run: r, source: r.Manifest.Model, program: program}
}

// Head returns the fit with at most the first n draws of each chain.
func (f *Fit) Head(n int) *Fit {
	head, set := *f, *f.Set
	head.Set, set.Chains = &set, slices.Clone(set.Chains)
	for i := range set.Chains {
		set.Chains[i].Len = min(n, set.Chains[i].Len)
	}
	return &head
}

func (f *Fit) readData(ctx context.Context) error {
	if f.data != nil {
		return nil
	}
	name, text, err := f.run.ReadData(ctx)
	if err == nil {
		f.data, err = data.ParseJSON(name, text)
	}
	return badinput.Wrap(err)
}

// load gives the program the run's data, as the chains had them.
func (f *Fit) load(ctx context.Context) error {
	if f.model != nil {
		return nil
	}
	if err := f.readData(ctx); err != nil {
		return err
	}
	model, err := eval.NewModel(f.program, standard.Table(), f.data, f.modelOptions(ctx))
	if err == nil {
		f.model = model
	}
	return badinput.Wrap(err)
}

func (f *Fit) modelOptions(ctx context.Context) eval.Options {
	return eval.Options{Rand: eval.TransformedDataRand(f.source.Seed), Cancel: ctx.Done(), Memory: machine.DefaultMemory()}
}

// constants returns the declarations of the data and the transformed data.
func (f *Fit) constants() []*syntax.Decl {
	return append(f.program.Decls(syntax.Data), f.program.Decls(syntax.TransformedData)...)
}

// constant returns a variable of the data or the transformed data.
func (f *Fit) constant(ctx context.Context, name string) (eval.Array, error) {
	if err := f.load(ctx); err != nil {
		return eval.Array{}, err
	}
	a, ok := f.model.Constant(name)
	if !ok {
		var names []string
		for _, d := range f.constants() {
			names = append(names, d.Name)
		}
		return a, badinput.Errorf("the model's data have no variable %q%s", name, spell.Hint(name, names))
	}
	return a, nil
}

// parameters returns the columns that hold a model's parameters.
func (f *Fit) parameters(model *eval.Model) (columns []int, err error) {
	index := make(map[string]int, len(f.Columns))
	for i, c := range f.Columns {
		index[c.Name] = i
	}
	for _, c := range model.Columns {
		if c.Block != syntax.Parameters {
			break
		}
		i, ok := index[c.Name]
		if !ok {
			return nil, badinput.Errorf("the draws lack the parameter %s", c.Name)
		}
		columns = append(columns, i)
	}
	return columns, nil
}

// Outcomes returns the data variables to which a plain statement gives a distribution.
func (f *Fit) Outcomes() []string { return eval.Outcomes(f.program) }

// outcome returns the variable that the user named, or else the only one that could be meant.
// remedy says what to do if there is none.
func (f *Fit) outcome(named, remedy string) (string, error) {
	name, err := f.chooseOutcome(named, remedy)
	if err != nil {
		return "", err
	}
	if pos, found := eval.TailTerm(f.program, name); found {
		return "", badinput.Errorf("%w\n%s", syntax.Errorf(pos, "this truncates or censors %s by hand, so its statement is not its whole distribution", name), remedy)
	}
	return name, nil
}

func (f *Fit) chooseOutcome(named, remedy string) (string, error) {
	switch outcomes := f.Outcomes(); {
	case named == "" && len(outcomes) == 1:
		return outcomes[0], nil
	case named == "" && len(outcomes) > 1:
		return "", badinput.Errorf("%s models %s; choose one with --observed", f.source.Name, strings.Join(outcomes, " and "))
	case len(eval.Statements(f.program, named)) == 0 || named == "":
		return "", badinput.Errorf("%s has no plain statement such as \"%s ~ normal(mu, sigma)\"%s\n%s",
			f.source.Name, cmp.Or(named, "y"), spell.Hint(named, outcomes), remedy)
	}
	return named, nil
}

// statements quotes the statements about an outcome.
func (f *Fit) statements(outcome string) string {
	var lines []string
	for _, pos := range eval.Statements(f.program, outcome) {
		lines = append(lines, pos.SourceLine())
	}
	return strings.Join(lines, " ")
}

// newRandom returns the random numbers of each draw, which do not depend on how the work is shared.
func (f *Fit) newRandom() func(draws.Draw) *rand.Rand {
	const stream = -7 // apart from those of the chains
	source := new(rand.PCG)
	random := rand.New(source)
	return func(d draws.Draw) *rand.Rand {
		variate.Reseed(source, f.source.Seed, stream, d.Chain, d.Iteration)
		return random
	}
}

// atDraw places the failure of a computation at one draw.
func atDraw(d draws.Draw, err error) error {
	if err == nil {
		return nil
	}
	return badinput.Errorf("chain %d, draw %d: %w", d.Chain, d.Iteration, err)
}

// withRemedy adds a line of advice to an error in the user's input.
func withRemedy(err error, remedy string) error {
	if !badinput.Is(err) {
		return err
	}
	return fmt.Errorf("%w\n%s", err, remedy)
}

// summarize describes every column of a derived set, with an interval at the usual level.
func (f *Fit) summarize(ctx context.Context, set *draws.Set) ([]draws.Row, error) {
	options := draws.SummaryOptions{Level: draws.DefaultLevel, Memory: scanMemory}
	if f.run != nil {
		options.Criteria = f.run.Criteria()
	}
	return set.Summarize(ctx, everyColumn(set), options)
}
