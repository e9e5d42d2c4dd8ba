package draws

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"
	"sync"

	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
)

// Buffer gathers draws in the layout of a [sampling.Batch].
type Buffer struct {
	data           []byte
	rows, capacity int
}

// NewBuffer returns a buffer for the given number of draws.
func NewBuffer(columns, capacity int) *Buffer {
	return &Buffer{data: make([]byte, 8*columns*capacity), capacity: capacity}
}

// Add stores a draw, and reports whether the buffer is now full.
func (b *Buffer) Add(row []float64) (full bool) {
	at, stride := 8*b.rows, 8*b.capacity
	for _, v := range row {
		binary.LittleEndian.PutUint64(b.data[at:], math.Float64bits(v))
		at += stride
	}
	b.rows++
	return b.rows == b.capacity
}

// Take empties the buffer. The bytes of the batch are valid until the next Add.
func (b *Buffer) Take() (rows int, batch []byte) {
	rows, b.rows = b.rows, 0
	if rows == b.capacity {
		return rows, b.data
	}
	batch = b.data[:0]
	for column := range slices.Chunk(b.data, 8*b.capacity) {
		batch = append(batch, column[:8*rows]...)
	}
	return rows, batch
}

// batchSource reads draws from the batches that chains have stored.
type batchSource struct {
	blobs  store.Store
	chains [][]sampling.Batch

	mu sync.Mutex // guards the fields below
	// verified has the batches whose checksums have been checked, with the bytes of those that are held.
	verified map[task.Blob][]byte
	held     int64
	scratch  []byte
}

// mostHeld bounds the batches kept in memory, which spare a small run from opening its files again and again.
const mostHeld = 4 << 20

func newBatchSource(blobs store.Store) *batchSource {
	return &batchSource{blobs: blobs, verified: map[task.Blob][]byte{}}
}

func (s *batchSource) read(ctx context.Context, chains []Chain, first int, dst [][]float64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	at := 0
	for _, chain := range chains {
		end := at + chain.Len
		for _, batch := range s.chains[chain.place] {
			rows := min(batch.Rows, end-at)
			if rows == 0 {
				break
			}
			data, err := s.readColumns(ctx, batch, first, len(dst))
			if err != nil {
				return fmt.Errorf("draws of chain %d: %w", chain.ID, err)
			}
			for j, column := range dst {
				decode(column[at:at+rows], data[8*j*batch.Rows:])
			}
			at += rows
		}
	}
	return nil
}

// verify reads a batch through the first time that it is used, since a checksum covers only the whole.
// It returns the batch if that is held in memory.
func (s *batchSource) verify(ctx context.Context, blob task.Blob) (whole []byte, err error) {
	whole, done := s.verified[blob]
	switch {
	case done:
		return whole, nil
	case s.held+blob.Size <= mostHeld:
		whole, err = store.ReadBlob(ctx, s.blobs, blob)
	default:
		err = store.Verify(ctx, s.blobs, blob)
	}
	if err == nil {
		s.verified[blob], s.held = whole, s.held+int64(len(whole))
	}
	return whole, err
}

// readColumns returns the bytes of some columns of a batch.
func (s *batchSource) readColumns(ctx context.Context, batch sampling.Batch, first, count int) ([]byte, error) {
	offset, size := 8*first*batch.Rows, 8*count*batch.Rows
	whole, err := s.verify(ctx, batch.Blob)
	if err != nil {
		return nil, err
	} else if whole != nil {
		return whole[offset : offset+size], nil
	}
	r, err := s.blobs.Open(ctx, batch.Blob.Name, batch.Blob.Offset+int64(offset), int64(size))
	if err != nil {
		return nil, err
	}
	defer r.Close()
	s.scratch = slices.Grow(s.scratch[:0], size)[:size]
	_, err = io.ReadFull(r, s.scratch)
	return s.scratch, err
}

func decode(dst []float64, data []byte) {
	for i := range dst {
		dst[i] = math.Float64frombits(binary.LittleEndian.Uint64(data[8*i : 8*i+8]))
	}
}
