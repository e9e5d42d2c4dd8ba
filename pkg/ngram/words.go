package ngram

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v2/words"

	"github.com/bayesq/bayesq/internal/files/textio"
)

// appendWords cuts text by Unicode's word rules. Only the stretches that are not ASCII need the
// full rules, none of which looks across a space that ASCII follows.
func appendWords(dst [][]byte, text []byte) [][]byte {
	for {
		other := textio.ASCIIPrefix(text)
		if other == len(text) {
			return appendASCIIWords(dst, text)
		}
		start, end := bytes.LastIndexByte(text[:max(other-1, 0)], ' ')+1, other
		for end < len(text) && (text[end] != ' ' || end+1 < len(text) && text[end+1] >= utf8.RuneSelf) {
			end++
		}
		dst, text = segmentWords(appendASCIIWords(dst, text[:start]), text[start:end]), text[end:]
	}
}

func segmentWords(dst [][]byte, text []byte) [][]byte {
	for segments := words.FromBytes(text); segments.Next(); {
		// Unicode attaches a combining mark to the space before it, so a segment can be partly blank.
		if word := bytes.TrimLeftFunc(segments.Value(), isBlank); len(word) > 0 {
			dst = append(dst, word)
		}
	}
	return dst
}

// appendASCIIWords takes a block at a time, with a bit for each byte, since a branch on each would be mispredicted
// at every word. A token is a run of letters, digits, underscores and the marks that join them, or any other mark alone.
func appendASCIIWords(dst [][]byte, text []byte) [][]byte {
	const block = 63 // bits, beside one for the byte before
	var inWord, alone uint64
	start := 0 // of a token that goes on from the block before
	for offset := 0; offset <= len(text); offset += block {
		wordBefore, aloneBefore := inWord>>(block-1)&1, alone>>(block-1)&1
		inWord, alone = classify(text[offset:min(offset+64, len(text))])
		for marks := alone & (inWord<<1 | wordBefore) & (inWord >> 1); marks != 0; marks &= marks - 1 {
			if i := offset + bits.TrailingZeros64(marks); joins(text[i-1], text[i], text[i+1]) {
				inWord, alone = inWord|marks&-marks, alone&^(marks&-marks)
			}
		}
		afterWord := inWord<<1 | wordBefore
		starts := inWord&^afterWord | alone
		ends := (afterWord&^inWord | alone<<1 | aloneBefore) & (1<<block - 1)
		if wordBefore|aloneBefore == 0 {
			start, starts = offset+bits.TrailingZeros64(starts), starts&(starts-1)
		}
		for ; ends != 0; ends &= ends - 1 {
			dst = append(dst, text[start:offset+bits.TrailingZeros64(ends)])
			start, starts = offset+bits.TrailingZeros64(starts), starts&(starts-1)
		}
	}
	return dst
}

// classify returns a bit for each of up to 64 bytes that is a letter, a digit or an underscore, and for each other that is not blank.
func classify(text []byte) (inWord, other uint64) {
	const gather = 0x0102040810204080
	var padded [64]byte // with NUL, which is blank
	copy(padded[:], text)
	var blank uint64
	for i := 0; i < len(padded); i += 8 {
		x := binary.LittleEndian.Uint64(padded[i:])
		inWord |= (textio.InRange(x|0x20*textio.EachByte, 'a', 'z') | textio.InRange(x, '0', '9') | textio.InRange(x, '_', '_')) >> 7 * gather >> 56 << i
		blank |= (textio.InRange(x&^(' '*textio.EachByte), 0, 0) | textio.InRange(x, '\t', '\r')) >> 7 * gather >> 56 << i
	}
	return inWord, ^(inWord | blank)
}

// joins reports whether a mark keeps its neighbours in one word, as in don't and 3.50.
func joins(before, mark, after byte) bool {
	isLetter, isDigit := func(c byte) bool { return (c|0x20)-'a' < 26 }, func(c byte) bool { return c-'0' < 10 }
	either := mark == '.' || mark == '\''
	return isLetter(before) && isLetter(after) && (either || mark == ':') ||
		isDigit(before) && isDigit(after) && (either || mark == ',' || mark == ';')
}
