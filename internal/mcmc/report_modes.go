package mcmc

import (
	"fmt"
	"strconv"

	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/report"
	"github.com/bayesq/bayesq/internal/report/plot"
)

func (m *mcmcPage) addModes() {
	const mostColumns, mostBars = 6, 12
	modes, headline := m.result.Modes, draws.ModesHeadline(m.result)
	if headline == "" {
		return
	}
	telling := draws.Telling(modes, m.rows, mostColumns)
	header := []string{"mode", "mass", "MCSE", draws.LogProb}
	for _, row := range telling {
		header = append(header, row.Title())
	}
	s := m.AddSection("Modes", headline)
	s.Table = report.NewGrid(append(header, "")...)
	var names []string
	var masses []float64
	for i, mode := range modes {
		cells := []string{strconv.Itoa(i + 1), report.Fixed(float64(mode.Mass), 3), report.Fixed(float64(mode.MCSE), 3), report.Fixed(float64(mode.LogProb), 1)}
		for _, row := range telling {
			cells = append(cells, report.Number(float64(mode.At[row.Name])))
		}
		s.Table.AddRow(false, append(cells, draws.ModeRemark(mode))...)
		if i < mostBars {
			names, masses = append(names, fmt.Sprintf("mode %d", i+1)), append(masses, float64(mode.Mass))
		}
	}
	if len(modes) > 1 {
		s.AddFigure("Mass", "The share of the draws in each of the heaviest modes.", plot.Ranking("mass", names, masses))
	}
}
