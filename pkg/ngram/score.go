package ngram

import (
	"math"
	"slices"
)

// A Score sums over the tokens of some text. The end of each sentence is a token, and its start is not.
type Score struct {
	Log10Prob float64
	Tokens    int64
	Words     int64 // the tokens that are not the end of a sentence
	// OOVs counts the tokens outside the vocabulary, which are scored as <unk>. Where n tokens of a run's
	// training text became <unk>, each gets 1/n of its probability. KnownLog10Prob sums over the others.
	OOVs           int64
	KnownLog10Prob float64
}

// Add adds the score of more text.
func (s *Score) Add(other Score) {
	s.Log10Prob += other.Log10Prob
	s.Tokens += other.Tokens
	s.Words += other.Words
	s.OOVs += other.OOVs
	s.KnownLog10Prob += other.KnownLog10Prob
}

// Perplexity is the inverse of the geometric mean of the probabilities.
// It has no meaning unless the model is [Model.Normalized].
func (s Score) Perplexity() float64 { return perplexity(s.Log10Prob, s.Tokens) }

// PerplexityExcludingOOV is the perplexity of the tokens in the vocabulary.
func (s Score) PerplexityExcludingOOV() float64 {
	return perplexity(s.KnownLog10Prob, s.Tokens-s.OOVs)
}

func perplexity(log10Prob float64, tokens int64) float64 {
	return math.Exp(-math.Ln10 * log10Prob / float64(tokens))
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
	return m.scoreTexts([][]byte{text}, each)[0]
}

// ScoreAll returns the Score of each text. It is faster than a call of Score for each, if they are short.
func (m *Model) ScoreAll(texts [][]byte) []Score { return m.scoreTexts(texts, nil) }

func (m *Model) scoreTexts(texts [][]byte, each func(WordScore)) []Score {
	s := m.scorers.Get().(*scorer)
	defer m.scorers.Put(s)
	s.each, s.totals, s.words, s.spans = each, make([]Score, len(texts)), s.words[:0], s.spans[:0]
	for i, text := range texts {
		scored := false
		for sentence, last := range m.split.Sentences(slices.Clip(text)) { // the bytes past a text are not ours to read
			scored = s.addSentence(i, sentence, m.index.BlankLines || last && !scored) || scored
		}
	}
	s.flush()
	return s.totals
}
