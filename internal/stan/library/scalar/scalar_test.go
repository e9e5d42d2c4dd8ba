package scalar

import (
	"math"
	"testing"
)

// The tests of package oracle compare every function with CmdStan at a few points. These sweep the
// ranges of the algorithms that are written here.

func near(got, want, tolerance float64) bool {
	return math.Abs(got-want) <= tolerance*max(1, math.Abs(want))
}

func TestBesselMatchesPackageMath(t *testing.T) {
	for _, n := range []int{-3, 0, 1, 2, 7, 30, 60} {
		for x := 0.01; x < 1e4; x *= 1.3 {
			if !near(besselJ(n, x), math.Jn(n, x), 1e-13) || !near(besselY(n, x), math.Yn(n, x), 1e-12) {
				t.Errorf("order %d at %v: J, Y = %v, %v, want %v, %v", n, x, besselJ(n, x), besselY(n, x), math.Jn(n, x), math.Yn(n, x))
			}
		}
	}
}

func TestModifiedBesselWronskian(t *testing.T) {
	for _, n := range []int{0, 1, 5, 20} {
		for x := 1e-6; x < 600; x *= 1.5 {
			if got := x * (besselI(n, x)*besselK(n+1, x) + besselI(n+1, x)*besselK(n, x)); !near(got, 1, 1e-11) {
				t.Errorf("order %d at %v: the Wronskian is %v/x, want 1/x", n, x, got)
			}
		}
	}
}

func TestLogBesselIJoinsItsExpansion(t *testing.T) {
	for _, v := range []float64{0, 2.5, 3e4, 9e4} {
		x := math.Sqrt(9.9e4*9.9e4 - v*v)
		y, dv, dx := logBesselI(v, x)
		wantY, wantDv, wantDx := debyeLogI(v, x, math.Hypot(v, x))
		if !near(y, wantY, 1e-13) || !near(dv, wantDv, 1e-9) || !near(dx, wantDx, 1e-9) {
			t.Errorf("order %v: the series gives %v, %v, %v, the expansion %v, %v, %v", v, y, dv, dx, wantY, wantDv, wantDx)
		}
	}
}

func TestLambertInvertsItsDefinition(t *testing.T) {
	for _, w := range []float64{-700, -30, -2, -1.01, -1.00001, -0.99999, -0.99, -0.4, -1e-9, 1e-200, 0.3, 5, 700} {
		// Near -1, the rounding of the argument alone moves the result.
		tolerance := 1e-15 * max(1, 1/math.Abs(w+1))
		if got := lambertW(w*math.Exp(w), w < -1); !near(got/w, 1, tolerance) {
			t.Errorf("W(w exp w) = %v for w = %v", got, w)
		}
	}
}
