package graph

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSpansMoveWhatSlotsName(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		var slots []int32
		for range rng.IntN(6) {
			first, step := 40+rng.Int32N(3), rng.Int32N(4)-1
			for i := range rng.Int32N(30) {
				slots = append(slots, first+step*i)
			}
		}
		val := make([]float64, 110)
		for i := range val {
			val[i] = float64(i)
		}
		o, got, adj := operand{slots: slots, spans: spansOf(slots)}, make([]float64, len(slots)), make([]float64, len(val))
		o.gather(got, val)
		o.scatter(adj, got)
		want, wantAdj := make([]float64, len(slots)), make([]float64, len(val))
		for i, slot := range slots {
			want[i] = val[slot]
			wantAdj[slot] += val[slot]
		}
		if !slices.Equal(got, want) || !slices.Equal(adj, wantAdj) {
			t.Fatalf("slots %v in spans %v: gathered %v, scattered %v", slots, o.spans, got, adj)
		}
	}
}
