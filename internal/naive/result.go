package naive

import (
	"cmp"
	"slices"

	"github.com/bayesq/bayesq/pkg/bayes"
)

// cluesPerClass is how many telling features a Result keeps.
const cluesPerClass = 10

// Result is what a naive-bayes job adds to result.json.
type Result struct {
	Examples   int64            `json:"examples"`
	Unlabelled int64            `json:"unlabelled"`
	Classes    []ClassSummary   `json:"classes"` // the largest first
	Features   []FeatureSummary `json:"features"`
}

// A ClassSummary describes one class.
type ClassSummary struct {
	Label    string       `json:"label"`
	Examples int64        `json:"examples"`
	Telling  []bayes.Clue `json:"telling"`
}

// A FeatureSummary describes one feature.
type FeatureSummary struct {
	bayes.Feature
	Distinct int   `json:"distinct"` // words or categories
	Missing  int64 `json:"missing"`
}

// Gaps counts what the training rows lacked.
type Gaps struct {
	Unlabelled int64
	Missing    []int64 // per feature
}

// Add counts the gaps of more examples.
func (g *Gaps) Add(e *Examples) {
	if g.Missing == nil {
		g.Missing = make([]int64, len(e.columns))
	}
	for f := range g.Missing {
		g.Missing[f] += e.Missing(f)
	}
	for _, label := range e.Labels {
		if label == "" {
			g.Unlabelled++
		}
	}
}

// Summarize describes a finished model.
func (m *Model) Summarize(gaps Gaps) (*Result, error) {
	classifier, err := bayes.NewClassifier(m.Counts, m.Alpha)
	if err != nil {
		return nil, err
	}
	r := &Result{Unlabelled: gaps.Unlabelled}
	for class, telling := range classifier.Telling(cluesPerClass) {
		n := m.Counts.Examples()[class]
		r.Examples, r.Classes = r.Examples+n, append(r.Classes, ClassSummary{m.Counts.Labels()[class], n, append([]bayes.Clue{}, telling...)})
	}
	slices.SortFunc(r.Classes, func(a, b ClassSummary) int {
		return cmp.Or(cmp.Compare(b.Examples, a.Examples), cmp.Compare(a.Label, b.Label))
	})
	for f, feature := range m.Schema.Features {
		r.Features = append(r.Features, FeatureSummary{feature, m.Counts.Distinct(f), gaps.Missing[f]})
	}
	return r, nil
}
