package ngram

import (
	"bytes"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/ngram/kenlm"
	"github.com/bayesq/bayesq/internal/ngram/lmfile"
	"github.com/bayesq/bayesq/internal/ngram/lmindex"
)

// A scorer holds the buffers of one goroutine. It scores a few hundred words at once, of
// however many sentences, and order by order, so that their cache misses overlap.
type scorer struct {
	*Model
	each   func(WordScore)
	totals []Score // by text

	words     [][]byte // with <s> and </s>
	spans     []span
	allIDs    []uint32
	allPlaces []place
	// These are of one batch of the words.
	ids    []uint32
	places []place
	// The n-grams of the current order that may be part of a longer one, by their last word.
	grams  []gram
	keys   []uint64
	binary kenlm.Batch
}

// A span is the words [from, to) that count towards a text.
type span struct{ text, from, to int }

// A place is the state of one word as the orders are tried in turn.
type place struct {
	prob  float32 // so far, with the backoffs since the longest match
	order int32   // of the longest match
}

type gram struct {
	last    int32 // its place
	backoff float32
}

// batchWords and windowBytes bound the buffers, and keep the slots that were touched in the cache until they are read.
const batchWords, windowBytes = 256, 1 << 11

var (
	startToken = []byte(lmfile.Reserved[lmfile.SentenceStart])
	endToken   = []byte(lmfile.Reserved[lmfile.SentenceEnd])
)

// addSentence reports whether the sentence counts.
func (s *scorer) addSentence(text int, sentence []byte, evenIfEmpty bool) bool {
	s.words = append(s.words, startToken)
	for counts := evenIfEmpty; ; {
		from, end := len(s.words), s.windowEnd(sentence)
		s.words, sentence = s.tokens(s.words, sentence[:end]), sentence[end:]
		s.totals[text].Words += int64(len(s.words) - from)
		counts = counts || len(s.words) > from
		if counts && len(sentence) == 0 && s.index.EndsSentences {
			s.words = append(s.words, endToken)
		}
		s.spans = append(s.spans, span{text, from, len(s.words)})
		if len(s.words) >= batchWords {
			s.flush()
		}
		if len(sentence) == 0 {
			return counts
		}
	}
}

// windowEnd returns a place to cut text that changes no token. Under Chars and SentencePiece, a space is part of one.
func (s *scorer) windowEnd(text []byte) int {
	if len(text) > windowBytes && s.tokenizer.Kind != Chars && s.tokenizer.Kind != SentencePiece {
		if i := bytes.IndexByte(text[windowBytes:], ' '); i >= 0 {
			return windowBytes + i
		}
	}
	return len(text)
}

// flush scores the spans, and keeps only the context of the next word. It takes a long text a batch at a time.
func (s *scorer) flush() {
	n, context := len(s.words), s.Order()-1
	s.allPlaces = s.allPlaces[:0]
	if s.index.Binary != nil {
		s.allIDs = s.index.Binary.IDs(&s.binary, s.allIDs[:0], s.words)
	} else {
		s.allIDs = s.index.IDs(s.allIDs[:0], s.words)
	}
	for from := 0; from < n; from += 2 * batchWords {
		start := max(from-context, 0)
		s.ids = s.allIDs[start:min(from+2*batchWords, n)]
		if s.index.Binary != nil {
			s.findInBinary()
		} else {
			s.findInTables()
		}
		s.allPlaces = append(s.allPlaces, s.places[from-start:]...)
	}
	for _, span := range s.spans {
		s.sum(span)
	}
	s.words, s.spans = append(s.words[:0], s.words[max(n-context, 0):]...), s.spans[:0]
}

func (s *scorer) findInBinary() {
	s.index.Binary.Score(&s.binary, s.ids)
	s.places = s.places[:0]
	for i, prob := range s.binary.Probs {
		s.places = append(s.places, place{prob, s.binary.Orders[i]})
	}
}

func (s *scorer) findInTables() {
	x, n := s.index, len(s.ids)
	s.places, s.grams, s.keys = slices.Grow(s.places[:0], n)[:n], slices.Grow(s.grams[:0], n)[:n], slices.Grow(s.keys[:0], n)[:n]
	places, grams, keys, unigrams := s.places, s.grams, s.keys, x.Unigrams
	for i, id := range s.ids {
		u := unigrams[id]
		places[i], grams[i], keys[i] = place{u.Prob, 1}, gram{int32(i), u.Backoff}, lmindex.Extend(0, id)
	}
	for t := range x.Tables {
		s.extend()
		s.lookUp(&x.Tables[t], int32(t+2))
	}
}

// extend charges each n-gram's backoff to the next word, and makes it longer by that word,
// if the rest of the longer one is among the n-grams too. It is written not to branch on that.
func (s *scorer) extend() {
	grams, keys, n := s.grams, s.keys, 0
	absent := uint32(math.MaxUint32) // a word that is in no bigram
	if s.skipsAbsent && !s.index.UnknownInBigrams {
		absent = lmfile.Unknown
	}
	for j, g := range grams {
		next := int(g.last) + 1
		if next == len(s.ids) {
			break
		}
		id := s.ids[next]
		wanted := one(int(grams[min(j+1, len(grams)-1)].last) == next) & one(id != lmfile.SentenceStart) & one(id != absent) & one(s.ids[g.last] != absent)
		s.places[next].prob += g.backoff
		grams[n].last, keys[n] = int32(next), lmindex.Extend(keys[j], id)
		n += wanted
	}
	s.grams, s.keys = grams[:n], keys[:n]
}

func one(condition bool) (n int) {
	if condition {
		n = 1
	}
	return n
}

// lookUp gives the n-grams their probabilities and backoffs, and drops those that need go no further.
func (s *scorer) lookUp(table *lmindex.Table, order int32) {
	grams, keys, n := s.grams, s.keys, 0
	table.Touch(keys)
	for j, key := range keys {
		last := grams[j].last
		prob, backoff, found := table.Find(key)
		switch {
		case found:
			s.places[last] = place{prob, order}
		case s.skipsAbsent:
			continue
		default:
			backoff = s.unseenBackoff
		}
		grams[n], keys[n] = gram{last, backoff}, key
		n++
	}
	s.grams, s.keys = grams[:n], keys[:n]
}

func (s *scorer) sum(span span) {
	total := s.totals[span.text]
	for i := span.from; i < span.to; i++ {
		prob, oov := float64(s.allPlaces[i].prob), s.allIDs[i] == lmfile.Unknown
		if oov {
			total.OOVs++
			if string(s.words[i]) != lmfile.Reserved[lmfile.Unknown] { // a literal <unk> stands for them all
				prob += s.unknownShare
			}
		} else {
			total.KnownLog10Prob += prob
		}
		total.Log10Prob += prob
		if s.each != nil {
			s.each(WordScore{string(s.words[i]), prob, int(s.allPlaces[i].order), oov})
		}
	}
	total.Tokens += int64(span.to - span.from)
	s.totals[span.text] = total
}
