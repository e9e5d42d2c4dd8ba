package table

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// appendDeltas writes ids in Parquet's DELTA_BINARY_PACKED encoding. They are most of an n-gram model,
// and parquet-go's encoder is three times slower once a step takes more than 16 bits.
func appendDeltas(dst []byte, ids []uint32) []byte {
	const block, miniblock = 128, 32
	var last uint32
	dst = binary.AppendUvarint(append(binary.AppendUvarint(dst, block), block/miniblock), uint64(len(ids)))
	if len(ids) > 0 {
		last, ids = ids[0], ids[1:]
	}
	dst = binary.AppendVarint(dst, int64(int32(last)))
	var steps [block]uint32
	for values := range slices.Chunk(ids, block) {
		lowest := int32(values[0] - last)
		for i, id := range values {
			steps[i%block], last, lowest = id-last, id, min(lowest, int32(id-last))
		}
		for i := len(values); i < block; i++ {
			steps[i] = uint32(lowest)
		}
		dst = binary.AppendVarint(dst, int64(lowest))
		widths := len(dst)
		dst = append(dst, make([]byte, block/miniblock)...)
		for i := range block / miniblock {
			longer, width := appendPacked(dst, (*[miniblock]uint32)(steps[i*miniblock:]), uint32(lowest))
			dst, longer[widths+i] = longer, width
		}
	}
	return dst
}

// appendPacked writes the excess of each step over the lowest, in as many bits as the largest takes.
func appendPacked(dst []byte, steps *[32]uint32, lowest uint32) (_ []byte, width byte) {
	var all uint32
	for _, step := range steps {
		all |= step - lowest
	}
	size := uint(bits.Len32(all))
	if size == 0 {
		return dst, 0
	}
	var packed [256 + 8]byte
	var pending uint64
	var filled uint
	var end byte
	for _, step := range steps {
		pending |= uint64(step-lowest) << (filled & 63)
		binary.LittleEndian.PutUint64(packed[end:], pending)
		filled += size
		end, pending, filled = end+byte(filled/8), pending>>(filled&56), filled%8
	}
	return append(dst, packed[:end]...), byte(size)
}
