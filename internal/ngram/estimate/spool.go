package estimate

import (
	"fmt"
	"io"
	"os"
	"slices"
)

// scratch holds the spools of one task: in memory up to an allowance, and beyond it in one temporary file.
type scratch struct {
	arena     *arena
	allowance int64
	dir       func() (string, error)
	file      *os.File
	size      int64
	buffer    blockBuffer
}

func (s *scratch) keep(p []byte) (extent, error) {
	if s.allowance >= int64(len(p)) {
		s.allowance -= int64(len(p))
		return extent{data: append(allocate[byte](s.arena, len(p))[:0], p...), size: len(p)}, nil
	}
	if s.file == nil {
		dir, err := s.dir()
		if err != nil {
			return extent{}, err
		}
		if s.file, err = os.CreateTemp(dir, "spill-*"); err != nil {
			return extent{}, err
		}
	}
	if _, err := s.file.Write(p); err != nil {
		return extent{}, fmt.Errorf("%w; free some space or choose another --temp-dir", err)
	}
	s.size += int64(len(p))
	return extent{offset: s.size - int64(len(p)), size: len(p)}, nil
}

// readAt fills p from within an extent.
func (s *scratch) readAt(p []byte, e *extent, offset int) {
	if e.data != nil {
		copy(p, e.data[offset:])
		return
	}
	must(s.file.ReadAt(p, e.offset+int64(offset)))
}

func (s *scratch) close() {
	if s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name())
	}
}

// An extent is the bytes of one Write.
type extent struct {
	data   []byte // nil if they are in the file
	offset int64
	size   int
}

// A spool is a stream that is written whole, and then read once.
type spool struct {
	*encoder
	scratch *scratch
	extents []extent
	offset  int // read so far of extents[0]
}

func (s *scratch) newSpool() *spool {
	p := &spool{scratch: s}
	p.encoder = &encoder{out: p, buffer: &s.buffer}
	return p
}

func (s *scratch) newSpools(n int) []*spool {
	spools := make([]*spool, n)
	for i := range spools {
		spools[i] = s.newSpool()
	}
	return spools
}

func (p *spool) Write(block []byte) (int, error) {
	e, err := p.scratch.keep(block)
	p.extents = append(p.extents, e)
	return e.size, err
}

func (p *spool) Read(buf []byte) (int, error) {
	if len(p.extents) == 0 {
		return 0, io.EOF
	}
	e := &p.extents[0]
	n := min(len(buf), e.size-p.offset)
	p.scratch.readAt(buf[:n], e, p.offset)
	p.offset += n
	if p.offset == e.size {
		e.data, p.extents, p.offset = nil, p.extents[1:], 0
	}
	return n, nil
}

// WriteTo spares a copy of the blocks in memory.
func (p *spool) WriteTo(out io.Writer) (total int64, err error) {
	var buf []byte
	for _, e := range p.extents {
		block := e.data
		if block == nil {
			buf = slices.Grow(buf[:0], e.size)[:e.size]
			block = buf
			p.scratch.readAt(block, &e, 0)
		}
		if _, err := out.Write(block); err != nil {
			return total, err
		}
		total += int64(e.size)
	}
	p.extents = nil
	return total, nil
}

// decoder ends the writing.
func (p *spool) decoder() *decoder {
	p.flush()
	p.values = nil
	return newDecoder(io.NopCloser(p), &p.scratch.buffer)
}
