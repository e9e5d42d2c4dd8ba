package lmfile

import "github.com/bayesq/bayesq/internal/base/limits"

// A Gram is an n-gram and its count. Words past its order are 0.
type Gram struct {
	Words [limits.NgramOrder]uint32
	Count int64
}

// Rows holds n-grams of one order, by column. Columns that a source lacks are empty.
type Rows struct {
	Words         [][]uint32 // first word first
	Count         []int64
	Prob, Backoff []float32 // log10
}

func newRows(order int) *Rows { return &Rows{Words: make([][]uint32, order)} }

// Len returns the number of rows.
func (r *Rows) Len() int { return len(r.Words[0]) }

// IDs appends the words of a row to dst.
func (r *Rows) IDs(dst []uint32, row int) []uint32 {
	for _, column := range r.Words {
		dst = append(dst, column[row])
	}
	return dst
}

func (r *Rows) reset() {
	for i := range r.Words {
		r.Words[i] = r.Words[i][:0]
	}
	r.Count, r.Prob, r.Backoff = r.Count[:0], r.Prob[:0], r.Backoff[:0]
}

func (r *Rows) copyFrom(source *Rows, from, to int) {
	for i, ids := range source.Words {
		r.Words[i] = copyRange(r.Words[i], ids, from, to)
	}
	r.Count = copyRange(r.Count, source.Count, from, to)
	r.Prob = copyRange(r.Prob, source.Prob, from, to)
	r.Backoff = copyRange(r.Backoff, source.Backoff, from, to)
}

func copyRange[T any](dst, source []T, from, to int) []T {
	return append(dst[:0], source[min(from, len(source)):min(to, len(source))]...)
}
