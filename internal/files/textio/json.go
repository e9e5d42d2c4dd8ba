package textio

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"strconv"
)

var jsonStart = regexp.MustCompile(`^\s*(\{\s*"|\[\s*\{)`)

// IsJSON reports whether text starts as a JSON object does, or a list of them.
func IsJSON(text []byte) bool { return jsonStart.Match(text) }

// UnmarshalJSON is json.Unmarshal that also takes the bare NaN, Infinity and -Infinity of Python, as
// the strings of those names, and the byte-order mark that joining files leaves at the start of a line.
func UnmarshalJSON(text []byte, value any) error {
	err := json.Unmarshal(text, value)
	if _, malformed := errors.AsType[*json.SyntaxError](err); !malformed {
		return err
	}
	return json.Unmarshal(quoteNonFinite(bytes.TrimPrefix(text, []byte("\ufeff"))), value)
}

func quoteNonFinite(text []byte) []byte {
	quoted := make([]byte, 0, len(text)+16)
	for i, inString := 0, false; i < len(text); {
		n, word := 1, ""
		switch {
		case text[i] == '"':
			inString = !inString
		case inString && text[i] == '\\':
			n = min(2, len(text)-i)
		case !inString:
			word = nonFiniteAt(text[i:])
		}
		if word == "" {
			quoted = append(quoted, text[i:i+n]...)
		} else {
			quoted, n = strconv.AppendQuote(quoted, word), len(word)
		}
		i += n
	}
	return quoted
}

func nonFiniteAt(text []byte) string {
	for _, word := range [...]string{"NaN", "Infinity", "-Infinity"} {
		if bytes.HasPrefix(text, []byte(word)) {
			return word
		}
	}
	return ""
}
