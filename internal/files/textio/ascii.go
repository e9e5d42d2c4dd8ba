package textio

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf8"
)

// EachByte times a byte is eight copies of it.
const EachByte = 0x0101010101010101

// InRange takes eight bytes of ASCII, and returns the top bit of each that is from low to high.
func InRange(eight uint64, low, high byte) uint64 {
	return (eight + uint64(0x80-low)*EachByte) &^ (eight + uint64(0x7f-high)*EachByte) & (0x80 * EachByte)
}

// ASCIIPrefix returns the number of bytes before the first that is not ASCII.
func ASCIIPrefix(text []byte) (n int) {
	for ; n+8 <= len(text); n += 8 {
		if high := binary.LittleEndian.Uint64(text[n:]) & (0x80 * EachByte); high != 0 {
			return n + bits.TrailingZeros64(high)/8
		}
	}
	for n < len(text) && text[n] < utf8.RuneSelf {
		n++
	}
	return n
}

// LowerASCII puts text, which must be ASCII, in small letters.
func LowerASCII(text []byte) {
	for ; len(text) >= 8; text = text[8:] {
		eight := binary.LittleEndian.Uint64(text)
		binary.LittleEndian.PutUint64(text, eight|InRange(eight, 'A', 'Z')>>2)
	}
	for i, c := range text {
		if 'A' <= c && c <= 'Z' {
			text[i] = c + 'a' - 'A'
		}
	}
}
