package testfunc

import (
	"math"
	"testing"

	"github.com/bayesq/bayesq/pkg/bo"
)

func TestPublishedMinimaAndCentres(t *testing.T) {
	cases := map[string]struct {
		at             bo.Point
		regretAtCentre float64 // 0 where the space has no centre
	}{
		"branin":          {bo.Point{math.Pi, 2.275}, 23.7},
		"hartmann6":       {bo.Point{0.20169, 0.150011, 0.476874, 0.275332, 0.311652, 0.657301}, 2.82},
		"rosenbrock4":     {bo.Point{1, 1, 1, 1}, 4226},
		"levy5":           {bo.Point{1, 1, 1, 1, 1}, 34.9},
		"ackley5":         {make(bo.Point, 5), 15.2},
		"hartmann3_noisy": {bo.Point{0.114589, 0.555649, 0.852547}, 3.24},
		"mixed6":          {bo.Point{math.Pow(10, -3.5), 0.2, 6, 32, 1, 2}, 0},
		"hartmann6_in20":  {bo.Point{2: 0.20169, 6: 0.150011, 7: 0.476874, 11: 0.275332, 15: 0.311652, 18: 0.657301, 19: 0}, 2.82},
	}
	for _, f := range All() {
		c := cases[f.Name]
		if got := f.Value(c.at); !(math.Abs(got-f.Minimum) <= 1e-8) {
			t.Errorf("%s is %.10g at its minimum, want %.10g", f.Name, got, f.Minimum)
		}
		var centre bo.Point
		for _, p := range f.Space {
			centre = append(centre, (p.Low+p.High)/2)
		}
		if got := f.Value(centre) - f.Minimum; c.regretAtCentre > 0 && !(math.Abs(got/c.regretAtCentre-1) <= 0.005) {
			t.Errorf("%s has regret %g at its centre, want %g", f.Name, got, c.regretAtCentre)
		}
	}
}
