package estimate

import (
	"encoding/binary"
	"math"

	"github.com/bayesq/bayesq/internal/badinput"
)

// A backoffTask sends each context's backoff to the partition that holds the context
// as an n-gram, and those of single words to one more section for the unigrams.
//
// A backoff travels with only the context's last word. That is enough, because among
// the n-grams that end in one word, the receiver's walk has the same order as the sender's.
// That of a context seen once does not travel at all, if the receiver can work it out.
type backoffTask struct {
	Tree     tree
	Smoother smoother
	Unigrams Blob
}

func (t *backoffTask) run(w *work) *Sections {
	bounds := t.Tree.Bounds
	outs, lastWords := make([]*spool, len(bounds)+1), make([]uint32, len(bounds)+1)
	for i := range outs {
		outs[i] = w.scratch.newSpool()
	}
	var unigrams []float64
	if t.Smoother.backoffsNeedLower() {
		unigrams = t.Smoother.unigrams(w, t.Unigrams, false)
	}
	k, partition := t.Tree.walker(w, &t.Smoother, unigrams), 0
	send := func(depth int, raw uint64, backoff float64) {
		to := len(bounds)
		if depth > 1 {
			if raw <= t.Smoother.Orders[depth-1].Prune {
				return
			}
			key := keyOf(k.path[1], 0)
			if depth > 2 {
				key = keyOf(k.path[1], k.path[2])
			}
			if !bounds.holds(partition, key) {
				partition = bounds.find(key)
			}
			to = partition
		}
		outs[to].putID(k.path[0] - lastWords[to])
		outs[to].putFloat(log10(backoff))
		lastWords[to] = k.path[0]
	}
	var sendOnce func(depth int, word uint32, prob, backoff float64)
	if t.Smoother.backoffsNeedLower() {
		sendOnce = func(depth int, _ uint32, _, backoff float64) { send(depth, 1, backoff) }
	}
	k.walk(func(n *node, depth int) {
		if n.owned {
			send(depth, n.raw, n.backoff)
		}
	}, sendOnce)

	out, sections := w.create("backoffs"), &Sections{}
	for _, p := range outs {
		sections.add(out.take(p))
	}
	sections.Whole = out.commit()
	return sections
}

// readBackoffs calls use with each backoff, in the order of the last words.
func (w *work) readBackoffs(blobs []Blob, use func(word uint32, backoff float32)) {
	for _, blob := range blobs {
		word := uint32(0)
		for in := w.open(blob); in.more(); {
			word += in.getID()
			use(word, in.getFloat())
		}
	}
}

// A backoffTable hands out the backoffs of one partition, with a cursor for each last word.
type backoffTable struct {
	scratch *scratch
	pages   []extent
	cursors []uint32
	// Requests are served in batches, so that their cache misses overlap.
	requests []backoffRequest
}

type backoffRequest struct {
	key   uint32 // the last word, and during deliver the number of its backoff
	place *float32
}

const backoffsPerPage = 1 << 12

func (w *work) loadBackoffs(blobs []Blob, vocabulary int) *backoffTable {
	t := &backoffTable{scratch: w.scratch, cursors: allocate[uint32](w.arena, vocabulary)}
	page := make([]byte, 0, 4*backoffsPerPage)
	n, previous := uint32(0), uint32(noWord)
	w.readBackoffs(blobs, func(word uint32, backoff float32) {
		if word != previous {
			t.cursors[word], previous = n, word
		}
		if n++; n == math.MaxUint32 {
			check(badinput.Errorf("a partition holds more than %d n-grams; raise partitions", n))
		}
		if page = binary.LittleEndian.AppendUint32(page, math.Float32bits(backoff)); len(page) == cap(page) {
			t.pages, page = append(t.pages, must(t.scratch.keep(page))), page[:0]
		}
	})
	t.pages = append(t.pages, extent{data: page})
	return t
}

// request asks for the next backoff of n-grams that end in word to be put in place, by the next deliver.
func (t *backoffTable) request(word uint32, place *float32) {
	const batch = 512
	if t.requests = append(t.requests, backoffRequest{word, place}); len(t.requests) == batch {
		t.deliver()
	}
}

func (t *backoffTable) deliver() {
	for i := range t.requests {
		r := &t.requests[i]
		cursor := &t.cursors[r.key]
		r.key = *cursor
		*cursor++
	}
	for _, r := range t.requests {
		page, offset := &t.pages[r.key/backoffsPerPage], int(r.key%backoffsPerPage)*4
		data := page.data
		if data == nil {
			data = make([]byte, 4)
			t.scratch.readAt(data, page, offset)
			offset = 0
		}
		*r.place = math.Float32frombits(binary.LittleEndian.Uint32(data[offset:]))
	}
	t.requests = t.requests[:0]
}
