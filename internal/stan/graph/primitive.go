package graph

import (
	"math"
	"sync"

	"github.com/bayesq/bayesq/internal/vec"
)

// MaxArity is the most arguments that a Primitive takes.
const MaxArity = 6

// Need says for which arguments a Primitive is asked for partial derivatives.
type Need uint8

// Has reports whether the derivative in argument i is needed.
func (n Need) Has(i int) bool { return n>>i&1 != 0 }

// A Primitive is a scalar function with hand-written derivatives. Make each
// once, in a package variable: calls are batched by its identity.
type Primitive struct {
	op    op
	arity int
	eval  func(x, d []float64, need Need) float64
	// These are shortcuts, where set, that give the same bits as eval.
	binary     func(a, b float64) (y, da, db float64)
	wideBinary func(y, da, db, a, b []float64)
	unary      func(x float64) (y, dy float64)
	value      func(x float64) float64 // unary without the derivative
	wide       func(y, dy, x []float64)
	flat       bool // every derivative is 0
	larger     bool // it returns the larger of its two arguments
}

// Nary makes a Primitive from eval, which returns the value at x and stores
// the derivative in argument i in d[i], at least where need has i.
func Nary(arity int, eval func(x, d []float64, need Need) float64) *Primitive {
	return &Primitive{op: opApply, arity: arity, eval: eval}
}

// Unary makes a Primitive from a function that returns its value and derivative.
func Unary(f func(x float64) (y, dy float64)) *Primitive {
	p := Nary(1, func(x, d []float64, _ Need) (y float64) {
		y, d[0] = f(x[0])
		return y
	})
	p.unary = f
	return p
}

// Binary makes a Primitive from a function that returns its value and both derivatives.
func Binary(f func(a, b float64) (y, da, db float64)) *Primitive {
	p := Nary(2, func(x, d []float64, _ Need) (y float64) {
		y, d[0], d[1] = f(x[0], x[1])
		return y
	})
	p.binary = f
	return p
}

// Step makes a Primitive that is constant wherever it is continuous, such as floor.
func Step(arity int, f func(x []float64) float64) *Primitive {
	p := Nary(arity, func(x, _ []float64, _ Need) float64 { return f(x) })
	p.flat = true
	return p
}

// AsMaximum says that p returns the larger of its two arguments.
func (p *Primitive) AsMaximum() *Primitive {
	p.larger = true
	return p
}

// builtIn gives p an instruction of its own.
func (p *Primitive) builtIn(o op) *Primitive {
	p.op = o
	return p
}

// withValue spares a Unary primitive its derivative where that is not needed.
func (p *Primitive) withValue(value func(x float64) float64) *Primitive {
	p.value = value
	return p
}

// WithBinaryKernel gives a Binary primitive a SIMD form, which has the same bits.
func (p *Primitive) WithBinaryKernel(wide func(y, da, db, a, b []float64)) *Primitive {
	p.wideBinary = wide
	return p
}

// WithKernel gives a Unary primitive a SIMD form, which has the same bits.
func (p *Primitive) WithKernel(wide func(y, dy, x []float64)) *Primitive {
	p.wide = wide
	return p
}

// The comparisons give 1 or 0.
var (
	Less        = Step(2, func(x []float64) float64 { return indicator(x[0] < x[1]) })
	LessOrEqual = Step(2, func(x []float64) float64 { return indicator(x[0] <= x[1]) })
	Equal       = Step(2, func(x []float64) float64 { return indicator(x[0] == x[1]) })
)

var (
	addition       = Binary(func(a, b float64) (y, da, db float64) { return a + b, 1, 1 }).builtIn(opAdd)
	subtraction    = Binary(func(a, b float64) (y, da, db float64) { return a - b, 1, -1 }).builtIn(opSub)
	multiplication = Binary(func(a, b float64) (y, da, db float64) { return a * b, b, a }).builtIn(opMul)
	division       = Binary(func(a, b float64) (y, da, db float64) { return a / b, 1 / b, -(a / b) / b }).builtIn(opDiv)

	square = Unary(func(x float64) (y, dy float64) { return x * x, x + x }).builtIn(opSquare)

	exponential = Unary(func(x float64) (y, dy float64) {
		y = vec.Exp(x)
		return y, y
	}).builtIn(opExp)

	logarithm = Unary(func(x float64) (y, dy float64) { return vec.Log(x), 1 / x }).builtIn(opLog)

	selection = Nary(3, func(x, d []float64, _ Need) float64 {
		taken := indicator(x[0] != 0)
		d[0], d[1], d[2] = 0, taken, 1-taken
		if x[0] != 0 {
			return x[1]
		}
		return x[2]
	}).builtIn(opWhere)

	// As in Stan, the root has no slope at 0, so that underflow does not make a gradient NaN.
	squareRoot = Unary(func(x float64) (y, dy float64) {
		if y = math.Sqrt(x); y == 0 {
			return y, 0
		}
		return y, 0.5 / y
	}).WithKernel(func(y, dy, x []float64) {
		vec.SqrtTo(y, x)
		vec.ScalarDiv(dy, 0.5, y)
		if vec.Within(y, math.SmallestNonzeroFloat64, math.Inf(1)) {
			return
		}
		for i := range y {
			if y[i] == 0 {
				dy[i] = 0
			}
		}
	})

	log1p = Unary(func(x float64) (y, dy float64) {
		return vec.Log1p(x), 1 / (x + 1)
	}).WithKernel(func(y, dy, x []float64) {
		vec.AddScalar(dy, x, 1)
		vec.ScalarDiv(dy, 1, dy)
		vec.Log1pTo(y, x)
	})

	invLogit = Unary(func(x float64) (y, dy float64) {
		y = vec.InvLogit(x)
		return y, (1 - y) * y
	}).WithKernel(func(y, dy, x []float64) {
		vec.InvLogitTo(y, x)
		vec.ScalarSub(dy, 1, y)
		vec.Mul(dy, dy, y)
	})

	log1pExp = Unary(vec.Log1pExp).WithKernel(vec.Log1pExpTo)

	lgamma = Unary(func(x float64) (y, dy float64) {
		return vec.Lgamma(x), vec.Digamma(x)
	}).WithKernel(vec.LgammaTo).withValue(lgammaValue)

	expm1 = Unary(func(x float64) (y, dy float64) {
		return vec.Expm1(x), vec.Exp(x)
	}).WithKernel(func(y, dy, x []float64) {
		vec.ExpTo(dy, x)
		vec.Expm1To(y, x)
	})

	absolute = Unary(func(x float64) (y, dy float64) {
		return math.Abs(x), indicator(x > 0) - indicator(x < 0)
	})

	maximum = Binary(func(a, b float64) (y, da, db float64) {
		first := indicator(a >= b)
		return max(a, b), first, 1 - first
	}).AsMaximum()

	logAddExp = Binary(vec.LogSumExp).WithBinaryKernel(vec.LogSumExpTo)
)

// WholeLgammas has lgamma at the first whole numbers, as a series takes log factorials in every round.
var WholeLgammas = sync.OnceValue(func() *[256]float64 {
	table := new([256]float64)
	for n := range table {
		table[n] = vec.Lgamma(float64(n))
	}
	return table
})

func lgammaValue(x float64) float64 {
	if table := WholeLgammas(); x >= 0 && x < float64(len(table)) && x == math.Trunc(x) {
		return table[int(x)]
	}
	return vec.Lgamma(x)
}

// Map applies p to its arguments, element by element.
func Map(p *Primitive, args ...Vec) Vec {
	g := args[0].g
	out := g.alloc(width(args...))
	var operands [MaxArity][]Real
	var traced Need
	for i, arg := range args {
		operands[i] = arg.elems
		if !arg.Known() {
			traced |= 1 << i
		}
	}
	switch {
	case len(out) == 0:
	case traced == 0:
		g.sequence++
		g.fold(p, floats(out), operands[:len(args)])
	case g.tape != nil:
		g.tape.apply(p, out, operands[:len(args)], traced)
	case p == logarithm && g.undo(exponential, out, operands[0]):
	default:
		n := g.nodeHere(p.op, p, traced)
		for i := range args {
			n.extend(i, operands[i], len(out))
		}
		g.grow(n, out)
	}
	return Vec{g, out}
}

// undo stores in out the arguments that p turned into x, if all of x come from p.
func (g *Graph) undo(p *Primitive, out, x []Real) bool {
	for i, r := range x {
		if r.Known() || g.nodes[r.node()].prim != p {
			return false
		}
		out[i] = at(g.nodes[r.node()].args[0], r.lane())
	}
	g.sequence++
	return true
}

// fold applies p to numbers.
func (g *Graph) fold(p *Primitive, y []float64, operands [][]Real) {
	a := floats(operands[0])
	switch {
	case len(y) == 1 && p.value != nil:
		y[0] = p.value(a[0])
	case len(y) == 1 && p.unary != nil:
		y[0], _ = p.unary(a[0])
	case len(y) == 1 && p.binary != nil:
		y[0], _, _ = p.binary(a[0], operands[1][0].Float())
	case len(y) > 1 && p.op.isArithmetic():
		arithmetic(p.op, y, a, floats(operands[len(operands)-1]))
	case len(y) > 1 && p.wide != nil:
		p.wide(y, floats(g.alloc(len(y))), a)
	default:
		x, d := g.point[:p.arity], g.partials[:p.arity]
		for lane := range y {
			for i := range x {
				x[i] = at(operands[i], lane).Float()
			}
			y[lane] = p.eval(x, d, 0)
		}
	}
}

// arithmetic runs a built-in operation with SIMD kernels. An operand of
// length 1 is broadcast; unary operations ignore b.
func arithmetic(o op, y, a, b []float64) {
	switch {
	case o == opSquare:
		vec.Mul(y, a, a)
	case o == opExp:
		vec.ExpTo(y, a)
	case o == opLog:
		vec.LogTo(y, a)
	case len(a) == len(b):
		switch o {
		case opAdd:
			vec.Add(y, a, b)
		case opSub:
			vec.Sub(y, a, b)
		case opMul:
			vec.Mul(y, a, b)
		default:
			vec.Div(y, a, b)
		}
	case len(b) == 1:
		switch o {
		case opAdd:
			vec.AddScalar(y, a, b[0])
		case opSub:
			vec.AddScalar(y, a, -b[0])
		case opMul:
			vec.MulScalar(y, a, b[0])
		default:
			vec.DivScalar(y, a, b[0])
		}
	case o == opSub:
		vec.ScalarSub(y, a[0], b)
	case o == opDiv:
		vec.ScalarDiv(y, a[0], b)
	default:
		arithmetic(o, y, b, a)
	}
}
