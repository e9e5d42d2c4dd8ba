package mcmc

import (
	"math"
	"math/rand/v2"
	"sync"

	"github.com/bayesq/bayesq/internal/vec"
)

// random draws variates with the same bits on every processor, which those of math/rand lack.
type random struct{ rand.PCG }

// uniform returns a number in the open interval (0, 1).
func (r *random) uniform() float64 {
	return float64((float64(r.Uint64()>>12) + 0.5) * 0x1p-52)
}

// between returns an integer from lo to hi, both included.
func (r *random) between(lo, hi int) int {
	return lo + int(rand.New(&r.PCG).Uint64N(uint64(hi-lo)+1))
}

// ziggurat covers exp(-x²/2) with layers of equal area (Marsaglia and Tsang, 2000).
// Layer i reaches out to x[i], and spans the heights y[i] to y[i+1].
type ziggurat struct{ x, y [zigguratLayers + 1]float64 }

const (
	zigguratLayers = 256
	zigguratTail   = 3.6541528853610088
	zigguratArea   = 0.004928673233974658
)

var normalLayers = sync.OnceValue(func() *ziggurat {
	var z ziggurat
	z.x[1], z.y[1] = zigguratTail, vec.Exp(-zigguratTail*zigguratTail/2)
	z.x[0] = zigguratArea / z.y[1]
	for i := 2; i < zigguratLayers; i++ {
		z.y[i] = z.y[i-1] + zigguratArea/z.x[i-1]
		z.x[i] = math.Sqrt(-2 * vec.Log(z.y[i]))
	}
	z.y[zigguratLayers] = 1
	return &z
})

// normals fills dst with standard normal variates.
func (r *random) normals(dst []float64) {
	z := normalLayers()
	for i := 0; i < len(dst); {
		bits := r.Uint64()
		layer := bits % zigguratLayers
		x := float64(int64(bits)>>11) * 0x1p-52 * z.x[layer]
		switch {
		case math.Abs(x) < z.x[layer+1]:
		case layer == 0:
			x = math.Copysign(r.normalTail(), x)
		case z.y[layer]+float64(r.uniform()*(z.y[layer+1]-z.y[layer])) >= vec.Exp(-x*x/2):
			continue
		}
		dst[i] = x
		i++
	}
}

// normalTail draws from the normal distribution beyond the ziggurat's lowest layer.
func (r *random) normalTail() float64 {
	for {
		x := -vec.Log(r.uniform()) / zigguratTail
		if -2*vec.Log(r.uniform()) > x*x {
			return zigguratTail + x
		}
	}
}
