package calibrate

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/stan/data"
	"github.com/bayesq/bayesq/internal/stan/eval"
	"github.com/bayesq/bayesq/pkg/stan"
)

// A point is some arbitrary parameters, with outcomes that were simulated at them.
type point struct {
	q         []float64
	z         []int
	columns   []float64
	simulated []byte
}

// A world is the model under one set of simulated outcomes.
type world struct {
	model        *eval.Model
	whole, prior *stan.Model
}

// checkSeparate refuses a model whose density is not a prior times the statements that will be simulated: one
// whose outcomes also serve as predictors, bounds or scales, or that has other terms about data. Its ranks
// would not be uniform however right it is. It tries the model under two sets of outcomes, and returns its prior.
func (c *calibration) checkSeparate(ctx context.Context, o *own) (*stan.Model, error) {
	points, err := o.arbitraryPoints(ctx)
	if err != nil {
		return nil, fmt.Errorf("the model cannot simulate its own data, as when an outcome is also a predictor or has no plain statement: %w\n%s", err, generatorRemedy)
	}
	var worlds [2]world
	for k := range worlds {
		if worlds[k], err = c.newWorld(ctx, points[k].simulated); err != nil {
			return nil, err
		}
	}
	var shifts, rests []float64
	reused := false
	for _, p := range points {
		var columns [2][]float64
		var simulated [2][]byte
		var logPrior [2]float64
		for k, w := range worlds {
			columns[k] = make([]float64, len(p.columns))
			_ = w.prior.NewInstanceUntil(ctx.Done()).Constrain(columns[k], p.q, p.z) // an error shows as a difference
			simulated[k], _ = o.outcomesAt(ctx, w.model, p.columns, newRandom(0, trialStream))
			logPrior[k] = logDensity(w.prior.NewInstanceUntil(ctx.Done()), p.q, p.z)
		}
		reused = reused || !slices.Equal(columns[0], columns[1]) || !bytes.Equal(simulated[0], simulated[1])
		shifts = append(shifts, logPrior[1]-logPrior[0])
		rests = append(rests, logDensity(worlds[0].whole.NewInstanceUntil(ctx.Done()), p.q, p.z)-logPrior[0]-o.logLikelihood(ctx, worlds[0].model, p.columns))
	}
	switch outcomes := strings.Join(o.outcomes, " and "); {
	case reused || varies(shifts):
		return nil, fmt.Errorf("%s also uses %s in a prior, a bound or a predictor, so it cannot simulate its own data\n%s", c.keys.Model, outcomes, generatorRemedy)
	case varies(rests):
		return nil, fmt.Errorf("the likelihood of %s has more terms than the plain statements about %s, so it cannot simulate its own data\n%s", c.keys.Model, outcomes, generatorRemedy)
	}
	o.standIn = points[0].simulated
	return worlds[0].prior, nil
}

// arbitraryPoints returns at least two at which the outcomes can be simulated.
func (o *own) arbitraryPoints(ctx context.Context) (points []point, failure error) {
	const wanted, tries = 4, 40
	random, output := newRandom(0, trialStream), o.model.PlainOutputs().NewOutput(ctx.Done())
	for try := 0; try < tries && len(points) < wanted; try++ {
		p := point{columns: make([]float64, len(o.model.Columns))}
		for range o.model.Dim {
			p.q = append(p.q, 2*random.Float64()-1)
		}
		x := slices.Clone(p.q)
		for _, r := range o.model.Ints {
			value := r.Lo + random.IntN(r.Hi-r.Lo+1)
			p.z, x = append(p.z, value), append(x, float64(value))
		}
		err := output.Constrain(p.columns, x)
		if err == nil {
			p.simulated, err = o.outcomesAt(ctx, o.model, p.columns, random)
		}
		if err == nil {
			points = append(points, p)
		}
		failure = cmp.Or(failure, err)
	}
	if len(points) < 2 {
		return nil, failure
	}
	return points, nil
}

func (c *calibration) newWorld(ctx context.Context, simulated []byte) (w world, err error) {
	if w.whole, err = c.load(ctx, simulated, false); err != nil {
		return w, fmt.Errorf("the model refuses data that it simulated itself: %w\n%s", err, generatorRemedy)
	}
	if w.prior, err = c.load(ctx, simulated, true); err != nil {
		return w, err
	}
	whole, err := c.withData(simulated)
	if err != nil {
		return w, err
	}
	set, err := data.ParseJSON(c.Model.DataName, whole)
	if err == nil {
		w.model, err = c.evaluate(ctx, set)
	}
	return w, err
}

// logLikelihood returns that of the plain statements, or NaN.
func (o *own) logLikelihood(ctx context.Context, model *eval.Model, parameters []float64) (sum float64) {
	for _, name := range o.outcomes {
		y, _ := model.Constant(name)
		firsts, err := model.NewObserver(o.tree, name, ctx.Done()).LogLikelihood(y.Elems, parameters)
		if err != nil {
			return math.NaN()
		}
		for _, place := range firsts {
			sum += y.Elems[place]
		}
	}
	return sum
}

// logDensity is NaN at a point that is rejected.
func logDensity(instance *stan.Instance, q []float64, z []int) float64 {
	instance.SetInts(z)
	lp, err := instance.LogProb(nil, q)
	if err != nil {
		return math.NaN()
	}
	return lp
}

// varies reports whether the finite values among some log densities differ by enough to matter.
func varies(values []float64) bool {
	values = slices.DeleteFunc(values, func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) })
	return len(values) > 1 && slices.Max(values)-slices.Min(values) > 1e-3
}
