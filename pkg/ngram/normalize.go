package ngram

import (
	"bytes"
	"encoding/binary"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// normalize returns text in Unicode's composed form (NFC), with a plain space for each other kind.
// Nearly all text is so already, which is much quicker to find out here than in the library.
func normalize(text []byte) []byte {
	if !mayChange(text) {
		return text
	}
	return plainSpaces(norm.NFC.Bytes(text))
}

// isOtherSpace includes the zero-width no-break space, which is what a byte-order mark is amid joined files.
func isOtherSpace(r rune) bool { return r >= utf8.RuneSelf && (unicode.IsSpace(r) || r == '\ufeff') }

func plainSpaces(text []byte) []byte {
	if !bytes.ContainsFunc(text, isOtherSpace) {
		return text
	}
	return bytes.Map(func(r rune) rune {
		if isOtherSpace(r) {
			return ' '
		}
		return r
	}, text)
}

// mayChange is false only if normalize has nothing to do.
func mayChange(text []byte) bool {
	const highBits = 0x8080808080808080
	var unstable *runeSet
	for i := 0; i < len(text); {
		switch {
		case i+8 <= len(text) && binary.LittleEndian.Uint64(text[i:])&highBits == 0:
			i += 8
		case text[i] < utf8.RuneSelf:
			i++
		default:
			if unstable == nil {
				unstable = unstableRunes()
			}
			r, size := utf8.DecodeRune(text[i:])
			if r >= runeSetSize || unstable[r/64]>>(r%64)&1 != 0 {
				return true
			}
			i += size
		}
	}
	return false
}

// A runeSet has a bit for each code point of the basic plane.
type runeSet [runeSetSize / 64]uint64

const runeSetSize = 1 << 16

// unstableRunes are those that normalize may replace, move, or join to the one before.
var unstableRunes = sync.OnceValue(func() *runeSet {
	var set runeSet
	var encoded []byte
	for r := rune(utf8.RuneSelf); r < runeSetSize; r++ {
		encoded = utf8.AppendRune(encoded[:0], r)
		p := norm.NFC.Properties(encoded)
		if isOtherSpace(r) || !p.BoundaryBefore() || p.Decomposition() != nil && norm.NFC.QuickSpan(encoded) < len(encoded) {
			set[r/64] |= 1 << (r % 64)
		}
	}
	return &set
})
