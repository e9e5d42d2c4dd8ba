package draws

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"os"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
)

// A Draw is one row of some columns of a Set.
type Draw struct {
	Chain, Iteration int // from 1
	Values           []float64
}

// A Derivation computes new columns from each draw.
type Derivation struct {
	Inputs  []int
	Outputs []Column
	// NewWorker returns the function that fills dst with a draw's outputs. Each goroutine has its own.
	NewWorker func() func(dst []float64, draw Draw) error
	// Thin, if above 1, takes one draw in so many.
	Thin int
}

// Derive returns the set of the new columns, which the caller closes. It uses every core, and
// bounded memory: a large result goes to a temporary file.
func (s *Set) Derive(ctx context.Context, d Derivation) (*Set, error) {
	return s.derive(ctx, d, scanBytes)
}

func (s *Set) derive(ctx context.Context, d Derivation, blockBytes int) (_ *Set, err error) {
	d.Thin = max(d.Thin, 1)
	source := &derivedSource{chains: make([][]block, len(s.Chains))}
	derived := &Set{Columns: d.Outputs, Approximation: s.Approximation, Notes: s.Notes, source: source}
	if 8*len(d.Outputs)*(s.Len()/d.Thin) > blockBytes {
		if source.file, err = os.CreateTemp("", "bayesq-draws-"); err != nil {
			return nil, err
		}
		_ = os.Remove(source.file.Name()) // so that a kill leaves nothing; on Windows it must wait for Close
	}
	workers := make([]func([]float64, Draw) error, runtime.GOMAXPROCS(0))
	for i := range workers {
		workers[i] = d.NewWorker()
	}
	rowsIn := func(bytes, width int) int { return max(1, bytes/8/max(width, 1)) }
	for i, chain := range s.Chains {
		n := Thinned(chain.Len, d.Thin)
		derived.Chains = append(derived.Chains, Chain{ID: chain.ID, Len: n, place: i})
		// Each slab of inputs costs a pass over the chain, so slabs are larger than blocks.
		slab := rowsIn(4*blockBytes, len(d.Inputs))
		for first := 0; first < n; first += slab {
			rows, err := s.Only(i).Rows(ctx, d.Inputs, first*d.Thin, min(slab, n-first), d.Thin)
			if err != nil {
				return nil, errors.Join(err, source.Close())
			}
			for rows := range slices.Chunk(rows, rowsIn(blockBytes, len(d.Outputs))) {
				data, err := computeBlock(ctx, workers, rows, len(d.Outputs))
				if err == nil {
					err = source.add(i, len(rows), data)
				}
				if err != nil {
					return nil, errors.Join(err, source.Close())
				}
			}
		}
	}
	return derived, nil
}

// Rows returns n draws of the set's first chain, a step apart, from the one at index first.
func (s *Set) Rows(ctx context.Context, columns []int, first, n, step int) ([]Draw, error) {
	rows, all := make([]Draw, n), make([]float64, n*len(columns))
	for i := range rows {
		rows[i] = Draw{s.Chains[0].ID, first + i*step + 1, all[i*len(columns):][:0:len(columns)]}
	}
	head := s.Only(0)
	head.Chains = slices.Clone(head.Chains)
	head.Chains[0].Len = rows[n-1].Iteration
	return rows, head.Scan(ctx, columns, scanBytes, func(_ []int, values [][]float64) error {
		for i := range rows {
			for _, column := range values {
				rows[i].Values = append(rows[i].Values, column[rows[i].Iteration-1])
			}
		}
		return nil
	})
}

// computeBlock returns the outputs of some draws, one column after another.
func computeBlock(ctx context.Context, workers []func([]float64, Draw) error, rows []Draw, width int) ([]byte, error) {
	data := make([]byte, 8*width*len(rows))
	group, ctx := errgroup.WithContext(ctx)
	for w, work := range workers {
		group.Go(func() error {
			dst := make([]float64, width)
			for i := w * len(rows) / len(workers); i < (w+1)*len(rows)/len(workers) && ctx.Err() == nil; i++ {
				if err := work(dst, rows[i]); err != nil {
					return err
				}
				for j, x := range dst {
					binary.LittleEndian.PutUint64(data[8*(j*len(rows)+i):], math.Float64bits(x))
				}
			}
			return ctx.Err()
		})
	}
	return data, group.Wait()
}

// derivedSource holds blocks of draws, in memory or else in a file.
type derivedSource struct {
	chains [][]block
	file   *os.File
	size   int64
}

type block struct {
	rows   int
	data   []byte
	offset int64
}

func (s *derivedSource) add(chain, rows int, data []byte) (err error) {
	b := block{rows, data, s.size}
	s.size += int64(len(data))
	if s.file != nil {
		b.data = nil
		_, err = s.file.Write(data)
	}
	s.chains[chain] = append(s.chains[chain], b)
	return err
}

func (s *derivedSource) read(_ context.Context, chains []Chain, first int, dst [][]float64) error {
	var data []byte
	at := 0
	for _, chain := range chains {
		end := at + chain.Len
		for _, b := range s.chains[chain.place] {
			rows, skip, size := min(b.rows, end-at), 8*first*b.rows, 8*len(dst)*b.rows
			if s.file == nil {
				data = b.data[skip:]
			} else {
				data = slices.Grow(data[:0], size)[:size]
				if _, err := s.file.ReadAt(data, b.offset+int64(skip)); err != nil {
					return err
				}
			}
			for j, column := range dst {
				decode(column[at:at+rows], data[8*j*b.rows:])
			}
			at += rows
		}
	}
	return nil
}

func (s *derivedSource) Close() error {
	if s.file == nil {
		return nil
	}
	defer func() { _ = os.Remove(s.file.Name()) }() // already gone, except on Windows
	return s.file.Close()
}

// Join returns the set with the columns of one derived from it, unthinned. Closing it closes both.
func (s *Set) Join(derived *Set) *Set {
	joined := *s
	joined.Columns, joined.source = slices.Concat(s.Columns, derived.Columns), joinedSource{s, derived}
	return &joined
}

type joinedSource struct{ left, right *Set }

func (s joinedSource) read(ctx context.Context, chains []Chain, first int, dst [][]float64) error {
	split := min(max(len(s.left.Columns)-first, 0), len(dst))
	if split > 0 {
		if err := s.left.source.read(ctx, chains, first, dst[:split]); err != nil {
			return err
		}
	}
	if split == len(dst) {
		return nil
	}
	chains = slices.Clone(chains)
	for i := range chains {
		chains[i].place = slices.IndexFunc(s.left.Chains, func(c Chain) bool { return c.place == chains[i].place })
	}
	return s.right.source.read(ctx, chains, first+split-len(s.left.Columns), dst[split:])
}

func (s joinedSource) Close() error { return errors.Join(s.left.Close(), s.right.Close()) }
