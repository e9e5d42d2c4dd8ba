package bo

import "slices"

// A function that is merely rough looks like a noisy one to a process, and only a repeat can tell them apart.
// So a study that suspects noise may repeat one point, and goes on repeating only if the values differ.

const (
	// suspectNoise is the fitted share of the values' variance above which they may be noisy.
	suspectNoise = 0.02
	// probeAfter is the number of trials from which one is a fair price for finding out.
	probeAfter = 30
)

// knownNoise reports whether values are noisy, if the options or repeated trials say.
func (s *Study) knownNoise() (noisy, known bool) {
	if s.options.Noisy != nil {
		return *s.options.Noisy, true
	}
	first := make(map[string]int)
	for _, i := range s.inState(Complete) {
		key := s.trials[i].Point.key()
		if earlier, seen := first[key]; !seen {
			first[key] = i
		} else if !slices.Equal(s.trials[earlier].Values, s.trials[i].Values) {
			return true, true
		} else {
			known = true
		}
	}
	return false, known
}

// repeatable returns the test of whether a point may be proposed, tried or not; or nil if none may be repeated.
// usedUp says that nothing else is left. A point that has failed or been stopped is never repeated.
func (s *Study) repeatable(suspect, usedUp bool) func(Point) bool {
	noisy, known := s.knownNoise()
	probing := slices.ContainsFunc(s.trials, func(t Trial) bool { return t.State != Forgotten && s.tried[t.Point.key()] > 1 })
	if known && !noisy || !known && (!suspect || probing || len(s.trials) < probeAfter && !usedUp) {
		return nil
	}
	closed := make(map[string]bool)
	for _, t := range s.trials {
		if t.State == Failed || t.State == Stopped || t.State == Running && !known {
			closed[t.Point.key()] = true
		}
	}
	return func(x Point) bool { return !closed[x.key()] && s.violation(x) == 0 }
}
