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

func (m *model) words(w *work) *lmfile.Words {
	words := &lmfile.Words{Text: make([]byte, 0, m.Words.Size), Ends: make([]uint32, 0, m.Smoother.Vocabulary+1)}
	var word []byte
	for in := w.open(m.Words); in.more(); {
		word = in.appendBytes(word[:0])
		words.Append(word)
	}
	return words
}

// A writeTask writes one partition's n-grams of order 2 and above.
type writeTask struct {
	Model model
	Tree  tree
	Rows  []int64 // by depth, before pruning
}

// A treeWriter turns the nodes of a walk into rows.
type treeWriter struct {
	*walker
	parts    []*partWriter // by depth from 1
	backoffs *backoffTable
	contexts int           // the depth from which on n-grams need no backoff
	once     []onceBackoff // by depth; nil if these travel like the others
}

// A onceBackoff is that of a context seen once.
type onceBackoff struct{ inner, leaf float32 }

func (t *writeTask) run(w *work) []part {
	s := &t.Model.Smoother
	var words *lmfile.Words
	if t.Model.Spell {
		words = t.Model.words(w)
	}
	out := &treeWriter{walker: t.Tree.walker(w, s, s.unigrams(w, t.Model.Unigrams, false)), backoffs: w.loadBackoffs(t.Model.Backoffs, s.Vocabulary+1)}
	for i, rows := range t.Rows {
		out.parts = append(out.parts, t.Model.createPart(w, i+2, rows, words))
	}
	if t.Model.smoothed() {
		out.contexts = w.Order - 1
	}
	if !s.backoffsNeedLower() {
		out.once = each(s.Orders, func(p orderParams) onceBackoff {
			return onceBackoff{log10(out.rule(&p, p.seenOnce(0), false).backoff), log10(out.rule(&p, p.seenOnce(0), true).backoff)}
		})
	}
	out.walk(out.addNode, out.addOnce)
	out.backoffs.deliver()
	return each(out.parts, (*partWriter).finish)
}

func (t *treeWriter) addNode(n *node, depth int) {
	if n.owned {
		for i := range n.followers {
			t.add(depth, n.followers[i].word, n.followers[i].raw, n.prob[i])
		}
	}
}

func (t *treeWriter) addOnce(depth int, word uint32, prob, _ float64) {
	if t.smoother.Orders[depth].Prune == 0 {
		t.add(depth, word, 1, prob)
	}
}

func (t *treeWriter) add(depth int, word uint32, raw uint64, prob float64) {
	p := t.parts[depth-1]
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
	backoffs := make([]float32, len(probs))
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
	words := t.Model.words(w)
	writer, raw := t.Model.createPart(w, 1, int64(len(probs)), words), w.open(t.Raw)
	for id, prob := range probs {
		if writer.full() {
			writer.flush()
		}
		*writer.add(nil, uint32(id), raw.get(), prob) = backoffs[id]
	}
	file, raw := must(w.Create("vocab")), w.open(t.Raw)
	check(lmfile.WriteVocab(file, words, func() int64 { return int64(raw.get()) }))
	return []part{writer.finish()}, must(file.Commit())
}
