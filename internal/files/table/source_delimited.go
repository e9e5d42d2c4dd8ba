package table

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

// A delimitedSource serves CSV and TSV files.
type delimitedSource struct {
	scanner  *scanner
	preamble []string // the first cell of each row above the header
	header   []string // a cell per cell of a row
	named    []int    // the cells that have a name; the rest are row names or padding
	notation notation
	lastLine int    // of the latest row
	lastRows int    // in the latest batch
	gaps     []int  // in a table of one column, the empty lines before held
	held     record // the row after the gaps
	// Only a lone row of totals at the end is suspect; several are a category.
	totals, totalLine int
}

// oneColumnOrTwo matches a header such as "Weight, kg" above rows such as "1,9".
var oneColumnOrTwo = regexp.MustCompile(`^[^,;\t"\r\n]+, [^,;\t"\r\n]+([\r\n]+-?\d+,\d+)+\s*$`)

// openDelimited reads the header of in, which starts with sample.
func openDelimited(name string, sample []byte, in io.Reader) (source, []string, error) {
	if oneColumnOrTwo.Match(sample) {
		return nil, nil, lineErrorf(name, 1, "this could be one column with decimal commas, or two columns; put quotes around the header if it is one, or remove the space after its comma")
	}
	l := detectLayout(sample)
	s := &delimitedSource{scanner: newScanner(name, in, l.separator)}
	s.notation.semicolons = l.separator == ';'
	names, err := s.readHeader(l)
	return s, names, err
}

func (s *delimitedSource) readHeader(l layout) (names []string, err error) {
	file := s.scanner.name
	var header record
	for header.line < l.headerLine || header.isBlank() {
		if header, err = s.scanner.next(); errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("%s: the file is empty; a table needs a row of column names", file)
		} else if err != nil {
			return nil, err
		}
		if header.line < l.headerLine {
			s.preamble = append(s.preamble, header.cells[0])
		}
	}
	if allNumeric(header.cells) {
		return nil, lineErrorf(file, header.line, "the first row holds numbers; add a row of column names above it")
	}
	s.header = slices.Clone(header.cells)
	s.header[0] = strings.TrimPrefix(s.header[0], "# ")
	if l.rowNames {
		s.header = slices.Insert(s.header, 0, "")
	}
	seen := map[string]bool{}
	for i, name := range s.header {
		if seen[name] {
			return nil, lineErrorf(file, header.line, "two columns are named %s; rename one", quote(name))
		}
		if name != "" {
			names, s.named, seen[name] = append(names, name), append(s.named, i), true
		}
	}
	return names, nil
}

func (s *delimitedSource) fill(t *Table, selected []int, maxBytes int) error {
	// A batch is much like the one before, and its columns would otherwise be copied many times as they grow.
	for i := range selected {
		t.columns[i].texts = slices.Grow(t.columns[i].texts, s.lastRows+s.lastRows/16)
	}
	for t.size < maxBytes {
		r, err := s.nextRow()
		if errors.Is(err, io.EOF) {
			if s.totals == 1 && s.totalLine == s.lastLine {
				return lineErrorf(s.scanner.name, s.totalLine, "this row of totals %s", footerAdvice)
			}
			t.notation = s.notation
			if err := cmp.Or(t.checkFooter(), t.checkSubtotals()); err != nil {
				return err
			}
			break
		} else if err != nil {
			return err
		}
		s.lastLine = r.line
		if isTotal(r) {
			s.totals, s.totalLine = s.totals+1, r.line
		}
		for i, column := range selected {
			t.columns[i].texts = append(t.columns[i].texts, r.cells[s.named[column]])
		}
		for _, cell := range r.cells {
			s.notation.observe(cell)
		}
		t.rows, t.lines, t.size = t.rows+1, append(t.lines, r.line), t.size+r.size+len(selected)*cellBytes
	}
	t.notation, t.preamble, s.lastRows = s.notation, s.preamble, t.rows
	return nil
}

// nextRow returns the next row. In a table of one column, an empty line that a row follows is a missing value.
func (s *delimitedSource) nextRow() (record, error) {
	if s.held.cells == nil {
		r, err := s.nextFilledRow()
		if err != nil || len(s.gaps) == 0 {
			return r, err
		}
		s.held = r
	}
	r := s.held
	if len(s.gaps) > 0 {
		r, s.gaps = record{cells: make([]string, len(s.header)), line: s.gaps[0]}, s.gaps[1:]
	} else {
		s.held = record{}
	}
	return r, nil
}

// nextFilledRow skips empty rows, comments, and the header if files were joined.
func (s *delimitedSource) nextFilledRow() (record, error) {
	for {
		r, err := s.scanner.next()
		if err != nil {
			return r, err
		}
		width := len(s.header)
		fits := len(r.cells) > s.named[len(s.named)-1] && (record{cells: r.cells[min(width, len(r.cells)):]}).isBlank()
		switch {
		case r.isBlank() && width == 1 && r.quoted: // as pandas writes a gap, even the last
			return r, nil
		case r.isBlank() && len(s.named) == 1 && fits:
			s.gaps = append(s.gaps, r.line)
		case r.isBlank(), !fits && r.isRemark(), width > 1 && slices.Equal(r.cells, s.header):
		case fits:
			return r, nil
		case len(r.cells) > width:
			return r, lineErrorf(s.scanner.name, r.line, "this row has %d cells but the header has %d; put quotes around cells that contain %q", len(r.cells), width, s.scanner.separator)
		default:
			return r, lineErrorf(s.scanner.name, r.line, "this row has only %d of the header's %d cells; complete it or remove it", len(r.cells), width)
		}
	}
}
