package ngram

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/base/shell"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/files/table"
	"github.com/bayesq/bayesq/internal/ngram/lmfile"
	"github.com/bayesq/bayesq/internal/report"
	"github.com/bayesq/bayesq/internal/report/plot"
	"github.com/bayesq/bayesq/pkg/ngram"
)

func describe(ctx context.Context, p *report.Page, src report.Source) error {
	var model lmfile.Summary
	if _, err := src.Folder.Result(ctx, &model); err != nil || model.Order == 0 {
		return err
	}
	var total int64
	for _, n := range model.Ngrams {
		total += n
	}
	p.Verdict = fmt.Sprintf("Trained a model of order %d with %s n-grams, from %s tokens in %s sentences.", model.Order, report.Count(total), report.Count(model.Tokens), report.Count(model.Sentences))

	if len(model.Models) > 0 {
		p.Verdict = fmt.Sprintf("Mixed %d models into one of order %d with %s n-grams.", len(model.Models), model.Order, report.Count(total))
		weights := report.NewGrid("model", "weight")
		for i, name := range model.Models {
			weights.AddRow(false, name, report.Number(model.Weights[i]))
		}
		p.AddSection("Weights", "").Table = weights
	}

	counts := p.AddSection("Counts", "")
	counts.AddFact("vocabulary", report.Count(model.Ngrams[0]))
	counts.AddFact("smoothing", string(model.Smoothing))
	counts.AddFact("tokenizer", model.Tokenizer)
	counts.Table = orderGrid(&model)
	counts.AddFigure("N-grams by order", "Where the bars stop growing, nearly every n-gram is seen once, and a higher order adds little.", plot.Ranking("different n-grams", orderNames(model.Order), report.FloatsOf(model.Ngrams)))
	zipf, err := zipfChart(ctx, src)
	if err != nil {
		return err
	}
	if model.Tokens > 0 { // ARPA files have no counts to mix
		counts.AddFigure("Rank and frequency", "Natural text falls near a straight line (Zipf's law). A bump suggests repeated boilerplate.", zipf)
	}
	if chart := discountChart(&model); chart != nil {
		counts.AddFigure("Discounts", "What is taken from an n-gram seen so many times, for unseen ones. Sparser orders give up more.", chart)
	}

	addDev(p, model.Dev)

	top := p.AddSection("Most frequent n-grams", "")
	top.Table = report.NewGrid("n-gram", "order", "count")
	for i, frequent := range model.Top {
		for _, f := range frequent {
			top.Table.AddRow(false, f.Ngram, report.Count(i+1), report.Count(f.Count))
		}
	}
	if model.Smoothing == lmfile.CountsOnly || src.Result.Status != run.Complete {
		return nil
	}
	return addSamples(ctx, p, src, total)
}

// addDev shows how the held-out text scores when the model may use each order.
func addDev(p *report.Page, evaluations []lmfile.Evaluation) {
	if len(evaluations) == 0 {
		return
	}
	s := p.AddSection("Held-out text", "The job's dev text, scored with the n-grams up to each order. OOV words are those outside the vocabulary.")
	s.Table = report.NewGrid("order", "perplexity", "without OOV words", "OOV rate")
	var orders, all, known []float64
	for _, e := range evaluations {
		orders, all, known = append(orders, float64(e.Order)), append(all, float64(e.Perplexity)), append(known, float64(e.PerplexityExcludingOOV))
		s.Table.AddRow(false, report.Count(e.Order), report.Number(float64(e.Perplexity)), report.Number(float64(e.PerplexityExcludingOOV)), report.Fixed(100*float64(e.OOVs)/float64(e.Tokens), 2)+"%")
	}
	chart := plot.New(plot.Linear("order", orders).Whole(), plot.FromZero("perplexity", all, known))
	addSeries(chart, plot.Blue, "all words", orders, all)
	if !slices.Equal(all, known) { // or it would hide the first
		addSeries(chart, plot.Orange, "without OOV words", orders, known)
	}
	s.AddFigure("Perplexity by order", "Lower is better. Where the line levels off, a higher order only costs space.", chart)
}

// addSamples generates sentences, which takes the model's query index.
func addSamples(ctx context.Context, p *report.Page, src report.Source, ngrams int64) error {
	const sentences, quickNgrams = 8, 100_000
	s, location := p.AddSection("Sample sentences", "Drawn at random from the model."), shell.Quote(src.Folder.Location)
	switch {
	case !src.Folder.IsLocal():
		s.Text = "The model is not on this machine. To see some, run:"
		s.AddListing("", "bayesq ngram generate "+location)
		return nil
	case src.Quick && ngrams > quickNgrams:
		s.Text = "A model of this size must be indexed first, as for any query. To do that and add sentences here, run:"
		s.AddListing("", "bayesq report "+location)
		return nil
	}
	model, err := ngram.Open(ctx, src.Folder.Location)
	if err != nil {
		return err
	}
	defer model.Close()
	random, lines := rand.New(rand.NewPCG(1, 0)), make([]string, sentences)
	for i := range lines {
		lines[i] = model.Generate(random, "", ngram.Sampling{Temperature: 1, MaxTokens: 40})
	}
	s.AddListing("", strings.Join(lines, "\n"))
	return nil
}

func orderNames(order int) (names []string) {
	for n := 1; n <= order; n++ {
		names = append(names, fmt.Sprintf("%d-grams", n))
	}
	return names
}

func orderGrid(model *lmfile.Summary) *report.Grid {
	columns := []string{"order", "n-grams"}
	hasDiscounts := slices.ContainsFunc(model.Discounts, func(d []float64) bool { return len(d) > 0 })
	if hasDiscounts {
		columns = append(columns, "discounts")
	}
	if len(model.OrderWeights()) > 0 {
		columns = append(columns, "weight")
	}
	g := report.NewGrid(columns...)
	for i, n := range model.Ngrams {
		cells := []string{report.Count(i + 1), report.Count(n)}
		if hasDiscounts {
			var discounts []string
			for _, d := range model.Discounts[i] {
				discounts = append(discounts, report.Fixed(d, 3))
			}
			cells = append(cells, strings.Join(discounts, " · "))
		}
		if len(model.OrderWeights()) > 0 {
			cells = append(cells, report.Number(model.OrderWeights()[i]))
		}
		g.AddRow(false, cells...)
	}
	return g
}

// discountChart returns nil unless the smoothing is Kneser-Ney, whose discounts are amounts.
func discountChart(model *lmfile.Summary) *plot.Chart {
	if model.Smoothing != lmfile.KneserNey {
		return nil
	}
	orders := plot.Sequence(1, model.Order)
	chart := plot.New(plot.Linear("order", orders).Whole(), plot.FromZero("discount", model.Discounts...))
	for i, name := range []string{"seen once", "twice", "more"} {
		var discounts []float64
		for _, d := range model.Discounts {
			discounts = append(discounts, d[i])
		}
		addSeries(chart, plot.Series(i), name, orders, discounts)
	}
	return chart
}

func addSeries(chart *plot.Chart, color plot.Color, name string, xs, ys []float64) {
	chart.Line(plot.Pen{Color: color}, xs, ys)
	chart.Points(plot.Pen{Color: color, Width: 6}, xs, ys)
	chart.Legend(color, name)
}

// zipfChart plots the counts of some of the words, which the vocabulary lists largest first.
func zipfChart(ctx context.Context, src report.Source) (*plot.Chart, error) {
	file, err := src.Folder.OpenFile(ctx, lmfile.VocabFile)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	vocab, err := table.OpenParquet(src.Folder.Path(lmfile.VocabFile), file, file.Size())
	if err != nil {
		return nil, err
	}
	var ranks, sampled, counts []float64
	rank, firstRank := 1.0, float64(1-len(lmfile.Reserved)) // of the row group
	for group := range vocab.RowGroups() {
		nextRank := firstRank + float64(vocab.RowGroupLen(group))
		if rank < nextRank {
			if counts, err = table.AppendRowGroup(counts[:0], vocab, group, "count"); err != nil {
				return nil, err
			}
		}
		for ; rank < nextRank; rank = math.Ceil(rank * 1.03) {
			if n := counts[int(rank-firstRank)]; n > 0 {
				ranks, sampled = append(ranks, rank), append(sampled, n)
			}
		}
		firstRank = nextRank
	}
	chart := plot.New(plot.Log("rank of the word", ranks).Whole(), plot.Log("count", sampled).Whole())
	chart.Points(plot.Pen{Width: 3.5}, ranks, sampled)
	return chart, nil
}
