// Package target prints a benchmark's figures beside what they must reach.
package target

import "fmt"

// A Sheet remembers whether any target was missed.
type Sheet struct{ Missed bool }

// Judge prints a line that starts with the verdict.
func (s *Sheet) Judge(met bool, format string, args ...any) {
	verdict := "pass"
	if !met {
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
