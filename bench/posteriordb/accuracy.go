package main

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/bayesq/bayesq/bench/internal/ours"
	"github.com/bayesq/bayesq/bench/internal/posterior"
	"github.com/bayesq/bayesq/pkg/mcmc"
)

// What every variable of the reference must meet. A stuck chain inflates its
// own MCSE, so the mean alone would prove little.
const (
	minESS     = 2000
	maxZ       = 4    // the difference of the means, in combined MCSE
	maxSDError = 0.15 // relative
	maxRHat    = 1.01
)

const maxDraws = 64000

func accuracyCheck(binary ours.Binary, seed string) check {
	return func(p posterior.Loaded) (string, error) {
		reference, err := p.Reference()
		if err != nil {
			return "", err
		}
		// Where the reference needed short steps to be right, so may we.
		targetAccept, err := p.ReferenceTargetAccept()
		if err != nil {
			return "", err
		}
		out := filepath.Join(p.Dir, fmt.Sprint("accuracy-", os.Getpid()))
		defer func() { _ = os.RemoveAll(out) }()
		for draws := 1000; ; draws *= 2 {
			run, err := binary.Sample(p.ModelPath, p.DataPath, out, "--seed", seed, "--draws", fmt.Sprint(draws), "--target-accept", fmt.Sprint(targetAccept))
			if err != nil {
				return "", err
			}
			rows, err := binary.Summary(out)
			if err != nil {
				return "", err
			}
			w := compare(rows, reference)
			if w.ess < w.essNeeded && draws < maxDraws {
				continue
			}
			figures := fmt.Sprintf("%5d draws, ESS %5.0f, z %.1f, sd off %4.1f%%, R-hat %.3f, %d divergent",
				draws, w.ess, w.z, 100*w.sdError, w.rHat, run.Divergences) + w.remarks
			if w.ess >= minESS && w.z <= maxZ && w.sdError <= maxSDError && w.rHat < maxRHat {
				return figures, nil
			}
			return figures, errors.New("the draws do not match the reference")
		}
	}
}

// worst holds the worst of each figure over the variables.
type worst struct {
	ess, z, sdError, rHat float64
	essNeeded             float64
	remarks               string
}

func compare(rows map[string]ours.Row, reference []map[string][]float64) worst {
	w := worst{ess: math.Inf(1), essNeeded: minESS}
	var summarizer mcmc.Summarizer
	for _, name := range slices.Sorted(maps.Keys(reference[0])) {
		chains := make([][]float64, len(reference))
		for i, chain := range reference {
			chains[i] = chain[name]
		}
		got, want := rows[name], summarizer.Summarize(chains)
		w.ess, w.rHat = min(w.ess, got.ESS), max(w.rHat, got.RHat)
		w.z = max(w.z, math.Abs(got.Mean-want.Mean)/math.Hypot(got.MCSE, want.MCSE))
		w.sdError = max(w.sdError, math.Abs(got.SD/want.SD-1))
		// In a tail this heavy the standard deviation grows with the draws, so only samples of one size compare.
		if doubt := sdUncertainty(slices.Concat(chains...)); 2*doubt > maxSDError {
			w.essNeeded = max(w.essNeeded, want.ESSBulk)
			w.remarks += fmt.Sprintf("\n     %s: the reference's sd has a standard error of %.0f%%, so we sample to its ESS of %.0f", name, 100*doubt, want.ESSBulk)
		}
	}
	return w
}

// sdUncertainty returns the relative standard error of the standard deviation of independent draws.
func sdUncertainty(draws []float64) float64 {
	return math.Sqrt((stat.ExKurtosis(draws, nil) + 2) / float64(4*len(draws)))
}
