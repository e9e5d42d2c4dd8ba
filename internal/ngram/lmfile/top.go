package lmfile

import (
	"cmp"
	"slices"
)

// Top keeps the K most frequent n-grams that it is offered. Ties go to the lower ids.
type Top struct {
	K     int
	grams []Gram
	floor int64
}

// AddRows offers the n-grams that have a count.
func (t *Top) AddRows(rows *Rows) {
	for i, count := range rows.Count {
		if count >= max(t.floor, 1) {
			g := Gram{Count: count}
			rows.IDs(g.Words[:0], i)
			t.Add(g)
		}
	}
}

// Add offers an n-gram.
func (t *Top) Add(g Gram) {
	t.grams = append(t.grams, g)
	if len(t.grams)/2 >= t.K {
		t.floor = t.Sorted()[t.K-1].Count
	}
}

// Sorted returns the n-grams kept, most frequent first.
func (t *Top) Sorted() []Gram {
	slices.SortFunc(t.grams, func(a, b Gram) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), slices.Compare(a.Words[:], b.Words[:]))
	})
	t.grams = t.grams[:min(t.K, len(t.grams))]
	return t.grams
}

// Spell returns n-grams of an order as text.
func (w *Words) Spell(grams []Gram, order int) []Frequent {
	spelled := make([]Frequent, len(grams))
	for i, g := range grams {
		spelled[i] = Frequent{string(w.Join(nil, g.Words[:order])), g.Count}
	}
	return spelled
}

// MostFrequent returns the k most frequent n-grams of an order.
func (r *Run) MostFrequent(order, k int) ([]Frequent, error) {
	if order <= len(r.Top) && k <= len(r.Top[order-1]) {
		return r.Top[order-1][:k], nil
	}
	words, err := r.Vocab()
	if err != nil {
		return nil, err
	}
	top := Top{K: k}
	err = r.Read(order, func(rows *Rows) error {
		top.AddRows(rows)
		return nil
	})
	return words.Spell(top.Sorted(), order), err
}
