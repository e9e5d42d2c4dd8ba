package lmfile

import (
	"fmt"
	"io"
	"slices"

	"github.com/bayesq/bayesq/internal/files/table"
)

const (
	versionKey     = "bayesq.format_version"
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

// WriteVocab writes a vocabulary of so many words, for each of which it calls next in turn.
func WriteVocab(out io.Writer, size int, next func(id uint32) (word []byte, count int64)) error {
	w := newWriter(out)
	var ids []uint32
	var words []string
	var counts []int64
	for id := range uint32(size) {
		word, count := next(id)
		ids, words, counts = append(ids, id), append(words, string(word)), append(counts, count)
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
	t, err := table.OpenParquet(name, &blockReader{File: f, blockBytes: readBlockBytes}, f.Size())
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
	r := newRows(order)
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
