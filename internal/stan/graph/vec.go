package graph

import (
	"math"

	"github.com/bayesq/bayesq/internal/vec"
)

// A Vec is a sequence of Reals. Operations work element by element and return
// a new Vec; an operand of length 1 stands for any length.
type Vec struct {
	g     *Graph
	elems []Real
}

// Vec returns a Vec that shares elems.
func (g *Graph) Vec(elems []Real) Vec { return Vec{g, elems} }

// Zeros returns n zeros, which the caller may overwrite through [Vec.Elems].
func (g *Graph) Zeros(n int) Vec { return Vec{g, g.alloc(n)} }

// Scalar returns the Vec that holds r alone.
func (g *Graph) Scalar(r Real) Vec {
	elems := g.alloc(1)
	elems[0] = r
	return Vec{g, elems}
}

// Const returns the Vec that holds x alone.
func (g *Graph) Const(x float64) Vec { return g.Scalar(Number(x)) }

// Consts returns a copy of xs as a Vec.
func (g *Graph) Consts(xs []float64) Vec {
	elems := g.alloc(len(xs))
	for i, x := range xs {
		elems[i] = Number(x)
	}
	return Vec{g, elems}
}

// Sequence returns the n numbers first, first+step, ...
func (g *Graph) Sequence(n, first, step int) Vec {
	elems := g.alloc(n)
	for i := range elems {
		elems[i] = Number(float64(first + i*step))
	}
	return Vec{g, elems}
}

// Concat joins parts end to end.
func (g *Graph) Concat(parts ...Vec) Vec {
	n := 0
	for _, p := range parts {
		n += p.Len()
	}
	elems := g.alloc(n)[:0]
	for _, p := range parts {
		elems = append(elems, p.elems...)
	}
	return Vec{g, elems}
}

// Graph returns the graph that operations on v are recorded in.
func (v Vec) Graph() *Graph { return v.g }

// Len returns the number of elements.
func (v Vec) Len() int { return len(v.elems) }

// Elems returns the elements. Write only to those of a Vec that you made.
func (v Vec) Elems() []Real { return v.elems }

// At returns element i, counted from 0.
func (v Vec) At(i int) Vec { return Vec{v.g, v.elems[i : i+1 : i+1]} }

// Slice returns elements from to to-1, sharing them.
func (v Vec) Slice(from, to int) Vec { return Vec{v.g, v.elems[from:to:to]} }

// Gather returns the n elements whose positions index gives.
func (v Vec) Gather(n int, index func(i int) int) Vec {
	out := v.g.alloc(n)
	for i := range out {
		out[i] = v.elems[index(i)]
	}
	return Vec{v.g, out}
}

// Broadcast repeats a Vec of length 1 n times, and returns any other as it is.
func (v Vec) Broadcast(n int) Vec {
	if len(v.elems) != 1 || n == 1 {
		return v
	}
	out := v.g.alloc(n)
	vec.Fill(floats(out), floats(v.elems)[0]) // which copies the bits, of a handle too
	return Vec{v.g, out}
}

// Known reports whether every element is a number.
func (v Vec) Known() bool { return allKnown(v.elems) }

// Floats returns the numbers in v, which only the maker of v may change. Unless v
// is [Vec.Known] this abandons a trace, and no derivative follows them.
func (v Vec) Floats() []float64 {
	if v.Known() {
		return floats(v.elems)
	}
	out := make([]float64, len(v.elems))
	for i, r := range v.elems {
		out[i] = v.g.Value(r)
	}
	return out
}

// Float is [Vec.Floats] for the first element.
func (v Vec) Float() float64 { return v.g.Value(v.elems[0]) }

// Add returns v + w.
func (v Vec) Add(w Vec) Vec { return mapBinary(addition, v, w) }

// Sub returns v - w.
func (v Vec) Sub(w Vec) Vec { return mapBinary(subtraction, v, w) }

// Mul returns v * w.
func (v Vec) Mul(w Vec) Vec { return mapBinary(multiplication, v, w) }

// Div returns v / w.
func (v Vec) Div(w Vec) Vec { return mapBinary(division, v, w) }

// Shift returns v + c.
func (v Vec) Shift(c float64) Vec { return v.Add(v.g.Const(c)) }

// Scale returns v * c.
func (v Vec) Scale(c float64) Vec { return v.Mul(v.g.Const(c)) }

// From returns c - v.
func (v Vec) From(c float64) Vec { return v.g.Const(c).Sub(v) }

// Neg returns -v.
func (v Vec) Neg() Vec { return v.Scale(-1) }

// Inv returns 1 / v.
func (v Vec) Inv() Vec { return v.g.Const(1).Div(v) }

// Square returns v * v.
func (v Vec) Square() Vec { return Map(square, v) }

// Sqrt returns the square root of v.
func (v Vec) Sqrt() Vec { return Map(squareRoot, v) }

// Abs returns |v|.
func (v Vec) Abs() Vec { return Map(absolute, v) }

// Exp returns e to the power v.
func (v Vec) Exp() Vec { return Map(exponential, v) }

// Expm1 returns exp(v) - 1.
func (v Vec) Expm1() Vec { return Map(expm1, v) }

// Log returns the natural logarithm of v.
func (v Vec) Log() Vec { return Map(logarithm, v) }

// Log1p returns log(1 + v).
func (v Vec) Log1p() Vec { return Map(log1p, v) }

// Log1pExp returns log(1 + exp(v)).
func (v Vec) Log1pExp() Vec { return Map(log1pExp, v) }

// InvLogit returns 1 / (1 + exp(-v)).
func (v Vec) InvLogit() Vec { return Map(invLogit, v) }

// Lgamma returns log |Γ(v)|.
func (v Vec) Lgamma() Vec { return Map(lgamma, v) }

// Lt returns 1 where v < w, and 0 elsewhere.
func (v Vec) Lt(w Vec) Vec { return Map(Less, v, w) }

// Le returns 1 where v <= w, and 0 elsewhere.
func (v Vec) Le(w Vec) Vec { return Map(LessOrEqual, v, w) }

// Eq returns 1 where v == w, and 0 elsewhere.
func (v Vec) Eq(w Vec) Vec { return Map(Equal, v, w) }

// Where returns then where cond is not 0, and otherwise elsewhere. A NaN in the
// arm that is not taken reaches neither the value nor the gradient.
func Where(cond, then, otherwise Vec) Vec {
	if !cond.Known() {
		return Map(selection, cond, then, otherwise)
	}
	out := cond.g.alloc(width(cond, then, otherwise))
	for i := range out {
		if at(cond.elems, i).Float() != 0 {
			out[i] = at(then.elems, i)
		} else {
			out[i] = at(otherwise.elems, i)
		}
	}
	return Vec{cond.g, out}
}

// Sum returns the sum of the elements.
func (v Vec) Sum() Vec {
	if len(v.elems) == 1 {
		return v
	}
	return v.g.Scalar(v.g.reduce(opSum, v.elems))
}

// Max returns the largest element: NaN if any is, and -Inf if there is none.
func (v Vec) Max() Vec {
	if v.Len() == 0 {
		return v.g.Const(math.Inf(-1))
	}
	for n := v.Len(); n > 1; n = v.Len() {
		v = Map(maximum, v.Slice(0, (n+1)/2), v.Slice(n/2, n))
	}
	return v
}

// LogAddExp returns log(exp(v) + exp(w)).
func (v Vec) LogAddExp(w Vec) Vec { return Map(logAddExp, v, w) }

// LogSumExp returns log(sum(exp(v))).
func (v Vec) LogSumExp() Vec {
	switch len(v.elems) {
	case 0:
		return v.g.Const(math.Inf(-1))
	case 1:
		return v
	case 2:
		return v.At(0).LogAddExp(v.At(1))
	}
	return v.g.Scalar(v.g.reduce(opLogSumExp, v.elems))
}

// Dot returns the inner product of v and w, which have the same length.
func (v Vec) Dot(w Vec) Vec {
	if v.Len() == 1 {
		return v.Mul(w)
	}
	if w.Known() {
		v, w = w, v
	}
	return v.MatVec(1, w)
}

// MatVec returns A x, where v holds the column-major matrix A of the given rows.
func (v Vec) MatVec(rows int, x Vec) Vec {
	switch {
	case v.Known():
		return v.g.linear(floats(v.elems), rows, x.elems)
	case rows == 1:
		return v.g.dotOfTraced(v, x)
	case x.Len() > 0 && (x.Len() <= 4 || v.Len() <= 64):
		// Unlike a block, products and sums batch across the rounds of a loop.
		product := v.Slice(0, rows).Mul(x.At(0))
		for col := 1; col < x.Len(); col++ {
			product = product.Add(v.Slice(col*rows, (col+1)*rows).Mul(x.At(col)))
		}
		return product
	}
	return v.g.Block(rows, newMatVec, v, x)
}

// Pick returns the element at position index, counted from 0, which may depend
// on the inputs. It is NaN for a position outside v.
func (v Vec) Pick(index Vec) Vec { return v.g.Scalar(v.g.pick(v.elems, index.elems[0])) }

// width returns the length that the operands broadcast to.
func width(operands ...Vec) int {
	n := 1
	for _, v := range operands {
		switch m := len(v.elems); {
		case m == 1 || m == n:
		case n == 1:
			n = m
		default:
			Failf("sizes %d and %d do not match", n, m)
		}
	}
	return n
}
