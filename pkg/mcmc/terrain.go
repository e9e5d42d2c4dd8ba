package mcmc

import (
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/vec"
)

// terrain is a density as the search for modes and tempering move over it: with the effects of any
// funnel partly centred, since a funnel has no peak. Positions are in those held coordinates unless
// they are called own. It counts its evaluations.
type terrain struct {
	own      Density
	centred  *Centred // nil where the held coordinates are the density's own
	discrete Discrete // nil without integer parameters
	labels   Labels   // zero if there are no relabellings

	evaluations int64
	spare       []float64
}

func newTerrain(d Density) *terrain {
	t := &terrain{own: d, spare: make([]float64, d.Dim())}
	if discrete, ok := d.(Discrete); ok && discrete.NumInts() > 0 {
		t.discrete = discrete
	}
	return t
}

// hierarchy returns the density if it has effects to centre, and otherwise nil.
func (t *terrain) hierarchy() Hierarchical {
	if h, ok := t.own.(Hierarchical); ok && len(h.Effects()) > 0 {
		return h
	}
	return nil
}

// centreAt fits the held coordinates to the curvature at an own position.
func (t *terrain) centreAt(own []float64, z []int, seed uint64) {
	const repeats, gradientsEach = 6, 6
	if h := t.hierarchy(); h != nil {
		t.SetInts(z)
		t.centred = NewCentred(h, FitCentring(h, slices.Repeat([][]float64{own}, repeats), seed))
		t.evaluations += repeats * gradientsEach
	}
}

// withCentring returns a terrain of the same density in other coordinates. It counts its evaluations apart.
func (t *terrain) withCentring(centring Centring) *terrain {
	other := newTerrain(t.own)
	other.labels = t.labels
	if centring != nil {
		other.centred = NewCentred(t.hierarchy(), centring)
	}
	return other
}

// centring returns that of the held coordinates, or nil if they are the density's own.
func (t *terrain) centring() Centring {
	if t.centred == nil {
		return nil
	}
	return t.centred.centring
}

// fold returns the held coordinates of an own position. They are NaN if it has none.
func (t *terrain) fold(own []float64) []float64 {
	held := slices.Clone(own)
	if t.centred != nil && t.centred.Fold(held, own) != nil {
		held[0] = math.NaN()
	}
	return held
}

// unfold returns the own coordinates of a position, valid until the next call, and the log Jacobian.
func (t *terrain) unfold(held []float64) (own []float64, logJacobian float64) {
	if t.centred == nil {
		copy(t.spare, held)
		return t.spare, 0
	}
	logJacobian, err := t.centred.Unfold(t.spare, held)
	if err != nil {
		t.spare[0] = math.NaN()
	}
	return t.spare, logJacobian
}

// roundsAway reports whether the scale of some effect is lost in the rounding of its location. The density then
// seems flat in what is held of that effect, and so to have a mode of vast width.
func (t *terrain) roundsAway(held []float64) bool {
	if t.centred == nil {
		return false
	}
	const nudge = 1.0 / 1024
	moved := make([]float64, len(held))
	vec.AddScalar(moved, held, nudge)
	own, _ := t.unfold(moved)
	vec.Sub(moved, moved, t.fold(own))
	return !vec.Within(moved, -nudge/4, nudge/4)
}

// height returns the log density, or -Inf where either that or the gradient is not finite.
func (t *terrain) height(grad, q []float64) float64 {
	logProb, err := t.LogProb(grad, q)
	if err != nil || notFinite(logProb) || slices.ContainsFunc(grad, notFinite) {
		return math.Inf(-1)
	}
	return logProb
}

// heightOf is height with the integers given. It is -Inf at any labelling but the standard one.
func (t *terrain) heightOf(q []float64, z []int) float64 {
	for i, value := range z {
		if lo, hi := t.IntRange(i); value < lo || value > hi {
			return math.Inf(-1)
		}
	}
	if !t.standard(q) {
		return math.Inf(-1)
	}
	t.SetInts(z)
	return t.height(nil, q)
}

// affordable returns how many gradients, with the work around each, take about so many operations.
func (t *terrain) affordable(operations float64) int64 {
	const bookkeeping, perCoordinate = 1000, 60
	return int64(operations / float64(t.Cost()+bookkeeping+perCoordinate*t.Dim()))
}

// The methods below let a Chain run on a terrain.

func (t *terrain) Dim() int { return len(t.spare) }

func (t *terrain) LogProb(grad, q []float64) (float64, error) {
	t.evaluations++
	if t.centred != nil {
		return t.centred.LogProb(grad, q)
	}
	return t.own.LogProb(grad, q)
}

func (t *terrain) Cost() int { return gradientCost(t.own) }

func (t *terrain) NumInts() int {
	if t.discrete == nil {
		return 0
	}
	return t.discrete.NumInts()
}

func (t *terrain) IntRange(i int) (lo, hi int) { return t.discrete.IntRange(i) }

func (t *terrain) SetInts(z []int) {
	if t.discrete != nil {
		t.discrete.SetInts(z)
	}
}

func (t *terrain) IntLogProb(i, value int) float64 {
	if i == 0 {
		t.evaluations++ // one value of each integer costs about as much as the whole density
	}
	if logProb := t.discrete.IntLogProb(i, value); !notFinite(logProb) {
		return logProb
	}
	return math.Inf(-1)
}
