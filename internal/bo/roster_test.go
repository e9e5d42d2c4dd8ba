package bo

import (
	"slices"
	"testing"
)

func TestChecksGrowRareWhereFailuresAreReal(t *testing.T) {
	r, checks := make(roster), 0
	for number := range 100 {
		if r.dueForCheck("a") {
			checks++
			r.cleared("a")
		} else {
			r.failed("a", number)
		}
	}
	if checks != 10 {
		t.Errorf("%d of 100 failures were checked, want their square root", checks)
	}
}

func TestAWorkerThatBreaksIsSetAsideButNeverTheLast(t *testing.T) {
	r := make(roster)
	r.completed("a")
	r.completed("b")
	r.failed("a", 7)
	for range strikesOfProven - 1 {
		r.strike("a")
	}
	r.completed("a") // so those were chance
	for strikes := 1; strikes <= strikesOfProven; strikes++ {
		again, aside := r.strike("a")
		if aside != (strikes == strikesOfProven) || aside && !slices.Equal(again, []int{7}) {
			t.Errorf("at %d strikes: %v, %v", strikes, again, aside)
		}
	}
	for range 2 * strikesOfProven {
		r.strike("b")
	}
	if aside := r.aside(); !slices.Equal(aside, []string{"a"}) {
		t.Errorf("set aside %v", aside)
	}
}
