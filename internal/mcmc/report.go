package mcmc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
	"github.com/bayesq/bayesq/internal/report"
)

const (
	mostSummaryRows = 20_000
	mostPlotted     = 12 // variables, and half as many if the run converged
	scanMemory      = 128 << 20
)

// An mcmcPage is a page in the making, with the draws that it describes.
type mcmcPage struct {
	*report.Page
	run    *draws.Run
	result sampling.Result
	rows   []draws.Row    // the summary, in the model's order
	column map[string]int // the index of each column in the draws
}

func describe(ctx context.Context, p *report.Page, src report.Source) error {
	r, err := draws.OpenRunWith(ctx, src.Folder, src.Journal)
	if badinput.Is(err) {
		p.Notes = append(p.Notes, "There are no draws to show.")
		return nil
	} else if err != nil {
		return err
	}
	defer r.Close()
	m := &mcmcPage{Page: p, run: r, result: r.Result, column: map[string]int{}}
	for i, c := range r.Columns {
		m.column[c.Name] = i
	}
	if err := m.load(ctx, src); err != nil {
		return err
	}
	// Simulating data can take as long as all the rest, so it goes on beside it.
	checks, checked := new(report.Page), make(chan error)
	go func() { checked <- addPredictiveChecks(ctx, checks, r, src.Quick) }()
	m.addVerdict()
	m.addModes()
	m.addSummary()
	if !r.Approximation.IsMode() {
		m.addIntervals()
	}
	worst := m.worstFirst()
	if r.Approximation != nil {
		err = m.addApproximation(ctx, worst)
	} else {
		err = errors.Join(m.addVariables(ctx, worst), m.addPairs(ctx, worst), m.addSampler(ctx))
	}
	if err := errors.Join(err, <-checked); err != nil {
		return err
	}
	p.Sections = append(p.Sections, checks.Sections...)
	if model := r.Manifest.Model.Source; model != "" {
		p.AddSection("Model", "").AddListing("", model)
	}
	return nil
}

// load reads the summary and the verdict, or works them out for a run that has none yet.
func (m *mcmcPage) load(ctx context.Context, src report.Source) error {
	data, err := src.Folder.ReadFile(ctx, sampling.SummaryFile)
	if errors.Is(err, fs.ErrNotExist) || m.result.Draws == 0 {
		return m.summarize(ctx)
	} else if err != nil {
		return err
	}
	if m.rows, err = draws.ParseSummary(src.Folder.Path(sampling.SummaryFile), data); err != nil {
		return err
	}
	for i := range m.rows {
		m.rows[i].Column = m.run.Columns[m.column[m.rows[i].Name]]
	}
	if src.Result.Status == run.Partial && src.Result.Shortfall == "" { // an interrupted run records no warnings of its draws
		m.Notes, err = m.run.SamplerWarnings(ctx)
	}
	return err
}

func (m *mcmcPage) summarize(ctx context.Context) error {
	columns := m.run.Where(func(c draws.Column) bool { return c.Role != draws.Sampler })
	rows, err := m.run.Summarize(ctx, columns, draws.SummaryOptions{Criteria: m.run.Criteria(), Level: draws.DefaultLevel, Memory: scanMemory})
	if err != nil {
		return err
	}
	diagnosis, err := m.run.Diagnose(ctx, rows, m.run.Criteria())
	if err != nil {
		return err
	}
	m.rows = slices.DeleteFunc(rows, func(r draws.Row) bool { return r.Hidden })
	m.result, m.Notes = diagnosis.Result(), slices.Concat(m.run.Notes, diagnosis.Warnings)
	return nil
}

func (m *mcmcPage) addVerdict() {
	m.Verdict, m.Notes = draws.Headline(m.result), slices.Concat(m.result.Failures, m.Notes)
	if m.result.PriorOnly {
		m.Title += " (prior only)"
	}
	if a := m.result.Approximation; a != nil && !a.IsMode() {
		m.Title += " (approximate)"
	}
	if len(m.result.Failures) > 0 {
		m.Tone = report.Bad
	}
}

func (m *mcmcPage) addSummary() {
	if m.run.Approximation != nil {
		m.addEstimates()
		return
	}
	rows, text := m.rows, "R-hat near 1 says that the chains agree. ESS is the number of independent draws that these are worth. Click a heading to sort."
	if len(rows) > mostSummaryRows {
		rows = slices.SortedStableFunc(slices.Values(rows), worse)[:mostSummaryRows]
		text += fmt.Sprintf(" These are the worst %s of %s variables; %s has all.", report.Count(len(rows)), report.Count(len(m.rows)), sampling.SummaryFile)
	}
	g := report.NewGrid("variable", "mean", "sd", "2.5%", "median", "97.5%", "MCSE", "bulk ESS", "tail ESS", "R-hat", "verdict")
	for _, r := range rows {
		g.AddRow(r.Verdict == draws.Failed, r.Title(), report.Number(r.Mean), report.Number(r.SD), report.Number(r.Quantiles[0]), report.Number(r.Quantiles[1]), report.Number(r.Quantiles[2]),
			report.Number(r.MCSE), report.Fixed(r.ESSBulk, 0), report.Fixed(r.ESSTail, 0), report.Fixed(r.RHat, 3), string(r.Verdict))
	}
	m.AddSection("Summary", text).Table = g
}

// worse orders rows by how badly they mixed. NaN, a chain that never moved, comes first.
func worse(a, b draws.Row) int {
	rank := func(r draws.Row) int {
		return slices.Index([]draws.Verdict{draws.Failed, draws.OK, draws.Constant}, r.Verdict)
	}
	if a.Verdict == draws.Failed && b.Verdict == draws.Failed {
		return cmp.Compare(-a.RHat, -b.RHat)
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), slower(a, b))
}

func slower(a, b draws.Row) int {
	return cmp.Compare(min(a.ESSBulk, a.ESSTail), min(b.ESSBulk, b.ESSTail))
}

// worstFirst chooses what to plot: the parameters that mixed worst and then, since
// readers look for them, the scalar ones. Other outputs stand in if no parameter varies.
func (m *mcmcPage) worstFirst() []draws.Row {
	rows := slices.DeleteFunc(slices.Clone(m.rows), func(r draws.Row) bool { return r.Verdict == draws.Constant || math.IsNaN(r.Mean) })
	if isParameter := func(r draws.Row) bool { return r.Role == draws.Parameter }; slices.ContainsFunc(rows, isParameter) {
		rows = slices.DeleteFunc(rows, func(r draws.Row) bool { return !isParameter(r) })
	}
	slices.SortStableFunc(rows, worse)
	most := mostPlotted
	if m.result.Converged {
		most /= 2
	}
	if len(rows) <= most {
		return rows
	}
	scalars := slices.DeleteFunc(rows[most/2:], func(r draws.Row) bool { return r.Name != r.Variable() })
	return rows[:min(most/2+len(scalars), most)]
}

// read returns the draws of each row's variable.
func (m *mcmcPage) read(ctx context.Context, rows []draws.Row) ([][]float64, error) {
	columns := make([]int, len(rows))
	for i, r := range rows {
		columns[i] = m.column[r.Name]
	}
	return m.run.Read(ctx, columns...)
}

// containers returns the rows of each variable that has several elements.
func (m *mcmcPage) containers() (variables [][]draws.Row) {
	for rest := m.rows; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].Variable() == rest[0].Variable() {
			n++
		}
		if n > 1 {
			variables = append(variables, rest[:n])
		}
		rest = rest[n:]
	}
	return variables
}
