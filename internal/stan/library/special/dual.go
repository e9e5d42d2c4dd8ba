package special

import (
	"math"

	"github.com/bayesq/bayesq/internal/vec"
)

// A dual is a number with its derivatives in up to three variables. Series and
// continued fractions run on duals, since their derivatives in a shape have no
// closed form. Products are rounded at once, so that no compiler fuses them.
type dual struct{ v, a, b, c float64 }

func (x dual) add(y dual) dual { return dual{x.v + y.v, x.a + y.a, x.b + y.b, x.c + y.c} }

func (x dual) sub(y dual) dual { return dual{x.v - y.v, x.a - y.a, x.b - y.b, x.c - y.c} }

func (x dual) shift(s float64) dual { return dual{x.v + s, x.a, x.b, x.c} }

func (x dual) scale(s float64) dual {
	return dual{float64(x.v * s), float64(x.a * s), float64(x.b * s), float64(x.c * s)}
}

func (x dual) mul(y dual) dual {
	p := x.scale(y.v).add(y.scale(x.v))
	p.v = float64(x.v * y.v)
	return p
}

func (x dual) div(y dual) dual {
	v := x.v / y.v
	q := x.sub(y.scale(v)).scale(1 / y.v)
	q.v = v
	return q
}

// chain returns f(x), given f and its slope at x.
func (x dual) chain(f, slope float64) dual {
	x = x.scale(slope)
	x.v = f
	return x
}

func (x dual) log() dual { return x.chain(vec.Log(x.v), 1/x.v) }

// complement returns log(1 - p) for x = log p.
func (x dual) complement() dual {
	return x.chain(vec.Log1mExp(min(x.v, 0)))
}

// size is the largest magnitude of the value and the derivatives.
func (x dual) size() float64 {
	return max(math.Abs(x.v), math.Abs(x.a), math.Abs(x.b), math.Abs(x.c))
}

const (
	// converged is the relative change at which an expansion stops.
	converged = 1e-15
	// maxTerms bounds an expansion. Those here need about 8√shape terms at
	// worst, so they give NaN near the mean once a shape passes 1e10.
	maxTerms = 1 << 20
)

// logFraction returns the log of first + p1/(q1 + p2/(q2 + ...)) by Lentz's
// method, for a fraction none of whose convergents is 0.
func logFraction(first dual, term func(m float64) (p, q dual)) dual {
	one := dual{v: 1}
	f, c, d := first, first, dual{}
	for m := 1.0; m < maxTerms; m++ {
		p, q := term(m)
		c, d = q.add(p.div(c)), one.div(q.add(p.mul(d)))
		step := c.mul(d)
		f = f.mul(step)
		// Rounding leaves a floor in proportion to the derivatives of log c.
		if !(step.shift(-1).size() > converged*c.size()/math.Abs(c.v)) {
			return f.log()
		}
	}
	return dual{v: math.NaN()}
}
