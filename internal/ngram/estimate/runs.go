package estimate

import "math"

// An offsetCode orders records that all follow one base record, without looking at them
// (Conner's offset-value coding): the later the first field that differs from the
// base, and the lower its value, the lower the code. A copy of the base has code 0.
type offsetCode uint64

const endOfRun offsetCode = math.MaxUint64

func codeAt(r *record, field, order int) offsetCode {
	return offsetCode(order-field)<<32 | offsetCode(r[field])
}

// next reads a record, and returns its code relative to the one before.
func (r *runReader) next(order int) offsetCode {
	if !r.in.more() {
		return endOfRun
	}
	head := r.in.get()
	shared := int(head & (1<<sharedBits - 1))
	r.count = head >> sharedBits
	r.record[shared] += uint32(r.in.get()) // getID would not be inlined
	for i := shared + 1; i < order; i++ {
		r.record[i] = uint32(r.in.get())
	}
	return codeAt(&r.record, shared, order)
}

// A contender is the current record of a run in the tree of losers.
type contender struct {
	code offsetCode
	run  int
}

type merger struct {
	order  int
	runs   []runReader
	losers []contender // losers[i] lost the match of nodes 2i and 2i+1; run r is node len(runs)+r
}

// merge sends the records of sorted runs to sink, adding up the counts of equal ones.
func merge(runs []*decoder, order int, sink recordSink) {
	if len(runs) == 0 {
		return
	}
	m := merger{order, make([]runReader, len(runs)), make([]contender, len(runs))}
	for i, in := range runs {
		m.runs[i].in = in
	}
	var r record
	for winner := m.start(1); winner.code != endOfRun; {
		r = m.runs[winner.run].record
		shared, count := order-int(winner.code>>32), uint64(0)
		for same := true; same; same = winner.code == 0 {
			count += m.runs[winner.run].count
			winner = m.replace(winner.run)
		}
		sink(&r, shared, count)
	}
}

func (m *merger) start(node int) contender {
	if run := node - len(m.runs); run >= 0 {
		return contender{m.runs[run].next(m.order), run}
	}
	m.losers[node] = m.start(2 * node)
	winner := m.start(2*node + 1)
	if other := &m.losers[node]; other.code == winner.code {
		return m.breakTie(winner, other)
	} else if other.code < winner.code {
		winner, *other = *other, winner
	}
	return winner
}

// replace reads the next record of the run that has just won, and returns the new winner.
func (m *merger) replace(run int) contender {
	winner := contender{m.runs[run].next(m.order), run}
	for node := (len(m.runs) + run) / 2; node > 0; node /= 2 {
		other := m.losers[node]
		if other.code == winner.code {
			winner = m.breakTie(winner, &m.losers[node])
			continue
		}
		loser, won := other, winner.run
		if other.code < winner.code {
			loser.run, won = winner.run, other.run
		}
		m.losers[node] = contender{max(other.code, winner.code), loser.run}
		winner = contender{min(other.code, winner.code), won}
	}
	return winner
}

// breakTie compares two records with equal codes. It leaves the loser in b, coded relative to the winner.
func (m *merger) breakTie(a contender, b *contender) contender {
	if a.code == 0 || a.code == endOfRun {
		return a
	}
	x, y := &m.runs[a.run].record, &m.runs[b.run].record
	for field := m.order - int(a.code>>32) + 1; field < m.order; field++ {
		if x[field] == y[field] {
			continue
		}
		if y[field] < x[field] {
			a.run, b.run, y = b.run, a.run, x
		}
		b.code = codeAt(y, field, m.order)
		return a
	}
	b.code = 0
	return a
}

// maxFanIn bounds the runs that are open at once, each with a file or connection and its buffers.
const maxFanIn = 64

// mergeAll merges any number of runs, through spilled ones if there are too many to open.
func (w *work) mergeAll(runs []func() *decoder, sink recordSink) {
	fanIn := int(min(max(w.Memory/(512<<10), 2), maxFanIn))
	open := func(n int) []*decoder {
		decoders := make([]*decoder, n)
		for i := range decoders {
			decoders[i] = runs[i]()
		}
		runs = runs[n:]
		return decoders
	}
	for len(runs) > fanIn {
		spilled := w.scratch.newSpool()
		out := runWriter{out: spilled.encoder, order: w.Order}
		merge(open(min(fanIn, len(runs)-fanIn+1)), w.Order, out.add)
		runs = append(runs, spilled.decoder)
	}
	merge(open(len(runs)), w.Order, sink)
}

// mergeBlobs merges runs in the store.
func (w *work) mergeBlobs(blobs []Blob, sink recordSink) {
	runs := make([]func() *decoder, len(blobs))
	for i, blob := range blobs {
		runs[i] = func() *decoder { return w.open(blob) }
	}
	w.mergeAll(runs, sink)
}
