package bayes

import "slices"

// A tally holds one feature's counts, sparsely, since most words occur in few classes.
//
// New counts are only appended, so a word and class may have several cells
// until settle sorts and sums them. That spares each count a search.
type tally struct {
	words   index
	cells   []cell
	latest  []cell    // per word, the cell that Add is counting in, not yet among cells
	seenIn  []int64   // per word, the last example that had it; for Bernoulli
	moments []moments // per class; for Gaussian

	// The cells of word w start at starts[w]. It is nil unless the tally is settled.
	starts  []int
	settled int // cells, when it last was
}

type cell struct {
	word, class int32
	count       int64
}

// addOne counts each of some words once more.
func (t *tally) addOne(words []int32, class int32) {
	t.latest = lengthen(t.latest, len(t.words.names))
	for _, word := range words {
		latest := &t.latest[word]
		if latest.class != class || latest.count == 0 {
			t.add(*latest)
			*latest = cell{word: word, class: class}
		}
		latest.count++
	}
	t.changed()
}

// firstSightings keeps the words that the given example has not had before.
func (t *tally) firstSightings(words []int32, example int64) []int32 {
	t.seenIn = lengthen(t.seenIn, len(t.words.names))
	return slices.DeleteFunc(words, func(word int32) bool {
		seen := t.seenIn[word] == example
		t.seenIn[word] = example
		return seen
	})
}

// lengthen pads s with zeros, and doubles its room when that runs out.
func lengthen[T any](s []T, n int) []T {
	if n > cap(s) {
		s = slices.Grow(s, max(n, 2*len(s))-len(s))
	}
	return s[:max(n, len(s))]
}

func (t *tally) add(c cell) {
	if c.count > 0 {
		t.cells = lengthen(t.cells, len(t.cells)+1)
		t.cells[len(t.cells)-1] = c
	}
}

// changed follows any additions. It keeps repeated cells from outgrowing the rest.
func (t *tally) changed() {
	const slack = 1 << 22
	if t.starts = nil; len(t.cells) > 2*t.settled+slack {
		t.settle()
	}
}

// flush moves the latest cells among the others.
func (t *tally) flush() {
	for _, c := range t.latest {
		t.add(c)
	}
	t.latest = nil
}

// settle leaves one cell for each word and class, in the order of the words.
func (t *tally) settle() {
	if t.starts != nil {
		return
	}
	t.flush()
	ends, classes := make([]int, len(t.words.names)+1), int32(0)
	for _, c := range t.cells {
		ends[c.word+1]++
		classes = max(classes, c.class+1)
	}
	for word := range t.words.names {
		ends[word+1] += ends[word]
	}
	sorted := make([]cell, len(t.cells))
	for _, c := range t.cells {
		sorted[ends[c.word]] = c
		ends[c.word]++
	}

	t.cells, t.starts = sorted[:0], make([]int, 1, len(ends))
	place, from := slices.Repeat([]int{-1}, int(classes)), 0 // of each class's last cell
	for word, to := range ends[:len(t.words.names)] {
		for _, c := range sorted[from:to] {
			if place[c.class] >= t.starts[word] {
				t.cells[place[c.class]].count += c.count
			} else {
				place[c.class], t.cells = len(t.cells), append(t.cells, c)
			}
		}
		t.starts, from = append(t.starts, len(t.cells)), to
	}
	t.settled = len(t.cells)
}

// cellsOf needs the tally to be settled.
func (t *tally) cellsOf(word int32) []cell { return t.cells[t.starts[word]:t.starts[word+1]] }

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
