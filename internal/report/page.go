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

// A tone says whether a verdict is good news. It is also a CSS class.
type tone string

const (
	good    tone = "good"
	caution tone = "caution"
	bad     tone = "bad"
)

// A page is a report before it becomes HTML. Its strings are plain text.
type page struct {
	Title, Subtitle string
	Tone            tone
	Verdict         string
	Error           string   // why the run failed, which may quote a line of source
	Notes           []string // under the verdict
	Sections        []*section
}

// A section shows whichever of its parts are set, in this order.
type section struct {
	Title    string
	Minor    bool // a part of the section before
	Text     string
	Facts    []fact
	Table    *grid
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

func (p *page) section(title, text string) *section {
	s := &section{Title: title, Text: text}
	p.Sections = append(p.Sections, s)
	return s
}

func (p *page) subsection(title, text string) *section {
	s := p.section(title, text)
	s.Minor = true
	return s
}

func (s *section) fact(name, value string) { s.Facts = append(s.Facts, fact{name, value}) }

func (s *section) listing(title, text string) { s.Listings = append(s.Listings, listing{title, text}) }

// figure adds a chart, with one line on how to read it.
func (s *section) figure(title, help string, chart *plot.Chart) {
	s.Figures = append(s.Figures, figure{title, help, template.HTML(chart.SVG(title))})
}

func (p *page) write(out io.Writer) error {
	return pageTemplate().Execute(out, struct {
		*page
		Style, ChartStyle template.CSS
		Script            template.JS
	}{p, template.CSS(pageStyle), plot.Style, template.JS(pageScript)})
}

// number writes x to four significant digits, and never rounds a whole part.
func number(x float64) string {
	switch size := math.Abs(x); {
	case math.IsNaN(x):
		return "–"
	case size >= 1e3 && size < 1e12:
		return strconv.FormatFloat(x, 'f', 0, 64)
	}
	return strconv.FormatFloat(x, 'g', 4, 64)
}

// count writes a whole number, 0 or more, with its thousands set apart.
func count[T int | int64](n T) string {
	text := strconv.FormatInt(int64(n), 10)
	for i := len(text) - 3; i > 0; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

func percent(share float64) string { return strconv.FormatFloat(100*share, 'f', 1, 64) + "%" }

func floatsOf[T int | int64](counts []T) []float64 {
	values := make([]float64, len(counts))
	for i, n := range counts {
		values[i] = float64(n)
	}
	return values
}
