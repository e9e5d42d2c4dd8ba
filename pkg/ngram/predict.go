package ngram

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bayesq/bayesq/internal/lmfile"
	"github.com/bayesq/bayesq/internal/lmindex"
	"github.com/bayesq/bayesq/internal/vec"
)

// A Prediction is a word that may come next.
type Prediction struct {
	Word        string
	Probability float64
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
	dst = slices.Grow(dst[:0], len(x.Prob))[:len(x.Prob)]
	if x.Closed {
		for id, prob := range x.Prob {
			dst[id] = float64(prob + h.backoffs[0])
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
		if ids = append(ids, uint32(id)); len(ids)/2 >= k {
			trim()
			floor = values[ids[k-1]]
		}
	}
	trim()
	return ids
}

// Sampling controls Generate.
type Sampling struct {
	// Temperature 1 samples the model as it is. Lower values favour likely words, and 0 takes the likeliest.
	Temperature float64
	// TopK, unless it is 0, keeps only so many of the likeliest words at each step.
	TopK int
	// MaxTokens ends a sentence that has not ended by itself.
	MaxTokens int
}

// Generate returns a random sentence that starts with the prompt. It never draws <unk>.
func (m *Model) Generate(random *rand.Rand, prompt string, options Sampling) string {
	ids, text := m.sentenceStart(prompt), strings.TrimSpace(prompt)
	var logs []float64
	for range options.MaxTokens {
		logs = m.distribution(logs, ids)
		logs[lmfile.Unknown] = math.Inf(-1)
		id := options.draw(random, logs)
		if id == lmfile.SentenceEnd {
			break
		}
		ids, text = append(ids, id), m.tokenizer.join(text, string(m.index.Words.At(id)))
	}
	return text
}

// draw overwrites logs.
func (s Sampling) draw(random *rand.Rand, logs []float64) uint32 {
	if s.TopK == 0 && s.Temperature > 0 {
		return drawTempered(random, logs, s.Temperature, lmfile.SentenceEnd)
	}
	ids := highest(logs, max(s.TopK, 1))
	if len(ids) == 0 {
		return lmfile.SentenceEnd
	}
	if s.Temperature <= 0 {
		return ids[0]
	}
	kept := make([]float64, len(ids))
	for i, id := range ids {
		kept[i] = logs[id]
	}
	return ids[drawTempered(random, kept, s.Temperature, 0)]
}

// drawTempered returns otherwise if nothing is possible.
func drawTempered(random *rand.Rand, logs []float64, temperature float64, otherwise uint32) uint32 {
	top := math.Inf(-1)
	for _, v := range logs {
		if v > top {
			top = v
		}
	}
	if math.IsInf(top, -1) {
		return otherwise
	}
	scale, total := math.Ln10/max(temperature, 1e-300), 0.0
	for block := range slices.Chunk(logs, 512) {
		for i, v := range block {
			block[i] = (v - top) * scale
		}
		vec.ExpTo(block, block)
		for i, weight := range block {
			total += weight
			block[i] = total
		}
	}
	i, _ := slices.BinarySearch(logs, (1-random.Float64())*total)
	return uint32(i)
}

// join adds a token to text, with a space where writers would put one.
func (t Tokenizer) join(text, token string) string {
	if t.Kind == Chars {
		return text + strings.ReplaceAll(token, SpaceToken, " ")
	}
	before, _ := utf8.DecodeLastRuneInString(text)
	after, _ := utf8.DecodeRuneInString(token)
	closeUp := isUnspaced(before) || isUnspaced(after) || strings.ContainsRune("([{“‘", before) || strings.ContainsRune(".,;:!?)]}%”’", after)
	if text == "" || t.Kind == Words && closeUp {
		return text + token
	}
	return text + " " + token
}

// isUnspaced reports whether r belongs to Chinese or Japanese, punctuation included.
func isUnspaced(r rune) bool {
	return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana) || '\u3000' <= r && r <= '\u303f' || '\uff00' <= r && r <= '\uffef'
}
