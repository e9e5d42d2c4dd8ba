package cli

import (
	"context"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/internal/base/shell"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/ngram"
	"github.com/bayesq/bayesq/internal/ngram/lmfile"
	"github.com/bayesq/bayesq/internal/spec"
)

// runNGramExample makes the run that examples read.
const runNGramExample = "bayesq init ngram example && bayesq run example/ngram.yaml"

func ngramUI() kindUI {
	return kindUI{kind: "ngram", command: ngramCommand, summarize: summarizeNGram, starter: []string{"ngram.yaml", "ngram-train.txt", "ngram-test.txt"}}
}

func ngramCommand(a *app) *cobra.Command {
	train := a.jobCommand(new(ngram.Spec), &cobra.Command{
		Use:   "train CORPUS...",
		Short: "Train a model on text, or on the counts of earlier runs",
		Example: lines("bayesq init ngram example",
			"bayesq ngram train example/ngram-train.txt --order 4 --arpa -o runs/four",
			"bayesq ngram train 'example/ngram-*.txt' --tokenizer words --lowercase --memory 2G -o runs/words",
			"bayesq ngram train --from runs/four --prune 0,1,1 -o runs/four-pruned"),
	}, func(cmd *cobra.Command, args []string) ([]spec.Setting, error) {
		// To lmplz, -o is the order. Taken as a folder, it would silently give a model of the default order.
		if n, err := strconv.Atoi(cmd.Flag("out").Value.String()); err == nil && !cmd.Flag("order").Changed {
			return nil, fmt.Errorf("-o names the run folder; write --order %d for the order, or -o ./%[1]d for a folder of that name", n)
		}
		if len(args) == 0 {
			return nil, nil
		}
		return []spec.Setting{{Key: "corpus", List: args, From: "CORPUS"}}, nil
	})
	return group("ngram", "Train and use n-gram language models", lines(runNGramExample,
		"bayesq ngram perplexity runs/ngram --text example/ngram-test.txt"),
		train, ngramScoreCommand(a), ngramFilterCommand(a), ngramPerplexityCommand(a), ngramNextCommand(a),
		ngramGenerateCommand(a), ngramRerankCommand(a), ngramCorrectCommand(a), ngramTopCommand(a), ngramExportCommand())
}

func summarizeNGram(ctx context.Context, p *printer, f *run.Folder) error {
	var s lmfile.Summary
	if _, err := f.Result(ctx, &s); err != nil || s.Order == 0 {
		return err
	}
	columns := []string{"order", "ngrams"}
	if len(s.Discounts) > 0 {
		columns = append(columns, "discounts")
	} else if len(s.Weights) > 0 {
		columns = append(columns, "weight")
	}
	var rows [][]any
	for i, n := range s.Ngrams {
		row := []any{i + 1, n}
		if len(s.Discounts) > 0 {
			row = append(row, strings.Trim(fmt.Sprintf("%.4f", s.Discounts[i]), "[]"))
		} else if len(s.Weights) > 0 {
			row = append(row, rounded{s.Weights[i+1], "%.4f"})
		}
		rows = append(rows, row)
	}
	if err := p.table(columns, rows); err != nil {
		return err
	}
	p.say("\nTokens: %d. Sentences: %d. Smoothing: %s.", s.Tokens, s.Sentences, s.Smoothing)
	if len(s.Dev) > 0 {
		dev := s.Dev[len(s.Dev)-1]
		p.say("Perplexity of the dev text: %.3f (%.3f without its %d unknown tokens).", dev.Perplexity, dev.PerplexityExcludingOOV, dev.OOVs)
	}
	files := []string{lmfile.VocabFile}
	for order := 1; order <= s.Order; order++ {
		files = append(files, path.Dir(lmfile.PartFile(order, 0))+"/")
	}
	if f.Has(ctx, lmfile.ARPAFile) {
		files = append(files, lmfile.ARPAFile)
	}
	p.files(f, files...)
	if s.Smoothing == lmfile.CountsOnly {
		p.next("bayesq ngram top " + shell.Quote(f.Location))
	} else {
		p.next("bayesq ngram generate " + shell.Quote(f.Location))
	}
	return nil
}
