package constraint

import (
	"fmt"
	"math"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
)

func (c Constraint) bounded() bool { return c.Lower.Len() > 0 || c.Upper.Len() > 0 }

// restricts reports whether element i of a bound is there and is not the given infinity.
func restricts(bound graph.Vec, i, sign int) bool {
	if bound.Len() == 0 {
		return false
	}
	r, g := bound.Elems()[min(i, bound.Len()-1)], bound.Graph()
	return !g.Concrete(r) || !math.IsInf(g.Value(r), sign)
}

// byBounds calls f on each group of the elements of x that are bounded on the same sides, with
// only the bounds that apply, and puts the results in the order of x.
func (c Constraint) byBounds(x graph.Vec, f func(x, lower, upper graph.Vec) graph.Vec) graph.Vec {
	const hasLower, hasUpper = 1, 2
	var groups [4][]int
	for i := range x.Len() {
		sides := 0
		if restricts(c.Lower, i, -1) {
			sides |= hasLower
		}
		if restricts(c.Upper, i, 1) {
			sides |= hasUpper
		}
		groups[sides] = append(groups[sides], i)
	}
	out := x.Graph().Concat(x)
	for sides, group := range groups {
		side := func(bound graph.Vec, has int) graph.Vec {
			switch {
			case sides&has == 0:
				return graph.Vec{}
			case bound.Len() == 1:
				return bound
			}
			return pick(bound, group)
		}
		if sides != 0 && len(group) > 0 {
			place(out, group, f(pick(x, group), side(c.Lower, hasLower), side(c.Upper, hasUpper)))
		}
	}
	return out
}

func (c Constraint) constrainBounds(free graph.Vec) (elems, logJacobian graph.Vec) {
	var terms []graph.Vec
	elems = c.byBounds(free, func(x, lower, upper graph.Vec) graph.Vec {
		switch {
		case upper.Len() == 0:
			terms = append(terms, x)
			return plus(x.Exp(), lower)
		case lower.Len() == 0:
			terms = append(terms, x)
			return upper.Sub(x.Exp())
		}
		width := upper.Sub(lower)
		library.Positive.Require("the upper bound minus the lower bound", library.Scalar(width))
		terms = append(terms, x, x.Log1pExp().Scale(-2), repeated(width.Log(), x.Len()))
		return plus(times(x.InvLogit(), width), lower)
	})
	return elems, free.Graph().Concat(terms...)
}

func (c Constraint) unconstrainBounds(elems graph.Vec) graph.Vec {
	return c.byBounds(elems, func(y, lower, upper graph.Vec) graph.Vec {
		switch {
		case upper.Len() == 0:
			return y.Sub(lower).Log()
		case lower.Len() == 0:
			return upper.Sub(y).Log()
		}
		return y.Sub(lower).Div(upper.Sub(y)).Log()
	})
}

func (c Constraint) validateBounds(name string, v library.Value) {
	check := func(bound graph.Vec, below bool, words string) {
		explain := func(i int, _ float64) string {
			return fmt.Sprintf("%s%s is %v, but it must be %s %v", name, v.Subscript(i), v.At(i).Float(), words, bound.At(min(i, bound.Len()-1)).Float())
		}
		small, large := v.Vec, bound
		if below {
			small, large = large, small
		}
		switch fixed := bound.Len() == 1 && bound.Known(); {
		case bound.Len() == 0:
		case fixed && below:
			v.Require(bound.Float(), math.Inf(1), explain)
		case fixed:
			v.Require(math.Inf(-1), bound.Float(), explain)
		default:
			small.Le(large).Require(1, 1, explain)
		}
	}
	check(c.Lower, true, "at least")
	check(c.Upper, false, "at most")
}

func (c Constraint) requireAffine() {
	if c.Offset.Len() > 0 {
		library.Finite.Require("the offset", library.Scalar(c.Offset))
	}
	if c.Multiplier.Len() > 0 {
		library.PositiveFinite.Require("the multiplier", library.Scalar(c.Multiplier))
	}
}

func (c Constraint) constrainAffine(free graph.Vec) (elems, logJacobian graph.Vec) {
	c.requireAffine()
	logJacobian = free.Graph().Zeros(0)
	if c.Multiplier.Len() > 0 {
		logJacobian = repeated(c.Multiplier.Log(), free.Len())
	}
	return plus(times(free, c.Multiplier), c.Offset), logJacobian
}

func (c Constraint) unconstrainAffine(y graph.Vec) graph.Vec {
	c.requireAffine()
	if c.Offset.Len() > 0 {
		y = y.Sub(c.Offset)
	}
	if c.Multiplier.Len() > 0 {
		y = y.Div(c.Multiplier)
	}
	return y
}

// repeated returns terms with the sum that v has when broadcast to n elements.
func repeated(v graph.Vec, n int) graph.Vec {
	if v.Len() == n {
		return v
	}
	return v.Scale(float64(n))
}

// absentOr reports whether v is empty or the one number x.
func absentOr(v graph.Vec, x float64) bool {
	return v.Len() == 0 || v.Len() == 1 && v.Known() && v.Float() == x
}

// plus is v + w, without an operation for a w of 0. That lets log(exp(x)) simplify.
func plus(v, w graph.Vec) graph.Vec {
	if absentOr(w, 0) {
		return v
	}
	return v.Add(w)
}

func times(v, w graph.Vec) graph.Vec {
	if absentOr(w, 1) {
		return v
	}
	return v.Mul(w)
}
