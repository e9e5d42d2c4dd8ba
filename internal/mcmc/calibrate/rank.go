package calibrate

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/bayesq/bayesq/internal/base/jsonfloat"
	"github.com/bayesq/bayesq/internal/mcmc"
	"github.com/bayesq/bayesq/internal/mcmc/draws"
)

// maxRank is the number of draws that a true value is ranked among. A fit that converges under the default
// check has twice as many effective ones, so that these, evenly spaced, are as good as independent.
const maxRank = 199

// LogLikelihood is the variable under which the log likelihood of all the data is ranked. It fails
// where the parameters cannot, such as when a model ignores some of its data.
const LogLikelihood = "log_likelihood"

// A rank says where a true value lies among the draws of one fit.
type rank struct {
	Variable string `json:"variable"`
	// Rank counts the draws below Truth, and a random share of those that equal it.
	Rank  int             `json:"rank"`
	Truth jsonfloat.Float `json:"truth"`
	Mean  jsonfloat.Float `json:"mean"`
	SD    jsonfloat.Float `json:"sd"`
}

// rankTruth ranks the columns that have true values, and the log likelihood.
func rankTruth(ctx context.Context, fit *mcmc.Fit, in mcmc.Input, known truth) (ranks []rank, _ error) {
	random := newRandom(in.Spec.Seed, rankStream, in.Spec.Stream)
	parameters, complete := known.of(parameterNames(fit.Model))
	if complete && len(in.Spec.Variables) > 0 {
		known.derive(ctx, fit, parameters, random)
	}
	place := make(map[string]int, len(fit.Columns))
	for i, c := range fit.Columns {
		place[c.Name] = i
	}
	for _, row := range fit.Rows {
		value, isKnown := known[row.Name]
		// A real that the model fixes would be ranked by its rounding.
		if !isKnown || row.Hidden || row.Name == LogLikelihood || row.Constant && !row.Free && !row.Int {
			continue
		}
		column, err := fit.Read(ctx, place[row.Name])
		if err != nil {
			return nil, err
		}
		ranks = append(ranks, rank{row.Name, rankAmong(float64(value), spaced(column[0], maxRank), random), value, jsonfloat.Float(row.Mean), jsonfloat.Float(row.SD)})
	}
	if !complete {
		return ranks, nil
	}
	more, err := rankLikelihood(ctx, fit, in, parameters, random)
	return append(ranks, more...), err
}

// of returns the true values of some columns, if there is one for each.
func (t truth) of(names []string) (values []float64, complete bool) {
	for _, name := range names {
		value, ok := t[name]
		if !ok {
			return nil, false
		}
		values = append(values, float64(value))
	}
	return values, true
}

// derive adds what the model computes from the true parameters.
func (t truth) derive(ctx context.Context, fit *mcmc.Fit, parameters []float64, random *rand.Rand) {
	columns := fit.Model.Columns()
	values := make([]float64, len(columns))
	if fit.Model.NewGenerator(ctx.Done())(values, parameters, random) != nil {
		return
	}
	for i, c := range columns {
		if _, given := t[c.Name]; !given {
			t[c.Name] = jsonfloat.Float(values[i])
		}
	}
}

// rankLikelihood takes the likelihood to be the density less the prior, which holds however it is written.
func rankLikelihood(ctx context.Context, fit *mcmc.Fit, in mcmc.Input, parameters []float64, random *rand.Rand) ([]rank, error) {
	options := fit.Manifest.Model.LoadOptions(ctx, in.Memory, nil)
	options.PriorOnly = true
	priorModel, err := in.Program.Load(in.Data.JSON, options)
	if err != nil {
		return nil, ctx.Err() // the job has warned of it
	}
	whole, prior := fit.Model.NewInstanceUntil(ctx.Done()), priorModel.NewInstanceUntil(ctx.Done())
	q, z := make([]float64, whole.Dim()), make([]int, whole.NumInts())
	at := func(parameters []float64) float64 {
		if whole.Restore(q, z, parameters) != nil {
			return math.NaN()
		}
		return logDensity(whole, q, z) - logDensity(prior, q, z)
	}
	rows, err := spacedParameters(ctx, fit, maxRank)
	if err != nil {
		return nil, err
	}
	values := make([]float64, len(rows))
	for i, row := range rows {
		values[i] = at(row)
	}
	mean, sd := stat.MeanStdDev(values, nil)
	if rounding := 1e-9 * (1 + math.Abs(mean)); !(sd > rounding) {
		return nil, nil
	}
	value := at(parameters)
	if math.IsNaN(value) {
		value = math.Inf(-1)
	}
	return []rank{{LogLikelihood, rankAmong(value, values, random), jsonfloat.Float(value), jsonfloat.Float(mean), jsonfloat.Float(sd)}}, nil
}

func rankAmong(value float64, values []float64, random *rand.Rand) int {
	below, equal := 0, 0
	for _, x := range values {
		if x < value {
			below++
		} else if x == value {
			equal++
		}
	}
	return below + random.IntN(equal+1)
}

// spaced returns n of the values, evenly spread.
func spaced(values []float64, n int) []float64 {
	kept := make([]float64, n)
	for i := range kept {
		kept[i] = values[(2*i+1)*len(values)/(2*n)]
	}
	return kept
}

// spacedParameters returns the columns of the parameters at n draws, evenly spread.
func spacedParameters(ctx context.Context, fit *mcmc.Fit, n int) ([][]float64, error) {
	const memory = 32 << 20
	rows := make([][]float64, n)
	columns := fit.Where(func(c draws.Column) bool { return c.Role == draws.Parameter })
	return rows, fit.Scan(ctx, columns, memory, func(_ []int, values [][]float64) error {
		for _, column := range values {
			for i, x := range spaced(column, n) {
				rows[i] = append(slices.Grow(rows[i], len(columns)-len(rows[i])), x)
			}
		}
		return nil
	})
}
