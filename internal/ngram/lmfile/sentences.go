package lmfile

import (
	"bytes"
	"iter"

	"github.com/clipperhouse/uax29/v2/sentences"
)

// Split says what a sentence is.
type Split string

// The ways to split. Unicode's rules also end a sentence at every line break.
const (
	SplitLines     Split = "lines"
	SplitSentences Split = "sentences"
	SplitRecords   Split = "records" // not at all
)

// Sentences yields the sentences of a record's text, blank ones included, and whether each is the last.
func (split Split) Sentences(text []byte) iter.Seq2[[]byte, bool] {
	return func(yield func([]byte, bool) bool) {
		if split == SplitRecords {
			yield(text, true)
			return
		}
		for more := true; more; {
			var line []byte
			line, text, _ = bytes.Cut(text, []byte{'\n'})
			more = len(text) > 0
			if split != SplitSentences || len(line) == 0 {
				if !yield(line, !more) {
					return
				}
				continue
			}
			for s := sentences.FromBytes(line); s.Next(); {
				if !yield(s.Value(), !more && s.End() == len(line)) {
					return
				}
			}
		}
	}
}
