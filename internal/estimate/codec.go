package estimate

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"math/bits"
)

// Data between stages is a stream of integers, in blocks that each start with
// their length and checksum, so that damage is found before anything is decoded.
// An integer takes 1 to 8 bytes, and the position of its lowest set bit says how
// many. Unlike the usual varint, this is coded without a branch.
const (
	blockSize   = 16 << 10
	blockHeader = 8
	blockSlack  = 16 // an integer may start just before blockSize, and is moved as 8 bytes
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	errDamaged = errors.New("intermediate data is damaged")
)

// A failure carries an error from the inner loops, which would otherwise check
// one per integer, up to Env.Run.
type failure struct{ err error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

// An encoder hands each block to out in one Write.
type encoder struct {
	out io.Writer
	buf []byte
	n   int
}

func newEncoder(out io.Writer) *encoder {
	return &encoder{out: out, buf: make([]byte, 256), n: blockHeader}
}

// put writes v, which must be below 2^56.
func (e *encoder) put(v uint64) {
	if e.n+8 > len(e.buf) {
		e.makeRoom()
	}
	extra := uint(bits.Len64(v|1)-1) * 37 >> 8 // divides by 7
	binary.LittleEndian.PutUint64(e.buf[e.n:], (v<<1|1)<<(extra&63))
	e.n += int(extra) + 1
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
		if e.n == len(e.buf) {
			e.makeRoom()
		}
		n := copy(e.buf[e.n:], b)
		e.n, b = e.n+n, b[n:]
	}
}

// makeRoom grows the buffer up to a block, because a task may hold a thousand encoders that are nearly empty.
func (e *encoder) makeRoom() {
	if len(e.buf) < blockSize {
		e.buf = append(e.buf, make([]byte, len(e.buf))...)
		return
	}
	e.flush()
}

func (e *encoder) flush() {
	if e.n == blockHeader {
		return
	}
	payload := e.buf[blockHeader:e.n]
	binary.LittleEndian.PutUint32(e.buf, uint32(len(payload)))
	binary.LittleEndian.PutUint32(e.buf[4:], crc32.Checksum(payload, castagnoli))
	must(e.out.Write(e.buf[:e.n]))
	e.n = blockHeader
}

type decoder struct {
	in       io.ReadCloser // nil once it has ended
	buf      []byte
	pos, end int
}

func newDecoder(in io.ReadCloser) *decoder {
	return &decoder{in: in, buf: make([]byte, blockSize+blockSlack)}
}

// more reports whether anything is left.
func (d *decoder) more() bool { return d.pos < d.end || d.fill() }

func (d *decoder) get() uint64 {
	if d.pos >= d.end && !d.fill() {
		check(errDamaged)
	}
	x := binary.LittleEndian.Uint64(d.buf[d.pos:])
	size := uint(bits.TrailingZeros64(x)) + 1
	d.pos += int(size)
	return x << ((64 - 8*size) & 63) >> ((64 - 7*size) & 63)
}

func (d *decoder) getInt() int       { return int(d.get()) }
func (d *decoder) getBool() bool     { return d.get() != 0 }
func (d *decoder) getID() uint32     { return uint32(d.get()) }
func (d *decoder) getFloat() float32 { return math.Float32frombits(uint32(d.get())) }

// getBytes reuses the memory of dst.
func (d *decoder) getBytes(dst []byte) []byte {
	dst = dst[:0]
	for size := d.getInt(); len(dst) < size; {
		if !d.more() {
			check(errDamaged)
		}
		n := min(size-len(dst), d.end-d.pos)
		dst = append(dst, d.buf[d.pos:d.pos+n]...)
		d.pos += n
	}
	return dst
}

func (d *decoder) fill() bool {
	if d.in == nil {
		return false
	}
	_, err := io.ReadFull(d.in, d.buf[:blockHeader])
	if errors.Is(err, io.EOF) {
		check(d.in.Close())
		d.in, d.buf = nil, nil
		return false
	}
	check(err)
	size, sum := binary.LittleEndian.Uint32(d.buf), binary.LittleEndian.Uint32(d.buf[4:])
	if size <= blockSize {
		_, err = io.ReadFull(d.in, d.buf[:size])
	}
	if size > blockSize || err != nil || crc32.Checksum(d.buf[:size], castagnoli) != sum {
		// The store knows which blob this is, and can have it made again; it checks at the end.
		_, storeErr := io.Copy(io.Discard, d.in)
		check(errors.Join(storeErr, err, errDamaged))
	}
	d.pos, d.end = 0, int(size)
	return true
}
