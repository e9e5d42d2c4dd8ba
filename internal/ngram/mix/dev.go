package mix

import (
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/jsonfloat"
	"github.com/bayesq/bayesq/internal/ngram/lmfile"
	"github.com/bayesq/bayesq/pkg/ngram"
)

// devText is held-out text, as the ids of a mixture.
type devText struct {
	ids     []uint32 // with <s> and </s>
	literal int64    // tokens that are <unk> as written, and get all of its probability
}

// mostDevTokens is a hundred times what fitting a few weights needs.
const mostDevTokens = 10_000_000

func (m *Mixture) readDev(first Component, dev func(use func(text []byte)) error) (d devText, _ error) {
	if dev == nil {
		return d, nil
	}
	subwords, err := first.Subwords()
	if err != nil {
		return d, err
	}
	tokenizer := ngram.Tokenizer{Kind: ngram.TokenKind(m.Tokenizer), Lowercase: m.Lowercase, Normalize: m.Normalize, CCNet: m.CCNet, Subwords: subwords}
	err = dev(func(text []byte) {
		for sentence := range m.Splitting().Sentences(text) {
			tokens := slices.DeleteFunc(tokenizer.Append(nil, sentence), lmfile.IsBoundary)
			if len(tokens) == 0 && !m.BlankLines || len(d.ids) > mostDevTokens {
				continue
			}
			d.ids = append(d.ids, lmfile.SentenceStart)
			for _, token := range tokens {
				id, known := m.words.Lookup(token)
				d.ids = append(d.ids, id)
				if known && id == lmfile.Unknown {
					d.literal++
				}
			}
			d.ids = append(d.ids, lmfile.SentenceEnd)
		}
	})
	switch {
	case err != nil:
		return d, err
	case len(d.ids) == 0:
		return d, badinput.Errorf("the dev text is empty: it holds no words")
	case len(d.ids) > mostDevTokens:
		return d, badinput.Errorf("the dev text has more than %d tokens; a few thousand lines are enough", mostDevTokens)
	}
	return d, nil
}

// probs returns the probability of each token. An unknown word gets a share of that of <unk>.
func (d devText) probs(m backoffModel, unknownShare float64) (all []float64) {
	m.each(d.ids, func(word uint32, probs []float64) {
		p := probs[len(probs)-1]
		if word == lmfile.Unknown {
			p *= unknownShare
		}
		all = append(all, p)
	})
	return all
}

// fitWeights returns the weights that make the tokens most likely, given each model's probability of each. A step
// of EM (Jelinek and Mercer 1980) sets a model's weight to the mean chance that it was that model which drew a token.
func fitWeights(probs [][]float64) []float64 {
	const maxSteps, tolerance = 1000, 1e-7
	weights := slices.Repeat([]float64{1 / float64(len(probs))}, len(probs))
	for step, change := 0, 1.0; step < maxSteps && change > tolerance; step++ {
		drawn, tokens := make([]float64, len(probs)), 0.0
		for token := range probs[0] {
			var mixed float64
			for i, weight := range weights {
				mixed += float64(weight * probs[i][token])
			}
			if mixed == 0 { // no weights can help it
				continue
			}
			tokens++
			for i, weight := range weights {
				drawn[i] += weight * probs[i][token] / mixed
			}
		}
		change = 0
		for i := 0; i < len(weights) && tokens > 0; i++ {
			change = max(change, math.Abs(drawn[i]/tokens-weights[i]))
			weights[i] = drawn[i] / tokens
		}
	}
	return weights
}

// evaluate returns the perplexities with the n-grams up to each order. An unknown word has logShare added.
func (d devText) evaluate(m backoffModel, logShare float64) (all []lmfile.Evaluation) {
	if len(d.ids) == 0 {
		return nil
	}
	scores := make([]ngram.Score, len(m.trie))
	m.each(d.ids, func(word uint32, probs []float64) {
		for i, p := range probs {
			score := ngram.Score{Log10Prob: math.Log10(p), Tokens: 1, KnownLog10Prob: math.Log10(p)}
			if word == lmfile.Unknown {
				score.OOVs, score.KnownLog10Prob = 1, 0
			}
			scores[i].Add(score)
		}
	})
	for i, s := range scores {
		s.Log10Prob += float64(s.OOVs-d.literal) * logShare
		all = append(all, lmfile.Evaluation{
			Order: i + 1, Tokens: s.Tokens, OOVs: s.OOVs,
			Perplexity: jsonfloat.Float(s.Perplexity()), PerplexityExcludingOOV: jsonfloat.Float(s.PerplexityExcludingOOV()),
		})
	}
	return all
}
