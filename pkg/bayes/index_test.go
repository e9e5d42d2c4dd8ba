package bayes

import (
	"math/rand/v2"
	"testing"
)

func TestIndexNumbersNamesAsAMapWould(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	var x index
	want := map[string]int32{}
	for range 20000 {
		// Names of nearly all zeros, so that many differ in just one byte or in length.
		name := make([]byte, rng.IntN(2*longestKey))
		for range min(len(name), rng.IntN(3)) {
			name[rng.IntN(len(name))] = byte(1 + rng.IntN(2))
		}
		id := appendIDs(nil, &x, [][]byte{name, name})[1]
		if _, seen := want[string(name)]; !seen {
			want[string(name)] = int32(len(want))
		}
		if id != want[string(name)] {
			t.Fatalf("%q has id %d, want %d", name, id, want[string(name)])
		}
	}
}
