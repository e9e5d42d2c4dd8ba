package bo

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// Losses are often far from normal: a few diverged runs dwarf the differences among the good ones,
// or a plateau surrounds a narrow well. So the process models a bent copy of them. With the losses
// scaled to u, from 0 for the best to 1 for the worst, that is
//
//	w = log(1 + (exp(bend) - 1) u) / bend
//
// standardised. A bend of 0 leaves them as they are; a positive one is a shifted logarithm; a negative
// one is its mirror image. The bend is fitted with the kernel, so it is used as far as it fits better.

const (
	// noBend stands in for a bend of 0, where the formula has only a limit.
	noBend = 1e-4
	// leastBend keeps the differences among the best losses from being flattened away.
	leastBend = -2
	// poleGap is the least distance from the best loss to the logarithm's pole, as a share of that to the median.
	poleGap = 0.1
)

// A lossScale maps losses to the unit interval.
type lossScale struct {
	best float64
	// halfRange is half the distance to the worst loss, which unlike the whole cannot overflow.
	halfRange float64
}

func newLossScale(losses []float64) lossScale {
	s := lossScale{best: slices.Min(losses)}
	if s.halfRange = slices.Max(losses)/2 - s.best/2; s.halfRange == 0 {
		s.halfRange = 0.5
	}
	return s
}

func (s lossScale) toUnit(losses []float64) []float64 {
	u := make([]float64, len(losses))
	for i, loss := range losses {
		u[i] = (loss/2 - s.best/2) / s.halfRange
	}
	return u
}

// A warp maps unit losses to values of mean 0 and variance 1.
type warp struct {
	bend, lambda float64 // lambda = exp(bend) - 1
	mean, sd     float64
}

// newWarp returns the warp that standardises u, and writes the warped values to z.
func newWarp(z, u []float64, bend float64) warp {
	if math.Abs(bend) < noBend {
		bend = noBend
	}
	w := warp{bend: bend, lambda: math.Expm1(bend)}
	for i, v := range u {
		z[i] = math.Log1p(w.lambda*v) / bend
	}
	if w.mean, w.sd = stat.PopMeanStdDev(z, nil); !(w.sd > 0) {
		w.sd = 1
	}
	for i := range z {
		z[i] = (z[i] - w.mean) / w.sd
	}
	return w
}

// apply returns the warped value of a unit loss. Outside the unit interval, where it may have a pole, the warp goes on straight.
func (w warp) apply(u float64) float64 {
	inside := min(max(u, 0), 1)
	bent := math.Log1p(w.lambda*inside) + (u-inside)*w.lambda/(1+w.lambda*inside)
	return (bent/w.bend - w.mean) / w.sd
}

// invert is the inverse of apply.
func (w warp) invert(z float64) float64 {
	bent := w.mean + w.sd*z
	inside := min(max(bent, 0), 1)
	u := math.Expm1(inside*w.bend) / w.lambda
	return u + (bent-inside)*w.bend*(1+w.lambda*u)/w.lambda
}

// logJacobian returns Σ log dz/du, which makes likelihoods under different bends comparable.
// It also returns the derivative by the bend of that plus a log likelihood whose gradient by z is -pull.
func (w warp) logJacobian(z, u, pull []float64) (value, byBend float64) {
	n := float64(len(u))
	var sumW, sumRatio, dSD, pullDW, pullZ float64
	for i, v := range u {
		bent := w.mean + w.sd*z[i]
		ratio := (1 + w.lambda) * v / (1 + w.lambda*v)
		dW := (ratio - bent) / w.bend
		sumW += bent
		sumRatio += ratio
		dSD += z[i] * dW / n
		pullDW += pull[i] * dW
		pullZ += pull[i] * z[i]
	}
	value = n*math.Log(w.lambda/w.bend/w.sd) - w.bend*sumW
	byBend = n*((1+w.lambda)/w.lambda-1/w.bend-dSD/w.sd) - sumRatio
	// A shift of all z is absorbed by the fitted mean, so the derivative of w.mean drops out.
	return value, byBend - (pullDW-pullZ*dSD)/w.sd
}

// bendLimits bounds the bend. The likelihood grows without end as the logarithm's pole nears the best
// loss, so the pole keeps a distance from it in proportion to that of a typical loss.
func bendLimits(u []float64) (low, high float64) {
	above := slices.DeleteFunc(slices.Sorted(slices.Values(u)), func(v float64) bool { return v == 0 })
	if len(above) == 0 || above[0] == 1 {
		return 0, 0 // with two distinct values, every bend gives the same result
	}
	gap := max(poleGap*above[len(above)/2], 1e-300)
	return leastBend, math.Log1p(1 / gap)
}

func (s lossScale) fromUnit(u float64) float64 { return 2 * (s.best/2 + u*s.halfRange) }
