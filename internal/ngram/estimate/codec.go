package estimate

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"math/bits"
	"slices"
)

// Data between stages is a stream of integers, in blocks. A block has a header: its
// number of integers, its size and a checksum, so that damage is found before anything
// is decoded. Then come the lengths of the integers, 0 to 8 bytes, at four bits each,
// and then those bytes. Unlike varints, these are decoded without waiting for each other.
const (
	blockValues  = 1 << 12
	blockHeader  = 8
	maxBlockSize = blockValues/2 + 8*blockValues
	blockSlack   = 8 // every integer is moved as 8 bytes
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	errDamaged = errors.New("intermediate data is damaged")
)

// blockBuffer is room for one coded block. The encoders and decoders of a task share it.
// No uint16 reaches past it, which spares the inner loops their checks of bounds.
type blockBuffer [1<<16 + blockSlack]byte

func (b *blockBuffer) load(at uint16) uint64 {
	return binary.LittleEndian.Uint64(b[at : int(at)+8 : int(at)+8])
}
func (b *blockBuffer) store(at uint16, v uint64) {
	binary.LittleEndian.PutUint64(b[at:int(at)+8:int(at)+8], v)
}

func blockSum(block []byte) uint32 {
	return crc32.Update(crc32.Checksum(block[:4], castagnoli), castagnoli, block[blockHeader:])
}

// An encoder hands each block to out in one Write.
type encoder struct {
	out    io.Writer
	buffer *blockBuffer
	values []uint64 // grows on demand, because a task may hold a thousand encoders that are nearly empty
}

func (e *encoder) put(v uint64) {
	e.values = append(e.values, v)
	if len(e.values) == blockValues {
		e.flush()
	}
}

func (e *encoder) putInt(v int)       { e.put(uint64(v)) }
func (e *encoder) putID(id uint32)    { e.put(uint64(id)) }
func (e *encoder) putFloat(f float32) { e.put(uint64(math.Float32bits(f))) }

func (e *encoder) putBool(b bool) {
	if b {
		e.put(1)
	} else {
		e.put(0)
	}
}

func (e *encoder) putBytes(b []byte) {
	e.putInt(len(b))
	for len(b) > 0 {
		var eight [8]byte
		b = b[copy(eight[:], b):]
		e.put(binary.LittleEndian.Uint64(eight[:]))
	}
}

func (e *encoder) flush() {
	n := len(e.values)
	if n == 0 {
		return
	}
	values, block := append(e.values, make([]uint64, n%2)...), e.buffer
	lengths := block[blockHeader : blockHeader+len(values)/2]
	at := uint16(blockHeader + len(lengths))
	for i := 0; i < len(values)-1; i += 2 {
		a, b := values[i], values[i+1]
		sizeA, sizeB := uint16(bits.Len64(a)+7)>>3, uint16(bits.Len64(b)+7)>>3
		block.store(at, a)
		block.store(at+sizeA, b)
		lengths[i>>1], at = byte(sizeA|sizeB<<4), at+sizeA+sizeB
	}
	end := int(at)
	binary.LittleEndian.PutUint16(block[0:], uint16(n))
	binary.LittleEndian.PutUint16(block[2:], uint16(end-blockHeader))
	binary.LittleEndian.PutUint32(block[4:], blockSum(block[:end]))
	must(e.out.Write(block[:end]))
	e.values = e.values[:0]
}

// The zero decoder is empty.
type decoder struct {
	in     io.ReadCloser // nil once it has ended
	buffer *blockBuffer
	values []uint64
	pos    int
}

// more reports whether anything is left.
func (d *decoder) more() bool { return d.pos < len(d.values) }

// get reads ahead, which keeps it small enough to be inlined.
func (d *decoder) get() (v uint64) {
	v = d.values[d.pos]
	d.pos++
	if d.pos == len(d.values) {
		d.fill()
	}
	return
}

func (d *decoder) getInt() int       { return int(d.get()) }
func (d *decoder) getBool() bool     { return d.get() != 0 }
func (d *decoder) getID() uint32     { return uint32(d.get()) }
func (d *decoder) getFloat() float32 { return math.Float32frombits(uint32(d.get())) }

// appendBytes appends to dst what putBytes wrote.
func (d *decoder) appendBytes(dst []byte) []byte {
	end := len(dst) + d.getInt()
	for len(dst) < end {
		dst = binary.LittleEndian.AppendUint64(dst, d.get())
	}
	return dst[:end]
}

func newDecoder(in io.ReadCloser, buffer *blockBuffer) *decoder {
	d := &decoder{in: in, buffer: buffer}
	d.fill()
	return d
}

var byteMasks = [16]uint64{0, 1<<8 - 1, 1<<16 - 1, 1<<24 - 1, 1<<32 - 1, 1<<40 - 1, 1<<48 - 1, 1<<56 - 1, 1<<64 - 1}

func (d *decoder) fill() {
	n := d.readBlock()
	d.pos = 0
	if n == 0 {
		check(d.in.Close())
		d.in, d.values = nil, nil
		return
	}
	values, block := slices.Grow(d.values[:0], n+n%2)[:n+n%2], d.buffer
	lengths := block[blockHeader : blockHeader+len(values)/2]
	at := uint16(blockHeader + len(lengths))
	for i, both := range lengths {
		next, pair := at+uint16(both&15), (*[2]uint64)(values[2*i:])
		pair[0], pair[1] = block.load(at)&byteMasks[both&15], block.load(next)&byteMasks[both>>4]
		at = next + uint16(both>>4)
	}
	d.values = values[:n]
}

// readBlock returns the number of integers in the next block, or 0 at the end.
func (d *decoder) readBlock() int {
	block := d.buffer
	_, err := io.ReadFull(d.in, block[:blockHeader])
	if errors.Is(err, io.EOF) {
		return 0
	}
	check(err)
	end := blockHeader + min(int(binary.LittleEndian.Uint16(block[2:])), maxBlockSize)
	if _, err = io.ReadFull(d.in, block[blockHeader:end]); err != nil || blockSum(block[:end]) != binary.LittleEndian.Uint32(block[4:]) {
		// The store knows which blob this is, and can have it made again; it checks at the end.
		_, storeErr := io.Copy(io.Discard, d.in)
		check(errors.Join(storeErr, err, errDamaged))
	}
	return int(binary.LittleEndian.Uint16(block[0:]))
}
