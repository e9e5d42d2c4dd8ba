package lmfile

import (
	"context"
	"io"
	"strconv"
	"sync"

	"github.com/bayesq/bayesq/internal/base/inorder"
)

// WriteCounts writes every n-gram, a tab and its count, as SRILM's ngram-count reads them.
func WriteCounts(ctx context.Context, out io.Writer, run *Run, threads int) error {
	words, err := newSpeller(run)
	for order := 1; order <= run.Order && err == nil; order++ {
		err = writeLines(ctx, out, func(use func(*Rows) error) error { return run.Read(order, use) }, order, threads, func(dst []byte, rows *Rows) []byte {
			for i, gram := range words.grams(rows) {
				dst = append(strconv.AppendInt(append(words.append(dst, gram), '\t'), rows.Count[i], 10), '\n')
			}
			return dst
		})
	}
	return err
}

// WriteWords writes the vocabulary as decoders want it: a word to a line, without the Reserved ones.
func WriteWords(out io.Writer, model Source) error {
	words, err := model.Vocab()
	if err != nil {
		return err
	}
	var text []byte
	for id := FirstWord; int(id) < words.Len(); id++ {
		text = append(append(text, words.At(id)...), '\n')
	}
	_, err = out.Write(text)
	return err
}

// A textBatch is few enough rows for their text to stay in the processor's cache until it is written.
type textBatch struct {
	rows *Rows
	text []byte
}

const textBatchRows = 1 << 13

// writeLines formats the rows of an order on several threads, and writes them in order.
func writeLines(ctx context.Context, out io.Writer, read func(use func(*Rows) error) error, order, threads int, format func([]byte, *Rows) []byte) error {
	batches := sync.Pool{New: func() any { return &textBatch{rows: newRows(order)} }}
	return inorder.Run(ctx, threads, func(emit func(*textBatch) error) error {
		return read(func(rows *Rows) (err error) {
			for from := 0; from < rows.Len() && err == nil; from += textBatchRows {
				b := batches.Get().(*textBatch)
				b.rows.copyFrom(rows, from, from+textBatchRows)
				err = emit(b)
			}
			return err
		})
	}, func(b *textBatch) {
		b.text = format(b.text[:0], b.rows)
	}, func(b *textBatch) error {
		defer batches.Put(b)
		_, err := out.Write(b.text)
		return err
	})
}
