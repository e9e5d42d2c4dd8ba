package ngram

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"sync"

	"github.com/bayesq/bayesq/internal/ngram/kenlm"
	"github.com/bayesq/bayesq/internal/ngram/lmfile"
	"github.com/bayesq/bayesq/internal/ngram/lmindex"
)

// A Model is a backoff n-gram model. It is safe for concurrent use, until it is closed.
type Model struct {
	index     *lmindex.Index
	tokenizer Tokenizer
	split     lmfile.Split
	// unseenBackoff is the backoff of a context that is not in the model.
	unseenBackoff float32
	// skipsAbsent is set if an absent n-gram costs nothing as a context, and is part of no longer one.
	skipsAbsent  bool
	unknownShare float64 // see lmfile.UnknownShare
	scorers      sync.Pool
	spellings    func() []spelling
}

// Open returns the model in a run folder, an ARPA file or a KenLM binary file of the probing type, plain or compressed.
//
// The first time, it writes an index beside a large model, or in the user's cache
// if it cannot. From then on it only maps that file into memory.
func Open(ctx context.Context, path string) (*Model, error) {
	index, err := lmindex.Load(ctx, path)
	if err != nil {
		return nil, err
	}
	m := &Model{index: index}
	t := Tokenizer{Kind: TokenKind(index.Tokenizer), Lowercase: index.Lowercase, Normalize: index.Normalize, CCNet: index.CCNet}
	if index.Subwords != "" {
		t.Subwords, err = ParseSubwords(index.TokenizerFile)
	}
	if err := cmp.Or(err, m.SetTokenizer(t)); err != nil {
		_ = index.Close()
		return nil, fmt.Errorf("%s: the model's tokenizer is damaged, or needs a newer bayesq: %w", path, err)
	}
	if !m.Normalized() {
		m.unseenBackoff = float32(math.Log10(lmfile.StupidWeight))
	}
	m.unknownShare = lmfile.UnknownShare(index.UnknownCount)
	m.skipsAbsent = index.Closed && m.unseenBackoff == 0
	m.scorers.New = func() any { return &scorer{Model: m} }
	m.spellings = sync.OnceValue(m.indexSpellings)
	return m, nil
}

// Close unmaps the index. No other call may be under way, or be made afterwards.
func (m *Model) Close() error { return m.index.Close() }

// WriteTo writes the model as one file, which [Open] of the same release maps into memory at once.
func (m *Model) WriteTo(w io.Writer) (int64, error) { return m.index.WriteTo(w) }

// Order returns the length of the longest n-grams.
func (m *Model) Order() int { return len(m.index.Ngrams) }

// Tokenizer returns the tokenizer that the model applies to all text.
func (m *Model) Tokenizer() Tokenizer { return m.tokenizer }

// SetTokenizer replaces the tokenizer, as someone else's model may need. No other call may be under way.
func (m *Model) SetTokenizer(t Tokenizer) error {
	if err := t.Validate(); err != nil {
		return err
	}
	m.tokenizer, m.split = t, m.index.Split
	if t.CCNet {
		m.split = lmfile.SplitRecords
	}
	return nil
}

// Normalized reports whether the model's scores are probabilities. Those of stupid backoff
// are not, and have no perplexity.
func (m *Model) Normalized() bool { return m.index.Smoothing != lmfile.StupidBackoff }

// CountsBlankLines reports whether the model was trained with blank lines as empty sentences.
func (m *Model) CountsBlankLines() bool { return m.index.BlankLines }

// tokens appends the tokens of text to dst, without any literal <s> or </s>.
func (m *Model) tokens(dst [][]byte, text []byte) [][]byte {
	from := len(dst)
	dst = m.tokenizer.Append(dst, text)
	if bytes.IndexByte(text, '<') < 0 {
		return dst
	}
	return dst[:from+len(slices.DeleteFunc(dst[from:], lmfile.IsBoundary))]
}

// sentenceStart returns the ids of a sentence that starts with text.
func (m *Model) sentenceStart(text string) []uint32 {
	return m.index.IDs([]uint32{lmfile.SentenceStart}, m.tokens(nil, []byte(text)))
}

// history is the part of the words so far that the model can use: the keys and backoffs of
// its last 1, 2, ... words.
type history struct {
	keys []uint64
	// backoffs[n] is the sum of the backoffs of all contexts longer than n words.
	backoffs []float32
	// For a KenLM binary file, it is instead the last words and room for one more.
	words []uint32
	batch *kenlm.Batch
}

func (m *Model) history(ids []uint32) history {
	n := min(len(ids), m.Order()-1)
	if m.index.Binary != nil {
		return history{words: append(slices.Clone(ids[len(ids)-n:]), 0), batch: new(kenlm.Batch)}
	}
	h := history{keys: make([]uint64, n), backoffs: make([]float32, n+1)}
	for length := n; length > 0; length-- {
		var key uint64
		for _, id := range ids[len(ids)-length:] {
			key = lmindex.Extend(key, id)
		}
		backoff := m.unseenBackoff
		if length == 1 {
			backoff = m.index.Unigrams[ids[len(ids)-1]].Backoff
		} else if _, b, found := m.index.Tables[length-2].Find(key); found {
			backoff = b
		}
		h.keys[length-1], h.backoffs[length-1] = key, h.backoffs[length]+backoff
	}
	return h
}

// logProb returns the log probability of one word. It is the plain twin of the scorer.
func (m *Model) logProb(h history, word uint32) float32 {
	if m.index.Binary != nil {
		h.words[len(h.words)-1] = word
		m.index.Binary.Score(h.batch, h.words)
		return h.batch.Probs[len(h.words)-1]
	}
	result := m.index.Unigrams[word].Prob + h.backoffs[0]
	for i, key := range h.keys {
		if prob, _, found := m.index.Tables[i].Find(lmindex.Extend(key, word)); found {
			result = prob + h.backoffs[i+1]
		} else if m.index.Closed {
			break
		}
	}
	return result
}
