package mcmc

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"
)

const logRootTwoPi = 0.9189385332046727

func requireEvidence(t *testing.T, got Evidence, err error, want float64) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	if !(math.Abs(got.Log-want) < 4*got.SE && got.SE < 0.03) {
		t.Errorf("the log evidence is %.4f ± %.4f, want %.4f", got.Log, got.SE, want)
	}
}

// independent returns two chains of n independent draws.
func independent(n, dim int, seed uint64, draw func(*rand.Rand) float64) [][]Point {
	chains, random := make([][]Point, 2), rand.New(rand.NewPCG(seed, 0))
	for i := range 2 * n {
		q := make([]float64, dim)
		for j := range q {
			q[j] = draw(random)
		}
		chains[i%2] = append(chains[i%2], Point{Position: q})
	}
	return chains
}

// logExponentials is a density far from normal, whose integral is 1.
func logExponentials(dim int) *funcDensity {
	return densityOf(dim, func(grad, q []float64) (logProb float64) {
		for i, x := range q {
			grad[i] = 1 - math.Exp(x)
			logProb += x + grad[i] - 1
		}
		return logProb
	})
}

func drawLogExponential(r *rand.Rand) float64 { return math.Log(r.ExpFloat64()) }

func TestEvidenceMatchesClosedForms(t *testing.T) {
	for name, c := range map[string]struct {
		density Density
		want    float64
	}{
		"modes of unequal width": {bumps(3, bump{2, -4, 0.2}, bump{5, 6, 1}), math.Log(7) + 3*logRootTwoPi},
		"shells":                 {shells(3), math.Log(4*math.Pi*(4+0.01)*0.1) + logRootTwoPi},
		"relabellings":           {newClusters(6), math.Log(720) + 6*(logRootTwoPi-math.Ln2)},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := EstimateEvidence(t.Context(), c.density, nil, Options{Seed: 1})
			requireEvidence(t, got, err, c.want)
		})
	}
}

func TestEvidenceDoesNotTrustDrawsThatMissAMode(t *testing.T) {
	near := independent(500, 1, 1, (*rand.Rand).NormFloat64)
	got, err := EstimateEvidence(t.Context(), bumps(1, bump{1, 0, 1}), near, Options{Seed: 1})
	requireEvidence(t, got, err, logRootTwoPi)
	if got.Redrawn {
		t.Error("good draws were not used")
	}
	got, err = EstimateEvidence(t.Context(), bumps(1, bump{1, 0, 1}, bump{0.1, 12, 0.5}), near, Options{Seed: 1})
	requireEvidence(t, got, err, math.Log(1.1)+logRootTwoPi)
}

func TestEvidenceNamesWhatDoesNotSettle(t *testing.T) {
	flat := densityOf(2, func(grad, q []float64) float64 {
		grad[0], grad[1] = -q[0], 0
		return -q[0] * q[0] / 2
	})
	_, err := EstimateEvidence(t.Context(), flat, nil, Options{Seed: 1, MaxDepth: 5})
	if unsettled, ok := errors.AsType[*UnsettledError](err); !ok || unsettled.Coordinate != 1 {
		t.Errorf("got %v, want coordinate 1 to be unsettled", err)
	}
}

func TestAnnealingBridgesWhatHardlyOverlaps(t *testing.T) {
	const dim = 60
	b, err := newBridge(newTerrain(logExponentials(dim)), independent(600, dim, 1, drawLogExponential), 1)
	if err != nil {
		t.Fatal(err)
	}
	if _, se := (&annealer{bridge: b}).compare(t.Context(), b.chains, 4000, 0); se < 0.06 {
		t.Fatalf("without annealing the error is already %v", se)
	}
	logMass, se := b.estimate(t.Context())
	if !(math.Abs(logMass) < 4*se && se < 0.03) {
		t.Errorf("the log mass is %.4f ± %.4f, want 0", logMass, se)
	}
}

func TestTheErrorOfABridgeIsItsSpread(t *testing.T) {
	const dim, repeats = 4, 60
	for _, rungs := range []int{0, 3} {
		squares := 0.0
		for seed := range uint64(repeats) {
			b, err := newBridge(newTerrain(logExponentials(dim)), independent(150, dim, seed, drawLogExponential), seed)
			if err != nil {
				t.Fatal(err)
			}
			a := &annealer{bridge: b}
			a.tune()
			logMass, se := a.compare(t.Context(), b.chains, 300, rungs)
			squares += logMass * logMass / (se * se)
		}
		if ratio := math.Sqrt(squares / repeats); ratio < 0.7 || ratio > 1.3 {
			t.Errorf("with %d rungs the errors are %.2f times those stated", rungs, ratio)
		}
	}
}
