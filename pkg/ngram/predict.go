package ngram

import (
	"cmp"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/ngram/lmfile"
	"github.com/bayesq/bayesq/internal/ngram/lmindex"
)

// A Prediction is a word that may come next.
type Prediction struct {
	Word        string
	Probability float64 // only a score, unless the model is [Model.Normalized]
}

// Next returns the k most probable words after the start of a sentence, or all of them if k
// is 0. They include </s> for its end, and <unk> for any word outside the vocabulary.
func (m *Model) Next(start string, k int) []Prediction {
	logs := m.distribution(nil, m.sentenceStart(start))
	if k <= 0 {
		k = len(logs)
	}
	var predictions []Prediction
	for _, id := range highest(logs, k) {
		predictions = append(predictions, Prediction{string(m.index.Words.At(id)), math.Pow(10, logs[id])})
	}
	return predictions
}

// distribution fills dst with the log probability of every word after ids.
func (m *Model) distribution(dst []float64, ids []uint32) []float64 {
	x, h := m.index, m.history(ids)
	dst = slices.Grow(dst[:0], len(x.Unigrams))[:len(x.Unigrams)]
	if x.Closed {
		for id, unigram := range x.Unigrams {
			dst[id] = float64(unigram.Prob + h.backoffs[0])
		}
		for words := range slices.Chunk(x.Followers(ids[len(ids)-1]), touchWords) {
			m.touch(h, words)
			for _, id := range words {
				dst[id] = float64(m.logProb(h, id))
			}
		}
	} else {
		for id := range dst {
			dst[id] = float64(m.logProb(h, uint32(id)))
		}
	}
	dst[lmfile.SentenceStart] = math.Inf(-1)
	return dst
}

const touchWords = 64

// touch fetches the bigrams and trigrams of words, where most searches end.
func (m *Model) touch(h history, words []uint32) {
	var keys [touchWords]uint64
	for i, context := range h.keys[:min(len(h.keys), 2)] {
		for j, id := range words {
			keys[j] = lmindex.Extend(context, id)
		}
		m.index.Tables[i].Touch(keys[:len(words)])
	}
}

// highest returns the places of the k highest values above minus infinity, highest first.
func highest(values []float64, k int) []uint32 {
	var ids []uint32
	trim := func() {
		slices.SortFunc(ids, func(a, b uint32) int { return cmp.Or(cmp.Compare(values[b], values[a]), cmp.Compare(a, b)) })
		ids = ids[:min(k, len(ids))]
	}
	floor := math.Inf(-1)
	for id, v := range values {
		if v <= floor {
			continue
		}
		ids = append(ids, uint32(id))
		if len(ids)/2 >= k {
			trim()
			floor = values[ids[k-1]]
		}
	}
	trim()
	return ids
}
