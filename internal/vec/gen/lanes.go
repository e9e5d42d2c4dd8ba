package main

import (
	"math"
	"slices"
)

type opcode int

const (
	opLoad opcode = iota
	opStore
	opArgument // a float64 argument, kept in a register
	opTotal    // the running total of a reduction, kept in a register
	opConstant
	opAdd
	opSub
	opMul
	opDiv
	opMin // like opMax, it gives NaN if its second operand is NaN
	opMax
	opSqrt
	opFMA  // c + a*b
	opFNMA // c - a*b
	opAnd
	opOr
	opXor
	opAddBits
	opSubBits
	opToExponent   // shift the low bits into the exponent field
	opFromExponent // and back, unsigned
	opChoose
	opRequire
)

// A comparison is false on NaN.
type comparison int

const (
	equal comparison = iota
	less
	atMost
)

// A value is one operation on every lane.
type value struct {
	op      opcode
	args    []*value
	name    string     // of the argument that is loaded, stored or broadcast
	bits    uint64     // of a constant
	compare comparison // of opChoose and opRequire
}

// shared reports whether v is the same in every vector of an unrolled loop.
func (v *value) shared() bool { return v.op == opConstant || v.op == opArgument }

// pinned reports whether v stays in its register for a whole loop.
func (v *value) pinned() bool { return v.op == opArgument || v.op == opTotal }

func apply(op opcode, args ...*value) *value { return &value{op: op, args: args} }

func load(name string) *value     { return &value{op: opLoad, name: name} }
func argument(name string) *value { return &value{op: opArgument, name: name} }
func total(name string) *value    { return &value{op: opTotal, name: name} }
func bits(b uint64) *value        { return &value{op: opConstant, bits: b} }
func number(x float64) *value     { return bits(math.Float64bits(x)) }
func add(a, b *value) *value      { return apply(opAdd, a, b) }
func sub(a, b *value) *value      { return apply(opSub, a, b) }
func mul(a, b *value) *value      { return apply(opMul, a, b) }
func div(a, b *value) *value      { return apply(opDiv, a, b) }
func fma(a, b, c *value) *value   { return apply(opFMA, a, b, c) }
func fnma(a, b, c *value) *value  { return apply(opFNMA, a, b, c) }

func store(name string, v *value) *value { return &value{op: opStore, name: name, args: []*value{v}} }

func choose(a *value, c comparison, b, yes, no *value) *value {
	return &value{op: opChoose, compare: c, args: []*value{a, b, yes, no}}
}

// require ends the kernel, before it stores anything for these lanes, unless the comparison holds in all.
func require(a *value, c comparison, b *value) *value {
	return &value{op: opRequire, compare: c, args: []*value{a, b}}
}

// A program is operations in an order in which they can run.
type program []*value

// schedule lists what the effects depend on, depth first, which keeps few values alive at once.
// A value that is loaded twice must be the same *value, or an earlier store could change it.
func schedule(effects ...*value) program {
	var p program
	var visit func(v *value)
	visit = func(v *value) {
		if slices.Contains(p, v) {
			return
		}
		for _, constants := range []bool{false, true} {
			for _, a := range v.args {
				if (a.op == opConstant) == constants {
					visit(a)
				}
			}
		}
		p = append(p, v)
	}
	for _, e := range effects {
		visit(e)
	}
	return p
}

func (p program) usesConstants() bool {
	return slices.ContainsFunc(p, func(v *value) bool { return v.bits != 0 })
}

// An instance is a value in one of the vectors that a loop handles at once.
type instance struct {
	*value
	vector int
}

func (v *value) in(vector int) instance {
	if v.shared() {
		vector = 0
	}
	return instance{v, vector}
}

// A body writes a program for several vectors, interleaved to hide latency, and assigns registers.
type body struct {
	f       *function
	m       machine
	program program
	vectors int
	where   map[instance]vreg
	uses    map[instance]int // that are still to be written
	busy    []bool
}

func newBody(f *function, m machine, p program, vectors int) *body {
	b := &body{f, m, p, vectors, map[instance]vreg{}, map[instance]int{}, make([]bool, m.registers())}
	for _, v := range p {
		for vector := range vectors {
			for _, a := range v.args {
				b.uses[a.in(vector)]++
			}
		}
	}
	return b
}

func (b *body) allocate() vreg {
	r := slices.Index(b.busy, false)
	if r < 0 {
		panic(b.f.name + " needs more registers than there are: unroll it less")
	}
	b.busy[r] = true
	return vreg(r)
}

// setup broadcasts the arguments, before the loop.
func (b *body) setup() {
	for _, v := range b.program {
		if v.op == opArgument {
			b.where[v.in(0)] = b.allocate()
			b.m.broadcastArg(b.where[v.in(0)], b.f.slot(v.name))
		}
	}
}

// write writes one pass of the loop, and advances the pointers.
func (b *body) write() {
	for _, v := range b.program {
		for vector := range b.vectors {
			if !v.pinned() && (vector == 0 || !v.shared()) {
				b.instruction(v.in(vector))
			}
		}
	}
	for _, p := range b.f.params {
		if p.goType == pointerType {
			b.m.addConst(b.f.reg(p.name), 8*b.vectors*b.m.lanes())
		}
	}
}

func (b *body) instruction(v instance) {
	var r []vreg
	for _, a := range v.args {
		r = append(r, b.where[a.in(v.vector)])
		b.uses[a.in(v.vector)]--
	}
	d := b.destination(v, r)
	at := func() address { return address{b.f.reg(v.name), 8 * v.vector * b.m.lanes()} }
	switch v.op {
	case opLoad:
		b.m.load(d, at())
	case opStore:
		b.m.store(at(), r[0])
	case opConstant:
		b.m.constant(d, v.bits)
	case opSqrt:
		b.m.sqrt(d, r[0])
	case opToExponent, opFromExponent:
		b.m.shift(v.op, d, r[0])
	case opFMA, opFNMA:
		if d != r[2] {
			b.m.move(d, r[2])
		}
		b.m.accumulate(v.op, d, r[0], r[1])
	case opChoose:
		b.m.choose(v.compare, d, r[0], r[1], r[2], r[3])
	case opRequire:
		b.m.require(v.compare, d, r[0], r[1], doneLabel)
	default:
		b.m.binary(v.op, d, r[0], r[1])
	}
	for i, a := range v.args {
		if b.uses[a.in(v.vector)] == 0 && !a.pinned() && r[i] != d {
			b.busy[r[i]] = false
		}
	}
	b.where[v] = d
	b.busy[d] = b.uses[v] > 0 || v.updatesTotal()
}

func (v *value) updatesTotal() bool { return len(v.args) > 0 && v.args[len(v.args)-1].op == opTotal }

// destination reuses the register of the last operand if nothing else needs it, as a multiply-add
// overwrites that operand.
func (b *body) destination(v instance, operands []vreg) vreg {
	if n := len(v.args); n > 0 && v.op != opChoose {
		if last := v.args[n-1]; b.uses[last.in(v.vector)] == 0 && last.op != opArgument {
			return operands[n-1]
		}
	}
	return b.allocate()
}
