package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/ngram/corpus"
	"github.com/bayesq/bayesq/internal/ngram/filter"
	"github.com/bayesq/bayesq/internal/ngram/scoring"
	"github.com/bayesq/bayesq/pkg/ngram"
)

func ngramScoreCommand(a *app) *cobra.Command {
	var byWord bool
	cmd := a.filterCommand(&cobra.Command{
		Use: "score MODEL [FILE...]", Short: "Score each line or record",
		Long: "Print the score of each line or record. With -o RUN, run as a job that writes RUN/scores and a report,\n" +
			"which `filter -o RUN` can then use without scoring again.",
		Example: lines(runNGramExample,
			"bayesq ngram score runs/ngram example/ngram-test.txt",
			"echo 'the cat sat' | bayesq ngram score runs/ngram/model.arpa --words",
			"bayesq ngram score runs/ngram example/ngram-test.txt -o runs/scored"),
	}, keysNamed("tokenizer", "ccnet", "text_field", "id_field", "encoding", "skip_invalid"), func(ctx context.Context, q query) error {
		if byWord {
			return scoreWords(ctx, q)
		}
		return scoreRecords(ctx, q)
	})
	cmd.Flags().BoolVar(&byWord, "words", false, "Print a row for each token.")
	cmd.MarkFlagsMutuallyExclusive("words", "out")
	return cmd
}

func scoreRecords(ctx context.Context, q query) error {
	out := q.rows("line", "log10_prob", "perplexity", "tokens", "oovs")
	_, err := q.stream(ctx, func(has filter.Features, from scoring.File, batch []filter.Rated) error {
		for i := range batch {
			var perplexity any
			r := &batch[i]
			if has.Perplexity {
				perplexity = rounded{r.Result.Perplexity(), "%.2f"}
			}
			if err := out.row(from, q.cells(r, r.Line, rounded{r.Result.Log10Prob, "%.4f"}, perplexity, r.Result.Tokens, r.Result.OOVs)...); err != nil {
				return err
			}
		}
		return out.flush(from)
	})
	if err != nil {
		return err
	}
	return out.close()
}

func scoreWords(ctx context.Context, q query) error {
	scorer, err := (&tokenizerFlags{*q.spec}).open(ctx, q.p, q.spec.Model)
	if err != nil {
		return err
	}
	defer scorer.Close()
	out := q.p.recordRows("line", "word", "log10_prob", "order", "oov")
	err = scoring.Map(ctx, q.text, corpus.Each(func(text []byte) (words []ngram.WordScore) {
		scorer.ScoreWords(text, func(w ngram.WordScore) { words = append(words, w) })
		return words
	}), func(from scoring.File, batch []corpus.Mapped[[]ngram.WordScore]) error {
		for _, r := range batch {
			for _, w := range r.Result {
				if err := out.row(from, r.Line, w.Word, rounded{w.Log10Prob, "%.4f"}, w.Order, w.OOV); err != nil {
					return err
				}
			}
		}
		return out.flush(from)
	})
	if err != nil {
		return err
	}
	return out.close()
}

func ngramPerplexityCommand(a *app) *cobra.Command {
	var in textInput
	var files []string
	var blankLines bool
	var tokenizer tokenizerFlags
	cmd := a.printCommand(&cobra.Command{
		Use: "perplexity MODEL... --text FILE", Short: "Compare models by their perplexity on a text", Args: cobra.MinimumNArgs(1),
		Example: lines(runNGramExample,
			"bayesq ngram train --from runs/ngram --prune 0,1,1 -o runs/pruned",
			"bayesq ngram perplexity runs/ngram runs/pruned --text example/ngram-test.txt"),
	}, func(ctx context.Context, p *printer, names []string) error {
		var models []scoring.Scorer
		for _, name := range names {
			model, err := tokenizer.open(ctx, p, name)
			if err != nil && len(files) == 0 && len(models) > 0 {
				return fmt.Errorf("%w. If it is the text to score, put --text before it", err)
			} else if err != nil {
				return err
			}
			defer model.Close()
			models = append(models, model)
			if err := scoring.NeedProbabilities(name, model); err != nil {
				return err
			}
		}
		totals, err := scoring.Totals(ctx, in.text(p, files), models, blankLines)
		if err != nil {
			return err
		}
		return printPerplexities(p, names, models, totals)
	})
	tokenizer.addFlags(cmd)
	cmd.Flags().StringArrayVar(&files, "text", nil, "The text: a `FILE`, in any form of a corpus. (default standard input)")
	cmd.Flags().BoolVar(&blankLines, "blank-lines", false, "Count blank lines as empty sentences, as KenLM does. (default as each model was trained)")
	return in.addFlags(cmd)
}

func printPerplexities(p *printer, names []string, models []scoring.Scorer, totals []ngram.Score) error {
	var rows [][]any
	comparable := true
	for i, total := range totals {
		if total.Tokens == 0 {
			return badinput.Errorf("the text is empty, so it has no perplexity")
		}
		rows = append(rows, []any{names[i], rounded{total.Perplexity(), "%.3f"}, rounded{total.PerplexityExcludingOOV(), "%.3f"}, total.Tokens, total.OOVs})
		comparable = comparable && total.Tokens == totals[0].Tokens && total.OOVs == totals[0].OOVs
		p.warnAll(scoring.Warnings(names[i], models[i], total))
	}
	if !comparable {
		p.warn("the models differ in vocabulary or tokenizer, so their perplexities are not comparable; train them with one vocab")
	}
	return p.table([]string{"model", "perplexity", "perplexity_excluding_oov", "tokens", "oovs"}, rows)
}
