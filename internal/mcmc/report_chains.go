package mcmc

import (
	"context"
	"fmt"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/report"
	"github.com/bayesq/bayesq/internal/report/plot"
	"github.com/bayesq/bayesq/pkg/mcmc"
)

// mostChains is how many chains have a colour of their own.
const mostChains = 8

// addVariables gives each row a line of four plots.
func (m *mcmcPage) addVariables(ctx context.Context, rows []draws.Row) error {
	columns, err := m.read(ctx, rows)
	if err != nil || len(rows) == 0 {
		return err
	}
	text := "The worst mixed come first."
	if len(rows) < len(m.rows) {
		text = fmt.Sprintf("These are %d of the %s variables. %s", len(rows), report.Count(len(m.rows)), text)
	}
	if len(m.run.Chains) > mostChains {
		text += fmt.Sprintf(" Lines show the first %d chains.", mostChains)
	}
	m.AddSection("Chains", text)
	for i, r := range rows {
		name, values, sorted := r.Title(), columns[i], sortedSample(columns[i])
		chains := m.run.ByChain(values)[:min(len(m.run.Chains), mostChains)]
		s := m.AddSubsection(name, fmt.Sprintf("R-hat %s, bulk ESS %s, tail ESS %s: %s", report.Fixed(r.RHat, 3), report.Fixed(r.ESSBulk, 0), report.Fixed(r.ESSTail, 0), r.Verdict))
		s.AddFigure("Trace of "+name, "Healthy chains overlap in one level band, with no drift or flat stretch.", m.withLegend(traceChart(r, chains)))
		if r.Int {
			s.AddFigure("Probabilities of "+name, "Each bar is the "+m.result.Distribution()+" probability of the values under it.", histogram(name, values, sorted))
		} else {
			s.AddFigure("Histogram of "+name, "The "+m.result.Distribution()+": the higher the bar, the more plausible the value.", histogram(name, values, sorted))
		}
		s.AddFigure("Ranks of "+name, "Chains that agree stay near the dashed line.", m.withLegend(rankChart(sorted, chains)))
		s.AddFigure("Autocorrelation of "+name, "The sooner it falls to 0, the more each draw is worth.", m.withLegend(autocorrelationChart(chains)))
	}
	return nil
}

func (m *mcmcPage) withLegend(chart *plot.Chart) *plot.Chart {
	for i, chain := range m.run.Chains[:min(len(m.run.Chains), mostChains)] {
		chart.Legend(plot.Series(i), fmt.Sprint("chain ", chain.ID))
	}
	return chart
}

func traceChart(r draws.Row, chains [][]float64) *plot.Chart {
	xs, ys := make([][]float64, len(chains)), make([][]float64, len(chains))
	for i, chain := range chains {
		xs[i], ys[i] = extremes(chain, 100)
	}
	y := plot.Linear(r.Title(), ys...)
	if r.Int {
		y = y.Whole()
	}
	chart := plot.New(plot.FromZero("draw", xs...).Whole(), y)
	for i := range chains {
		chart.Line(plot.Pen{Color: plot.Series(i), Width: 0.7, Opacity: 0.7}, xs[i], ys[i])
	}
	return chart
}

// extremes keeps the lowest and highest value of each stretch, so that a short
// line still shows every excursion.
func extremes(values []float64, stretches int) (xs, ys []float64) {
	size := (len(values) + stretches - 1) / stretches
	xs, ys = make([]float64, 0, 2*stretches), make([]float64, 0, 2*stretches)
	for start := 0; start < len(values); start += size {
		stretch := values[start:min(start+size, len(values))]
		low, high := floats.MinIdx(stretch), floats.MaxIdx(stretch)
		for _, i := range slices.Compact([]int{min(low, high), max(low, high)}) {
			xs, ys = append(xs, float64(start+i+1)), append(ys, stretch[i])
		}
	}
	return xs, ys
}

// shareBelow returns the share of a chain that lies below a rank of the sorted
// draws of all chains. Tied draws are spread evenly over the ranks that they share.
func shareBelow(chain, sorted []float64, rank int) float64 {
	if rank == len(sorted) {
		return 1
	}
	edge := sorted[rank]
	first, _ := slices.BinarySearch(sorted, edge)
	ties := sort.Search(len(sorted)-first, func(i int) bool { return sorted[first+i] > edge })
	var below, equal int
	for _, v := range chain {
		below, equal = below+oneIf(v < edge), equal+oneIf(v == edge)
	}
	return (float64(below) + float64(equal)*float64(rank-first)/float64(ties)) / float64(len(chain))
}

// oneIf lets a loop count without a branch, which random draws would mispredict.
func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// rankChart shows how each chain's draws spread over the ranks of all draws (Vehtari et al., 2021).
func rankChart(sorted []float64, chains [][]float64) *plot.Chart {
	const n = 10
	edges, shares := floats.Span(make([]float64, n+1), 0, 100), make([][]float64, len(chains))
	pooled := make([]float64, n+1)
	for c, chain := range chains {
		before := 0.0
		for bin := 1; bin <= n; bin++ {
			below := shareBelow(chain, sorted, bin*len(sorted)/n)
			shares[c], before = append(shares[c], below-before), below
		}
		shares[c] = append(shares[c], shares[c][n-1]) // to end the last step
		floats.Add(pooled, shares[c])
	}
	// The edges come from a sample, so the bins are only roughly equal. Make them exactly so.
	for c := range chains {
		floats.Div(shares[c], pooled)
		floats.Scale(float64(len(chains))/n, shares[c])
	}
	chart := plot.New(plot.Linear("rank among all draws (%)", edges), plot.FromZero("share of the chain", append(shares, []float64{2.0 / n})...))
	chart.Level(guide, 1.0/n)
	for c := range chains {
		chart.Steps(plot.Pen{Color: plot.Series(c)}, edges, shares[c])
	}
	return chart
}

// guide is the pen of lines that are there to compare with.
var guide = plot.Pen{Color: plot.Grey, Width: 1, Dashed: true}

func autocorrelationChart(chains [][]float64) *plot.Chart {
	lags := plot.Sequence(0, min(31, len(chains[0])))
	correlations := make([][]float64, len(chains))
	var centred []float64
	for c, chain := range chains {
		centred = append(centred[:0], chain...)
		floats.AddConst(-stat.Mean(chain, nil), centred)
		squares := floats.Dot(centred, centred)
		for lag := range lags {
			correlations[c] = append(correlations[c], floats.Dot(centred[lag:], centred[:len(centred)-lag])/squares)
		}
	}
	chart := plot.New(plot.Linear("lag", lags).Whole(), plot.Linear("correlation", append(correlations, []float64{0, 1})...))
	chart.Level(guide, 0)
	for c := range chains {
		chart.Line(plot.Pen{Color: plot.Series(c)}, lags, correlations[c])
	}
	return chart
}

// addSampler shows each chain's settings and troubles, and the energy plot.
func (m *mcmcPage) addSampler(ctx context.Context) error {
	s := m.AddSection("Sampler", "")
	s.Table = report.NewGrid("chain", "step size", "acceptance", "divergences", "at max depth", "E-BFMI")
	for _, c := range m.result.Chains {
		s.Table.AddRow(c.Divergences > 0, report.Count(c.Chain), report.Number(float64(c.StepSize)), report.Fixed(float64(c.AcceptanceRate), 2), report.Count(c.Divergences), report.Count(c.MaxDepthHits), report.Fixed(float64(c.EBFMI), 2))
	}
	energy, err := m.run.Named(ctx, draws.Energy)
	hamiltonian := m.run.Spec.ChainSampler() == mcmc.NUTS || m.run.Spec.ChainSampler() == mcmc.HMC
	if err != nil || energy == nil || !hamiltonian {
		return err
	}
	both := make([]float64, 2*(len(energy)-len(m.run.Chains)))
	levels, changes := both[:0], both[len(both)/2:][:0]
	for _, chain := range m.run.ByChain(energy) {
		mean := stat.Mean(chain, nil)
		for i := 1; i < len(chain); i++ {
			levels, changes = append(levels, chain[i]-mean), append(changes, chain[i]-chain[i-1])
		}
	}
	b := newBins(both, sortedSample(both), 36)
	levels, changes = b.shares(levels), b.shares(changes)
	chart := plot.New(b.axis("energy, centred"), plot.FromZero("share of draws", levels, changes))
	chart.Bars(plot.Pen{Opacity: 0.5}, b.centres(), levels, b.width)
	chart.Line(plot.Pen{Color: plot.Orange, Width: 2}, b.centres(), changes)
	chart.Legend(plot.Blue, "energy")
	chart.Legend(plot.Orange, "change per draw")
	s.AddFigure("Energy", "If the changes are much narrower than the energy, the tails are under-explored.", chart)
	return nil
}
