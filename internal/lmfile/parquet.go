package lmfile

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/bayesq/bayesq/internal/limits"
	"github.com/bayesq/bayesq/internal/table"
)

const (
	versionKey     = "bayesq.ngram.version"
	parquetVersion = "1"

	countColumn   = "count"
	probColumn    = "log10_prob"
	backoffColumn = "log10_backoff"
)

// GroupRows is the size of a row group. It is fixed, so that the files do not depend on a worker's memory.
const GroupRows = 1 << 15

func wordColumn(i int) string { return fmt.Sprintf("w%d", i+1) }

func newWriter(out io.Writer) *table.Writer {
	return table.NewWriter(out, map[string]string{versionKey: parquetVersion})
}

// A Gram is an n-gram and its count. Words past its order are 0.
type Gram struct {
	Words [limits.NgramOrder]uint32
	Count int64
}

// Rows holds n-grams of one order, by column. Columns that a source lacks are empty.
type Rows struct {
	Words         [][]uint32 // first word first
	Count         []int64
	Prob, Backoff []float32 // log10
}

// NewRows returns no rows of an order.
func NewRows(order int) *Rows { return &Rows{Words: make([][]uint32, order)} }

// Len returns the number of rows.
func (r *Rows) Len() int { return len(r.Words[0]) }

// IDs appends the words of a row to dst.
func (r *Rows) IDs(dst []uint32, row int) []uint32 {
	for _, column := range r.Words {
		dst = append(dst, column[row])
	}
	return dst
}

func (r *Rows) reset() {
	for i := range r.Words {
		r.Words[i] = r.Words[i][:0]
	}
	r.Count, r.Prob, r.Backoff = r.Count[:0], r.Prob[:0], r.Backoff[:0]
}

// A PartWriter writes one file of n-grams.
type PartWriter struct {
	out   *table.Writer
	words *Words
}

// NewPartWriter starts a file. With words, it also holds each n-gram as text.
func NewPartWriter(out io.Writer, words *Words) *PartWriter {
	return &PartWriter{newWriter(out), words}
}

// Write writes a row group, which has only counts if rows.Prob is nil. A file needs one, even if it is empty.
func (w *PartWriter) Write(rows *Rows) error {
	var columns []table.Column
	for i, ids := range rows.Words {
		columns = append(columns, table.Col(wordColumn(i), ids))
	}
	columns = append(columns, table.Col(countColumn, rows.Count))
	if rows.Prob != nil {
		columns = append(columns, table.Col(probColumn, rows.Prob), table.Col(backoffColumn, rows.Backoff))
	}
	if w.words != nil {
		texts := make([]string, rows.Len())
		var ids []uint32
		var text []byte
		for row := range texts {
			ids = rows.IDs(ids[:0], row)
			text = w.words.Join(text[:0], ids)
			texts[row] = string(text)
		}
		columns = append(columns, table.Col("ngram", texts))
	}
	return w.out.WriteRowGroup(columns...)
}

// Close ends the file, and leaves the underlying writer open.
func (w *PartWriter) Close() error { return w.out.Close() }

// WriteVocab writes a vocabulary, whose counts nextCount returns in turn.
func WriteVocab(out io.Writer, vocab *Words, nextCount func() int64) error {
	w, size := newWriter(out), vocab.Len()
	var ids []uint32
	var words []string
	var counts []int64
	for id := range uint32(size) {
		ids, words, counts = append(ids, id), append(words, string(vocab.At(id))), append(counts, nextCount())
		if len(ids) < GroupRows && int(id) < size-1 {
			continue
		}
		if err := w.WriteRowGroup(table.Col("id", ids), table.Col("word", words), table.Col(countColumn, counts)); err != nil {
			return err
		}
		ids, words, counts = ids[:0], words[:0], counts[:0]
	}
	return w.Close()
}

func openParquet(name string, f File) (*table.File, error) {
	t, err := table.OpenParquet(name, f, f.Size())
	if err != nil {
		return nil, err
	}
	if version := t.Meta(versionKey); version != parquetVersion {
		return nil, fmt.Errorf("%s: the format version is %q, and this bayesq reads only %s", name, version, parquetVersion)
	}
	return t, nil
}

// ReadVocab reads the first words of a vocabulary, or all if there are fewer.
func ReadVocab(name string, f File, first int) (*Words, error) {
	t, err := openParquet(name, f)
	if err != nil {
		return nil, err
	}
	words := &Words{Ends: make([]uint32, 0, min(first, int(f.Size())))}
	var texts []string
	for group := 0; group < t.RowGroups() && words.Len() < first; group++ {
		if texts, err = table.AppendRowGroup(texts[:0], t, group, "word"); err != nil {
			return nil, err
		}
		for _, text := range texts[:min(len(texts), first-words.Len())] {
			words.Append([]byte(text))
		}
	}
	return words, nil
}

// ReadPart calls use with each row group of a file. The rows last only for the call.
func ReadPart(name string, f File, order, vocabulary int, use func(*Rows) error) error {
	t, err := openParquet(name, f)
	if err != nil {
		return err
	}
	r := NewRows(order)
	for group := range t.RowGroups() {
		r.reset()
		for i := range r.Words {
			if r.Words[i], err = table.AppendRowGroup(r.Words[i], t, group, wordColumn(i)); err != nil {
				return err
			}
			if r.Len() > 0 && int(slices.Max(r.Words[i])) >= vocabulary {
				return fmt.Errorf("%s: a word id is not in %s", name, VocabFile)
			}
		}
		r.Count, err = table.AppendRowGroup(r.Count, t, group, countColumn)
		if err == nil && t.Has(probColumn) {
			if r.Prob, err = table.AppendRowGroup(r.Prob, t, group, probColumn); err == nil {
				r.Backoff, err = table.AppendRowGroup(r.Backoff, t, group, backoffColumn)
			}
		}
		if err != nil {
			return err
		}
		if err := use(r); err != nil {
			return err
		}
	}
	return nil
}

// Header returns what is known before the n-grams are read.
func (r *Run) Header() Header { return Header{r.Settings, r.Ngrams} }

// Vocab reads the words.
func (r *Run) Vocab() (*Words, error) {
	f, err := r.Open(VocabFile)
	if err != nil {
		return nil, err
	}
	words, err := ReadVocab(r.Location+"/"+VocabFile, f, int(r.Ngrams[0]))
	if err == nil && int64(words.Len()) != r.Ngrams[0] {
		err = fmt.Errorf("%s/%s has %d words, and %s says %d", r.Location, VocabFile, words.Len(), ResultFile, r.Ngrams[0])
	}
	return words, errors.Join(err, f.Close())
}

// Read calls use with all the n-grams of an order, some at a time. The rows last only for the call.
func (r *Run) Read(order int, use func(*Rows) error) error {
	var total int64
	mismatch := fmt.Errorf("%s: the files do not hold the %d %d-grams that %s lists", r.Location, r.Ngrams[order-1], order, ResultFile)
	for _, name := range r.Parts(order) {
		f, err := r.Open(name)
		if err != nil {
			return err
		}
		err = ReadPart(r.Location+"/"+name, f, order, int(r.Ngrams[0]), func(rows *Rows) error {
			if total += int64(rows.Len()); total > r.Ngrams[order-1] {
				return mismatch
			}
			return use(rows)
		})
		if err := errors.Join(err, f.Close()); err != nil {
			return err
		}
	}
	if total != r.Ngrams[order-1] {
		return mismatch
	}
	return nil
}
