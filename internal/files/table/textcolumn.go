package table

import (
	"bytes"
	"errors"
	"io"
)

// A TextColumn reads one column of a CSV or TSV file a row at a time, with each row as it is written.
// Its cells are text, so no row is taken for one of totals.
type TextColumn struct {
	source *delimitedSource
	cell   int
	idCell int // or -1
	header []byte
	// ahead holds the lines that the scanner has been given, from the one after line.
	ahead bytes.Buffer
	line  int
}

// A TextRow is a row of a TextColumn.
type TextRow struct {
	Cell string
	ID   string
	Raw  []byte // lasts until the next row is read
	Line int
}

// OpenTextColumn reads the header of text, which is in UTF-8 and ends its lines in LF or CRLF.
// If it has a column named id, the rows have that cell too.
func OpenTextColumn(name string, text io.Reader, column, id string) (*TextColumn, error) {
	sample, err := io.ReadAll(io.LimitReader(text, sampleBytes))
	if err != nil {
		return nil, readError(name, err)
	}
	c := &TextColumn{}
	source, names, err := openDelimited(name, sample, io.TeeReader(io.MultiReader(bytes.NewReader(sample), text), &c.ahead))
	if err != nil {
		return nil, err
	}
	i := find(names, column)
	if i < 0 {
		return nil, noColumn(name, column, names)
	}
	c.source = source.(*delimitedSource)
	c.cell, c.header = c.source.named[i], bytes.Clone(c.lastRecord())
	c.idCell = -1
	if i := find(names, id); i >= 0 {
		c.idCell = c.source.named[i]
	}
	return c, nil
}

// Header returns the row of column names as it is written.
func (c *TextColumn) Header() []byte { return c.header }

// Next returns the next row, or io.EOF. If an error comes with a Line, only that line is bad, and reading may go on.
func (c *TextColumn) Next() (TextRow, error) {
	r, err := c.source.nextFilledRow()
	c.source.gaps = nil // an empty row has no text
	switch s := c.source.scanner; {
	case err == nil:
		row := TextRow{Cell: r.cells[c.cell], Raw: c.lastRecord(), Line: r.line}
		if c.idCell >= 0 {
			row.ID = r.cells[c.idCell]
		}
		return row, nil
	case !errors.Is(err, io.EOF) && s.lines.Err() == nil && s.line == s.record.line:
		return TextRow{Raw: c.lastRecord(), Line: s.line}, err
	}
	return TextRow{}, err
}

// lastRecord returns the lines of the record that the scanner read last.
func (c *TextColumn) lastRecord() []byte {
	c.takeLines(c.source.scanner.record.line - 1)
	return c.takeLines(c.source.scanner.line)
}

func (c *TextColumn) takeLines(last int) []byte {
	text, end := c.ahead.Bytes(), 0
	for ; c.line < last && end < len(text); c.line++ {
		line, _, found := bytes.Cut(text[end:], []byte{'\n'})
		end += len(line)
		if found {
			end++
		}
	}
	return c.ahead.Next(end)
}
