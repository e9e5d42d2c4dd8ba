package stan_test

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/pkg/mcmc"
	"github.com/bayesq/bayesq/pkg/stan"
)

var (
	_ mcmc.Discrete = (*stan.Instance)(nil)
	_ mcmc.Costed   = (*stan.Instance)(nil)
)

func load(source, data string, options stan.LoadOptions) (*stan.Model, error) {
	include := func(path string) ([]byte, error) {
		if path != "prior.stan" {
			return nil, fs.ErrNotExist
		}
		return []byte("\ufeffx ~ normal(0, 2);\r\n"), nil
	}
	program, err := stan.Compile("m.stan", []byte(source), stan.CompileOptions{Include: include})
	if err != nil {
		return nil, err
	}
	options.DataName = "d.json"
	return program.Load([]byte(data), options)
}

func mustLoad(t *testing.T, source string, options stan.LoadOptions) *stan.Model {
	t.Helper()
	m, err := load(source, "", options)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestDensityWithAndWithoutJacobian(t *testing.T) {
	const source = "\ufeffparameters { real<lower=0> x; }\r\nmodel {\r\n#include prior.stan\r\n}"
	x := math.Exp(0.5)
	for noJacobian, want := range map[bool][2]float64{true: {-x * x / 8, -x * x / 4}, false: {0.5 - x*x/8, 1 - x*x/4}} {
		grad := make([]float64, 1)
		lp, err := mustLoad(t, source, stan.LoadOptions{NoJacobian: noJacobian}).NewInstance().LogProb(grad, []float64{0.5})
		if err != nil || !(math.Abs(lp-want[0]) <= 1e-14) || !(math.Abs(grad[0]-want[1]) <= 1e-14) {
			t.Errorf("NoJacobian %v: %v and %v (%v), want %v", noJacobian, lp, grad, err, want)
		}
	}
}

func TestLoadNamesWhatIsWrong(t *testing.T) {
	for _, c := range []struct{ source, data, want string }{
		{"data { array[2] real<lower=0> s; }", `{"s": [1, -3]}`, "d.json: m.stan:1:"},
		{"data { int N; } parameters { vector[N] v; } model { v[N + 1] ~ normal(0, 1); }", `{"N": 2}`, "m.stan:1:"},
		{"parameters { real x; } model { x ~ normal(0, -1); }", "", "is -1"},
		{"parameters { real x; } model { for (i in 1:2000000000) target += sin(i * x); }", "", "Raise --memory"},
		{"parameters { int<lower=3, upper=2> k; }", "", "k can take no value"},
	} {
		if _, err := load(c.source, c.data, stan.LoadOptions{Memory: 1 << 20}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s\ngot %v, want %q", c.source, err, c.want)
		}
	}
}

func TestAnEmptyProgramCompilesWithAWarning(t *testing.T) {
	program, err := stan.Compile("m.stan", []byte("// nothing"), stan.CompileOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if w := program.Warnings(); len(w) != 1 || w[0] != "m.stan: the program is empty" {
		t.Errorf("warnings %q", w)
	}
}

func TestOnlyABoundCanKeepAModelFromBeingTraced(t *testing.T) {
	m := mustLoad(t, "parameters { real<lower=0> x; }\nmodel { real y = x;\nwhile (y > 1) y /= 2;\ntarget += y; }", stan.LoadOptions{})
	if w := m.Warnings(); w != nil {
		t.Errorf("warnings %q", w)
	}
	m = mustLoad(t, "parameters {\nvector[2] v;\nreal<lower=sum(v[1:1 + (v[1] > 0)])> x; }", stan.LoadOptions{})
	if w := m.Warnings(); len(w) != 1 || !strings.HasPrefix(w[0], "m.stan:3:") {
		t.Errorf("warnings %q", w)
	}
}

func TestUnconstrainInvertsDraw(t *testing.T) {
	m := mustLoad(t, `parameters { real a; real<lower=a> b; int<lower=1, upper=4> k; simplex[3] w; }`, stan.LoadOptions{})
	q, z := []float64{2, 0, 0, 0}, []int{1}
	complete, err := m.Unconstrain("init.json", []byte(`{"b": 2.5, "k": 3, "w": [0.5, 0.3, 0.2]}`), q, z)
	if err != nil || complete {
		t.Fatalf("complete %v, error %v", complete, err)
	}
	row := make([]float64, len(m.Columns()))
	if err := m.NewInstance().Draw(row, q, z, rand.New(rand.NewPCG(1, 1))); err != nil {
		t.Fatal(err)
	}
	if want := []float64{2, 2.5, 3, 0.5, 0.3, 0.2}; !slices.EqualFunc(row, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-12 }) {
		t.Errorf("got %v, want %v", row, want)
	}
	if _, err := m.Unconstrain("init.json", []byte(`{"k": 9}`), q, z); err == nil || !strings.Contains(err.Error(), "init.json") {
		t.Errorf("an integer out of bounds gave %v", err)
	}
}

func TestTransformedDataFollowsTheSeed(t *testing.T) {
	draw := func(seed uint64) float64 {
		row := make([]float64, 1)
		m := mustLoad(t, "transformed data { real u = normal_rng(0, 1); } generated quantities { real v = u; }", stan.LoadOptions{Seed: seed})
		if err := m.NewInstance().Draw(row, nil, nil, rand.New(rand.NewPCG(1, 1))); err != nil {
			t.Fatal(err)
		}
		return row[0]
	}
	if first, again, other := draw(1), draw(1), draw(2); first != again || first == other {
		t.Errorf("seeds 1, 1 and 2 gave %v, %v and %v", first, again, other)
	}
}

func TestCancelEndsEndlessTransformedData(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := load("transformed data { while (1) {} }", "", stan.LoadOptions{Cancel: ctx.Done()}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestARandomRejectionIsNotDrawnAgain(t *testing.T) {
	for statement, fatal := range map[string]bool{"real<lower=0> w = z;": false, `if (z < 0) fatal_error("low");`: true} {
		program, err := stan.Compile("m.stan", []byte("parameters { real x; } generated quantities { real z = normal_rng(0, 1); "+statement+" }"), stan.CompileOptions{})
		if err != nil {
			t.Fatal(err)
		}
		model, err := program.Load(nil, stan.LoadOptions{})
		if err != nil {
			t.Fatal(err)
		}
		in, row, random, failed := model.NewInstance(), make([]float64, len(model.Columns())), rand.New(rand.NewPCG(1, 2)), 0
		for range 1000 {
			err := in.Draw(row, []float64{3}, nil, random)
			if row[0] != 3 || (row[1] < 0) != (err != nil) || !fatal && math.IsNaN(row[2]) != (err != nil) ||
				err != nil && (errors.Is(err, stan.ErrFatal) != fatal || !strings.Contains(err.Error(), "m.stan:1:")) {
				t.Fatalf("%s gave %v and %v", statement, row, err)
			} else if err != nil {
				failed++
			}
		}
		if failed < 440 || failed > 560 || (in.Fatal() != nil) != fatal {
			t.Errorf("%s failed in %d of 1000 draws, want half; the fatal error is %v", statement, failed, in.Fatal())
		}
	}
}

func TestSquaringDoesNotUndoAnInvalidRoot(t *testing.T) {
	program, err := stan.Compile("m.stan", []byte("parameters { real x; } model { target += -square(sqrt(x)); }"), stan.CompileOptions{})
	if err != nil {
		t.Fatal(err)
	}
	model, err := program.Load(nil, stan.LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if lp, err := model.NewInstance().LogProb(nil, []float64{-1}); err == nil && !math.IsNaN(lp) {
		t.Errorf("the log density at -1 is %v", lp)
	}
}
