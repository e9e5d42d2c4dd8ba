package solve

import (
	"cmp"
	"fmt"
	"math"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/vec"
)

func integrate(c *library.Call) library.Value {
	lower, upper, tolerance := c.Args[1], c.Args[2], 0x1p-26
	if len(c.Args) > 6 {
		library.Nonnegative.Require("the relative tolerance", c.Args[6])
		tolerance = c.Args[6].Float()
	}
	callback, parameters := trace(c, 2, func(x graph.Vec) []library.Value {
		return []library.Value{library.Scalar(x.At(0)), library.Scalar(x.At(1))}
	}, extras{values: c.Args[3:6]}, 1)
	return library.Scalar(c.G.Block(1, func(varies []bool) graph.Kernel {
		return newQuadrature(callback.newFunction(), parameters.Len(), tolerance, varies[1:])
	}, parameters, lower.Vec, upper.Vec))
}

// A quadrature integrates a function and its gradient by the double exponential rules of Takahasi
// and Mori (1974): a change of variable, after which the trapezoid rule converges very fast.
type quadrature struct {
	f           *function
	tolerance   float64
	limitVaries []bool
	point       []float64 // x, its distance from the nearer limit, and the parameters
	gradient    []float64 // at the point
	atLimits    [2]float64
	// Each of these holds a number for the function, and then one for each parameter.
	integral, sum, magnitude, previous []float64
}

func newQuadrature(f *function, parameters int, tolerance float64, limitVaries []bool) *quadrature {
	sums := vec.NewMatrix(1+parameters, 4)
	return &quadrature{
		f: f, tolerance: tolerance, limitVaries: limitVaries, point: make([]float64, 2+parameters), gradient: make([]float64, 2+parameters),
		integral: sums.Col(0), sum: sums.Col(1), magnitude: sums.Col(2), previous: sums.Col(3),
	}
}

func (q *quadrature) Heed(cancel <-chan struct{}) { q.f.Heed(cancel) }

func (q *quadrature) Forward(out []float64, in [][]float64) (err error) {
	a, b := in[1][0], in[2][0]
	copy(q.point[2:], in[0])
	clear(q.integral)
	whole := interval{a, b, !math.IsInf(a, 0) && !math.IsInf(b, 0)}
	switch {
	case !(a <= b) || a == b && !whole.bounded:
		return fmt.Errorf("cannot integrate from %v to %v", a, b)
	case a < 0 && b > 0 && !(math.IsInf(a, 0) && math.IsInf(b, 0)):
		// Like Stan, allow for a singularity at zero.
		err = cmp.Or(q.add(interval{a, 0, whole.bounded}), q.add(interval{0, b, whole.bounded}))
	case a < b:
		err = q.add(whole)
	}
	out[0] = q.integral[0]
	for i, limit := range [2]float64{a, b} {
		q.atLimits[i] = 0
		if err == nil && q.limitVaries[i] && !math.IsInf(limit, 0) {
			q.atLimits[i], err = q.value(limit, 0)
		}
	}
	return err
}

func (q *quadrature) Reverse(inAdj [][]float64, outAdj, _ []float64, _ [][]float64) {
	vec.Axpy(inAdj[0], outAdj[0], q.integral[1:])
	vec.Axpy(inAdj[1], -outAdj[0], q.atLimits[:1])
	vec.Axpy(inAdj[2], outAdj[0], q.atLimits[1:])
}

func (q *quadrature) value(x, distance float64) (float64, error) {
	q.point[0], q.point[1] = x, distance
	y, err := q.f.evaluate(q.point)
	if err != nil {
		return 0, err
	}
	return y[0], nil
}

// add adds the integral over v, halving the step until two estimates agree.
func (q *quadrature) add(v interval) error {
	const minHalvings, maxHalvings = 4, 12
	clear(q.sum)
	clear(q.magnitude)
	if err := cmp.Or(q.walk(v, 0, 1), q.walk(v, -1, -1)); err != nil {
		return err
	}
	for halvings, step := 1, 0.5; halvings <= maxHalvings; halvings, step = halvings+1, step/2 {
		if graph.Canceled(q.f.cancel) {
			return graph.ErrCanceled
		}
		vec.MulScalar(q.previous, q.sum, 2)
		if err := cmp.Or(q.walk(v, step, 2*step), q.walk(v, -step, -2*step)); err != nil {
			return err
		}
		if halvings >= minHalvings && q.settled() {
			vec.Axpy(q.integral, step, q.sum)
			return nil
		}
	}
	return fmt.Errorf("the integral from %v to %v did not reach a relative tolerance of %v", v.a, v.b, q.tolerance)
}

func (q *quadrature) settled() bool {
	for i, sum := range q.sum {
		if !(math.Abs(sum-q.previous[i]) <= q.tolerance*q.magnitude[i]) {
			return false
		}
	}
	return true
}

var one = []float64{1}

// walk adds the terms at t, t+step and so on, until they no longer count.
func (q *quadrature) walk(v interval, t, step float64) error {
	// Past tail, the nodes are so extreme that a function may fail to compute its negligible value.
	const tail, end = 3, 6.1
	for ; math.Abs(t) < end; t += step {
		x, distance, weight := v.node(t)
		y, err := q.value(x, distance)
		if err != nil {
			return err
		}
		terms := q.gradient[1:]
		if len(terms) > 1 {
			q.f.machine.Reverse(q.gradient, one)
		}
		terms[0] = y
		if !finite(terms) {
			switch {
			case y == 0:
				clear(terms)
			case math.Abs(t) >= tail || x == v.a || x == v.b:
				return nil
			default:
				return fmt.Errorf("the integrand or its gradient is not finite at %v", x)
			}
		}
		if !q.addTerms(terms, weight) && math.Abs(t) >= tail {
			break
		}
	}
	return nil
}

// addTerms reports whether any of the terms was large enough to count.
func (q *quadrature) addTerms(terms []float64, weight float64) (counts bool) {
	for i, term := range terms {
		term = float64(term * weight)
		q.sum[i], q.magnitude[i] = q.sum[i]+term, q.magnitude[i]+math.Abs(term)
		counts = counts || math.Abs(term) > 1e-18*q.magnitude[i]
	}
	return counts
}

// An interval is all or half of a range of integration, which is bounded if both its limits are finite.
type interval struct {
	a, b    float64
	bounded bool
}

// node returns the x that t maps to, and dx/dt. In a bounded range it also returns the nearer limit
// minus x, which keeps its precision where x rounds to the limit.
func (v interval) node(t float64) (x, distance, weight float64) {
	e := vec.Exp(t)
	u, du := float64(math.Pi/4*(e-1/e)), float64(math.Pi/4*(e+1/e))
	switch lowerless, upperless := math.IsInf(v.a, 0), math.IsInf(v.b, 0); {
	case lowerless && upperless:
		return vec.Sinh(u), math.NaN(), du * vec.Cosh(u)
	case lowerless:
		return v.b - vec.Exp(u), math.NaN(), du * vec.Exp(u)
	case upperless:
		return v.a + vec.Exp(u), math.NaN(), du * vec.Exp(u)
	}
	share := vec.InvLogit(-2 * math.Abs(u))
	distance = float64((v.b - v.a) * share)
	x, weight = v.b-distance, 2*du*distance*(1-share)
	if t < 0 {
		x, distance = v.a+distance, -distance
	}
	if !v.bounded {
		distance = math.NaN()
	}
	return x, distance, weight
}
