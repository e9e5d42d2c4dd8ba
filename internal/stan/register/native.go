package register

import (
	"math"
	"reflect"
	"unsafe"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/native"
)

// Machine code stands in for [Program.simple]: it can start at any instruction, and returns the place
// of the first that it leaves to Go. Registers stay in their cells, so the two can take turns.

// The processor's registers. The tape's are those of [graph.Tape.End].
var (
	cellsAt, valuesAt               = native.DI, native.SI
	tapeValues, tapeCount, tapeRoom = native.R8, native.R9, native.R13
	tapeEdges, edgeBytes, edgeRoom  = native.R10, native.R11, native.BX
	roundsLeft                      = native.R12
	ax, cx, dx                      = native.AX, native.CX, native.DX
	x0, x1                          = native.X(0), native.X(1)
)

// Where a library.Value has its slices, and a slice its length.
var elemsOffset, dimsOffset = offsetOf("elems"), offsetOf("Dims")

const lengthOffset = 8

func offsetOf(name string) (offset int) {
	t := reflect.TypeFor[library.Value]()
	field, _ := t.FieldByName(name)
	for _, i := range field.Index {
		offset, t = offset+int(t.Field(i).Offset), t.Field(i).Type
	}
	return offset
}

// runNative is [Program.simple] in machine code.
func (p *Program) runNative(code *native.Code, pc, rounds int, cells []Cell, values []library.Value, t *graph.Tape) (_, _ int) {
	var r native.Registers
	r.DI, r.SI, r.R12 = unsafe.Pointer(unsafe.SliceData(cells)), unsafe.Pointer(unsafe.SliceData(values)), rounds
	if t == nil {
		return code.Run(native.Label(pc), &r), r.R12
	}
	r.R8, r.R10, r.R9, r.R13, r.R11, r.BX = t.End(p.pushes)
	pc = code.Run(native.Label(pc), &r)
	t.Extend(r.R9, r.R11)
	return pc, r.R12
}

// A generator writes the machine code of a program, for runs with a tape or for those without.
type generator struct {
	native.Assembler
	*Program
	taped    bool
	constant map[Register]bool
	leave    native.Label // hands the current instruction to Go
	recent   recent
}

func (p *Program) generate(taped bool) *native.Code {
	if !native.Available() {
		return nil
	}
	g := &generator{Program: p, taped: taped, constant: map[Register]bool{}}
	for _, c := range p.constants {
		g.constant[c.register] = true
	}
	for range 2 * len(p.code) { // label i is instruction i, and then come their exits
		g.NewLabel()
	}
	landings := p.landings()
	entries := make([]entry, len(p.code))
	for pc, in := range p.code {
		if landings[pc] {
			g.recent.forget()
		}
		entries[pc] = g.enter(pc)
		g.leave = native.Label(len(p.code) + pc)
		if !g.arithmetic(in) && !g.integer(in) && !g.control(in, native.Label(pc+1)) && !g.access(in) {
			g.exit(pc)
			g.recent.forget()
		}
	}
	for pc := range p.code {
		g.Mark(native.Label(len(p.code) + pc))
		g.exit(pc)
		g.reload(pc, entries[pc])
	}
	return g.Load()
}

func (g *generator) exit(pc int) {
	g.Set(ax, int32(pc))
	g.Return()
}

func cell(r Register) native.Operand { return native.At(cellsAt, int(r)*int(unsafe.Sizeof(Cell{}))) }

func position(r Register) native.Operand {
	return native.At(cellsAt, int(r)*int(unsafe.Sizeof(Cell{}))+int(unsafe.Offsetof(Cell{}.Taped)))
}

// put stores X0 as a whole cell: its upper half is the position on the tape.
func (g *generator) put(r Register) {
	g.Op2(native.MOVUPDStore, x0, cell(r))
	g.Op2(native.MOVUPD, g.recent.add(r), x0)
}

// A partial is an operand, and code that returns a register with the derivative in it. That code may use X1.
type partial struct {
	of    Register
	slope func() native.Operand
}

// result stores X0, and puts it on the tape if an operand is there.
func (g *generator) result(to Register, partials ...partial) {
	var varying []partial
	for _, p := range partials {
		if g.taped && !g.constant[p.of] {
			varying = append(varying, p)
		}
	}
	if varying == nil {
		g.put(to)
		return
	}
	done := g.NewLabel()
	g.Int(native.MOV32, ax, position(varying[0].of))
	g.Int(native.OR32, ax, position(varying[len(varying)-1].of))
	g.JumpIf(native.Equal, done)
	for _, p := range varying {
		next := g.NewLabel()
		if len(varying) > 1 {
			g.Int(native.MOV32, ax, position(p.of))
			g.Int(native.TEST32, ax, ax)
			g.JumpIf(native.Equal, next)
		}
		g.Int(native.MOV32Store, tapeCount, native.Indexed(tapeEdges, edgeBytes, 0, 0))
		g.Int(native.MOV32Store, ax, native.Indexed(tapeEdges, edgeBytes, 0, 4))
		g.Op2(native.MOVSDStore, p.slope(), native.Indexed(tapeEdges, edgeBytes, 0, 8))
		g.AddTo(edgeBytes, graph.EdgeBytes)
		g.Mark(next)
	}
	g.Op2(native.MOVSDStore, x0, native.Indexed(tapeValues, tapeCount, 3, 0))
	g.Op3(native.PINSRQ, x0, x0, tapeCount, 1)
	g.AddTo(tapeCount, 1)
	g.Mark(done)
	g.put(to)
}

func (g *generator) loaded(from native.Operand) func() native.Operand {
	return func() native.Operand {
		g.Op2(native.MOVLow, x1, from)
		return x1
	}
}

func (g *generator) quotient(top float64, bottom native.Operand) func() native.Operand {
	return func() native.Operand {
		g.Op3(native.DIVSD, x1, g.loaded(g.Number(top))(), bottom)
		return x1
	}
}

func held(x native.Operand) func() native.Operand { return func() native.Operand { return x } }

// The methods from here on report whether the instruction was theirs.

func (g *generator) arithmetic(in Instruction) bool {
	kind := graph.Apply
	if in.Op == unary || in.Op == binary {
		kind = g.functions[in.Aux].Kind
	}
	if kind == graph.Apply && (in.Op < Add || in.Op > Log) {
		return false
	}
	if kind == graph.LogAddExp {
		g.recent.forget() // it needs their places
	}
	a, b := g.number(in.A), g.number(in.B)
	g.Op2(native.MOVLow, x0, a)
	switch {
	case in.Op == Add:
		g.Op3(native.ADDSD, x0, x0, b)
		g.result(in.To, partial{in.A, g.loaded(g.Number(1))}, partial{in.B, g.loaded(g.Number(1))})
	case in.Op == Sub:
		g.Op3(native.SUBSD, x0, x0, b)
		g.result(in.To, partial{in.A, g.loaded(g.Number(1))}, partial{in.B, g.loaded(g.Number(-1))})
	case in.Op == Mul || in.Op == Square:
		g.Op3(native.MULSD, x0, x0, b)
		g.result(in.To, partial{in.A, g.loaded(b)}, partial{in.B, g.loaded(a)})
	case in.Op == Div:
		g.Op3(native.DIVSD, x0, x0, b)
		g.result(in.To, partial{in.A, g.quotient(1, b)}, partial{in.B, func() native.Operand {
			g.Negate(x1, x0)
			g.Op3(native.DIVSD, x1, x1, b)
			return x1
		}})
	case in.Op == Exp:
		g.Exp(g.leave)
		g.result(in.To, partial{in.A, held(x0)})
	case in.Op == Log:
		g.Log(g.leave)
		g.result(in.To, partial{in.A, g.quotient(1, a)})
	case kind == graph.Sqrt:
		g.Within(x0, math.SmallestNonzeroFloat64, math.Inf(1), g.leave)
		g.Op3(native.SQRTSD, x0, x0, x0)
		g.result(in.To, partial{in.A, g.quotient(0.5, x0)})
	case kind == graph.Lgamma:
		g.lookUp(in, graph.WholeLgammas()[:])
	case kind == graph.Abs:
		g.Op2(native.UCOMISD, x0, g.Number(0))
		g.JumpIf(native.Equal, g.leave) // or NaN
		g.Abs(x0, x0)
		g.result(in.To, partial{in.A, func() native.Operand {
			g.Op3(native.XORPD, x1, g.loaded(a)(), x0) // the sign
			g.Op3(native.ORPD, x1, x1, g.Number(1))
			return x1
		}})
	default:
		g.Op2(native.MOVUPD, native.X(8), x0)
		g.Op2(native.MOVLow, native.X(9), b)
		g.AddLogTerm(g.leave)
		g.result(in.To, partial{in.A, held(native.X(10))}, partial{in.B, held(native.X(11))})
	}
	return true
}

var (
	intArithmetic = map[Op]native.VectorOp{AddInt: native.ADDSD, SubInt: native.SUBSD, MulInt: native.MULSD}
	predicates    = map[Op]byte{Equal: 0, Less: 1, LessOrEqual: 2, NotEqual: 4} // of CMPSD
)

func (g *generator) integer(in Instruction) bool {
	a, b := g.number(in.A), g.number(in.B)
	switch in.Op {
	case AddInt, SubInt, MulInt:
		g.Op2(native.MOVLow, x0, a)
		g.Op3(intArithmetic[in.Op], x0, x0, b)
		if in.Op == MulInt {
			g.Op3(native.ADDSD, x0, x0, g.Number(0))
		}
		g.requireInt(x0)
	case DivInt, ModInt:
		g.requireInt(a)
		g.requireInt(b)
		g.Int(native.TEST32, ax, ax)
		g.JumpIf(native.Equal, g.leave)
		g.Op2(native.CVTTSD2SI, ax, a)
		g.Op2(native.CVTTSD2SI, cx, b)
		g.Divide(cx)
		g.convert(map[Op]native.Operand{DivInt: ax, ModInt: dx}[in.Op])
	case Less, LessOrEqual, Equal, NotEqual:
		g.Op2(native.MOVLow, x0, a)
		g.Op3(native.CMPSD, x0, x0, b, predicates[in.Op])
		g.Op3(native.ANDPD, x0, x0, g.Number(1))
	default:
		return false
	}
	g.put(in.To)
	return true
}

// requireInt leaves x in AX. What does not fit converts to the least int, which Go can tell apart.
func (g *generator) requireInt(x native.Operand) {
	g.Op2(native.CVTTSD2SI32, ax, x)
	g.Compare32(ax, math.MinInt32)
	g.JumpIf(native.Equal, g.leave)
}

func (g *generator) convert(integer native.Operand) {
	g.Op3(native.XORPD, x0, x0, x0)
	g.Op3(native.CVTSI2SD, x0, x0, integer)
}

var conditions = map[Op]native.Condition{
	JumpIfLess: native.Above, JumpUnlessLess: native.BelowOrEqual, JumpIfLessOrEqual: native.AboveOrEqual, JumpUnlessLessOrEqual: native.Below,
}

func (g *generator) control(in Instruction, following native.Label) bool {
	to := native.Label(in.To)
	compare := func(x, z native.Operand) {
		g.Op2(native.MOVLow, x0, x)
		g.Op2(native.UCOMISD, x0, z)
	}
	switch in.Op {
	case Move:
		g.Op2(native.MOVUPD, x0, g.number(in.A))
		g.put(in.To)
	case Select:
		chosen := g.NewLabel()
		compare(g.number(in.A), g.Number(0))
		g.Op2(native.MOVUPD, x0, g.number(in.B))
		g.JumpIf(native.NotEqual, chosen)
		g.JumpIf(native.Unordered, chosen)
		g.Op2(native.MOVUPD, x0, g.number(in.Aux))
		g.Mark(chosen)
		g.put(in.To)
	case Jump:
		g.Jump(to)
	case JumpIfLess, JumpUnlessLess, JumpIfLessOrEqual, JumpUnlessLessOrEqual:
		compare(g.number(in.B), g.number(in.A))
		g.JumpIf(conditions[in.Op], to)
	case JumpIfEqual:
		compare(g.number(in.A), g.number(in.B))
		g.JumpIf(native.Unordered, following)
		g.JumpIf(native.Equal, to)
	case JumpUnlessEqual:
		compare(g.number(in.A), g.number(in.B))
		g.JumpIf(native.Unordered, to)
		g.JumpIf(native.NotEqual, to)
	case Next:
		g.Op2(native.MOVLow, x0, g.number(in.A))
		g.Op3(native.ADDSD, x0, x0, g.Number(1))
		g.put(in.A)
		g.Op2(native.UCOMISD, x0, g.number(in.B))
		g.JumpIf(native.Above, following)
		g.repeat(to)
	case Repeat:
		g.repeat(to)
	case check:
		g.Op2(native.MOVLow, x0, g.number(in.A))
		g.Within(x0, g.guards[in.B].lo, g.guards[in.B].hi, g.leave)
	default:
		return false
	}
	return true
}

// repeat jumps back, unless it is time to look at the limits or to make room on the tape.
func (g *generator) repeat(to native.Label) {
	if g.taped {
		g.Int(native.CMP, tapeCount, tapeRoom)
		g.JumpIf(native.Above, g.leave)
		g.Int(native.CMP, edgeBytes, edgeRoom)
		g.JumpIf(native.Above, g.leave)
	}
	g.AddTo(roundsLeft, -1)
	g.JumpIf(native.NotEqual, to)
	g.Jump(g.leave)
}
