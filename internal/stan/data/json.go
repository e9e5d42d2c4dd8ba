// Package data reads a Stan program's data: CmdStan's JSON by declared type,
// and tables, which it binds to the declarations and rewrites as that JSON.
package data

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/bayesq/bayesq/internal/base/limits"
	"github.com/bayesq/bayesq/internal/files/textio"
)

// A Set is a file of values in CmdStan's JSON. Its values are only located
// until a declaration says how to read them.
type Set struct {
	name, text string
	keys       []string // in the file's order
	spans      map[string]span
}

type span struct{ start, end int }

// ParseJSON checks the syntax of a file, in which NaN and Inf may be bare.
// An empty file is an empty Set.
func ParseJSON(name string, content []byte) (*Set, error) {
	set := &Set{name: name, text: textio.DecodeString(content), spans: map[string]span{}}
	s := &scanner{Set: set}
	s.peek()
	if s.atEnd() {
		return set, nil
	}
	if s.peek() != '{' {
		return nil, s.errorf(`expected one JSON object of variables, such as {"N": 2, "y": [0.5, 1]}; found %s`, s.found())
	}
	err := s.object(func(key string) error {
		if set.Has(key) {
			return s.errorf("%q is given twice", key)
		}
		start := s.at
		err := s.skipValue(0)
		set.keys, set.spans[key] = append(set.keys, key), span{start, s.at}
		return err
	})
	s.peek()
	if err == nil && !s.atEnd() {
		err = s.errorf("expected the end of the file, found %s", s.found())
	}
	if err != nil {
		return nil, err
	}
	return set, nil
}

// Name returns the name of the file.
func (set *Set) Name() string { return set.name }

// Has reports whether the file gives a value for name.
func (set *Set) Has(name string) bool {
	_, ok := set.spans[name]
	return ok
}

func (set *Set) raw(name string) string { return set.text[set.spans[name].start:set.spans[name].end] }

// scanner walks JSON text. encoding/json cannot, as it refuses bare NaN and Inf.
type scanner struct {
	*Set
	at int
}

// errorf names the place, unless the text is one line, as Bind writes it.
func (s *scanner) errorf(format string, args ...any) error {
	place := s.name
	if strings.Contains(strings.TrimSpace(s.text), "\n") {
		place += fmt.Sprintf(":%d", 1+strings.Count(s.text[:s.at], "\n"))
	}
	return fmt.Errorf("%s: %w", place, fmt.Errorf(format, args...))
}

func (s *scanner) atEnd() bool { return s.at == len(s.text) }

// peek skips white space and returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	for text := s.text; s.at < len(text); s.at++ {
		if c := text[s.at]; c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

func (s *scanner) accept(c byte) bool {
	found := s.peek() == c
	if found {
		s.at++
	}
	return found
}

// found quotes the text that comes next.
func (s *scanner) found() string {
	s.peek()
	if s.atEnd() {
		return "the end of the file, which may have been cut short"
	}
	line, _, _ := strings.Cut(s.text[s.at:min(s.at+20, len(s.text))], "\n")
	return fmt.Sprintf("%q", strings.ToValidUTF8(strings.TrimSpace(line), string(utf8.RuneError)))
}

// sequence reads items and commas, from an opening bracket to this closing one.
func (s *scanner) sequence(closer byte, item func() error) error {
	s.at++
	for first := true; !s.accept(closer); first = false {
		if !first && !s.accept(',') {
			return s.errorf(`expected "," or "%c", found %s`, closer, s.found())
		}
		afterComma := s.at
		if s.peek() == closer {
			s.at = afterComma
			return s.errorf(`JSON allows no comma before "%c"`, closer)
		}
		if err := item(); err != nil {
			return err
		}
	}
	return nil
}

// object reads an object; value must consume the value of each key.
func (s *scanner) object(value func(key string) error) error {
	return s.sequence('}', func() error {
		if s.peek() != '"' {
			return s.errorf("expected a name in double quotes, found %s", s.found())
		}
		key, err := s.quoted()
		if err != nil {
			return err
		}
		if !s.accept(':') {
			return s.errorf(`expected ":" after %q, found %s`, key, s.found())
		}
		s.peek()
		return value(key)
	})
}

func (s *scanner) quoted() (string, error) {
	end := s.at + 1
	for ; end < len(s.text) && s.text[end] != '"'; end++ {
		if s.text[end] == '\\' {
			end++
		}
	}
	var text string
	if end >= len(s.text) || json.Unmarshal([]byte(s.text[s.at:end+1]), &text) != nil {
		return "", s.errorf("the string that starts %s is not closed, or is not valid JSON", s.found())
	}
	s.at = end + 1
	return text, nil
}

var inBare = func() (in [256]bool) {
	for _, c := range []byte("+-.0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz") {
		in[c] = true
	}
	return in
}()

// bare reads a number, or a word such as null or NaN.
func (s *scanner) bare() string {
	rest, n := s.text[s.at:], 0
	for n < len(rest) && inBare[rest[n]] {
		n++
	}
	s.at += n
	return rest[:n]
}

func (s *scanner) skipValue(depth int) error {
	if depth > limits.StanNesting {
		return s.errorf("the data nests more than %d deep", limits.StanNesting)
	}
	switch s.peek() {
	case '[':
		return s.sequence(']', func() error { return s.skipValue(depth + 1) })
	case '{':
		return s.object(func(string) error { return s.skipValue(depth + 1) })
	case '"':
		_, err := s.quoted()
		return err
	}
	if s.bare() == "" {
		return s.errorf("expected a value, found %s", s.found())
	}
	return nil
}
