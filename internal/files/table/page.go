package table

import (
	"encoding/binary"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/plain"
	"github.com/parquet-go/parquet-go/encoding/rle"
)

// A page ends at whichever of these comes first.
const (
	pageRows      = 1 << 15
	pageTextBytes = 1 << 20
)

// pageEnd returns the row after the last one of the page that starts at from.
func (c Column) pageEnd(from int) int {
	to := min(from+pageRows, c.rows)
	if texts, ok := c.values.([]string); ok {
		size := 0
		for i := from; i < to; i++ {
			size += len(texts[i])
			if size >= pageTextBytes {
				return i + 1
			}
		}
	}
	return to
}

// A pageEncoder makes the bodies of version 1 data pages, reusing its buffers.
type pageEncoder struct {
	body, values []byte
}

// encode returns rows [from, to) of c, valid until the next call.
func (e *pageEncoder) encode(c Column, from, to int) (body []byte, err error) {
	var null []bool
	if c.nullable {
		null = c.null[from:to]
	}
	if e.values, err = e.encodeValues(c.values, from, to, null); err != nil || !c.nullable {
		return e.values, err
	}
	levels := make([]uint8, len(null))
	for i := range null {
		if !null[i] {
			levels[i] = 1
		}
	}
	packed, err := (&rle.Encoding{BitWidth: 1}).EncodeLevels(nil, levels)
	e.body = binary.LittleEndian.AppendUint32(e.body[:0], uint32(len(packed)))
	e.body = append(append(e.body, packed...), e.values...)
	return e.body, err
}

func (e *pageEncoder) encodeValues(values any, from, to int, null []bool) ([]byte, error) {
	dst := e.values[:0]
	switch v := values.(type) {
	case []float64:
		return parquet.Plain.EncodeDouble(dst, present(v[from:to], null))
	case []float32:
		return parquet.Plain.EncodeFloat(dst, present(v[from:to], null))
	case []int64:
		return parquet.DeltaBinaryPacked.EncodeInt64(dst, present(v[from:to], null))
	case []int32:
		return parquet.DeltaBinaryPacked.EncodeInt32(dst, present(v[from:to], null))
	case []uint32:
		return appendDeltas(dst, present(v[from:to], null)), nil
	case []time.Time:
		var micros []int64
		for _, t := range present(v[from:to], null) {
			micros = append(micros, t.UnixMicro())
		}
		return parquet.DeltaBinaryPacked.EncodeInt64(dst, micros)
	case []bool:
		for i, b := range present(v[from:to], null) {
			if i%8 == 0 {
				dst = append(dst, 0)
			}
			if b {
				dst[i/8] |= 1 << (i % 8)
			}
		}
	case []string:
		for _, s := range present(v[from:to], null) {
			dst = plain.AppendByteArrayString(dst, s)
		}
	}
	return dst, nil
}

// present returns the values that are not null, which are all that a page holds.
func present[T any](values []T, null []bool) []T {
	if null == nil {
		return values
	}
	kept := make([]T, 0, len(values))
	for i, v := range values {
		if !null[i] {
			kept = append(kept, v)
		}
	}
	return kept
}
