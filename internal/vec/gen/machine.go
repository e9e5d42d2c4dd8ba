package main

import (
	"fmt"
	"slices"
	"strings"
)

type (
	vreg int // a vector register
	greg int // a general register; the integer and pointer arguments of a kernel are the first ones
)

// An address is a number of bytes past a pointer.
type address struct {
	base   greg
	offset int
}

// A machine writes instructions for one processor family, on vectors of one width.
type machine interface {
	control
	arithmetic

	// lanes is the number of float64s that a load or store moves. With one lane, a load fills the
	// whole register with its value.
	lanes() int
	withLanes(n int) machine
	registers() int
	// wider returns the machine with vectors that only some processors have, after a jump to
	// otherwise on the rest. If there is none it returns nil and writes nothing.
	wider(otherwise string) machine
	// masked returns a wider machine whose loads and stores touch only as many lanes as count holds.
	masked(count greg) machine
}

// control is the instructions on general registers.
type control interface {
	enter(usesConstants bool)
	leave()
	loadInt(d greg, slot string)
	storeInt(slot string, a greg)
	clearInt(d greg)
	copyInt(d, a greg)
	addInt(d, a greg)
	addConst(d greg, n int)
	jumpIfBelow(a greg, n int, label string)
	jumpIfAtLeast(a greg, n int, label string)
}

// arithmetic is the instructions on vector registers.
type arithmetic interface {
	load(d vreg, from address)
	store(to address, a vreg)
	broadcast(d vreg, from address)
	broadcastArg(d vreg, slot string)
	storeResult(slot string, a vreg)
	constant(d vreg, bits uint64)
	move(d, a vreg)
	binary(op opcode, d, a, b vreg)
	sqrt(d, a vreg)
	shift(op opcode, d, a vreg)
	// accumulate adds a*b to d (opFMA) or subtracts it (opFNMA), rounding once.
	accumulate(op opcode, d, a, b vreg)
	// choose sets d, which is none of the others, to yes where a and b compare true and to no elsewhere.
	choose(c comparison, d, a, b, yes, no vreg)
	// require jumps to otherwise unless a and b compare true in every lane.
	require(c comparison, scratch, a, b vreg, otherwise string)
	// upperHalf moves the upper half of a's lanes to the lower half of d.
	upperHalf(d, a vreg)
}

// text is an assembly file being written.
type text struct {
	strings.Builder
	constants []uint64
}

// constantSize is the bytes of an entry in the table of constants: NEON loads two copies at once.
const constantSize = 16

func (t *text) line(format string, args ...any) { fmt.Fprintf(t, "\t"+format+"\n", args...) }

func (t *text) constantOffset(bits uint64) int {
	if !slices.Contains(t.constants, bits) {
		t.constants = append(t.constants, bits)
	}
	return constantSize * slices.Index(t.constants, bits)
}

func assemble(newMachine func(*text) machine) string {
	t := new(text)
	t.WriteString(header + "#include \"textflag.h\"\n")
	for _, k := range kernels() {
		f := &function{kernel: k, text: t, machine: newMachine(t)}
		size := 8 * (len(k.params) + len(k.results))
		fmt.Fprintf(t, "\n// %s\nTEXT ·%sAsm(SB), NOSPLIT, $0-%d\n", k.signature(), k.name, size)
		for _, p := range k.params {
			if p.goType != floatType {
				f.machine.loadInt(f.reg(p.name), f.slot(p.name))
			}
		}
		k.emit(f)
		f.machine.leave()
	}
	t.WriteString("\n")
	for offset := 0; offset < constantSize*len(t.constants); offset += 8 {
		fmt.Fprintf(t, "DATA constants<>+%d(SB)/8, $%#016x\n", offset, t.constants[offset/constantSize])
	}
	fmt.Fprintf(t, "GLOBL constants<>(SB), RODATA|NOPTR, $%d\n", constantSize*len(t.constants))
	return t.String()
}

// A function is a kernel being written for one machine.
type function struct {
	kernel
	text    *text
	machine machine
	named   []string // what each general register holds
	labels  int
}

// reg returns the general register with this name, taking a new one at the first use.
func (f *function) reg(name string) greg {
	if !slices.Contains(f.named, name) {
		f.named = append(f.named, name)
	}
	return greg(slices.Index(f.named, name))
}

// slot returns the place of an argument or result in the frame.
func (f *function) slot(name string) string {
	i := slices.IndexFunc(slices.Concat(f.params, f.results), func(p param) bool { return p.name == name })
	return fmt.Sprintf("%s+%d(FP)", name, 8*i)
}

func (f *function) newLabel(stem string) string {
	f.labels++
	return fmt.Sprint(stem, f.labels)
}

func (f *function) place(label string) { fmt.Fprintf(f.text, "%s:\n", label) }

// loop repeats body while the register named count holds at least step, taking step from it each
// time. If it holds less at the start, even setup is skipped.
func (f *function) loop(count string, step int, setup, body func()) {
	top, end := f.newLabel("loop"), f.newLabel("end")
	f.machine.jumpIfBelow(f.reg(count), step, end)
	if setup != nil {
		setup()
	}
	f.place(top)
	body()
	f.machine.addConst(f.reg(count), -step)
	f.machine.jumpIfAtLeast(f.reg(count), step, top)
	f.place(end)
}

// stages writes loops over ever fewer of the n elements, down to one at a time. The widest vectors
// are taken most(m) at once, and then singly. If rest is not nil, it may finish the job in place of
// the narrow vectors.
func (f *function) stages(most func(m machine) int, stage func(m machine, vectors int), rest func(wide machine, otherwise string)) {
	base := f.machine
	narrow, short := f.newLabel("narrow"), f.newLabel("short")
	if rest == nil {
		base.jumpIfBelow(f.reg("n"), 2*base.lanes(), short)
	}
	if wide := base.wider(narrow); wide != nil {
		if most(wide) > 1 {
			stage(wide, most(wide))
		}
		stage(wide, 1)
		if rest != nil {
			rest(wide, short)
		}
		f.place(narrow)
	}
	if most(base) > 1 {
		stage(base, most(base))
	}
	f.place(short)
	for lanes := base.lanes(); lanes > 0; lanes /= 2 {
		stage(base.withLanes(lanes), 1)
	}
}
