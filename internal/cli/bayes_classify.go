package cli

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/jsonfloat"
	bayesjob "github.com/bayesq/bayesq/internal/bayes"
	"github.com/bayesq/bayesq/internal/bayes/naive"
	"github.com/bayesq/bayesq/pkg/bayes"
)

// mostClassColumns is how many classes fit across a terminal.
const mostClassColumns = 6

type classifyOptions struct {
	explain  int
	evaluate bool
}

func bayesClassifyCommand(a *app) *cobra.Command {
	var o classifyOptions
	cmd := a.printCommand(&cobra.Command{
		Use:   "classify RUN [TABLE]",
		Short: "Give each row's class probabilities, and the accuracy if the rows have labels",
		Long: "Give each row's class probabilities, and the accuracy if the rows have labels.\n\n" +
			"Without TABLE, rows come from standard input. For a model of one text column,\nthat may be plain text, with an example on each line.",
		Example: lines("bayesq init naive-bayes example && bayesq run example/spam.yaml",
			"bayesq bayes classify runs/spam example/messages.csv",
			"echo 'win a free prize' | bayesq bayes classify runs/spam --explain 3"),
		Args: cobra.RangeArgs(1, 2),
	}, func(ctx context.Context, p *printer, args []string) error { return classify(ctx, p, args, o) })
	cmd.Flags().IntVar(&o.explain, "explain", 0, "Show the `N` features that weighed most in each row.")
	cmd.Flags().BoolVar(&o.evaluate, "evaluate", false, "Print only the accuracy, log loss and confusion matrix.")
	return cmd
}

func classify(ctx context.Context, p *printer, args []string, o classifyOptions) error {
	model, err := bayesjob.OpenModel(ctx, args[0])
	if err != nil {
		return err
	}
	batches := model.Schema.ReadStream("standard input", p.in)
	if len(args) == 2 && args[1] != "-" {
		batches = model.Schema.ReadFile(ctx, args[1])
	}
	rows := newPredictionRows(p, model, o.explain > 0)
	visit := rows.add
	if o.evaluate {
		visit = nil
	}
	evaluation, err := model.Classify(ctx, batches, o.explain, visit)
	switch {
	case err != nil:
	case !o.evaluate:
		err = rows.close()
	case evaluation.Labelled == 0:
		err = badinput.Errorf("--evaluate needs labels in a column %q", model.Schema.Label)
	}
	if err != nil {
		return err
	}
	return printEvaluation(p, evaluation, o.evaluate)
}

// predictionRows prints predictions as they are made.
type predictionRows struct {
	*rowWriter
	model     *naive.Model
	asJSON    bool
	explain   bool
	classes   []int // those that have a column, sorted by label
	predicted int
}

func newPredictionRows(p *printer, model *naive.Model, explain bool) *predictionRows {
	r := &predictionRows{model: model, asJSON: p.isJSON(), explain: explain}
	columns := []string{"label", "probabilities"}
	labels := model.Counts.Labels()
	if !r.asJSON {
		columns = []string{"row", "label", "probability"}
		if len(labels) <= mostClassColumns || p.format == formatCSV {
			for _, label := range slices.Sorted(slices.Values(labels)) {
				columns, r.classes = append(columns, "P("+label+")"), append(r.classes, slices.Index(labels, label))
			}
		}
	}
	if explain {
		columns = append(columns, "features")
	}
	r.rowWriter = p.stream(columns...)
	return r
}

func (r *predictionRows) add(prediction bayes.Prediction, clues []bayes.Clue) error {
	labels, probabilities := r.model.Counts.Labels(), make([]float64, len(prediction.LogProbs))
	for class, logProb := range prediction.LogProbs {
		probabilities[class] = math.Exp(logProb)
	}
	r.predicted++
	var cells []any
	if r.asJSON {
		cells = []any{labels[prediction.Class], byName(labels, probabilities)}
	} else {
		cells = []any{r.predicted, labels[prediction.Class], probability(probabilities[prediction.Class])}
		for _, class := range r.classes {
			cells = append(cells, probability(probabilities[class]))
		}
	}
	if r.explain {
		cells = append(cells, r.cluesCell(clues))
	}
	return r.row(cells...)
}

func (r *predictionRows) cluesCell(clues []bayes.Clue) any {
	if r.asJSON {
		return append([]bayes.Clue{}, clues...)
	}
	var texts []string
	for _, clue := range clues {
		texts = append(texts, fmt.Sprintf("%s %+.2f", naive.ClueName(clue, len(r.model.Schema.Features)), clue.LogOdds))
	}
	return strings.Join(texts, ", ")
}

// printEvaluation prints it as the result if alone, and otherwise as remarks after the rows.
func printEvaluation(p *printer, e *naive.Evaluation, alone bool) error {
	if e.UnknownLabels > 0 {
		p.warn("rows with a label that training never saw: %d; they count as wrong, and not in the log loss", e.UnknownLabels)
	}
	if alone && p.isJSON() {
		return p.record(
			[]string{"rows", "labelled", "accuracy", "log_loss", "confusion", "unseen_words", "unseen_categories", "missing", "unknown_labels"},
			[]any{e.Rows, e.Labelled, jsonfloat.Float(e.Accuracy()), jsonfloat.Float(e.LogLoss()), e.Confusions(), e.UnseenWords, e.UnseenCategories, e.Missing, e.UnknownLabels})
	}
	if e.Labelled > 0 {
		matrix := p
		if !alone {
			p.say("")
			if !p.isTable() {
				matrix = &printer{format: formatTable, out: p.stderr}
			}
		}
		if err := matrix.table(confusionTable(e.Confusions())); err != nil {
			return err
		}
		p.say("\nAccuracy %.4f (%d of %d), log loss %.4f.", e.Accuracy(), e.Correct, e.Labelled, e.LogLoss())
	}
	if e.UnseenWords+e.UnseenCategories+e.Missing > 0 {
		p.say("Left out: %d unseen words, %d unseen categories, %d missing values.", e.UnseenWords, e.UnseenCategories, e.Missing)
	}
	return nil
}

// confusionTable is a matrix if that fits, and otherwise a list of its cells, largest first.
func confusionTable(cells []naive.Confusion) (columns []string, rows [][]any) {
	var predicted []string
	for _, c := range cells {
		predicted = append(predicted, c.Predicted)
	}
	slices.Sort(predicted)
	if predicted = slices.Compact(predicted); len(predicted) > mostClassColumns {
		slices.SortStableFunc(cells, func(a, b naive.Confusion) int { return b.Count - a.Count })
		for _, c := range cells {
			rows = append(rows, []any{c.Actual, c.Predicted, c.Count})
		}
		return []string{"actual", "predicted", "count"}, rows
	}
	for i, c := range cells {
		if i == 0 || c.Actual != cells[i-1].Actual {
			rows = append(rows, append([]any{c.Actual}, slices.Repeat([]any{0}, len(predicted))...))
		}
		rows[len(rows)-1][1+slices.Index(predicted, c.Predicted)] = c.Count
	}
	return append([]string{`actual \ predicted`}, predicted...), rows
}
