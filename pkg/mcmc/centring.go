package mcmc

import (
	"math"
	"slices"
)

// Hierarchical is a Density some of whose coordinates, the effects, have a prior whose location or scale
// depends on other coordinates. The smaller the scale, the narrower the effects: a funnel, which no one
// metric suits. A chain holds such effects partly centred, by a [Centring] that it fits in warm-up.
type Hierarchical interface {
	Density
	// Effects lists the coordinates of each group of effects. None is listed twice, and no effect's
	// place depends on that effect, even through others. Wherever a slice has an element for each
	// effect, it is in this order.
	Effects() [][]int
	// Place stores where the other coordinates of q put each effect.
	Place(dst Places, q []float64) error
	// Coordinates returns the change of variables that a Centring describes.
	Coordinates(Centring) Coordinates
}

// Warped is a Hierarchical density with groups that no location and scale would suit, such as effects whose prior is a
// mixture. Its Coordinates hold those by maps of its own, which a [Degree] informs. Their Places are a Slope,
// with a Location and an Offset of 0 and a Scale and a Multiplier of 1.
type Warped interface {
	Hierarchical
	Warps(group int) bool
	// FoldWarped stores what is held of each such group that a Centring changes, at q.
	FoldWarped(held, q []float64, c Centring) error
	// WarpedSlopes is given the gradient at q in slopes. Where it can, it replaces that by each such effect with the one
	// that holds if the effects below follow it, which it works out from the gradient by what is held.
	WarpedSlopes(slopes, heldGrad, q []float64, c Centring) error
}

func warps(d Hierarchical, group int) bool {
	warped, ok := d.(Warped)
	return ok && warped.Warps(group)
}

// warpsAny reports whether c changes a group that d warps.
func (c Centring) warpsAny(d Hierarchical) bool {
	for g, degree := range c {
		if !degree.AsWritten() && warps(d, g) {
			return true
		}
	}
	return false
}

// Places have an element for each effect of a [Hierarchical] density, at some point.
type Places struct {
	// Location and Scale are those of the effect's prior, and Slope is the derivative of its logarithm by the effect alone.
	Location, Scale, Slope []float64
	// The rest of the density tells of Offset + Multiplier × effect, which is called its gauge. That is mu + tau z for a
	// z that is written non-centred, and (y - x) / sigma for an x that is observed once. Otherwise they are 0 and 1.
	Offset, Multiplier []float64
}

// A Centring has the degree of centring of each group of effects.
type Centring []Degree

// A Degree says what the rest of a density tells of the gauge of each effect in a group: about as much as an
// Estimate of some Precision would. With the width w, where 1/w² = 1/scale² + Precision multiplier²,
//
//	effect = location + w² Precision multiplier (Estimate - offset - multiplier location) + w held,
//
// so that what is held would be standard normal if both were normal (Kleppe, 2019). That is the
// non-centred form where the prior is the stronger, and the centred form where the data are
// (Papaspiliopoulos, Roberts and Sköld, 2007). Any finite values, with no Precision below 0, give a change
// of variables that is exact; poor ones only cost speed. The zero Degree leaves its group as written.
type Degree struct{ Precision, Estimate []float64 }

// AsWritten reports whether the group is left as it is.
func (d Degree) AsWritten() bool { return len(d.Precision) == 0 }

// Coordinates are a change of variables, from those that are held to a density's own.
type Coordinates interface {
	// Unfold stores the density's own coordinates in q, and returns the log determinant of the Jacobian.
	Unfold(q, held []float64) (logJacobian float64, err error)
	// Pull turns a gradient at the q of the latest Unfold into that by the held coordinates, and adds the
	// gradient of the log determinant.
	Pull(heldGrad, grad []float64)
	// Cost estimates the arithmetic in the two, as that of a [Costed] density does.
	Cost() int
}

// NonCentred returns the Centring that holds every effect of d as its distance from its location, in units of its scale.
func NonCentred(d Hierarchical) Centring {
	var centring Centring
	for _, group := range d.Effects() {
		centring = append(centring, Degree{make([]float64, len(group)), make([]float64, len(group))})
	}
	return centring
}

// asWritten reports whether no group is changed.
func (c Centring) asWritten() bool {
	return !slices.ContainsFunc(c, func(d Degree) bool { return !d.AsWritten() })
}

// fits reports whether c has the shape of the first groups. It may have been stored before the density named the rest.
func (c Centring) fits(groups [][]int) bool {
	return len(c) <= len(groups) && slices.EqualFunc(c, groups[:len(c)], func(d Degree, group []int) bool {
		return d.AsWritten() || len(d.Precision) == len(group) && len(d.Estimate) == len(group)
	})
}

// completed returns c, with the degrees of another for the groups that it lacks.
func (c Centring) completed(other Centring) Centring {
	return append(slices.Clip(c), other[len(c):]...)
}

// Centred is a density in partly centred coordinates. It has no integer parameters of its own: those of
// the density within stay as they are set there.
type Centred struct {
	density     Hierarchical
	centring    Centring
	coordinates Coordinates
	own         *point
	places      Places
}

// NewCentred returns d in the coordinates of a Centring of it. Groups past the end of that stay as written.
func NewCentred(d Hierarchical, centring Centring) *Centred {
	centring = centring.completed(make(Centring, len(d.Effects())))
	return &Centred{d, centring, d.Coordinates(centring), newPoint(d.Dim(), true), newPlaces(d.Effects())}
}

// Dim returns the number of coordinates, which is that of the density within.
func (c *Centred) Dim() int { return len(c.own.q) }

// LogProb returns the log density of the held coordinates, with the Jacobian.
func (c *Centred) LogProb(grad, held []float64) (float64, error) {
	return logProbThrough(c.density, c.coordinates, grad, held, c.own)
}

// Unfold stores the density's own coordinates in q, and returns what LogProb adds to its log density.
func (c *Centred) Unfold(q, held []float64) (logJacobian float64, err error) {
	return c.coordinates.Unfold(q, held)
}

// Fold is the inverse of Unfold.
func (c *Centred) Fold(held, q []float64) error {
	if err := c.density.Place(c.places, q); err != nil {
		return err
	}
	return c.centring.fold(c.density, held, q, c.places)
}

// logProbThrough returns the log density of held coordinates, and leaves in own the density's view of the point.
func logProbThrough(d Density, coordinates Coordinates, grad, held []float64, own *point) (float64, error) {
	logJacobian, err := coordinates.Unfold(own.q, held)
	if err != nil {
		return 0, err
	}
	if grad == nil {
		own.logProb, err = d.LogProb(nil, own.q)
	} else if own.logProb, err = d.LogProb(own.grad, own.q); err == nil {
		coordinates.Pull(grad, own.grad)
	}
	return own.logProb + logJacobian, err
}

func newPlaces(groups [][]int) Places {
	n := 0
	for _, group := range groups {
		n += len(group)
	}
	return Places{make([]float64, n), make([]float64, n), make([]float64, n), make([]float64, n), make([]float64, n)}
}

// gauge returns that of effect k, if it has the value x.
func (p Places) gauge(k int, x float64) float64 { return p.Offset[k] + float64(p.Multiplier[k]*x) }

// width returns the unit in which an effect is held.
func width(precision, scale, multiplier float64) float64 {
	return scale / math.Sqrt(1+float64(precision*multiplier*multiplier*scale*scale))
}

// fold stores the held coordinates of q, given its places.
func (c Centring) fold(d Hierarchical, held, q []float64, p Places) error {
	copy(held, q)
	first := 0
	for g, group := range d.Effects() {
		for j, precision := range c[g].Precision {
			k := first + j
			w, pull := width(precision, p.Scale[k], p.Multiplier[k]), precision*p.Multiplier[k]*(c[g].Estimate[j]-p.gauge(k, p.Location[k]))
			held[group[j]] = (q[group[j]]-p.Location[k])/w - float64(w*pull)
		}
		first += len(group)
	}
	if c.warpsAny(d) {
		return d.(Warped).FoldWarped(held, q, c)
	}
	return nil
}
