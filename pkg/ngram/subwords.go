package ngram

import (
	"bytes"
	"encoding/hex"
	"strings"

	"github.com/bayesq/bayesq/internal/ngram/lmfile"
	"github.com/bayesq/bayesq/internal/ngram/subword"
)

// Subwords is a SentencePiece model, unigram or BPE. It is safe for concurrent use.
type Subwords struct {
	model *subword.Model
	file  []byte
}

// ParseSubwords reads the content of a .model file, which must not change afterwards.
func ParseSubwords(file []byte) (*Subwords, error) {
	model, err := subword.Parse(file)
	if err != nil {
		return nil, err
	}
	return &Subwords{model, file}, nil
}

// File returns what ParseSubwords was given.
func (s *Subwords) File() []byte { return s.file }

// appendPieces parts any piece that holds white space, as the tools that read pieces from a file do.
func (s *Subwords) appendPieces(dst [][]byte, text []byte) [][]byte {
	from := len(dst)
	text = bytes.TrimRight(text, "\r\n")
	dst = s.model.Append(dst, text)
	if s.model.MayLeaveBlanks(text) {
		dst = lmfile.AppendFields(dst[:from], bytes.Join(dst[from:], []byte{' '}))
	}
	return dst
}

// joinPiece adds a piece to text, undoing its marks for spaces and bytes.
func joinPiece(text, piece string) string {
	if len(piece) == len("<0x00>") && strings.HasPrefix(piece, "<0x") {
		if b, err := hex.DecodeString(piece[3:5]); err == nil {
			return text + string(b)
		}
	}
	return strings.TrimPrefix(text+strings.ReplaceAll(piece, SpaceToken, " "), " ")
}
