package report

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/bayesq/bayesq/internal/plot"
	"github.com/bayesq/bayesq/internal/run"
)

// replicateSuffix marks the generated quantity that simulates a data variable anew.
const replicateSuffix = "_rep"

const shownReplicates = 30

// addPredictiveChecks sets each data vector y beside its replicates y_rep.
func (m *mcmcPage) addPredictiveChecks(ctx context.Context) error {
	var data map[string]json.RawMessage
	for _, rows := range m.containers() {
		name, isReplicate := strings.CutSuffix(rows[0].Variable(), replicateSuffix)
		if !isReplicate {
			continue
		}
		if data == nil {
			text, err := m.run.Folder.ReadFile(ctx, run.DataFile)
			if err != nil || json.Unmarshal(text, &data) != nil {
				return ctx.Err()
			}
		}
		var observed []float64
		if json.Unmarshal(data[name], &observed) != nil || len(observed) != len(rows) {
			continue
		}
		columns, err := m.run.Find(rows[0].Variable())
		if err != nil {
			return err
		}
		replicates := make([][]float64, min(shownReplicates, m.run.Len()))
		if err := m.run.Scan(ctx, columns, scanMemory, func(_ []int, block [][]float64) error {
			for _, column := range block {
				for i, v := range thin(column, shownReplicates) {
					replicates[i] = append(replicates[i], v)
				}
			}
			return nil
		}); err != nil {
			return err
		}
		m.section("Predictive check of "+name, "").figure("Observed and simulated "+name, "The data should look like one more of the data sets that the model simulates.", overlayChart(name, observed, replicates))
	}
	return nil
}

// overlayChart draws cumulative distributions, which need no bins however few the values.
func overlayChart(name string, observed []float64, replicates [][]float64) *plot.Chart {
	const points = 80
	curve := func(values []float64) (xs, shares []float64) {
		sorted := sortedSample(values)
		for _, at := range append(thin(plot.Sequence(0, len(sorted)), points), float64(len(sorted)-1)) {
			if at >= 0 {
				xs, shares = append(xs, sorted[int(at)]), append(shares, (at+1)/float64(len(sorted)))
			}
		}
		return append(xs[:min(1, len(xs)):min(1, len(xs))], xs...), append([]float64{0}, shares...)[:len(xs)+min(1, len(xs))]
	}
	var pooled []float64
	for _, replicate := range replicates {
		pooled = append(pooled, thin(replicate, points)...)
	}
	chart := plot.New(newBins(pooled, sortedSample(pooled), 1).axis(name, observed...), plot.Linear("share at or below", []float64{0, 1}))
	for _, replicate := range replicates {
		xs, shares := curve(replicate)
		chart.Steps(plot.Pen{Color: plot.Sky, Width: 1, Opacity: 0.45}, xs, shares)
	}
	xs, shares := curve(observed)
	chart.Steps(plot.Pen{Color: plot.Ink, Width: 2}, xs, shares)
	chart.Legend(plot.Ink, "observed")
	chart.Legend(plot.Sky, "simulated")
	return chart
}
