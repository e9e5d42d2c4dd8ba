package graph

import (
	"math"

	"github.com/bayesq/bayesq/internal/vec"
)

// elementwiseStep applies p to every lane.
func elementwiseStep(p *Primitive, result operand, args []operand) step {
	return func(b *binder) {
		in, widest := make([]buffer, len(args)), 0
		for i, arg := range args {
			in[i], widest = b.read(arg), max(widest, arg.n)
		}
		y := b.read(result)
		if widest < result.n {
			y = b.spread(y)
		}
		switch {
		case p.op.isArithmetic():
			bindArithmetic(b, p.op, y, in[0], in[len(in)-1])
		case p.op == opWhere:
			bindWhere(b, y, in[0], in[1], in[2])
		default:
			bindPrimitive(b, p, y, in)
		}
	}
}

// spread returns the first lane of y, and copies it to the rest once it is computed.
func (b *binder) spread(y buffer) buffer {
	b.afterStep = func() {
		b.forward(func() bool {
			fill(y.val[1:], y.val[0])
			return true
		})
		if y.adj != nil {
			b.reverse(func() { y.adj[0] = vec.Sum(y.adj) })
		}
	}
	if y.adj == nil {
		return buffer{val: y.val[:1]}
	}
	return buffer{y.val[:1], y.adj[:1]}
}

var plusOne, minusOne = []float64{1}, []float64{-1}

func bindArithmetic(b *binder, o op, y, left, right buffer) {
	b.forward(func() bool {
		arithmetic(o, y.val, left.val, right.val)
		return true
	})
	switch o {
	case opAdd:
		b.chain(left, y, plusOne)
		b.chain(right, y, plusOne)
	case opSub:
		b.chain(left, y, plusOne)
		b.chain(right, y, minusOne)
	case opMul:
		b.chain(left, y, right.val)
		b.chain(right, y, left.val)
	case opSquare:
		b.chain(left, y, left.val)
		b.chain(left, y, left.val)
	case opExp:
		b.chain(left, y, y.val)
	case opLog:
		if left.adj != nil {
			b.reverse(func() { vec.AddQuotient(left.adj, y.adj, left.val) })
		}
	case opDiv:
		if y.adj != nil {
			b.reverse(reverseQuotient(y, left, right, b.scratch(len(right.val))))
		}
	}
}

// reverseQuotient is the reverse rule of y = top / bottom.
func reverseQuotient(y, top, bottom buffer, inverse []float64) func() {
	if len(bottom.val) == 1 {
		return func() {
			inverse[0] = 1 / bottom.val[0]
			if top.adj != nil {
				accumulate(top.adj, y.adj, inverse)
			}
			if bottom.adj != nil {
				if sum := vec.DotNonzero(y.adj, y.val); sum != 0 {
					bottom.adj[0] -= float64(sum * inverse[0])
				}
			}
		}
	}
	return func() {
		vec.ScalarDiv(inverse, 1, bottom.val)
		if top.adj != nil {
			accumulate(top.adj, y.adj, inverse)
		}
		if bottom.adj != nil {
			vec.Mul(inverse, inverse, y.val)
			vec.SubProduct(bottom.adj, y.adj, inverse)
		}
	}
}

// chain adds the reverse rule for an operand x in which y has the given partials.
func (b *binder) chain(x, y buffer, partials []float64) {
	if x.adj != nil && y.adj != nil {
		b.reverse(func() { accumulate(x.adj, y.adj, partials) })
	}
}

// accumulate adds adj times partials to dst; either of those two may be
// broadcast. A lane with adjoint 0 adds nothing, whatever its partial, since
// it may belong to a branch that was not taken.
func accumulate(dst, adj, partials []float64) {
	switch d := partials[0]; {
	case len(partials) > 1 && len(dst) > 1:
		vec.AddProduct(dst, adj, partials)
	case len(partials) > 1:
		dst[0] += vec.DotNonzero(adj, partials)
	case len(dst) == 1:
		if sum := vec.Sum(adj); sum != 0 {
			dst[0] += float64(sum * d)
		}
	case math.Abs(d) <= math.MaxFloat64:
		vec.Axpy(dst, d, adj)
	default:
		for i, a := range adj {
			if a != 0 {
				dst[i] += a * d
			}
		}
	}
}

func bindWhere(b *binder, y, cond, then, otherwise buffer) {
	arm := func(lane int) *buffer {
		if at(cond.val, lane) != 0 {
			return &then
		}
		return &otherwise
	}
	b.forward(func() bool {
		for lane := range y.val {
			y.val[lane] = at(arm(lane).val, lane)
		}
		return true
	})
	b.reverse(func() {
		for lane, d := range y.adj {
			if adj := arm(lane).adj; adj != nil {
				adj[min(lane, len(adj)-1)] += d
			}
		}
	})
}

// widen returns x, repeated to length n if it is broadcast.
func (b *binder) widen(x []float64, n int) []float64 {
	if len(x) == n {
		return x
	}
	wide := b.scratch(n)
	b.forward(func() bool {
		fill(wide, x[0])
		return true
	})
	return wide
}

func bindPrimitive(b *binder, p *Primitive, y buffer, in []buffer) {
	var need Need
	partials := make([][]float64, len(in))
	for i, x := range in {
		if x.adj != nil && y.adj != nil {
			need |= 1 << i
		}
		if need.Has(i) || p.unary != nil || p.binary != nil {
			partials[i] = b.scratch(len(y.val))
			b.chain(x, y, partials[i])
		}
	}
	if p.wideBinary != nil {
		left, right := b.widen(in[0].val, len(y.val)), b.widen(in[1].val, len(y.val))
		b.forward(func() bool {
			p.wideBinary(y.val, partials[0], partials[1], left, right)
			return true
		})
		return
	}
	x, d := make([]float64, len(in)), make([]float64, len(in))
	b.forward(func() bool {
		switch {
		case p.wide != nil:
			p.wide(y.val, partials[0], in[0].val)
		case p.unary != nil:
			for lane, x := range in[0].val {
				y.val[lane], partials[0][lane] = p.unary(x)
			}
		case p.binary != nil:
			for lane := range y.val {
				y.val[lane], partials[0][lane], partials[1][lane] = p.binary(at(in[0].val, lane), at(in[1].val, lane))
			}
		default:
			for lane := range y.val {
				for i := range x {
					x[i] = at(in[i].val, lane)
				}
				y.val[lane] = p.eval(x, d, need)
				for i, partials := range partials {
					if partials != nil {
						partials[lane] = d[i]
					}
				}
			}
		}
		return true
	})
}
