package report

import (
	"html"
	"html/template"
	"strings"
)

// A Grid is a table that the reader can sort and filter. It writes its rows
// itself, since a template takes far longer over tens of thousands of them.
type Grid struct {
	Columns []string
	Rows    int
	body    strings.Builder
}

// longestLine is the length beyond which a cell wraps, so that a message does not push its column out of sight.
const longestLine = 60

// NewGrid returns a grid with no rows.
func NewGrid(columns ...string) *Grid { return &Grid{Columns: columns} }

// AddRow adds a row, which is marked out if flagged.
func (g *Grid) AddRow(flagged bool, cells ...string) {
	g.Rows++
	if flagged {
		g.body.WriteString(`<tr class="flagged">`)
	} else {
		g.body.WriteString("<tr>")
	}
	for _, cell := range cells {
		if len(cell) > longestLine {
			g.body.WriteString(`<td class="prose">`)
		} else {
			g.body.WriteString("<td>")
		}
		g.body.WriteString(html.EscapeString(cell)) // HTML lets the end tags go, which saves a third of the size
	}
	g.body.WriteByte('\n')
}

// Body returns the rows.
func (g *Grid) Body() template.HTML { return template.HTML(g.body.String()) }
