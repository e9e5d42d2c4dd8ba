package plot

import (
	"encoding/xml"
	"math"
	"slices"
	"strings"
	"testing"
)

func TestTicksAreRoundAndDistinct(t *testing.T) {
	for want, axis := range map[string]Axis{
		"0 0.2 0.4 0.6 0.8 1":     Linear("", []float64{0, 1}),
		"-20 0 20 40 60":          Linear("", []float64{-31, 62, math.NaN(), math.Inf(1)}),
		"1 2":                     Linear("", []float64{1, 2}).Whole(),
		"1000.1 1000.2 1000.3":    Linear("", []float64{1000.03, 1000.37}),
		"0 5M 10M 15M":            FromZero("", []float64{1.4e7 + 5e5}),
		"1e-05 0.0001 0.001 0.01": Log("", []float64{1e-5, 0.02, 0, -1}),
		"20 30 40 50":             Log("", []float64{20, 50}),
	} {
		var labels []string
		for _, tick := range axis.ticks(5) {
			labels = append(labels, tick.label)
		}
		if got := strings.Join(labels, " "); got != want {
			t.Errorf("got ticks %q, want %q", got, want)
		}
	}
}

func TestAnyInputGivesWellFormedSVG(t *testing.T) {
	const hostile = `</text><script>"'&`
	for _, values := range [][]float64{
		{}, {0}, {3, 3}, {math.NaN()}, {math.Inf(-1), 1, math.Inf(1)}, {-math.MaxFloat64, math.MaxFloat64}, {1e17, 1e17 + 16}, {0, 5e-324},
	} {
		for _, axis := range []Axis{Linear(hostile, values), Log(hostile, values), FromZero("", values), Named("", []string{hostile})} {
			c := New(axis, axis)
			c.Legend(Blue, hostile)
			c.Steps(Pen{}, values, values)
			c.Points(Pen{}, values, values)
			c.Band(Pen{}, values, values, values)
			c.Bars(Pen{}, values, values, 1)
			c.Level(Pen{}, 1)
			svg := c.SVG(hostile)
			if err := xml.Unmarshal([]byte(svg), new(struct{})); err != nil {
				t.Errorf("%v: %v", values, err)
			}
			if slices.ContainsFunc([]string{"NaN", "Inf", "<script", `d="L`}, func(bad string) bool { return strings.Contains(svg, bad) }) {
				t.Errorf("%v gave %s", values, svg)
			}
		}
	}
}

func TestMarksLandOnTheirValues(t *testing.T) {
	c := New(Named("", []string{"a", "b"}), FromZero("", []float64{1 / 1.04}).Bare())
	c.Points(Pen{}, []float64{0, 1}, []float64{0, 0.5})
	if want := `d="M88.5 150h0M249.5 75h0"`; !strings.Contains(c.SVG(""), want) {
		t.Errorf("no %s in %s", want, c.SVG(""))
	}
}

func TestShortenKeepsBothEnds(t *testing.T) {
	if got := shorten("a_very_long_name[12]", 10); got != "a_ver…[12]" {
		t.Errorf("got %q", got)
	}
}
