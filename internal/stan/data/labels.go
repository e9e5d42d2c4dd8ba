package data

import (
	"slices"
	"strconv"
	"strings"

	"github.com/bayesq/bayesq/internal/stan/syntax"
)

// Labels remembers the text behind codes and indexes. The zero Labels labels nothing.
type Labels struct {
	// Levels lists, under the name of a size such as J, the text of each code or
	// the name of each column. Codes with no such size go under their variable's name.
	Levels map[string][]string `json:"levels,omitempty"`
	// Codes says how each data variable that was text is coded.
	Codes map[string]Coding `json:"codes,omitempty"`
	// Sizes gives, for each variable with a labelled dimension, the key in Levels of each dimension.
	Sizes map[string][]string `json:"sizes,omitempty"`
}

// Coding says that First stands for the first text of Labels.Levels[Levels], and so on.
type Coding struct {
	Levels string `json:"levels"`
	First  int    `json:"first"`
}

// Code returns the text that a data variable's code stands for, or else the number.
func (l Labels) Code(variable string, code int) string {
	coding := l.Codes[variable]
	if levels, i := l.Levels[coding.Levels], code-coding.First; i >= 0 && i < len(levels) {
		return levels[i]
	}
	return strconv.Itoa(code)
}

// Column labels the indexes of an output column: "a[3]" may become "a[Anoka]".
func (l Labels) Column(name string) string {
	variable, rest, _ := strings.Cut(name, "[")
	sizes, indexes := l.Sizes[variable], strings.Split(strings.TrimSuffix(rest, "]"), ",")
	if len(sizes) != len(indexes) {
		return name
	}
	for d, index := range indexes {
		levels := l.Levels[sizes[d]]
		if i, err := strconv.Atoi(index); err == nil && i >= 1 && i <= len(levels) {
			indexes[d] = levels[i-1]
		}
	}
	return variable + "[" + strings.Join(indexes, ",") + "]"
}

// findSizes fills l.Sizes from the declarations of a program's outputs.
func (l *Labels) findSizes(p *syntax.Program) {
	for _, block := range syntax.OutputBlocks {
		for _, d := range p.Decls(block) {
			sizes := make([]string, len(d.Type.Sizes))
			for i, size := range d.Type.Sizes {
				sizes[i] = variableName(size)
			}
			if slices.ContainsFunc(sizes, func(size string) bool { return l.Levels[size] != nil }) {
				l.Sizes[d.Name] = sizes
			}
		}
	}
}
