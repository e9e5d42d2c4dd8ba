package draws

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/base/jsonfloat"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
	"github.com/bayesq/bayesq/pkg/mcmc"
)

// Landscape returns what a run's search for modes found, or nil if it has had none.
func Landscape(journal *run.Journal) *mcmc.Landscape {
	surveyed, _ := run.Recorded(journal, sampling.Search, sampling.SurveyName)
	glanced, _ := run.Recorded(journal, sampling.Search, sampling.GlanceName)
	return cmp.Or(surveyed.Landscape, glanced.Landscape)
}

// marks says which mode each draw of a set is in.
type marks struct {
	land   *mcmc.Landscape
	source source
	column int
}

const (
	// SettledError is the standard error of a mode's mass at which a run has sampled enough.
	SettledError = 0.01
	// leastJudged is the mass below which too few draws are in a mode for its R-hat to mean anything.
	leastJudged = 0.01
	// mostLocated bounds the parameters that say where a mode lies.
	mostLocated = 100
)

// visited is a mode with the draws in it.
type visited struct {
	mark    int
	draws   []int
	summary mcmc.Summary // of whether a draw is in it
}

// visits returns the modes that have draws, the heaviest first and each with its relabellings, or nil if
// the draws are not marked.
func (s *Set) visits(ctx context.Context) ([]visited, error) {
	if !sampling.Marked(s.marks.land) {
		return nil, nil
	}
	column := s.allocate(1)
	if err := s.marks.source.read(ctx, s.Chains, s.marks.column, column); err != nil {
		return nil, err
	}
	copies := sampling.ListedCopies(s.marks.land)
	byMark, inMode := map[int][]int{}, map[int]int{}
	for i, mark := range column[0] {
		byMark[int(mark)] = append(byMark[int(mark)], i)
		if mark >= 0 {
			inMode[int(mark)/copies]++
		}
	}
	var visits []visited
	var summarizer mcmc.Summarizer
	for _, mark := range slices.Sorted(maps.Keys(byMark)) {
		inside := column[0]
		clear(inside)
		for _, i := range byMark[mark] {
			inside[i] = 1
		}
		visits = append(visits, visited{mark, byMark[mark], summarizer.Summarize(s.ByChain(inside))})
	}
	weight := func(v visited) int {
		if v.mark < 0 {
			return 0
		}
		return inMode[v.mark/copies]
	}
	slices.SortStableFunc(visits, func(a, b visited) int {
		return cmp.Or(cmp.Compare(weight(b), weight(a)), cmp.Compare(a.mark/copies, b.mark/copies), cmp.Compare(len(b.draws), len(a.draws)))
	})
	return visits, nil
}

// Unsettled says why the modes' masses need more draws, or returns "" if they do not.
func (s *Set) Unsettled(ctx context.Context, criteria Criteria) (string, error) {
	visits, err := s.visits(ctx)
	if err != nil || visits == nil {
		return "", err
	}
	if reason, err := s.modesDisagree(ctx, visits, criteria); reason != "" || err != nil {
		return reason, err
	}
	for i, v := range visits {
		if v.summary.MCSE > SettledError {
			return fmt.Sprintf("the mass of mode %d is %.2f ± %.3f", i+1, v.summary.Mean, v.summary.MCSE), nil
		}
	}
	return "", nil
}

// modesDisagree says why the modes' masses fail the convergence check, or returns "". It checks lp__ too, since
// relabelling at random makes chains look alike in every parameter that has a label.
func (s *Set) modesDisagree(ctx context.Context, visits []visited, criteria Criteria) (string, error) {
	for i, v := range visits {
		share := min(v.summary.Mean, 1-v.summary.Mean)
		if share >= leastJudged && (v.summary.RHat > criteria.MaxRHat || v.summary.ESSBulk < criteria.MinESS) {
			return fmt.Sprintf("the mass of mode %d has R-hat %s and ESS %.0f", i+1, FormatRHat(v.summary.RHat), v.summary.ESSBulk), nil
		}
	}
	if visits == nil || len(s.marks.land.Labels) == 0 {
		return "", nil
	}
	logProbs, err := s.Named(ctx, LogProb)
	if err != nil {
		return "", err
	}
	if lp := new(mcmc.Summarizer).Summarize(s.ByChain(logProbs)); lp.RHat > criteria.MaxRHat {
		return fmt.Sprintf("%s has R-hat %s", LogProb, FormatRHat(lp.RHat)), nil
	}
	return "", nil
}

// diagnoseModes adds the modes to a diagnosis, with any failure or warning that they cause.
func (s *Set) diagnoseModes(ctx context.Context, d *Diagnosis, parameters []Row, criteria Criteria) error {
	land := s.marks.land
	if land == nil || len(land.Modes) == 0 {
		return nil
	}
	d.Tempered = land.Tempered
	logProbs, err := s.Named(ctx, LogProb)
	if err != nil {
		return err
	}
	parameters = filter(parameters, func(r Row) bool { return !r.Hidden })
	visits, err := s.visits(ctx)
	if visits == nil {
		// Chains that disagree have shown that there is more to it than one mode.
		if len(d.Failures) == 0 {
			d.Modes = []sampling.Mode{onlyMode(logProbs, parameters)}
		}
		return err
	}
	if d.Modes, err = s.describeModes(ctx, visits, logProbs, parameters); err != nil {
		return err
	}
	reason, err := s.modesDisagree(ctx, visits, criteria)
	if reason != "" {
		d.Failures = append(d.Failures, fmt.Sprintf("The chains do not yet agree on the modes: %s. Raise draws or max_draws.", reason))
	}
	reachedOthers := slices.ContainsFunc(visits, func(v visited) bool { return v.mark < 0 && v.summary.Mean >= leastJudged })
	if land.Incomplete && !reachedOthers {
		d.Failures = append(d.Failures, fmt.Sprintf("The posterior seems to have many more modes than the %d that the draws cover, and tempering did not reach them. "+
			"Use constraints or tighter priors to leave fewer.", len(land.Modes)))
	}
	if i := slices.IndexFunc(visits, func(v visited) bool { return v.summary.MCSE > SettledError }); i >= 0 && reason == "" {
		d.Warnings = append(d.Warnings, fmt.Sprintf("The mass of mode %d is known only to ± %.3f. More draws would narrow that.", i+1, visits[i].summary.MCSE))
	}
	return err
}

func onlyMode(logProbs []float64, parameters []Row) sampling.Mode {
	mode := sampling.Mode{Mass: 1, LogProb: median(logProbs), At: map[string]jsonfloat.Float{}}
	for _, row := range parameters[:min(len(parameters), mostLocated)] {
		mode.At[row.Name] = jsonfloat.Float(row.Quantiles[1])
	}
	return mode
}

// median sorts its values.
func median(values []float64) jsonfloat.Float {
	slices.Sort(values)
	return jsonfloat.Float(mcmc.Quantile(values, 0.5))
}

func (v visited) valuesOf(column []float64) []float64 {
	values := make([]float64, len(v.draws))
	for k, i := range v.draws {
		values[k] = column[i]
	}
	return values
}

func (s *Set) describeModes(ctx context.Context, visits []visited, logProbs []float64, parameters []Row) ([]sampling.Mode, error) {
	land, copies := s.marks.land, sampling.ListedCopies(s.marks.land)
	unlisted := land.Labels.Orders() > float64(copies)
	modes, firstOf := make([]sampling.Mode, len(visits)), map[int]int{}
	for i, v := range visits {
		mode := &modes[i]
		*mode = sampling.Mode{
			Mass: jsonfloat.Float(v.summary.Mean), MCSE: jsonfloat.Float(v.summary.MCSE), LogProb: median(v.valuesOf(logProbs)),
			At: map[string]jsonfloat.Float{}, Unsearched: v.mark < 0,
		}
		if unlisted {
			mode.Labellings = land.Labels.Orders()
			visits[i].draws = []int{slices.MaxFunc(v.draws, func(a, b int) int { return cmp.Compare(logProbs[a], logProbs[b]) })}
		}
		if v.mark >= 0 {
			original := v.mark / copies
			for land.Modes[original].Twin > 0 {
				original = land.Modes[original].Twin - 1
			}
			mode.RelabellingOf, firstOf[original] = firstOf[original], cmp.Or(firstOf[original], i+1)
		}
	}
	var columns []int
	for _, row := range parameters {
		columns = append(columns, row.index)
	}
	const memory = 32 << 20
	err := s.Scan(ctx, columns, memory, func(block []int, values [][]float64) error {
		for j, column := range values {
			for i, v := range visits {
				modes[i].At[s.Columns[block[j]].Name] = median(v.valuesOf(column))
			}
		}
		return nil
	})
	telling := Telling(modes, parameters, len(parameters))
	for _, row := range telling[min(len(telling), mostLocated):] {
		for _, mode := range modes {
			delete(mode.At, row.Name)
		}
	}
	return modes, err
}

// Telling returns up to so many of the rows that the modes locate: first those that best tell them apart,
// by the share of their variance that lies between the modes.
func Telling(modes []sampling.Mode, rows []Row, most int) []Row {
	rows = filter(rows, func(r Row) bool {
		_, located := modes[0].At[r.Name]
		return located
	})
	apart := map[string]float64{}
	for _, row := range rows {
		var mean, squares float64
		for _, mode := range modes {
			z := (float64(mode.At[row.Name]) - row.Mean) / row.SD
			mean, squares = mean+float64(mode.Mass)*z, squares+float64(mode.Mass)*z*z
		}
		// Coarsely, so that rows that tell about as much stay in the model's order. Latent integers come last.
		apart[row.Name] = math.Round(4 * min(squares-mean*mean, 1))
		if row.Int {
			apart[row.Name]--
		}
	}
	slices.SortStableFunc(rows, func(a, b Row) int { return cmp.Compare(apart[b.Name], apart[a.Name]) })
	return rows[:min(len(rows), most)]
}

// ModesHeadline says in a sentence or two what the modes of a result are. It is empty if there is just one.
func ModesHeadline(r sampling.Result) string {
	var count, distinct float64
	for _, mode := range r.Modes {
		count += max(mode.Labellings, 1)
		if mode.RelabellingOf == 0 {
			distinct++
		}
	}
	const useless = " A mean over relabellings is exact and useless: use quantities that need no labels, or keep one labelling with an ordered constraint."
	switch {
	case count < 2:
		return ""
	case distinct == 1:
		return fmt.Sprintf("The %s has %.6g modes, which are only relabellings of one another. The draws cover them all.", r.Distribution(), count) + useless
	case distinct < count:
		return fmt.Sprintf("The %s has %.6g modes: %.0f that differ, and relabellings of those. Tempering gave each its mass.", r.Distribution(), count, distinct) + useless
	}
	return fmt.Sprintf("The %s has %.6g modes, and tempering gave each its mass. A mean may fall between them.", r.Distribution(), count)
}

// ModeRemark says in a few words what sets a mode apart, if anything.
func ModeRemark(mode sampling.Mode) string {
	switch {
	case mode.Unsearched:
		return "outside the modes that the search found"
	case mode.RelabellingOf > 0:
		return fmt.Sprintf("a relabelling of mode %d", mode.RelabellingOf)
	case mode.Labellings > 0:
		return fmt.Sprintf("one of %.6g labellings, with the mass of all", mode.Labellings)
	}
	return ""
}
