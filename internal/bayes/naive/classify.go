package naive

import (
	"context"
	"errors"
	"iter"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/files/table"
	"github.com/bayesq/bayesq/pkg/bayes"
)

// A Visitor is given a row's prediction, and the features that weighed most in it.
type Visitor func(bayes.Prediction, []bayes.Clue) error

// Classify predicts each example, tells visit unless that is nil, and scores the predictions against the labels.
func (m *Model) Classify(ctx context.Context, batches iter.Seq2[*Examples, error], clues int, visit Visitor) (*Evaluation, error) {
	classifier, err := bayes.NewClassifier(m.Counts, m.Alpha)
	if err != nil {
		return nil, badinput.Wrap(err)
	}
	evaluation, spellings := NewEvaluation(m.Counts.Labels()), m.spellings()
	for examples, err := range batches {
		if err != nil {
			return nil, badinput.Wrap(err)
		}
		examples.respell(spellings, (*table.Spellings).Known)
		for row := 0; row < len(examples.Labels) && err == nil; row++ {
			values := examples.Values(row)
			prediction := classifier.Classify(values)
			evaluation.Add(prediction, examples.Labels[row])
			if visit != nil {
				err = visit(prediction, classifier.Explain(values, prediction, clues))
			}
		}
		if err = errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
	}
	return evaluation, nil
}

// spellings are those that training met, so that a new table may have others.
func (m *Model) spellings() spellings {
	s := spellings{m.Schema.Label: table.NewSpellings(m.Counts.Labels())}
	for column, values := range m.categoriesByColumn() {
		s[column] = table.NewSpellings(values)
	}
	return s
}
