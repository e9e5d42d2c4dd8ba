package estimate

import (
	"math/bits"
	"slices"

	"github.com/bayesq/bayesq/internal/lmfile"
)

// A sorter sorts the records of a stretch of text without building them. An item
// is a position in the text, with as many fields of its record packed above it as
// fit in 64 bits. Items that tie are packed again with the next fields.
type sorter struct {
	order   int
	text    []uint32
	items   []uint64
	weights []uint64 // by position; nil if every record counts once
	spare   []uint64
	idBits  int
	posBits int
}

// maxSortTokens keeps the text, which is read at random, within a processor's cache.
const maxSortTokens = 1 << 21

// newSorter makes room for so many tokens, padding included, in a text with at most so many records.
func newSorter(order, vocabulary, tokens, records int, weighted bool) *sorter {
	s := &sorter{
		order:   order,
		text:    make([]uint32, order-1, tokens+2*order),
		items:   make([]uint64, 0, min(tokens+order, records)),
		spare:   make([]uint64, min(tokens+order, records)),
		idBits:  bits.Len(uint(vocabulary - 1)),
		posBits: bits.Len(uint(tokens + 2*order)),
	}
	if weighted {
		s.weights = make([]uint64, cap(s.text))
	}
	return s
}

// full reports whether a sentence start and a record might not fit.
func (s *sorter) full() bool { return len(s.text)+2*s.order > cap(s.text) }

func (s *sorter) startSentence() {
	for range s.order - 1 {
		s.text = append(s.text, lmfile.SentenceStart)
	}
}

// addContext adds a word that ends no record.
func (s *sorter) addContext(id uint32) { s.text = append(s.text, id) }

func (s *sorter) add(id uint32) {
	s.items = append(s.items, uint64(len(s.text)))
	s.text = append(s.text, id)
}

func (s *sorter) addWeighted(id uint32, weight uint64) {
	s.weights[len(s.text)] = weight
	s.add(id)
}

// drain sends the records to sink, and keeps only the context of the next word.
func (s *sorter) drain(sink recordSink) {
	s.sortFrom(s.items, 0)
	var last, next record
	var count uint64
	lastShared, n := 0, s.order
	for _, item := range s.items {
		pos := int(item & (1<<s.posBits - 1))
		window := s.text[pos-n+1 : pos+1]
		for i := range n - 1 {
			next[i] = window[n-2-i]
		}
		next[n-1] = window[n-1]
		shared := 0
		for count > 0 && shared < n && next[shared] == last[shared] {
			shared++
		}
		if shared < n {
			if count > 0 {
				sink(&last, lastShared, count)
			}
			last, lastShared, count = next, shared, 0
		}
		if s.weights == nil {
			count++
		} else {
			count += s.weights[pos]
		}
	}
	if count > 0 {
		sink(&last, lastShared, count)
	}
	s.items, s.text = s.items[:0], append(s.text[:0], s.text[len(s.text)-n+1:]...)
}

// sortFrom sorts items whose records agree before the given field.
func (s *sorter) sortFrom(items []uint64, field int) {
	posBits, idBits := uint(s.posBits)&63, uint(s.idBits)&63
	end := min(field+(64-s.posBits)/s.idBits, s.order)
	contextEnd := min(end, s.order-1)
	for i, item := range items {
		pos, key := int(item&(1<<posBits-1)), uint64(0)
		for f := field; f < contextEnd; f++ {
			key = key<<idBits | uint64(s.text[pos-1-f])
		}
		if end == s.order {
			key = key<<idBits | uint64(s.text[pos])
		}
		items[i] = key<<posBits | uint64(pos)
	}
	sortBits(items, s.spare[:len(items)], s.posBits, s.posBits+(end-field)*s.idBits)
	if end == s.order {
		return
	}
	for start := 0; start < len(items); {
		stop := start + 1
		for stop < len(items) && (items[stop]^items[start])>>posBits == 0 {
			stop++
		}
		if stop-start > 1 {
			s.sortFrom(items[start:stop], end)
		}
		start = stop
	}
}

// sortBits sorts items by their bits [low, high), with a radix sort if there are enough of them.
func sortBits[T ~uint64](items, spare []T, low, high int) {
	const maxDigitBits, minRadixItems = 11, 96
	if len(items) < minRadixItems {
		slices.Sort(items)
		return
	}
	widest := min(bits.Len(uint(len(items))), maxDigitBits)
	passes := (high - low + widest - 1) / widest
	width := (high - low + passes - 1) / passes
	mask := T(1)<<width - 1
	var table [1 << maxDigitBits]uint32
	from, to := items, spare
	for shift := uint(low); shift < uint(high); shift += uint(width) {
		starts := table[:1<<width]
		clear(starts)
		for _, item := range from {
			starts[item>>(shift&63)&mask]++
		}
		sum := uint32(0)
		for digit, n := range starts {
			starts[digit], sum = sum, sum+n
		}
		for _, item := range from {
			next := &starts[item>>(shift&63)&mask]
			to[*next] = item
			*next++
		}
		from, to = to, from
	}
	if &from[0] != &items[0] {
		copy(items, from)
	}
}
