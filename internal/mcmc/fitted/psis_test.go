package fitted

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
)

// The numbers are from az.loo(pointwise=True, reff=efficiency) and az.compare of ArviZ 1.3.0. The
// draws are 2000 quantiles of mu ~ normal(0, sd), and the likelihood is normal(y | mu, 1).
func TestLOOAgreesWithArviZ(t *testing.T) {
	near := func(what string, got, want float64) {
		t.Helper()
		if !(math.Abs(got-want) < 1e-5) {
			t.Errorf("%s is %.6f, want %.6f", what, got, want)
		}
	}
	var models []*LOO
	for _, c := range []struct {
		sd, efficiency     float64
		elpd, k            []float64
		total, se, penalty float64
	}{
		{0.5, 1, []float64{-1.122550, -1.727976, -5.197506, -11.539806, -32.195458}, []float64{0.295953, 0.377137, 0.613337, 0.876852, 1.431930}, -51.783295, 28.824312, 17.567987},
		{0.8, 0.4, []float64{-1.521337, -2.621050, -8.162318, -16.813591, -41.443027}, []float64{0.640440, 0.828000, 1.278380, 1.767161, 2.784406}, -70.561324, 36.746582, 42.321402},
		{0.2, 0.1, []float64{-0.986238, -1.460332, -4.195088, -9.273016, -26.456023}, []float64{0.029756, 0.017393, 0.116251, 0.242706, 0.518647}, -42.370696, 23.652663, 2.895186},
	} {
		l := &LOO{KLimit: 0.7}
		for i, y := range []float64{0.3, 1, 2.5, 4, 7} {
			logLik := make([]float64, 2000)
			for s := range logLik {
				logLik[s] = distuv.UnitNormal.LogProb(y - c.sd*distuv.UnitNormal.Quantile((float64(s)+0.5)/2000))
			}
			p := leaveOut(logLik, c.efficiency)
			near("elpd", p.ELPD, c.elpd[i])
			near("k", p.K, c.k[i])
			l.Points = append(l.Points, p)
		}
		l.total()
		near("the total", l.ELPD, c.total)
		near("its error", l.SE, c.se)
		near("p_loo", l.Penalty, c.penalty)
		models = append(models, l)
	}
	if err := Rank(models); err != nil {
		t.Fatal(err)
	}
	for i, want := range [][3]float64{{0, 0, 0}, {-9.412599, 4.631965, 2}, {-28.190628, 11.827966, 4}} {
		near("the difference", models[i].Difference, want[0])
		near("its error", models[i].DifferenceSE, want[1])
		near("the unreliable points", float64(len(models[i].Unreliable)), want[2])
	}
}

func TestDegenerateWeights(t *testing.T) {
	if p := leaveOut([]float64{-2, -2, -2}, 1); p.ELPD != -2 || !math.IsNaN(p.K) {
		t.Errorf("a constant likelihood gives %+v", p)
	}
	if p := leaveOut([]float64{-1, -2, -3}, 1); math.IsNaN(p.ELPD) || !math.IsInf(p.K, 1) {
		t.Errorf("three draws give %+v", p)
	}
}

func TestStatistics(t *testing.T) {
	got := make([]float64, len(statisticNames))
	describe(got, []float64{0, 99, 0, 3}, []int{0, 2, 3})
	for i, want := range []float64{1, 3, 0, 3, 1 / math.Sqrt2} {
		if !(math.Abs(got[i]-want) <= 1e-12) {
			t.Errorf("%s is %v, want %v", statisticNames[i], got[i], want)
		}
	}
	if s := compare(2, []float64{3, 2, 1, 2}); s.Below != 0.75 || s.Above != 0.75 {
		t.Errorf("ties should count on both sides: %+v", s)
	}
}
