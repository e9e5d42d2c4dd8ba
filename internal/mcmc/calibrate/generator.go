package calibrate

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/base/jsonfloat"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/mcmc"
	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/mcmc/stanfile"
	"github.com/bayesq/bayesq/internal/stan/data"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/pkg/stan"
)

// generator simulates with a program of the user's.
type generator struct {
	source  stanfile.Model
	program *stan.Program
	data    []byte
	memory  int64
	// Of its generated quantities, these are the model's data, and those its outputs.
	isData, isTruth map[string]bool
}

func (c *calibration) prepareGenerator(ctx context.Context, su *plan.Setup, files []data.File) (err error) {
	g := &generator{memory: su.Memory}
	if g.source, g.program, err = stanfile.Compile(ctx, c.keys.Generator, c.keys.IncludePaths); err != nil {
		return err
	}
	mcmc.NoteProgram(su, "the generator", g.source, g.program)
	tree, err := stanfile.Parse(g.source)
	if err != nil {
		return err
	}
	if parameters := tree.Decls(syntax.Parameters); len(parameters) > 0 {
		return syntax.Errorf(parameters[0].Pos, "a generator has no parameters; draw %s in its generated quantities, as in real %[1]s = normal_rng(0, 1)", parameters[0].Name)
	}
	generated := declared(tree, syntax.GeneratedQuantities)
	g.isData, g.isTruth = declared(c.tree, syntax.Data), declared(c.tree, syntax.OutputBlocks[:]...)
	for what, names := range map[string]map[string]bool{"data": g.isData, "parameters": g.isTruth} {
		wanted := slices.Sorted(maps.Keys(names))
		if !slices.ContainsFunc(wanted, func(name string) bool { return generated[name] }) {
			return fmt.Errorf("%s generates none of the %s of %s; give its generated quantities their names: %s", c.keys.Generator, what, c.keys.Model, strings.Join(wanted, ", "))
		}
	}
	if err := g.bind(c, tree, files); err != nil {
		return err
	}
	su.NoteInput("the generator's data", g.data)
	c.simulator = g
	return c.tryGenerator(ctx, su)
}

func declared(tree *syntax.Program, blocks ...syntax.BlockKind) map[string]bool {
	names := map[string]bool{}
	for _, block := range blocks {
		for _, d := range tree.Decls(block) {
			names[d.Name] = true
		}
	}
	return names
}

// bind gives the generator the model's data, and any others of the files' that it declares.
func (g *generator) bind(c *calibration, tree *syntax.Program, files []data.File) error {
	options, own := c.keys.Binding(), declared(tree, syntax.Data)
	options.Columns, options.Partial = maps.Clone(options.Columns), true
	maps.DeleteFunc(options.Columns, func(name string, _ []string) bool { return !own[name] })
	bound, err := data.Bind(tree, files, options)
	if err != nil {
		return err
	}
	set, err := data.ParseJSON(bound.Name, bound.JSON)
	if err == nil {
		g.source.DataName, g.data = bound.Name, set.Overlay(c.given)
	}
	return err
}

// tryGenerator refuses a generator whose data the model never takes, and warns of what cannot be ranked.
func (c *calibration) tryGenerator(ctx context.Context, su *plan.Setup) (err error) {
	const tries = 10
	for i := range tries {
		fit := c.fit(ctx, i)
		if fit.Error != "" {
			err = fmt.Errorf("%s: %s", c.keys.Generator, fit.Error)
			continue
		}
		var model *stan.Model
		if model, err = c.load(ctx, []byte(fit.Data), false); err != nil {
			err = fmt.Errorf("the model refuses the data of %s: %w", c.keys.Generator, err)
			continue
		}
		if missing := slices.DeleteFunc(parameterNames(model), func(name string) bool { _, ok := fit.Known[name]; return ok }); len(missing) > 0 {
			su.Warn("%s gives no true value for %s, so neither that nor the log likelihood is ranked.", c.keys.Generator, missing[0])
		} else if _, err := c.load(ctx, []byte(fit.Data), true); err != nil {
			su.Warn("The log likelihood is not ranked, since the prior cannot be set apart: %v", err)
		}
		return checkChosen(su, c.keys, model)
	}
	return err
}

// simulate loads the program anew, so that random numbers in its transformed data differ from fit to fit too.
func (g *generator) simulate(ctx context.Context, _ int, random *rand.Rand) (truth, []byte, error) {
	options := g.source.LoadOptions(ctx, g.memory, nil)
	options.Seed = random.Uint64()
	model, err := g.program.Load(g.data, options)
	if err != nil {
		return nil, nil, err
	}
	columns := model.Columns()
	values := make([]float64, len(columns))
	if err := model.NewGenerator(ctx.Done())(values, nil, random); err != nil {
		return nil, nil, err
	}
	known, first := truth{}, 0
	var object []byte
	for i, column := range columns {
		if g.isTruth[column.Variable] {
			known[column.Name] = jsonfloat.Float(values[i])
		}
		if i+1 < len(columns) && columns[i+1].Variable == column.Variable {
			continue
		}
		// The indexes of a variable's last element are its sizes.
		if g.isData[column.Variable] {
			object = data.AppendArray(object, column.Variable, draws.Column{Name: column.Name}.Indexes(), values[first:i+1])
		}
		first = i + 1
	}
	return known, data.Finish(object), nil
}
