package subword

import (
	"bytes"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"

	"github.com/bayesq/bayesq/internal/ngram/lmfile"
)

// An encoder holds the buffers of one goroutine.
type encoder struct {
	*Model
	cache   *wordCache
	words   []wordSpan // the next of the sentence
	touched uint8      // only keeps the compiler from dropping the early reads
	cuts    []cut      // of the current word
	// score is that of the sentence so far, under a unigram model. SentencePiece rounds it
	// to a float32 at every piece, and that decides between cuts that are nearly as good.
	score   float32
	ends    []pathEnd
	symbols []symbol
	pairs   pairHeap
}

// A wordSpan is a stretch of text that no piece reaches beyond.
type wordSpan struct {
	length int
	entry  *cachedWord // where it may be
}

// A cut is the next piece of a word.
type cut struct {
	length int32
	id     int32 // none if it is unknown; not kept in the cache
}

// A wordCache holds the pieces of recent short words, each in one line of the processor's cache.
type wordCache [1 << 17]cachedWord

type cachedWord struct {
	word           [24]byte
	length, pieces uint8
	lengths        [6]uint8
	// margin is by how much the pieces beat any others, and magnitude bounds the sums on the way.
	margin, magnitude float32
	scores            [6]float32
}

// Append adds the pieces of a sentence to dst. They must not be changed. Unknown characters in a row are
// one piece or, under byte fallback, a piece such as <0xE2> for each of their bytes.
func (m *Model) Append(dst [][]byte, sentence []byte) [][]byte {
	e := m.encoders.Get().(*encoder)
	defer m.encoders.Put(e)
	e.score = 0
	afterUnknown := false
	for text := m.normalizer.normalize(sentence); len(text) > 0; {
		for _, w := range e.nextWords(text) {
			e.cutWord(text[:w.length], w.entry)
			for _, c := range e.cuts {
				switch {
				case c.id == none && m.byteFallback:
					for _, b := range text[:c.length] {
						dst = append(dst, bytePieces[b])
					}
				case c.id == none && afterUnknown:
					last := &dst[len(dst)-1]
					*last = (*last)[:len(*last)+int(c.length)]
				default:
					dst = append(dst, text[:c.length])
				}
				text, afterUnknown = text[c.length:], c.id == none
			}
		}
	}
	return dst
}

// nextWords returns the first words of text. It reads their entries in a loop so tight that the cache misses overlap.
func (e *encoder) nextWords(text []byte) []wordSpan {
	const most = 64
	e.words = e.words[:0]
	for len(text) > 0 && len(e.words) < most {
		end := e.wordEnd(text)
		e.words = append(e.words, wordSpan{end, &e.cache[hashWord(text[:end])%uint64(len(e.cache))]})
		text = text[end:]
	}
	var touched uint8
	for _, w := range e.words {
		touched += w.entry.length
	}
	e.touched = touched
	return e.words
}

// hashWord spares short words a loop over their length.
func hashWord(word []byte) uint64 {
	if len(word) > lmfile.MaxPacked {
		return xxhash.Sum64(word)
	}
	low, high := lmfile.Pack(word)
	top, bottom := bits.Mul64(low^0xd6e8feb86659fd93, high^0x9e3779b97f4a7c15)
	return top ^ bottom
}

// MayLeaveBlanks is false if no piece of a sentence can hold a space, a tab, a line break or NUL.
func (m *Model) MayLeaveBlanks(sentence []byte) bool {
	return m.normalizer.makesBlanks || slices.ContainsFunc([]byte("\t\r\n\x00"), func(c byte) bool { return bytes.IndexByte(sentence, c) >= 0 })
}

var bytePieces = func() (pieces [256][]byte) {
	for b := range pieces {
		pieces[b] = fmt.Appendf(nil, "<0x%02X>", b)
	}
	return pieces
}()

// wordEnd returns the length of the first word, with the spaces before it.
func (m *Model) wordEnd(text []byte) int {
	if !m.byWord {
		return len(text)
	}
	end := 0
	for startsWithSpace(text[end:]) {
		end += len(Space)
	}
	for ; ; end++ {
		i := bytes.IndexByte(text[end:], Space[0])
		if i < 0 {
			return len(text)
		}
		end += i
		if startsWithSpace(text[end:]) {
			return end
		}
	}
}

func startsWithSpace(text []byte) bool {
	return len(text) >= len(Space) && string(text[:len(Space)]) == Space
}

func (e *encoder) cutWord(word []byte, entry *cachedWord) {
	e.cuts = e.cuts[:0]
	if bytes.Equal(entry.word[:entry.length], word) && e.isSure(entry) {
		for i, length := range entry.lengths[:entry.pieces] {
			e.cuts, e.score = append(e.cuts, cut{length: int32(length)}), e.score+entry.scores[i]
		}
		return
	}
	found := cachedWord{length: uint8(len(word)), margin: math.MaxFloat32}
	if e.isBPE {
		e.merge(word)
	} else {
		found.margin, found.magnitude = e.findBestPath(word)
	}
	if len(word) > len(found.word) || len(e.cuts) > len(found.lengths) {
		return
	}
	for i, c := range e.cuts {
		if c.id == none {
			return
		}
		found.lengths[i], found.scores[i], found.pieces = uint8(c.length), e.pieces[c.id].score, uint8(i+1)
	}
	copy(found.word[:], word)
	*entry = found
}

// isSure reports whether a cached word's margin is more than rounding could undo, at the score so far.
func (e *encoder) isSure(c *cachedWord) bool {
	return e.isBPE || c.margin > roundingOver(int(c.length), e.score, c.magnitude)
}

// roundingOver bounds how far two sums of float32s can drift apart, in so many steps from a score.
func roundingOver(steps int, score, magnitude float32) float32 {
	return float32(steps) * 0x1p-23 * (max(score, -score) + magnitude)
}

// charLength is the length of the character that text starts with.
func charLength(text []byte) int {
	_, size := utf8.DecodeRune(text)
	return size
}
