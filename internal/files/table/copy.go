package table

import (
	"encoding/binary"
	"errors"
	"io"
	"math/bits"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/format"
)

// CopyRows writes a Parquet file with the schema, compression and metadata of f, and those of its rows,
// counted from 0, for which keep is true. It holds a page at a time.
//
// It copies the values of the leaves with their levels, under the very same schema, which parquet-go's writer would make anew.
func (f *File) CopyRows(out io.Writer, keep func(row int64) bool) (err error) {
	defer reportDamage(f.name, &err)
	w, original := NewWriter(out, nil), f.file.Metadata()
	w.footer.Schema, w.footer.KeyValueMetadata = original.Schema, original.KeyValueMetadata
	var first int64
	for i, group := range f.file.RowGroups() {
		var copied format.RowGroup
		for row := range group.NumRows() {
			if keep(first + row) {
				copied.NumRows++
			}
		}
		if copied.NumRows > 0 {
			if err := f.copyGroup(w, &copied, i, func(row int64) bool { return keep(first + row) }); err != nil {
				return err
			}
			w.footer.RowGroups, w.footer.NumRows = append(w.footer.RowGroups, copied), w.footer.NumRows+copied.NumRows
		}
		first += group.NumRows()
	}
	return w.writeFooter()
}

func (f *File) copyGroup(w *Writer, copied *format.RowGroup, group int, keep func(row int64) bool) error {
	for leaf, original := range f.file.Metadata().RowGroups[group].Columns {
		column, _ := f.file.Schema().Lookup(original.MetaData.PathInSchema...)
		c := chunkCopy{out: w, leaf: column, chunk: format.ColumnMetaData{
			Type: original.MetaData.Type, PathInSchema: original.MetaData.PathInSchema, Codec: original.MetaData.Codec,
			Encoding: []format.Encoding{format.Plain, format.RLE}, DataPageOffset: w.offset,
		}}
		a := newAssembler(f.file.RowGroups()[group])
		for row := int64(0); row < a.group.NumRows() && a.err == nil && w.err == nil; row++ {
			for more, kept := true, keep(row); more; more = a.cursor(leaf).peek().RepetitionLevel() > 0 {
				v := a.take(leaf)
				if kept {
					c.add(v)
				}
			}
			if len(c.values)+len(c.definitions) >= copiedPageBytes {
				c.writePage()
			}
		}
		c.writePage()
		if err := errors.Join(a.err, a.close()); err != nil {
			return damaged(f.name, err)
		}
		c.chunk.TotalCompressedSize = w.offset - c.chunk.DataPageOffset
		copied.Columns, copied.TotalByteSize = append(copied.Columns, format.ColumnChunk{MetaData: c.chunk}), copied.TotalByteSize+c.chunk.TotalUncompressedSize
	}
	return w.err
}

const copiedPageBytes = 1 << 20

// A chunkCopy writes the values of one leaf in one row group, in the plain encoding.
type chunkCopy struct {
	out   *Writer
	leaf  parquet.LeafColumn
	chunk format.ColumnMetaData

	// These are of the page that is being filled.
	repetitions, definitions, values []byte
	booleans                         int
}

func (c *chunkCopy) add(v parquet.Value) {
	c.repetitions, c.definitions = append(c.repetitions, byte(v.RepetitionLevel())), append(c.definitions, byte(v.DefinitionLevel()))
	switch {
	case v.DefinitionLevel() < c.leaf.MaxDefinitionLevel:
	case c.chunk.Type == format.Boolean:
		if c.booleans%8 == 0 {
			c.values = append(c.values, 0)
		}
		c.values[c.booleans/8] |= v.Byte() << (c.booleans % 8)
		c.booleans++
	case c.chunk.Type == format.ByteArray:
		c.values = v.AppendBytes(binary.LittleEndian.AppendUint32(c.values, uint32(len(v.ByteArray()))))
	default:
		c.values = v.AppendBytes(c.values)
	}
}

func (c *chunkCopy) writePage() {
	w, n := c.out, len(c.definitions)
	if n == 0 || w.err != nil {
		return
	}
	body := append(appendLevels(appendLevels(nil, c.repetitions, c.leaf.MaxRepetitionLevel), c.definitions, c.leaf.MaxDefinitionLevel), c.values...)
	if w.compressed, w.err = parquet.LookupCompressionCodec(c.chunk.Codec).Encode(w.compressed[:0], body); w.err != nil {
		return
	}
	size, err := w.writeCompressed(format.DataPageHeader{NumValues: int32(n), Encoding: format.Plain}, len(body))
	c.chunk.NumValues, c.chunk.TotalUncompressedSize, w.err = c.chunk.NumValues+int64(n), c.chunk.TotalUncompressedSize+size, err
	c.repetitions, c.definitions, c.values, c.booleans = c.repetitions[:0], c.definitions[:0], c.values[:0], 0
}

func appendLevels(dst, levels []byte, highest int) []byte {
	if highest == 0 {
		return dst
	}
	encoded, _ := (&rle.Encoding{BitWidth: bits.Len(uint(highest))}).EncodeLevels(nil, levels) // it fails only for more than 8 bits
	return append(binary.LittleEndian.AppendUint32(dst, uint32(len(encoded))), encoded...)
}
