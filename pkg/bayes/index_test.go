package bayes

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestIndexNumbersNamesAsAMapWould(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	var x index
	want := map[string]int32{}
	for range 20000 {
		// Names of nearly all zeros, so that many differ in just one byte or in length.
		name := make([]byte, rng.IntN(2*shortWord))
		for range min(len(name), rng.IntN(3)) {
			name[rng.IntN(len(name))] = byte(1 + rng.IntN(2))
		}
		followed := append(slices.Clone(name), "bytes past its end"...)[:len(name)]
		ids := x.appendIDs(nil, [][]byte{name, followed})
		id, _ := x.find(name)
		if _, seen := want[string(name)]; !seen {
			want[string(name)] = int32(len(want))
		}
		if id != want[string(name)] || x.id(name) != id || ids[0] != id || ids[1] != id || x.word(id) != string(name) {
			t.Fatalf("%q has ids %d and %d, want %d", name, id, ids, want[string(name)])
		}
	}
}
