package ngram

import (
	"bytes"
	"errors"
	"fmt"
	"unicode"
	"unicode/utf8"

	"github.com/bayesq/bayesq/internal/files/textio"
	"github.com/bayesq/bayesq/internal/ngram/lmfile"
	"github.com/bayesq/bayesq/internal/ngram/subword"
)

// TokenKind names a way of cutting text into tokens.
type TokenKind string

const (
	// Whitespace cuts at space, tab, CR, LF and NUL, as KenLM does.
	Whitespace TokenKind = "whitespace"
	// Words follows Unicode's word rules (UAX #29). Punctuation marks and Han characters are tokens of their own.
	Words TokenKind = "words"
	// Chars makes a token of every code point. White space between two characters becomes one [SpaceToken].
	Chars TokenKind = "chars"
	// SentencePiece cuts text into the pieces of [Tokenizer.Subwords].
	SentencePiece TokenKind = "sentencepiece"
)

// SpaceToken stands for white space under [Chars], because ARPA files cannot hold a blank word.
const SpaceToken = subword.Space

// A Tokenizer cuts UTF-8 text into tokens. The zero value cuts at white space and changes no letter.
type Tokenizer struct {
	Kind      TokenKind `json:"tokenizer"`
	Lowercase bool      `json:"lowercase"`
	// Normalize composes letters and their accents (NFC), and takes no-break and other Unicode spaces as white space.
	Normalize bool `json:"normalize,omitempty"`
	// CCNet first prepares text as it was for CCNet's published models. A model then takes a whole text as one sentence.
	CCNet    bool      `json:"ccnet,omitempty"`
	Subwords *Subwords `json:"-"`
}

// Validate reports an unknown Kind, or one that lacks its Subwords.
func (t Tokenizer) Validate() error {
	switch t.Kind {
	case "", Whitespace, Words, Chars:
		return nil
	case SentencePiece:
		if t.Subwords == nil {
			return errors.New("the tokenizer's SentencePiece model is missing")
		}
		return nil
	}
	return fmt.Errorf("unknown tokenizer %q; use %s, %s, %s or %s", t.Kind, Whitespace, Words, Chars, SentencePiece)
}

// Tokens returns the tokens of text.
func (t Tokenizer) Tokens(text string) []string {
	var tokens []string
	for _, token := range t.Append(nil, []byte(text)) {
		tokens = append(tokens, string(token))
	}
	return tokens
}

// Append adds the tokens of text to dst. They may share memory with text, and must not be changed.
func (t Tokenizer) Append(dst [][]byte, text []byte) [][]byte {
	text = t.respell(text)
	switch t.Kind {
	case Words:
		return appendWords(dst, text)
	case Chars:
		return appendChars(dst, text)
	case SentencePiece:
		return t.Subwords.appendPieces(dst, text)
	default:
		return lmfile.AppendFields(dst, text)
	}
}

// respell returns text as its tokens are spelled.
func (t Tokenizer) respell(text []byte) []byte {
	if t.CCNet {
		text = normalizeAsCCNet(text)
	}
	if t.Normalize {
		text = normalize(text)
	}
	if t.Lowercase {
		text = lowercase(text)
	}
	return text
}

// lowercase is bytes.ToLower, and quicker for text that is mostly ASCII.
func lowercase(text []byte) []byte {
	lower := make([]byte, 0, len(text))
	for len(text) > 0 {
		if n := textio.ASCIIPrefix(text); n > 0 {
			lower, text = append(lower, text[:n]...), text[n:]
			textio.LowerASCII(lower[len(lower)-n:])
		} else {
			r, size := utf8.DecodeRune(text)
			lower, text = utf8.AppendRune(lower, unicode.ToLower(r)), text[size:]
		}
	}
	return lower
}

var spaceToken = []byte(SpaceToken)

func appendChars(dst [][]byte, text []byte) [][]byte {
	text = bytes.TrimFunc(text, isBlank)
	for afterBlank := false; len(text) > 0; {
		r, size := utf8.DecodeRune(text)
		blank := isBlank(r)
		if !blank {
			dst = append(dst, text[:size])
		} else if !afterBlank {
			dst = append(dst, spaceToken)
		}
		text, afterBlank = text[size:], blank
	}
	return dst
}

func isBlank(r rune) bool { return r == 0 || unicode.IsSpace(r) }
