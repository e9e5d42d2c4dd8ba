package jsonl

import (
	"encoding/binary"
	"encoding/json"
	"math/bits"
	"strings"
)

// isValid is json.Valid. It checks the strings itself, because they are most of a record
// and encoding/json makes a call for each of their bytes, and leaves it the rest.
func isValid(record []byte) bool {
	outline := make([]byte, 0, 256)
	for i := 0; i < len(record); i++ {
		outline = append(outline, record[i])
		if record[i] != '"' {
			continue
		}
		length := contentLength(record[i+1:])
		if length < 0 {
			return false
		}
		outline, i = append(outline, '"'), i+1+length
	}
	return json.Valid(outline)
}

// contentLength returns how many bytes come before the quote that ends a string, or -1 if it is not valid.
func contentLength(text []byte) int {
	for i := 0; ; {
		i += plainLength(text[i:])
		switch rest := text[i:]; {
		case len(rest) > 0 && rest[0] == '"':
			return i
		case len(rest) < 2 || rest[0] != '\\':
			return -1
		case strings.IndexByte(`"\/bfnrt`, rest[1]) >= 0:
			i += 2
		case len(rest) >= 6 && rest[1] == 'u' && isHex(rest[2]) && isHex(rest[3]) && isHex(rest[4]) && isHex(rest[5]):
			i += 6
		default:
			return -1
		}
	}
}

// plainLength returns how many bytes come before the first quote, backslash or control character.
func plainLength(text []byte) (n int) {
	const each = 0x0101010101010101
	for ; n+8 <= len(text); n += 8 {
		// A subtraction sets the top bit of the first byte that is too small for it. Later ones do not matter.
		x := binary.LittleEndian.Uint64(text[n:])
		marks := ((x - ' '*each) | ((x ^ '"'*each) - each) | ((x ^ '\\'*each) - each)) &^ x & (0x80 * each)
		if marks != 0 {
			return n + bits.TrailingZeros64(marks)/8
		}
	}
	for n < len(text) && text[n] >= ' ' && text[n] != '"' && text[n] != '\\' {
		n++
	}
	return n
}

func isHex(c byte) bool { return c-'0' < 10 || (c|0x20)-'a' < 6 }
