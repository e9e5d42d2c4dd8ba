package ngram

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bayesq/bayesq/internal/ngram/lmfile"
	"github.com/bayesq/bayesq/internal/vec"
)

// Sampling controls [Model.Generate]. The zero value takes the likeliest word at every step.
type Sampling struct {
	// Temperature 1 samples the model as it is. Lower values favour likely words, and 0 takes the likeliest.
	Temperature float64
	// TopK, unless it is 0, keeps only so many of the likeliest words at each step.
	TopK int
	// MaxTokens ends a sentence that has not ended by itself; 0 means 100.
	MaxTokens int
}

const usualMaxTokens = 100

// Generate returns a random sentence that starts with the prompt. It never draws <unk>.
// Calls that overlap need a source of randomness each.
func (m *Model) Generate(random *rand.Rand, prompt string, options Sampling) string {
	ids, text := m.sentenceStart(prompt), strings.TrimSpace(prompt)
	var logs []float64
	for range cmp.Or(options.MaxTokens, usualMaxTokens) {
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
	if t.Kind == SentencePiece {
		return joinPiece(text, token)
	}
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
