// Package mix writes one backoff model that interpolates several, as in Stolcke (2002), "SRILM".
//
// It lists every n-gram that any of the models lists, with the weighted mean of their probabilities, and
// gives each context the backoff that makes it sum to 1. All of that is held in memory.
package mix

import (
	"bytes"
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/ngram/lmfile"
	"github.com/bayesq/bayesq/pkg/ngram"
)

// Options are the checked settings of a mixture.
type Options struct {
	Weights   []float64 // none to fit them on the held-out text
	MaxNgrams int64     // 0 for all
	Memory    int64     // in bytes
}

// A Component is one of the models.
type Component struct {
	Name string
	lmfile.Source
}

// A Mixture is a mixed model in memory.
type Mixture struct {
	lmfile.Summary
	words *lmfile.Lexicon
	model backoffModel
	kept  [][]bool // by level and node; nil if all are
}

// Settings returns how the mixture of models reads text, or why they cannot be mixed.
func Settings(models []Component) (lmfile.Settings, error) {
	settings := models[0].Header().Settings
	for _, m := range models {
		h := m.Header()
		switch {
		case h.Smoothing == lmfile.CountsOnly || h.Smoothing == lmfile.StupidBackoff:
			return settings, badinput.Errorf("%s has smoothing: %s, which gives no probabilities to mix; smooth its counts anew with ngram train --from", m.Name, h.Smoothing)
		case !h.CutsLike(settings):
			return settings, badinput.Errorf("%s has %s, and %s has %s; models can be mixed only if they cut text alike", models[0].Name, settings.Cutting(), m.Name, h.Cutting())
		}
		settings.Normalize = settings.Normalize || h.Normalize
	}
	settings.Smoothing = lmfile.Mixture
	return settings, nil
}

// Subwords returns the SentencePiece model that is stored with a component, or nil.
func (c Component) Subwords() (*ngram.Subwords, error) {
	file, err := c.ReadTokenizer()
	if err != nil || c.Header().Subwords == "" {
		return nil, err
	}
	return ngram.ParseSubwords(file)
}

// sizes returns the most n-grams of each order that the mixture of well-formed models can have.
func sizes(models []Component) (sizes []int64) {
	for _, m := range models {
		for i, n := range m.Header().Ngrams {
			if i == len(sizes) {
				sizes = append(sizes, 0)
			}
			sizes[i] += n
		}
	}
	return sizes
}

// Bytes returns about how much memory mixing takes.
func Bytes(models []Component) int64 {
	const trieBytes, valueBytes, massBytes, wordBytes = 26, 4, 16, 60
	all, total := sizes(models), int64(0)
	for _, n := range all {
		total += n
	}
	return total*int64(trieBytes+valueBytes*(len(models)+2)) + slices.Max(all)*massBytes + all[0]*wordBytes
}

// Mix mixes models. dev, unless nil, calls its argument with the texts of the held-out records.
func Mix(ctx context.Context, models []Component, dev func(use func(text []byte)) error, o Options) (_ *Mixture, err error) {
	m := &Mixture{}
	if m.Settings, err = Settings(models); err != nil {
		return nil, err
	}
	if need := Bytes(models); need > o.Memory || slices.Max(sizes(models)) >= math.MaxUint32 {
		return nil, badinput.Errorf("mixing these models takes about %d MiB, and there are %d; raise --memory, or first make them smaller with max_ngrams", need>>20, o.Memory>>20)
	}
	parts, err := m.read(ctx, models)
	if err != nil {
		return nil, err
	}
	heldOut, err := m.readDev(models[0], dev)
	if err != nil {
		return nil, err
	}
	devProbs := make([][]float64, len(parts))
	for i, p := range parts {
		devProbs[i] = heldOut.probs(m.model.complete(p.probs), p.unknownShare)
	}
	m.Weights = slices.Clone(o.Weights)
	if len(m.Weights) == 0 {
		m.Weights = fitWeights(devProbs)
	}
	m.model = m.model.complete(m.mean(parts))
	if o.MaxNgrams > 0 {
		if err := m.prune(o.MaxNgrams, !slices.ContainsFunc(parts, func(p part) bool { return !p.hasCounts })); err != nil {
			return nil, err
		}
	}
	m.Dev = heldOut.evaluate(m.model, lmfile.UnknownShare(m.model.trie[0].counts[lmfile.Unknown]))
	return m, ctx.Err()
}

// A part is a component's probabilities, by the nodes of the mixture.
type part struct {
	probs        values
	ids          []uint32 // in the mixture, by the component's own
	unknownShare float64  // of <unk>, for one word
	hasCounts    bool
}

func (m *Mixture) read(ctx context.Context, models []Component) ([]part, error) {
	parts, all := make([]part, len(models)), sizes(models)
	if err := m.numberWords(models, parts, all); err != nil {
		return nil, err
	}
	t := m.model.trie
	for i, model := range models {
		p := &parts[i]
		for depth := 1; depth < len(model.Header().Ngrams); depth++ {
			p.probs[depth] = make([]float32, 0, all[depth])
			err := model.Read(depth+1, func(rows *lmfile.Rows) error {
				p.addRows(t, rows)
				return ctx.Err()
			})
			if err != nil {
				return nil, err
			}
		}
	}
	m.Order = len(t)
	return parts, nil
}

func (p *part) addRows(t trie, rows *lmfile.Rows) {
	nodes, last := make([]uint32, rows.Len()), len(rows.Words)-1
	for depth, column := range rows.Words { // a column at a time, so that cache misses overlap
		for i, id := range column {
			if depth == 0 {
				nodes[i] = p.ids[id]
			} else {
				nodes[i] = t.add(depth, nodes[i], p.ids[id])
			}
		}
	}
	for i, node := range nodes {
		if rows.Words[last][i] != lmfile.SentenceStart { // which is never predicted
			p.probs.set(last, node, fromLog(rows.Prob[i]))
		}
		if p.hasCounts {
			t[last].counts[node] += rows.Count[i]
		}
	}
}

func fromLog(x float32) float32 { return float32(math.Exp(math.Ln10 * float64(x))) }

// numberWords joins the vocabularies, by falling count, and reads the unigrams.
func (m *Mixture) numberWords(models []Component, parts []part, sizes []int64) error {
	arrived, counts := lmfile.NewLexicon(), make([]int64, sizes[0])
	probs := make([][]float32, len(models))
	for i, model := range models {
		words, err := model.Vocab()
		if err != nil {
			return err
		}
		p := &parts[i]
		for id := range uint32(words.Len()) {
			p.ids = append(p.ids, arrived.Add(words.At(id)))
		}
		probs[i], p.unknownShare = make([]float32, words.Len()), 1
		err = model.Read(1, func(rows *lmfile.Rows) error {
			p.hasCounts = len(rows.Count) > 0
			for row, id := range rows.Words[0] {
				probs[i][id] = fromLog(rows.Prob[row])
				if p.hasCounts {
					counts[p.ids[id]] += rows.Count[row]
				}
				if p.hasCounts && id == lmfile.Unknown {
					p.unknownShare = math.Pow(10, lmfile.UnknownShare(rows.Count[row]))
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	byRank, ids := make([]uint32, arrived.Len()), make([]uint32, arrived.Len())
	for i := range byRank {
		byRank[i] = uint32(i)
	}
	slices.SortFunc(byRank[lmfile.FirstWord:], func(a, b uint32) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), bytes.Compare(arrived.At(a), arrived.At(b)))
	})
	sizes[0] = int64(len(ids))
	m.words, m.model.trie = lmfile.NewLexicon(), newTrie(sizes)
	for id, arrival := range byRank {
		ids[arrival], m.model.trie[0].counts[id] = m.words.Add(arrived.At(arrival)), counts[arrival]
	}
	for i := range parts {
		for own, arrival := range parts[i].ids {
			parts[i].ids[own] = ids[arrival]
		}
		parts[i].probs = make(values, len(sizes))
		parts[i].setUnigrams(probs[i], len(ids))
	}
	return nil
}

// setUnigrams gives nothing to a word that the component lacks. Were each to get its <unk>, the sum would be well above 1.
func (p *part) setUnigrams(own []float32, vocabulary int) {
	own[lmfile.SentenceStart] = 0
	var total float64
	for _, prob := range own {
		total += float64(prob)
	}
	p.probs[0] = make([]float32, vocabulary)
	for id, prob := range own {
		p.probs[0][p.ids[id]] = float32(float64(prob) / total)
	}
}

// mean scales the weights to sum to 1, and returns the weighted mean of the parts, in the memory of the first.
func (m *Mixture) mean(parts []part) values {
	var sum float64
	for _, weight := range m.Weights {
		sum += weight
	}
	for i := range m.Weights {
		m.Weights[i] /= sum
	}
	mean := parts[0].probs
	for depth, probs := range mean {
		for node := range probs {
			var p float64
			for i, weight := range m.Weights {
				p += float64(weight * float64(parts[i].probs[depth][node]))
			}
			probs[node] = float32(p)
		}
	}
	for i := range parts {
		parts[i].probs = nil
	}
	return mean
}
