package cli

import (
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/internal/job"
	"github.com/bayesq/bayesq/internal/lmfile"
	"github.com/bayesq/bayesq/internal/run"
)

func ngramUI() kindUI {
	return kindUI{kind: "ngram", command: ngramCommand, summarize: summarizeNGram, starter: []string{"ngram.yaml", "ngram-train.txt", "ngram-test.txt"}}
}

func ngramCommand(a *app) *cobra.Command {
	train := a.jobCommand("ngram", &cobra.Command{
		Use:   "train CORPUS...",
		Short: "Train a model on text, or on the counts of earlier runs",
		Example: `  bayesq ngram train corpus.txt --order 5 --arpa
  bayesq ngram train 'crawl/*.jsonl.zst' --tokenizer words --lowercase --split sentences --memory 2G -o runs/crawl
  bayesq ngram train --from runs/corpus --prune 0,1,1 -o runs/pruned`,
	}, func(_ *cobra.Command, args []string) ([]job.Setting, error) {
		if len(args) == 0 {
			return nil, nil
		}
		return []job.Setting{{Key: "corpus", List: args, From: "CORPUS"}}, nil
	})
	return group("ngram", "Train and use n-gram language models", `  bayesq ngram train corpus.txt --order 5
  bayesq ngram perplexity runs/corpus --text test.txt`,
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
		p.next("bayesq ngram top " + shellQuote(f.Location))
	} else {
		p.next("bayesq ngram generate " + shellQuote(f.Location))
	}
	return nil
}
