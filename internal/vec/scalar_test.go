package vec

import (
	"math"
	"os"
	"strconv"
	"strings"
	"testing"
)

// A scalarCase is a function with its allowed error, in units in the last place, and a function
// from package math that has the same special cases.
type scalarCase struct {
	f, special func(float64) float64
	ulps       float64
}

type withDerivative func(x float64) (y, dy float64)

func (f withDerivative) value(x float64) float64 {
	y, _ := f(x)
	return y
}

func (f withDerivative) derivative(x float64) float64 {
	_, dy := f(x)
	return dy
}

var scalars = map[string]scalarCase{
	"Exp": {Exp, math.Exp, 1}, "Expm1": {Expm1, math.Expm1, 2}, "Log": {Log, math.Log, 1},
	"Log2": {Log2, math.Log2, 1}, "Log10": {Log10, math.Log10, 1}, "Log1p": {Log1p, math.Log1p, 1},
	"Sin": {Sin, math.Sin, 2}, "Cos": {Cos, math.Cos, 2}, "Tan": {Tan, math.Tan, 3},
	"Asin": {Asin, math.Asin, 2}, "Acos": {Acos, math.Acos, 2}, "Atan": {Atan, math.Atan, 2},
	"Sinh": {Sinh, math.Sinh, 2}, "Cosh": {Cosh, math.Cosh, 2}, "Tanh": {Tanh, math.Tanh, 2},
	"Asinh": {Asinh, math.Asinh, 2}, "Acosh": {Acosh, math.Acosh, 2}, "Atanh": {Atanh, math.Atanh, 2},
	"Cbrt": {Cbrt, math.Cbrt, 1}, "Erf": {Erf, math.Erf, 3}, "Erfc": {Erfc, math.Erfc, 5}, "Erfcx": {Erfcx, nil, 5},
	"Gamma": {Gamma, math.Gamma, 8}, "Digamma": {Digamma, nil, 8}, "Trigamma": {Trigamma, nil, 8}, "Tetragamma": {Tetragamma, nil, 16},
	"Lgamma":   {Lgamma, func(x float64) float64 { y, _ := math.Lgamma(x); return math.Abs(y) }, 8},
	"InvLogit": {InvLogit, func(x float64) float64 { return 1 / (1 + math.Exp(-x)) }, 2},
	"Log1pExp": {withDerivative(Log1pExp).value, func(x float64) float64 { return math.Log1p(math.Exp(x)) }, 2},
	"InvPhi":   {InvPhi, nil, 6}, "InvLogPhi": {InvLogPhi, nil, 6},
	"Log1mExp": {withDerivative(Log1mExp).value, func(x float64) float64 { return math.Log(1 - math.Exp(x)) }, 2},
	"Phi":      {withDerivative(Phi).value, func(x float64) float64 { return math.Erfc(-x/math.Sqrt2) / 2 }, 16},
	"LogPhi":   {withDerivative(LogPhi).value, nil, 16}, "LogPhiDerivative": {withDerivative(LogPhi).derivative, nil, 16},
	"PowOf1.3": {func(y float64) float64 { return Pow(1.3, y) }, nil, 4},
	"PowTo2.7": {func(x float64) float64 { return Pow(x, 2.7) }, nil, 2},
}

var specials = []float64{0, math.Copysign(0, -1), 1, -1, 2, -2, math.Inf(1), math.Inf(-1), math.NaN()}

func same(a, b float64) bool {
	return math.Float64bits(a) == math.Float64bits(b) || math.IsNaN(a) && math.IsNaN(b)
}

func ulpsApart(got, want float64) float64 {
	switch {
	case same(got, want):
		return 0
	case want == 0 || math.IsInf(want, 0):
		return math.Inf(1)
	}
	return math.Abs(got-want) / (math.Nextafter(math.Abs(want), math.Inf(1)) - math.Abs(want))
}

// eachReference calls do with each line of the values computed by mpmath.
func eachReference(t *testing.T, do func(name string, x, want float64)) {
	text, err := os.ReadFile("testdata/reference.tsv")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		if fields := strings.Fields(line); fields[0] != "#" {
			x, errX := strconv.ParseFloat(fields[1], 64)
			want, errWant := strconv.ParseFloat(fields[2], 64)
			if errX != nil || errWant != nil {
				t.Fatalf("bad line %q", line)
			}
			do(fields[0], x, want)
		}
	}
}

func TestScalarsMatchMpmath(t *testing.T) {
	checked := map[string]bool{}
	eachReference(t, func(name string, x, want float64) {
		checked[name] = true
		c := scalars[name]
		if got := c.f(x); !(ulpsApart(got, want) <= c.ulps) {
			t.Errorf("%s(%v) = %v, want %v (%v ulps)", name, x, got, want, ulpsApart(got, want))
		}
	})
	if len(checked) != len(scalars) {
		t.Errorf("%d of %d functions have reference values", len(checked), len(scalars))
	}
}

func TestSpecialCases(t *testing.T) {
	check := func(name string, got, want float64, args ...float64) {
		if !(ulpsApart(got, want) <= 4) {
			t.Errorf("%s%v = %v, want %v", name, args, got, want)
		}
	}
	for _, x := range specials {
		for name, c := range scalars {
			if c.special != nil {
				check(name, c.f(x), c.special(x), x)
			}
		}
		for _, y := range append([]float64{0.5, -0.5, 3, -3, 1025, 1e300}, specials...) {
			check("Pow", Pow(x, y), math.Pow(x, y), x, y)
			check("Atan2", Atan2(x, y), math.Atan2(x, y), x, y)
			check("Hypot", Hypot(x, y), math.Hypot(x, y), x, y)
		}
	}
}

func TestExactValues(t *testing.T) {
	factorial := 1.0
	for n := 1.0; n <= 22; n++ {
		power := math.Pow10(int(n))
		if Pow(10, n) != power || Log10(power) != n || Log2(Pow(2, -n)) != -n || Cbrt(n*n*n) != n || Gamma(n) != factorial {
			t.Errorf("a power, root, logarithm or factorial is inexact at %v", n)
		}
		factorial *= n
	}
}

func TestAddLogTermIsLogSumExp(t *testing.T) {
	for gap := -45.0; gap < 45; gap += 0.037 {
		y, da, db := AddLogTerm(0, gap)
		wantY, wantA, wantB := LogSumExp(0, gap)
		if !(math.Abs(y-wantY) <= 0x1p-51*wantY) || da != wantA || db != wantB {
			t.Fatalf("at a gap of %v it gives %v, %v and %v; want %v, %v and %v", gap, y, da, db, wantY, wantA, wantB)
		}
	}
}
