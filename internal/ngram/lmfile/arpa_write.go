package lmfile

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"unicode/utf8"
)

// settingsComment starts a line before \data\, where KenLM and SRILM allow comments.
const settingsComment = "# bayesq 1 "

// tokenizerComment starts a line that holds a SentencePiece model, in base64.
const tokenizerComment = "# sentencepiece "

// WriteARPA writes a model as lmplz does: with tabs, and a backoff on every line below the top order.
func WriteARPA(ctx context.Context, out io.Writer, model Source, threads int) error {
	w, err := NewARPAWriter(model)
	for order := 1; err == nil && order <= len(w.header.Ngrams); order++ {
		err = w.write(ctx, out, order, true, threads, func(use func(*Rows) error) error { return model.Read(order, use) })
	}
	if err == nil {
		_, err = io.WriteString(out, arpaEnd)
	}
	return err
}

const arpaEnd = "\n\\end\\\n"

// An ARPAWriter holds the words of a model, to write pieces of its ARPA file. It is safe for concurrent use.
type ARPAWriter struct {
	header    Header
	tokenizer []byte
	words     *speller
}

// NewARPAWriter reads the words of a model.
func NewARPAWriter(model Source) (*ARPAWriter, error) {
	if model.Header().Smoothing == CountsOnly {
		return nil, ErrCountsOnly
	}
	tokenizer, err := model.ReadTokenizer()
	if err != nil {
		return nil, err
	}
	words, err := newSpeller(model)
	return &ARPAWriter{model.Header(), tokenizer, words}, err
}

// WriteFiles writes the piece of the ARPA file that comes from a run's files of n-grams [from, to).
func (w *ARPAWriter) WriteFiles(ctx context.Context, out io.Writer, run *Run, from, to int) (err error) {
	file := 0
	for order := 1; order <= run.Order; order++ {
		for part, name := range run.Parts(order) {
			if from <= file && file < to && err == nil {
				err = w.write(ctx, out, order, part == 0, 1, func(use func(*Rows) error) error { return run.readPart(name, order, use) })
			}
			file++
		}
	}
	if to == file && err == nil {
		_, err = io.WriteString(out, arpaEnd)
	}
	return err
}

// write writes n-grams of an order and, if they are its first, what comes before them.
func (w *ARPAWriter) write(ctx context.Context, out io.Writer, order int, first bool, threads int, read func(use func(*Rows) error) error) error {
	var title []byte
	if first && order == 1 {
		title = arpaHeader(w.header, w.tokenizer, w.words.words)
	}
	if first {
		title = fmt.Appendf(title, "\n\\%d-grams:\n", order)
	}
	if _, err := out.Write(title); err != nil {
		return err
	}
	return writeLines(ctx, out, read, order, threads, func(dst []byte, rows *Rows) []byte {
		return appendARPA(dst, rows, w.words, order < len(w.header.Ngrams))
	})
}

func arpaHeader(h Header, tokenizer []byte, vocab *Words) []byte {
	var text []byte
	stated := h.Settings
	if stated.Smoothing != StupidBackoff { // the others leave no trace in how a model is queried
		stated.Smoothing = ""
	}
	stated.BlankLines = false
	// Words of ASCII have one spelling, so such a model needs no comment that a strict loader might refuse.
	stated.Normalize = stated.Normalize && slices.Max(vocab.Text) >= utf8.RuneSelf
	if stated != ForeignSettings {
		settings, _ := json.Marshal(h.Settings) // strings and a bool cannot fail
		text = fmt.Appendf(text, "%s%s\n", settingsComment, settings)
	}
	if tokenizer != nil {
		text = append(base64.StdEncoding.AppendEncode(append(text, tokenizerComment...), tokenizer), '\n')
	}
	text = append(text, "\\data\\\n"...)
	for i, n := range h.Ngrams {
		text = fmt.Appendf(text, "ngram %d=%d\n", i+1, n)
	}
	return text
}

func appendARPA(dst []byte, rows *Rows, words *speller, withBackoff bool) []byte {
	for i, gram := range words.grams(rows) {
		dst = words.append(append(appendLog(dst, rows.Prob[i]), '\t'), gram)
		if withBackoff {
			dst = appendLog(append(dst, '\t'), rows.Backoff[i])
		}
		dst = append(dst, '\n')
	}
	return dst
}

// ARPAZero stands for the logarithm of 0, because loaders refuse an infinite backoff.
const ARPAZero = -99

// appendLog writes a logarithm to 8 decimals, several times faster than strconv.
func appendLog(dst []byte, x float32) []byte {
	const scale = 1e8
	if math.IsInf(float64(x), -1) {
		x = ARPAZero
	}
	if !(-10 < x && x < 10) {
		return strconv.AppendFloat(dst, float64(x), 'f', -1, 32)
	}
	scaled := uint64(math.Abs(float64(x))*scale + 0.5)
	if x < 0 && scaled > 0 {
		dst = append(dst, '-')
	}
	dst = append(dst, '0'+byte(scaled/scale))
	fraction := scaled % scale
	if fraction == 0 {
		return dst
	}
	// Split 8 digits into 2 fours, 4 pairs and 8 bytes, dividing all lanes at once.
	fours := fraction/10000 | fraction%10000<<32
	high := fours * 10486 >> 20 & 0x0000007f_0000007f
	pairs := high | (fours-100*high)<<16
	high = pairs * 103 >> 10 & 0x000f_000f_000f_000f
	digits := high | (pairs-10*high)<<8
	dst = binary.LittleEndian.AppendUint64(append(dst, '.'), digits|0x30303030_30303030)
	return dst[:len(dst)-bits.LeadingZeros64(digits)/8]
}
