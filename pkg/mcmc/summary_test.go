package mcmc

import (
	"encoding/csv"
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"
)

// referenceDraws reads the simulated draws that ArviZ summarised, by variable and chain.
func referenceDraws(t *testing.T) map[string][][]float64 {
	f, err := os.Open("testdata/draws.csv")
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	rows, err := csv.NewReader(f).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	draws := map[string][][]float64{}
	for j, name := range rows[0] {
		var values []float64
		for _, row := range rows[1:] {
			v, err := strconv.ParseFloat(row[j], 64)
			if err != nil {
				t.Fatal(err)
			}
			values = append(values, v)
		}
		draws[name] = slices.Collect(slices.Chunk(values, len(values)/4))
	}
	return draws
}

func TestSummariesMatchArviZ(t *testing.T) {
	text, err := os.ReadFile("testdata/arviz.json")
	if err != nil {
		t.Fatal(err)
	}
	var golden struct {
		Columns map[string]map[string]json.RawMessage
	}
	if err := json.Unmarshal(text, &golden); err != nil || len(golden.Columns) != 13 {
		t.Fatalf("read %d columns: %v", len(golden.Columns), err)
	}
	draws := referenceDraws(t)
	var s Summarizer
	for name, want := range golden.Columns {
		got := s.Summarize(draws[name])
		if got.Constant != (name == "constant") || name == "stuck_apart" && !(got.RHat > 1e6) {
			t.Errorf("%s: got %+v", name, got)
		}
		if name == "constant" || name == "stuck_apart" {
			continue
		}
		for field, value := range map[string]float64{
			"mean": got.Mean, "sd": got.SD, "mcse_mean": got.MCSE, "ess_bulk": got.ESSBulk, "ess_tail": got.ESSTail, "rhat": got.RHat,
		} {
			tolerance := 1e-9
			if field == "rhat" {
				tolerance = 2e-4 // the last bit decides whether the two middle draws tie when folded
			}
			expected, err := strconv.ParseFloat(string(want[field]), 64)
			if err != nil || !(math.Abs(value/expected-1) < tolerance) {
				t.Errorf("%s: %s = %v, want %s", name, field, value, want[field])
			}
		}
	}
}

func TestSortAgreesWithComparisons(t *testing.T) {
	rng, edges := rand.New(rand.NewPCG(1, 3)), []float64{0, 1, 5e-324, math.Inf(1), math.Inf(-1)}
	kinds := []func() float64{
		func() float64 { return rng.Float64() / 1000 },
		func() float64 { return math.Ldexp(rng.NormFloat64(), rng.IntN(2000)-1000) },
		func() float64 { return edges[rng.IntN(len(edges))] },
	}
	var r ranking
	for round := range 300 {
		values := make([]float64, 1+rng.IntN(200))
		for i := range values {
			values[i] = kinds[rng.IntN(1+round%len(kinds))]()
		}
		r.sort(values)
		if !slices.Equal(r.sorted, slices.Sorted(slices.Values(values))) {
			t.Fatalf("sorted to %v", r.sorted)
		}
		for i, from := range r.order {
			if values[from] != r.sorted[i] {
				t.Fatalf("place %d comes from %d, which holds another value", i, from)
			}
		}
		if len(slices.Compact(slices.Sorted(slices.Values(r.order)))) != len(values) {
			t.Fatalf("%v is no permutation", r.order)
		}
	}
}

func autoregression(rng *rand.Rand, chains, n int, phi float64) [][]float64 {
	draws := make([][]float64, chains)
	for c := range draws {
		x := rng.NormFloat64()
		for range n {
			x = phi*x + math.Sqrt(1-phi*phi)*rng.NormFloat64()
			draws[c] = append(draws[c], x)
		}
	}
	return draws
}

func TestLongLagsMatchInnerProducts(t *testing.T) {
	var s Summarizer
	s.Summarize(autoregression(rand.New(rand.NewPCG(1, 1)), 2, 3001, 0.999))
	h := &s.halves
	for _, lag := range []int{directLags, 777, h.length - 1} {
		sum := 0.0
		for i, x := range h.series {
			if i%h.length+lag < h.length {
				sum += x * h.series[i+lag]
			}
		}
		want := 1 - (h.within-sum/float64(len(h.series)))/h.marginal
		if got := h.correlation(lag); !(math.Abs(got-want) <= 1e-10) {
			t.Errorf("lag %d: correlation %v, want %v", lag, got, want)
		}
	}
}

func TestSummariesOfAwkwardDraws(t *testing.T) {
	var s Summarizer
	inf := math.Inf(1)
	if got := s.Summarize([][]float64{{4, 1, 3}, {2, 5, 6, 99}}, 0.5, 0.1); got.Mean != 3.5 || !slices.Equal(got.Quantiles, []float64{3.5, 1.5}) || !math.IsNaN(got.RHat) {
		t.Errorf("short chains of unequal length: %+v", got)
	}
	if got := s.Summarize([][]float64{{1, 2, math.NaN(), 4}}, 0.5); !math.IsNaN(got.Mean) || !math.IsNaN(got.Quantiles[0]) || got.Constant {
		t.Errorf("a NaN: %+v", got)
	}
	if got := s.Summarize([][]float64{{1, 2, inf, 4, 3}, {1, 3, 2, 5, 0}}, 0.5); got.Mean != inf || got.Quantiles[0] != 2.5 || math.IsNaN(got.RHat) {
		t.Errorf("an infinity: %+v", got)
	}
	if got := s.Summarize([][]float64{{1, 1 + 0x1p-52, 1, 1 - 0x1p-53}}); !got.Constant {
		t.Errorf("a constant with rounding errors: %+v", got)
	}
	if got := s.Summarize(nil, 0.5); !math.IsNaN(got.Mean) {
		t.Errorf("no draws: %+v", got)
	}
}

func TestEBFMIOfAnAutoregression(t *testing.T) {
	if got := EBFMI(autoregression(rand.New(rand.NewPCG(2, 1)), 1, 50000, 0.9)[0]); !(math.Abs(got-0.2) <= 0.02) {
		t.Errorf("E-BFMI %v, want 2(1 - 0.9)", got)
	}
}

func BenchmarkSummarize(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 1))
	var variables [32][][]float64
	for i := range variables {
		variables[i] = autoregression(rng, 4, 1000, 0.2)
	}
	var s Summarizer
	for i := 0; b.Loop(); i++ {
		s.Summarize(variables[i%len(variables)], 0.025, 0.5, 0.975)
	}
}

func TestAnImpossibleQuantileIsNaN(t *testing.T) {
	for _, q := range []float64{Quantile(nil, 0.5), Quantile([]float64{1, 2}, 95), Quantile([]float64{1, 2}, -1)} {
		if !math.IsNaN(q) {
			t.Errorf("got %v", q)
		}
	}
}
