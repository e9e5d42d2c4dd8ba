package posterior

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"

	"github.com/bayesq/bayesq/bench/internal/cmdstan"
	"github.com/bayesq/bayesq/internal/stan/oracle"
)

const points = 3

// A probe is an unconstrained point with CmdStan's answer.
type probe struct {
	Point  []float64
	Answer oracle.Answer
}

// CompareDensity compares the log density and gradient with CmdStan's at a few points. It returns its figures, and an error if they differ.
func CompareDensity(peer *cmdstan.Installation, p Loaded) (string, error) {
	probes, err := Cached(filepath.Join(p.Dir, "density.json"), func() ([]probe, error) { return askPeer(peer, p) })
	if err != nil {
		return "", err
	}
	referee := referee(p, probes)
	tolerance, worst, instance := 1e-8, 0.0, p.Model.NewInstance()
	if p.HasSolver() {
		tolerance = 1e-5
	}
	for i, probe := range probes {
		got := make(oracle.Answer, 1+p.Model.Dim())
		if got[0], err = instance.LogProb(got[1:], probe.Point); err != nil || !got.Finite() {
			return referee, errors.Join(fmt.Errorf("point %d is not finite", i+1), err, instance.Explain(probe.Point))
		}
		distance := got.Distance(probe.Answer)
		if distance > tolerance {
			return referee, fmt.Errorf("point %d is off by %.1e: %s", i+1, distance, firstDifference(got, probe.Answer, tolerance))
		}
		worst = max(worst, distance)
	}
	return fmt.Sprintf("%5d parameters, within %.0e of %s", p.Model.Dim(), worst, referee), nil
}

// referee names the source of the answers, after replacing CmdStan's by those of exact.py if there are any.
func referee(p Loaded, probes []probe) string {
	var exact []probe
	if ReadJSON(filepath.Join(p.Dir, "exact.json"), &exact) != nil || len(exact) != len(probes) {
		return "CmdStan"
	}
	worst := 0.0
	for i := range probes {
		worst, probes[i] = max(worst, probes[i].Answer.Distance(exact[i].Answer)), exact[i]
	}
	return fmt.Sprintf("mpmath (CmdStan is off by %.0e)", worst)
}

func firstDifference(got, want oracle.Answer, tolerance float64) string {
	for i := range min(len(got), len(want)) {
		if got[i:i+1].Distance(want[i:i+1]) > tolerance {
			return fmt.Sprintf("element %d (0 is the value) is %v, not %v", i, got[i], want[i])
		}
	}
	return "the number of parameters differs"
}

// askPeer draws points as CmdStan draws initial values, or nearer 0 on every other attempt if it rejects those.
func askPeer(peer *cmdstan.Installation, p Loaded) ([]probe, error) {
	model, err := p.Peer(peer)
	if err != nil {
		return nil, err
	}
	var probes []probe
	random := rand.New(rand.NewPCG(1, 2))
	for rejected := 0; len(probes) < points; {
		radius := []float64{2, 0.2}[rejected%2]
		point := make([]float64, p.Model.Dim())
		for i := range point {
			point[i] = radius * (2*random.Float64() - 1)
		}
		answer, err := model.LogProb(p.Dir, p.DataPath, point)
		if oracle.Answer(answer).Finite() {
			probes = append(probes, probe{point, answer})
			continue
		}
		rejected++
		if rejected == 2000 {
			return nil, errors.Join(errors.New("CmdStan accepts no point"), err)
		}
	}
	return probes, nil
}
