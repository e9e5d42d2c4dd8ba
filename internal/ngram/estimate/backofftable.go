package estimate

import (
	"encoding/binary"
	"math"

	"github.com/bayesq/bayesq/internal/base/badinput"
)

// A backoffTable hands out the backoffs of one range, with a cursor for each last word.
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
	n, previous := uint32(0), uint32(math.MaxUint32)
	w.readBackoffs(blobs, func(word uint32, backoff float32) {
		if word != previous {
			t.cursors[word], previous = n, word
		}
		n++
		if n == math.MaxUint32 {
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
	t.requests = append(t.requests, backoffRequest{word, place})
	if len(t.requests) == batch {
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
