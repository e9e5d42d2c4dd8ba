package plot

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// A Pen says how marks look. A zero Width is 1.5 pixels, and a zero Opacity is solid.
type Pen struct {
	Color   Color
	Width   float64
	Opacity float64
	Dashed  bool
}

// path adds one element, whose outline draw makes with visit.
func (c *Chart) path(class string, pen Pen, draw func()) {
	c.marks = fmt.Appendf(c.marks, `<path class="%s c%d" stroke-width="%g" opacity="%g"`, class, pen.Color, cmp.Or(pen.Width, 1.5), cmp.Or(pen.Opacity, 1))
	if pen.Dashed {
		c.marks = append(c.marks, ` stroke-dasharray="4 4"`...)
	}
	c.marks = append(c.marks, ` d="`...)
	draw()
	c.marks = append(c.marks, `"/>`...)
}

// reserve makes room for an element of so many points, to spare the marks from growing step by step.
func (c *Chart) reserve(points int) { c.marks = slices.Grow(c.marks, 100+14*points) }

// visit adds a path command, unless the point is not a number. Points beyond an
// axis are drawn at its end.
func (c *Chart) visit(command byte, x, y float64) (drawn bool) {
	x, y = c.px(x), c.py(y)
	if math.IsNaN(x + y) {
		return false
	}
	c.marks = appendPixel(append(appendPixel(append(c.marks, command), x), ' '), y)
	return true
}

// trace joins points, starting with the given command, and returns the next command.
func (c *Chart) trace(command byte, xs, ys []float64) byte {
	for i := range xs {
		if c.visit(command, xs[i], ys[i]) {
			command = 'L'
		}
	}
	return command
}

// Line joins the points.
func (c *Chart) Line(pen Pen, xs, ys []float64) {
	c.reserve(len(xs))
	c.path("line", pen, func() { c.trace('M', xs, ys) })
}

// Steps draws a line that holds each value until the next.
func (c *Chart) Steps(pen Pen, xs, ys []float64) {
	var stepXs, stepYs []float64
	for i, y := range ys {
		stepXs, stepYs = append(stepXs, xs[i], xs[min(i+1, len(xs)-1)]), append(stepYs, y, y)
	}
	c.Line(pen, stepXs, stepYs)
}

// Points draws dots as wide as the pen.
func (c *Chart) Points(pen Pen, xs, ys []float64) {
	c.reserve(len(xs))
	c.path("line", pen, func() {
		for i := range xs {
			if c.visit('M', xs[i], ys[i]) {
				c.marks = append(c.marks, "h0"...)
			}
		}
	})
}

// Ranges draws a level line from los[i] to his[i] at each ys[i].
func (c *Chart) Ranges(pen Pen, los, his, ys []float64) {
	c.path("line", pen, func() {
		for i, y := range ys {
			c.trace('M', []float64{los[i], his[i]}, []float64{y, y})
		}
	})
}

// Level draws a line across the chart at y.
func (c *Chart) Level(pen Pen, y float64) {
	c.Line(pen, []float64{math.Inf(-1), math.Inf(1)}, []float64{y, y})
}

// Upright draws a line up the chart at x.
func (c *Chart) Upright(pen Pen, x float64) {
	c.Line(pen, []float64{x, x}, []float64{math.Inf(-1), math.Inf(1)})
}

// Band fills the space between two curves.
func (c *Chart) Band(pen Pen, xs, los, his []float64) {
	c.path("area", pen, func() {
		command := c.trace('M', xs, los)
		for i := len(xs) - 1; i >= 0; i-- {
			command = c.trace(command, xs[i:i+1], his[i:i+1])
		}
	})
}

// A Box is a rectangle, in the units of the axes.
type Box struct{ X0, X1, Y0, Y1 float64 }

// Boxes fills rectangles.
func (c *Chart) Boxes(pen Pen, boxes []Box) {
	c.path("area", pen, func() {
		for _, b := range boxes {
			c.trace('M', []float64{b.X0, b.X1, b.X1, b.X0}, []float64{b.Y0, b.Y0, b.Y1, b.Y1})
		}
	})
}

// Bars draws a bar of the given breadth, from the foot of the chart, at each x.
func (c *Chart) Bars(pen Pen, xs, heights []float64, breadth float64) {
	boxes := make([]Box, len(xs))
	for i, x := range xs {
		boxes[i] = Box{x - breadth/2, x + breadth/2, math.Inf(-1), heights[i]}
	}
	c.Boxes(pen, boxes)
}

// Note writes a text just above a point, kept inside the plot area.
func (c *Chart) Note(x, y float64, text string) {
	text = shorten(text, 12)
	half := textWidth(text) / 2
	c.marks = append(c.marks, `<g class="note">`...)
	c.marks = appendText(c.marks, max(c.left+half, min(c.px(x), c.right-half)), c.py(y)-4, "middle", text)
	c.marks = append(c.marks, "</g>"...)
}

// Ranking returns a chart with a level bar for each name, from 0 to its value.
func Ranking(title string, names []string, values []float64) *Chart {
	c := New(FromZero(title, values), Named("", names))
	boxes := make([]Box, len(values))
	for i, v := range values {
		boxes[i] = Box{0, v, float64(i) - 0.35, float64(i) + 0.35}
	}
	c.Boxes(Pen{}, boxes)
	return c
}

// Sequence returns the n numbers first, first+1, and so on.
func Sequence(first float64, n int) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = first + float64(i)
	}
	return values
}
