package ngram

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v2/words"
)

// appendWords cuts text by Unicode's word rules. Only the stretches that are not ASCII need the
// full rules, none of which looks across a space that ASCII follows.
func appendWords(dst [][]byte, text []byte) [][]byte {
	for {
		other := asciiPrefix(text)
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

// eachByte times a byte is eight copies of it.
const eachByte = 0x0101010101010101

// asciiPrefix returns the number of bytes before the first that is not ASCII.
func asciiPrefix(text []byte) (n int) {
	for ; n+8 <= len(text); n += 8 {
		if high := binary.LittleEndian.Uint64(text[n:]) & (0x80 * eachByte); high != 0 {
			return n + bits.TrailingZeros64(high)/8
		}
	}
	for n < len(text) && text[n] < utf8.RuneSelf {
		n++
	}
	return n
}

// The classes of ASCII in UAX #29, which take classBits each.
const (
	blank = iota
	letter
	digit
	underscore
	betweenLetters
	betweenDigits
	betweenEither
	alone

	classBits = 3
)

var asciiClasses = func() (classes [256]uint8) {
	for c := range rune(utf8.RuneSelf) {
		switch {
		case isBlank(c):
		case 'a' <= c|0x20 && c|0x20 <= 'z':
			classes[c] = letter
		case '0' <= c && c <= '9':
			classes[c] = digit
		default:
			classes[c] = alone
		}
	}
	classes['_'], classes[':'] = underscore, betweenLetters
	classes[','], classes[';'] = betweenDigits, betweenDigits
	classes['.'], classes['\''] = betweenEither, betweenEither
	return classes
}()

// asciiEdges counts the words that end or start in the middle of four bytes, given their classes with the first highest.
var asciiEdges = func() (edges [1 << (4 * classBits)]uint8) {
	inWord := func(c int) bool { return c == letter || c == digit || c == underscore }
	bridges := func(before, mark, after int) bool {
		return before == after && (before == letter && (mark == betweenLetters || mark == betweenEither) ||
			before == digit && (mark == betweenDigits || mark == betweenEither))
	}
	for window := range edges {
		class := func(i int) int { return window >> ((3 - i) * classBits) & (1<<classBits - 1) }
		a, b, c, d := class(0), class(1), class(2), class(3)
		if inWord(b) && inWord(c) || bridges(a, b, c) || bridges(b, c, d) {
			continue
		}
		if b != blank {
			edges[window]++
		}
		if c != blank {
			edges[window]++
		}
	}
	return edges
}()

// edgeBlock is how many bytes an edgeFinder takes at a time.
const edgeBlock = 120

// An edgeFinder lists the places where words start and end, which alternate.
type edgeFinder struct {
	places [256]int // room for two for each byte of a block, and indexed by a byte so that there are no bounds to check
	n      uint8
	window uint // the classes of the latest bytes
}

// scan has no branch, which text would mispredict at each word: every place is written, and stays only if n moves on.
func (f *edgeFinder) scan(block []byte, offset int) {
	n, window := f.n, f.window
	for i, c := range block {
		window = window<<classBits | uint(asciiClasses[c])
		f.places[n], f.places[n+1] = offset+i-1, offset+i-1
		n += asciiEdges[window%uint(len(asciiEdges))]
	}
	f.n, f.window = n, window
}

// take appends the words that have ended.
func (f *edgeFinder) take(dst [][]byte, text []byte) [][]byte {
	for i := uint8(0); i+1 < f.n; i += 2 {
		dst = append(dst, text[f.places[i]:f.places[i+1]])
	}
	f.places[0], f.n = f.places[f.n&^1], f.n&1
	return dst
}

func appendASCIIWords(dst [][]byte, text []byte) [][]byte {
	var f edgeFinder
	for offset := 0; offset < len(text); offset += edgeBlock {
		f.scan(text[offset:min(offset+edgeBlock, len(text))], offset)
		dst = f.take(dst, text)
	}
	f.scan([]byte("  "), len(text))
	return f.take(dst, text)
}
