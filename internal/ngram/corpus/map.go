package corpus

import (
	"context"
	"errors"
	"io"

	"github.com/bayesq/bayesq/internal/base/inorder"
)

// A Mapped is a record and what was computed from its text.
type Mapped[T any] struct {
	Record
	Result  T
	problem string
}

const batchBytes, batchRecords = 64 << 10, 1 << 10

// Map calls work with the texts of the records, on several threads, and then use with the
// result for each in order, a batch at a time. A batch ends whenever the input pauses.
func Map[T any](ctx context.Context, r Reader, threads int, work func(texts [][]byte) []T, use func([]Mapped[T]) error) error {
	return inorder.Run(ctx, threads, func(emit func([]Mapped[T]) error) error {
		for {
			batch, err := readBatch[T](r)
			if emitErr := emit(batch); emitErr != nil || errors.Is(err, io.EOF) {
				return emitErr
			} else if err != nil {
				return err
			}
		}
	}, func(batch []Mapped[T]) {
		texts := make([][]byte, len(batch))
		for i := range batch {
			m := &batch[i]
			m.problem = r.decode(&m.Record)
			texts[i] = m.Text
		}
		for i, result := range work(texts) {
			batch[i].Result = result
		}
	}, func(batch []Mapped[T]) error {
		good := batch[:0]
		for _, m := range batch {
			if m.problem == "" {
				good = append(good, m)
			} else if err := r.reject(m.Record, m.problem); err != nil {
				return errors.Join(use(good), err)
			}
		}
		return use(good)
	})
}

// Each makes work for Map from a function of one text.
func Each[T any](f func(text []byte) T) func([][]byte) []T {
	return func(texts [][]byte) []T {
		results := make([]T, len(texts))
		for i, text := range texts {
			results[i] = f(text)
		}
		return results
	}
}

func readBatch[T any](r Reader) (batch []Mapped[T], _ error) {
	arena := make([]byte, 0, batchBytes+batchBytes/8)
	keep := func(b []byte) []byte {
		arena = append(arena, b...)
		return arena[len(arena)-len(b) : len(arena) : len(arena)]
	}
	for batch = make([]Mapped[T], 0, batchRecords); len(arena) < batchBytes && len(batch) < batchRecords; {
		record, err := r.nextWhole()
		if err != nil {
			return batch, err
		}
		record.Raw, record.Text = keep(record.Raw), keep(record.Text)
		batch = append(batch, Mapped[T]{Record: record})
		if r.waiting() {
			break
		}
	}
	return batch, nil
}
