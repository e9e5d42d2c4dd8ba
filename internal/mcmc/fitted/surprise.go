package fitted

import "fmt"

// A Surprise is the observation that lies farthest out among its own replicates. It shows an outlier
// that the statistics miss, such as one far from a regression line but within the range of the data.
type Surprise struct {
	Name  string
	Value float64
	// Beyond of its Replicates are at least as far out, on its side.
	Beyond, Replicates int
	Observations       int
}

func (s Surprise) String() string {
	return fmt.Sprintf("The least expected observation is %s = %.4g: %d of its %d replicates lie as far out. Of %d observations, chance alone would leave one with about %.0f.",
		s.Name, s.Value, s.Beyond, s.Replicates, s.Observations, float64(s.Replicates)/float64(2*s.Observations+2))
}

// A tally counts, for each observation, the replicates at or below it, and at or above.
type tally []struct{ below, above int }

func (t tally) add(observed, replicate []float64) {
	for i, y := range observed {
		below, above := 0, 0 // set without a branch, which random replicates would mispredict
		if replicate[i] <= y {
			below = 1
		}
		if replicate[i] >= y {
			above = 1
		}
		t[i].below += below
		t[i].above += above
	}
}

func (r *Replicates) leastExpected(tallies []tally, replicates int) Surprise {
	at, fewest := 0, replicates
	for i := range r.Observed.Elems {
		var below, above int
		for _, t := range tallies {
			below, above = below+t[i].below, above+t[i].above
		}
		if min(below, above) < fewest {
			at, fewest = i, min(below, above)
		}
	}
	return Surprise{r.Name + r.Observed.Subscript(at), r.Observed.Elems[at], fewest, replicates, len(r.Observed.Elems)}
}
