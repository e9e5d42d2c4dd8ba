package naive

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/bayesq/bayesq/internal/files/table"
	"github.com/bayesq/bayesq/pkg/bayes"
)

// ModelFile is the name of the model in a run folder.
const ModelFile = "model.parquet"

const (
	formatVersion = 1
	headerKey     = "bayesq.naive_bayes"
	groupRows     = 1 << 16
)

// A Model is counts, and what it takes to use them.
type Model struct {
	Schema Schema
	Alpha  float64
	Counts *bayes.Counts
}

// NewModel returns the model of no examples.
func NewModel(schema Schema, alpha float64) *Model {
	return &Model{schema, alpha, bayes.NewCounts(schema.Features)}
}

// header is kept as JSON in the file's metadata.
type header struct {
	FormatVersion int     `json:"format_version"`
	Alpha         float64 `json:"alpha"`
	Schema
}

// rows is one row group of a model file: a row per bayes.Statistic.
type rows struct {
	feature, value, label []string
	count                 []int64
	mean, variance        []float64
	notGaussian           []bool
}

func (r *rows) add(s bayes.Statistic) {
	r.feature, r.value, r.label = append(r.feature, s.Feature), append(r.value, s.Value), append(r.label, s.Label)
	r.count, r.mean, r.variance = append(r.count, s.Count), append(r.mean, s.Mean), append(r.variance, s.Variance)
	r.notGaussian = append(r.notGaussian, s.Feature == "" || s.Value != "")
}

func (r *rows) reset() {
	*r = rows{r.feature[:0], r.value[:0], r.label[:0], r.count[:0], r.mean[:0], r.variance[:0], r.notGaussian[:0]}
}

func (r *rows) flush(w *table.Writer) error {
	defer r.reset()
	return w.WriteRowGroup(
		table.Col("feature", r.feature), table.Col("value", r.value), table.Col("label", r.label), table.Col("count", r.count),
		table.Nullable("mean", r.mean, r.notGaussian), table.Nullable("variance", r.variance, r.notGaussian))
}

func (r *rows) read(file *table.File, group int) error {
	r.reset()
	return errors.Join(
		readColumn(&r.feature, file, group, "feature"), readColumn(&r.value, file, group, "value"),
		readColumn(&r.label, file, group, "label"), readColumn(&r.count, file, group, "count"),
		readColumn(&r.mean, file, group, "mean"), readColumn(&r.variance, file, group, "variance"))
}

func readColumn[T table.Value](dst *[]T, file *table.File, group int, name string) (err error) {
	*dst, err = table.AppendRowGroup(*dst, file, group, name)
	return err
}

func (r *rows) all(yield func(bayes.Statistic) bool) {
	for i := range r.count {
		if !yield(bayes.Statistic{Feature: r.feature[i], Value: r.value[i], Label: r.label[i], Count: r.count[i], Mean: r.mean[i], Variance: r.variance[i]}) {
			return
		}
	}
}

// Write writes the model as Parquet.
func (m *Model) Write(out io.Writer) error {
	meta, err := json.Marshal(header{formatVersion, m.Alpha, m.Schema})
	if err != nil {
		return err
	}
	w := table.NewWriter(out, map[string]string{headerKey: string(meta)})
	var r rows
	for s := range m.Counts.Statistics() {
		r.add(s)
		if len(r.count) == groupRows {
			if err := r.flush(w); err != nil {
				return err
			}
		}
	}
	if err := r.flush(w); err != nil {
		return err
	}
	return w.Close()
}

// ReadModel reads what Model.Write wrote. The name is for messages.
func ReadModel(name string, data []byte) (*Model, error) {
	file, err := table.ParseParquet(name, data)
	if err != nil {
		return nil, err
	}
	var h header
	if err := json.Unmarshal([]byte(file.Meta(headerKey)), &h); err != nil || len(h.Features) == 0 {
		return nil, fmt.Errorf("%s: not a naive Bayes model that bayesq wrote", name)
	}
	if h.FormatVersion > formatVersion {
		return nil, fmt.Errorf("%s: the model has format %d, and this release reads up to %d; upgrade bayesq", name, h.FormatVersion, formatVersion)
	}
	m := NewModel(h.Schema, h.Alpha)
	var r rows
	for group := range file.RowGroups() {
		if err := r.read(file, group); err != nil {
			return nil, err
		}
		if err := m.Counts.AddStatistics(r.all); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return m, nil
}
