package dist

import (
	"fmt"
	"math"
	"strings"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/library/special"
)

// wienerArguments are those of the fullest form. The others leave out the last two or three, which are then 0.
var wienerArguments = []argument{
	positive("the response time"),
	positive("the boundary separation"),
	{name: "the non-decision time", domain: library.NonnegativeFinite},
	{name: "the starting point", domain: library.Domain{Lo: strictly, Hi: math.Nextafter(1, 0), Words: "above 0 and below 1"}},
	finite("the drift"),
	{name: "the variability of the drift", domain: library.NonnegativeFinite},
	{name: "the variability of the starting point", domain: library.NonnegativeFinite},
	{name: "the variability of the non-decision time", domain: library.NonnegativeFinite},
}

// defineWiener adds the distribution of the time at which a diffusion reaches its upper boundary.
// It may reach the lower one first, so the two tails add up to less than 1.
func defineWiener(t *library.Table) {
	define := func(name string, count int, term func(d *density)) {
		f := &family{args: wienerArguments[:count], density: term}
		list := "(reals" + strings.Repeat(", reals", count-1)
		t.Define(name, f.logDensity, list+") real")
		t.Define(name, withPrecision(f.logDensity), list+", data reals) real")
	}
	atTime := func(d *density) {
		d.add(wienerPassage(d.arguments).LogDensity())
		d.add(d.arguments[1].Log().Scale(-2))
	}
	plain := &family{args: wienerArguments[:5], density: atTime}
	t.Define("wiener_lpdf", plain.logDensity, "(reals, reals, reals, reals, reals) real")
	define("wiener_lpdf", 6, atTime)
	define("wiener_lpdf", 8, atTime)
	for _, count := range []int{5, 8} {
		define("wiener_lcdf_unnorm", count, func(d *density) { d.add(wienerPassage(d.arguments).LogBefore()) })
		define("wiener_lccdf_unnorm", count, func(d *density) { d.add(wienerPassage(d.arguments).LogAfter()) })
	}
}

// withPrecision takes a further argument, by which Stan lets a gradient be rough. Ours never is.
func withPrecision(impl library.Impl) library.Impl {
	return func(c *library.Call) library.Value {
		rest := *c
		rest.Args = c.Args[:len(c.Args)-1]
		return impl(&rest)
	}
}

// wienerPassage checks the arguments against each other, and takes the boundary separation as the unit of length.
func wienerPassage(a arguments) special.Passage {
	y, separation, delay, start := a.four()
	requireGap("the non-decision time", a[2], "the response time", a[0], strictly)
	zero, unitTime := a.constant(0), separation.Square()
	p := special.Passage{
		Time: y.Sub(delay).Div(unitTime), Distance: start.From(1), Drift: a[4].Mul(separation),
		DriftSD: zero, DistanceRange: zero, DelayRange: zero,
	}
	if len(a) > 5 {
		p.DriftSD = a[5].Mul(separation)
	}
	if len(a) > 6 {
		p.DistanceRange, p.DelayRange = a[6].Vec, a[7].Div(unitTime)
		requireStartsInside(start, p.DistanceRange)
	}
	return p
}

func requireStartsInside(start, width graph.Vec) {
	reach := start.Shift(-0.5).Abs().Add(width.Scale(0.5))
	reach.Require(0, math.Nextafter(0.5, 0), func(_ int, reach float64) string {
		return fmt.Sprintf("the starting point, give or take half its variability, must be above 0 and below 1, but passes a boundary by %v", reach-0.5)
	})
}
