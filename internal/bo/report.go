package bo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/bo/study"
	"github.com/bayesq/bayesq/internal/bo/trial"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/report"
	"github.com/bayesq/bayesq/internal/spec/keys"
	"github.com/bayesq/bayesq/pkg/bo"
)

const (
	mostFailures     = 20
	logTailBytes     = 1500
	mostTrialCells   = 100_000
	mostParamColumns = 30
)

func describe(ctx context.Context, p *report.Page, src report.Source) error {
	s, err := study.Read(ctx, src.Folder)
	if err != nil {
		return err
	}
	if err := hideEnv(p, s.Spec, src.Folder); err != nil {
		return err
	}
	byState := make(map[trial.State][]study.Trial)
	var failed []study.Trial
	for _, t := range s.Trials {
		byState[t.State] = append(byState[t.State], t)
		if t.State.IsFailure() {
			failed = append(failed, t)
		}
	}
	complete, stopped, chosen := byState[trial.Complete], byState[trial.Stopped], s.Front()
	count := report.Count(len(complete) + len(stopped) + len(failed))
	switch {
	case len(complete) == 0:
		p.Verdict, p.Tone = "No trial has given a value.", report.Bad
	case len(chosen) == 0:
		p.Verdict, p.Tone = fmt.Sprintf("None of %s trials meets the constraints.", count), report.Bad
	case s.HasFront():
		p.Verdict = fmt.Sprintf("Of %s trials, the Pareto front has %s.", count, report.Count(len(chosen)))
		addFront(p, s, chosen, complete)
	default:
		chosen = chosen[:1]
		p.Verdict = fmt.Sprintf("The best of %s trials is number %d, with the value %.6g.", count, chosen[0].Number, chosen[0].Value)
		if err := addBest(ctx, p, src.Folder, s, chosen[0]); err != nil {
			return err
		}
	}
	if len(stopped) > 0 {
		p.Notes = append(p.Notes, fmt.Sprintf("Trials that were stopped early: %s.", report.Count(len(stopped))))
	}
	if s.HasCurves() {
		addCurves(p, s, chosen)
	}
	if len(s.Spec.Constraints) > 0 && len(complete) > 0 {
		addConstraints(p, s, complete)
	}
	if len(chosen) > 0 {
		for m := range s.Spec.ObjectiveNames() {
			newSearchPlots(s, m, complete, chosen).addTo(p, failed)
		}
	}
	if len(s.Trials) > 0 {
		p.AddSection("Trials", "").Table = trialGrid(s, s.Trials)
	}
	if len(failed) == 0 {
		return nil
	}
	if p.Tone == report.Good {
		p.Tone = report.Caution
	}
	p.Notes = append(p.Notes, fmt.Sprintf("Trials that failed or timed out: %s.", report.Count(len(failed))))
	return addFailures(ctx, p, src.Folder, s, failed)
}

// hideEnv takes the values of env out of the page of a run whose job.yaml, from an early release, still has them.
func hideEnv(p *report.Page, spec *study.Spec, folder *run.Folder) error {
	if len(spec.Secrets) == 0 {
		return nil
	}
	text, err := keys.Empty().Encode(spec.Kind(), spec, folder.Location)
	p.Job, p.Error = string(text), study.MaskOf(spec.Secrets).Apply(p.Error)
	return err
}

func addBest(ctx context.Context, p *report.Page, folder *run.Folder, s *study.Study, best study.Trial) error {
	section := p.AddSection("Best settings", "")
	for j, param := range s.Space {
		if bo.IsActive(best.Point[j]) {
			section.AddFact(param.Name, param.Format(best.Point[j]))
		}
	}
	if command := s.ShellCommand(best); command != "" {
		section.AddListing("", command)
	}
	var result study.Result
	if _, err := folder.Result(ctx, &result); err != nil {
		return err
	}
	for _, bound := range result.OnBound {
		p.Notes = append(p.Notes, bound.Advice())
	}
	if pick := result.Recommended; pick != nil && pick.Trial != best.Number && len(pick.Interval) == 2 {
		section.Text = fmt.Sprintf("If values are noisy, the best may have been luck. The model then favours trial %d, which it puts between %s and %s.",
			pick.Trial, report.Number(float64(pick.Interval[0])), report.Number(float64(pick.Interval[1])))
	}
	return nil
}

func trialGrid(s *study.Study, trials []study.Trial) *report.Grid {
	params := s.Space[:min(len(s.Space), mostParamColumns, max(1, mostTrialCells/len(trials)))]
	objectives := s.Spec.ObjectiveNames()
	bounded := s.Spec.Needs()[len(objectives)-1:]
	columns := slices.Concat([]string{"trial", "state"}, objectives, bounded)
	for _, param := range params {
		columns = append(columns, param.Name)
	}
	g := report.NewGrid(append(columns, "seconds")...)
	for _, t := range trials {
		cells := []string{fmt.Sprint(t.Number), string(t.State)}
		if t.State == trial.Complete && !s.IsFeasible(t) {
			cells[1] = "not feasible"
		}
		numbers := s.Objectives(t)
		for _, name := range bounded {
			numbers = append(numbers, trial.Number(t.Metrics[name]))
		}
		for _, v := range numbers {
			cells = append(cells, strings.Replace(fmt.Sprintf("%.6g", v), "NaN", "–", 1))
		}
		for j, param := range params {
			cells = append(cells, cmp.Or(param.Format(t.Point[j]), "–"))
		}
		seconds := math.NaN()
		if !t.Finished.IsZero() && !t.Started.IsZero() {
			seconds = t.Finished.Sub(t.Started).Seconds()
		}
		g.AddRow(t.State.IsFailure(), append(cells, report.Number(seconds))...)
	}
	return g
}

func addFailures(ctx context.Context, p *report.Page, folder *run.Folder, s *study.Study, failed []study.Trial) error {
	section := p.AddSection("Failures", "Each with the end of its output. For all of it, run bayesq bo logs.")
	if len(failed) > mostFailures {
		section.Text += fmt.Sprintf(" These are the last %d.", mostFailures)
	}
	for _, t := range slices.Backward(failed[max(0, len(failed)-mostFailures):]) {
		tail, err := logTail(ctx, folder, study.LogName(t.Number), study.MaskOf(s.Spec.Secrets))
		if err != nil {
			return err
		}
		reason, _, _ := strings.Cut(cmp.Or(t.Error, string(t.State)), "\n")
		section.AddListing(fmt.Sprintf("Trial %d: %s", t.Number, s.Describe(t.Point)), strings.TrimSpace(reason+"\n\n"+tail))
	}
	return nil
}

func logTail(ctx context.Context, folder *run.Folder, name string, mask *trial.Mask) (string, error) {
	file, err := folder.OpenFile(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	defer file.Close()
	// More is read than shown, so that the cut cannot split a secret.
	start := max(0, file.Size()-8*logTailBytes)
	end, err := io.ReadAll(io.NewSectionReader(file, start, file.Size()-start))
	tail := mask.Apply(string(end))
	if len(tail) > logTailBytes {
		tail = "…" + tail[len(tail)-logTailBytes:]
	}
	return strings.ToValidUTF8(tail, "\uFFFD"), err
}
