package syntax

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// File is one source text: a program, or a file that it includes.
type File struct {
	Name string
	Text string

	includes []inclusion // in their order
}

// An inclusion is a directive, from one offset to another, and the file that it brought in.
type inclusion struct {
	from, to int
	file     *File
}

func (f *File) splice(whole *strings.Builder) {
	done := 0
	for _, in := range f.includes {
		directive := strings.TrimPrefix(f.Text[in.from:in.to], "#include")
		fmt.Fprintf(whole, "%s// start of%s\n", f.Text[done:in.from], directive)
		in.file.splice(whole)
		fmt.Fprintf(whole, "\n// end of%s\n", directive)
		done = in.to
	}
	whole.WriteString(f.Text[done:])
}

// Pos is a place in a File. The zero Pos is nowhere.
type Pos struct {
	File   *File
	Offset int // in bytes
}

// Position returns p, so that a node has a position by embedding one.
func (p Pos) Position() Pos { return p }

// Line returns the line of p, from 1.
func (p Pos) Line() int { return 1 + strings.Count(p.File.Text[:p.Offset], "\n") }

// Column returns the column of p in characters, from 1.
func (p Pos) Column() int {
	before, _ := p.split()
	return 1 + utf8.RuneCountInString(before)
}

// SourceLine returns the line that holds p, without its indentation.
func (p Pos) SourceLine() string {
	before, after := p.split()
	return strings.TrimSpace(before + after)
}

// split returns the line that holds p, cut at p.
func (p Pos) split() (before, after string) {
	before = p.File.Text[:p.Offset]
	after, _, _ = strings.Cut(p.File.Text[p.Offset:], "\n")
	return before[strings.LastIndexByte(before, '\n')+1:], strings.TrimRight(after, "\r")
}

// String returns "file:line:column".
func (p Pos) String() string {
	if p.File == nil {
		return "-"
	}
	return fmt.Sprintf("%s:%d:%d", p.File.Name, p.Line(), p.Column())
}

// Error is a message about a place in the source.
type Error struct {
	Pos Pos
	Msg string
}

// Errorf returns an Error at pos.
func Errorf(pos Pos, format string, args ...any) *Error {
	return &Error{pos, fmt.Sprintf(format, args...)}
}

// Error gives the place and the message's first line, then the source line with
// a caret under the place, then the rest of the message.
func (e *Error) Error() string {
	if e.Pos.File == nil {
		return e.Msg
	}
	first, more, _ := strings.Cut(e.Msg, "\n")
	return strings.TrimRight(fmt.Sprintf("%s: %s\n%s\n%s", e.Pos, first, e.Pos.excerpt(), more), "\n")
}

// excerpt shows the line that holds p, shortened to fit a terminal, above a caret.
func (p Pos) excerpt() string {
	const reach = 70
	left, right := p.split()
	before, after := []rune(printable(left)), []rune(printable(right))
	if len(before) > reach {
		before = append([]rune("..."), before[len(before)-reach:]...)
	}
	if len(after) > reach {
		after = append(after[:reach], []rune("...")...)
	}
	return "    " + string(before) + string(after) + "\n    " + strings.Repeat(" ", len(before)) + "^"
}

// printable blanks tabs and control characters, which would move the caret or drive the terminal.
func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if r < ' ' || r >= 0x7f && r < 0xa0 {
			return ' '
		}
		return r
	}, s)
}
