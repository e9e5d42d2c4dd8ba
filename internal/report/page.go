package report

import (
	_ "embed"
	"html/template"
	"io"
	"math"
	"strconv"
	"sync"

	"github.com/bayesq/bayesq/internal/report/plot"
)

var (
	//go:embed page.html
	pageSource string
	//go:embed page.css
	pageStyle string
	//go:embed page.js
	pageScript string

	pageTemplate = sync.OnceValue(func() *template.Template { return template.Must(template.New("page").Parse(pageSource)) })
)

// A Tone says whether a verdict is good news. It is also a CSS class.
type Tone string

// The tones.
const (
	Good    Tone = "good"
	Caution Tone = "caution"
	Bad     Tone = "bad"
)

// A Page is a report before it becomes HTML. Its strings are plain text.
type Page struct {
	Title, Subtitle string
	Tone            Tone
	Verdict         string
	Error           string   // why the run failed, which may quote a line of source
	Notes           []string // under the verdict
	Sections        []*Section
	// Job is the text of the job file, from which a kind may take out what is private.
	Job string
}

// A Section shows whichever of its parts are set, in this order.
type Section struct {
	Title    string
	Minor    bool // a part of the section before
	Text     string
	Facts    []fact
	Table    *Grid
	Figures  []figure
	Listings []listing
}

type fact struct{ Name, Value string }

type figure struct {
	Title, Help string
	SVG         template.HTML
}

// A listing is text whose layout matters: a command, a job file or a log.
type listing struct{ Title, Text string }

// AddSection adds a section, with a line of text that may be empty.
func (p *Page) AddSection(title, text string) *Section {
	s := &Section{Title: title, Text: text}
	p.Sections = append(p.Sections, s)
	return s
}

// AddSubsection adds a part of the section before.
func (p *Page) AddSubsection(title, text string) *Section {
	s := p.AddSection(title, text)
	s.Minor = true
	return s
}

// AddFact adds a name and its value.
func (s *Section) AddFact(name, value string) { s.Facts = append(s.Facts, fact{name, value}) }

// AddListing adds text whose layout matters.
func (s *Section) AddListing(title, text string) {
	s.Listings = append(s.Listings, listing{title, text})
}

// AddFigure adds a chart, with one line on how to read it.
func (s *Section) AddFigure(title, help string, chart *plot.Chart) {
	s.Figures = append(s.Figures, figure{title, help, template.HTML(chart.SVG(title))})
}

// Write writes the page as HTML.
func (p *Page) Write(out io.Writer) error {
	return pageTemplate().Execute(out, struct {
		*Page
		Style, ChartStyle template.CSS
		Script            template.JS
	}{p, template.CSS(pageStyle), plot.Style, template.JS(pageScript)})
}

// Number writes x to four significant digits, and never rounds a whole part.
func Number(x float64) string {
	switch size := math.Abs(x); {
	case math.IsNaN(x):
		return "–"
	case size >= 1e3 && size < 1e12:
		return strconv.FormatFloat(x, 'f', 0, 64)
	}
	return strconv.FormatFloat(x, 'g', 4, 64)
}

// Count writes a whole number, 0 or more, with its thousands set apart.
func Count[T int | int64](n T) string {
	text := strconv.FormatInt(int64(n), 10)
	for i := len(text) - 3; i > 0; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

// Percent writes a share of 1.
func Percent(share float64) string { return strconv.FormatFloat(100*share, 'f', 1, 64) + "%" }

// FloatsOf returns counts as values to plot.
func FloatsOf[T int | int64](counts []T) []float64 {
	values := make([]float64, len(counts))
	for i, n := range counts {
		values[i] = float64(n)
	}
	return values
}

// Thin returns a copy of up to n values, evenly spread.
func Thin(values []float64, n int) []float64 {
	kept := make([]float64, min(n, len(values)))
	for i := range kept {
		kept[i] = values[int64(i)*int64(len(values))/int64(len(kept))]
	}
	return kept
}

// Fixed writes x with so many decimals, unless it is very large.
func Fixed(x float64, decimals int) string {
	if math.IsNaN(x) || math.Abs(x) >= 1e6 {
		return Number(x)
	}
	return strconv.FormatFloat(x, 'f', decimals, 64)
}
