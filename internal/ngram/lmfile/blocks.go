package lmfile

import (
	"io"
	"slices"
)

// readBlockBytes is worth a request to S3, and holds a few row groups.
const readBlockBytes = 2 << 20

// A blockReader turns the many small reads of a pass over a Parquet file into few large ones.
// It serves one goroutine.
type blockReader struct {
	File
	blockBytes int64
	held       [2]block // the last used comes first; a row group may lie across both
}

type block struct {
	start int64
	data  []byte
}

func (b block) holds(offset int64) bool {
	return b.start <= offset && offset < b.start+int64(len(b.data))
}

func (r *blockReader) ReadAt(p []byte, offset int64) (n int, _ error) {
	for n < len(p) {
		if offset < 0 || offset >= r.Size() {
			return n, io.EOF
		}
		b, err := r.blockAt(offset)
		if err != nil {
			return n, err
		}
		copied := copy(p[n:], b.data[offset-b.start:])
		n, offset = n+copied, offset+int64(copied)
	}
	return n, nil
}

func (r *blockReader) blockAt(offset int64) (block, error) {
	b := &r.held[0]
	if !b.holds(offset) {
		r.held[0], r.held[1] = r.held[1], r.held[0]
	}
	if b.holds(offset) {
		return *b, nil
	}
	b.start = offset - offset%r.blockBytes
	size := min(r.blockBytes, r.Size()-b.start)
	b.data = slices.Grow(b.data[:0], int(size))[:size]
	_, err := io.ReadFull(io.NewSectionReader(r.File, b.start, size), b.data)
	if err != nil {
		b.data = nil
	}
	return *b, err
}
