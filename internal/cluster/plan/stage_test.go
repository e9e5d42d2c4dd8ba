package plan

import (
	"slices"
	"testing"
)

func TestOnlyAStageThatAsksIsQueuedLargestFirst(t *testing.T) {
	for largestFirst, want := range map[bool][]int{false: {0, 1, 2, 3}, true: {1, 0, 3, 2}} {
		if got := (Stage{Sizes: []int64{5, 9, 1, 5}, LargestFirst: largestFirst}).Order(4); !slices.Equal(got, want) {
			t.Errorf("with largestFirst %v the turns are %v, want %v", largestFirst, got, want)
		}
	}
}
