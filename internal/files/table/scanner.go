package table

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/limits"
)

// noSeparator, which no line contains, is the separator of a single column.
const noSeparator = '\n'

// A record is one row of a text file, with its cells trimmed.
type record struct {
	cells  []string
	line   int
	size   int
	quoted bool // the first cell was in quotes
}

func (r record) isBlank() bool {
	return !slices.ContainsFunc(r.cells, func(cell string) bool { return cell != "" })
}

func (r record) isComment() bool { return !r.quoted && strings.HasPrefix(r.cells[0], "#") }

// A scanner splits delimited text into records, by RFC 4180.
//
// It also takes padding around quotes, and quotes inside a bare cell, which
// text corpora are full of. encoding/csv either refuses those or, with
// LazyQuotes, silently joins rows at a stray quote; here that is an error.
type scanner struct {
	name      string
	lines     *bufio.Scanner
	separator byte
	line      int
	record    record // reused by each call of next
}

func newScanner(name string, in io.Reader, separator, newline byte) *scanner {
	lines := bufio.NewScanner(in)
	lines.Buffer(make([]byte, 16<<10), limits.TableRowBytes)
	searched := 0 // so that a long line, which arrives in pieces, is searched once
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if i := bytes.IndexByte(data[searched:], newline); i >= 0 {
			i, searched = i+searched, 0
			return i + 1, bytes.TrimRight(data[:i], "\r"), nil
		}
		if atEOF && len(data) > 0 {
			searched = 0
			return len(data), data, nil
		}
		searched = len(data)
		return 0, nil, nil
	})
	return &scanner{name: name, lines: lines, separator: separator}
}

func (s *scanner) nextLine() (string, error) {
	s.line++
	more := s.lines.Scan()
	s.record.size += len(s.lines.Bytes()) + 1
	switch err := s.lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong) || s.record.size > limits.TableRowBytes:
		return "", lineErrorf(s.name, s.record.line, "this row is over %d MiB, which is the limit; is a quote left open?", limits.TableRowBytes>>20)
	case err != nil:
		return "", readError(s.name, err)
	case !more:
		return "", io.EOF
	case !utf8.Valid(s.lines.Bytes()) || bytes.IndexByte(s.lines.Bytes(), 0) >= 0:
		return "", lineErrorf(s.name, s.line, `this is not UTF-8 text; save the file as "CSV UTF-8"`)
	}
	return s.lines.Text(), nil
}

// next returns the next record, valid until the following call, or io.EOF.
func (s *scanner) next() (record, error) {
	s.record = record{cells: s.record.cells[:0], line: s.line + 1}
	rest, err := s.nextLine()
	if err != nil {
		return record{}, err
	}
	s.record.quoted = strings.HasPrefix(rest, `"`)
	for more := true; more; {
		var cell string
		if cell, rest, more, err = s.cut(rest); err != nil {
			return record{}, err
		}
		if len(s.record.cells) == limits.TableColumns {
			return record{}, lineErrorf(s.name, s.record.line, "this row has over %d cells, which is the limit", limits.TableColumns)
		}
		s.record.cells = append(s.record.cells, strings.TrimSpace(cell))
	}
	return s.record, nil
}

// cut takes one cell from the front of text, and reports whether another follows.
func (s *scanner) cut(text string) (cell, rest string, more bool, err error) {
	if inner, ok := strings.CutPrefix(strings.TrimLeft(text, " "), `"`); ok {
		opened := s.line
		if cell, rest, err = s.cutQuoted(inner); err != nil {
			return "", "", false, err
		}
		switch rest = strings.TrimLeft(rest, " "); {
		case rest == "":
			return cell, "", false, nil
		case rest[0] == s.separator:
			return cell, rest[1:], true, nil
		case s.line != opened:
			return "", "", false, s.openQuote(opened)
		}
		// Text follows the closing quote, so the quotes belong to a bare cell.
	}
	if i := strings.IndexByte(text, s.separator); i >= 0 {
		return text[:i], text[i+1:], true, nil
	}
	return text, "", false, nil
}

// cutQuoted reads to the closing quote, over as many lines as it takes.
func (s *scanner) cutQuoted(text string) (cell, rest string, err error) {
	var joined strings.Builder
	for opened := s.line; ; {
		before, after, found := strings.Cut(text, `"`)
		switch {
		case !found:
			joined.WriteString(before)
			joined.WriteByte('\n')
			if text, err = s.nextLine(); errors.Is(err, io.EOF) {
				return "", "", s.openQuote(opened)
			} else if err != nil {
				return "", "", err
			}
		case strings.HasPrefix(after, `"`):
			joined.WriteString(text[:len(before)+1])
			text = after[1:]
		case joined.Len() == 0:
			return before, after, nil
		default:
			joined.WriteString(before)
			return joined.String(), after, nil
		}
	}
}

func (s *scanner) openQuote(line int) error {
	return lineErrorf(s.name, line, `a cell starts with a quote that is not closed; put the cell in quotes and double those inside it ("")`)
}

// readError names the file, unless the cause is a damaged archive, whose error does.
func readError(name string, err error) error {
	if badinput.Is(err) {
		return err
	}
	return fmt.Errorf("%s: %w", name, err)
}
