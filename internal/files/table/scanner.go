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

// isRemark is isComment among the rows, where #tag or #1 followed by other cells is a row with a fault.
func (r record) isRemark() bool {
	return r.isComment() && (len(r.cells) == 1 || strings.Trim(strings.Fields(r.cells[0])[0], "#") == "")
}

// A scanner splits delimited text into records, by RFC 4180.
//
// It also takes padding around quotes, and quotes inside a bare cell, which
// text corpora are full of. encoding/csv either refuses those or, with
// LazyQuotes, silently joins rows at a stray quote.
type scanner struct {
	name      string
	lines     *bufio.Scanner
	separator byte
	line      int
	record    record       // reused by each call of next
	joined    bytes.Buffer // and by each of cutQuoted

	// These serve splitTabs.
	width     int      // the cells of the last record that was not blank
	continued []string // the lines of the record after its first
	unread    []string // lines to be read again
	hasStray  bool     // the file has had a quote that a writer who quotes would not leave
	hasBreaks bool     // the file has had a cell in quotes over several lines
}

var errOpenQuote = errors.New(`a cell starts with a quote that is not closed; put the cell in quotes and double those inside it ("")`)

func newScanner(name string, in io.Reader, separator byte) *scanner {
	lines := bufio.NewScanner(in)
	lines.Buffer(make([]byte, 16<<10), limits.TableRowBytes)
	searched := 0 // so that a long line, which arrives in pieces, is searched once
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if i := bytes.IndexByte(data[searched:], '\n'); i >= 0 {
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
	if len(s.unread) > 0 {
		line := s.unread[0]
		s.line, s.unread, s.record.size = s.line+1, s.unread[1:], s.record.size+len(line)+1
		return line, nil
	}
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
	s.record, s.continued = record{cells: s.record.cells[:0], line: s.line + 1}, s.continued[:0]
	line, err := s.nextLine()
	if err != nil {
		return record{}, err
	}
	line = strings.TrimPrefix(line, "\ufeff") // where files were joined
	s.record.quoted = strings.HasPrefix(line, `"`)
	if s.separator == '\t' && strings.Contains(line, `"`) && s.isWholeRow(line) {
		err = s.splitTabs(line)
	} else {
		err = s.split(line)
	}
	if err != nil {
		return record{}, err
	}
	if !s.record.isBlank() {
		s.width = len(s.record.cells)
	}
	return s.record, nil
}

func (s *scanner) split(text string) (err error) {
	for more := true; more; {
		var cell string
		cell, text, more, err = s.cut(text)
		if err != nil {
			return err
		}
		if len(s.record.cells) == limits.TableColumns {
			return lineErrorf(s.name, s.record.line, "this row has over %d cells, which is the limit", limits.TableColumns)
		}
		s.record.cells = append(s.record.cells, strings.TrimSpace(cell))
	}
	return nil
}

// isWholeRow reports whether a line is a row of TSV if its quotes are only text.
func (s *scanner) isWholeRow(line string) bool {
	return s.width > 1 && strings.Count(line, "\t") == s.width-1
}

// splitTabs splits a line that is a whole row and has quotes. Some writers of TSV quote as CSV does,
// and others never do, so that a text may start with a quote that a later row happens to close.
func (s *scanner) splitTabs(line string) error {
	err := s.split(line)
	if err != nil && !errors.Is(err, errOpenQuote) {
		return err
	}
	isPartOfRow := func(line string) bool { return line != "" && !s.isWholeRow(line) }
	switch {
	case err != nil || len(s.record.cells) != s.width: // it cannot be read as quoted
	case len(s.continued) == 0:
		isStray := func(cell string) bool { return strings.Contains(cell, `"`) }
		s.hasStray = s.hasStray || !strings.Contains(line, `""`) && slices.ContainsFunc(s.record.cells, isStray)
		return nil
	case slices.ContainsFunc(s.continued, isPartOfRow) || s.hasBreaks && !s.hasStray:
		s.hasBreaks = true
		return nil
	case !s.hasStray:
		return lineErrorf(s.name, s.record.line, `from the quote here to the one on line %d could be one cell, or rows with stray quotes; `+
			`if they are rows, put this cell in quotes and double those inside it (""); if not, save the table as CSV`, s.line)
	}
	s.hasStray, s.line, s.unread = true, s.record.line, slices.Concat(s.continued, s.unread)
	s.record.size, s.record.cells = len(line)+1, s.record.cells[:0]
	for cell := range strings.SplitSeq(line, "\t") {
		s.record.cells = append(s.record.cells, strings.TrimSpace(cell))
	}
	return nil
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
	s.joined.Reset()
	joined := &s.joined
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
			s.continued = append(s.continued, text)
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

func (s *scanner) openQuote(line int) error { return lineErrorf(s.name, line, "%w", errOpenQuote) }

// readError names the file, unless the cause is a damaged archive, whose error does.
func readError(name string, err error) error {
	if badinput.Is(err) {
		return err
	}
	return fmt.Errorf("%s: %w", name, err)
}
