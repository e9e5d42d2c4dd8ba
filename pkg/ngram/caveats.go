package ngram

import (
	"fmt"

	"github.com/bayesq/bayesq/internal/ngram/lmfile"
)

// Caveats returns, in words for a user, what would mislead in comparing texts by a score
// that this model gave. The score is the sum over those texts.
func (m *Model) Caveats(total Score) []string {
	var caveats []string
	if !m.index.EndsSentences {
		caveats = append(caveats, "it has no </s>, so the ends of sentences are not scored")
	}
	switch unknown := m.index.Unigrams[lmfile.Unknown].Prob; {
	case total.OOVs == 0:
	case unknown <= lmfile.ARPAZero:
		caveats = append(caveats, fmt.Sprintf("it gives <unk> no probability, so each unknown word (%d here) makes its text all but impossible", total.OOVs))
	case m.index.UnknownCount <= 1 && m.isCommon(unknown):
		caveats = append(caveats, "every unknown word gets the whole probability of <unk>, which is a common word in it, so junk may score better than real text; "+
			"use the run folder of a model with min_count, or a kneser-ney model of all the words")
	}
	return caveats
}

// isCommon reports whether a unigram of this probability is among the likeliest: the top hundred or hundredth, and the top half.
func (m *Model) isCommon(prob float32) bool {
	n, rank := len(m.index.Unigrams), 0
	for _, u := range m.index.Unigrams {
		rank += one(u.Prob >= prob)
	}
	return 2*rank < n && rank <= max(n/100, 100)
}
