package calibrate

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestUniformRanksFailAsOftenAsThePValuesSay(t *testing.T) {
	const trials, n, level = 4000, 150, 0.05
	random, e := rand.New(rand.NewPCG(1, 2)), newEnvelope(n)
	low, high := e.bandAt(level)
	var strays, shifts, spreads float64
	for trial := range trials {
		var h histogram
		for range n {
			h[random.IntN(bins)]++
		}
		strayed, count := false, 0
		for r := range low {
			count += h[r]
			strayed = strayed || count < low[r] || count > high[r]
		}
		if trial < 200 && strayed && e.pValue(&h) > level {
			t.Errorf("ranks that leave the band have the p-value %v", e.pValue(&h))
		}
		_, pShift, _, pSpread := h.moments()
		for counter, failed := range map[*float64]bool{&strays: strayed, &shifts: pShift < level, &spreads: pSpread < level} {
			if failed {
				*counter++
			}
		}
	}
	for test, count := range map[string]float64{"band": strays, "shift": shifts, "spread": spreads} {
		if math.Abs(count/trials-level) > 4*math.Sqrt(level/trials) {
			t.Errorf("the %s fails %v of %d", test, count, trials)
		}
	}
}
