package estimate

import (
	"context"
	"slices"

	"github.com/bayesq/bayesq/internal/ngram/lmfile"
)

// limit chooses the n-grams that max_ngrams keeps, and makes the trees anew with the counts that suit that choice.
func (t *training) limit(ctx context.Context) error {
	room := t.MaxNgrams - int64(t.vocab.Size)
	if t.MaxNgrams == 0 {
		return nil
	} else if room < 0 {
		return lmfile.TooFewNgrams(t.MaxNgrams, t.vocab.Size)
	}
	counted, err := t.weigh(ctx, "weigh", "Weighing n-grams", grades)
	if err != nil {
		return err
	}
	from, above := grades, int64(0)
	for from > 0 && above <= room {
		from--
		for _, w := range counted {
			above += w.ByGrade[from]
		}
	}
	if above <= room { // all fit
		return nil
	}
	listed, err := t.weigh(ctx, "list", "Listing the best n-grams", from)
	if err != nil {
		return err
	}
	lists := each(listed, func(w *weighed) Blob { return w.Listed })
	outcomes, err := t.run(ctx, "choose", "Choosing n-grams", Task{Choose: &chooseTask{lists, room, t.ranges.bounds}})
	if err != nil {
		return err
	}
	t.kept, t.Summary.Pruned = outcomes[0].Sections, true
	t.cluster.Release(ctx, slices.Concat(lists, each(t.trees, func(m *merged) Blob { return m.Whole }))...)
	if err := t.mergeRuns(ctx, "remerge"); err != nil {
		return err
	}
	t.cluster.Release(ctx, wholes(t.runs)...)
	return t.gatherTotals(ctx, "regather")
}

func (t *training) weigh(ctx context.Context, name, title string, listFrom int) ([]*weighed, error) {
	tasks := make([]Task, len(t.trees))
	for i := range tasks {
		tasks[i].Weigh = &weighTask{t.tree(i), t.smoother, t.totals.Counts, listFrom}
	}
	outcomes, err := t.run(ctx, name, title, tasks...)
	return each(outcomes, func(o Outcome) *weighed { return o.Weighed }), err
}

// keptFor returns a section of the choice, or nil if none has been made.
func (t *training) keptFor(section int) *Blob {
	if t.kept == nil {
		return nil
	}
	return new(t.kept.at(section))
}
