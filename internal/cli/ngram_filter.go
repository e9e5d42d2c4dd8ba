package cli

import (
	"bytes"
	"context"
	"math"

	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/ngram/corpus"
	"github.com/bayesq/bayesq/pkg/ngram"
)

// A textFilter prints the records whose perplexity is in a range.
type textFilter struct {
	p               *printer
	lowest, highest float64
	rows            *recordRows // under --format json or csv

	total      ngram.Score
	kept, seen int
	first      corpus.Input // whose header was printed, if it has one
	text       []byte
}

func ngramFilterCommand(a *app) *cobra.Command {
	in := textInput{Format: corpus.Format{WholeRows: true}}
	var f textFilter
	cmd := modelCommand(a, &cobra.Command{
		Use: "filter MODEL [FILE...] --max-perplexity X", Short: "Keep the lines or records that a model finds likely", Args: cobra.MinimumNArgs(1),
		Long: `Print the lines or records that pass, unchanged. Those without a word never pass.
Rows of CSV and TSV come under their header, and rows of Parquet as JSON Lines.
With --format json or csv, print a row for each, with its line, its perplexity and, if there are several, its file.`,
		Example: lines(runNGramExample,
			"bayesq ngram filter runs/ngram example/ngram-test.txt --max-perplexity 6 > likely.txt"),
	}, func(ctx context.Context, p *printer, model *ngram.Model, files []string) error {
		if !model.Normalized() {
			return refusePerplexity("the model")
		}
		if !(f.lowest <= f.highest) {
			return badinput.Errorf("nothing has a perplexity from %g to %g; --min-perplexity must not be above --max-perplexity", f.lowest, f.highest)
		}
		f.p, f.rows = p, p.recordRows("line", "perplexity", "text", "record")
		err := mapText(ctx, p, &in, files, model.ScoreAll, f.print)
		if err == nil && !p.isTable() {
			err = f.rows.close()
		}
		if err == nil {
			warnOfScores(p, "the model", model, f.total)
			p.note("Kept %d of %d.", f.kept, f.seen)
		}
		return err
	})
	cmd.Flags().Float64Var(&f.highest, "max-perplexity", math.Inf(1), "Keep what has a perplexity of at most `X`.")
	cmd.Flags().Float64Var(&f.lowest, "min-perplexity", 0, "Keep what has a perplexity of at least `X`; boilerplate has a very low one.")
	cmd.MarkFlagsOneRequired("max-perplexity", "min-perplexity")
	return in.addFlags(cmd)
}

func (f *textFilter) passes(r corpus.Mapped[ngram.Score]) bool {
	// To a verbatim model, a no-break space is a word.
	blank := r.Result.Words == 0 || len(bytes.TrimSpace(r.Text)) == 0
	perplexity := r.Result.Perplexity()
	return !blank && f.lowest <= perplexity && perplexity <= f.highest
}

func (f *textFilter) print(from textFile, batch []corpus.Mapped[ngram.Score]) error {
	passed := batch[:0]
	for _, r := range batch {
		f.total.Add(r.Result)
		if f.passes(r) {
			passed = append(passed, r)
		}
	}
	f.kept, f.seen = f.kept+len(passed), f.seen+len(batch)
	if !f.p.isTable() {
		return f.printRows(from, passed)
	}
	f.text = f.text[:0]
	if len(batch) > 0 || from.Header != nil {
		if err := f.addHeader(from); err != nil {
			return err
		}
	}
	for _, r := range passed {
		f.addLine(r.Raw)
	}
	_, err := f.p.out.Write(f.text)
	return err
}

func (f *textFilter) addLine(raw []byte) {
	f.text = append(append(f.text, bytes.TrimSuffix(raw, []byte{'\n'})...), '\n')
}

// addHeader starts the output with the first file's header, which must then be that of every file.
func (f *textFilter) addHeader(from textFile) error {
	if f.first.Name == "" {
		f.first = from.Input
		if from.Header != nil {
			f.addLine(from.Header)
		}
	}
	if !bytes.Equal(bytes.TrimSpace(from.Header), bytes.TrimSpace(f.first.Header)) {
		return badinput.Errorf("%s and %s do not have the same header, so their rows cannot make one table; filter them apart, or with --format json", f.first.Name, from.Name)
	}
	return nil
}

func (f *textFilter) printRows(from textFile, passed []corpus.Mapped[ngram.Score]) error {
	trim := func(line []byte) string { return string(bytes.TrimRight(line, "\r\n")) }
	for _, r := range passed {
		if err := f.rows.row(from, r.Line, r.Result.Perplexity(), trim(r.Text), trim(r.Raw)); err != nil {
			return err
		}
	}
	return f.rows.flush(from)
}
