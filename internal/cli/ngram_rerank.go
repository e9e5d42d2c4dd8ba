package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/ngram/corpus"
	"github.com/bayesq/bayesq/internal/ngram/scoring"
	"github.com/bayesq/bayesq/pkg/ngram"
)

func ngramRerankCommand(a *app) *cobra.Command {
	var weight, bonus float64
	var top int
	cmd := modelCommand(a, &cobra.Command{
		Use: "rerank MODEL [FILE]", Short: "Reorder n-best lists", Args: cobra.RangeArgs(1, 2),
		Long: `Sort each list by total = log10_prob + weight × score + word-bonus × tokens.

The input is one of:
  a table (CSV, TSV, JSON Lines or Parquet) with a column text, and perhaps id and score;
  Moses's n-best format, ID ||| TEXT ||| FEATURES ||| SCORE, with or without the features;
  plain lines, which make one list.`,
		Example: lines(runNGramExample,
			`printf '1 ||| the mat sat on the cat . ||| -4.1\n1 ||| the cat sat on the mat . ||| -4.3\n' | bayesq ngram rerank runs/ngram`),
	}, func(ctx context.Context, p *printer, scorer *ngram.Model, files []string) error {
		ctx, release := store.WithPipes(ctx, p.in)
		defer release()
		all, err := scoring.ReadHypotheses(ctx, append(files, corpus.Stdin)[0])
		if err != nil {
			return badinput.Wrap(err)
		}
		var total ngram.Score
		var rows [][]any
		for _, list := range scoring.Rerank(scorer, all, weight, bonus) {
			for i, h := range list {
				total.Add(h.Score)
				if top <= 0 || i < top {
					rows = append(rows, []any{h.List, i + 1, rounded{h.Total, "%.4f"}, rounded{h.Score.Log10Prob, "%.4f"}, h.Given, h.Text})
				}
			}
		}
		p.warnAll(scoring.Warnings("the model", scorer, total))
		return p.table([]string{"id", "rank", "total", "log10_prob", "score", "text"}, rows)
	})
	cmd.Flags().Float64Var(&weight, "weight", 1, "The weight `X` of the given score; a negative one suits costs.")
	cmd.Flags().Float64Var(&bonus, "word-bonus", 0, "Add `X` for each token, to offset the model's liking for short text.")
	cmd.Flags().IntVar(&top, "top", 0, "Print only `N` of each list. (default all)")
	return cmd
}
