package mcmc

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// Sampler names a way to move the continuous parameters.
type Sampler string

// The samplers. Integer parameters get Gibbs steps under each.
const (
	NUTS       Sampler = "nuts"       // the multinomial no-U-turn sampler
	HMC        Sampler = "hmc"        // Hamiltonian trajectories of a fixed number of steps
	Metropolis Sampler = "metropolis" // a Gaussian random walk; needs no gradient
	Gibbs      Sampler = "gibbs"      // slice sampling, a coordinate at a time; needs no gradient
)

// Metric names the shape of the linear map that warm-up fits to the density.
type Metric string

// The metrics.
const (
	Auto    Metric = "auto"    // as many correlations as are worth their arithmetic, and the funnels of a density that names no effects
	Diag    Metric = "diag"    // a scale for each coordinate
	LowRank Metric = "lowrank" // those scales, and the strongest correlations
	Dense   Metric = "dense"   // all correlations
	Fixed   Metric = "fixed"   // Options.InverseMetric, or else the identity, in the density's own coordinates
)

// NoWarmup is the value of Options.Warmup that asks for none.
const NoWarmup = -1

const defaultMaxDepth = 10

// carefulAccept is the least TargetAccept of a chain that is run again because it diverged.
const carefulAccept = 0.95

// depthLimit keeps the number of steps in a trajectory within 32 bits.
const depthLimit = 30

// Options configure a chain. The zero value is NUTS, with everything adapted.
type Options struct {
	// Seed and Chain select the random stream. The chains of one run share a Seed.
	Seed  uint64
	Chain int

	Sampler Sampler
	Metric  Metric
	// InverseMetric, if given, is the metric at the start: a variance for each coordinate, or a whole covariance matrix.
	InverseMetric []float64 `json:",omitempty"`
	// Warmup is the number of iterations that adapt. At 0, warm-up ends once it has settled.
	Warmup int
	// TargetAccept is the acceptance rate that the step size is tuned to. The default is 0.8, or
	// for Metropolis the optimum of a random walk in this dimension.
	TargetAccept float64
	// MaxDepth limits a trajectory to 2^MaxDepth - 1 steps. The default is 10.
	MaxDepth int
	// StepSize, if given, stays fixed. For Metropolis it is the standard deviation of the
	// proposal, and for Gibbs the width of a slice's first interval; neither then fits a metric.
	StepSize float64
	// Steps is the number of steps of an HMC trajectory. By default it follows the step size.
	Steps int

	// Init is the starting point. Without it, and wherever it is NaN, coordinates are drawn
	// uniformly from (-InitRadius, InitRadius), which is (-2, 2) by default.
	Init       []float64
	InitRadius float64
	// InitInts holds starting values of integer parameters, by index. The others are drawn.
	InitInts map[int]int
}

// resolve checks the options and fills in their defaults.
func (o Options) resolve(dim int) (Options, error) {
	o.Sampler = cmp.Or(o.Sampler, NUTS)
	o.Metric = cmp.Or(o.Metric, Auto)
	o.MaxDepth = cmp.Or(o.MaxDepth, defaultMaxDepth)
	o.InitRadius = cmp.Or(o.InitRadius, 2)
	if o.Sampler == Metropolis {
		// From 0.44 in one dimension down to 0.234 (Gelman, Roberts and Gilks, 1996).
		o.TargetAccept = cmp.Or(o.TargetAccept, 0.234+0.206/float64(max(dim, 1)))
	}
	o.TargetAccept = cmp.Or(o.TargetAccept, 0.8)

	var problem string
	switch {
	case !slices.Contains([]Sampler{NUTS, HMC, Metropolis, Gibbs}, o.Sampler):
		problem = fmt.Sprintf("unknown sampler %q", o.Sampler)
	case !slices.Contains([]Metric{Auto, Diag, LowRank, Dense, Fixed}, o.Metric):
		problem = fmt.Sprintf("unknown metric %q", o.Metric)
	case o.Warmup < NoWarmup || o.Steps < 0:
		problem = "Warmup and Steps must not be negative"
	case !(o.TargetAccept > 0 && o.TargetAccept < 1):
		problem = fmt.Sprintf("TargetAccept must be between 0 and 1, got %v", o.TargetAccept)
	case o.MaxDepth < 1 || o.MaxDepth > depthLimit:
		problem = fmt.Sprintf("MaxDepth must be from 1 to %d, got %d", depthLimit, o.MaxDepth)
	case !(o.StepSize >= 0) || math.IsInf(o.StepSize, 1):
		problem = fmt.Sprintf("StepSize must be positive and finite, got %v", o.StepSize)
	case o.Init != nil && len(o.Init) != dim:
		problem = fmt.Sprintf("Init has %d values, but the density has %d dimensions", len(o.Init), dim)
	default:
		return o, nil
	}
	return o, fmt.Errorf("mcmc: %s", problem)
}

// Careful returns the options with which to start again after too many divergences: steps about half as long,
// and a longer warm-up for any centring. It returns false if the options leave nothing of that to change.
func (o Options) Careful() (_ Options, ok bool) {
	if !o.Sampler.usesGradient() || o.StepSize > 0 || o.Warmup == NoWarmup {
		return o, false
	}
	// The rate of rejection goes with the square of the step size.
	o.TargetAccept = max(carefulAccept, 1-(1-o.TargetAccept)/4)
	return o, true
}

// usesGradient reports whether the sampler needs the density's gradient.
func (s Sampler) usesGradient() bool { return s != Metropolis && s != Gibbs }
