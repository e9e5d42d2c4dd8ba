package syntax

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bayesq/bayesq/internal/base/limits"
)

// Includer returns the file that "#include path" names, with its name for messages.
type Includer func(path string) (name, text string, err error)

type tokenKind uint8

const (
	endToken tokenKind = iota
	wordToken
	numberToken
	stringToken
	symbolToken
)

type token struct {
	pos  Pos
	kind tokenKind
	text string
}

func (t token) end() Pos { return Pos{t.pos.File, t.pos.Offset + len(t.text)} }

func (t token) String() string {
	switch t.kind {
	case endToken:
		return "the end of the text"
	case stringToken:
		return "a string"
	}
	return `"` + t.text + `"`
}

// symbols lists each symbol before its own prefixes.
var symbols = strings.Fields(`%/% .*= ./= .* ./ .^ += -= *= /= == != <= >= && ||
	( ) [ ] { } , ; : ? | ~ ' = < > + - * / \ % ^ !`)

// scanner splits source into tokens on demand, following includes.
type scanner struct {
	program  *Program
	include  Includer
	open     []Pos // the next byte of each file being read, innermost last
	bytes    int
	includes int
}

// fail ends the parse; see recoverError.
func fail(pos Pos, format string, args ...any) {
	panic(Errorf(pos, format, args...))
}

// recoverError turns a call of fail into the error of the deferring function.
func recoverError(err *error) {
	switch r := recover().(type) {
	case nil:
	case *Error:
		*err = r
	default:
		panic(r)
	}
}

func (s *scanner) push(name, text string) *File {
	start := Pos{File: &File{Name: name, Text: strings.TrimPrefix(text, "\uFEFF")}}
	s.bytes += len(text)
	if s.bytes > limits.StanSourceBytes {
		fail(start, "the program is larger than %d MiB; move long lists of numbers to the data", limits.StanSourceBytes>>20)
	}
	s.open = append(s.open, start)
	return start.File
}

func (s *scanner) scan() token {
	for {
		at := &s.open[len(s.open)-1]
		pos, rest := *at, at.File.Text[at.Offset:]
		switch {
		case rest == "" && len(s.open) == 1:
			return token{pos: pos}
		case rest == "":
			s.open = s.open[:len(s.open)-1]
		case strings.IndexByte(" \t\r\n\f\v", rest[0]) >= 0:
			at.Offset++
		case strings.HasPrefix(rest, "//"):
			at.Offset += lineLength(rest)
		case strings.HasPrefix(rest, "/*"):
			length := strings.Index(rest[2:], "*/")
			if length < 0 {
				fail(pos, `this comment has no closing "*/"`)
			}
			at.Offset += length + 4
		case rest[0] == '#':
			s.hash(at, rest[:lineLength(rest)])
		default:
			kind, length := measureToken(pos, rest)
			at.Offset += length
			return token{pos, kind, rest[:length]}
		}
	}
}

func lineLength(text string) int {
	if n := strings.IndexAny(text, "\r\n"); n >= 0 {
		return n
	}
	return len(text)
}

var includeDirective = regexp.MustCompile(`^#include(?:\s*"([^"]*)"|\s*<([^>]*)>|\s+(\S+))`)

// hash reads what starts with "#": an include, or an old comment.
func (s *scanner) hash(at *Pos, line string) {
	pos, match := *at, includeDirective.FindStringSubmatch(line)
	if match == nil {
		s.program.WarnOldSyntax(pos, `a "#" comment`)
		at.Offset += len(line)
		return
	}
	at.Offset += len(match[0])
	path := match[1] + match[2] + match[3]
	if s.include == nil {
		fail(pos, "cannot include %q: this program was not read from a folder", path)
	}
	s.includes++
	if s.includes > limits.StanIncludes {
		fail(pos, "more than %d includes", limits.StanIncludes)
	}
	name, text, err := s.include(path)
	if err != nil {
		fail(pos, "cannot include %q: %v", path, err)
	}
	if slices.ContainsFunc(s.open, func(p Pos) bool { return p.File.Name == name }) {
		fail(pos, "%s includes itself", name)
	}
	// The parser may have come this way before, to look ahead.
	earlier := slices.DeleteFunc(pos.File.includes, func(in inclusion) bool { return in.from >= pos.Offset })
	pos.File.includes = append(earlier, inclusion{pos.Offset, pos.Offset + len(match[0]), s.push(name, text)})
}

func measureToken(pos Pos, text string) (tokenKind, int) {
	switch c := text[0]; {
	case isLetter(c):
		return wordToken, skip(text, 0, func(c byte) bool { return isLetter(c) || isDigitOrUnderscore(c) })
	case isDigit(c), c == '.' && len(text) > 1 && isDigit(text[1]):
		return numberToken, numberLength(pos, text)
	case c == '"':
		end := skip(text, 1, func(c byte) bool { return c != '"' && c != '\n' })
		if end == len(text) || text[end] != '"' {
			fail(pos, "this string has no closing quote on its line")
		}
		return stringToken, end + 1
	}
	for _, symbol := range symbols {
		if strings.HasPrefix(text, symbol) {
			return symbolToken, len(symbol)
		}
	}
	r, _ := utf8.DecodeRuneInString(text)
	fail(pos, "unexpected character %q%s", r, characterHint(r))
	return endToken, 0
}

func characterHint(r rune) string {
	switch {
	case r == '.' || r == '_':
		return "; a name starts with a letter, and holds only letters, digits and underscores"
	case r == '&':
		return `; logical and is "&&"`
	case r >= utf8.RuneSelf:
		return "; outside comments and strings Stan is plain ASCII, so retype what was pasted from a document"
	}
	return ""
}

func numberLength(pos Pos, text string) int {
	n := skip(text, 0, isDigitOrUnderscore)
	if strings.HasPrefix(text[n:], ".") {
		n = skip(text, n+1, isDigitOrUnderscore)
	}
	if n < len(text) && (text[n] == 'e' || text[n] == 'E') {
		digits := n + 1
		if digits < len(text) && (text[digits] == '+' || text[digits] == '-') {
			digits++
		}
		if digits < len(text) && isDigit(text[digits]) {
			n = skip(text, digits, isDigitOrUnderscore)
		}
	}
	if skip(text, n, isLetter) == n+1 && text[n] == 'i' {
		fail(pos, "%s is not supported: bayesq has no complex numbers", text[:n+1])
	}
	return n
}

// skip returns the index of the first byte at or after i that is not in the class.
func skip(text string, i int, class func(byte) bool) int {
	for i < len(text) && class(text[i]) {
		i++
	}
	return i
}

func isLetter(c byte) bool            { return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' }
func isDigit(c byte) bool             { return '0' <= c && c <= '9' }
func isDigitOrUnderscore(c byte) bool { return isDigit(c) || c == '_' }
