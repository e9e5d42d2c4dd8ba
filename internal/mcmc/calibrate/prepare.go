package calibrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/bayesq/bayesq/internal/base/jsonfloat"
	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/base/variate"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/mcmc"
	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/mcmc/fits"
	"github.com/bayesq/bayesq/internal/mcmc/stanfile"
	"github.com/bayesq/bayesq/internal/stan/data"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/pkg/stan"
)

// truth holds the values that made a fit's data, by the name of their column.
type truth map[string]jsonfloat.Float

// A simulator makes true values, and the JSON of the data that they give. It is safe for concurrent use.
type simulator interface {
	simulate(ctx context.Context, fit int, random *rand.Rand) (truth, []byte, error)
}

// calibration is a job whose input has been read and checked.
type calibration struct {
	fits.Job[truth, []rank]
	keys    *Spec
	program *stan.Program
	tree    *syntax.Program
	given   *data.Set // the predictors, sizes and the like
	labels  data.Labels
	memory  int64

	simulator simulator
}

func prepare(ctx context.Context, su *plan.Setup) (plan.Plan, error) {
	keys := su.Job.Spec.(*Spec)
	common, err := fits.ReadCommon(ctx, su, &keys.Spec)
	if err != nil {
		return nil, err
	}
	c := &calibration{keys: keys, memory: su.Memory}
	c.Job = fits.Job[truth, []rank]{Use: use, Common: common, Title: "Fitting simulated data", Sizes: slices.Repeat([]int{1}, keys.Fits), Fit: c.fit}
	if c.program, err = c.Model.Compile(); err != nil {
		return nil, err
	}
	if c.tree, err = stanfile.Checked(c.Model); err != nil {
		return nil, err
	}
	if len(c.tree.Decls(syntax.Parameters)) == 0 {
		return nil, fmt.Errorf("%s has no parameters, so there is nothing to calibrate", keys.Model)
	}
	files, err := stanfile.ReadData(ctx, keys.Data)
	if err != nil {
		return nil, err
	}
	if err := c.bind(su, files); err != nil {
		return nil, err
	}
	if keys.Generator != "" {
		return c, c.prepareGenerator(ctx, su, files)
	}
	return c, c.prepareOwn(ctx, su)
}

// bind takes what the files have. They may lack what will be simulated.
func (c *calibration) bind(su *plan.Setup, files []data.File) error {
	options := c.keys.Binding()
	options.Partial = true
	bound, err := data.Bind(c.tree, files, options)
	if err != nil {
		return err
	}
	su.NoteInput("the data", bound.JSON)
	for _, warning := range bound.Warnings {
		su.Warn("%s", warning)
	}
	for _, note := range bound.Notes {
		su.Show(progress.Note(note))
	}
	c.Model.DataName, c.Model.Seed, c.labels = cmp.Or(bound.Name, "the simulated data"), uint64(c.keys.Seed), bound.Labels
	if c.given, err = data.ParseJSON(c.Model.DataName, bound.JSON); err == nil {
		c.Data = string(c.given.Overlay(new(data.Set)))
	}
	return err
}

func (c *calibration) fit(ctx context.Context, i int) fits.Fit[truth] {
	name := fmt.Sprint(i + 1)
	fit := fits.Fit[truth]{Name: name, Seed: c.keys.Seed, Stream: c.keys.Stream + fits.Stream(c.keys.Seed, name), Labels: c.labels}
	known, simulated, err := c.simulator.simulate(ctx, i, newRandom(c.keys.Seed, simulationStream, fit.Stream))
	if err != nil {
		fit.Error = "its data could not be simulated: " + err.Error()
	}
	fit.Known, fit.Data = known, string(simulated)
	return fit
}

// The streams of random numbers beside those of the chains.
const (
	simulationStream = -200 - iota
	rankStream
	trialStream
)

func newRandom(seed int64, labels ...int) *rand.Rand {
	source := new(rand.PCG)
	variate.Reseed(source, uint64(seed), labels...)
	return rand.New(source)
}

// withData returns the JSON of the given data, with some that were simulated.
func (c *calibration) withData(simulated []byte) ([]byte, error) {
	own, err := data.ParseJSON(c.Model.DataName, simulated)
	if err != nil {
		return nil, err
	}
	return c.given.Overlay(own), nil
}

// load gives the model simulated data.
func (c *calibration) load(ctx context.Context, simulated []byte, priorOnly bool) (*stan.Model, error) {
	whole, err := c.withData(simulated)
	if err != nil {
		return nil, err
	}
	options := c.Model.LoadOptions(ctx, c.memory, nil)
	options.PriorOnly = priorOnly
	model, err := c.program.Load(whole, options)
	if errors.Is(err, stan.ErrImproperPrior) {
		err = fmt.Errorf("%w\nCalibration draws the true values from the prior", err)
	}
	return model, err
}

// checkChosen refuses a name in variables or exclude that the model lacks.
func checkChosen(su *plan.Setup, keys *Spec, model *stan.Model) error {
	var columns []draws.Column
	for _, c := range model.Columns() {
		columns = append(columns, draws.Column{Name: c.Name})
	}
	return mcmc.CheckChosen(su.Job, &keys.Spec, columns)
}

// parameterNames returns those of the columns of a model's parameters, which come first.
func parameterNames(model *stan.Model) (names []string) {
	for _, c := range model.Columns() {
		if c.Block == stan.Parameters {
			names = append(names, c.Name)
		}
	}
	return names
}
