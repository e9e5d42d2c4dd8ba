package graph

import (
	"math"
	"unsafe"

	"github.com/bayesq/bayesq/internal/stan/native"
)

// mostNative operations are translated to machine code. Longer code would wait for its own instructions.
const mostNative = 1 << 16

// nativeScalars is a scalarCode as machine code, which does the same operations in the same order.
// The forward pass returns the place of an operation that it leaves to Go, or their number at its end.
type nativeScalars struct {
	*native.Code
	start, reverse native.Label
	after          []native.Label // by operation: where it goes on after Go has done that
}

// translate gives machine code to all the scalar code of a program, where it can.
func translate(all []*scalarCode) {
	total := 0
	for _, s := range all {
		total += len(s.ops)
	}
	if total == 0 || total > mostNative || !native.Available() {
		return
	}
	var w scalarWriter
	entries := make([]nativeScalars, len(all))
	for i, s := range all {
		w.scalarCode = s
		w.writeForward(&entries[i])
		w.writeReverse(&entries[i])
	}
	code := w.Load()
	for i := 0; code != nil && i < len(all); i++ {
		entries[i].Code, all[i].native = code, &entries[i]
	}
}

func registersFor(val, adj []float64, partials [][MaxArity]float64) *native.Registers {
	return &native.Registers{DI: unsafe.Pointer(&val[0]), SI: unsafe.Pointer(&adj[0]), R8: unsafe.Pointer(unsafe.SliceData(partials))}
}

func valueIn(slot int32) native.Operand   { return native.At(native.DI, 8*int(slot)) }
func adjointIn(slot int32) native.Operand { return native.At(native.SI, 8*int(slot)) }
func partialIn(call int32, arg int) native.Operand {
	return native.At(native.R8, 8*(MaxArity*int(call)+arg))
}

type scalarWriter struct {
	native.Assembler
	*scalarCode
}

var (
	x0, x1            = native.X(0), native.X(1)
	nativeArithmetics = map[op]native.VectorOp{opAdd: native.ADDSD, opSub: native.SUBSD, opMul: native.MULSD, opDiv: native.DIVSD}
)

func (w *scalarWriter) writeForward(entry *nativeScalars) {
	type detour struct {
		op          int
		leave, back native.Label
	}
	var detours []detour
	entry.start, entry.after = w.NewLabel(), make([]native.Label, len(w.ops))
	w.Mark(entry.start)
	for i, o := range w.ops {
		if !o.chained {
			w.Op2(native.MOVSD, x0, valueIn(o.a))
		}
		if w.arithmetic(o) {
			w.Op2(native.MOVSDStore, x0, valueIn(o.dst))
			continue
		}
		d := detour{i, w.NewLabel(), w.NewLabel()}
		w.function(o, d.leave)
		w.Mark(d.back)
		detours = append(detours, d)
	}
	w.Set(native.AX, int32(len(w.ops)))
	w.Return()
	for _, d := range detours {
		w.Mark(d.leave)
		w.Set(native.AX, int32(d.op))
		w.Return()
		entry.after[d.op] = w.NewLabel()
		w.Mark(entry.after[d.op])
		w.Op2(native.MOVSD, x0, valueIn(w.ops[d.op].dst))
		w.Jump(d.back)
	}
}

func (w *scalarWriter) arithmetic(o scalarOp) bool {
	switch o.op {
	case opAdd, opSub, opMul, opDiv:
		w.Op3(nativeArithmetics[o.op], x0, x0, valueIn(o.b))
	case opSubFrom:
		w.Op2(native.MOVSD, x1, valueIn(o.b))
		w.Op3(native.SUBSD, x0, x1, x0)
	case opSquare:
		w.Op3(native.MULSD, x0, x0, x0)
	default:
		return false
	}
	return true
}

// function writes the usual case of an operation that may have to be left to Go.
func (w *scalarWriter) function(o scalarOp, leave native.Label) {
	switch {
	case o.op == opExp:
		w.Exp(leave)
	case o.op == opLog:
		w.Log(leave)
	case o.op == opCheck:
		w.Within(x0, w.calls[o.b].lo, w.calls[o.b].hi, leave)
		return
	case w.calls[o.b].prim == squareRoot:
		w.Within(x0, math.SmallestNonzeroFloat64, math.Inf(1), leave)
		w.Op3(native.SQRTSD, x0, x0, x0)
		w.Op2(native.MOVSD, x1, w.Number(0.5))
		w.Op3(native.DIVSD, x1, x1, x0)
		w.Op2(native.MOVSDStore, x1, partialIn(o.b, 0))
	case w.calls[o.b].prim == logAddExp:
		w.Op2(native.MOVUPD, native.X(8), x0)
		w.Op2(native.MOVSD, native.X(9), valueIn(w.calls[o.b].args[1]))
		w.LogSumExp(leave)
		w.Op2(native.MOVSDStore, native.X(10), partialIn(o.b, 0))
		w.Op2(native.MOVSDStore, native.X(11), partialIn(o.b, 1))
	default:
		w.Jump(leave)
		return
	}
	w.Op2(native.MOVSDStore, x0, valueIn(o.dst))
}

// writeReverse follows [scalarCode.reverse], with d and what is carried in X0.
func (w *scalarWriter) writeReverse(entry *nativeScalars) {
	entry.reverse = w.NewLabel()
	w.Mark(entry.reverse)
	carries := false
	for i := len(w.ops) - 1; i >= 0; i-- {
		o, next := w.ops[i], w.NewLabel()
		if carries {
			w.Op3(native.ADDSD, x0, x0, adjointIn(o.dst))
		} else {
			w.Op2(native.MOVSD, x0, adjointIn(o.dst))
		}
		w.jumpIfZero(x0, next)
		passes := w.reverseRule(o)
		carries = passes && o.chained
		if passes && !o.chained {
			w.accumulate(native.ADDSD, o.a, x0)
		}
		w.Mark(next)
	}
	w.Return()
}

func (w *scalarWriter) jumpIfZero(x native.Operand, to native.Label) {
	w.Op2(native.MOVQStore, x, native.AX)
	w.Int(native.ADD, native.AX, native.AX) // which drops the sign
	w.JumpIf(native.Equal, to)
}

// accumulate adds x to an adjoint, or subtracts it.
func (w *scalarWriter) accumulate(how native.VectorOp, slot int32, x native.Operand) {
	sum := native.X(2)
	w.Op2(native.MOVSD, sum, adjointIn(slot))
	w.Op3(how, sum, sum, x)
	w.Op2(native.MOVSDStore, sum, adjointIn(slot))
}

// reverseRule reports whether it has left in X0 what goes to operand a.
func (w *scalarWriter) reverseRule(o scalarOp) bool {
	switch o.op {
	case opAdd:
		w.accumulate(native.ADDSD, o.b, x0)
	case opSub:
		w.accumulate(native.SUBSD, o.b, x0)
	case opSubFrom:
		w.accumulate(native.ADDSD, o.b, x0)
		w.Negate(x0, x0)
	case opMul:
		w.Op3(native.MULSD, x1, x0, valueIn(o.a))
		w.accumulate(native.ADDSD, o.b, x1)
		w.Op3(native.MULSD, x0, x0, valueIn(o.b))
	case opDiv:
		w.Op3(native.DIVSD, x0, x0, valueIn(o.b))
		w.Op3(native.MULSD, x1, x0, valueIn(o.dst))
		w.accumulate(native.SUBSD, o.b, x1)
	case opSquare:
		w.Op2(native.MOVSD, x1, valueIn(o.a))
		w.Op3(native.ADDSD, x1, x1, x1)
		w.Op3(native.MULSD, x0, x0, x1)
	case opExp:
		w.Op3(native.MULSD, x0, x0, valueIn(o.dst))
	case opLog:
		w.Op3(native.DIVSD, x0, x0, valueIn(o.a))
	case opUnary:
		w.Op3(native.MULSD, x0, x0, partialIn(o.b, 0))
	default:
		call := &w.calls[o.b]
		for j := range MaxArity {
			if !call.need.Has(j) {
				continue
			}
			next := w.NewLabel()
			w.Op2(native.MOVSD, x1, partialIn(o.b, j))
			w.jumpIfZero(x1, next)
			w.Op3(native.MULSD, x1, x1, x0)
			w.accumulate(native.ADDSD, call.args[j], x1)
			w.Mark(next)
		}
		return false
	}
	return true
}

// bindNative is [scalarCode.bind] for its machine code.
func (s *scalarCode) bindNative(b *binder, x []float64, partials [][MaxArity]float64) {
	code, val, registers := s.native, b.val, registersFor(b.val, b.adj, partials)
	b.forward(func() bool {
		for i := code.Run(code.start, registers); i < len(s.ops); i = code.Run(code.after[i], registers) {
			if o := s.ops[i]; !s.forwardCall(o, val, x, partials) && !b.failCheck(s.calls[o.b].fatal) {
				return false
			}
		}
		return true
	})
	b.reverse(func() { code.Run(code.reverse, registers) })
}
