package estimate

import (
	"math/bits"

	"github.com/bayesq/bayesq/internal/ngram/lmfile"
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

	sink       recordSink
	last       record // not yet sent, unless count is 0
	shared     int
	count      uint64
	fetchedSum uint32 // only keeps the compiler from dropping the reads of fetch
}

// maxSortTokens keeps the text, which is read at random, within a processor's cache.
const maxSortTokens = 1 << 21

// newSorter makes room for so many tokens, padding included, in a text with at most so many records.
func newSorter(a *arena, order, vocabulary, tokens, records int, weighted bool) *sorter {
	s := &sorter{
		order:   order,
		text:    allocate[uint32](a, tokens+2*order)[:order-1],
		items:   allocate[uint64](a, min(tokens+order, records))[:0],
		spare:   allocate[uint64](a, min(tokens+order, records)),
		idBits:  bits.Len(uint(vocabulary - 1)),
		posBits: bits.Len(uint(tokens + 2*order)),
	}
	if weighted {
		s.weights = allocate[uint64](a, cap(s.text))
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
	s.sink = sink
	s.sortFrom(s.items, 0)
	if s.count > 0 {
		sink(&s.last, s.shared, s.count)
	}
	s.count, s.items, s.text = 0, s.items[:0], append(s.text[:0], s.text[len(s.text)-s.order+1:]...)
}

func (s *sorter) position(item uint64) int { return int(item & (1<<(uint(s.posBits)&63) - 1)) }

// sortFrom sorts and emits items whose records agree before the given field.
func (s *sorter) sortFrom(items []uint64, field int) {
	const lookahead = 128
	posBits, end := uint(s.posBits)&63, min(field+(64-s.posBits)/s.idBits, s.order)
	s.pack(items, field, end)
	sortBits(items, s.spare[:len(items)], s.posBits, s.posBits+(end-field)*s.idBits)
	// Packing has just read the text of a few items, but that of many has left the cache again.
	fetched := 0
	if len(items) <= lookahead {
		fetched = len(items)
	}
	for start, stop := 0, 0; start < len(items); start = stop {
		for stop++; stop < len(items) && (items[stop]^items[start])>>posBits == 0; {
			stop++
		}
		if stop > fetched && stop-start < lookahead {
			fetched = min(start+lookahead, len(items))
			s.fetch(items[start:fetched])
		}
		if stop-start == 1 || end == s.order {
			s.emit(items[start:stop])
		} else {
			s.sortFrom(items[start:stop], end)
		}
	}
}

// fetch reads the text of items in a loop tight enough for the cache misses to overlap.
func (s *sorter) fetch(items []uint64) {
	var sum uint32
	for _, item := range items {
		pos := s.position(item)
		sum += s.text[pos] + s.text[pos-s.order+1]
	}
	s.fetchedSum = sum
}

// pack puts the fields [from, to) of each record above its position.
func (s *sorter) pack(items []uint64, from, to int) {
	posBits, idBits, contextEnd := uint(s.posBits)&63, uint(s.idBits)&63, min(to, s.order-1)
	for i, item := range items {
		pos, key := s.position(item), uint64(0)
		for f := from; f < contextEnd; f++ {
			key = key<<idBits | uint64(s.text[pos-1-f])
		}
		if to == s.order {
			key = key<<idBits | uint64(s.text[pos])
		}
		items[i] = key<<posBits | uint64(pos)
	}
}

// emit takes all the items of the next record. It hands on the record before, which
// was built long enough ago to be copied without a stall.
func (s *sorter) emit(items []uint64) {
	n, pos := s.order, s.position(items[0])
	window, shared := s.text[pos-n+1:pos+1], 0
	if s.count > 0 {
		s.sink(&s.last, s.shared, s.count)
		for shared < n-1 && s.last[shared] == window[n-2-shared] {
			shared++
		}
	}
	for i := range n - 1 {
		s.last[i] = window[n-2-i]
	}
	s.last[n-1], s.shared, s.count = window[n-1], shared, uint64(len(items))
	if s.weights != nil {
		s.count = 0
		for _, item := range items {
			s.count += s.weights[s.position(item)]
		}
	}
}

// sortBits sorts items by their bits [low, high), with a radix sort if there are enough of them.
func sortBits[T ~uint64](items, spare []T, low, high int) {
	const mostExchanged = 48
	if len(items) <= mostExchanged {
		exchangeSort(items)
		return
	}
	radixSort(items, spare, low, high)
}

// exchangeSort takes no branch on the items, most of which would be mispredicted.
func exchangeSort[T ~uint64](items []T) {
	for i := 1; i < len(items); i++ {
		item := items[i]
		for j, other := range items[:i] {
			items[j], item = min(item, other), max(item, other)
		}
		items[i] = item
	}
}

func radixSort[T ~uint64](items, spare []T, low, high int) {
	const maxDigitBits = 11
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
