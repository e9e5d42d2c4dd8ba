package naive

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/bayesq/bayesq/internal/base/spell"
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

// Summarize describes a finished model, given its classifier.
func (m *Model) Summarize(classifier *bayes.Classifier, census *Census) *Result {
	r := &Result{Unlabelled: census.unlabelled}
	for class, telling := range classifier.Telling(cluesPerClass) {
		n := m.Counts.Examples()[class]
		r.Examples, r.Classes = r.Examples+n, append(r.Classes, ClassSummary{m.Counts.Labels()[class], n, append([]bayes.Clue{}, telling...)})
	}
	slices.SortFunc(r.Classes, func(a, b ClassSummary) int {
		return cmp.Or(cmp.Compare(b.Examples, a.Examples), cmp.Compare(a.Label, b.Label))
	})
	for f, feature := range m.Schema.Features {
		r.Features = append(r.Features, FeatureSummary{feature, m.Counts.Distinct(f), census.missing[f]})
	}
	return r
}

// Warnings says what training left out, and which columns may have the wrong role.
func (m *Model) Warnings(r *Result) (warnings []string) {
	var labels []string
	for _, class := range r.Classes {
		labels = append(labels, class.Label)
	}
	if warning, found := spell.Twins(m.Schema.Label, labels); found {
		warnings = append(warnings, warning)
	}
	if r.Unlabelled > 0 {
		warnings = append(warnings, fmt.Sprintf("rows left out for having no label: %d", r.Unlabelled))
	}
	values := m.categoriesByColumn()
	for _, f := range r.Features {
		if warning, found := spell.Twins(f.Name, values[f.Name]); found {
			warnings = append(warnings, warning)
		}
		if f.Missing > 0 {
			warnings = append(warnings, fmt.Sprintf("column %q is missing in %d of %d rows, whose other columns still count", f.Name, f.Missing, r.Examples))
		}
		if f.Kind == bayes.Categorical && areNearlyAllDistinct(int64(f.Distinct), r.Examples) {
			warnings = append(warnings, fmt.Sprintf("column %q was taken as categories, but nearly every row has its own; give it as --text, or --ignore it", f.Name))
		}
	}
	return warnings
}

func (m *Model) categoriesByColumn() map[string][]string {
	values := map[string][]string{}
	for _, f := range m.Schema.Features {
		if f.Kind == bayes.Categorical {
			values[f.Name] = nil
		}
	}
	if len(values) == 0 { // which spares a pass over every word
		return nil
	}
	for s := range m.Counts.Statistics() {
		if seen, ok := values[s.Feature]; ok {
			values[s.Feature] = append(seen, s.Value)
		}
	}
	for column, seen := range values {
		slices.Sort(seen)
		values[column] = slices.Compact(seen)
	}
	return values
}

// Top names a class's n most telling features.
func (r *Result) Top(class ClassSummary, n int) (names []string) {
	for _, clue := range class.Telling[:min(n, len(class.Telling))] {
		names = append(names, ClueName(clue, len(r.Features)))
	}
	return names
}

// ClueName names a clue as briefly as a model with this many features allows.
func ClueName(clue bayes.Clue, features int) string {
	switch {
	case clue.Value == "":
		return clue.Feature
	case features == 1:
		return clue.Value
	}
	return clue.Feature + "=" + clue.Value
}
