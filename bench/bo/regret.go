package main

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/bayesq/bayesq/pkg/bo"
)

const (
	peerSeeds = 30
	// regretFloor is the regret below which two results count as equally good.
	regretFloor  = 1e-3
	significance = 0.01
)

// A comparison sets our studies of one problem against a peer's.
type comparison struct {
	ours, theirs float64 // median regrets
	z            float64 // of the rank-sum test; below 0 if our regrets are the lower
	failed       float64 // the share of our trials that failed
}

func (c comparison) p() float64   { return 2 * distuv.UnitNormal.CDF(-math.Abs(c.z)) }
func (c comparison) better() bool { return c.z < 0 && c.p() < significance }
func (c comparison) worse() bool  { return c.z > 0 && c.p() < significance }

// runOurs runs a study for each seed.
func (b *bench) runOurs(p problem, inFlight int) ([]outcome, error) {
	outcomes := make([]outcome, b.seeds)
	for i := range outcomes {
		study, err := bo.NewStudy(p.Space, p.options(b.optionsFor(i)))
		if err != nil {
			return nil, err
		}
		if outcomes[i], err = simulate(study, p, inFlight, b.firstSeed+i); err != nil {
			return nil, err
		}
	}
	return outcomes, nil
}

// compare prints and returns how our outcomes stand against a method's.
func (b *bench) compare(p problem, inFlight int, ours []outcome, method string) (comparison, error) {
	theirs, err := b.peers.get(p, method, inFlight, peerSeeds)
	if err != nil {
		return comparison{}, err
	}
	x, y := regrets(ours), regrets(theirs)
	c := comparison{ours: median(x), theirs: median(y), z: rankSum(x, y), failed: failedShare(ours, p)}
	fmt.Printf("%-16s %d in flight  ours %-8.3g %-10s %-8.3g ratio %-6.3f z %+.1f p %-8.2g", p.Name, inFlight, c.ours, method, c.theirs, c.ours/c.theirs, c.z, c.p())
	if c.failed > 0 {
		fmt.Printf(" failed %.0f%% against %.0f%%", 100*c.failed, 100*failedShare(theirs, p))
	}
	fmt.Println()
	return c, nil
}

// A tally sums up comparisons with Optuna's GP.
type tally struct {
	better, worse int
	ratio         float64 // the geometric mean of the ratios of median regret
}

func (b *bench) tally(problems []problem, inFlight int) (tally, error) {
	t := tally{ratio: 1}
	for _, p := range problems {
		ours, err := b.runOurs(p, inFlight)
		if err != nil {
			return t, err
		}
		c, err := b.compare(p, inFlight, ours, "optuna-gp")
		if err != nil {
			return t, err
		}
		if c.better() {
			t.better++
		} else if c.worse() {
			t.worse++
		}
		t.ratio *= math.Pow(c.ours/c.theirs, 1/float64(len(problems)))
	}
	return t, nil
}

func (b *bench) checkRegret() error {
	for _, inFlight := range []int{1, 8} {
		t, err := b.tally(standardProblems(), inFlight)
		if err != nil {
			return err
		}
		b.Judge(t.worse == 0 && t.better >= 3 && t.ratio <= 0.5,
			"%d in flight: worse on %d (target 0), better on %d (at least 3), mean ratio %.3f (at most 0.5)", inFlight, t.worse, t.better, t.ratio)
	}
	return nil
}

func (b *bench) checkCrashes() error {
	for _, p := range crashingProblems() {
		ours, err := b.runOurs(p, 1)
		if err != nil {
			return err
		}
		for _, method := range []string{"optuna-gp", "optuna-tpe"} {
			c, err := b.compare(p, 1, ours, method)
			if err != nil {
				return err
			}
			b.Judge(c.better() && c.failed < 0.25, "%s: significantly better than %s, with under a quarter of trials failed", p.Name, method)
		}
	}
	return nil
}

func regrets(outcomes []outcome) []float64 {
	floored := make([]float64, len(outcomes))
	for i, o := range outcomes {
		floored[i] = max(o.regret, regretFloor)
	}
	return floored
}

func failedShare(outcomes []outcome, p problem) float64 {
	failed := 0
	for _, o := range outcomes {
		failed += o.failed
	}
	return float64(failed) / float64(len(outcomes)*p.budget)
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// rankSum returns the Mann-Whitney statistic of x against y as a standard normal score, allowing for ties.
func rankSum(x, y []float64) float64 {
	u := 0.0
	for _, a := range x {
		for _, b := range y {
			if a > b {
				u++
			} else if a == b {
				u += 0.5
			}
		}
	}
	counts := make(map[float64]float64)
	for _, v := range slices.Concat(x, y) {
		counts[v]++
	}
	ties := 0.0
	for _, t := range counts {
		ties += t*t*t - t
	}
	if len(counts) == 1 {
		return 0
	}
	pairs, n := float64(len(x)*len(y)), float64(len(x)+len(y))
	return (u - pairs/2) / math.Sqrt(pairs/12*(n+1-ties/(n*(n-1))))
}
