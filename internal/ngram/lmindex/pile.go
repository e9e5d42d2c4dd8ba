package lmindex

import (
	"fmt"
	"os"
	"slices"
)

// A pile holds entries of some cells each, in numbered buckets: in memory up to an allowance, and beyond it in a temporary file.
type pile struct {
	width     int
	buckets   []bucket
	entries   int64
	allowance int    // bytes
	dir       string // for the file
	file      *os.File
	size      int64
	err       error // the first
}

type bucket struct {
	chunks []chunk
	open   []uint32
}

// A chunk is chunkEntries entries, which are in the file at offset if cells is nil.
type chunk struct {
	cells  []uint32
	offset int64
}

// With these, the chunks that are being filled take at most 80 MiB.
const chunkEntries, mostBuckets = 1 << 11, 1 << 11

func (p *pile) add(index int, entry []uint32) {
	b := &p.buckets[index]
	b.open = append(b.open, entry[:p.width]...)
	p.entries++
	if len(b.open) == chunkEntries*p.width {
		p.closeChunk(b)
	}
}

func (p *pile) closeChunk(b *bucket) {
	data := view[byte](b.open)
	if len(data) <= p.allowance {
		p.allowance -= len(data)
		b.chunks, b.open = append(b.chunks, chunk{cells: b.open}), make([]uint32, 0, len(b.open))
		return
	}
	if p.file == nil && p.err == nil {
		p.file, p.err = os.CreateTemp(p.dir, ".index-spill-*")
		if p.err == nil {
			_ = os.Remove(p.file.Name()) // so that it goes with the process; Windows refuses until it is closed
		}
	}
	if p.err == nil {
		_, p.err = p.file.Write(data)
	}
	b.chunks, b.open = append(b.chunks, chunk{offset: p.size}), b.open[:0]
	p.size += int64(len(data))
}

// take calls use with the entries of a bucket in their order, some at a time, and forgets them.
func (p *pile) take(index int, use func(cells []uint32) error) error {
	b := p.buckets[index]
	p.buckets[index] = bucket{}
	var read []uint32
	for _, c := range b.chunks {
		if c.cells == nil && p.err == nil {
			read = slices.Grow(read[:0], chunkEntries*p.width)[:chunkEntries*p.width]
			c.cells = read
			_, p.err = p.file.ReadAt(view[byte](read), c.offset)
		}
		if p.err != nil {
			return fmt.Errorf("building the index: %w", p.err)
		}
		if err := use(c.cells); err != nil {
			return err
		}
	}
	return use(b.open)
}

func (p *pile) close() {
	if p.file != nil {
		_ = p.file.Close()
		_ = os.Remove(p.file.Name())
	}
}
