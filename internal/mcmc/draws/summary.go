package draws

import (
	"context"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/bayesq/bayesq/pkg/mcmc"
)

// Verdict says whether a column's draws can be trusted.
type Verdict string

// The verdicts.
const (
	OK       Verdict = "ok"
	Constant Verdict = "constant"
	Failed   Verdict = "failed"
	// Approximate is the verdict on every column of a set that has an Approximation.
	Approximate Verdict = "approximate"
)

// Criteria are what a column must meet. MinESS counts all chains together.
type Criteria struct{ MaxRHat, MinESS float64 }

// DefaultLevel is the probability of the interval in a summary.
const DefaultLevel = 0.95

// SummaryOptions say how to summarise.
type SummaryOptions struct {
	Criteria
	Level  float64 // of the central interval
	Memory int64
}

// Row is the summary of a column. Its quantiles are the interval's lower end, the median and the upper end.
type Row struct {
	Column
	mcmc.Summary
	Verdict Verdict

	index int
	lean  float64 // of the divergent draws
}

// SummaryHeader names the fields of a summary, as [Row.Numbers] orders those between the first and last.
func SummaryHeader(level float64) []string {
	header := []string{"variable", "mean", "sd"}
	for _, p := range probabilities(level) {
		percent := strconv.FormatFloat(100*p, 'f', -1, 32)
		header = append(header, "q"+strings.Replace(percent, ".", "_", 1))
	}
	return append(header, "mcse_mean", "ess_bulk", "ess_tail", "rhat", "verdict")
}

// LabelField follows the fields of [SummaryHeader] in a summary that is [Labelled].
const LabelField = "label"

// Labelled reports whether any row has a label.
func Labelled(rows []Row) bool {
	return slices.ContainsFunc(rows, func(r Row) bool { return r.Label != "" })
}

// Numbers returns the row's numeric fields.
func (r Row) Numbers() []float64 {
	return []float64{r.Mean, r.SD, r.Quantiles[0], r.Quantiles[1], r.Quantiles[2], r.MCSE, r.ESSBulk, r.ESSTail, r.RHat}
}

// SetNumbers is the inverse of Numbers.
func (r *Row) SetNumbers(number func(j int) float64) {
	r.Mean, r.SD, r.Quantiles = number(0), number(1), []float64{number(2), number(3), number(4)}
	r.MCSE, r.ESSBulk, r.ESSTail, r.RHat, r.Constant = number(5), number(6), number(7), number(8), r.SD == 0
}

func probabilities(level float64) []float64 { return []float64{(1 - level) / 2, 0.5, (1 + level) / 2} }

// summarizers keeps working space, and the tables of normal scores in it, from one pass to the next.
var summarizers = sync.Pool{New: func() any { return new(mcmc.Summarizer) }}

// Summarize returns a row for each of the given columns. It uses every core that the memory allows.
func (s *Set) Summarize(ctx context.Context, columns []int, opts SummaryOptions) ([]Row, error) {
	divergent, err := s.divergentDraws(ctx)
	if err != nil {
		return nil, err
	}
	const bytesPerDraw = 80 // in a Summarizer
	workers := min(runtime.GOMAXPROCS(0), max(1, int(opts.Memory/2/bytesPerDraw)/max(s.Len(), 1)))
	rows := make([]Row, 0, len(columns))
	err = s.Scan(ctx, columns, opts.Memory/2, func(block []int, values [][]float64) error {
		out := rows[len(rows) : len(rows)+len(block)]
		var next atomic.Int64
		var group sync.WaitGroup
		for range min(workers, len(block)) {
			group.Go(func() {
				summarizer := summarizers.Get().(*mcmc.Summarizer)
				defer summarizers.Put(summarizer)
				for j := next.Add(1) - 1; j < int64(len(block)); j = next.Add(1) - 1 {
					summary := summarizer.Summarize(s.ByChain(values[j]), probabilities(opts.Level)...)
					column := s.Columns[block[j]]
					out[j] = Row{column, summary, opts.Judge(column, summary), block[j], meanOffset(values[j], divergent, summary.Quantiles)}
					if s.Approximation != nil {
						out[j] = s.approximated(out[j])
					}
				}
			})
		}
		group.Wait()
		rows = rows[:len(rows)+len(block)]
		return nil
	})
	return rows, err
}

// Judge gives the verdict on a column with this summary.
func (c Criteria) Judge(column Column, s mcmc.Summary) Verdict {
	switch {
	case s.Constant && !column.Free:
		return Constant
	case s.RHat <= c.MaxRHat && min(s.ESSBulk, s.ESSTail) >= c.MinESS:
		return OK
	}
	return Failed
}
