package bayes

import (
	"context"
	"fmt"
	"strings"

	"github.com/bayesq/bayesq/internal/bayes/naive"
	"github.com/bayesq/bayesq/internal/report"
	"github.com/bayesq/bayesq/internal/report/plot"
)

const mostClassPlots = 48

func describe(ctx context.Context, p *report.Page, src report.Source) error {
	var r naive.Result
	if _, err := src.Folder.Result(ctx, &r); err != nil || len(r.Classes) == 0 {
		return err
	}
	var keys Spec
	if err := src.Folder.ReadJob(ctx, &keys); err != nil {
		return err
	}
	p.Verdict = fmt.Sprintf("Learned %s classes of %s from %s examples.", report.Count(len(r.Classes)), keys.Label, report.Count(r.Examples))

	telling := p.AddSection("Most telling features", "What most sets each class apart from all the others, largest class first. To see how well the model predicts, run bayesq bayes classify on labelled rows that it was not trained on.")
	for _, class := range r.Classes[:min(len(r.Classes), mostClassPlots)] {
		var names []string
		var odds []float64
		for _, clue := range class.Telling {
			names, odds = append(names, naive.ClueName(clue, len(r.Features))), append(odds, clue.LogOdds)
		}
		telling.AddFigure(class.Label, "A longer bar is stronger evidence: 2.3 multiplies the odds of the class by ten.", plot.Ranking("log likelihood ratio", names, odds))
	}

	classes := report.NewGrid("class", "examples", "share", "most telling")
	for _, class := range r.Classes {
		classes.AddRow(false, class.Label, report.Count(class.Examples), report.Percent(float64(class.Examples)/float64(r.Examples)), strings.Join(r.Top(class, 3), ", "))
	}
	p.AddSection("Classes", "A class's share of the examples is its prior probability.").Table = classes

	features := report.NewGrid("feature", "distribution", "different values", "missing")
	for _, f := range r.Features {
		distinct := report.Count(f.Distinct)
		if f.Distinct == 0 {
			distinct = "–"
		}
		features.AddRow(false, f.Name, string(f.Kind), distinct, report.Count(f.Missing))
	}
	p.AddSection("Features", "").Table = features
	return nil
}
