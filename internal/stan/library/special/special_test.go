package special

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mathext"

	"github.com/bayesq/bayesq/internal/stan/graph"
)

// The tests of package oracle compare values and gradients with CmdStan's at a few points. These sweep
// the ranges of the algorithms, against gonum and closed forms.

func checkLog(t *testing.T, got graph.Vec, want float64, arguments ...float64) {
	t.Helper()
	if !(math.Abs(got.Float()-want) <= 1e-9*max(1, math.Abs(want))) {
		t.Errorf("at %v: got %v, want %v", arguments, got.Float(), want)
	}
}

func phi(z float64) float64 { return math.Erfc(-z/math.Sqrt2) / 2 }

var shapes = []float64{0.05, 0.5, 1, 3.7, 40}

func TestGammaTails(t *testing.T) {
	c := new(graph.Graph).Const
	for _, a := range shapes {
		for x := 1e-3; x < 300; x *= 1.7 {
			checkLog(t, LogGammaTail(c(a), c(x), false), math.Log(mathext.GammaIncReg(a, x)), a, x)
			checkLog(t, LogGammaTail(c(a), c(x), true), math.Log(mathext.GammaIncRegComp(a, x)), a, x)
		}
	}
	// Far past where the mass underflows, that of Gamma(2, 1) above x is (1 + x) exp(-x).
	checkLog(t, LogGammaTail(c(2), c(1e5), true), math.Log1p(1e5)-1e5)
}

func TestBetaTails(t *testing.T) {
	c := new(graph.Graph).Const
	for _, a := range shapes {
		for _, b := range shapes {
			for logOdds := -9.0; logOdds <= 9; logOdds += 1.5 {
				want := math.Log(mathext.RegIncBeta(a, b, 1/(1+math.Exp(-logOdds))))
				checkLog(t, LogBetaTail(c(a), c(b), c(logOdds), false), want, a, b, logOdds)
				checkLog(t, LogBetaTail(c(b), c(a), c(-logOdds), true), want, b, a, -logOdds)
			}
		}
	}
	// The mass of Beta(a, 1) below x is x^a.
	checkLog(t, LogBetaTail(c(3), c(1), c(-900), false), -2700)
}

func TestStudentWithOneDegreeOfFreedomIsCauchy(t *testing.T) {
	c := new(graph.Graph).Const
	for _, x := range []float64{-1e12, -40, -1, -1e-9, 0, 0.3, 7, 1e6} {
		checkLog(t, LogStudentCDF(c(x), c(1)), math.Log(math.Atan2(1, -x)/math.Pi), x)
	}
}

func TestNormalMasses(t *testing.T) {
	c := new(graph.Graph).Const
	for z := -25.0; z < 8; z += 0.7 {
		checkLog(t, LogPhi(c(z)), math.Log(phi(z)), z)
		checkLog(t, LogPhiScaled(c(z)), math.Log(phi(z))+z*z/2, z)
		checkLog(t, LogPhiBetween(c(z), c(z+0.5)), math.Log(phi(-math.Abs(z+0.25)+0.25)-phi(-math.Abs(z+0.25)-0.25)), z)
		// With a shape of 1, the skew normal is the larger of two normals.
		checkLog(t, LogSkewNormalCDF(c(z), c(1)), 2*math.Log(phi(z)), z)
	}
}

func TestRisingFactorial(t *testing.T) {
	c := new(graph.Graph).Const
	for x := 1e-3; x < 1e15; x *= 30 {
		checkLog(t, LogRising(c(x), c(3)), math.Log(x*(x+1)*(x+2)), x)
		checkLog(t, LogRisingScaled(c(x), c(3)), math.Log1p(1/x)+math.Log1p(2/x), x)
	}
}

func TestAWholeTurnIsABesselFunction(t *testing.T) {
	c := new(graph.Graph).Const
	for _, kappa := range []float64{0.01, 1, 25} {
		besselI0, term := 1.0, 1.0
		for k := 1.0; k < 100; k++ {
			term *= kappa * kappa / (4 * k * k)
			besselI0 += term
		}
		checkLog(t, LogArc(c(-math.Pi), c(math.Pi), c(kappa)), math.Log(2*math.Pi*besselI0)-kappa, kappa)
	}
}

// Gauss: 2F1(a, b; c; 1) = Γ(c) Γ(c-a-b) / (Γ(c-a) Γ(c-b)).
func TestAnEndlessRatioSumIsGausss(t *testing.T) {
	c := new(graph.Graph).Const
	want := math.Log(math.Gamma(9) * math.Gamma(5.5) / (math.Gamma(7.5) * math.Gamma(7)))
	checkLog(t, LogRatioSum(c(1.5), c(2), c(9), c(1), c(math.Inf(1))), want)
}
