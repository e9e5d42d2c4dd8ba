package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/internal/base/shell"
	"github.com/bayesq/bayesq/internal/bayes"
	"github.com/bayesq/bayesq/internal/bayes/naive"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/spec"
)

func naiveBayesUI() kindUI {
	return kindUI{kind: "naive-bayes", command: bayesCommand, summarize: summarizeNaiveBayes, starter: []string{"spam.yaml", "messages.csv"}}
}

func bayesCommand(a *app) *cobra.Command {
	return group("bayes", "Exact Bayes: updates, conjugate models, probability tables and naive Bayes",
		"bayesq bayes conjugate beta-binomial --successes 67 --trials 100",
		bayesUpdateCommand(a), bayesConjugateCommand(a), bayesTableCommand(a), bayesTrainCommand(a), bayesClassifyCommand(a))
}

func bayesTrainCommand(a *app) *cobra.Command {
	return a.jobCommand(new(bayes.Spec), &cobra.Command{
		Use:   "train TABLE --label COLUMN",
		Short: "Train a naive Bayes classifier on a labelled table",
		Example: lines("bayesq init naive-bayes example",
			"bayesq bayes train example/messages.csv --label label --text message --tokenizer words --lowercase"),
		Args: cobra.ExactArgs(1),
	}, func(_ *cobra.Command, args []string) ([]spec.Setting, error) {
		return []spec.Setting{{Key: "data", Value: args[0], From: "TABLE"}}, nil
	})
}

func summarizeNaiveBayes(ctx context.Context, p *printer, f *run.Folder) error {
	var r naive.Result
	if _, err := f.Result(ctx, &r); err != nil || len(r.Classes) == 0 {
		return err
	}
	var rows [][]any
	for _, class := range r.Classes {
		rows = append(rows, []any{class.Label, class.Examples, probability(float64(class.Examples) / float64(r.Examples)), strings.Join(r.Top(class, 5), ", ")})
	}
	if err := p.table([]string{"label", "examples", "prior", "most_telling"}, rows); err != nil {
		return err
	}
	var features []string
	for _, feature := range r.Features {
		features = append(features, feature.Name+" ("+string(feature.Kind)+")")
	}
	const mostListed = 20
	if len(features) > mostListed {
		features = append(features[:mostListed], "and more")
	}
	p.say("\nLearned %d classes from %d examples, using %s.", len(r.Classes), r.Examples, strings.Join(features, ", "))
	p.files(f, naive.ModelFile)
	p.next("bayesq bayes classify " + shell.Quote(f.Location) + " TABLE --explain 3")
	return nil
}

// probability is a cell with four decimals, or with an exponent if those would hide it.
func probability(x float64) rounded {
	if x > 0 && x < 5e-4 {
		return rounded{x, "%.2e"}
	}
	return rounded{x, "%.4f"}
}
