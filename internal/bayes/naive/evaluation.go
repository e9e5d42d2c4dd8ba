package naive

import (
	"cmp"
	"maps"
	"slices"

	"github.com/bayesq/bayesq/pkg/bayes"
)

// An Evaluation sums up a model's predictions.
type Evaluation struct {
	Rows, Labelled, Correct                int
	UnseenWords, UnseenCategories, Missing int
	// UnknownLabels counts rows whose label training never saw. They count as
	// wrong, and are left out of the log loss, which they would make infinite.
	UnknownLabels int

	labels    []string
	classes   map[string]int
	loss      float64
	confusion map[[2]string]int
}

// A Confusion is a cell of the confusion matrix.
type Confusion struct {
	Actual    string `json:"actual"`
	Predicted string `json:"predicted"`
	Count     int    `json:"count"`
}

// NewEvaluation starts one for a model with these labels.
func NewEvaluation(labels []string) *Evaluation {
	e := &Evaluation{labels: labels, classes: map[string]int{}, confusion: map[[2]string]int{}}
	for class, label := range labels {
		e.classes[label] = class
	}
	return e
}

// Add takes in a prediction, and the true label or "".
func (e *Evaluation) Add(p bayes.Prediction, actual string) {
	e.Rows++
	e.UnseenWords += p.UnseenWords
	e.UnseenCategories += p.UnseenCategories
	e.Missing += p.Missing
	if actual == "" {
		return
	}
	e.Labelled++
	e.confusion[[2]string{actual, e.labels[p.Class]}]++
	class, known := e.classes[actual]
	if !known {
		e.UnknownLabels++
		return
	}
	e.loss -= p.LogProbs[class]
	if class == p.Class {
		e.Correct++
	}
}

// Accuracy returns the share of labelled rows that were predicted rightly.
func (e *Evaluation) Accuracy() float64 { return float64(e.Correct) / float64(e.Labelled) }

// LogLoss returns the mean of -ln P(true label).
func (e *Evaluation) LogLoss() float64 { return e.loss / float64(e.Labelled-e.UnknownLabels) }

// Confusions returns the cells that are not zero, sorted by their labels.
func (e *Evaluation) Confusions() (cells []Confusion) {
	for _, key := range slices.SortedFunc(maps.Keys(e.confusion), func(a, b [2]string) int {
		return cmp.Or(cmp.Compare(a[0], b[0]), cmp.Compare(a[1], b[1]))
	}) {
		cells = append(cells, Confusion{key[0], key[1], e.confusion[key]})
	}
	return cells
}
