package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/ngram/corpus"
	"github.com/bayesq/bayesq/pkg/ngram"
)

func refusePerplexity(name string) error {
	return badinput.Errorf("%s uses stupid-backoff, whose scores are not probabilities and have no perplexity; use ngram score, or smooth its counts anew with ngram train --from", name)
}

// warnOfScores gives the model's caveats, and notices text that was prepared otherwise than the training text.
func warnOfScores(p *printer, name string, model *ngram.Model, total ngram.Score) {
	for _, caveat := range model.Caveats(total) {
		p.warn("%s: %s", name, caveat)
	}
	const suspectShare, fewest = 0.15, 5
	if share := float64(total.OOVs) / float64(total.Tokens); share > suspectShare && total.OOVs >= fewest {
		t := model.Tokenizer()
		p.warn("%.0f%% of the tokens are unknown to %s (OOVs): the text may be from another domain, or need another tokenizer than the model's (tokenizer: %s, lowercase: %t)",
			100*share, name, t.Kind, t.Lowercase)
	}
}

func ngramScoreCommand(a *app) *cobra.Command {
	var in textInput
	var byWord bool
	cmd := modelCommand(a, &cobra.Command{
		Use: "score MODEL [FILE...]", Short: "Score each line or record", Args: cobra.MinimumNArgs(1),
		Example: lines(runNGramExample,
			"bayesq ngram score runs/ngram example/ngram-test.txt",
			"echo 'the cat sat' | bayesq ngram score runs/ngram/model.arpa --words"),
	}, func(ctx context.Context, p *printer, model *ngram.Model, files []string) error {
		if byWord {
			return scoreWords(ctx, p, model, &in, files)
		}
		return scoreLines(ctx, p, model, &in, files)
	})
	cmd.Flags().BoolVar(&byWord, "words", false, "Print a row for each token.")
	return in.addFlags(cmd)
}

func scoreLines(ctx context.Context, p *printer, model *ngram.Model, in *textInput, files []string) error {
	var total ngram.Score
	out := p.recordRows("line", "log10_prob", "perplexity", "tokens", "oovs")
	err := mapText(ctx, p, in, files, model.ScoreAll, func(from textFile, batch []corpus.Mapped[ngram.Score]) error {
		for _, r := range batch {
			var perplexity any
			total.Add(r.Result)
			if model.Normalized() {
				perplexity = rounded{r.Result.Perplexity(), "%.2f"}
			}
			if err := out.row(from, r.Line, rounded{r.Result.Log10Prob, "%.4f"}, perplexity, r.Result.Tokens, r.Result.OOVs); err != nil {
				return err
			}
		}
		return out.flush(from)
	})
	if err != nil {
		return err
	}
	defer warnOfScores(p, "the model", model, total)
	return out.close()
}

func scoreWords(ctx context.Context, p *printer, model *ngram.Model, in *textInput, files []string) error {
	out := p.recordRows("line", "word", "log10_prob", "order", "oov")
	err := mapText(ctx, p, in, files, corpus.Each(func(text []byte) (words []ngram.WordScore) {
		model.ScoreWords(text, func(w ngram.WordScore) { words = append(words, w) })
		return words
	}), func(from textFile, batch []corpus.Mapped[[]ngram.WordScore]) error {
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
	cmd := a.printCommand(&cobra.Command{
		Use: "perplexity MODEL... --text FILE", Short: "Compare models by their perplexity on a text", Args: cobra.MinimumNArgs(1),
		Example: lines(runNGramExample,
			"bayesq ngram train --from runs/ngram --prune 0,1,1 -o runs/pruned",
			"bayesq ngram perplexity runs/ngram runs/pruned --text example/ngram-test.txt"),
	}, func(ctx context.Context, p *printer, names []string) error {
		var models []*ngram.Model
		for _, name := range names {
			model, err := openModel(ctx, p, name)
			if err != nil && len(files) == 0 && len(models) > 0 {
				return fmt.Errorf("%w. If it is the text to score, put --text before it", err)
			} else if err != nil {
				return err
			}
			defer model.Close()
			models = append(models, model)
			if !model.Normalized() {
				return refusePerplexity(name)
			}
		}
		totals, err := scoreText(ctx, p, models, &in, files, blankLines)
		if err != nil {
			return err
		}
		return printPerplexities(p, names, models, totals)
	})
	cmd.Flags().StringArrayVar(&files, "text", nil, "The text: a `FILE`, in any form of a corpus. (default standard input)")
	cmd.Flags().BoolVar(&blankLines, "blank-lines", false, "Count blank lines as empty sentences, as KenLM does. (default as each model was trained)")
	return in.addFlags(cmd)
}

// scoreText reads the text once, for all the models.
func scoreText(ctx context.Context, p *printer, models []*ngram.Model, in *textInput, files []string, blankLines bool) ([]ngram.Score, error) {
	totals := make([]ngram.Score, len(models))
	return totals, mapText(ctx, p, in, files, func(texts [][]byte) [][]ngram.Score {
		scores := make([][]ngram.Score, len(texts))
		for _, model := range models {
			for i, score := range model.ScoreAll(texts) {
				if score.Words == 0 && !blankLines && !model.CountsBlankLines() {
					score = ngram.Score{}
				}
				scores[i] = append(scores[i], score)
			}
		}
		return scores
	}, func(_ textFile, batch []corpus.Mapped[[]ngram.Score]) error {
		for _, r := range batch {
			for i, score := range r.Result {
				totals[i].Add(score)
			}
		}
		return nil
	})
}

func printPerplexities(p *printer, names []string, models []*ngram.Model, totals []ngram.Score) error {
	var rows [][]any
	comparable := true
	for i, total := range totals {
		if total.Tokens == 0 {
			return badinput.Errorf("the text is empty, so it has no perplexity")
		}
		rows = append(rows, []any{names[i], rounded{total.Perplexity(), "%.3f"}, rounded{total.PerplexityExcludingOOV(), "%.3f"}, total.Tokens, total.OOVs})
		comparable = comparable && total.Tokens == totals[0].Tokens && total.OOVs == totals[0].OOVs
		warnOfScores(p, names[i], models[i], total)
	}
	if !comparable {
		p.warn("the models differ in vocabulary or tokenizer, so their perplexities are not comparable; train them with one vocab")
	}
	return p.table([]string{"model", "perplexity", "perplexity_excluding_oov", "tokens", "oovs"}, rows)
}
