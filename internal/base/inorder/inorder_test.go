package inorder

import (
	"errors"
	"slices"
	"sync/atomic"
	"testing"
)

func TestItemsAreConsumedInOrderUpToAFailure(t *testing.T) {
	const items = 200
	broken := errors.New("broken")
	for _, threads := range []int{1, 4} {
		var got, want []int
		var working, most atomic.Int32
		err := Run(t.Context(), threads, func(emit func(*int) error) error {
			for i := range items {
				want = append(want, i*i)
				if err := emit(&i); err != nil {
					return err
				}
			}
			return broken
		}, func(i *int) {
			most.Store(max(most.Load(), working.Add(1)))
			*i *= *i
			working.Add(-1)
		}, func(i *int) error {
			got = append(got, *i)
			return nil
		})
		if !errors.Is(err, broken) || !slices.Equal(got, want) || threads == 1 && most.Load() != 1 {
			t.Errorf("%d threads worked on %d at once, and gave %v, %v", threads, most.Load(), got, err)
		}
	}
}
