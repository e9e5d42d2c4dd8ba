package table

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// MaxColumns is the most columns that parquet-go reads from one file.
const MaxColumns = 65535

const parquetMagic = "PAR1"

// A Writer streams a flat Parquet file, a column at a time.
//
// It lays out parquet-go's encodings and footer itself, because that library's
// own writer sorts columns by name, boxes every value, and keeps a buffer per
// column until the row group ends. This one holds a single page, however wide
// or long the table. Equal input gives equal bytes.
type Writer struct {
	out    *bufio.Writer
	offset int64
	err    error // the first error; later calls repeat it

	fields []field
	names  map[string]bool
	footer format.FileMetaData
	group  format.RowGroup // being written

	encoder    pageEncoder
	compressed []byte
}

// Write writes a whole file of one row group.
func Write(out io.Writer, meta map[string]string, cols ...Column) error {
	w := NewWriter(out, meta)
	if err := w.WriteRowGroup(cols...); err != nil {
		return err
	}
	return w.Close()
}

// NewWriter starts a file with the given key-value metadata.
func NewWriter(out io.Writer, meta map[string]string) *Writer {
	w := &Writer{out: bufio.NewWriterSize(out, 32<<10), names: map[string]bool{}}
	w.footer = format.FileMetaData{Version: 1, CreatedBy: "bayesq", RowGroups: []format.RowGroup{}}
	for _, key := range slices.Sorted(maps.Keys(meta)) {
		w.footer.KeyValueMetadata = append(w.footer.KeyValueMetadata, format.KeyValue{Key: key, Value: meta[key]})
	}
	w.write([]byte(parquetMagic))
	return w
}

// WriteRowGroup writes columns of equal length. The first row group, which may
// have no rows, fixes the names, types and order for the others.
func (w *Writer) WriteRowGroup(cols ...Column) error {
	for _, c := range cols {
		if err := w.WriteColumn(c); err != nil {
			return err
		}
	}
	return w.EndRowGroup()
}

// WriteColumn adds the next column of the current row group. It keeps none of
// the column's slices.
func (w *Writer) WriteColumn(c Column) error {
	if w.err == nil {
		w.err = w.checkNext(c)
	}
	chunk := format.ColumnMetaData{
		Type:           c.physical,
		Encoding:       []format.Encoding{c.encoding(), format.RLE},
		PathInSchema:   []string{c.name},
		Codec:          format.Snappy,
		NumValues:      int64(c.rows),
		DataPageOffset: w.offset,
	}
	for from := 0; from < c.rows && w.err == nil; {
		to := c.pageEnd(from)
		size, err := w.writePage(c, from, to)
		chunk.TotalUncompressedSize += size
		from, w.err = to, err
	}
	if w.err != nil {
		return w.err
	}
	chunk.TotalCompressedSize = w.offset - chunk.DataPageOffset
	chunk.Statistics.NullCount = countTrue(c.null)
	w.group.NumRows = chunk.NumValues
	w.group.TotalByteSize += chunk.TotalUncompressedSize
	w.group.Columns = append(w.group.Columns, format.ColumnChunk{MetaData: chunk})
	return nil
}

// checkNext checks that c may come next, and records it if the schema is still open.
func (w *Writer) checkNext(c Column) error {
	i := len(w.group.Columns)
	switch {
	case i > 0 && int64(c.rows) != w.group.NumRows:
		return fmt.Errorf("column %q has %d rows, the others %d", c.name, c.rows, w.group.NumRows)
	case c.nullable && len(c.null) != c.rows:
		return fmt.Errorf("column %q has %d values but %d null flags", c.name, c.rows, len(c.null))
	case w.footer.Schema != nil:
		if i >= len(w.fields) || c.field != w.fields[i] {
			return fmt.Errorf("column %d, %q, differs from that of the first row group", i+1, c.name)
		}
		return nil
	case i == MaxColumns:
		return fmt.Errorf("a Parquet file holds at most %d columns", MaxColumns)
	case w.names[c.name]:
		return fmt.Errorf("two columns are named %q", c.name)
	}
	w.fields, w.names[c.name] = append(w.fields, c.field), true
	return nil
}

// writePage writes rows [from, to) and returns their size before compression.
func (w *Writer) writePage(c Column, from, to int) (int64, error) {
	body, err := w.encoder.encode(c, from, to)
	if err != nil {
		return 0, err
	}
	// parquet-go's own Snappy codec searches harder, which takes three times as long on numbers.
	w.compressed = s2.EncodeSnappy(w.compressed[:cap(w.compressed)], body)
	nulls := countTrue(c.null[min(from, len(c.null)):min(to, len(c.null))])
	return w.writeCompressed(format.DataPageHeader{NumValues: int32(to - from), Encoding: c.encoding(), Statistics: format.Statistics{NullCount: nulls}}, len(body))
}

// writeCompressed writes w.compressed as a page, whose body had so many bytes. It returns those with the header's.
func (w *Writer) writeCompressed(page format.DataPageHeader, bodyBytes int) (int64, error) {
	page.DefinitionLevelEncoding, page.RepetitionLevelEncoding = format.RLE, format.RLE
	header, err := thrift.Marshal(new(thrift.CompactProtocol), &format.PageHeader{
		Type:                 format.DataPage,
		UncompressedPageSize: int32(bodyBytes),
		CompressedPageSize:   int32(len(w.compressed)),
		CRC:                  int32(crc32.ChecksumIEEE(w.compressed)),
		DataPageHeader:       thrift.New(page),
	})
	if err != nil {
		return 0, err
	}
	w.write(header)
	w.write(w.compressed)
	return int64(len(header) + bodyBytes), w.err
}

// EndRowGroup ends the row group that WriteColumn has been adding to.
func (w *Writer) EndRowGroup() error {
	if w.err == nil && len(w.group.Columns) != len(w.fields) {
		w.err = fmt.Errorf("a row group has %d columns, the first had %d", len(w.group.Columns), len(w.fields))
	}
	if w.err != nil {
		return w.err
	}
	if w.footer.Schema == nil {
		w.footer.Schema = append(w.footer.Schema, format.SchemaElement{Name: "schema", NumChildren: thrift.New(int32(len(w.fields)))})
		for _, f := range w.fields {
			w.footer.Schema = append(w.footer.Schema, f.schemaElement())
		}
	}
	if w.group.NumRows > 0 {
		w.group.Ordinal = int16(len(w.footer.RowGroups))
		w.footer.NumRows += w.group.NumRows
		w.footer.RowGroups = append(w.footer.RowGroups, w.group)
	}
	w.group = format.RowGroup{}
	return nil
}

// Close ends any open row group and writes the footer. It leaves the
// underlying writer open.
func (w *Writer) Close() error {
	if w.err != nil {
		return w.err
	}
	if len(w.fields) == 0 {
		return errors.New("a Parquet file needs at least one column")
	}
	if len(w.group.Columns) > 0 {
		if err := w.EndRowGroup(); err != nil {
			return err
		}
	}
	return w.writeFooter()
}

func (w *Writer) writeFooter() error {
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), &w.footer)
	if err != nil {
		return err
	}
	w.write(footer)
	w.write(append(binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), parquetMagic...))
	return w.out.Flush() // which repeats any error of write
}

func (w *Writer) write(data []byte) {
	if w.err == nil {
		_, w.err = w.out.Write(data)
		w.offset += int64(len(data))
	}
}

func countTrue(flags []bool) (n int64) {
	for _, flag := range flags {
		if flag {
			n++
		}
	}
	return n
}
