package draws

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/base/jsonfloat"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
	"github.com/bayesq/bayesq/pkg/stan"
)

// The columns that approximate draws have beside lp__, named as by CmdStan's Pathfinder.
const (
	LogApprox = "lp_approx__"
	Path      = "path__"
)

// SamplerColumnsOf returns the columns that begin every draw under a value of the key sampler.
func SamplerColumnsOf(sampler string) []Column {
	all := []Column{{Name: LogProb, Role: Sampler}, {Name: LogApprox, Role: Sampler}, {Name: Path, Role: Sampler, Int: true}}
	if n := slices.Index([]string{sampling.Optimize, sampling.Laplace, sampling.Pathfinder}, sampler); n >= 0 {
		return all[:n+1]
	}
	return SamplerColumns()
}

// approximationKey is where a Parquet file's metadata has its [sampling.Approximation], in JSON.
const approximationKey = "bayesq.approximation"

func (s *Set) parquetMeta() (map[string]string, error) {
	if s.Approximation == nil {
		return parquetMeta, nil
	}
	described, err := json.Marshal(s.Approximation)
	return map[string]string{versionKey: parquetMeta[versionKey], approximationKey: string(described)}, err
}

// approximation returns what a file says of its being approximate, or nil if it holds a Markov chain.
func (f *file) approximation() *sampling.Approximation {
	a := &sampling.Approximation{ParetoK: jsonfloat.Float(math.NaN())}
	switch method := f.cmdStan.method; {
	case json.Unmarshal([]byte(f.described), a) == nil && a.Best <= len(a.Starts):
	case slices.Contains([]string{sampling.Optimize, sampling.Laplace, sampling.Pathfinder, "variational"}, method):
		a = &sampling.Approximation{Method: method, ParetoK: jsonfloat.Float(f.cmdStan.paretoK)}
	case !slices.Contains(f.names, LogApprox):
		return nil
	}
	return a
}

// approximated withholds from a summary the figures that would pass approximate draws for a chain's.
func (s *Set) approximated(row Row) Row {
	row.MCSE, row.ESSBulk, row.ESSTail, row.RHat, row.Verdict = math.NaN(), math.NaN(), math.NaN(), math.NaN(), Approximate
	if s.Approximation.IsMode() {
		row.SD, row.Quantiles, row.Constant = math.NaN(), []float64{math.NaN(), row.Mean, math.NaN()}, false
	}
	return row
}

func (s *Set) diagnoseApproximation(ctx context.Context, rows []Row) (*Diagnosis, error) {
	nan := math.NaN()
	d := &Diagnosis{Approximation: s.Approximation, PriorOnly: s.PriorOnly, MaxRHat: nan, MinESSBulk: nan, MinESSTail: nan, AcceptanceRate: nan}
	d.Failures, d.Warnings = s.Approximation.Failures(), slices.Concat(s.Approximation.Warnings(s.Len()), outputWarnings(rows))
	var err error
	d.Chains, err = s.health(ctx)
	return d, err
}

// Parameters returns the values of the columns that hold a model's parameters, in the model's order.
func (s *Set) Parameters(ctx context.Context, model *stan.Model) ([][]float64, error) {
	index := make(map[string]int, len(s.Columns))
	for i, c := range s.Columns {
		index[c.Name] = i
	}
	var columns []int
	for _, c := range model.Columns() {
		if c.Block != stan.Parameters {
			break
		}
		i, ok := index[c.Name]
		if !ok {
			return nil, fmt.Errorf("the draws lack the parameter %s", c.Name)
		}
		columns = append(columns, i)
	}
	return s.Read(ctx, columns...)
}
