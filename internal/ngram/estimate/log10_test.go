package estimate

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestLog10(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 5))
	for range 100_000 {
		x := math.Exp(5 - 60*math.Pow(r.Float64(), 4))
		if got, want := float64(log10(x)), math.Log10(x); !(math.Abs(got-want) <= 6e-8*math.Abs(want)+1e-10) {
			t.Fatalf("log10(%g) = %g, want %g", x, got, want)
		}
	}
}
