package cli

import (
	"context"
	"io"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/internal/base/badinput"
	ngramjob "github.com/bayesq/bayesq/internal/ngram"
	"github.com/bayesq/bayesq/internal/ngram/lmfile"
	"github.com/bayesq/bayesq/internal/ngram/scoring"
)

func withCounts(location string, source lmfile.Source) (*lmfile.Run, error) {
	if run, ok := source.(*lmfile.Run); ok {
		return run, nil
	}
	return nil, badinput.Errorf("%s is an ARPA file, which holds no counts; give a run folder", location)
}

func ngramTopCommand(a *app) *cobra.Command {
	var order, top int
	cmd := a.printCommand(&cobra.Command{
		Use: "top RUN", Short: "List the most frequent n-grams", Args: cobra.ExactArgs(1),
		Example: lines(runNGramExample,
			"bayesq ngram top runs/ngram --order 2 --top 20"),
	}, func(ctx context.Context, p *printer, args []string) error {
		return scoring.ReadModel(ctx, args[0], func(source lmfile.Source) error {
			run, err := withCounts(args[0], source)
			if err != nil {
				return err
			}
			if order < 0 || order > run.Order || top < 1 {
				return badinput.Errorf("--order must be from 1 to %d, the order of the model, and --top at least 1", run.Order)
			}
			var rows [][]any
			for n := 1; n <= run.Order; n++ {
				if order != 0 && n != order {
					continue
				}
				grams, err := run.MostFrequent(n, top)
				if err != nil {
					return err
				}
				for _, g := range grams {
					rows = append(rows, []any{n, g.Ngram, g.Count})
				}
			}
			return p.table([]string{"order", "ngram", "count"}, rows)
		})
	})
	cmd.Flags().IntVar(&order, "order", 0, "List only n-grams of length `N`. (default each length)")
	cmd.Flags().IntVar(&top, "top", 10, "List `N` of each length.")
	return cmd
}

func ngramExportCommand() *cobra.Command {
	var as, out string
	cmd := &cobra.Command{
		Use: "export MODEL [FILE]", Short: "Write a model as ARPA, as counts, or as a word list", Args: cobra.RangeArgs(1, 2),
		Long: "Write to FILE, or to standard output. A name that ends in .gz, .zst or .xz is compressed.",
		Example: lines(runNGramExample,
			"bayesq ngram export runs/ngram model.arpa.gz",
			"bayesq ngram export runs/ngram counts.tsv --as counts",
			"bayesq ngram export runs/ngram --as words > unigrams.txt"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 2 {
				out = args[1]
			}
			return scoring.ReadModel(cmd.Context(), args[0], func(source lmfile.Source) error {
				write, err := exporter(cmd.Context(), as, args[0], source)
				if err != nil {
					return err
				}
				if out == "" || out == "-" {
					return write(cmd.OutOrStdout())
				}
				return ngramjob.Export(cmd.Context(), out, as, args[0], write)
			})
		},
	}
	cmd.Flags().StringVar(&as, "as", "arpa", "The `FORM`: arpa; counts (an n-gram, a tab and its count); or words (one to a line, without <s>, </s> and <unk>).")
	cmd.Flags().StringVarP(&out, "out", "o", "", "The same as the argument `FILE`.")
	return cmd
}

func exporter(ctx context.Context, as, location string, source lmfile.Source) (func(io.Writer) error, error) {
	threads := runtime.GOMAXPROCS(0)
	switch as {
	case "arpa":
		return func(w io.Writer) error { return lmfile.WriteARPA(ctx, w, source, threads) }, nil
	case "counts":
		run, err := withCounts(location, source)
		return func(w io.Writer) error { return lmfile.WriteCounts(ctx, w, run, threads) }, err
	case "words":
		return func(w io.Writer) error { return lmfile.WriteWords(w, source) }, nil
	}
	return nil, badinput.Errorf("--as must be arpa, counts or words, got %q", as)
}
