package native

import (
	"math"

	"github.com/bayesq/bayesq/internal/vec/coef"
)

// These write the usual case of a function of package vec, operation for operation, and jump to
// unusual for any other argument. They take X0 and leave their result there, and overwrite X1 to X7
// and AX. The upper half of every register stays 0.

var x0, x1, x2, x3, x4, x5 = X(0), X(1), X(2), X(3), X(4), X(5)

const signBit = 1 << 63

// Within jumps to outside unless x is in [lo, hi].
func (a *Assembler) Within(x Operand, lo, hi float64, outside Label) {
	a.Op2(UCOMISD, x, a.Number(lo))
	a.JumpIf(Below, outside)
	if !math.IsInf(hi, 1) {
		a.Op2(UCOMISD, x, a.Number(hi))
		a.JumpIf(Above, outside)
	}
}

// Abs stores |x| in dst.
func (a *Assembler) Abs(dst, x Operand) { a.Op3(ANDPD, dst, x, a.Bits(signBit-1)) }

// Negate stores -x in dst.
func (a *Assembler) Negate(dst, x Operand) { a.Op3(XORPD, dst, x, a.Bits(signBit)) }

// horner computes a polynomial in x whose coefficients are every other one of c, down from c[top].
func (a *Assembler) horner(dst, x Operand, c []float64, top int) {
	a.Op2(MOVSD, dst, a.Number(c[top]))
	for i := top - 2; i >= 0; i -= 2 {
		a.Op3(FMADD213SD, dst, x, a.Number(c[i]))
	}
}

// Exp is vec.Exp.
func (a *Assembler) Exp(unusual Label) {
	const normal = 708
	a.Within(x0, -normal, normal, unusual)
	t, n, r, r2, even, odd := x1, x2, x0, x2, x3, x4
	a.Op2(MOVSD, t, a.Number(coef.RoundShift))
	a.Op3(FMADD231SD, t, x0, a.Number(math.Log2E))
	a.Op3(SUBSD, n, t, a.Number(coef.RoundShift))
	a.Op3(FMADD231SD, r, n, a.Number(-coef.Ln2Hi))
	a.Op3(FMADD231SD, r, n, a.Number(-coef.Ln2Lo))
	a.Op3(MULSD, r2, r, r)
	a.horner(even, r2, coef.ExpPoly[:], 8)
	a.horner(odd, r2, coef.ExpPoly[:], 9)
	a.Op3(FMADD231SD, even, odd, r)
	a.Op3(FMADD231SD, r, even, r2)
	a.Op3(ADDSD, r, r, a.Number(1))
	a.Op3(shiftQuads, register(6), t, t, coef.MantissaBits) // the 6 makes it a shift to the left
	a.Op3(PADDQ, x0, r, t)
}

// Log is vec.Log.
func (a *Assembler) Log(unusual Label) {
	a.Within(x0, 0x1p-1022, math.MaxFloat64, unusual)
	a.exponent(x0)
	a.Op3(PSUBQ, x0, x0, x1)
	a.Op3(SUBSD, x0, x0, a.Number(1))
	a.logReduced()
}

// exponent stores in X1 the k of vec's logExponent.
func (a *Assembler) exponent(x Operand) {
	a.Op3(PSUBQ, x1, x, a.Bits(coef.SqrtHalfBits))
	a.Op3(ANDPD, x1, x1, a.Bits(coef.ExponentMask))
}

// logReduced is that of vec, for f in X0 and k in X1.
func (a *Assembler) logReduced() {
	f, n, s, z, z2, even := x0, x1, x2, x3, x4, x5
	a.Op2(MOVQStore, x1, AX)
	a.Int(IntOp{1, "\xC1"}, register(7), AX, coef.MantissaBits) // SAR
	a.Op3(CVTSI2SD, n, x1, AX)
	a.Op3(ADDSD, s, f, a.Number(2))
	a.Op3(DIVSD, s, f, s)
	a.Op3(MULSD, z, s, s)
	a.Op3(MULSD, z2, z, z)
	a.horner(even, z2, coef.LogPoly[:], 6)
	odd := X(6)
	a.horner(odd, z2, coef.LogPoly[:], 5)
	a.Op3(FMADD231SD, even, odd, z)
	rest := z2
	a.Negate(rest, f)
	a.Op3(FMADD231SD, rest, even, z)
	a.Op3(FMADD231SD, f, n, a.Number(coef.Ln2Lo))
	a.Op3(FMADD231SD, f, s, rest)
	a.Op3(FMADD231SD, f, n, a.Number(coef.Ln2Hi))
}

// log1p is vec.Log1p, for a positive argument of at most 1.
func (a *Assembler) log1p() {
	scale := x2
	a.Op3(ADDSD, x2, x0, a.Number(1))
	a.exponent(x2)
	a.Op2(MOVSD, scale, a.Bits(coef.OneBits))
	a.Op3(PSUBQ, scale, scale, x1)
	a.Op3(SUBSD, x3, scale, a.Number(1))
	a.Op3(FMADD213SD, x0, scale, x3)
	a.logReduced()
}

// LogSumExp is vec.LogSumExp of X8 and X9, which it keeps. It leaves the derivatives in X10 and X11.
func (a *Assembler) LogSumExp(unusual Label) { a.logSumExp(unusual, a.log1p) }

// AddLogTerm is vec.AddLogTerm, with the registers of [Assembler.LogSumExp].
func (a *Assembler) AddLogTerm(unusual Label) {
	a.logSumExp(unusual, func() {
		medium, large, done := a.NewLabel(), a.NewLabel(), a.NewLabel()
		a.Op2(UCOMISD, x0, a.Number(coef.SmallTerm))
		a.JumpIf(Above, medium)
		a.Op3(MULSD, x1, x0, x0)
		a.Op2(MOVSD, x2, a.Number(-0.5))
		a.Op3(FMADD231SD, x2, x0, a.Number(1./3))
		a.Op3(FMADD231SD, x0, x1, x2)
		a.Jump(done)
		a.Mark(medium)
		const unreduced = 0.4 // up to here the reduction in log1p changes nothing, so there is no need to wait for it
		a.Op2(UCOMISD, x0, a.Number(unreduced))
		a.JumpIf(Above, large)
		a.Op3(XORPD, x1, x1, x1)
		a.logReduced()
		a.Jump(done)
		a.Mark(large)
		a.log1p()
		a.Mark(done)
	})
}

func (a *Assembler) logSumExp(unusual Label, log1p func()) {
	first, second, e, larger, share, rest := X(8), X(9), X(7), X(12), X(10), X(11)
	a.Op3(SUBSD, x0, first, second)
	a.Op3(ORPD, x0, x0, a.Bits(signBit))
	a.Exp(unusual)
	a.Op2(MOVUPD, e, x0)
	log1p()
	a.Op3(ADDSD, x1, e, a.Number(1))
	a.Op2(MOVSD, share, a.Number(1))
	a.Op3(DIVSD, share, share, x1)
	a.Op3(MULSD, rest, e, share)
	// Which is the larger is hard to predict, so there is no jump.
	const lessThan = 1
	swap := x1
	a.Op3(CMPSD, swap, first, second, lessThan)
	for _, blend := range [][3]Operand{{larger, first, second}, {x2, share, rest}, {rest, rest, share}} {
		a.Op3(VectorOp{p66, 3, 0x4B, 0, 0}, blend[0], blend[1], blend[2], swap.base<<4) // BLENDVPD
	}
	a.Op2(MOVUPD, share, x2)
	a.Op3(ADDSD, x0, larger, x0)
}
