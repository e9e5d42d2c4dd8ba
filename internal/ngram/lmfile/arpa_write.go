package lmfile

import (
	"context"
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

// arpaSettings are those of an ARPA file that does not state its own.
var arpaSettings = Settings{Tokenizer: "whitespace", Split: SplitLines}

// WriteARPA writes a model as lmplz does: with tabs, and a backoff on every line below the top order.
func WriteARPA(ctx context.Context, out io.Writer, model Source, threads int) error {
	h := model.Header()
	if h.Smoothing == CountsOnly {
		return ErrCountsOnly
	}
	words, err := newSpeller(model)
	if err != nil {
		return err
	}
	if _, err := out.Write(arpaHeader(h, words.words)); err != nil {
		return err
	}
	for order := 1; order <= len(h.Ngrams); order++ {
		if _, err := fmt.Fprintf(out, "\n\\%d-grams:\n", order); err != nil {
			return err
		}
		err := writeLines(ctx, out, model, order, threads, func(dst []byte, rows *Rows) []byte {
			return appendARPA(dst, rows, words, order < len(h.Ngrams))
		})
		if err != nil {
			return err
		}
	}
	_, err = io.WriteString(out, "\n\\end\\\n")
	return err
}

func arpaHeader(h Header, vocab *Words) []byte {
	var text []byte
	stated := h.Settings
	if stated.Smoothing != StupidBackoff { // the others leave no trace in how a model is queried
		stated.Smoothing = ""
	}
	stated.BlankLines = false
	// Words of ASCII have one spelling, so such a model needs no comment that a strict loader might refuse.
	stated.Normalize = stated.Normalize && slices.Max(vocab.Text) >= utf8.RuneSelf
	if stated != arpaSettings {
		settings, _ := json.Marshal(h.Settings) // strings and a bool cannot fail
		text = fmt.Appendf(text, "%s%s\n", settingsComment, settings)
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
