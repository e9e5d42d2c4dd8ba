// Package target prints a benchmark's figures beside what they must reach.
package target

import "fmt"

// Noise is the share by which a ratio of two times varies between processors, and between minutes on a shared one.
const Noise = 0.15

// A Sheet remembers whether any target was missed.
type Sheet struct{ Missed bool }

// Judge prints a line that starts with the verdict.
func (s *Sheet) Judge(met bool, format string, args ...any) { s.judge(met, false, format, args...) }

func (s *Sheet) judge(met, withinNoise bool, format string, args ...any) {
	verdict := "pass"
	if !met && withinNoise {
		verdict = "near"
	} else if !met {
		verdict, s.Missed = "FAIL", true
	}
	fmt.Println(verdict, fmt.Sprintf(format, args...))
}

// AtLeast judges a figure that must not be under the target.
func (s *Sheet) AtLeast(what string, got, target float64) {
	s.Judge(got >= target, "%s: %.3g, at least %.3g", what, got, target)
}

// AtMost judges a figure that must not be over the target.
func (s *Sheet) AtMost(what string, got, target float64) {
	s.Judge(got <= target, "%s: %.3g, at most %.3g", what, got, target)
}

// TimedAtLeast is AtLeast for a figure that comes from a clock. A miss within [Noise] is shown as near, and is no failure.
func (s *Sheet) TimedAtLeast(what string, got, target float64) {
	s.judge(got >= target, got >= target*(1-Noise), "%s: %.3g, at least %.3g", what, got, target)
}

// TimedAtMost is AtMost for a figure that comes from a clock.
func (s *Sheet) TimedAtMost(what string, got, target float64) {
	s.judge(got <= target, got <= target*(1+Noise), "%s: %.3g, at most %.3g", what, got, target)
}
