package mcmc

import (
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/vec"
)

// ladderWarmup is the number of scans of a ladder's warm-up, unless one is given.
const ladderWarmup = 160

func (l *ladder) warmupScans() int {
	switch l.opts.Warmup {
	case 0:
		return ladderWarmup
	case NoWarmup:
		return 0
	}
	return l.opts.Warmup
}

// step runs one scan. In warm-up the rungs are spaced again at the end of rounds of growing length; a
// last stretch lets them settle.
func (l *ladder) step() Stats {
	length := l.warmupScans()
	stats := l.scan(l.Scans < length)
	for _, twentieths := range []int{1, 2, 4, 7, 12} {
		if l.Scans == length*twentieths/20 {
			l.respace(&l.Near)
			l.respace(&l.Far)
			l.rationFar()
			break
		}
	}
	return stats
}

// respace gives a leg as many rungs as have about half of the swaps refused, at equal rates. The sum of
// those rates, the barrier, hardly depends on the spacing.
func (l *ladder) respace(g *leg) {
	const fewestTries, rungsPerBarrier, mostRungs = 3, 2, 32
	if slices.Max(g.Tried) < fewestTries {
		return
	}
	rates := make([]float64, len(g.Betas))
	for i, tried := range g.Tried {
		rates[i] = (g.Refused[i] + 0.01) / (tried + 0.02)
	}
	barrier := vec.Sum(rates)
	n := min(int(math.Ceil(rungsPerBarrier*barrier)), mostRungs)
	spaced := leg{Far: g.Far, Refused: make([]float64, n), Tried: make([]float64, n)}
	i, below := 0, 0.0 // the barrier below old rung i
	for k := range n {
		level := barrier * float64(k) / float64(n)
		for ; i < len(rates)-1 && below+rates[i] <= level; i++ {
			below += rates[i]
		}
		// A point from above is sure to be in the support.
		next, above, step := 1.0, l.Top, g.Steps[i]
		if i+1 < len(rates) {
			next, above, step = g.Betas[i+1], g.Rungs[i+1], g.Steps[i+1]
		}
		spaced.Betas = append(spaced.Betas, betaBetween(g.Betas[i], next, (level-below)/rates[i], rates[i]))
		spaced.Rungs, spaced.Steps = append(spaced.Rungs, above.clone()), append(spaced.Steps, step)
	}
	*g = spaced
}

// betaBetween returns the β that lies a share of the barrier from one rung to the next. The barrier
// grows with log β, but for next to the reference, where it is linear unless nearly all swaps are refused.
func betaBetween(low, high, share, rate float64) float64 {
	const steepest, least = 8, 1e-30
	switch {
	case share == 0:
		return low
	case low == 0:
		return max(high*vec.Pow(share, min(1/(1-rate), steepest)), least)
	}
	return low * vec.Pow(high/low, share)
}

// rationFar has the far leg of a costly density sit out most scans. It is there for what the search
// missed, and should not take much longer than the rest.
func (l *ladder) rationFar() {
	const gradientsPerRung, operationsPerScan, rarest = 1<<innerDepth + 1, 5e5, 8
	allowed := max(l.affordable(operationsPerScan), int64(gradientsPerRung*(len(l.Near.Rungs)+1)))
	l.FarEvery = int(min(1+int64(gradientsPerRung*len(l.Far.Rungs))/(allowed+1), rarest))
}
