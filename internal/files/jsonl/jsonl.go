// Package jsonl walks the fields of a JSON record. Unlike decoding into a map, that keeps their order
// and the digits of numbers. Bare NaN and Infinity, which Python writes, are numbers.
package jsonl

import (
	"bytes"
	"encoding/hex"
	"errors"
	"iter"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/bayesq/bayesq/internal/files/textio"
)

// ErrNotObject reports a record that is not one JSON object.
var ErrNotObject = errors.New("not a JSON object")

// A Value is the JSON text of a string, a number, true, false, null or a list.
type Value []byte

// IsString reports whether v is a string.
func (v Value) IsString() bool { return v[0] == '"' }

// IsList reports whether v is a list.
func (v Value) IsList() bool { return v[0] == '[' }

// IsNull reports whether v is null.
func (v Value) IsNull() bool { return v[0] == 'n' }

// Text returns the content of a string, nothing for null, and any other value as it is written.
func (v Value) Text() string {
	switch {
	case v.IsNull():
		return ""
	case !v.IsString():
		return string(v)
	case bytes.IndexByte(v, '\\') < 0:
		return string(v[1 : len(v)-1])
	}
	return string(v.AppendText(make([]byte, 0, len(v))))
}

// AppendText appends the Text of v to dst. It is several times faster than encoding/json, which checks the string again.
func (v Value) AppendText(dst []byte) []byte {
	if !v.IsString() {
		return append(dst, v.Text()...)
	}
	for rest := v[1 : len(v)-1]; ; {
		plain, escape, found := bytes.Cut(rest, []byte{'\\'})
		dst = append(dst, plain...)
		if !found {
			return dst
		}
		if escape[0] != 'u' {
			dst, rest = append(dst, "\"\\/\b\f\n\r\t"[strings.IndexByte(`"\/bfnrt`, escape[0])]), escape[1:]
			continue
		}
		r := hexRune(escape[1:5])
		rest = escape[5:]
		if utf16.IsSurrogate(r) && bytes.HasPrefix(rest, []byte(`\u`)) {
			if pair := utf16.DecodeRune(r, hexRune(rest[2:6])); pair != utf8.RuneError {
				r, rest = pair, rest[6:]
			}
		}
		dst = utf8.AppendRune(dst, r) // half a pair becomes U+FFFD
	}
}

func hexRune(digits []byte) rune {
	var code [2]byte
	_, _ = hex.Decode(code[:], digits) // Fields has checked them
	return rune(code[0])<<8 | rune(code[1])
}

// Items yields the items of a list.
func (v Value) Items() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for item, rest := cut(v[1:]); item != nil && yield(item); {
			item, rest = cut(rest)
		}
	}
}

// Fields calls visit with each field of a record, in order. The members of a nested object have
// dotted names, such as meta.source. The values share memory with record.
func Fields(record []byte, visit func(name string, value Value)) error {
	record = bytes.TrimSpace(record)
	if !bytes.HasPrefix(record, []byte("{")) || !isValid(record) && textio.UnmarshalJSON(record, new(struct{})) != nil {
		return ErrNotObject
	}
	visitMembers("", record, visit)
	return nil
}

func visitMembers(prefix string, object []byte, visit func(string, Value)) {
	for key, rest := cut(object[1:]); key != nil; key, rest = cut(rest) {
		var value Value
		value, rest = cut(rest)
		if value[0] == '{' {
			visitMembers(prefix+key.Text()+".", value, visit)
		} else {
			visit(prefix+key.Text(), value)
		}
	}
}

// cut takes the next key or value from the inside of a valid object or list, or nil at its end.
func cut(text []byte) (value Value, rest []byte) {
	text = bytes.TrimLeft(text, " \t\r\n,:")
	var end int
	switch text[0] {
	case '}', ']':
		return nil, nil
	case '"':
		end = stringEnd(text)
	case '{', '[':
		end = NestedEnd(text)
	default:
		end = bytes.IndexAny(text, ",:}] \t\r\n")
	}
	return text[:end], text[end:]
}

// NestedEnd returns the length of the object or list that text starts with, or -1 if text ends first.
// It only matches brackets.
func NestedEnd(text []byte) int {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i += stringEnd(text[i:]) - 1
		case '{', '[':
			depth++
		case '}', ']':
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return -1
}

// stringEnd returns the length of the string that text starts with, or of text if it is not closed.
func stringEnd(text []byte) int {
	for end := 1; ; {
		quote := bytes.IndexByte(text[end:], '"')
		if quote < 0 {
			return len(text)
		}
		before := text[:end+quote]
		end += quote + 1
		if backslashes := len(before) - len(bytes.TrimRight(before, `\`)); backslashes%2 == 0 {
			return end
		}
	}
}
