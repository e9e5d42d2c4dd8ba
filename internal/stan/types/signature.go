package types

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// A Signature is a pattern for the calls that a library function accepts,
// written "(parameters) result". A parameter is one of
//
//	int real vector row_vector matrix   that type; an int promotes to a real
//	real[] int[,] tuple(real, int[])    arrays and tuples of any pattern
//	vector|row_vector                   either
//	reals                               real|real[]|vector|row_vector
//	ints                                int|int[]
//	vectors                             vector|row_vector|vector[]|row_vector[]
//	A                                   any type, the same for every A: "(A[], int) A[]"
//	T                                   any numeric type, taken elementwise; the containers
//	                                    among several T have one type, and scalars broadcast
//	I                                   as T, but int or an array of int of the containers' rank
//	func(real, vector, ...) vector      a user's function
//	...                                 any further arguments, which go to that function
//
// and may start with "data", if it must not depend on a parameter. The result is
// a plain type, or is built from
//
//	A                                   what A matched
//	T                                   the type of the T and I arguments, with ints made real
//	I                                   the same, but int if they all are
//	$1                                  the type of the first argument
//	rng(real)                           real, or real[] if a reals or ints argument is a
//	                                    container or a vectors argument an array
type Signature struct {
	text      string
	paramText string
	params    []pattern
	result    pattern
}

func (s *Signature) String() string { return s.text }

// Params returns the text of the parameter list.
func (s *Signature) Params() string { return s.paramText }

// Legend explains, to a user, the pattern names that occur in text.
func Legend(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && r != '_' })
	var meanings []string
	for _, meaning := range []string{
		"reals is a real, an array of them, a vector or a row_vector",
		"ints is an int or an array of them",
		"vectors is a vector or row_vector, or an array of them",
		"T is a number or any container of numbers",
		"I is an int or any array of ints",
		"A is any one type",
	} {
		if name, _, _ := strings.Cut(meaning, " "); slices.Contains(words, name) {
			meanings = append(meanings, meaning)
		}
	}
	return strings.Join(meanings, "; ")
}

type patternKind uint8

const (
	plain patternKind = iota // base, with parts for tuples and functions
	either
	vectorised // an either that also decides the shape of an rng result
	anyType
	elementwise
	elementwiseInt
	rest
	argument
	rngResult
)

type pattern struct {
	kind     patternKind
	base     Base
	dims     int
	parts    []pattern
	index    int // of an argument pattern
	dataOnly bool
}

var namedPatterns = map[string]pattern{
	"A":       {kind: anyType},
	"T":       {kind: elementwise},
	"I":       {kind: elementwiseInt},
	"...":     {kind: rest},
	"ints":    {kind: vectorised, parts: []pattern{{base: Int}, {base: Int, dims: 1}}},
	"reals":   {kind: vectorised, parts: []pattern{{base: Real}, {base: Real, dims: 1}, {base: Vector}, {base: RowVector}}},
	"vectors": {kind: vectorised, index: 1, parts: []pattern{{base: Vector}, {base: RowVector}, {base: Vector, dims: 1}, {base: RowVector, dims: 1}}},
}

// ParseSignature reads the text of a Signature.
func ParseSignature(text string) (*Signature, error) {
	p := patternParser{rest: text}
	s := &Signature{text: text, params: p.list()}
	s.paramText = text[:len(text)-len(p.rest)]
	s.result = p.pattern()
	if p.failed || p.rest != "" {
		return nil, fmt.Errorf("signature %q: cannot read %q", text, p.rest)
	}
	return s, nil
}

type patternParser struct {
	rest   string
	failed bool
}

func (p *patternParser) accept(token string) (ok bool) {
	if !p.failed {
		p.rest, ok = strings.CutPrefix(strings.TrimLeft(p.rest, " "), token)
	}
	return ok
}

func (p *patternParser) expect(token string) { p.failed = !p.accept(token) }

func (p *patternParser) list() []pattern {
	var list []pattern
	p.expect("(")
	for !p.failed && !p.accept(")") {
		if len(list) > 0 {
			p.expect(",")
		}
		list = append(list, p.pattern())
	}
	return list
}

func (p *patternParser) pattern() pattern {
	dataOnly := p.accept("data ")
	pat := p.array()
	if p.accept("|") {
		pat = pattern{kind: either, parts: []pattern{pat, p.pattern()}}
	}
	pat.dataOnly = dataOnly
	return pat
}

func (p *patternParser) array() pattern {
	pat := p.atom()
	if p.accept("[") {
		for pat.dims = 1; p.accept(","); {
			pat.dims++
		}
		p.expect("]")
	}
	return pat
}

func (p *patternParser) atom() pattern {
	text := strings.TrimLeft(p.rest, " ")
	p.rest = strings.TrimLeftFunc(text, func(r rune) bool {
		return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("_$.", r)
	})
	word := text[:len(text)-len(p.rest)]
	switch word {
	case "tuple":
		return pattern{base: Tuple, parts: p.list()}
	case "func":
		return pattern{base: Function, parts: append(p.list(), p.pattern())}
	case "rng":
		parts := p.list()
		p.failed = p.failed || len(parts) != 1
		return pattern{kind: rngResult, parts: parts}
	}
	if pat, ok := namedPatterns[word]; ok {
		return pat
	}
	if base, ok := BaseNamed(word); ok {
		return pattern{base: base}
	}
	if n, err := strconv.Atoi(strings.TrimPrefix(word, "$")); err == nil && n > 0 {
		return pattern{kind: argument, index: n - 1}
	}
	p.rest, p.failed = text, true
	return pattern{}
}
