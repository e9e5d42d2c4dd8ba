package cli

import (
	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
)

// printModes shows people the modes, if there are several. Scripts get one table, and find these in result.json.
func printModes(p *printer, result sampling.Result, rows []draws.Row) error {
	const mostModes, mostColumns = 8, 4
	headline := draws.ModesHeadline(result)
	if headline == "" {
		return nil
	}
	p.say("\n%s", headline)
	if !p.isTable() {
		return nil
	}
	telling := draws.Telling(result.Modes, rows, mostColumns)
	header := []string{"mode", "mass", "mcse", draws.LogProb}
	for _, row := range telling {
		header = append(header, row.Title())
	}
	var table [][]any
	for i, mode := range result.Modes[:min(len(result.Modes), mostModes)] {
		cells := []any{i + 1, rounded{float64(mode.Mass), "%.3f"}, rounded{float64(mode.MCSE), "%.3f"}, rounded{float64(mode.LogProb), "%.1f"}}
		for _, row := range telling {
			cells = append(cells, rounded{float64(mode.At[row.Name]), "%.4g"})
		}
		table = append(table, append(cells, draws.ModeRemark(mode)))
	}
	if err := p.table(append(header, ""), table); err != nil {
		return err
	}
	if more := len(result.Modes) - len(table); more > 0 {
		p.say("(%d more modes are in result.json)", more)
	}
	return nil
}
