// Package lmfile reads and writes the stored forms of an n-gram model: the
// Parquet files and summary of a run folder, and ARPA.
package lmfile

import (
	"fmt"

	"github.com/bayesq/bayesq/internal/base/badinput"
)

// The ids that every vocabulary starts with.
const (
	Unknown uint32 = iota
	SentenceStart
	SentenceEnd
	FirstWord
)

// Reserved holds the words of those ids.
var Reserved = [FirstWord]string{"<unk>", "<s>", "</s>"}

// IsBoundary reports whether a token is a literal <s> or </s>. Every sentence gets
// its own pair, so in text these count as white space.
func IsBoundary(token []byte) bool {
	return token[0] == '<' && (string(token) == Reserved[SentenceStart] || string(token) == Reserved[SentenceEnd])
}

// Smoothing names a way to turn counts into probabilities.
type Smoothing string

// The smoothings.
const (
	KneserNey     Smoothing = "kneser-ney"
	MLE           Smoothing = "mle"
	AddK          Smoothing = "add-k"
	Interpolated  Smoothing = "interpolated"
	Katz          Smoothing = "katz"
	StupidBackoff Smoothing = "stupid-backoff"
	CountsOnly    Smoothing = "none"
	Mixture       Smoothing = "mixture" // of other models
)

// StupidWeight is the factor of each step back under StupidBackoff (Brants et al., 2007).
const StupidWeight = 0.4

// Settings are what a query must know of how a model was trained.
type Settings struct {
	Smoothing  Smoothing `json:"smoothing"`
	Tokenizer  string    `json:"tokenizer"`
	Lowercase  bool      `json:"lowercase"`
	Split      Split     `json:"split"`
	BlankLines bool      `json:"blank_lines"`
	Normalize  bool      `json:"normalize,omitempty"` // as in ngram.Tokenizer
	CCNet      bool      `json:"ccnet,omitempty"`     // likewise
	// Subwords is the fingerprint of the SentencePiece model, if the tokenizer is one.
	Subwords string `json:"subwords,omitempty"`
}

// ForeignSettings are those of a model that does not state its own.
var ForeignSettings = Settings{Tokenizer: "whitespace", Split: SplitLines}

// KenLMMagic starts KenLM's binary files.
const KenLMMagic = "mmap lm http://kheafield.com/code"

// A Header describes a model.
type Header struct {
	Settings
	Ngrams []int64 // by order
}

// A Source is a run folder or an ARPA file. Its orders must be read once each, from 1 upwards.
type Source interface {
	Header() Header
	Vocab() (*Words, error)
	// ReadTokenizer returns the file of the SentencePiece model that is stored with it, or nil.
	ReadTokenizer() ([]byte, error)
	Read(order int, use func(*Rows) error) error
}

// ErrCountsOnly is returned when probabilities are needed from a model that has none.
var ErrCountsOnly = badinput.Errorf("the model holds only counts (smoothing: none); smooth them with: bayesq ngram train --from RUN")

// Cutting describes how text becomes tokens, but for Normalize, which changes few.
func (s Settings) Cutting() string {
	text := fmt.Sprintf("tokenizer: %s and lowercase: %t", s.Tokenizer, s.Lowercase)
	if s.Subwords != "" {
		text += " (the SentencePiece model " + s.Subwords + ")"
	}
	if s.CCNet {
		text += " under ccnet"
	}
	return text
}

// CutsLike reports whether two models make the same tokens.
func (s Settings) CutsLike(other Settings) bool { return s.Cutting() == other.Cutting() }

// Splitting returns what a sentence is.
func (s Settings) Splitting() Split {
	if s.CCNet {
		return SplitRecords
	}
	return s.Split
}
