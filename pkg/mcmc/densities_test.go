package mcmc

import (
	"errors"
	"math"
	"math/rand/v2"

	"github.com/bayesq/bayesq/internal/vec"
)

// funcDensity is a density given by a function, which is always handed a gradient to fill.
type funcDensity struct {
	dim   int
	f     func(grad, q []float64) float64
	spare []float64
}

func densityOf(dim int, f func(grad, q []float64) float64) *funcDensity {
	return &funcDensity{dim, f, make([]float64, dim)}
}

func (d *funcDensity) Dim() int { return d.dim }

func (d *funcDensity) LogProb(grad, q []float64) (float64, error) {
	if grad == nil {
		grad = d.spare
	}
	if logProb := d.f(grad, q); !math.IsNaN(logProb) {
		return logProb, nil
	}
	return 0, errors.New("outside the support")
}

// ridge is a normal density with mean i and standard deviation ridgeSD(i) in coordinate i, and the same
// correlation between every two coordinates.
func ridge(dim int, correlation float64) *funcDensity {
	return densityOf(dim, func(grad, q []float64) float64 {
		sum, logProb := 0.0, 0.0
		for i := range q {
			sum += (q[i] - float64(i)) / ridgeSD(i)
		}
		shared := sum * correlation / (1 + float64(float64(dim-1)*correlation))
		for i := range q {
			z := (q[i] - float64(i)) / ridgeSD(i)
			pull := (z - shared) / (1 - correlation)
			grad[i] = -pull / ridgeSD(i)
			logProb -= float64(z * pull / 2)
		}
		return logProb
	})
}

func ridgeSD(i int) float64 { return [...]float64{1, 0.05, 20}[i%3] }

// shiftModel has x ~ normal(0, 1), k uniform on 0..top, and observations y ~ normal(x + 3k/top, 1) and
// w ~ normal(x, 1). With top at 0 it has no integer.
type shiftModel struct {
	top, k int
	y, w   float64
	x      float64 // of the latest LogProb
	// temper multiplies the integer's conditional log density; any value but 1 is a fault.
	temper float64
}

func simulateShift(rng *rand.Rand, top int) (m *shiftModel, x float64, k int) {
	m = &shiftModel{top: top, temper: 1}
	x, k = rng.NormFloat64(), rng.IntN(top+1)
	m.y, m.w = x+m.shift(k)+rng.NormFloat64(), x+rng.NormFloat64()
	return m, x, k
}

func (m *shiftModel) shift(k int) float64     { return 3 * float64(k) / float64(max(m.top, 1)) }
func (m *shiftModel) Dim() int                { return 1 }
func (m *shiftModel) NumInts() int            { return min(m.top, 1) }
func (m *shiftModel) IntRange(int) (int, int) { return 0, m.top }
func (m *shiftModel) SetInts(z []int)         { m.k = z[0] }

func (m *shiftModel) LogProb(grad, q []float64) (float64, error) {
	m.x = q[0]
	a, b := m.y-m.x-m.shift(m.k), m.w-m.x
	if grad != nil {
		grad[0] = a + b - m.x
	}
	return -(a*a + b*b + m.x*m.x) / 2, nil
}

func (m *shiftModel) IntLogProb(_, value int) float64 {
	m.k = value
	a := m.y - m.x - m.shift(value)
	return -m.temper * a * a / 2
}

func standardNormal(dim int) *funcDensity {
	return densityOf(dim, func(grad, q []float64) float64 {
		vec.MulScalar(grad, q, -1)
		return -vec.Dot(q, q) / 2
	})
}
