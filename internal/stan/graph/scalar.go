package graph

import "github.com/bayesq/bayesq/internal/vec"

// scalarCode is a stretch of single operations: recurrences, and batches too
// narrow to pay for a kernel call.
type scalarCode struct {
	ops    []scalarOp
	calls  []scalarCall
	native *nativeScalars // or nil
}

// A scalarOp reads slots a and b; for a Primitive or a check, b is a call.
type scalarOp struct {
	op op
	// chained is set if a is the result of the operation before. It then stays
	// in a register, and its adjoint too: a recurrence waits on little else.
	chained   bool
	dst, a, b int32
}

type scalarCall struct {
	prim   *Primitive
	need   Need
	args   [MaxArity]int32
	lo, hi float64
	fatal  bool
}

// These operations occur in scalar code only.
const (
	opUnary   = opInput + 1 + iota // opApply with a Unary primitive
	opBinary                       // opApply with a Binary one
	opSubFrom                      // b - a
)

func (s *scalarCode) add(o op, dst, a, b int32) {
	previous := int32(-1)
	if n := len(s.ops); n > 0 {
		previous = s.ops[n-1].dst
	}
	switch {
	case b != previous:
	case o == opAdd || o == opMul:
		a, b = b, a
	case o == opSub:
		o, a, b = opSubFrom, b, a
	}
	s.ops = append(s.ops, scalarOp{o, a == previous, dst, a, b})
}

// emitScalars emits a narrow batch as scalar code, and reports whether it was one.
func (e *emitter) emitScalars(b batch) bool {
	n, cost := b.node, len(b.lanes)
	const dearest = 16 // operations: about what machine code does in the time that a kernel takes to call
	switch {
	case cost > dearest:
		return false
	case n.op == opSum:
		cost = 0
		for _, lane := range b.lanes {
			cost += len(n.segment(int(lane))) - 1
		}
	case n.op == opLinear:
		cost *= len(n.table)
	case !n.op.isElementwise():
		return false
	case n.op == opExp || n.op == opLog || n.prim != nil && (n.prim.wide != nil || n.prim.wideBinary != nil):
		cost *= 3
	}
	if cost > dearest {
		return false
	}
	if e.scalars == nil {
		scalars := new(scalarCode)
		e.add(scalars.bind)
		e.scalars, e.allScalars = scalars, append(e.allScalars, scalars)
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
			s.add(opMul, slots[i], e.slotOf(n.table[i]), e.slotOf(Number(coef)))
		}
		e.emitSum(dst, slots)
	case n.op == opSum:
		e.emitSum(dst, slots)
	case n.op.isArithmetic():
		s.add(n.op, dst, slots[0], slots[len(slots)-1])
	default:
		call, o := scalarCall{prim: n.prim, lo: n.lo, hi: n.hi, fatal: n.fatal}, opApply
		copy(call.args[:], slots)
		for i, r := range operands {
			if e.varies(r) && e.facts[n.id].varies {
				call.need |= 1 << i
			}
		}
		switch {
		case n.op == opCheck:
			o = opCheck
		case n.prim.unary != nil:
			o = opUnary
		case n.prim.binary != nil:
			o = opBinary
		}
		s.add(o, dst, slots[0], int32(len(s.calls)))
		s.calls = append(s.calls, call)
	}
}

func (e *emitter) emitSum(dst int32, slots []int32) {
	if len(slots) == 1 {
		slots = append(slots, e.slotOf(Number(0)))
	}
	sofar := slots[0]
	for i, slot := range slots[1:] {
		next := dst
		if i < len(slots)-2 {
			next = e.newSlot(0)
		}
		e.scalars.add(opAdd, next, sofar, slot)
		sofar = next
	}
}

func (s *scalarCode) bind(b *binder) {
	partials := make([][MaxArity]float64, len(s.calls))
	x := make([]float64, MaxArity)
	if s.native != nil {
		s.bindNative(b, x, partials)
		return
	}
	val, adj := b.val, b.adj
	b.forward(func() bool {
		for ops := s.ops; len(ops) > 0; ops = ops[1:] {
			if ops = forwardArithmetic(ops, val); len(ops) == 0 {
				break
			}
			if !s.forwardCall(ops[0], val, x, partials) && !b.failCheck(s.calls[ops[0].b].fatal) {
				return false
			}
		}
		return true
	})
	b.reverse(func() { s.reverse(val, adj, partials) })
}

// forwardArithmetic runs ops up to the first that needs a call, and returns the
// rest. Having no call itself, it keeps its state in registers.
func forwardArithmetic(ops []scalarOp, val []float64) []scalarOp {
	a := val[ops[0].a]
	for i := range ops {
		o := &ops[i]
		if !o.chained {
			a = val[o.a]
		}
		switch o.op {
		case opAdd:
			a += val[o.b]
		case opSub:
			a -= val[o.b]
		case opSubFrom:
			a = val[o.b] - a
		case opMul:
			a = float64(a * val[o.b])
		case opDiv:
			a /= val[o.b]
		case opSquare:
			a = float64(a * a)
		default:
			return ops[i:]
		}
		val[o.dst] = a
	}
	return nil
}

func (s *scalarCode) forwardCall(o scalarOp, val, x []float64, partials [][MaxArity]float64) bool {
	switch a := val[o.a]; o.op {
	case opExp:
		val[o.dst] = vec.Exp(a)
	case opLog:
		val[o.dst] = vec.Log(a)
	case opUnary:
		val[o.dst], partials[o.b][0] = s.calls[o.b].prim.unary(a)
	case opBinary:
		call, d := &s.calls[o.b], &partials[o.b]
		val[o.dst], d[0], d[1] = call.prim.binary(a, val[call.args[1]])
	case opCheck:
		return s.calls[o.b].lo <= a && a <= s.calls[o.b].hi
	default:
		call := &s.calls[o.b]
		x = x[:call.prim.arity]
		for i := range x {
			x[i] = val[call.args[i]]
		}
		val[o.dst] = call.prim.eval(x, partials[o.b][:len(x)], call.need)
	}
	return true
}

func (s *scalarCode) reverse(val, adj []float64, partials [][MaxArity]float64) {
	carried := 0.0 // for this operation's adjoint, from the next if that is chained
	for i := len(s.ops) - 1; i >= 0; i-- {
		o := &s.ops[i]
		d := adj[o.dst] + carried
		carried = 0
		if d == 0 {
			continue
		}
		// Each case leaves in d what goes to operand a.
		switch o.op {
		case opAdd:
			adj[o.b] += d
		case opSub:
			adj[o.b] -= d
		case opSubFrom:
			adj[o.b] += d
			d = -d
		case opMul:
			adj[o.b] += float64(d * val[o.a])
			d *= val[o.b]
		case opDiv:
			d /= val[o.b]
			adj[o.b] -= float64(d * val[o.dst])
		case opSquare:
			d *= 2 * val[o.a]
		case opExp:
			d *= val[o.dst]
		case opLog:
			d /= val[o.a]
		case opUnary:
			d *= partials[o.b][0]
		default:
			call := &s.calls[o.b]
			for j, need := 0, call.need; need != 0; j, need = j+1, need>>1 {
				if partial := partials[o.b][j]; need&1 != 0 && partial != 0 {
					adj[call.args[j]] += float64(d * partial)
				}
			}
			continue
		}
		if o.chained {
			carried = float64(d)
		} else {
			adj[o.a] += float64(d)
		}
	}
}
