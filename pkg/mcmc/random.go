package mcmc

import (
	"math/rand/v2"

	"github.com/bayesq/bayesq/internal/base/variate"
)

// random is a chain's stream of random numbers.
type random struct{ rand.PCG }

func (r *random) uniform() float64 { return variate.Uniform(&r.PCG) }

// between returns an integer from lo to hi, both included.
func (r *random) between(lo, hi int) int {
	return lo + int(rand.New(&r.PCG).Uint64N(uint64(hi-lo)+1))
}

func (r *random) normals(dst []float64) {
	for i := range dst {
		dst[i] = variate.Normal(&r.PCG)
	}
}
