package bayes

import (
	"encoding/binary"
	"iter"
	"slices"
)

// A tally holds one feature's counts, sparsely, since most words occur in few classes.
//
// Counting goes on in a dense array, for one class at a time. When the class
// changes, the array is emptied onto the end of that class's list.
type tally struct {
	words   index
	lists   []countList // per class
	moments []moments   // per class; for Gaussian
	seenIn  []int64     // per word, the last example that had it; for Bernoulli

	class   int32   // being counted
	dense   []int64 // per word
	touched []int32 // the words whose dense count is not 0
	scratch []int32

	// The counts by word, for reading: those of word w start at starts[w].
	// They are nil from any addition until settle.
	cells  []cell
	starts []int
}

type cell struct {
	class int32
	count int64
}

// A countList is pairs of a word and a count, as varints. A word may be in it many times.
type countList struct {
	data   []byte
	summed int // the size of data when it last had each word once
}

// countsIn yields the pairs in the data of a countList. It yields the word -1, and stops, if they are damaged.
func countsIn(data []byte) iter.Seq2[int32, int64] {
	return func(yield func(int32, int64) bool) {
		for len(data) > 0 {
			word, n := binary.Uvarint(data)
			count, m := binary.Uvarint(data[max(n, 0):])
			if n <= 0 || m <= 0 {
				yield(-1, 0)
				return
			}
			data = data[n+m:]
			if !yield(int32(word), int64(count)) {
				return
			}
		}
	}
}

// ids numbers some words. The result is valid until the next call.
func (t *tally) ids(words [][]byte) []int32 {
	if len(words) == 1 { // a category, for which a batch costs more than it saves
		t.scratch = append(t.scratch[:0], t.words.id(words[0]))
	} else {
		t.scratch = t.words.appendIDs(t.scratch[:0], words)
	}
	return t.scratch
}

// selectClass readies the tally to count any of its words in a class.
func (t *tally) selectClass(class int32) {
	if class != t.class {
		t.flush()
	}
	t.class, t.cells, t.starts = class, nil, nil
	t.dense, t.lists = lengthen(t.dense, t.words.len()), lengthen(t.lists, int(class)+1)
}

// addOne counts each of some words once more. It has no branch on whether a word is new to the class.
func (t *tally) addOne(words []int32) {
	n, dense := len(t.touched), t.dense
	touched := lengthen(t.touched, n+len(words))
	for _, word := range words {
		touched[n] = word
		n += int(uint64(dense[word]-1) >> 63)
		dense[word]++
	}
	t.touched = touched[:n]
}

// add takes a count above 0.
func (t *tally) add(word int32, count int64) {
	if t.dense[word] == 0 {
		t.touched = append(t.touched, word)
	}
	t.dense[word] += count
}

// firstSightings keeps the words that the given example has not had before.
func (t *tally) firstSightings(words []int32, example int64) []int32 {
	t.seenIn = lengthen(t.seenIn, t.words.len())
	return slices.DeleteFunc(words, func(word int32) bool {
		seen := t.seenIn[word] == example
		t.seenIn[word] = example
		return seen
	})
}

// lengthen extends s to n elements, and doubles its room when that runs out.
func lengthen[T any](s []T, n int) []T {
	if n > cap(s) {
		s = slices.Grow(s, max(n, 2*len(s))-len(s))
	}
	return s[:max(n, len(s))]
}

// flush moves the dense counts to their list, and keeps its repeats from outgrowing the rest.
func (t *tally) flush() {
	if len(t.touched) == 0 {
		return
	}
	const mostRepeats = 4
	list := &t.lists[t.class]
	distinct := len(list.data) == 0
	if len(list.data) > mostRepeats*list.summed {
		t.unpackList()
		distinct = true
	}
	for _, word := range t.touched {
		list.data = binary.AppendUvarint(binary.AppendUvarint(list.data, uint64(word)), uint64(t.dense[word]))
		t.dense[word] = 0
	}
	t.touched = t.touched[:0]
	if distinct {
		list.summed = len(list.data)
	}
}

// unpackList moves the current class's list back into the dense counts.
func (t *tally) unpackList() {
	list := &t.lists[t.class]
	for word, count := range countsIn(list.data) {
		t.add(word, count)
	}
	list.data = list.data[:0]
}

// buildCells makes the cells: one for each word and class, in the order of the words and then the classes.
func (t *tally) buildCells() {
	if t.starts != nil {
		return
	}
	ends := make([]int, t.words.len()+2)
	for class := range t.lists {
		t.selectClass(int32(class))
		t.unpackList()
		for _, word := range t.touched {
			ends[word+2]++
		}
	}
	t.flush()
	for i := 1; i < len(ends); i++ {
		ends[i] += ends[i-1]
	}
	t.cells = make([]cell, ends[len(ends)-1])
	for class, list := range t.lists {
		for word, count := range countsIn(list.data) {
			t.cells[ends[word+1]] = cell{int32(class), count}
			ends[word+1]++
		}
	}
	t.starts = ends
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
