package register

import (
	"math"
	"unsafe"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/native"
)

// access writes an instruction that works on a container, and reports whether it was one.
func (g *generator) access(in Instruction) bool {
	field := func(offset int) native.Operand {
		return native.At(valuesAt, int(in.A)*int(unsafe.Sizeof(library.Value{}))+offset)
	}
	length := field(elemsOffset + lengthOffset)
	switch in.Op {
	case Length:
		g.convert(length)
		g.put(in.To)
		return true
	case Size:
		g.Int(native.MOV, dx, field(dimsOffset))
		g.convert(native.At(dx, 8*int(in.B)))
		g.put(in.To)
		return true
	case Load, Store:
		g.index(ax, in.B, length)
	case LoadAt, StoreAt:
		g.Int(native.MOV, dx, field(dimsOffset))
		list := g.lists[in.B+1:][:2*g.lists[in.B]]
		g.index(ax, list[0], native.At(dx, 8*int(list[1])))
		for list = list[2:]; len(list) > 0; list = list[2:] {
			size := native.At(dx, 8*int(list[1]))
			g.index(cx, list[0], size)
			g.Int(native.IMUL, ax, size)
			g.Int(native.ADD, ax, cx)
		}
		g.Int(native.CMP, ax, length)
		g.JumpIf(native.AboveOrEqual, g.leave)
	default:
		return false
	}
	g.Int(native.MOV, dx, field(elemsOffset))
	element := native.Indexed(dx, ax, 3, 0)
	if in.Op == Load || in.Op == LoadAt {
		g.unbox(element)
		g.put(in.To)
	} else {
		g.box(in.To)
		g.Int(native.MOVStore, cx, element)
	}
	return true
}

// lookUp writes a function of a whole number that is not on the tape. The table must last for ever.
func (g *generator) lookUp(in Instruction, table []float64) {
	if g.taped {
		g.Compare32(position(in.A), 0)
		g.JumpIf(native.NotEqual, g.leave)
	}
	g.Op2(native.CVTTSD2SI, ax, x0)
	g.Int(native.CMP, ax, g.Bits(uint64(len(table))))
	g.JumpIf(native.AboveOrEqual, g.leave)
	g.convert(ax)
	g.Op2(native.UCOMISD, x0, g.number(in.A))
	g.JumpIf(native.NotEqual, g.leave)
	g.Int(native.MOV, dx, g.Bits(uint64(uintptr(unsafe.Pointer(&table[0])))))
	g.Op2(native.MOVLow, x0, native.Indexed(dx, ax, 3, 0))
	g.put(in.To)
}

// index stores in r an index counted from 0, if it is below the size.
func (g *generator) index(r native.Operand, index Register, size native.Operand) {
	g.Op2(native.CVTTSD2SI, r, g.number(index))
	g.AddTo(r, -1)
	g.Int(native.CMP, r, size)
	g.JumpIf(native.AboveOrEqual, g.leave)
}

// The bits of a value on a tape are those of the first, plus its position.
func (g *generator) firstOnTape() native.Operand {
	return g.Bits(math.Float64bits(graph.OnTape(0).Float()))
}

// unbox is [Unbox], into X0.
func (g *generator) unbox(element native.Operand) {
	g.Op2(native.MOVLow, x0, element)
	if !g.taped {
		return
	}
	isNumber := g.NewLabel()
	g.Int(native.MOV, cx, element)
	g.Int(native.SUB, cx, g.firstOnTape())
	g.Int(native.CMP, cx, tapeCount)
	g.JumpIf(native.AboveOrEqual, isNumber)
	g.Op2(native.MOVLow, x0, native.Indexed(tapeValues, cx, 3, 0))
	g.Op3(native.PINSRQ, x0, x0, cx, 1)
	g.Mark(isNumber)
}

// box is [Cell.Box], into CX.
func (g *generator) box(r Register) {
	done, isNumber := g.NewLabel(), g.NewLabel()
	if g.taped {
		g.Int(native.MOV32, cx, position(r))
		g.Int(native.TEST32, cx, cx)
		g.JumpIf(native.Equal, isNumber)
		g.Int(native.ADD, cx, g.firstOnTape())
		g.Jump(done)
	}
	g.Mark(isNumber)
	g.Int(native.MOV, cx, cell(r))
	g.Mark(done)
}
