package graph

import "math"

// A loop over the data does its arithmetic on single values, millions of times. These
// forms of [Map] give the same results and the same nodes, without its lists of operands.

// Add returns a + b.
func (g *Graph) Add(a, b Real) Real { return g.applyBinary(addition, a, b) }

// Sub returns a - b.
func (g *Graph) Sub(a, b Real) Real { return g.applyBinary(subtraction, a, b) }

// Mul returns a * b.
func (g *Graph) Mul(a, b Real) Real { return g.applyBinary(multiplication, a, b) }

// Div returns a / b.
func (g *Graph) Div(a, b Real) Real { return g.applyBinary(division, a, b) }

// mapBinary is [Map] for an arithmetic operation.
func mapBinary(p *Primitive, v, w Vec) Vec {
	switch g := v.g; {
	case len(v.elems) == 1 && len(w.elems) == 1:
		return g.Scalar(g.applyBinary(p, v.elems[0], w.elems[0]))
	case len(v.elems) > 0 && len(w.elems) > 0 && v.Known() && w.Known():
		out := g.alloc(width(v, w))
		g.sequence++
		arithmetic(p.op, floats(out), floats(v.elems), floats(w.elems))
		return Vec{g, out}
	}
	return Map(p, v, w)
}

func (g *Graph) applyBinary(p *Primitive, a, b Real) Real {
	var traced Need
	if !a.Known() {
		traced = 1
	}
	if !b.Known() {
		traced |= 2
	}
	switch {
	case traced == 0:
		g.sequence++
		y, _, _ := p.binary(a.Float(), b.Float())
		return Real{math.Float64bits(y)}
	case g.tape != nil:
		return Map(p, g.Scalar(a), g.Scalar(b)).elems[0]
	}
	n := g.nodeHere(p.op, p, traced)
	n.extendOne(0, a)
	n.extendOne(1, b)
	return g.growOne(n)
}
