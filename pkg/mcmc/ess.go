package mcmc

import (
	"math"
	"math/bits"

	"gonum.org/v1/gonum/dsp/fourier"

	"github.com/bayesq/bayesq/internal/vec"
)

// halves computes R-hat and the effective sample size of a series, laid out as the halves of its
// chains one after another.
type halves struct {
	series []float64
	length int       // of each half
	means  []float64 // of each half

	// Set by centre: the mean variance within a half, and the estimate of the marginal variance.
	within, marginal float64

	allLags []float64 // autocovariances, if the transform has computed them
	fft     *fourier.FFT
}

func (h *halves) reset(count, length, capacity int) {
	h.series, h.length = resized(h.series, capacity)[:count*length], length
	h.means = resized(h.means, count)
}

// centre subtracts its mean from each half.
func (h *halves) centre() {
	n, m := float64(h.length), float64(len(h.means))
	for j := range h.means {
		half := column(h.series, h.length, j)
		h.means[j] = vec.Sum(half) / n
		vec.AddScalar(half, half, -h.means[j])
	}
	vec.AddScalar(h.means, h.means, -vec.Sum(h.means)/m)
	h.within = vec.Dot(h.series, h.series) / (m * (n - 1))
	h.marginal = h.within*(n-1)/n + vec.Dot(h.means, h.means)/(m-1)
	h.allLags = h.allLags[:0]
}

func (h *halves) rhat() float64 { return math.Sqrt(h.marginal / h.within) }

// ess sums autocorrelations in pairs for as long as the pairs stay positive, holding them
// non-increasing (Geyer, 1992). The last even lag is added too, which helps antithetic chains.
func (h *halves) ess() float64 {
	size := float64(len(h.series))
	if h.marginal == 0 {
		return size
	}
	even, pair := 1.0, 1+h.correlation(1)
	time, ceiling := -1.0, pair
	for lag := 2; lag < h.length-2 && pair > 0; lag += 2 {
		ceiling = min(ceiling, pair)
		time += 2 * ceiling
		even = h.correlation(lag)
		pair = even + h.correlation(lag+1)
	}
	if even > 0 || pair >= 0 {
		time += even
	}
	return size / max(time, 1/math.Log10(size))
}

// directLags is about where one Fourier transform costs as much as the inner products so far.
// A healthy chain needs fewer than ten.
const directLags = 400

func (h *halves) correlation(lag int) float64 {
	var sum float64
	if lag < directLags {
		for j := range h.means {
			half := column(h.series, h.length, j)
			sum += vec.Dot(half[lag:], half)
		}
	} else {
		if len(h.allLags) == 0 {
			h.transform()
		}
		sum = h.allLags[lag]
	}
	return 1 - (h.within-sum/float64(len(h.series)))/h.marginal
}

// transform computes the lagged products at every lag, from the halves' summed power spectra.
func (h *halves) transform() {
	size := 2 << bits.Len(uint(h.length-1))
	if h.fft == nil || h.fft.Len() != size {
		h.fft = fourier.NewFFT(size)
	}
	padded := make([]float64, size)
	spectrum, power := make([]complex128, size/2+1), make([]complex128, size/2+1)
	for j := range h.means {
		copy(padded, column(h.series, h.length, j))
		for k, c := range h.fft.Coefficients(spectrum, padded) {
			power[k] += complex((real(c)*real(c)+imag(c)*imag(c))/float64(size), 0)
		}
	}
	h.allLags = h.fft.Sequence(padded, power)
}
