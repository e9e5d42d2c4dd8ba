package eval

import (
	"fmt"
	"math"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
)

// shortcuts are the operators on two numbers that skip the library's calling
// convention, since loop counters and indexes are made of them. They report
// false where the library has something to say, such as division by zero or an overflow.
// Adding 0 keeps an int from being -0.
var (
	realShortcuts = map[string]func(a, b float64) (float64, bool){
		"add":         func(a, b float64) (float64, bool) { return a + b, true },
		"subtract":    func(a, b float64) (float64, bool) { return a - b, true },
		"multiply":    func(a, b float64) (float64, bool) { return a * b, true },
		"divide":      func(a, b float64) (float64, bool) { return a / b, true },
		"logical_eq":  func(a, b float64) (float64, bool) { return graph.Bool(a == b).Float(), true },
		"logical_neq": func(a, b float64) (float64, bool) { return graph.Bool(a != b).Float(), true },
		"logical_lt":  func(a, b float64) (float64, bool) { return graph.Bool(a < b).Float(), true },
		"logical_lte": func(a, b float64) (float64, bool) { return graph.Bool(a <= b).Float(), true },
		"logical_gt":  func(a, b float64) (float64, bool) { return graph.Bool(a > b).Float(), true },
		"logical_gte": func(a, b float64) (float64, bool) { return graph.Bool(a >= b).Float(), true },
	}
	intShortcuts = map[string]func(a, b float64) (float64, bool){
		"add":      func(a, b float64) (float64, bool) { return asInt(a + b) },
		"subtract": func(a, b float64) (float64, bool) { return asInt(a - b) },
		"multiply": func(a, b float64) (float64, bool) { return asInt(float64(a*b) + 0) },
		"divide":   func(a, b float64) (float64, bool) { return asInt(math.Trunc(a/b) + 0) },
		"modulus":  func(a, b float64) (float64, bool) { return math.Mod(a, b) + 0, b != 0 },
	}
)

func asInt(x float64) (float64, bool) { return x, math.MinInt32 <= x && x <= math.MaxInt32 }

// overflowing are the functions of ints whose result can be larger than every argument.
var overflowing = map[string]bool{
	"add": true, "subtract": true, "multiply": true, "elt_multiply": true, "minus": true, "abs": true, "divide": true, "elt_divide": true,
	"sum": true, "prod": true, "cumulative_sum": true, "choose": true, "rising_factorial": true, "falling_factorial": true,
}

// requireInts fails if an element of v has left the 32 bits of an int, where Stan would go on with a wrong
// value. NaN passes, as it stands for an unknown outcome. A traced element that is sure to fit costs no check.
func (m *machine) requireInts(v graph.Vec) {
	var doubtful []graph.Real
	for _, r := range v.Elems() {
		most := m.g.Magnitude(r, m.inputRange)
		if most > math.MaxInt32 || math.IsNaN(most) && !m.g.Concrete(r) {
			doubtful = append(doubtful, r)
		}
	}
	if doubtful != nil {
		m.g.Vec(doubtful).Insist(math.MinInt32, math.MaxInt32, func(_ int, x float64) string {
			return fmt.Sprintf("an int overflows: %.0f does not fit in 32 bits\nCompute with reals, as in 1.0 * a * b.", x)
		})
	}
}

// realArithmetic are the operators that never reject, and so skip the library on traced values too.
var realArithmetic = map[string]func(g *graph.Graph, a, b graph.Real) graph.Real{
	"add": (*graph.Graph).Add, "subtract": (*graph.Graph).Sub, "multiply": (*graph.Graph).Mul, "divide": (*graph.Graph).Div,
}

// scalarBinary compiles an operator on two scalars, or returns nil.
func (c *compiler) scalarBinary(e *syntax.Binary) scalarExpr {
	name := e.Callee.Name
	if name == "logical_and" || name == "logical_or" {
		return c.shortCircuit(e)
	}
	shortcut := realShortcuts[name]
	if s := intShortcuts[name]; s != nil && e.Type.Base == types.Int {
		shortcut = s
	}
	if shortcut == nil || !e.X.Info().Type.IsScalar() || !e.Y.Info().Type.IsScalar() {
		return nil
	}
	x, y, site := c.scalar(e.X), c.scalar(e.Y), c.callSite(e, e.Callee, e.X, e.Y)
	arithmetic := realArithmetic[name]
	if e.Type.Base == types.Int {
		arithmetic = nil
	}
	xBase, yBase := e.X.Info().Type.Base, e.Y.Info().Type.Base
	return func(f *frame) graph.Real {
		a, b := x(f), y(f)
		if a.Known() && b.Known() {
			if result, ok := shortcut(a.Float(), b.Float()); ok {
				return graph.Number(result)
			}
		}
		if arithmetic != nil {
			f.enter(site.site)
			return arithmetic(f.g, a, b)
		}
		call := f.beginCall()
		call.Args = append(call.Args, library.Value{Vec: f.g.Scalar(a), Base: xBase}, library.Value{Vec: f.g.Scalar(b), Base: yBase})
		return only(site.invoke(f, call).Vec)
	}
}

// scalarUnary compiles the negation of a literal, or returns nil.
func (c *compiler) scalarUnary(e *syntax.Unary) scalarExpr {
	literal, isLiteral := e.X.(*syntax.Number)
	if !isLiteral || e.Op != "-" || literal.Value == 0 {
		return nil
	}
	x := graph.Number(-literal.Value)
	return func(*frame) graph.Real { return x }
}

// shortCircuit compiles && and ||, whose right side runs only if it matters.
func (c *compiler) shortCircuit(e *syntax.Binary) scalarExpr {
	x, y, site := c.scalar(e.X), c.scalar(e.Y), c.newSites(3)
	isOr := e.Callee.Name == "logical_or"
	right := func(f *frame) graph.Real {
		r := y(f)
		if f.g.Concrete(r) {
			return graph.Bool(f.g.Value(r) != 0)
		}
		f.enter(site + 2)
		return only(f.g.Scalar(r).Eq(f.g.Const(0)).Eq(f.g.Const(0)))
	}
	then := func(f *frame) library.Value { return library.Scalar(f.g.Scalar(right(f))) }
	otherwise := func(f *frame) library.Value { return library.Scalar(f.g.Scalar(graph.Bool(isOr))) }
	if isOr {
		then, otherwise = otherwise, then
	}
	return func(f *frame) graph.Real {
		switch left := x(f); {
		case !f.g.Concrete(left):
			return only(f.choose(site, left, then, otherwise).Vec)
		case (f.g.Value(left) != 0) == isOr:
			return graph.Bool(isOr)
		}
		return right(f)
	}
}
