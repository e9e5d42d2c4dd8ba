package filter

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/files/table"
	"github.com/bayesq/bayesq/internal/ngram/corpus"
)

// The folders of a run.
const (
	ScoresDir = "scores/"
	KeptDir   = "kept/"
)

func scoresFile(shard int) string { return fmt.Sprintf("%spart-%05d.parquet", ScoresDir, shard) }

const versionKey, scoresVersion, groupRows = "bayesq.format_version", "1", 1 << 16

// A Rated is a record and its rating.
type Rated = corpus.Mapped[Rating]

// A scoresWriter writes a row for each record.
type scoresWriter struct {
	Features
	out        *table.Writer
	files, ids []string
	records    []int64
	ratings    []Rating
}

func newScoresWriter(out io.Writer, f Features) *scoresWriter {
	return &scoresWriter{Features: f, out: table.NewWriter(out, map[string]string{versionKey: scoresVersion})}
}

func (w *scoresWriter) add(file string, batch []Rated) error {
	for i := range batch {
		r := &batch[i]
		w.files, w.records, w.ids, w.ratings = append(w.files, file), append(w.records, r.Line), append(w.ids, r.ID), append(w.ratings, r.Result)
		if len(w.ratings) < groupRows {
			continue
		}
		if err := w.flush(); err != nil {
			return err
		}
	}
	return nil
}

func valuesOf[T, U any](items []T, value func(*T) U) []U {
	values := make([]U, len(items))
	for i := range items {
		values[i] = value(&items[i])
	}
	return values
}

func (w *scoresWriter) flush() error {
	all := w.ratings
	columns := []table.Column{
		table.Col("file", w.files), table.Col("record", w.records),
		table.Nullable("id", w.ids, valuesOf(w.ids, func(id *string) bool { return *id == "" })),
		table.Col("log10_prob", valuesOf(all, func(r *Rating) float64 { return r.Log10Prob })),
		table.Nullable("perplexity", valuesOf(all, (*Rating).Perplexity), valuesOf(all, func(*Rating) bool { return !w.Perplexity })),
		table.Col("tokens", valuesOf(all, func(r *Rating) int64 { return r.Tokens })),
		table.Col("oovs", valuesOf(all, func(r *Rating) int64 { return r.OOVs })),
		table.Col("kept", valuesOf(all, func(r *Rating) bool { return r.Kept })),
		table.Col("words", valuesOf(all, func(r *Rating) int64 { return r.Words })),
	}
	if w.Against {
		columns = append(columns, table.Col("difference", valuesOf(all, func(r *Rating) float64 { return r.Difference })),
			table.Col("against_oovs", valuesOf(all, func(r *Rating) int64 { return r.AgainstOOVs })))
	}
	if w.Overlap {
		columns = append(columns, table.Col("overlaps", valuesOf(all, func(r *Rating) bool { return r.Overlaps })))
	}
	defer func() { w.files, w.records, w.ids, w.ratings = w.files[:0], w.records[:0], w.ids[:0], w.ratings[:0] }()
	return w.out.WriteRowGroup(columns...)
}

func (w *scoresWriter) close() error {
	if err := w.flush(); err != nil {
		return err
	}
	return w.out.Close()
}

// A scoresReader gives back the ratings that a scoresWriter wrote, but for Kept.
type scoresReader struct {
	Features
	name    string
	file    *table.File
	group   int // the next to be read
	records []int64
	ratings []Rating
}

func newScoresReader(name string, file store.File, f Features) (*scoresReader, error) {
	t, err := table.OpenParquet(name, file, file.Size())
	r := &scoresReader{Features: f, name: name, file: t}
	if err != nil {
		return nil, r.explain(err)
	}
	if t.Meta(versionKey) != scoresVersion {
		return nil, r.explain(fmt.Errorf("%s is not as this bayesq writes it", name))
	}
	return r, nil
}

func (r *scoresReader) explain(err error) error {
	_, isStore := errors.AsType[*store.Error](err)
	if _, isDamage := errors.AsType[*store.DamageError](err); err == nil || isStore || isDamage {
		return err
	}
	return badinput.Errorf("%w; delete it, and the same command scores that part again", err)
}

func readColumn[T table.Value](r *scoresReader, name string, field func(*Rating) *T) error {
	values, err := table.AppendRowGroup[T](nil, r.file, r.group, name)
	for i, value := range values {
		*field(&r.ratings[i]) = value
	}
	return err
}

func (r *scoresReader) more() bool { return r.group < r.file.RowGroups() }

func (r *scoresReader) readGroup() (err error) {
	if r.records, err = table.AppendRowGroup[int64](nil, r.file, r.group, "record"); err != nil {
		return r.explain(err)
	}
	r.ratings = make([]Rating, len(r.records))
	err = cmp.Or(
		readColumn(r, "log10_prob", func(r *Rating) *float64 { return &r.Log10Prob }),
		readColumn(r, "tokens", func(r *Rating) *int64 { return &r.Tokens }),
		readColumn(r, "oovs", func(r *Rating) *int64 { return &r.OOVs }),
		readColumn(r, "words", func(r *Rating) *int64 { return &r.Words }))
	if r.Against {
		err = cmp.Or(err, readColumn(r, "difference", func(r *Rating) *float64 { return &r.Difference }),
			readColumn(r, "against_oovs", func(r *Rating) *int64 { return &r.AgainstOOVs }))
	}
	if r.Overlap {
		err = cmp.Or(err, readColumn(r, "overlaps", func(r *Rating) *bool { return &r.Overlaps }))
	}
	r.group++
	return r.explain(err)
}

// next returns the rating of the next record, which must have the given number.
func (r *scoresReader) next(record int64) (Rating, error) {
	for len(r.ratings) == 0 && r.more() {
		if err := r.readGroup(); err != nil {
			return Rating{}, err
		}
	}
	if len(r.ratings) == 0 || r.records[0] != record {
		return Rating{}, r.explain(fmt.Errorf("%s does not list the records of the corpus", r.name))
	}
	rating := r.ratings[0]
	r.records, r.ratings = r.records[1:], r.ratings[1:]
	return rating, nil
}

// readMeasures is a measureReader for one file of scores.
func readMeasures(name string, file store.File, f Features, use func([]float64)) error {
	r, err := newScoresReader(name, file, f)
	var measures []float64
	for err == nil && r.more() {
		err, measures = r.readGroup(), measures[:0]
		for i := range r.ratings {
			if r.ratings[i].Words > 0 {
				measures = append(measures, f.measure(&r.ratings[i]))
			}
		}
		use(measures)
	}
	return err
}
