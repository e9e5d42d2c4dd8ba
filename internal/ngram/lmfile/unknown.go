package lmfile

import (
	"cmp"
	"math"
)

// UnknownShare returns the logarithm of the part of <unk>'s probability that one unknown word gets, if
// count tokens of the training text became <unk>. It is 1/count, as for a word seen once among them.
// With the whole, a line of nonsense would be a line of one of the commonest words.
func UnknownShare(count int64) float64 { return -math.Log10(float64(max(count, 1))) }

// A Narrowing holds the limits by which words of a training text became <unk>. It is zero if none did.
type Narrowing struct {
	MinCount  int  `json:"min_count,omitempty"`
	VocabSize int  `json:"vocab_size,omitempty"`
	Listed    bool `json:"vocab,omitempty"`
}

// With returns the limits of a vocabulary that is narrowed twice.
func (n Narrowing) With(other Narrowing) *Narrowing {
	size := min(cmp.Or(n.VocabSize, other.VocabSize), cmp.Or(other.VocabSize, n.VocabSize))
	return &Narrowing{max(n.MinCount, other.MinCount), size, n.Listed || other.Listed}
}
