// Package coef holds the numbers behind the approximations of package vec, which its Go code and
// the generator of its assembly must share. Polynomials list their constant term first.
package coef

// Fields and values of a float64's bits.
const (
	MantissaBits = 52
	OneBits      = 0x3ff << MantissaBits
	ExponentMask = 0xfff << MantissaBits // with the sign, so that it can hold a negative exponent
	SqrtHalfBits = 0x3fe6a09e667f3bcd
)

// Numbers split in two, whose sum has twice the precision of a float64.
const (
	Ln2Hi, Ln2Lo                 = 0.6931471805599453, 2.3190468138462996e-17
	DigammaRootHi, DigammaRootLo = 1.4616321449683622, 9.549995429965697e-17
)

const (
	// RoundShift, added to a small number, rounds it to an integer and leaves that in the low bits.
	RoundShift = 0x1.8p52
	// ExpLimit bounds the numbers whose exponential is neither zero nor infinite.
	ExpLimit = 746
	// SmallTerm bounds the x for which three terms of its series give log(1+x) to the last bit or so.
	SmallTerm = 0x1p-18
	// GammaTail is where the gamma functions change to their asymptotic forms.
	GammaTail = 8
	// LogSqrt2Pi is log √(2π).
	LogSqrt2Pi = 0.91893853320467274178
)
