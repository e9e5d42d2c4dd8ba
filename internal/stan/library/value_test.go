package library

import (
	"slices"
	"testing"

	"github.com/bayesq/bayesq/internal/stan/types"
)

func TestAnArrayIsStoredByRowsAndAMatrixByColumns(t *testing.T) {
	for _, c := range []struct {
		value Value
		want  []string
	}{
		{Value{Base: types.Real}, []string{""}},
		{Value{Dims: []int{2, 2}, Base: types.Real}, []string{"[1,1]", "[1,2]", "[2,1]", "[2,2]"}},
		{Value{Dims: []int{2, 2}, Base: types.Matrix}, []string{"[1,1]", "[2,1]", "[1,2]", "[2,2]"}},
		{Value{Dims: []int{2, 1, 2}, Base: types.Matrix}, []string{"[1,1,1]", "[1,1,2]", "[2,1,1]", "[2,1,2]"}},
	} {
		var got []string
		for i := range Size(c.value.Dims) {
			got = append(got, c.value.Subscript(i))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%v of %v: got %q, want %q", c.value.Dims, c.value.Base, got, c.want)
		}
	}
}
