package solve_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/pkg/stan"
)

// Each system is one that Newton's method alone fails on. The target is the sum of the root, at a = 2.
func TestHardRoots(t *testing.T) {
	for name, c := range map[string]struct {
		system, guess string
		value, slope  float64
		failure       string
	}{
		"a step out of the domain":  {system: `if (y[1] <= 0) reject("negative"); return log(y) - a;`, guess: "[500]", value: math.Exp(2), slope: math.Exp(2)},
		"a flat tail":               {system: `return tanh(y - a);`, guess: "[9]", value: 2, slope: 1},
		"a singular start":          {system: `return [y[1] * y[2] - a, y[1] + y[2] - 3 * a]';`, guess: "[1, 0.999999]", value: 6, slope: 3},
		"a huge function":           {system: `return 1e14 * (square(y) - a);`, guess: "[1]", value: math.Sqrt2, slope: 0.5 / math.Sqrt2},
		"a tiny function":           {system: `return 1e-14 * (square(y) - a);`, guess: "[1]", value: math.Sqrt2, slope: 0.5 / math.Sqrt2},
		"a root at zero":            {system: `return [exp(y[1]) - 1 + y[2] - a, y[2] - a]';`, guess: "[3, 0]", value: 2, slope: 1},
		"no root":                   {system: `return square(y) + a;`, guess: "[1]", failure: "found no root"},
		"a mistake in the function": {system: `if (y[1] > 1.5) fatal_error("too far"); return y - a;`, guess: "[1]", failure: "too far"},
	} {
		for _, solver := range []string{"solve_newton", "solve_powell"} {
			t.Run(name+"/"+solver, func(t *testing.T) {
				source := fmt.Sprintf("functions { vector f(vector y, real a) { %s } } parameters { real a; } model { target += %s(f, %s', a); }", c.system, solver, c.guess)
				program, err := stan.Compile("m.stan", []byte(source), stan.CompileOptions{})
				if err != nil {
					t.Fatal(err)
				}
				model, err := program.Load([]byte("{}"), stan.LoadOptions{})
				if err != nil {
					t.Fatal(err)
				}
				instance, at, slope := model.NewInstance(), []float64{2}, []float64{0}
				value, err := instance.LogProb(slope, at)
				if c.failure != "" {
					if err == nil || !strings.Contains(instance.Explain(at).Error(), c.failure) {
						t.Errorf("got %v and error %v, want %q", value, instance.Explain(at), c.failure)
					}
				} else if err != nil || !(math.Abs(value-c.value) < 1e-10 && math.Abs(slope[0]-c.slope) < 1e-8) {
					t.Errorf("got %v with slope %v and error %v, want %v and %v", value, slope[0], err, c.value, c.slope)
				}
			})
		}
	}
}
