package filter

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/ngram/corpus"
)

// overlapWords is the length of a shared passage that counts as contamination (Brown et al. 2020, appendix C).
const overlapWords = 13

// A testSet holds a 64-bit hash of each passage of overlapWords words in some test text.
type testSet map[uint64]struct{}

// passages yields the hash of each run of overlapWords words. Whatever the model's tokenizer, words stand between
// white space, and only their letters and digits count, in any case. Each character of Chinese or Japanese is a word.
func passages(text []byte) iter.Seq[uint64] {
	const letterFactor, wordFactor = 0x100000001b3, 0x9e3779b97f4a7c15
	return func(yield func(uint64) bool) {
		var recent [overlapWords]uint64 // a ring of the last words, each already times wordFactor^overlapWords
		var word, passage uint64
		words, oldestFactor := 0, uint64(1)
		for range overlapWords {
			oldestFactor *= wordFactor
		}
		endWord := func() bool {
			if word == 0 {
				return true
			}
			word = (word ^ word>>32) * wordFactor
			word ^= word >> 29
			oldest := &recent[words%overlapWords]
			passage = passage*wordFactor + word - *oldest
			*oldest, word, words = word*oldestFactor, 0, words+1
			return words < overlapWords || yield(passage)
		}
		for _, r := range string(norm.NFC.Bytes(text)) {
			isWord := r >= utf8.RuneSelf && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana)
			if (isWord || unicode.IsSpace(r)) && !endWord() {
				return
			}
			if unicode.IsLetter(r) || unicode.IsNumber(r) || r >= utf8.RuneSelf && unicode.IsMark(r) {
				word = (word ^ word>>31 ^ uint64(unicode.ToLower(r))) * letterFactor
			}
			if isWord && !endWord() {
				return
			}
		}
		endWord()
	}
}

func (s testSet) overlaps(text []byte) bool {
	for passage := range passages(text) {
		if _, shared := s[passage]; shared {
			return true
		}
	}
	return false
}

// readTestSet reads the files with which each calls its argument.
func readTestSet(ctx context.Context, each func(use func(corpus.Input) error) error, warn func(format string, args ...any)) (testSet, error) {
	set := testSet{}
	var records, short int
	err := each(func(in corpus.Input) error {
		return corpus.Map(ctx, in, 1, corpus.Each(func(text []byte) []uint64 { return slices.Collect(passages(text)) }), func(batch []corpus.Mapped[[]uint64]) error {
			for _, r := range batch {
				for _, passage := range r.Result {
					set[passage] = struct{}{}
				}
				if len(bytes.TrimSpace(r.Text)) == 0 {
					continue
				}
				records++
				if len(r.Result) == 0 {
					short++
				}
			}
			return nil
		})
	})
	switch {
	case badinput.Is(err) && strings.Contains(err.Error(), "text_field"):
		return nil, fmt.Errorf("%w\nfor the test set, that key is overlap_field (--overlap-field)", err)
	case err != nil:
		return nil, err
	case len(set) == 0:
		return nil, badinput.Errorf("no line or record of exclude_overlap has %d words, so nothing could be dropped for it", overlapWords)
	case short > 0:
		warn("%d of the %d lines or records of exclude_overlap have fewer than %d words, so nothing is dropped for them", short, records, overlapWords)
	}
	return set, nil
}

func (s testSet) encode() (data []byte) {
	for _, passage := range slices.Sorted(maps.Keys(s)) {
		data = binary.LittleEndian.AppendUint64(data, passage)
	}
	return data
}

func decodeTestSet(data []byte) testSet {
	set := make(testSet, len(data)/8)
	for passage := range slices.Chunk(data, 8) {
		set[binary.LittleEndian.Uint64(passage)] = struct{}{}
	}
	return set
}
