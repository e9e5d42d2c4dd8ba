// Package register is a machine for scalar code with loops and branches.
//
// A register holds a number and, if that depends on a parameter, its position on a [graph.Tape], which
// is the reverse pass. Instructions are typed by the code that emits them, and none allocates. Whatever
// has no instruction, and every error, is left to the machine's [Host]. Where it can, the machine
// translates a program to machine code, which gives the same bits.
package register

import (
	"math"
	"slices"
	"sync"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/native"
)

// A Cell is the content of a register.
type Cell struct {
	X     float64
	Taped int32 // 0 if X is a constant
}

// Box returns the cell as a value of a graph.
func (c Cell) Box() graph.Real {
	if c.Taped != 0 {
		return graph.OnTape(c.Taped)
	}
	return graph.Number(c.X)
}

// Unbox is the inverse of [Cell.Box]. The tape may be nil if r is a number.
func Unbox(r graph.Real, t *graph.Tape) Cell {
	if r.Known() {
		return Cell{X: r.Float()}
	}
	return Cell{t.Value(r), r.TapePosition()}
}

// A Register is an index into a machine's cells.
type Register = int32

// An Op is an operation on the registers A and B of an [Instruction], with its result in To, unless it says otherwise.
type Op uint8

// The operations. One that can fail then runs the host's escape number Aux, which gives the result or rejects.
const (
	Move Op = iota
	Add
	Sub
	Mul
	Div
	Square
	Exp
	Log
	AddInt // these five can fail
	SubInt
	MulInt
	DivInt
	ModInt
	Less
	LessOrEqual
	Equal
	NotEqual
	Select // B if A is not 0, and else the register Aux
	unary  // the function Aux
	binary
	apply // the function Aux, to the B registers from A in the lists

	// A jump goes to the instruction To.
	Jump
	JumpIfLess
	JumpUnlessLess
	JumpIfLessOrEqual
	JumpUnlessLessOrEqual
	JumpIfEqual
	JumpUnlessEqual
	Next   // adds 1 to A, and jumps unless that is above B
	Repeat // jumps back
	check  // unless A is within the guard B, escapes and jumps

	// These work on the container in slot A, and can fail. A store has its value in To.
	Load // at the index B
	Store
	LoadAt // at the indexes that B refers to: see [Builder.Indexes]
	StoreAt
	Length // its number of elements
	Size   // its dimension B

	AddTarget // adds A
	Escape    // runs the escape Aux, for a result in To
	Return    // ends the run, with A as its result
)

// An Instruction is an operation with its operands.
type Instruction struct {
	Op            Op
	To, A, B, Aux int32
}

// A Program is code for the machine. It is safe for concurrent use.
type Program struct {
	code      []Instruction
	registers int
	constants []constant
	functions []graph.Scalar
	guards    []guard
	lists     []int32

	pushes int // the most values that it can put on a tape without jumping back
	// native is the machine code for runs without a tape, and with one. It gives nil where there can be none.
	native [2]func() *native.Code
}

// A guard is the range of a check, and where the result of its escape goes.
type guard struct {
	lo, hi float64
	result Register
}

type constant struct {
	register Register
	x        float64
}

// Prepare returns the registers for a run, in the memory of cells if that is enough.
func (p *Program) Prepare(cells []Cell) []Cell {
	cells = slices.Grow(cells[:0], p.registers)[:p.registers]
	for _, c := range p.constants {
		cells[c.register] = Cell{X: c.x}
	}
	return cells
}

// A Builder writes a Program.
type Builder struct {
	program Program
	numbers map[uint64]Register
	// landing is the latest instruction that a jump goes to.
	landing int
}

// Program ends the code, and returns it.
func (b *Builder) Program() *Program {
	b.Emit(Instruction{Op: Return, A: b.Number(0)})
	p := &b.program
	for _, in := range p.code {
		if Add <= in.Op && in.Op <= Log || in.Op == unary || in.Op == binary {
			p.pushes++
		}
	}
	for i := range p.native {
		p.native[i] = sync.OnceValue(func() *native.Code { return p.generate(i == 1) })
	}
	return p
}

// New returns a register that nothing uses yet.
func (b *Builder) New() Register {
	b.program.registers++
	return Register(b.program.registers - 1)
}

// Number returns a register that holds x, and must not be written.
func (b *Builder) Number(x float64) Register {
	r, found := b.numbers[math.Float64bits(x)]
	if !found {
		r = b.New()
		b.program.constants = append(b.program.constants, constant{r, x})
		if b.numbers == nil {
			b.numbers = map[uint64]Register{}
		}
		b.numbers[math.Float64bits(x)] = r
	}
	return r
}

// Emit adds an instruction, and returns its place.
func (b *Builder) Emit(in Instruction) int {
	b.program.code = append(b.program.code, in)
	return len(b.program.code) - 1
}

// Compute emits an instruction with a new register for its result.
func (b *Builder) Compute(in Instruction) Register {
	in.To = b.New()
	b.Emit(in)
	return in.To
}

// Assign copies a register. One that is temporary is not read again, so its value can be computed in place.
func (b *Builder) Assign(to, from Register, temporary bool) {
	if last := len(b.program.code) - 1; temporary && last >= b.landing {
		if in := &b.program.code[last]; in.To == from && (in.Op <= apply || in.Op == Load || in.Op == LoadAt) {
			in.To = to
			return
		}
	}
	b.Emit(Instruction{Op: Move, To: to, A: from})
}

// Here returns the place of the next instruction, for a jump to go to.
func (b *Builder) Here() int32 {
	b.landing = len(b.program.code)
	return int32(b.landing)
}

// Land makes the jumps at these places go to the next instruction.
func (b *Builder) Land(jumps ...int) {
	for _, place := range jumps {
		b.program.code[place].To = b.Here()
	}
}

// Indexes returns the operand B of [LoadAt] and [StoreAt], given each index with the dimension
// that it runs along, from the outermost in memory.
func (b *Builder) Indexes(indexes []Register, dims []int) int32 {
	start := len(b.program.lists)
	b.program.lists = append(b.program.lists, int32(len(indexes)))
	for i, index := range indexes {
		b.program.lists = append(b.program.lists, index, int32(dims[i]))
	}
	return int32(start)
}
