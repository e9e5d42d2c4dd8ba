package estimate

import (
	"context"
	"slices"

	"github.com/bayesq/bayesq/internal/ngram/lmfile"
)

func (t *training) tree(i int) tree {
	ends := t.ranges.bounds.ends(i)
	split := slices.DeleteFunc(slices.Clone(t.totals.Split), func(n splitNode) bool { return ends.splitDepth(n.Context) < len(n.Context) })
	widest := slices.Clone(t.trees[i].Widest)
	for _, n := range split {
		widest[len(n.Context)-1] = max(widest[len(n.Context)-1], n.Followers)
	}
	return tree{i, t.ranges.bounds, t.trees[i].Levels, split, t.keptFor(i), widest}
}

func (t *training) backoff(ctx context.Context) error {
	if t.Smoothing == lmfile.CountsOnly {
		return nil
	}
	tasks := make([]Task, t.treeCount())
	for p := range tasks {
		tasks[p].Backoff = &backoffTask{t.tree(p), t.smoother, t.totals.Counts}
	}
	outcomes, err := t.run(ctx, "backoff", "Computing backoffs", tasks...)
	t.backoffs = sectionsOf(outcomes)
	return err
}

func (t *training) model(partition int) model {
	return model{t.smoother, t.totals.Counts, column(t.backoffs, partition), t.vocab.Words, t.Words}
}

func (t *training) write(ctx context.Context) error {
	tasks := []Task{{Unigrams: &unigramTask{t.model(len(t.trees)), t.vocab.Counts}}}
	for p, m := range t.trees {
		rows := each(m.Stats, func(s stats) int64 { return s.total() })
		for depth := range rows {
			rows[depth] += t.totals.Stats[depth+1].total()
		}
		tasks = append(tasks, Task{Write: &writeTask{t.model(p), t.tree(p), t.ranges.within(p), rows}})
	}
	outcomes, err := t.cluster.Run(ctx, Stage{"write", "Writing the model", t.complete(tasks), func(ctx context.Context, task int, outcome Outcome) error {
		for _, part := range outcome.Written {
			if err := t.cluster.Publish(ctx, part.File, lmfile.PartFile(part.Order, t.ranges.first(max(task-1, 0))+part.Partition)); err != nil {
				return err
			}
		}
		if task == 0 {
			return t.cluster.Publish(ctx, outcome.Vocab, lmfile.VocabFile)
		}
		t.cluster.Release(ctx, t.trees[task-1].Whole)
		return nil
	}})
	if err != nil {
		return err
	}
	t.Summary.Ngrams = make([]int64, t.Order)
	tops := slices.Repeat([]lmfile.Top{{K: lmfile.SummaryTop}}, t.Order)
	for _, outcome := range outcomes {
		for _, part := range outcome.Written {
			t.Summary.Ngrams[part.Order-1] += part.Rows
			for _, g := range part.Top {
				tops[part.Order-1].Add(g)
			}
		}
	}
	return t.spellTop(ctx, each(tops, func(top lmfile.Top) []lmfile.Gram { return top.Sorted() }))
}

// spellTop puts the most frequent n-grams of each order in the summary, and reads no more of the vocabulary than they need.
func (t *training) spellTop(ctx context.Context, top [][]lmfile.Gram) error {
	highest := uint32(0)
	for _, g := range slices.Concat(top...) {
		highest = max(highest, slices.Max(g.Words[:]))
	}
	vocab, err := t.cluster.Open(ctx, lmfile.VocabFile)
	if err != nil {
		return err
	}
	defer func() { _ = vocab.Close() }()
	words, err := lmfile.ReadVocab(lmfile.VocabFile, vocab, int(highest)+1)
	if err != nil {
		return err
	}
	for i, grams := range top {
		t.Summary.Top = append(t.Summary.Top, words.Spell(grams, i+1))
	}
	return nil
}
