package lmfile

import (
	"encoding/binary"
	"math/bits"
)

// AppendFields adds the words of text to dst. They are separated by space, tab, CR, LF or NUL, as in KenLM.
// It visits only the bytes that may be separators, since a branch on each byte is mispredicted at every word.
func AppendFields(dst [][]byte, text []byte) [][]byte {
	const separators uint64 = 1<<' ' | 1<<'\t' | 1<<'\r' | 1<<'\n' | 1<<0
	start := 0
	for block := 0; block < len(text); block += 64 {
		for marks := lowBytes(text[block:min(block+64, len(text))]); marks != 0; marks &= marks - 1 {
			i := block + bits.TrailingZeros64(marks)
			if separators>>text[i]&1 == 0 {
				continue
			}
			if i > start {
				dst = append(dst, text[start:i])
			}
			start = i + 1
		}
	}
	if start < len(text) {
		dst = append(dst, text[start:])
	}
	return dst
}

// lowBytes returns a bit for each of up to 64 bytes, which is set if the byte is a space or below.
func lowBytes(block []byte) (marks uint64) {
	const each, gather = 0x0101010101010101, 0x0102040810204080
	i := 0
	for ; i+8 <= len(block); i += 8 {
		x := binary.LittleEndian.Uint64(block[i:])
		above := (x&(0x7f*each) + (0x7f-' ')*each) | x // in each byte's top bit
		marks |= (^above >> 7 & each) * gather >> 56 << i
	}
	for ; i < len(block); i++ {
		if block[i] <= ' ' {
			marks |= 1 << i
		}
	}
	return marks
}
