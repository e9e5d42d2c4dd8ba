package estimate

import "github.com/bayesq/bayesq/internal/ngram/lmfile"

// A model is what both kinds of writing task need.
type model struct {
	Smoother smoother
	Unigrams Blob
	Backoffs []Blob
	Words    Blob
	Spell    bool // write each n-gram as text too
}

func (m *model) smoothed() bool { return m.Smoother.Smoothing != lmfile.CountsOnly }

// words returns nil unless the files need them.
func (m *model) words(w *work) *lmfile.Words {
	if !m.Spell {
		return nil
	}
	words := &lmfile.Words{Text: allocate[byte](w.arena, int(m.Words.Size))[:0], Ends: allocate[uint32](w.arena, m.Smoother.Vocabulary+1)[:0]}
	var word []byte
	for in := w.open(m.Words); in.more(); {
		word = in.appendBytes(word[:0])
		words.Append(word)
	}
	return words
}

// A writeTask writes one range's n-grams of order 2 and above, in a file for each partition and order.
type writeTask struct {
	Model      model
	Tree       tree
	Partitions Bounds  // within the range
	Rows       []int64 // by depth, before pruning
}

// A treeWriter turns the nodes of a walk into rows.
type treeWriter struct {
	*walker
	parts      []*partWriter // by depth from 1
	partitions Bounds
	written    []part
	backoffs   *backoffTable
	contexts   int           // the depth from which on n-grams need no backoff
	once       []onceBackoff // by depth; nil if these travel like the others
}

// A onceBackoff is that of a context seen once.
type onceBackoff struct{ inner, leaf float32 }

func (t *writeTask) run(w *work) []part {
	s := &t.Model.Smoother
	words := t.Model.words(w)
	out := &treeWriter{walker: t.Tree.walker(w, s, s.unigrams(w, t.Model.Unigrams, false)), partitions: t.Partitions, backoffs: w.loadBackoffs(t.Model.Backoffs, s.Vocabulary+1)}
	for i, rows := range t.Rows {
		out.parts = append(out.parts, t.Model.createPart(w, i+2, rows, words))
	}
	if t.Model.smoothed() {
		out.contexts = w.Order - 1
	}
	if !out.onceBackoffsTravel() {
		out.once = each(s.Orders, func(p orderParams) onceBackoff {
			m := p.seenOnce(0, p.Prune == 0)
			return onceBackoff{log10(out.rule(&p, m, false).backoff), log10(out.rule(&p, m, true).backoff)}
		})
	}
	out.walk(out.addNode, out.addOnce)
	for _, p := range out.parts {
		for p.Partition+1 < len(t.Partitions) {
			out.nextFile(p)
		}
		out.backoffs.deliver()
		out.written = append(out.written, p.finish())
	}
	return out.written
}

func (t *treeWriter) nextFile(p *partWriter) {
	t.backoffs.deliver()
	t.written = append(t.written, p.finish())
	p.start(t.work, p.Partition+1)
}

// partFor returns the writer of the file that takes the followers of the current context.
func (t *treeWriter) partFor(depth int) *partWriter {
	p := t.parts[depth-1]
	for t.path[0] >= t.partitions.nextWord(p.Partition) && t.partitions.isPast(p.Partition, t.path[:depth]) {
		t.nextFile(p)
	}
	return p
}

func (t *treeWriter) addNode(n *node, depth int) {
	if n.owned {
		p := t.partFor(depth)
		for i := range n.followers {
			t.add(p, depth, n.followers[i].word, n.followers[i].raw, n.prob[i])
		}
	}
}

func (t *treeWriter) addOnce(depth int, word uint32, prob, _ float64) {
	if t.keeps(t.path[:depth], word, 1) {
		t.add(t.partFor(depth), depth, word, 1, prob)
	}
}

func (t *treeWriter) add(p *partWriter, depth int, word uint32, raw uint64, prob float64) {
	if p.full() {
		t.backoffs.deliver()
		p.flush()
	}
	switch backoff := p.add(&t.path, word, raw, prob); {
	case depth >= t.contexts || word == lmfile.SentenceEnd: // nothing follows it
	case raw > 1 || t.once == nil:
		t.backoffs.request(word, backoff)
	case depth+1 == t.contexts || t.path[depth-1] == lmfile.SentenceStart:
		*backoff = t.once[depth+1].leaf
	default:
		*backoff = t.once[depth+1].inner
	}
}

// A unigramTask writes the n-grams of order 1, and the vocabulary.
type unigramTask struct {
	Model model
	Raw   Blob
}

func (t *unigramTask) run(w *work) (_ []part, vocab Blob) {
	s := &t.Model.Smoother
	probs := s.unigrams(w, t.Model.Unigrams, w.Order == 1)
	backoffs := allocate[float32](w.arena, len(probs))
	if w.Order > 1 {
		for id := range backoffs {
			backoffs[id] = log10(s.unseenBackoff())
		}
	}
	w.readBackoffs(t.Model.Backoffs, func(word uint32, backoff float32) {
		if int(word) < len(backoffs) {
			backoffs[word] = backoff
		}
	})
	writer, raw := t.Model.createPart(w, 1, int64(len(probs)), t.Model.words(w)), w.open(t.Raw)
	for id, prob := range probs {
		if writer.full() {
			writer.flush()
		}
		*writer.add(nil, uint32(id), raw.get(), prob) = backoffs[id]
	}
	file, raw, words := must(w.Create("vocab")), w.open(t.Raw), w.open(t.Model.Words)
	var word []byte
	check(lmfile.WriteVocab(file, len(probs), func(uint32) ([]byte, int64) {
		word = words.appendBytes(word[:0])
		return word, int64(raw.get())
	}))
	return []part{writer.finish()}, must(file.Commit())
}
