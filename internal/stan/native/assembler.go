// Package native writes and runs x86-64 machine code, for the scalar code that no kernel can vectorise.
//
// Whatever uses it has a twin in Go that does the same operations in the same order, and that runs where
// this cannot: on other processors and systems, under BAYESQ_NO_ASM, or if memory may not be executed.
// Encodings are those of the Intel 64 and IA-32 Architectures Software Developer's Manual, volume 2.
package native

import (
	"encoding/binary"
	"math"
)

// An Operand is a register or a place in memory.
type Operand struct {
	kind        operandKind
	base, index uint8
	scale       uint8 // the log of the factor on index
	offset      int32 // for a constant, its number
}

type operandKind uint8

const (
	inRegister operandKind = iota
	atBase
	atIndex
	inPool
)

func register(number uint8) Operand { return Operand{base: number} }

// The general registers that code may use. AX, CX and DX are free, and the others are those of [Registers].
var (
	AX, CX, DX, BX, SI, DI     = register(0), register(1), register(2), register(3), register(6), register(7)
	R8, R9, R10, R11, R12, R13 = register(8), register(9), register(10), register(11), register(12), register(13)
)

// X returns a vector register, from 0 to 14.
func X(number uint8) Operand { return register(number) }

// At returns the memory at base + offset.
func At(base Operand, offset int) Operand {
	return Operand{kind: atBase, base: base.base, offset: int32(offset)}
}

// Indexed returns the memory at base + index<<scale + offset.
func Indexed(base, index Operand, scale uint8, offset int) Operand {
	return Operand{atIndex, base.base, index.base, scale, int32(offset)}
}

// An Assembler collects code.
type Assembler struct {
	code      []byte
	labels    []int // their places
	jumps     []reference
	pool      []uint64
	poolIndex map[uint64]int32
	uses      []reference // of the pool
}

// A reference is four bytes at a place that are to hold the distance from end to a label or a constant.
type reference struct{ place, end, to int }

// A Label is a place in the code.
type Label int

// NewLabel returns a label that [Assembler.Mark] must place.
func (a *Assembler) NewLabel() Label {
	a.labels = append(a.labels, -1)
	return Label(len(a.labels) - 1)
}

// Mark puts a label at the next instruction.
func (a *Assembler) Mark(l Label) { a.labels[l] = len(a.code) }

// Bits returns 16 bytes of memory that hold the bits and then zeros.
func (a *Assembler) Bits(bits uint64) Operand {
	if _, found := a.poolIndex[bits]; !found {
		if a.poolIndex == nil {
			a.poolIndex = map[uint64]int32{}
		}
		a.poolIndex[bits], a.pool = int32(len(a.pool)), append(a.pool, bits)
	}
	return Operand{kind: inPool, offset: a.poolIndex[bits]}
}

// Number is [Assembler.Bits] for a float64.
func (a *Assembler) Number(x float64) Operand { return a.Bits(math.Float64bits(x)) }

// link returns the code followed by its constants.
func (a *Assembler) link() []byte {
	const entry = 16
	image := append(a.code, make([]byte, -len(a.code)&(entry-1))...)
	pool := len(image)
	for _, bits := range a.pool {
		image = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(image, bits), 0)
	}
	for _, r := range a.jumps {
		binary.LittleEndian.PutUint32(image[r.place:], uint32(a.labels[r.to]-r.end))
	}
	for _, r := range a.uses {
		binary.LittleEndian.PutUint32(image[r.place:], uint32(pool+entry*r.to-r.end))
	}
	return image
}

// operands writes the ModRM byte and all that follows it.
func (a *Assembler) operands(reg uint8, rm Operand, immediate []byte) {
	const needsSIB, noBase = 4, 5
	modRM := func(mod, rm uint8) { a.code = append(a.code, mod<<6|reg&7<<3|rm&7) }
	short := rm.offset == int32(int8(rm.offset))
	mod := uint8(2)
	if short {
		mod = 1
	}
	switch {
	case rm.kind == inRegister:
		modRM(3, rm.base)
	case rm.kind == inPool:
		modRM(0, noBase)
		a.uses = append(a.uses, reference{len(a.code), len(a.code) + 4 + len(immediate), int(rm.offset)})
		a.code = append(a.code, 0, 0, 0, 0)
	case rm.kind == atIndex:
		modRM(mod, needsSIB)
		a.code = append(a.code, rm.scale<<6|rm.index&7<<3|rm.base&7)
	case rm.base&7 == needsSIB:
		modRM(mod, needsSIB)
		a.code = append(a.code, needsSIB<<3|needsSIB)
	default:
		modRM(mod, rm.base)
	}
	if inMemory := rm.kind == atBase || rm.kind == atIndex; inMemory && short {
		a.code = append(a.code, byte(rm.offset))
	} else if inMemory {
		a.code = binary.LittleEndian.AppendUint32(a.code, uint32(rm.offset))
	}
	a.code = append(a.code, immediate...)
}

// extensions returns the fourth bits of the three register numbers, as a REX prefix has them.
func extensions(reg uint8, rm Operand) uint8 { return reg>>3<<2 | rm.index>>3<<1 | rm.base>>3 }

// A VectorOp is an instruction with a VEX prefix.
type VectorOp struct{ prefix, table, opcode, wide, long uint8 }

// The values of a VectorOp's prefix.
const (
	p66 = 1
	pF3 = 2
	pF2 = 3
)

// The instructions, under their names in the manual without the V. A name that ends in Store is the form that writes memory.
var (
	MOVSD, MOVSDStore   = VectorOp{pF2, 1, 0x10, 0, 0}, VectorOp{pF2, 1, 0x11, 0, 0}
	MOVUPD, MOVUPDStore = VectorOp{p66, 1, 0x10, 0, 0}, VectorOp{p66, 1, 0x11, 0, 0}
	MOVQ, MOVQStore     = VectorOp{p66, 1, 0x6E, 1, 0}, VectorOp{p66, 1, 0x7E, 1, 0}
	ADDSD, SUBSD        = VectorOp{pF2, 1, 0x58, 0, 0}, VectorOp{pF2, 1, 0x5C, 0, 0}
	MULSD, DIVSD        = VectorOp{pF2, 1, 0x59, 0, 0}, VectorOp{pF2, 1, 0x5E, 0, 0}
	SQRTSD, CMPSD       = VectorOp{pF2, 1, 0x51, 0, 0}, VectorOp{pF2, 1, 0xC2, 0, 0}
	UCOMISD             = VectorOp{p66, 1, 0x2E, 0, 0}
	CVTSI2SD            = VectorOp{pF2, 1, 0x2A, 1, 0}
	CVTTSD2SI           = VectorOp{pF2, 1, 0x2C, 1, 0}
	CVTTSD2SI32         = VectorOp{pF2, 1, 0x2C, 0, 0}
	ANDPD, ORPD, XORPD  = VectorOp{p66, 1, 0x54, 0, 0}, VectorOp{p66, 1, 0x56, 0, 0}, VectorOp{p66, 1, 0x57, 0, 0}
	PADDQ, PSUBQ        = VectorOp{p66, 1, 0xD4, 0, 0}, VectorOp{p66, 1, 0xFB, 0, 0}
	PINSRQ              = VectorOp{p66, 3, 0x22, 1, 0}
	MULPD               = VectorOp{p66, 1, 0x59, 0, 0}
	FMADD213SD          = VectorOp{p66, 2, 0xA9, 1, 0} // x = y*x + z
	FMADD231SD          = VectorOp{p66, 2, 0xB9, 1, 0} // x = y*z + x
	FMADD231PD          = VectorOp{p66, 2, 0xB8, 1, 0}
	BROADCASTSD         = VectorOp{p66, 2, 0x19, 0, 1}
	// MOVLow is the MOVQ that reads a vector register or memory. Unlike MOVSD, it clears the upper half from either.
	MOVLow = VectorOp{pF3, 1, 0x7E, 0, 0}

	shiftQuads = VectorOp{p66, 1, 0x73, 0, 0}
)

// Long returns the form of op that works on 256 bits.
func (op VectorOp) Long() VectorOp {
	op.long = 1
	return op
}

// Op3 writes an instruction that computes the register x from the register y and from z.
func (a *Assembler) Op3(op VectorOp, x, y, z Operand, immediate ...byte) {
	a.code = append(a.code, 0xC4, ^extensions(x.base, z)<<5|op.table, op.wide<<7|^y.base&15<<3|op.long<<2|op.prefix, op.opcode)
	a.operands(x.base, z, immediate)
}

// Op2 writes an instruction of the register x and of z, which for a store is the destination.
func (a *Assembler) Op2(op VectorOp, x, z Operand) { a.Op3(op, x, X(0), z) }

// An IntOp is an instruction of a general register and another operand.
type IntOp struct {
	wide   uint8
	opcode string
}

// Those that end in 32 work on 32 bits. All but the stores have the register as their destination.
var (
	MOV, MOVStore     = IntOp{1, "\x8B"}, IntOp{1, "\x89"}
	MOV32, MOV32Store = IntOp{0, "\x8B"}, IntOp{0, "\x89"}
	ADD, SUB, CMP     = IntOp{1, "\x03"}, IntOp{1, "\x2B"}, IntOp{1, "\x3B"}
	OR32, TEST32      = IntOp{0, "\x0B"}, IntOp{0, "\x85"}
	IMUL, LEA         = IntOp{1, "\x0F\xAF"}, IntOp{1, "\x8D"}
)

// Int writes an instruction of general registers.
func (a *Assembler) Int(op IntOp, r, z Operand, immediate ...byte) {
	a.code = append(append(a.code, 0x40|op.wide<<3|extensions(r.base, z)), op.opcode...)
	a.operands(r.base, z, immediate)
}

func immediate32(x int32) []byte { return binary.LittleEndian.AppendUint32(nil, uint32(x)) }

// Set gives a general register a value.
func (a *Assembler) Set(r Operand, x int32) {
	a.Int(IntOp{1, "\xC7"}, register(0), r, immediate32(x)...)
}

// AddTo adds to a general register, and sets the flags.
func (a *Assembler) AddTo(r Operand, x int8) { a.Int(IntOp{1, "\x83"}, register(0), r, byte(x)) }

// Compare32 compares the low 32 bits of an operand to x.
func (a *Assembler) Compare32(z Operand, x int32) {
	a.Int(IntOp{0, "\x81"}, register(7), z, immediate32(x)...)
}

// Divide divides AX by r, into AX, with the remainder in DX.
func (a *Assembler) Divide(r Operand) {
	a.code = append(a.code, 0x48, 0x99) // CQO
	a.Int(IntOp{1, "\xF7"}, register(7), r)
}

// A Condition is a state of the flags. After UCOMISD of x and z, x is above z, or so on; with NaN it is below, equal and unordered.
type Condition uint8

// The conditions.
const (
	Below        Condition = 2
	AboveOrEqual Condition = 3
	Equal        Condition = 4
	NotEqual     Condition = 5
	BelowOrEqual Condition = 6
	Above        Condition = 7
	Unordered    Condition = 10
)

// JumpIf writes a conditional jump.
func (a *Assembler) JumpIf(c Condition, to Label) {
	a.code = append(a.code, 0x0F, 0x80|byte(c))
	a.refer(to)
}

// Jump writes a jump.
func (a *Assembler) Jump(to Label) {
	a.code = append(a.code, 0xE9)
	a.refer(to)
}

func (a *Assembler) refer(to Label) {
	a.jumps = append(a.jumps, reference{len(a.code), len(a.code) + 4, int(to)})
	a.code = append(a.code, 0, 0, 0, 0)
}

// ZeroUpper must follow instructions on 256 bits, or Go's own floating-point code would be slow.
func (a *Assembler) ZeroUpper() { a.code = append(a.code, 0xC5, 0xF8, 0x77) }

// Return goes back to Go, with the value of AX.
func (a *Assembler) Return() { a.code = append(a.code, 0xC3) }
