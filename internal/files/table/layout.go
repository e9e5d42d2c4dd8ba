package table

import (
	"bytes"
	"slices"
	"strings"
)

// The layout is worked out from the start of a file.
const (
	sampleBytes   = 1 << 20
	sampleRecords = 200
)

// separators are tried in this order, and the first of equals wins: a comma is
// the likeliest to be part of a cell.
var separators = []byte{'\t', ';', ',', '|'}

// A layout is how a text file holds its table.
type layout struct {
	separator  byte
	headerLine int  // titles and comments come before
	rowNames   bool // rows start with a name that the header has no cell for, as R's write.table has it
	fits       int  // the sampled rows that agree
}

// detectLayout returns the layout that explains most of sample. A wrong guess
// at the header cannot pass silently, since columns are then not found by name.
func detectLayout(sample []byte) layout {
	var best layout
	for _, separator := range separators {
		if !bytes.Contains(sample, []byte{separator}) {
			continue
		}
		records := sampleOf(sample, separator)
		if width := commonWidth(records); width > 1 {
			if l, header := fit(records, width, separator); l.fits > best.fits && !allNumeric(header.cells) {
				best = l
			}
		}
	}
	if best.fits == 0 {
		best = fallbackLayout(sample)
	}
	return best
}

// fallbackLayout is a single column, unless the header shows a separator, in
// which case reading will name the row that does not fit.
func fallbackLayout(sample []byte) layout {
	l, header := fit(sampleOf(sample, noSeparator), 1, noSeparator)
	for _, separator := range separators {
		if l.fits > 0 && strings.IndexByte(header.cells[0], separator) >= 0 {
			l.separator = separator
			break
		}
	}
	return l
}

// sampleOf returns the first records, up to any that cannot be read.
func sampleOf(sample []byte, separator byte) (records []record) {
	s := newScanner("", bytes.NewReader(sample), separator)
	for len(records) < sampleRecords {
		r, err := s.next()
		if err != nil {
			break
		}
		if !r.isBlank() {
			r.cells = slices.Clone(r.cells)
			records = append(records, r)
		}
	}
	return records
}

// commonWidth returns the most frequent number of cells, the larger of equals.
func commonWidth(records []record) (best int) {
	counts := map[int]int{}
	for _, r := range records {
		width := len(r.cells)
		if r.isComment() && width == 1 {
			continue
		}
		counts[width]++
		if counts[width] > counts[best] || (counts[width] == counts[best] && width > best) {
			best = width
		}
	}
	return best
}

// fit finds the header of a table whose rows have the given width.
func fit(records []record, width int, separator byte) (layout, record) {
	l := layout{separator: separator}
	for i, header := range records {
		below := records[i+1:]
		if isPreamble(header, below, width) {
			continue
		}
		if len(header.cells) == width-1 && len(below) > 0 && len(below[0].cells) == width && !isHeading(below[0]) {
			l.rowNames = hasRowNames(below, separator)
		} else if len(header.cells) < width && (len(header.cells) == 1 || len(below) == 0 || isHeading(below[0]) || len(below[0].cells) != width) {
			continue
		}
		l.headerLine = header.line
		for _, r := range records[i:] {
			if len(r.cells) == width || (r.line == header.line && len(r.cells) > 1) {
				l.fits++
			}
		}
		if len(header.cells) == 1 && width > 1 && !l.rowNames {
			l.fits = 0 // one column of numbers with decimal commas, or of text
		}
		return l, header
	}
	return l, record{}
}

// isPreamble reports whether r is a title or a comment, whatever its width.
func isPreamble(r record, below []record, width int) bool {
	if len(below) == 0 {
		return r.isComment()
	}
	next := below[0]
	switch {
	case r.isComment():
		// NumPy puts "# " before the header itself.
		return len(r.cells) != width || next.isComment() || isHeading(next)
	case width > 1 && len(r.cells) > 1 && (record{cells: r.cells[1:]}).isBlank():
		// A spreadsheet pads a title to the width of the table.
		return slices.ContainsFunc(below, func(r record) bool { return !(record{cells: r.cells[1:]}).isBlank() })
	case len(r.cells) == width && r.cells[width-1] == "":
		// So it does one of several cells, which only a fuller heading above numbers tells from a header.
		heading := slices.IndexFunc(below, func(r record) bool { return len(r.cells) == width && !slices.Contains(r.cells[1:], "") })
		if heading >= 0 && heading+1 < len(below) && isHeading(below[heading]) && !slices.ContainsFunc(below[heading+1:], isHeading) {
			return true
		}
	}
	standsApart := next.line > r.line+1
	if width == 1 && slices.ContainsFunc(below[1:], isHeading) {
		return false // a column of words that starts with a gap
	}
	return standsApart && isHeading(next) && slices.ContainsFunc(below, func(r record) bool { return !isHeading(r) })
}

// isHeading reports whether r could name columns: it has no number and no NA.
func isHeading(r record) bool {
	return !slices.ContainsFunc(r.cells, func(cell string) bool { return IsNumber(cell) || (cell != "" && isMissing(cell)) })
}

// hasRowNames reports whether the extra cell of each row is a name at its start.
// Between commas, only quotes tell that from an unquoted decimal comma.
func hasRowNames(rows []record, separator byte) bool {
	seen, trailing := map[string]bool{}, true
	for _, r := range rows {
		if seen[r.cells[0]] || (separator == ',' && !r.quoted) {
			return false
		}
		seen[r.cells[0]], trailing = true, trailing && r.cells[len(r.cells)-1] == ""
	}
	return !trailing
}

func allNumeric(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return cell != "" && !IsNumber(cell) })
}
