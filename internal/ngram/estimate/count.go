package estimate

import "github.com/bayesq/bayesq/internal/ngram/lmfile"

// A countTask turns a batch into one sorted run, with a section for each range.
type countTask struct {
	Batch    batch
	Map      Blob
	Weighted bool
	Bounds   Bounds
}

// sortBytesPerToken covers the text, the items, their spare copy and the weights.
const sortBytesPerToken = 4 + 8 + 8 + 8

func (t *countTask) run(w *work) *Sections {
	need := t.Batch.Entries + (t.Batch.Starts+2)*int64(w.Order) // with padding
	capacity := max(min(need, max(w.spare/2, w.Memory/8)/sortBytesPerToken, maxSortTokens), 4*int64(w.Order))
	s := newSorter(w.arena, w.Order, w.Vocabulary, int(capacity), int(t.Batch.Entries), t.Weighted)
	var spilled []func() *decoder
	spill := func() {
		run := w.scratch.newSpool()
		s.drain((&runWriter{out: run.encoder, order: w.Order}).add)
		spilled = append(spilled, run.decoder)
	}
	t.read(w, s, spill)

	out, sections := w.create("run"), &Sections{}
	writer := runWriter{out: out.encoder, order: w.Order}
	nextWord := t.Bounds.nextWord(0)
	sink := func(r *record, shared int, count uint64) {
		for r[0] >= nextWord && t.Bounds.isPast(len(sections.Ends), r[:w.Order]) {
			sections.add(out.cut())
			writer.last, shared, nextWord = record{}, 0, t.Bounds.nextWord(len(sections.Ends))
		}
		writer.add(r, shared, count)
	}
	if len(spilled) == 0 {
		s.drain(sink)
	} else {
		spill()
		w.mergeAll(spilled, sink)
	}
	for len(sections.Ends) < len(t.Bounds) {
		sections.add(out.cut())
	}
	sections.Whole = out.commit()
	return sections
}

// read feeds the batch to the sorter, and calls spill whenever that is full.
func (t *countTask) read(w *work, s *sorter, spill func()) {
	in, ids := w.open(t.Batch.Blob), []uint32{}
	for maps := w.open(t.Map); maps.more(); {
		entries := maps.get()
		n := maps.getInt()
		ids = resized(w.arena, ids, n)
		for i := range ids {
			ids[i] = maps.getID()
		}
		for range entries {
			if s.full() {
				spill()
			}
			if t.Weighted {
				readGram(in, ids, s)
			} else if id := ids[in.get()]; id == lmfile.SentenceStart {
				s.startSentence()
			} else {
				s.add(id)
			}
		}
	}
}

func readGram(in *decoder, ids []uint32, s *sorter) {
	n, count := in.getInt(), in.get()
	for range s.order - n {
		s.addContext(lmfile.SentenceStart)
	}
	for range n - 1 {
		s.addContext(ids[in.get()])
	}
	s.addWeighted(ids[in.get()], count)
}
