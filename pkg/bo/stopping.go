package bo

import (
	"fmt"
	"math"
	"slices"
)

// A trial is stopped when even a hopeful forecast of its curve does not reach a trial that is complete.
// The forecast rests on the curve's own slope and bend, so one that starts slowly and keeps falling lives on.

const (
	// hope is the multiple of its expected gain that a trial is granted, and noiseAllowance that of its curve's noise.
	hope, noiseAllowance = 1.3, 2
	// Any trial may run for leastShare of the way, and one that has come mostShare of it is left to finish.
	leastShare, mostShare = 0.05, 0.85
	// Every patientEvery-th trial runs for at least patientShare of the way, in case curves cross later than they seem to.
	// So does one whose fall gathers pace, by a power of time above gatheringPace, and one that has not yet moved at all.
	patientEvery, patientShare, gatheringPace = 8, 0.3, 1.2
	// A forecast closes at most gapShare of the gap to the best trial, since none that was cut short has shown more.
	gapShare = 0.9
)

// Report records the progress of a running trial, and returns its state. With EarlyStopping that is Stopped if the
// trial is not worth finishing: the caller should end it, and need tell no more. A step that is not past the
// last takes the place of those from there on. Progress that is not finite is passed over.
func (s *Study) Report(number int, step, value float64) (State, error) {
	t, err := s.running(number)
	if err != nil {
		return Running, err
	}
	if !isFinite(step) {
		return Running, fmt.Errorf("a step must be a finite number, got %g", step)
	}
	t.Curve = Extend(t.Curve, Progress{step, value})
	if s.ShouldStop(number, t.Curve) {
		t.State = Stopped
	}
	return t.State, nil
}

// Extend returns a curve with one more report, as [Study.Report] would keep it.
func Extend(curve []Progress, p Progress) []Progress {
	if !isFinite(p.Step) || !isFinite(p.Value) {
		return curve
	}
	for len(curve) > 0 && curve[len(curve)-1].Step >= p.Step {
		curve = curve[:len(curve)-1]
	}
	return append(curve, p)
}

// ShouldStop reports whether Report would stop a trial with this curve, and records nothing.
func (s *Study) ShouldStop(number int, progress []Progress) bool {
	if _, err := s.running(number); err != nil || !s.options.EarlyStopping || len(progress) < leastSteps {
		return false
	}
	origin, horizon := s.span()
	c := newCurve(progress, s.signs[0], origin)
	share := c.now() / horizon
	_, power := c.trend()
	patient := number%patientEvery == 0 || power > gatheringPace || c.best() == c.bests[0] && !isRising(progress, s.signs[0])
	if horizon == 0 || share < leastShare || patient && share < patientShare || share >= mostShare && share <= 1 {
		return false
	}
	hoped := s.outlook(number - 1)
	hoped[0] = c.best() - hope*c.gain(max(horizon, 1.5*c.now())) - noiseAllowance*c.noise
	return slices.ContainsFunc(s.feasible(), func(i int) bool { return dominates(s.losses(i), hoped) && s.leads(i, c, origin) })
}

// isRising reports whether a curve gets worse at each of its last steps.
func isRising(progress []Progress, sign float64) bool {
	last := progress[len(progress)-leastSteps:]
	return sign*last[0].Value < sign*last[1].Value && sign*last[1].Value < sign*last[2].Value
}

// leads reports whether a complete trial was ahead of a curve at the same time. If not, its own rise came later, and so may the curve's.
func (s *Study) leads(i int, c curve, origin float64) bool {
	own := newCurve(s.trials[i].Curve, s.signs[0], origin)
	return len(own.times) == 0 || own.at(c.now()) < c.best()
}

// span returns the origin of the complete trials' curves, and the time of the longest, which is 0 if there is none.
func (s *Study) span() (origin, horizon float64) {
	origin, last := math.Inf(1), math.Inf(-1)
	for i := range s.trials {
		if t := &s.trials[i]; t.State == Complete && len(t.Curve) > 1 {
			origin, last = min(origin, originOf(t.Curve)), max(last, t.Curve[len(t.Curve)-1].Step)
		}
	}
	return origin, max(last-origin, 0)
}

// forecasts returns the function that gives the loss that a trial which was cut short would have ended at,
// or NaN if it has no curve.
func (s *Study) forecasts() func(i int) float64 {
	origin, horizon := s.span()
	floor := math.Inf(-1)
	if complete := s.inState(Complete); len(complete) > 0 {
		floor = s.loss(slices.MinFunc(complete, s.byLosses), 0)
	}
	return func(i int) float64 {
		t := &s.trials[i]
		if t.State != Stopped && t.State != Failed || len(t.Curve) == 0 {
			return math.NaN()
		}
		c := newCurve(t.Curve, s.signs[0], origin)
		gain := c.gain(horizon)
		if gap := c.best() - floor; gap > 0 && isFinite(gap) {
			gain = min(gain, gapShare*gap)
		}
		return c.best() - gain
	}
}

// outlooks holds a process for each objective after the first, as of so many complete trials.
type outlooks struct {
	complete  int
	models    []*model
	processes []*gp
}

// outlook returns a hopeful loss for each objective of a running trial but the first, whose place it leaves empty.
func (s *Study) outlook(i int) []float64 {
	hoped := make([]float64, len(s.signs))
	if len(hoped) == 1 {
		return hoped
	}
	complete := len(s.inState(Complete))
	if complete < minComplete || s.units[i] == nil {
		return slices.Repeat([]float64{math.Inf(-1)}, len(hoped))
	}
	if s.outlooks.complete != complete {
		s.outlooks = outlooks{complete: complete}
		for m := 1; m < len(hoped); m++ {
			o := s.objective(m)
			model := s.fitModel(o, nil, s.fit.of(o.name))
			s.outlooks.models, s.outlooks.processes = append(s.outlooks.models, model), append(s.outlooks.processes, model.process(model.hyper))
		}
	}
	for k, g := range s.outlooks.processes {
		b := g.at(s.units[i])
		hoped[k+1] = s.outlooks.models[k].unwarped(b.mean - b.sd)
	}
	return hoped
}
