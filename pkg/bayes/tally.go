package bayes

import (
	"iter"
	"slices"
)

// A tally holds one feature's counts. Most words occur in few classes, so each
// has a list of cells, linked from the highest class down.
type tally struct {
	words   index
	first   []int32   // per word, its first cell
	cells   []cell    // of all words
	seenIn  []int64   // per word, the last example that had it; for Bernoulli
	moments []moments // per class; for Gaussian
}

type cell struct {
	class, next int32
	count       int64
}

// none ends a list of cells.
const none = -1

func wordID[T text](t *tally, word T) int32 {
	id, known := find(&t.words, word)
	if !known {
		id = t.words.add(string(word))
		t.first, t.seenIn = append(t.first, none), append(t.seenIn, 0)
	}
	return id
}

// add adds to a word's cell for a class, and returns that cell. It searches on
// from the word's cell before, if that has a higher class, and else from the start.
func (t *tally) add(word, class int32, count int64, before int32) int32 {
	link := &t.first[word]
	if len(t.cells) == cap(t.cells) {
		t.cells = slices.Grow(t.cells, len(t.cells)+1) // now, so that link stays valid
	}
	if before != none && t.cells[before].class > class {
		link = &t.cells[before].next
	}
	for *link != none && t.cells[*link].class > class {
		link = &t.cells[*link].next
	}
	if *link == none || t.cells[*link].class != class {
		t.cells = append(t.cells, cell{class: class, next: *link})
		*link = int32(len(t.cells) - 1)
	}
	t.cells[*link].count += count
	return *link
}

// addOne counts each of some words once more. Its loop is short, so that the
// processor waits for several cells at once.
func (t *tally) addOne(words []int32, class int32) {
	for _, word := range words {
		if at := t.first[word]; at != none && t.cells[at].class == class {
			t.cells[at].count++
		} else {
			t.add(word, class, 1, none)
		}
	}
}

func (t *tally) cellsOf(word int32) iter.Seq[cell] {
	return func(yield func(cell) bool) {
		for at := t.first[word]; at != none && yield(t.cells[at]); {
			at = t.cells[at].next
		}
	}
}

// moments are the count, mean and variance (over n) of some numbers.
type moments struct{ n, mean, variance float64 }

// merge follows Chan, Golub and LeVeque (1979), and so loses no digits to a large mean.
func (m *moments) merge(other moments) {
	if other.n == 0 {
		return
	}
	m.n += other.n
	gap, share := other.mean-m.mean, other.n/m.n
	m.mean += gap * share
	m.variance += share * (other.variance - m.variance + (1-share)*gap*gap)
}
