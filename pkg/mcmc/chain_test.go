package mcmc

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/bayesq/bayesq/internal/base/variate"
	"github.com/bayesq/bayesq/internal/vec"
)

var samplers = []Sampler{NUTS, HMC, Metropolis, Gibbs}

func newChain(t testing.TB, d Density, opts Options) *Chain {
	c, err := NewChain(d, opts)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func step(t testing.TB, c *Chain) Stats {
	stats, err := c.Step()
	if err != nil {
		t.Fatal(err)
	}
	return stats
}

// summarise runs four chains, and returns a summary of each coordinate and the evaluations spent.
func summarise(t *testing.T, d Density, opts Options, n int) (summaries []Summary, evaluations int64) {
	draws := make([][4][]float64, d.Dim())
	for opts.Chain = range 4 {
		c := newChain(t, d, opts)
		for c.Draws() < n {
			step(t, c)
			if c.Draws() == 0 {
				continue
			}
			for i, x := range c.Position() {
				draws[i][opts.Chain] = append(draws[i][opts.Chain], x)
			}
		}
		evaluations += c.Evaluations()
	}
	var s Summarizer
	for _, chains := range draws {
		summaries = append(summaries, s.Summarize(chains[:]))
	}
	return summaries, evaluations
}

func checkMoments(t *testing.T, s Summary, mean, sd float64) {
	t.Helper()
	if !(math.Abs(s.Mean-mean) < 4*s.MCSE && math.Abs(s.SD/sd-1) < 0.06 && s.RHat < 1.01) {
		t.Errorf("got %+v, want mean %v and sd %v", s, mean, sd)
	}
}

func TestSamplersFindAKnownNormal(t *testing.T) {
	for _, sampler := range samplers {
		for _, metric := range []Metric{Auto, Diag, LowRank, Dense} {
			t.Run(fmt.Sprint(sampler, "/", metric), func(t *testing.T) {
				n := map[Sampler]int{NUTS: 2000, HMC: 2000, Metropolis: 20000, Gibbs: 3000}[sampler]
				summaries, _ := summarise(t, ridge(4, 0.6), Options{Seed: 1, Sampler: sampler, Metric: metric}, n)
				for i, s := range summaries {
					checkMoments(t, s, float64(i), ridgeSD(i))
				}
			})
		}
	}
}

func TestSamplersRespectRejections(t *testing.T) {
	halfNormal := densityOf(1, func(grad, q []float64) float64 {
		grad[0] = -q[0]
		return -q[0]*q[0]/2 + 0*math.Sqrt(q[0])
	})
	for _, sampler := range samplers {
		summaries, _ := summarise(t, halfNormal, Options{Seed: 2, Sampler: sampler}, 10000)
		checkMoments(t, summaries[0], math.Sqrt(2/math.Pi), math.Sqrt(1-2/math.Pi))
	}
}

func TestOnlyAnUnstableTrajectoryDiverges(t *testing.T) {
	wall := densityOf(1, func(grad, q []float64) float64 {
		grad[0] = -q[0]
		return -q[0]*q[0]/2 + 0*math.Sqrt(q[0])
	})
	cliff := densityOf(1, func(grad, q []float64) float64 {
		grad[0] = -q[0]
		return -q[0]*q[0]/2 + math.Copysign(1e6, q[0])
	})
	// So long a step flings the first point of a trajectory to where the exponential overflows.
	steep := densityOf(1, func(grad, q []float64) float64 {
		grad[0] = 1e4 - math.Exp(q[0])
		return 1e4*q[0] - math.Exp(q[0])
	})
	for _, sampler := range []Sampler{NUTS, HMC} {
		for density, want := range map[*funcDensity]bool{wall: false, cliff: false, steep: true} {
			c, abandoned := newChain(t, density, Options{Sampler: sampler, StepSize: 0.5, Warmup: NoWarmup, Init: []float64{1}}), 0
			for range 100 {
				stats := step(t, c)
				if stats.EnergyError > 1e6 {
					abandoned++
				}
				if stats.Divergent != want {
					t.Fatalf("%s: %+v, want divergent to be %t", sampler, stats, want)
				}
			}
			if abandoned < 10 {
				t.Errorf("%s: only %d trajectories were abandoned", sampler, abandoned)
			}
		}
	}
}

func TestNUTSIsExactOnASkewedDensity(t *testing.T) {
	// The logarithm of an exponential variate; a large step makes the weights of a trajectory uneven.
	logExponential := densityOf(2, func(grad, q []float64) float64 {
		a, b := math.Exp(q[0]), math.Exp(q[1])
		grad[0], grad[1] = 1-a, 1-b
		return q[0] - a + q[1] - b
	})
	for _, size := range []float64{0.25, 0.9} {
		summaries, _ := summarise(t, logExponential, Options{Seed: 3, StepSize: size, Warmup: NoWarmup}, 40000)
		for _, s := range summaries {
			checkMoments(t, s, -0.5772156649, math.Pi/math.Sqrt(6))
			if !(math.Abs(s.SD*math.Sqrt(6)/math.Pi-1) <= 0.015) {
				t.Errorf("step %v: sd %v", size, s.SD)
			}
		}
	}
}

func TestCorrelatedMetricsSaveGradients(t *testing.T) {
	for _, dim := range []int{5, 60} {
		efficiency := func(metric Metric) float64 {
			summaries, evaluations := summarise(t, ridge(dim, 0.99), Options{Seed: 4, Metric: metric}, 500)
			least := math.Inf(1)
			for _, s := range summaries {
				least = min(least, s.ESSBulk)
			}
			return least / float64(evaluations)
		}
		diagonal := efficiency(Diag)
		for _, metric := range []Metric{Auto, LowRank, Dense} {
			if gain := efficiency(metric) / diagonal; gain < 8 {
				t.Errorf("%d dimensions: %s gains only %.1f times on the diagonal", dim, metric, gain)
			}
		}
	}
}

func TestAutoKeepsADiagonalMetricWhereItIsEnough(t *testing.T) {
	c := newChain(t, ridge(200, 0), Options{Seed: 5})
	for c.WarmingUp() {
		step(t, c)
	}
	if rank := len(c.metric.Stretch); rank != 0 {
		t.Errorf("corrected %d directions of independent normals", rank)
	}
}

func TestResumeIsExactAtEveryIteration(t *testing.T) {
	densities := map[string]func() Density{
		"dense":    func() Density { return ridge(3, 0.9) },
		"low rank": func() Density { return ridge(30, 0.9) },
		"funnel":   func() Density { return twelveEffects.density() },
		"integer":  func() Density { m, _, _ := simulateShift(rand.New(rand.NewPCG(1, 1)), 3); return m },
	}
	for name, density := range densities {
		for _, sampler := range samplers {
			t.Run(fmt.Sprint(name, "/", sampler), func(t *testing.T) {
				opts := Options{Seed: 6, Sampler: sampler}
				if sampler == Metropolis {
					opts.Warmup = 450
				}
				steady, restarted := newChain(t, density(), opts), newChain(t, density(), opts)
				for i := 0; steady.Draws() < 20; i++ {
					state, err := restarted.MarshalBinary()
					if err == nil {
						restarted, err = Resume(density(), opts, state)
					}
					if err != nil {
						t.Fatal(err)
					}
					if step(t, steady) != step(t, restarted) || !slices.Equal(steady.Position(), restarted.Position()) ||
						!slices.Equal(steady.Ints(), restarted.Ints()) || steady.Evaluations() != restarted.Evaluations() {
						t.Fatalf("the chains part at iteration %d", i+1)
					}
				}
			})
		}
	}
}

func TestResumeRefusesAnotherDensityAndDamage(t *testing.T) {
	state, err := newChain(t, ridge(3, 0), Options{}).MarshalBinary()
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Resume(ridge(4, 0), Options{}, state); err == nil {
		t.Error("resumed in another dimension")
	}
	if _, err := Resume(ridge(3, 0), Options{}, state[:len(state)-5]); err == nil {
		t.Error("resumed from half a checkpoint")
	}
}

func TestWarmupHasTheLengthAskedFor(t *testing.T) {
	for _, sampler := range samplers {
		for _, want := range []int{NoWarmup, 1, 2, 9, 37, 500} {
			c, got := newChain(t, ridge(3, 0.5), Options{Sampler: sampler, Warmup: want}), 0
			for ; c.WarmingUp(); got++ {
				step(t, c)
			}
			if size := step(t, c).StepSize; got != max(want, 0) || !(size > 0) {
				t.Errorf("%s: %d iterations and step size %v, want %d", sampler, got, size, want)
			}
		}
	}
}

func TestAGivenStepSizeStaysFixed(t *testing.T) {
	for _, sampler := range samplers {
		c := newChain(t, ridge(2, 0), Options{Sampler: sampler, StepSize: 0.3, Steps: 5, Warmup: 100})
		for c.Draws() < 10 {
			if s := step(t, c); s.StepSize != 0.3 || sampler == HMC && !s.Divergent && s.Steps != 5 {
				t.Fatalf("%s: %+v", sampler, s)
			}
		}
	}
}

func TestStepsDoNotAllocate(t *testing.T) {
	mixed, _, _ := simulateShift(rand.New(rand.NewPCG(1, 1)), 3)
	wide, _, _ := simulateShift(rand.New(rand.NewPCG(1, 1)), 10000)
	for _, sampler := range samplers {
		for _, d := range []Density{ridge(3, 0.9), ridge(30, 0.9), twelveEffects.density(), mixed, wide} {
			c := newChain(t, d, Options{Sampler: sampler, Warmup: 300})
			for c.Draws() < 100 {
				step(t, c)
			}
			if n := testing.AllocsPerRun(50, func() { step(t, c) }); n != 0 {
				t.Errorf("%s allocates %v times a step in %d dimensions", sampler, n, d.Dim())
			}
		}
	}
}

func TestHopelessDensitiesAreNamed(t *testing.T) {
	flat := densityOf(1, func(_, _ []float64) float64 { return 0 })
	for _, sampler := range []Sampler{NUTS, HMC, Metropolis} {
		if _, err := Sample(flat, Options{Sampler: sampler}, 1000); !errors.Is(err, ErrImproper) {
			t.Errorf("%s on a flat density: %v", sampler, err)
		}
	}
	nowhere := densityOf(1, func(_, _ []float64) float64 { return math.NaN() })
	if _, err := NewChain(nowhere, Options{}); err == nil || !strings.Contains(err.Error(), "outside the support") {
		t.Errorf("a density with no support: %v", err)
	}
	if _, err := NewChain(flat, Options{Init: []float64{1, 2}}); err == nil {
		t.Error("took two initial values for one dimension")
	}
}

func TestNormalVariates(t *testing.T) {
	var r random
	variate.Reseed(&r.PCG, 1)
	x := make([]float64, 2_000_000)
	r.normals(x)
	for _, edge := range []float64{-4, -3.7, -2.5, -1, -0.1, 0, 0.3, 1.5, 3, 3.7, 4} {
		below := 0.0
		for _, v := range x {
			if v < edge {
				below++
			}
		}
		n, p := float64(len(x)), distuv.UnitNormal.CDF(edge)
		if !(math.Abs(below-n*p) <= 4*math.Sqrt(n*p*(1-p))) {
			t.Errorf("%v draws below %v, want about %.0f", below, edge, n*p)
		}
	}
}

func BenchmarkLeapfrog(b *testing.B) {
	for _, dim := range []int{3, 10, 90, 390} {
		b.Run(fmt.Sprint(dim), func(b *testing.B) {
			c := newChain(b, standardNormal(dim), Options{StepSize: 0.3, Warmup: NoWarmup})
			for b.Loop() {
				step(b, c)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(c.Evaluations()), "ns/leapfrog")
		})
	}
}

// fingerprint hashes the draws of every sampler and metric, warm-up included.
func fingerprint(t *testing.T) string {
	hash := sha256.New()
	for _, sampler := range samplers {
		for _, d := range []Density{ridge(3, 0.9), ridge(41, 0.9), twelveEffects.density()} {
			c := newChain(t, d, Options{Seed: 8, Sampler: sampler, Warmup: 300})
			for c.Draws() < 50 {
				fmt.Fprintln(hash, step(t, c), c.Position())
			}
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:8])
}

func TestChainsAreTheSameOnEveryProcessor(t *testing.T) {
	// It changes with the samplers, or with the order of a kernel's operations; never with the machine.
	const want = "b8f1e48e08ba7893"
	if got := fingerprint(t); got != want {
		t.Errorf("the chains hash to %s, want %s", got, want)
	}
	defer vec.UseAssembly(vec.UseAssembly(false))
	if got := fingerprint(t); got != want {
		t.Errorf("without assembly the chains hash to %s, want %s", got, want)
	}
}
