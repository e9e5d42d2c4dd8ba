package main

// arm64 writes NEON. R15 and R16 are scratch, and R17 points to the constants.
type arm64 struct {
	*text
	width int
}

// An encoding is an instruction on two float64 lanes for which Go's assembler has no name.
type encoding struct {
	name string
	bits uint32
}

var (
	arm64Floats = map[opcode]encoding{
		opAdd: {"FADD", 0x4e60d400}, opSub: {"FSUB", 0x4ee0d400}, opMul: {"FMUL", 0x6e60dc00},
		opDiv: {"FDIV", 0x6e60fc00}, opMin: {"FMIN", 0x4ee0f400}, opMax: {"FMAX", 0x4e60f400},
	}
	// These test the second operand against the first.
	arm64Comparisons = map[comparison]encoding{
		equal: {"FCMEQ", 0x4e60e400}, less: {"FCMGT", 0x6ee0e400}, atMost: {"FCMGE", 0x6e60e400},
	}
	arm64Bitwise = map[opcode]string{opAnd: "VAND", opOr: "VORR", opXor: "VEOR"}
	arm64Names   = map[opcode]string{
		opAddBits: "VADD", opSubBits: "VSUB", opToExponent: "VSHL", opFromExponent: "VUSHR", opFMA: "VFMLA", opFNMA: "VFMLS",
	}
)

func (m arm64) lanes() int              { return m.width }
func (m arm64) withLanes(n int) machine { return arm64{m.text, n} }
func (m arm64) registers() int          { return 32 }
func (m arm64) wider(string) machine    { return nil }

func (m arm64) masked(greg) machine { panic("NEON has no masks") }

func (m arm64) enter(usesConstants bool) {
	if usesConstants {
		m.line("MOVD $constants<>(SB), R17")
	}
}

func (m arm64) leave()                       { m.line("RET") }
func (m arm64) loadInt(d greg, slot string)  { m.line("MOVD %s, R%d", slot, d) }
func (m arm64) storeInt(slot string, a greg) { m.line("MOVD R%d, %s", a, slot) }
func (m arm64) clearInt(d greg)              { m.line("MOVD $0, R%d", d) }
func (m arm64) copyInt(d, a greg)            { m.line("MOVD R%d, R%d", a, d) }
func (m arm64) addInt(d, a greg)             { m.line("ADD R%d, R%d", a, d) }
func (m arm64) addConst(d greg, n int)       { m.line("ADD $%d, R%d", n, d) }

func (m arm64) jumpIfBelow(a greg, n int, label string)   { m.jump("BLT", a, n, label) }
func (m arm64) jumpIfAtLeast(a greg, n int, label string) { m.jump("BGE", a, n, label) }

func (m arm64) jump(name string, a greg, n int, label string) {
	m.line("CMP $%d, R%d", n, a)
	m.line("%s %s", name, label)
}

func (m arm64) load(d vreg, from address) {
	if m.width == 1 {
		m.broadcast(d, from)
		return
	}
	m.line("FMOVQ %d(R%d), F%d", from.offset, from.base, d)
}

func (m arm64) store(to address, a vreg) {
	m.line("%s F%d, %d(R%d)", map[int]string{1: "FMOVD", 2: "FMOVQ"}[m.width], a, to.offset, to.base)
}

func (m arm64) broadcast(d vreg, from address) {
	if from.offset != 0 {
		panic("NEON broadcasts only from the address in a register")
	}
	m.line("VLD1R (R%d), [V%d.D2]", from.base, d)
}

func (m arm64) broadcastArg(d vreg, slot string) {
	m.line("FMOVD %s, F%d", slot, d)
	m.line("VDUP V%d.D[0], V%d.D2", d, d)
}

func (m arm64) storeResult(slot string, a vreg) { m.line("FMOVD F%d, %s", a, slot) }

func (m arm64) constant(d vreg, bits uint64) {
	if bits == 0 {
		m.line("VMOVI $0, V%d.B16", d)
		return
	}
	m.line("FMOVQ %d(R17), F%d", m.constantOffset(bits), d)
}

func (m arm64) move(d, a vreg) { m.line("VMOV V%d.B16, V%d.B16", a, d) }

func (m arm64) sqrt(d, a vreg) {
	m.line("WORD $%#08x // FSQRT V%d.2D, V%d.2D", 0x6ee1f800|uint32(a<<5|d), d, a)
}

func (m arm64) word(e encoding, d, a, b vreg) {
	m.line("WORD $%#08x // %s V%d.2D, V%d.2D, V%d.2D", e.bits|uint32(b<<16|a<<5|d), e.name, d, a, b)
}

func (m arm64) binary(op opcode, d, a, b vreg) {
	if e, ok := arm64Floats[op]; ok {
		m.word(e, d, a, b)
	} else if name, ok := arm64Bitwise[op]; ok {
		m.line("%s V%d.B16, V%d.B16, V%d.B16", name, b, a, d)
	} else {
		m.line("%s V%d.D2, V%d.D2, V%d.D2", arm64Names[op], b, a, d)
	}
}

func (m arm64) accumulate(op opcode, d, a, b vreg) { m.binary(op, d, a, b) }

func (m arm64) shift(op opcode, d, a vreg) { m.line("%s $52, V%d.D2, V%d.D2", arm64Names[op], a, d) }

func (m arm64) choose(c comparison, d, a, b, yes, no vreg) {
	m.word(arm64Comparisons[c], d, b, a)
	m.line("VBSL V%d.B16, V%d.B16, V%d.B16", no, yes, d)
}

func (m arm64) require(c comparison, scratch, a, b vreg, otherwise string) {
	m.word(arm64Comparisons[c], scratch, b, a)
	m.line("VMOV V%d.D[0], R15", scratch)
	m.line("VMOV V%d.D[1], R16", scratch)
	m.line("TST R15, R16")
	m.line("BEQ %s", otherwise)
}

func (m arm64) upperHalf(d, a vreg) { m.line("VDUP V%d.D[1], V%d.D2", a, d) }
