package progress

import (
	"slices"
	"testing"
	"time"
)

func TestALatecomerIsShownEachLineAndTheLastOfEachState(t *testing.T) {
	var tracker Tracker
	for _, event := range []Event{Chain{Chain: 1, Done: 1}, Note("a"), Chain{Chain: 2}, Chain{Chain: 1, Done: 2}, Note("b")} {
		tracker.Show(event)
	}
	got, count := tracker.Since(0)
	if want := []Event{Note("a"), Chain{Chain: 2}, Chain{Chain: 1, Done: 2}, Note("b")}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	tracker.Show(Status("c"))
	if got, _ := tracker.Since(count); !slices.Equal(got, []Event{Status("c")}) {
		t.Errorf("the news is %v", got)
	}
}

func TestTheTimeLeftCountsNeitherEarlierWorkNorTheWaitForAWorker(t *testing.T) {
	var tracker Tracker
	at := func(seconds int64, event Event) { tracker.showAt(event, time.Unix(seconds, 0)) }
	trials := func(done int64) Overall { return Overall{Done: done, Total: 50, Unit: "trials", Best: "0.5"} }
	at(0, trials(10))
	at(1, Waiting("a worker"))
	at(1000, Waiting(""))
	at(1030, Stage{Title: "A part", Done: 1, Total: 2})
	at(1060, trials(20))
	if s := tracker.Summary(); s.Count() != "20 of 50 trials" || s.Left != 3*time.Minute || s.Best != "0.5" {
		t.Errorf("got %+v", s)
	}
}

func TestTheTimeLeftDoesNotCountWorkThatWentOnUnwatched(t *testing.T) {
	var tracker Tracker
	for _, shown := range []struct{ second, done int64 }{{0, 0}, {1, 500}, {11, 600}} {
		tracker.showAt(Overall{Done: shown.done, Total: 1000}, time.Unix(shown.second, 0))
	}
	if left := tracker.Summary().Left; left != 40*time.Second {
		t.Errorf("got %v", left)
	}
}
