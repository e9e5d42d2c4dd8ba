package estimate

import "github.com/bayesq/bayesq/internal/lmfile"

// summaryTop is how many n-grams of each order the summary lists.
const summaryTop = 10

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
		word = in.getBytes(word)
		words.Append(word)
	}
	return words
}

// A part is one Parquet file of n-grams.
type part struct {
	File  Blob
	Order int
	Rows  int64
	Top   []lmfile.Gram
}

type partWriter struct {
	*lmfile.PartWriter
	blob  BlobWriter
	order int
	rows  int64
	top   lmfile.Top
}

func (m *model) createPart(w *work, order int, rows int64, words *lmfile.Words) *partWriter {
	if !m.Spell {
		words = nil
	}
	blob := must(w.Create("part"))
	return &partWriter{PartWriter: lmfile.NewPartWriter(blob, order, rows, m.smoothed(), words), blob: blob, order: order, top: lmfile.Top{K: summaryTop}}
}

func (p *partWriter) add(context []uint32, word uint32, count uint64, prob float64) (backoff *float32) {
	if p.rows++; p.top.Wants(int64(count)) {
		g := lmfile.Gram{Count: int64(count)}
		for i, id := range context {
			g.Words[len(context)-1-i] = id
		}
		g.Words[len(context)] = word
		p.top.Add(g)
	}
	return p.Add(context, word, int64(count), log10(min(prob, 1)))
}

func (p *partWriter) finish() part {
	check(p.Close())
	return part{must(p.blob.Commit()), p.order, p.rows, p.top.Sorted()}
}

// A writeTask writes one partition's n-grams of order 2 and above.
type writeTask struct {
	Model model
	Tree  tree
	Rows  []int64 // by depth, before pruning
}

func (t *writeTask) run(w *work) []part {
	s, smoothed := &t.Model.Smoother, t.Model.smoothed()
	var words *lmfile.Words
	if t.Model.Spell {
		words = t.Model.words(w)
	}
	backoffs := w.loadBackoffs(t.Model.Backoffs, s.Vocabulary+1)
	writers := make([]*partWriter, w.Order-1)
	for i := range writers {
		writers[i] = t.Model.createPart(w, i+2, t.Rows[i], words)
	}
	k := t.Tree.walker(w)
	k.smooth(s, s.unigrams(w.open(t.Model.Unigrams), false), func(n *node, depth int) {
		if !n.owned {
			return
		}
		isContext := depth < len(writers) && smoothed
		for i := range n.followers {
			f, writer := &n.followers[i], writers[depth-1]
			if writer.Full() {
				backoffs.deliver()
			}
			if backoff := writer.add(k.path[:depth], f.word, f.raw, n.prob[i]); isContext && f.word != lmfile.SentenceEnd {
				backoffs.request(f.word, backoff)
			}
		}
	})
	k.walk()
	backoffs.deliver()
	var parts []part
	for _, writer := range writers {
		parts = append(parts, writer.finish())
	}
	return parts
}

// A unigramTask writes the n-grams of order 1, and the vocabulary.
type unigramTask struct {
	Model model
	Raw   Blob
}

func (t *unigramTask) run(w *work) (_ []part, vocab Blob) {
	s := &t.Model.Smoother
	probs := s.unigrams(w.open(t.Model.Unigrams), w.Order == 1)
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
		*writer.add(nil, uint32(id), raw.get(), prob) = backoffs[id]
	}
	file, raw := must(w.Create("vocab")), w.open(t.Raw)
	check(lmfile.WriteVocab(file, words, func() int64 { return int64(raw.get()) }))
	return []part{writer.finish()}, must(file.Commit())
}
