package table

import (
	"cmp"
	"errors"
	"io"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// A node is a field of a Parquet file's schema: a leaf, which has values, or a group of fields.
type node struct {
	*parquet.Column
	decoder  decoder // of a leaf
	children []*node
	leaves   []int // the indexes of the leaves at or below it
}

// newNode builds the tree under c, and returns the elements that are left. They list the tree depth first.
func newNode(c *parquet.Column, elements []format.SchemaElement) (*node, []format.SchemaElement) {
	f := &node{Column: c}
	if c.Leaf() {
		f.decoder, f.leaves = decoderOf(c, &elements[0]), []int{c.Index()}
	}
	elements = elements[1:]
	for _, column := range c.Columns() {
		var child *node
		child, elements = newNode(column, elements)
		if len(child.leaves) > 0 { // a group with no members holds nothing
			f.children, f.leaves = append(f.children, child), append(f.leaves, child.leaves...)
		}
	}
	return f, elements
}

// entries returns the repeated child of a list or a map, or nil for any other field.
func (f *node) entries() (entries *node, isMap bool) {
	logical := f.Type().LogicalType()
	if logical == nil || len(f.children) != 1 || !f.children[0].Repeated() {
		return nil, false
	}
	_, isMap = logical.Value.(*format.MapType)
	return f.children[0], isMap && len(f.children[0].children) == 2 && f.children[0].children[0].Leaf()
}

// isCollection reports whether f may have several values in one row.
func (f *node) isCollection() bool {
	entries, _ := f.entries()
	return entries != nil || f.Repeated()
}

// A cursor reads the values of one leaf in one row group, holding a page at a time.
type cursor struct {
	pages   parquet.Pages
	page    parquet.Page
	values  parquet.ValueReader
	buffer  [64]parquet.Value
	waiting []parquet.Value
	err     error // why nothing is waiting
}

// peek returns the next value, or past the last a null that starts a row.
func (c *cursor) peek() parquet.Value {
	for len(c.waiting) == 0 {
		if c.err != nil {
			return parquet.Value{}
		}
		c.refill()
	}
	return c.waiting[0]
}

func (c *cursor) refill() {
	if c.values == nil {
		parquet.Release(c.page)
		c.page, c.err = c.pages.ReadPage()
		if c.err != nil {
			c.page = nil
			return
		}
		c.values = c.page.Values()
	}
	n, err := c.values.ReadValues(c.buffer[:])
	c.waiting = c.buffer[:n]
	if errors.Is(err, io.EOF) {
		c.values = nil
	} else {
		c.err = err
	}
}

// An assembler puts the nested values of a row group together again from their leaves, by the
// repetition and definition levels of Melnik et al., "Dremel" (2010).
type assembler struct {
	group   parquet.RowGroup
	cursors map[int]*cursor // by leaf
	text    *node           // a leaf that holds text, even if it is stored as binary
	err     error           // the first
}

func newAssembler(group parquet.RowGroup) *assembler {
	return &assembler{group: group, cursors: map[int]*cursor{}}
}

func (a *assembler) cursor(leaf int) *cursor {
	c := a.cursors[leaf]
	if c == nil {
		c = &cursor{pages: a.group.ColumnChunks()[leaf].Pages()}
		a.cursors[leaf] = c
	}
	return c
}

func (a *assembler) close() (err error) {
	for _, c := range a.cursors {
		parquet.Release(c.page)
		err = errors.Join(err, c.pages.Close())
	}
	return err
}

// take returns the next value of a leaf, which lasts until that leaf is read again.
func (a *assembler) take(leaf int) parquet.Value {
	c := a.cursor(leaf)
	v := c.peek()
	switch {
	case len(c.waiting) > 0:
		c.waiting = c.waiting[1:]
	case a.err != nil:
	case errors.Is(c.err, io.EOF):
		a.err = io.ErrUnexpectedEOF
	default:
		a.err = c.err
	}
	return v
}

// takeAbsent reports whether f is null or empty here, and if so passes the mark of that in each of its leaves.
func (a *assembler) takeAbsent(f *node) bool {
	if a.cursor(f.leaves[0]).peek().DefinitionLevel() >= f.MaxDefinitionLevel() {
		return false
	}
	for _, leaf := range f.leaves {
		a.take(leaf)
	}
	return true
}

// appendField writes the next value of f as JSON.
func (a *assembler) appendField(dst []byte, f *node) []byte {
	switch {
	case f.Repeated():
		return a.appendEach(dst, "[]", f, a.appendPresent)
	case a.takeAbsent(f):
		return append(dst, "null"...)
	}
	return a.appendPresent(dst, f)
}

// appendPresent writes one value of f, which is known to be there.
func (a *assembler) appendPresent(dst []byte, f *node) []byte {
	if f.Leaf() {
		return a.appendLeaf(dst, f)
	}
	switch entries, isMap := f.entries(); {
	case entries == nil:
		return a.appendStruct(dst, f)
	case isMap:
		return a.appendEach(dst, "{}", entries, a.appendPair)
	case len(entries.children) != 1 || entries.children[0].Repeated() || entries.Name() == "array" || entries.Name() == f.Name()+"_tuple":
		return a.appendField(dst, entries) // the older form of a list, with no group around each item
	default:
		return a.appendEach(dst, "[]", entries, func(dst []byte, entry *node) []byte { return a.appendField(dst, entry.children[0]) })
	}
}

func (a *assembler) appendLeaf(dst []byte, f *node) []byte {
	v := a.take(f.Index())
	switch {
	case v.IsNull():
		return append(dst, "null"...)
	case f == a.text:
		return decoder{class: stringClass}.appendJSON(dst, v)
	}
	return f.decoder.appendJSON(dst, v)
}

func (a *assembler) appendStruct(dst []byte, f *node) []byte {
	dst = append(dst, '{')
	for i, member := range f.children {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = a.appendField(append(appendJSONString(dst, member.Name()), ':'), member)
	}
	return append(dst, '}')
}

// appendPair writes an entry of a map. JSON's keys are strings, so any other is put in quotes.
func (a *assembler) appendPair(dst []byte, entry *node) []byte {
	key := a.appendField(nil, entry.children[0])
	if key[0] != '"' {
		key = appendJSONString(nil, string(key))
	}
	return a.appendField(append(append(dst, key...), ':'), entry.children[1])
}

// appendEach writes the values of a repeated field between two brackets.
func (a *assembler) appendEach(dst []byte, brackets string, f *node, appendItem func([]byte, *node) []byte) []byte {
	dst = append(dst, brackets[0])
	if !a.takeAbsent(f) {
		dst = appendItem(dst, f)
		for a.cursor(f.leaves[0]).peek().RepetitionLevel() == f.MaxRepetitionLevel() {
			dst = appendItem(append(dst, ','), f)
		}
	}
	return append(dst, brackets[1])
}

// readCollection returns the JSON of a list or a map in each row of a row group, and "" for null.
func (f *File) readCollection(group int, column *node) (texts []string, err error) {
	defer reportDamage(f.name, &err)
	a := newAssembler(f.file.RowGroups()[group])
	var cell []byte
	for len(texts) < f.RowGroupLen(group) && a.err == nil {
		cell = a.appendField(cell[:0], column)
		if string(cell) == "null" {
			cell = cell[:0]
		}
		texts = append(texts, string(cell))
	}
	if err := errors.Join(a.err, a.close()); err != nil {
		return nil, damaged(f.name, err)
	}
	return texts, nil
}

// Rows reads a column of text in one row group, a page at a time, and if asked the whole rows too.
type Rows struct {
	file        *File
	column      *node
	left        int
	texts, rows *assembler
	row         []byte
}

// Rows starts to read one of the [File.TextColumns] in a row group.
func (f *File) Rows(group int, column string) *Rows {
	g := f.file.RowGroups()[group]
	r := &Rows{file: f, column: f.columns[column], left: f.RowGroupLen(group), texts: newAssembler(g), rows: newAssembler(g)}
	r.rows.text = r.column
	return r
}

// Next returns the text of the next row, or io.EOF. If whole, which must not change from call to call,
// it returns the row as a line of JSON too. Both last until the next call.
func (r *Rows) Next(whole bool) (text, row []byte, err error) {
	defer reportDamage(r.file.name, &err)
	if r.left <= 0 {
		return nil, nil, cmp.Or(errors.Join(r.texts.close(), r.rows.close()), io.EOF)
	}
	r.left--
	text = r.texts.take(r.column.Index()).ByteArray()
	if whole {
		r.row = append(r.rows.appendStruct(r.row[:0], r.file.root), '\n')
	}
	if err := errors.Join(r.texts.err, r.rows.err); err != nil {
		return nil, nil, damaged(r.file.name, err)
	}
	return text, r.row, nil
}
