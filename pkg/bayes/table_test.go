package bayes

import (
	"math"
	"testing"
)

// Kidney stones, small then large: failures and successes of open surgery and
// of nephrolithotomy (Charig et al., BMJ, 1986).
var stones = []Table{{{6, 81}, {36, 234}}, {{71, 192}, {25, 55}}}

func TestSimpsonsReversal(t *testing.T) {
	c, err := Compare(stones, 1, 0, 1)
	if err != nil || !c.Reversal {
		t.Fatalf("got %+v, %v, want a reversal", c, err)
	}
	near(t, "overall", c.Overall.Difference(), (273.0-289)/350, 1e-12)
	near(t, "adjusted", c.Adjusted[0], (357*81.0/87+343*192.0/263)/700, 1e-12)

	for name, strata := range map[string][]Table{
		"strata disagree": {stones[0], {{100, 163}, {25, 55}}},
		"one stratum":     {Pool(stones)},
		"a tie":           {{{1, 1}, {1, 1}}, {{1, 2}, {1, 2}}},
	} {
		if c, err := Compare(strata, 1, 0, 1); err != nil || c.Reversal {
			t.Errorf("%s: reversal %t, %v", name, c.Reversal, err)
		}
	}
}

func TestEmptyGroupsAreLeftOutOfTheAdjustment(t *testing.T) {
	lopsided := Table{{5, 5}, {0, 0}}
	c, err := Compare([]Table{stones[0], lopsided}, 1, 0, 1)
	if err != nil || !math.IsNaN(c.Strata[1][1]) {
		t.Fatalf("got %+v, %v", c, err)
	}
	near(t, "adjusted", c.Adjusted[0], 81.0/87, 1e-12)
	_, err = Compare([]Table{lopsided, {{0, 0}, {1, 2}}}, 1, 0, 1)
	wantError(t, err, "holds both groups")
}

func TestDependence(t *testing.T) {
	// For 2 by 2, chi-square is n(ad-bc)² over the product of the margins, and
	// with one degree of freedom it is a squared normal.
	d := MeasureDependence(Pool(stones))
	const cross = 77*289 - 273*61
	want := 700 * cross * cross / (350.0 * 350 * 138 * 562)
	near(t, "chi-square", d.ChiSquare, want, 1e-10)
	near(t, "p", d.PValue, math.Erfc(math.Sqrt(want/2)), 1e-10)

	d = MeasureDependence(Table{{4, 0, 0}, {0, 4, 0}})
	if d.MutualInformation != 1 || d.CramersV != 1 || d.DegreesOfFreedom != 1 {
		t.Errorf("a copy of a fair bit gave %+v", d)
	}

	commonCause := []Table{{{81, 9}, {9, 1}}, {{1, 9}, {9, 81}}}
	if within, pooled := MeasureDependence(commonCause...), MeasureDependence(Pool(commonCause)); within.ChiSquare != 0 || within.DegreesOfFreedom != 2 || pooled.PValue > 1e-9 {
		t.Errorf("within strata %+v, pooled %+v", within, pooled)
	}
}
