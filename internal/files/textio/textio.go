// Package textio turns the bytes of a user's text file into UTF-8.
//
// A byte-order mark is dropped, and selects UTF-16 if it is that encoding's.
// Other input passes through unchanged. So do line endings, except in [NewLineReader].
package textio

import (
	"io"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

func decoder() transform.Transformer { return unicode.BOMOverride(transform.Nop) }

// NewReader returns the text of r.
func NewReader(r io.Reader) io.Reader { return transform.NewReader(r, decoder()) }

// Decode returns the text in data.
func Decode(data []byte) []byte {
	// The decoders replace malformed input with U+FFFD, and never fail.
	text, _, _ := transform.Bytes(decoder(), data)
	return text
}

// DecodeString is [Decode] for a caller that wants a string. Plain UTF-8 is copied only once.
func DecodeString(data []byte) string {
	text, _, _ := transform.String(decoder(), string(data))
	return text
}

// ReadFile returns the text of the named file.
func ReadFile(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return Decode(data), nil
}

// IsStream reports whether a path is to be read only once, from its start. That includes
// the name of an open descriptor, which means another file to every process.
func IsStream(path string) bool {
	info, err := os.Stat(path)
	return err == nil && IsStreamWithInfo(path, info)
}

// IsStreamWithInfo is [IsStream] for a caller that has called [os.Stat] already.
func IsStreamWithInfo(path string, info fs.FileInfo) bool {
	if info.IsDir() {
		return false
	}
	return !info.Mode().IsRegular() || path == "/dev/stdin" || strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/self/fd/")
}
