package calibrate

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/jsonfloat"
	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/mcmc"
	"github.com/bayesq/bayesq/internal/mcmc/fits"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
	"github.com/bayesq/bayesq/internal/stan/data"
	"github.com/bayesq/bayesq/internal/stan/eval"
	"github.com/bayesq/bayesq/internal/stan/library/standard"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	sampler "github.com/bayesq/bayesq/pkg/mcmc"
	"github.com/bayesq/bayesq/pkg/stan"
)

const generatorRemedy = "Write a program whose generated quantities draw the parameters and the data, and give it as --generator"

// own simulates with the model itself: parameters from its prior, and outcomes from its statements.
type own struct {
	tree     *syntax.Program
	outcomes []string
	model    *eval.Model // with the given data
	names    []string    // of the parameters' columns
	// standIn has outcomes with which the model can be loaded for its prior.
	standIn []byte

	// The parameters come from exact or, if that is nil, from chains: sampled has a row for each fit.
	mu       sync.Mutex // guards exact and instance
	exact    sampler.Prior
	instance *stan.Instance
	sampled  [][]float64
}

func (c *calibration) prepareOwn(ctx context.Context, su *plan.Setup) error {
	o := &own{tree: c.tree, outcomes: eval.Outcomes(c.tree)}
	if len(o.outcomes) == 0 {
		return fmt.Errorf("%s has no plain statement such as \"y ~ normal(mu, sigma)\" to simulate from\n%s", c.keys.Model, generatorRemedy)
	}
	inData := declared(c.tree, syntax.Data)
	for _, name := range o.outcomes {
		if !inData[name] {
			return fmt.Errorf("%s gives a distribution to %s, which is transformed data, so the data cannot be simulated\n%s", c.keys.Model, name, generatorRemedy)
		}
	}
	var err error
	if o.model, err = c.evaluate(ctx, c.given); err != nil {
		return err
	}
	prior, err := c.checkSeparate(ctx, o)
	if err != nil {
		return err
	}
	// The instance outlives this call, and each of its draws is quick.
	o.names, o.instance = parameterNames(prior), prior.NewInstance()
	o.exact, c.simulator = o.instance.ExactPrior(), o
	return checkChosen(su, c.keys, prior)
}

// evaluate gives the program data, which may lack the outcomes.
func (c *calibration) evaluate(ctx context.Context, set *data.Set) (*eval.Model, error) {
	options := eval.Options{Rand: eval.TransformedDataRand(c.Model.Seed), Cancel: ctx.Done(), Memory: c.memory, Earlier: new(data.Set)}
	model, err := eval.NewModel(c.tree, standard.Table(), set, options)
	for _, d := range c.tree.Decls(syntax.Data) {
		if err != nil && !set.Has(d.Name) && eval.Statements(c.tree, d.Name) == nil {
			return nil, syntax.Errorf(d.Pos, "the data have no value for %s; calibration simulates only the outcomes, and takes sizes and predictors from --data", d.Name)
		}
	}
	return model, err
}

// outcomesAt returns the JSON of outcomes that a model simulates at the columns of its parameters.
func (o *own) outcomesAt(ctx context.Context, model *eval.Model, parameters []float64, random *rand.Rand) ([]byte, error) {
	var object []byte
	for _, name := range o.outcomes {
		y, _ := model.Constant(name)
		if err := model.NewObserver(o.tree, name, ctx.Done()).Simulate(y.Elems, parameters, random); err != nil {
			return nil, err
		}
		object = data.AppendArray(object, name, y.Dims, y.Elems)
	}
	return data.Finish(object), nil
}

func (o *own) simulate(ctx context.Context, fit int, random *rand.Rand) (truth, []byte, error) {
	parameters, err := o.parameters(fit, random)
	if err != nil {
		return nil, nil, err
	}
	known := truth{}
	for i, name := range o.names {
		known[name] = jsonfloat.Float(parameters[i])
	}
	simulated, err := o.outcomesAt(ctx, o.model, parameters, random)
	return known, simulated, err
}

func (o *own) parameters(fit int, random *rand.Rand) ([]float64, error) {
	if o.sampled != nil {
		return o.sampled[fit], nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	q, z, columns := make([]float64, o.instance.Dim()), make([]int, o.instance.NumInts()), make([]float64, len(o.model.Columns))
	if err := o.exact.Draw(q, z, random); err != nil {
		return nil, err
	}
	return columns, o.instance.Constrain(columns, q, z)
}

// samplePrior runs chains on a prior that cannot be drawn from directly, until draws far apart are as good as independent.
func (c *calibration) samplePrior(ctx context.Context, host *plan.Run, o *own) error {
	const essPerFit, mostDrawsPerFit = 2, 64
	host.Show(progress.Note("The prior cannot be drawn from directly, so chains sample it first."))
	whole, err := c.withData(o.standIn)
	if err != nil {
		return err
	}
	n := c.keys.Fits
	keys := sampling.Spec{
		Model: c.keys.Model, PriorOnly: true, Sampler: sampling.Auto, Metric: "auto", MaxDepth: 10, Seed: c.keys.Seed, CheckpointEvery: c.keys.CheckpointEvery,
		Chains: 4, Thin: 1, Draws: max(1000, 2*n), MaxDraws: max(8000, mostDrawsPerFit*n), MaxRHat: sampling.DefaultMaxRHat, MinESS: new(float64(max(400, essPerFit*n))),
		Variables: slices.Compact(variablesOf(c.tree.Decls(syntax.Parameters))),
	}
	in := mcmc.Input{Spec: &keys, Source: c.Model, Program: c.program, Data: &data.Bound{Name: c.Model.DataName, JSON: whole}, Memory: host.Memory}
	prior, err := fits.Alone(ctx, host, "prior", in)
	if err != nil {
		return err
	}
	if !prior.Result.Converged {
		return badinput.Wrap(errors.New("chains on the prior do not converge, so it gives no true values. " + strings.Join(prior.Result.Failures, " ") + "\n" + generatorRemedy))
	}
	o.sampled, err = spacedParameters(ctx, prior, n)
	return err
}

func variablesOf(decls []*syntax.Decl) (names []string) {
	for _, d := range decls {
		names = append(names, d.Name)
	}
	return names
}
