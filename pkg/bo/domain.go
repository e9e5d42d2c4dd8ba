package bo

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
)

const (
	// maxRedraws is how many random points may turn out tried before the space is walked in order.
	maxRedraws = 100
	// maxRepairSteps is how long a random point is moved about in search of one that the constraints allow.
	maxRepairSteps = 3000
	// maxWalked is how many points that are not allowed a walk over the space may meet.
	maxWalked = 1 << 20
)

// errNowhere is the end of a search that has not found one point to try.
var errNowhere = errors.New("no settings were found that meet the constraints on the parameters; loosen them, or widen the ranges")

// A domain is the points that may be proposed: a space, with its conditions and its constraints on parameters alone.
type domain struct {
	space       Space
	conditions  conditions
	order       []int
	conditional bool
	constraints []*Constraint
}

// newDomain takes a space that is valid.
func newDomain(space Space) *domain {
	d := &domain{space: space}
	d.conditions, _ = space.conditions()
	d.order = d.conditions.order()
	d.conditional = slices.ContainsFunc(d.conditions, func(own []condition) bool { return len(own) > 0 })
	return d
}

// point returns the point at u, whose coordinates for inactive parameters it passes over.
func (d *domain) point(u []float64) Point {
	x := make(Point, len(u))
	for _, j := range d.order {
		x[j] = math.NaN()
		if d.conditions.hold(j, x) {
			x[j] = d.space[j].fromUnit(u[j])
		}
	}
	return x
}

// markActive sets active[j] to whether parameter j is active at u.
func (d *domain) markActive(active []bool, u []float64) {
	for _, j := range d.order {
		active[j] = !slices.ContainsFunc(d.conditions[j], func(c condition) bool {
			return !active[c.parent] || !slices.Contains(c.values, d.space[c.parent].fromUnit(u[c.parent]))
		})
	}
}

// violation is 0 if the constraints allow x, and otherwise grows with how far x is from meeting them.
func (d *domain) violation(x Point) (sum float64) {
	for _, c := range d.constraints {
		if !c.Holds(x, nil) {
			sum += 1 + math.Log1p(min(math.Abs(c.excess(x, nil)), math.MaxFloat64))
		}
	}
	if math.IsNaN(sum) {
		return math.Inf(1)
	}
	return sum
}

func (d *domain) allows(u []float64) bool {
	return d.constraints == nil || d.violation(d.point(u)) == 0
}

// repair redraws one coordinate of u at a time, keeping whatever is no worse, until the constraints allow u.
func (d *domain) repair(u []float64, random *rand.Rand, steps int) bool {
	violation := d.violation(d.point(u))
	for ; violation > 0 && steps > 0; steps-- {
		j := random.IntN(len(u))
		kept := u[j]
		u[j] = random.Float64()
		if v := d.violation(d.point(u)); v <= violation {
			violation = v
		} else {
			u[j] = kept
		}
	}
	return violation == 0
}

// draw returns an allowed point that is wanted. In a finite space that is nearly used up, it takes the first one left.
func (d *domain) draw(random *rand.Rand, wanted func(Point) bool) (Point, bool) {
	u := make([]float64, len(d.space))
	for redraw := range maxRedraws {
		for j := range u {
			u[j] = random.Float64()
		}
		// Repair crowds the edge of what is allowed, so plain draws come first.
		if redraw >= maxRedraws*9/10 {
			d.repair(u, random, maxRepairSteps)
		}
		if d.allows(u) && wanted(d.point(u)) {
			return d.point(u), true
		}
	}
	x, walked := make(Point, len(u)), 0
	var walk func(order []int) bool
	walk = func(order []int) bool {
		if len(order) == 0 {
			if d.violation(x) > 0 {
				walked++
				return false
			}
			return wanted(x)
		}
		j, p := order[0], d.space[order[0]]
		switch {
		case !d.conditions.hold(j, x):
			x[j] = math.NaN()
		case p.continuous():
			x[j] = p.fromUnit(random.Float64())
		default:
			for i := 0.0; i < p.count() && walked < maxWalked; i++ {
				x[j] = p.nth(i)
				if walk(order[1:]) {
					return true
				}
			}
			return false
		}
		return walk(order[1:])
	}
	return x, walk(d.order)
}
