package main

import "fmt"

// amd64 writes AVX2 with FMA for up to four lanes, and AVX-512 for eight.
type amd64 struct {
	*text
	width  int
	partly bool // loads and stores are under the mask in K2
}

var (
	// The last general register is scratch.
	amd64General = []string{"AX", "BX", "CX", "DX", "SI", "DI", "R8", "R9", "R10", "R11", "R12", "R13", "R14", "R15"}
	amd64Names   = map[opcode]string{
		opAdd: "VADDPD", opSub: "VSUBPD", opMul: "VMULPD", opDiv: "VDIVPD", opMin: "VMINPD", opMax: "VMAXPD",
		opAnd: "VANDPD", opOr: "VORPD", opXor: "VXORPD", opAddBits: "VPADDQ", opSubBits: "VPSUBQ",
		opToExponent: "VPSLLQ", opFromExponent: "VPSRLQ", opFMA: "VFMADD231PD", opFNMA: "VFNMADD231PD",
	}
	amd64Predicates = map[comparison]int{equal: 0x00, less: 0x11, atMost: 0x12}
)

func (m amd64) lanes() int              { return m.width }
func (m amd64) withLanes(n int) machine { return amd64{text: m.text, width: n} }

func (m amd64) registers() int {
	if m.width == 8 {
		return 32
	}
	return 16
}

func (m amd64) wider(otherwise string) machine {
	m.line("CMPB ·useAVX512(SB), $0")
	m.line("JEQ %s", otherwise)
	return m.withLanes(8)
}

func (m amd64) masked(count greg) machine {
	m.line("MOVQ $-1, R15")
	m.line("BZHIQ %s, R15, R15", amd64General[count])
	m.line("KMOVB R15, K2")
	m.partly = true
	return m
}

func (m amd64) v(r vreg) string {
	return fmt.Sprint(map[int]string{1: "X", 2: "X", 4: "Y", 8: "Z"}[m.width], r)
}

func (m amd64) at(a address) string { return fmt.Sprintf("%d(%s)", a.offset, amd64General[a.base]) }

func (m amd64) enter(bool) {}

func (m amd64) leave() {
	m.line("VZEROUPPER")
	m.line("RET")
}

func (m amd64) loadInt(d greg, slot string)  { m.line("MOVQ %s, %s", slot, amd64General[d]) }
func (m amd64) storeInt(slot string, a greg) { m.line("MOVQ %s, %s", amd64General[a], slot) }
func (m amd64) clearInt(d greg)              { m.line("MOVQ $0, %s", amd64General[d]) }
func (m amd64) copyInt(d, a greg)            { m.line("MOVQ %s, %s", amd64General[a], amd64General[d]) }
func (m amd64) addInt(d, a greg)             { m.line("ADDQ %s, %s", amd64General[a], amd64General[d]) }
func (m amd64) addConst(d greg, n int)       { m.line("ADDQ $%d, %s", n, amd64General[d]) }

func (m amd64) jumpIfBelow(a greg, n int, label string)   { m.jump("JLT", a, n, label) }
func (m amd64) jumpIfAtLeast(a greg, n int, label string) { m.jump("JGE", a, n, label) }

func (m amd64) jump(name string, a greg, n int, label string) {
	m.line("CMPQ %s, $%d", amd64General[a], n)
	m.line("%s %s", name, label)
}

func (m amd64) load(d vreg, from address) {
	switch {
	case m.width == 1:
		m.broadcast(d, from)
	case m.partly:
		m.broadcast(d, from) // so that the idle lanes meet the same requirements
		m.line("VMOVUPD %s, K2, %s", m.at(from), m.v(d))
	default:
		m.line("VMOVUPD %s, %s", m.at(from), m.v(d))
	}
}

func (m amd64) store(to address, a vreg) {
	switch {
	case m.width == 1:
		m.storeResult(m.at(to), a)
	case m.partly:
		m.line("VMOVUPD %s, K2, %s", m.v(a), m.at(to))
	default:
		m.line("VMOVUPD %s, %s", m.v(a), m.at(to))
	}
}

func (m amd64) broadcast(d vreg, from address) { m.fill(d, m.at(from)) }

func (m amd64) broadcastArg(d vreg, slot string) { m.withLanes(max(m.width, 4)).(amd64).fill(d, slot) }

func (m amd64) fill(d vreg, from string) {
	if m.width <= 2 {
		m.line("VMOVDDUP %s, %s", from, m.v(d))
		return
	}
	m.line("VBROADCASTSD %s, %s", from, m.v(d))
}

func (m amd64) storeResult(slot string, a vreg) { m.line("VMOVSD X%d, %s", a, slot) }

func (m amd64) constant(d vreg, bits uint64) {
	if bits == 0 {
		m.binary(opXor, d, d, d)
		return
	}
	m.fill(d, fmt.Sprintf("constants<>+%d(SB)", m.constantOffset(bits)))
}

func (m amd64) move(d, a vreg) { m.line("VMOVAPD %s, %s", m.v(a), m.v(d)) }
func (m amd64) sqrt(d, a vreg) { m.line("VSQRTPD %s, %s", m.v(a), m.v(d)) }

func (m amd64) binary(op opcode, d, a, b vreg) {
	m.line("%s %s, %s, %s", amd64Names[op], m.v(b), m.v(a), m.v(d))
}

func (m amd64) accumulate(op opcode, d, a, b vreg) { m.binary(op, d, a, b) }

func (m amd64) shift(op opcode, d, a vreg) { m.line("%s $52, %s, %s", amd64Names[op], m.v(a), m.v(d)) }

// compare returns the name of the mask that it sets: scratch, or a mask register under AVX-512.
func (m amd64) compare(c comparison, scratch, a, b vreg) string {
	mask := m.v(scratch)
	if m.width == 8 {
		mask = "K1"
	}
	m.line("VCMPPD $%#02x, %s, %s, %s", amd64Predicates[c], m.v(b), m.v(a), mask)
	return mask
}

func (m amd64) choose(c comparison, d, a, b, yes, no vreg) {
	mask := m.compare(c, d, a, b)
	if m.width == 8 {
		m.line("VBLENDMPD %s, %s, %s, %s", m.v(yes), m.v(no), mask, m.v(d))
		return
	}
	m.line("VBLENDVPD %s, %s, %s, %s", mask, m.v(yes), m.v(no), m.v(d))
}

func (m amd64) require(c comparison, scratch, a, b vreg, otherwise string) {
	mask := m.compare(c, scratch, a, b)
	if m.width == 8 {
		m.line("KORTESTB %s, %s", mask, mask)
		m.line("JCC %s", otherwise)
		return
	}
	m.line("VMOVMSKPD %s, R15", mask)
	m.line("CMPL R15, $%d", 1<<max(m.width, 2)-1)
	m.line("JNE %s", otherwise)
}

func (m amd64) upperHalf(d, a vreg) {
	if m.width == 4 {
		m.line("VEXTRACTF128 $1, Y%d, X%d", a, d)
		return
	}
	m.line("VUNPCKHPD X%d, X%d, X%d", a, a, d)
}
