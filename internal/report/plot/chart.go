// Package plot draws small charts as SVG. Style gives them their colours and
// the browser their font, so text is laid out by estimate, with room to spare.
package plot

import (
	"fmt"
	"html"
	"math"
	"strconv"

	"github.com/mattn/go-runewidth"
)

// Style is the CSS of every chart. It follows the custom properties --ink,
// --paper, --faint and --blue if a page sets them. The colours are Okabe and
// Ito's, which people with any common colour blindness can tell apart.
const Style = `.chart{font:11px system-ui,sans-serif;fill:var(--ink,#1c2430)}
.chart .grid{stroke:var(--faint,#e1e5ea);fill:none}
.chart .line{fill:none;stroke:currentColor;stroke-linejoin:round;stroke-linecap:round}
.chart .note{paint-order:stroke;stroke:var(--paper,#fff);stroke-width:3px;stroke-linejoin:round}
.chart .area{fill:currentColor}
.chart .c0{color:var(--blue,#0072b2)}.chart .c1{color:#e69f00}.chart .c2{color:#009e73}.chart .c3{color:#cc79a7}
.chart .c4{color:#56b4e9}.chart .c5{color:#d55e00}.chart .c6{color:#8a93a0}.chart .c7{color:var(--ink,#1c2430)}`

// A Color is one of Style's.
type Color int

// The colours, in the order that Series uses them.
const (
	Blue Color = iota
	Orange
	Green
	Purple
	Sky
	Red
	Grey
	Ink
)

// Series returns the colour of the i-th of several things.
func Series(i int) Color { return Color(i) % (Ink + 1) }

// Sizes are in pixels at the chart's natural width, which fits a phone.
const (
	width       = 340
	plotHeight  = 150
	rowHeight   = 17 // of a name on an upright axis, or of the legend
	letterWidth = 7
	longestName = 18 // letters
)

// A Chart is two axes and the marks on them. Later marks cover earlier ones.
type Chart struct {
	x, y           Axis
	xTicks, yTicks []tick
	left, right    float64 // the plot area, whose top is at 0
	bottom         float64
	marks          []byte
	legend         []legendEntry
}

type legendEntry struct {
	name  string
	color Color
}

// New returns an empty chart.
func New(x, y Axis) *Chart {
	c := &Chart{x: x, y: y, yTicks: y.ticks(5), left: 8, right: width - 10, bottom: plotHeight}
	if y.names != nil {
		c.bottom = float64(max(len(y.names), 2)) * rowHeight
	}
	for i, t := range c.yTicks {
		c.yTicks[i].label = shorten(t.label, longestName)
		c.left = max(c.left, textWidth(c.yTicks[i].label)+8)
	}
	if y.title != "" {
		c.left += 16
	}
	c.xTicks = c.fittingTicks()
	return c
}

// Taller returns the chart, which must still be empty, with its height multiplied.
func (c *Chart) Taller(factor float64) *Chart {
	c.bottom *= factor
	return c
}

// fittingTicks returns as many horizontal ticks as have room for their labels.
func (c *Chart) fittingTicks() []tick {
	for n := 6; ; n-- {
		ticks, fits := c.x.ticks(n), true
		for i := range ticks {
			if c.x.names != nil {
				ticks[i].label = shorten(ticks[i].label, int((c.right-c.left)/float64(len(ticks))/letterWidth))
			} else if i > 0 {
				gap := c.px(ticks[i].value) - c.px(ticks[i-1].value)
				fits = fits && gap > 4+max(textWidth(ticks[i].label), textWidth(ticks[i-1].label))
			}
		}
		if fits || n == 1 {
			return ticks
		}
	}
}

func textWidth(text string) float64 { return float64(runewidth.StringWidth(text)) * letterWidth }

// shorten cuts the middle out of a name, since its end often holds an index.
func shorten(text string, letters int) string {
	over := runewidth.StringWidth(text) - letters
	if over <= 0 {
		return text
	}
	head := letters / 2
	return runewidth.Truncate(text, head, "") + runewidth.TruncateLeft(text, head+over+1, "…")
}

func (c *Chart) px(x float64) float64 { return c.left + c.x.Fraction(x)*(c.right-c.left) }

func (c *Chart) py(y float64) float64 {
	if c.y.names != nil {
		return c.y.Fraction(y) * c.bottom
	}
	return (1 - c.y.Fraction(y)) * c.bottom
}

// Legend names a colour above the chart.
func (c *Chart) Legend(color Color, name string) {
	c.legend = append(c.legend, legendEntry{shorten(name, 40), color})
}

// SVG returns the chart as an element that can stand in a page or a file.
func (c *Chart) SVG(title string) string {
	legend, top := c.drawLegend()
	height := top + c.bottom + 36
	b := fmt.Appendf(make([]byte, 0, 2<<10), `<svg xmlns="http://www.w3.org/2000/svg" class="chart" role="img" viewBox="0 0 %d %.0f"><title>%s</title>%s<g transform="translate(0 %.0f)">`,
		width, height, html.EscapeString(title), legend, top)
	return string(c.appendAxes(b)) + string(c.marks) + "</g></svg>"
}

// drawLegend also returns the room that the plot area must leave above it.
func (c *Chart) drawLegend() (b []byte, top float64) {
	x := math.Inf(1)
	for _, entry := range c.legend {
		size := 24 + textWidth(entry.name)
		if x+size > width {
			x, top = 8, top+rowHeight
		}
		b = fmt.Appendf(b, `<rect class="area c%d" x="%.0f" y="%.0f" width="9" height="9"/>`, entry.color, x, top-13)
		b = appendText(b, x+13, top-5, "start", entry.name)
		x += size
	}
	return b, top + 8
}

func (c *Chart) appendAxes(b []byte) []byte {
	grid := fmt.Appendf(nil, "M%.0f 0V%.0fH%.0f", c.left, c.bottom, c.right)
	for _, t := range c.xTicks {
		x, half := c.px(t.value), textWidth(t.label)/2
		grid = fmt.Appendf(grid, "M%.1f 0V%.0f", x, c.bottom+3)
		b = appendText(b, max(half, min(x, width-half)), c.bottom+15, "middle", t.label)
	}
	for _, t := range c.yTicks {
		grid = fmt.Appendf(grid, "M%.0f %.1fH%.0f", c.left-3, c.py(t.value), c.right)
		b = appendText(b, c.left-5, c.py(t.value)+4, "end", t.label)
	}
	b = appendText(b, (c.left+c.right)/2, c.bottom+31, "middle", shorten(c.x.title, int((c.right-c.left)/letterWidth)))
	if c.y.title != "" {
		b = append(b, `<g transform="rotate(-90)">`...)
		b = append(appendText(b, -c.bottom/2, 12, "middle", shorten(c.y.title, int(c.bottom/letterWidth)+2)), "</g>"...)
	}
	return fmt.Appendf(b, `<path class="grid" d="%s"/>`, grid)
}

func appendText(b []byte, x, y float64, anchor, text string) []byte {
	return fmt.Appendf(b, `<text x="%d" y="%d" text-anchor="%s">%s</text>`, int(math.Round(x)), int(math.Round(y)), anchor, html.EscapeString(text))
}

// appendPixel writes a position, which is never negative, to a tenth of a pixel.
func appendPixel(b []byte, v float64) []byte {
	tenths := int64(v*10 + 0.5)
	b = strconv.AppendInt(b, tenths/10, 10)
	if tenths%10 != 0 {
		b = append(b, '.', byte('0'+tenths%10))
	}
	return b
}
