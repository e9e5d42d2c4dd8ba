package filter

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/report"
	"github.com/bayesq/bayesq/internal/report/plot"
	"github.com/bayesq/bayesq/pkg/ngram"
)

// Perplexity returns that of all the records that are not blank.
func (r *Result) Perplexity() float64 {
	return ngram.Score{Log10Prob: float64(r.Log10Prob), Tokens: r.Tokens}.Perplexity()
}

// Verdict says in a sentence or two what a run did.
func (r *Result) Verdict() string {
	if !r.Filtered {
		return fmt.Sprintf("Scored %s records, with %s tokens.", report.Count(r.Records), report.Count(r.Tokens))
	}
	verdict := fmt.Sprintf("Kept %s of %s records (%s), with %s of the tokens.", report.Count(r.Kept), report.Count(r.Records),
		report.Percent(float64(r.Kept)/float64(max(r.Records, 1))), report.Percent(float64(r.KeptTokens)/float64(max(r.Tokens, 1))))
	if !math.IsInf(float64(r.Cut), 0) && r.Tokens > 0 {
		verdict += fmt.Sprintf(" The cut is at a %s of %s.", r.measureName(), report.Number(float64(r.Cut)))
	}
	return verdict
}

func (r *Result) measureName() string {
	if r.Features.Against {
		return "difference"
	}
	return "perplexity"
}

func describe(ctx context.Context, p *report.Page, src report.Source) error {
	var r Result
	if _, err := src.Folder.Result(ctx, &r); err != nil || r.Shards == 0 {
		return err
	}
	p.Verdict = r.Verdict()
	s := p.AddSection("Scores", "")
	s.AddFact("files", report.Count(r.Files))
	s.AddFact("records", report.Count(r.Records))
	s.AddFact("blank", report.Count(r.Blank))
	if r.Features.Overlap {
		s.AddFact("overlap the test set", report.Count(r.Overlapping))
	}
	if len(r.Histogram) == 0 {
		return nil
	}
	s.AddFact("unknown tokens", report.Percent(float64(r.OOVs)/float64(r.Tokens)))
	if !r.Features.Perplexity {
		return nil
	}
	s.AddFact("perplexity of all", report.Number(r.Perplexity()))
	help := "Lower is more like the model's text. A bump at the far left is often boilerplate, and one at the right another language or junk."
	if r.Features.Against {
		help = "In log10 for each token. Below 0, the model likes a record better than the general model does."
	}
	s.AddFigure("Records by "+r.measureName(), help, r.histogram())
	if !r.Filtered {
		r.addExamples(p, "Records at random", r.KeptSample.Random)
		return nil
	}
	r.addExamples(p, "Kept, nearest the cut", r.KeptSample.NearCut)
	r.addExamples(p, "Dropped, nearest the cut", r.DroppedSample.NearCut)
	r.addExamples(p, "Kept, at random", r.KeptSample.Random)
	r.addExamples(p, "Dropped, at random", r.DroppedSample.Random)
	return nil
}

func (r *Result) histogram() *plot.Chart {
	value, scale := func(place float64) float64 { return math.Pow(10, place) }, plot.Log
	if r.Features.Against {
		value, scale = func(place float64) float64 { return place }, plot.Linear
	}
	var kept, dropped []plot.Box
	var xs, heights []float64
	for _, index := range slices.Sorted(maps.Keys(r.Histogram)) {
		b, left, right := r.Histogram[index], value(float64(index)/binsPerUnit), value(float64(index+1)/binsPerUnit)
		kept = append(kept, plot.Box{X0: left, X1: right, Y1: float64(b.Kept)})
		dropped = append(dropped, plot.Box{X0: left, X1: right, Y0: float64(b.Kept), Y1: float64(b.Records)})
		xs, heights = append(xs, left, right), append(heights, float64(b.Records))
	}
	cuts := (&choice{Features: r.Features, Limits: r.Limits, Cut: r.Cut}).axis().cuts
	for i, cut := range cuts {
		cuts[i] = value(cut)
	}
	chart := plot.New(scale(r.measureName(), xs, cuts), plot.FromZero("records", heights).Whole())
	chart.Boxes(plot.Pen{Color: plot.Blue}, kept)
	if r.Filtered {
		chart.Boxes(plot.Pen{Color: plot.Orange}, dropped)
		chart.Legend(plot.Blue, "kept")
		chart.Legend(plot.Orange, "dropped")
	}
	for _, cut := range cuts {
		chart.Upright(plot.Pen{Color: plot.Ink}, cut)
	}
	return chart
}

func (r *Result) addExamples(p *report.Page, title string, all examples) {
	if len(all) == 0 {
		return
	}
	s := p.AddSection(title, "")
	for _, e := range all {
		heading := fmt.Sprintf("%s:%d · perplexity %s", e.File, e.Record, report.Number(float64(e.Perplexity)))
		if r.Features.Against {
			heading += " · difference " + report.Number(float64(e.Difference))
		}
		s.AddListing(heading, e.Text)
	}
}
