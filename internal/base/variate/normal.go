package variate

import (
	"math"
	"math/rand/v2"
	"sync"

	"github.com/bayesq/bayesq/internal/vec"
)

// Uniform returns a number in the open interval (0, 1).
func Uniform(source rand.Source) float64 {
	return float64((float64(source.Uint64()>>12) + 0.5) * 0x1p-52)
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

// Normal returns a standard normal variate.
func Normal(source rand.Source) float64 {
	z := normalLayers()
	for {
		bits := source.Uint64()
		layer := bits % zigguratLayers
		x := float64(float64(int64(bits)>>11) * 0x1p-52 * z.x[layer])
		switch {
		case math.Abs(x) < z.x[layer+1]:
			return x
		case layer == 0:
			return math.Copysign(normalTail(source), x)
		case z.y[layer]+float64(Uniform(source)*(z.y[layer+1]-z.y[layer])) < vec.Exp(-x*x/2):
			return x
		}
	}
}

// normalTail draws from the normal distribution beyond the ziggurat's lowest layer.
func normalTail(source rand.Source) float64 {
	for {
		x := -vec.Log(Uniform(source)) / zigguratTail
		if -2*vec.Log(Uniform(source)) > x*x {
			return zigguratTail + x
		}
	}
}
