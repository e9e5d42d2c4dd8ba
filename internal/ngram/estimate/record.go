package estimate

import "github.com/bayesq/bayesq/internal/base/limits"

// A record is a word in its context, with the fields in sort order: for order n,
// the word before, the one before that, and so on, and last the word itself.
// Contexts that reach the start of the sentence are padded with <s>. Every
// shorter n-gram that ends at that word follows from the record.
type record [limits.NgramOrder]uint32

// A recordSink takes distinct records in order, with the number of leading fields that each shares with the one before.
type recordSink func(r *record, shared int, count uint64)

// A runWriter writes a sorted run. A record is its count and the length of the
// shared prefix, then the step in the first field that differs, then the rest.
type runWriter struct {
	out   *encoder
	order int
	last  record
}

const sharedBits = 4

func (w *runWriter) add(r *record, shared int, count uint64) {
	w.out.put(count<<sharedBits | uint64(shared))
	w.out.putID(r[shared] - w.last[shared])
	for _, id := range r[shared+1 : w.order] {
		w.out.putID(id)
	}
	w.last = *r
}

type runReader struct {
	in     *decoder
	record record
	count  uint64
}
