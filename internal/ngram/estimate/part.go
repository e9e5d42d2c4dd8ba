package estimate

import "github.com/bayesq/bayesq/internal/ngram/lmfile"

// A part is one Parquet file of n-grams.
type part struct {
	File      Blob
	Order     int
	Partition int // within its task
	Rows      int64
	Top       []lmfile.Gram
}

// A partWriter collects a row group at a time. All that can wait until the group is full does, because tight loops are faster.
type partWriter struct {
	part
	blob     BlobWriter
	out      *lmfile.PartWriter
	spelling *lmfile.Words
	smoothed bool
	top      lmfile.Top

	n        int // rows in the columns, which are allocated in full
	words    [][]uint32
	counts   []int64
	probs    []float64
	logs     []float32 // of probs
	backoffs []float32
}

// createPart starts a file of at most so many rows.
func (m *model) createPart(w *work, order int, rows int64, words *lmfile.Words) *partWriter {
	size := int(min(max(rows, 1), lmfile.GroupRows))
	p := &partWriter{
		part: part{Order: order}, spelling: words, smoothed: m.smoothed(),
		counts: allocate[int64](w.arena, size), probs: allocate[float64](w.arena, size),
		logs: allocate[float32](w.arena, size), backoffs: allocate[float32](w.arena, size),
	}
	for range order {
		p.words = append(p.words, allocate[uint32](w.arena, size))
	}
	p.start(w, 0)
	return p
}

func (p *partWriter) start(w *work, partition int) {
	p.part, p.blob, p.top = part{Order: p.Order, Partition: partition}, must(w.Create("part")), lmfile.Top{K: lmfile.SummaryTop}
	p.out = lmfile.NewPartWriter(p.blob, p.spelling)
}

func (p *partWriter) full() bool { return p.n == len(p.counts) }

// add takes a word and its context, nearest word first. The writer must not be full.
// It returns the place of the backoff, which must be set before the next flush.
func (p *partWriter) add(context *record, word uint32, count uint64, prob float64) *float32 {
	n, last := p.n, len(p.words)-1
	for i, column := range p.words[:last] {
		column[n] = context[last-1-i]
	}
	p.words[last][n], p.counts[n], p.probs[n] = word, int64(count), prob
	p.n++
	return &p.backoffs[n]
}

func (p *partWriter) flush() {
	rows := &lmfile.Rows{Count: p.counts[:p.n]}
	for _, column := range p.words {
		rows.Words = append(rows.Words, column[:p.n])
	}
	if p.smoothed {
		rows.Prob, rows.Backoff = p.logs[:p.n], p.backoffs[:p.n]
		log10Probs(rows.Prob, p.probs)
	}
	p.top.AddRows(rows)
	check(p.out.Write(rows))
	clear(p.backoffs[:p.n])
	p.Rows, p.n = p.Rows+int64(p.n), 0
}

func (p *partWriter) finish() part {
	p.flush()
	check(p.out.Close())
	p.File, p.Top = must(p.blob.Commit()), p.top.Sorted()
	return p.part
}
