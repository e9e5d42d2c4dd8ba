package solve

import (
	"math"

	"github.com/bayesq/bayesq/internal/vec"
)

// The Runge-Kutta pair of Dormand and Prince (1980). The last stage is taken at the solution, and
// so is also the first of the next step.
const stages = 7

var (
	stageTimes   = [stages]float64{0, 1. / 5, 3. / 10, 4. / 5, 8. / 9, 1, 1}
	stageWeights = [stages][stages]float64{
		{},
		{1. / 5},
		{3. / 40, 9. / 40},
		{44. / 45, -56. / 15, 32. / 9},
		{19372. / 6561, -25360. / 2187, 64448. / 6561, -212. / 729},
		{9017. / 3168, -355. / 33, 46732. / 5247, 49. / 176, -5103. / 18656},
		{35. / 384, 0, 500. / 1113, 125. / 192, -2187. / 6784, 11. / 84},
	}
	errorWeights = [stages]float64{71. / 57600, 0, -71. / 16695, 71. / 1920, -17253. / 339200, 22. / 525, -1. / 40}
	// Interpolation adds θ²(θ-1)²(a + bθ) to the cubic Hermite weight of each stage (Hairer, Nørsett
	// and Wanner, section II.6).
	denseWeights = [stages]struct{ a, b float64 }{
		{-5 * 2558722523. / 11282082432, 5 * 31403016. / 11282082432},
		{},
		{100 * 882725551. / 32700410799, -100 * 15701508. / 32700410799},
		{-25 * 443332067. / 1880347072, 25 * 31403016. / 1880347072},
		{32805 * 23143187. / 199316789632, -32805 * 3489224. / 199316789632},
		{-55 * 29972135. / 822651844, 55 * 7076736. / 822651844},
		{10 * 7414447. / 29380423, -10 * 829305. / 29380423},
	}
)

// dormandPrince chooses its steps by the same rules as Stan's solver.
type dormandPrince struct {
	system *system
	controls
	// The latest step went from z at time t to next at t+taken.
	t, taken, proposed, end float64
	z, next, errors         []float64
	slopes                  vec.Matrix
}

func newDormandPrince(s *system, c controls) stepper {
	n := s.size()
	return &dormandPrince{system: s, controls: c, z: make([]float64, n), next: make([]float64, n), errors: make([]float64, n), slopes: vec.NewMatrix(n, stages)}
}

func (d *dormandPrince) start(t, end float64, z []float64) error {
	d.t, d.taken, d.proposed, d.end = t, 0, 0.1, end
	copy(d.next, z)
	return d.system.derivative(d.slopes.Col(stages-1), t, z)
}

func (d *dormandPrince) step() (float64, error) {
	d.t, d.z, d.next = d.t+d.taken, d.next, d.z
	copy(d.slopes.Col(0), d.slopes.Col(stages-1))
	for h := min(d.proposed, d.end-d.t); d.t+h > d.t; {
		excess, err := d.attempt(h)
		switch {
		case err != nil:
			return 0, err
		case excess <= 1:
			d.taken, d.proposed = h, h
			if excess < 0.5 {
				d.proposed *= 0.9 * min(5, vec.Exp(vec.Log(excess)/-5))
			}
			if h == d.end-d.t {
				return d.end, nil // which t+h may miss by rounding
			}
			return d.t + h, nil
		case math.IsNaN(excess):
			h /= 5
		default:
			h = float64(h * max(0.2, 0.9/vec.Cbrt(excess)))
		}
	}
	return 0, errStepSize
}

// attempt computes a step of size h, and returns its largest error as a multiple of the tolerance.
func (d *dormandPrince) attempt(h float64) (excess float64, err error) {
	for stage := 1; stage < stages; stage++ {
		d.advance(d.next, h, stageWeights[stage][:stage])
		if err := d.system.derivative(d.slopes.Col(stage), math.FMA(h, stageTimes[stage], d.t), d.next); err != nil {
			return 0, err
		}
	}
	vec.MatVec(d.errors, d.slopes.Data, errorWeights[:])
	for i, slope := range d.slopes.Col(0) {
		tolerance := math.FMA(d.relative, math.FMA(h, math.Abs(slope), math.Abs(d.z[i])), d.absolute)
		d.errors[i] /= tolerance
	}
	return h * largest(d.errors), nil
}

// advance sets dst to z plus h times the weighted slopes.
func (d *dormandPrince) advance(dst []float64, h float64, weights []float64) {
	copy(dst, d.z)
	vec.AddMatVec(dst, h, d.slopes.Data, weights)
}

func (d *dormandPrince) interpolate(z []float64, t float64) {
	theta := (t - d.t) / d.taken
	both := float64(theta * (theta - 1))
	var weights [stages]float64
	weights[0], weights[stages-1] = both*(theta-1), both*theta
	for i, w := range denseWeights {
		hermite := math.FMA(theta*theta*math.FMA(-2, theta, 3), stageWeights[stages-1][i], weights[i])
		weights[i] = math.FMA(both*both, math.FMA(w.b, theta, w.a), hermite)
	}
	d.advance(z, d.taken, weights[:])
}
