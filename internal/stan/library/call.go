package library

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/bayesq/bayesq/internal/stan/graph"
)

// A Call is one use of a built-in function. It and its Args are reused, so a
// function must not keep them. Errors that it raises get its name and place.
type Call struct {
	G    *graph.Graph
	Args []Value
	// Autodiff has bit i set if Stan would treat argument i as depending on a parameter.
	Autodiff uint64
	// Propto is set for `~` and _lupdf, which drop the terms that are constant.
	Propto bool
	// Pointwise asks a density for an element for each observation. One that cannot gives their sum.
	Pointwise bool
	// Rand is set wherever _rng functions are allowed.
	Rand *rand.Rand
	// Func is the user's function given to a higher-order one; its place in Args is empty.
	Func UserFunc
	// Jacobian is set if _jacobian functions are to add their term to the target.
	Jacobian bool
	// Impatient has an ODE solver reject a point that takes far more steps than most do.
	Impatient bool
}

// A UserFunc runs a function of the Stan program on args, which belong to g.
// It may be kept, and called from any goroutine that owns g.
type UserFunc func(g *graph.Graph, args []Value) Value

// Keeps reports whether a density keeps a term that depends on the arguments
// at these positions and no others.
func (c *Call) Keeps(args ...int) bool {
	for _, i := range args {
		if c.Autodiff>>i&1 != 0 {
			return true
		}
	}
	return !c.Propto
}

// Width returns the common length of the vectorised arguments at these
// positions, or of all if none is given. It is 1 if all are scalars.
func (c *Call) Width(args ...int) int {
	width, from := 1, -1
	check := func(i int) {
		switch arg := &c.Args[i]; {
		case arg.IsScalar():
		case from < 0:
			width, from = arg.Len(), i
		case arg.Len() != width:
			graph.Failf("argument %d has size %d, but argument %d has size %d", from+1, width, i+1, arg.Len())
		}
	}
	for _, i := range args {
		check(i)
	}
	if len(args) == 0 {
		for i := range c.Args {
			check(i)
		}
	}
	return width
}

// A Domain is the closed range that an argument must lie in, with its description.
type Domain struct {
	Lo, Hi float64
	Words  string // completes "it must be"
}

// The domains that most functions need.
var (
	NotNaN            = Domain{math.Inf(-1), math.Inf(1), "a number"}
	Finite            = Domain{-math.MaxFloat64, math.MaxFloat64, "finite"}
	Positive          = Domain{math.SmallestNonzeroFloat64, math.Inf(1), "positive"}
	PositiveFinite    = Domain{math.SmallestNonzeroFloat64, math.MaxFloat64, "positive and finite"}
	Nonnegative       = Domain{0, math.Inf(1), "at least 0"}
	NonnegativeFinite = Domain{0, math.MaxFloat64, "finite and at least 0"}
	Probability       = Domain{0, 1, "between 0 and 1"}
	IntRange          = Domain{math.MinInt32, math.MaxInt32, "within the 32 bits of an int"}
)

// Require rejects the point unless every element of v, called name, is in d.
func (d Domain) Require(name string, v Value) {
	v.Require(d.Lo, d.Hi, func(i int, x float64) string { return d.complaint(name, v, i, x) })
}

// Insist is [Domain.Require] with a fatal error.
func (d Domain) Insist(name string, v Value) {
	v.Insist(d.Lo, d.Hi, func(i int, x float64) string { return d.complaint(name, v, i, x) })
}

func (d Domain) complaint(name string, v Value, i int, x float64) string {
	return fmt.Sprintf("%s%s is %v, but it must be %s", name, v.Subscript(i), x, d.Words)
}
