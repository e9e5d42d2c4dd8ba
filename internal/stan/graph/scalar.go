package graph

import (
	"slices"

	"github.com/bayesq/bayesq/internal/vec"
)

// scalarCode is a stretch of single operations: recurrences, and batches too
// narrow to pay for a kernel call.
type scalarCode struct {
	ops   []scalarOp
	calls []scalarCall
}

// A scalarOp reads slots a and b; for a Primitive or a check, b is a call.
type scalarOp struct {
	op        op
	dst, a, b int32
}

type scalarCall struct {
	prim   *Primitive
	unary  func(float64) (float64, float64)
	need   Need
	args   [MaxArity]int32
	lo, hi float64
}

// opUnary is opApply for a Primitive of one argument, in scalar code only.
const opUnary = opInput + 1

// emitScalars emits a narrow batch as scalar code, and reports whether it was one.
func (e *emitter) emitScalars(b batch) bool {
	n, cost := b.node, len(b.lanes)
	const widest = 5
	switch {
	case cost > widest:
		return false
	case n.op == opSum || n.op == opMax:
		cost = 0
		for _, lane := range b.lanes {
			cost += len(n.segment(int(lane))) - 1
		}
	case n.op == opLinear:
		cost *= len(n.table)
	case !n.op.isElementwise():
		return false
	}
	if cost > widest+1 {
		return false
	}
	if e.scalars == nil {
		scalars := new(scalarCode)
		e.add(scalars.bind)
		e.scalars = scalars
	}
	for _, lane := range b.lanes {
		e.emitLane(n, int(lane))
	}
	return true
}

func (e *emitter) emitLane(n *node, lane int) {
	s, dst := e.scalars, e.facts[n.id].slots[lane]
	var buf [MaxArity]Real
	operands := n.own(lane, &buf)
	slots := e.slotsOf(operands)
	switch {
	case n.op == opLinear:
		for i, coef := range n.row(lane) {
			slots = append(slots, e.newSlot(0))
			s.ops = append(s.ops, scalarOp{opMul, slots[i], e.slotOf(n.table[i]), e.slotOf(Number(coef))})
		}
		e.emitChain(opAdd, dst, slots)
	case n.op == opSum:
		e.emitChain(opAdd, dst, slots)
	case n.op == opMax:
		e.emitChain(opMax, dst, slots)
	case n.op.isArithmetic():
		s.ops = append(s.ops, scalarOp{n.op, dst, slots[0], slots[len(slots)-1]})
	default:
		call, o := scalarCall{prim: n.prim, lo: n.lo, hi: n.hi}, opApply
		copy(call.args[:], slots)
		for i, r := range operands {
			if e.varies(r) && e.facts[n.id].varies {
				call.need |= 1 << i
			}
		}
		if n.op == opCheck {
			o = opCheck
		} else if n.prim.unary != nil {
			o, call.unary = opUnary, n.prim.unary
		}
		s.ops = append(s.ops, scalarOp{o, dst, slots[0], int32(len(s.calls))})
		s.calls = append(s.calls, call)
	}
}

// emitChain folds slots into dst with opAdd or opMax.
func (e *emitter) emitChain(o op, dst int32, slots []int32) {
	if len(slots) == 1 {
		o, slots = opAdd, append(slots, e.slotOf(Number(0)))
	}
	sofar := slots[0]
	for i, slot := range slots[1:] {
		next := dst
		if i < len(slots)-2 {
			next = e.newSlot(0)
		}
		e.scalars.ops = append(e.scalars.ops, scalarOp{o, next, sofar, slot})
		sofar = next
	}
}

func (s *scalarCode) bind(b *binder) {
	partials := make([][MaxArity]float64, len(s.calls))
	x := make([]float64, MaxArity)
	val, adj := b.val, b.adj
	b.forward(func() bool { return s.forward(val, x, partials) })
	b.reverse(func() { s.reverse(val, adj, partials) })
}

func (s *scalarCode) forward(val, x []float64, partials [][MaxArity]float64) bool {
	for _, o := range s.ops {
		a := val[o.a]
		switch o.op {
		case opAdd:
			a += val[o.b]
		case opSub:
			a -= val[o.b]
		case opMul:
			a *= val[o.b]
		case opDiv:
			a /= val[o.b]
		case opSquare:
			a *= a
		case opExp:
			a = vec.Exp(a)
		case opLog:
			a = vec.Log(a)
		case opMax:
			a = max(a, val[o.b])
		case opUnary:
			a, partials[o.b][0] = s.calls[o.b].unary(a)
		case opCheck:
			if call := &s.calls[o.b]; !(call.lo <= a && a <= call.hi) {
				return false
			}
		default:
			call := &s.calls[o.b]
			x := x[:call.prim.arity]
			for i := range x {
				x[i] = val[call.args[i]]
			}
			a = call.prim.eval(x, partials[o.b][:len(x)], call.need)
		}
		val[o.dst] = a
	}
	return true
}

func (s *scalarCode) reverse(val, adj []float64, partials [][MaxArity]float64) {
	for _, o := range slices.Backward(s.ops) {
		d := adj[o.dst]
		if d == 0 {
			continue
		}
		switch o.op {
		case opAdd:
			adj[o.a] += d
			adj[o.b] += d
		case opSub:
			adj[o.a] += d
			adj[o.b] -= d
		case opMul:
			adj[o.a] += float64(d * val[o.b])
			adj[o.b] += float64(d * val[o.a])
		case opDiv:
			d /= val[o.b]
			adj[o.a] += d
			adj[o.b] -= float64(d * val[o.dst])
		case opSquare:
			adj[o.a] += float64(2 * d * val[o.a])
		case opExp:
			adj[o.a] += float64(d * val[o.dst])
		case opLog:
			adj[o.a] += d / val[o.a]
		case opMax:
			if val[o.a] >= val[o.b] {
				adj[o.a] += d
			} else {
				adj[o.b] += d
			}
		case opUnary:
			adj[o.a] += float64(d * partials[o.b][0])
		case opApply:
			call := &s.calls[o.b]
			for i, partial := range partials[o.b][:call.prim.arity] {
				if call.need.Has(i) && partial != 0 {
					adj[call.args[i]] += float64(d * partial)
				}
			}
		}
	}
}
