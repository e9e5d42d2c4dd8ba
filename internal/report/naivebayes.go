package report

import (
	"context"
	"fmt"
	"strings"

	"github.com/bayesq/bayesq/internal/bayes/naive"
	"github.com/bayesq/bayesq/internal/job"
	"github.com/bayesq/bayesq/internal/report/plot"
)

const mostClassPlots = 48

func (p *page) addNaiveBayes(ctx context.Context, src source, spec *job.NaiveBayes) error {
	var r naive.Result
	if _, err := src.folder.Result(ctx, &r); err != nil || len(r.Classes) == 0 {
		return err
	}
	p.Verdict = fmt.Sprintf("Learned %s classes of %s from %s examples.", count(len(r.Classes)), spec.Label, count(r.Examples))

	telling := p.section("Most telling features", "What most sets each class apart from all the others, largest class first. To see how well the model predicts, run bayesq bayes classify on labelled rows that it was not trained on.")
	for _, class := range r.Classes[:min(len(r.Classes), mostClassPlots)] {
		var names []string
		var odds []float64
		for _, clue := range class.Telling {
			names, odds = append(names, naive.ClueName(clue, len(r.Features))), append(odds, clue.LogOdds)
		}
		telling.figure(class.Label, "A longer bar is stronger evidence: 2.3 multiplies the odds of the class by ten.", plot.Ranking("log likelihood ratio", names, odds))
	}

	classes := newGrid("class", "examples", "share", "most telling")
	for _, class := range r.Classes {
		classes.add(false, class.Label, count(class.Examples), percent(float64(class.Examples)/float64(r.Examples)), strings.Join(r.Top(class, 3), ", "))
	}
	p.section("Classes", "A class's share of the examples is its prior probability.").Table = classes

	features := newGrid("feature", "distribution", "different values", "missing")
	for _, f := range r.Features {
		distinct := count(f.Distinct)
		if f.Distinct == 0 {
			distinct = "–"
		}
		features.add(false, f.Name, string(f.Kind), distinct, count(f.Missing))
	}
	p.section("Features", "").Table = features
	return nil
}
