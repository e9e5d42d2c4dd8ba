package cli

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/internal/base/shell"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/kinds"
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
		train, ngramMixCommand(a), ngramScoreCommand(a), ngramFilterCommand(a), ngramPerplexityCommand(a), ngramNextCommand(a),
		ngramGenerateCommand(a), ngramRerankCommand(a), ngramCorrectCommand(a), ngramTopCommand(a), ngramExportCommand())
}

func ngramMixCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "mix MODEL... --dev FILE", Short: "Interpolate models into one", Args: cobra.MinimumNArgs(1),
		Long: "Write one backoff model that interpolates run folders or ARPA files, with the weights that suit the held-out text or with --weights.",
		Example: lines(runNGramExample,
			"bayesq ngram train example/ngram-test.txt -o runs/other",
			"bayesq ngram mix runs/ngram runs/other --weights 0.8,0.2 -o runs/mixed"),
	}
	flags := addKeyFlags(cmd, new(ngram.Spec), keysNamed(ngram.MixKeys[1:]...))
	return a.runsJob(cmd, func(args []string, overrides []spec.Setting) (*spec.Job, error) {
		j, err := kinds.New(ngram.Kind.Name(), slices.Concat([]spec.Setting{{Key: "mix", List: args, From: "MODEL"}}, flags.settings(), overrides)...)
		if err == nil {
			j.Name = "mix" // that of the first model would be its own folder
		}
		return j, err
	})
}

func summarizeNGram(ctx context.Context, p *printer, f *run.Folder) error {
	var s lmfile.Summary
	if _, err := f.Result(ctx, &s); err != nil || s.Order == 0 {
		return err
	}
	columns := []string{"order", "ngrams"}
	if len(s.Discounts) > 0 {
		columns = append(columns, "discounts")
	} else if len(s.OrderWeights()) > 0 {
		columns = append(columns, "weight")
	}
	var rows [][]any
	for i, n := range s.Ngrams {
		row := []any{i + 1, n}
		if len(s.Discounts) > 0 {
			row = append(row, strings.Trim(fmt.Sprintf("%.4f", s.Discounts[i]), "[]"))
		} else if len(s.OrderWeights()) > 0 {
			row = append(row, rounded{s.OrderWeights()[i], "%.4f"})
		}
		rows = append(rows, row)
	}
	if err := p.table(columns, rows); err != nil {
		return err
	}
	if len(s.Models) == 0 {
		p.say("\nTokens: %d. Sentences: %d. Smoothing: %s.", s.Tokens, s.Sentences, s.Smoothing)
	} else {
		p.say("")
	}
	for i, name := range s.Models {
		p.say("Weight of %s: %.4f.", name, s.Weights[i])
	}
	if len(s.Dev) > 0 {
		dev := s.Dev[len(s.Dev)-1]
		p.say("Perplexity of the dev text: %.3f (%.3f without its %d unknown tokens).", dev.Perplexity, dev.PerplexityExcludingOOV, dev.OOVs)
	}
	files := s.WordFiles()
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
