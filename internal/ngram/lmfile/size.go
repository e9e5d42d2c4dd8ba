package lmfile

import "github.com/bayesq/bayesq/internal/base/badinput"

// HeldOutCount returns about how often something that a text holds count times would be in another text of that size.
// Pruning weighs a context by it, since its own count flatters a rare one (Church and Gale 1991).
func HeldOutCount(count uint64) float64 { return max(float64(count)-0.75, 0) }

// TooFewNgrams is the error for a max_ngrams that the words alone exceed.
func TooFewNgrams(most int64, words int) error {
	return badinput.Errorf("max_ngrams is %d, and the vocabulary alone has %d words; raise it, or narrow the vocabulary with vocab_size or min_count", most, words)
}
