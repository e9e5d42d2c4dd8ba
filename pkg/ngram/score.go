package ngram

import (
	"bytes"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/lmfile"
	"github.com/bayesq/bayesq/internal/lmindex"
)

// A Score sums over the tokens of some text. The end of each sentence is a token, and its start is not.
type Score struct {
	Log10Prob float64
	Tokens    int64
	// OOVs counts the tokens outside the vocabulary, which are scored as <unk>.
	// KnownLog10Prob sums over the others.
	OOVs           int64
	KnownLog10Prob float64
}

// Add adds the score of more text.
func (s *Score) Add(other Score) {
	s.Log10Prob += other.Log10Prob
	s.Tokens += other.Tokens
	s.OOVs += other.OOVs
	s.KnownLog10Prob += other.KnownLog10Prob
}

// Perplexity is the inverse of the geometric mean of the probabilities.
// It has no meaning unless the model is [Model.Normalized].
func (s Score) Perplexity() float64 { return math.Pow(10, -s.Log10Prob/float64(s.Tokens)) }

// PerplexityExcludingOOV is the perplexity of the tokens in the vocabulary.
func (s Score) PerplexityExcludingOOV() float64 {
	return math.Pow(10, -s.KnownLog10Prob/float64(s.Tokens-s.OOVs))
}

// A WordScore is the score of one token.
type WordScore struct {
	Word      string
	Log10Prob float64
	Order     int // of the n-gram that was found
	OOV       bool
}

// Score scores text, whose lines are sentences unless the model was trained to split them further.
// Blank lines are passed over, but a text with no tokens at all counts as one empty sentence.
func (m *Model) Score(text []byte) Score { return m.ScoreWords(text, nil) }

// ScoreWords is like Score, and also calls each, unless that is nil, for every token.
func (m *Model) ScoreWords(text []byte, each func(WordScore)) Score {
	s := m.scorers.Get().(*scorer)
	defer m.scorers.Put(s)
	s.total, s.each = Score{}, each
	for sentence, last := range m.index.Split.Sentences(text) {
		s.sentence(sentence, m.index.BlankLines || last && s.total.Tokens == 0)
	}
	return s.total
}

// A scorer holds the buffers of one goroutine.
type scorer struct {
	*Model
	total  Score
	each   func(WordScore)
	words  [][]byte
	ids    []uint32
	places []place
	keys   []uint64
}

// A place is the state of one token as the orders are tried in turn.
type place struct {
	key     uint64  // of the n-gram that ends here
	prob    float32 // so far, with the backoffs since the longest match
	backoff float32 // of that n-gram as a context
	order   int32   // of the longest match
	wanted  bool
}

// windowBytes bounds the buffers, and keeps the slots that were touched in the cache until they are read.
const windowBytes = 1 << 11

var sentenceEnd = []byte(lmfile.Reserved[lmfile.SentenceEnd])

func (s *scorer) sentence(text []byte, evenIfEmpty bool) {
	s.ids = append(s.ids[:0], lmfile.SentenceStart)
	for empty := true; ; {
		end := s.windowEnd(text)
		s.words, text = s.tokens(s.words[:0], text[:end]), text[end:]
		if empty = empty && len(s.words) == 0; len(text) == 0 && (evenIfEmpty || !empty) {
			s.words = append(s.words, sentenceEnd)
		}
		context := len(s.ids)
		s.ids = s.index.IDs(s.ids, s.words)
		s.score()
		s.sum(context)
		if len(text) == 0 {
			return
		}
		s.ids = append(s.ids[:0], s.ids[max(len(s.ids)-s.Order()+1, 0):]...)
	}
}

// windowEnd returns a place to cut text that changes no token. Under Chars, a space is one.
func (s *scorer) windowEnd(text []byte) int {
	if len(text) > windowBytes && s.tokenizer.Kind != Chars {
		if i := bytes.IndexByte(text[windowBytes:], ' '); i >= 0 {
			return windowBytes + i
		}
	}
	return len(text)
}

// score finds the log probability of each id after those before it. It goes order by
// order, not word by word, so that the cache misses of a sentence overlap.
func (s *scorer) score() {
	x, ids := s.index, s.ids
	s.places = slices.Grow(s.places[:0], len(ids))[:len(ids)]
	places := s.places
	for i, id := range ids {
		places[i] = place{key: lmindex.Extend(0, id), prob: x.Prob[id], backoff: x.Backoff[id], order: 1}
	}
	for t := range x.Tables {
		table, shorter := &x.Tables[t], int32(t+1)
		s.keys = s.keys[:0]
		for i := len(ids) - 1; i > t; i-- {
			p, before := &places[i], &places[i-1]
			p.key = lmindex.Extend(before.key, ids[i])
			if p.wanted = min(p.order, before.order) == shorter || !x.Closed; p.wanted {
				s.keys = append(s.keys, p.key)
			}
		}
		table.Touch(s.keys)
		for i := len(ids) - 1; i > t; i-- {
			p := &places[i]
			p.prob, p.backoff = p.prob+places[i-1].backoff, s.unseenBackoff
			if p.wanted {
				if prob, backoff, found := table.Find(p.key); found {
					p.prob, p.backoff, p.order = prob, backoff, shorter+1
				}
			}
		}
	}
}

// sum adds up the tokens after the given number of context words.
func (s *scorer) sum(context int) {
	for i, p := range s.places[context:] {
		prob, oov := float64(p.prob), s.ids[context+i] == lmfile.Unknown
		if s.total.Log10Prob += prob; oov {
			s.total.OOVs++
		} else {
			s.total.KnownLog10Prob += prob
		}
		if s.each != nil {
			s.each(WordScore{string(s.words[i]), prob, int(p.order), oov})
		}
	}
	s.total.Tokens += int64(len(s.words))
}
