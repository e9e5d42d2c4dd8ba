package draws

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/files/table"
)

var parquetMeta = map[string]string{versionKey: "1"}

const versionKey = "bayesq.format_version"

// Meta returns the metadata of an MCMC run's Parquet files.
func Meta() map[string]string { return maps.Clone(parquetMeta) }

const indexColumns = 3

// ParquetParts divides the columns to write among as many files as Parquet's limit on width needs.
func (s *Set) ParquetParts() [][]int {
	return slices.Collect(slices.Chunk(s.Where(func(c Column) bool { return !c.Hidden }), table.MaxColumns-indexColumns))
}

// PartName returns the name of a file of [Set.ParquetParts]: draws.parquet, then draws-2.parquet.
func PartName(stem string, part int) string {
	if part == 0 {
		return stem + ".parquet"
	}
	return fmt.Sprintf("%s-%d.parquet", stem, part+1)
}

// WriteParquet writes the three index columns and then the given ones, as one row group: the footer
// of a wide file grows with every group, and slows every reader.
func (s *Set) WriteParquet(ctx context.Context, out io.Writer, columns []int, memory int64) error {
	meta, err := s.parquetMeta()
	if err != nil {
		return err
	}
	w := table.NewWriter(out, meta)
	if err := s.writeIndexes(w); err != nil {
		return err
	}
	ints := make([]int32, s.Len())
	err = s.Scan(ctx, columns, memory, func(block []int, values [][]float64) error {
		for j, i := range block {
			if err := w.WriteColumn(typedColumn(s.Columns[i], values[j], ints)); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := w.EndRowGroup(); err != nil {
		return err
	}
	return w.Close()
}

func (s *Set) writeIndexes(w *table.Writer) error {
	ints := make([]int32, 0, s.Len())
	for k, name := range [indexColumns]string{".chain", ".iteration", ".draw"} {
		ints = ints[:0]
		for _, chain := range s.Chains {
			for i := range chain.Len {
				ints = append(ints, int32([indexColumns]int{chain.ID, i + 1, len(ints) + 1}[k]))
			}
		}
		if err := w.WriteColumn(table.Col(name, ints)); err != nil {
			return err
		}
	}
	return nil
}

// typedColumn stores integers as such, in ints. Those of a rejected draw are null.
func typedColumn(c Column, values []float64, ints []int32) table.Column {
	if !c.Int {
		return table.Col(c.Name, values)
	}
	var null []bool
	for i, v := range values {
		ints[i] = int32(v)
		if v != v {
			if null == nil {
				null = make([]bool, len(values))
			}
			null[i] = true
		}
	}
	if null != nil {
		return table.Nullable(c.Name, ints, null)
	}
	return table.Col(c.Name, ints)
}

// WriteSummary writes rows summarised at [DefaultLevel] as a Parquet file.
func WriteSummary(out io.Writer, rows []Row) error {
	return table.Write(out, parquetMeta, SummaryColumns(rows, Labelled(rows))...)
}

// SummaryColumns returns the columns of a file of rows that were summarised at [DefaultLevel].
func SummaryColumns(rows []Row, labelled bool) []table.Column {
	header := SummaryHeader(DefaultLevel)
	names, verdicts, labels := make([]string, len(rows)), make([]string, len(rows)), make([]string, len(rows))
	numbers := make([][]float64, len(header)-2)
	for i, row := range rows {
		names[i], verdicts[i], labels[i] = row.Name, string(row.Verdict), row.Title()
		for j, x := range row.Numbers() {
			numbers[j] = append(numbers[j], x)
		}
	}
	columns := []table.Column{table.Col(header[0], names)}
	for j, values := range numbers {
		columns = append(columns, table.Col(header[j+1], values))
	}
	columns = append(columns, table.Col(header[len(header)-1], verdicts))
	if labelled {
		columns = append(columns, table.Col(LabelField, labels))
	}
	return columns
}

// ParseSummary reads what WriteSummary wrote. Of each row's Column it knows only the name and label.
func ParseSummary(name string, content []byte) ([]Row, error) {
	f, err := table.ParseParquet(name, content)
	if err != nil {
		return nil, err
	}
	header := SummaryHeader(DefaultLevel)
	names, err := table.Read[string](f, header[0])
	if err != nil {
		return nil, err
	}
	verdicts, err := table.Read[string](f, header[len(header)-1])
	if err != nil {
		return nil, err
	}
	labels := make([]string, len(names))
	if f.Has(LabelField) {
		if labels, err = table.Read[string](f, LabelField); err != nil {
			return nil, err
		}
	}
	n := make([][]float64, len(header)-2)
	for j := range n {
		if n[j], err = table.Read[float64](f, header[j+1]); err != nil {
			return nil, err
		}
	}
	rows := make([]Row, len(names))
	for i := range rows {
		r := &rows[i]
		r.Name, r.Label, r.Verdict = names[i], labels[i], Verdict(verdicts[i])
		r.SetNumbers(func(j int) float64 { return n[j][i] })
	}
	return rows, nil
}

// CaseClashes warns of written columns whose names differ only in letter case.
func CaseClashes(columns []Column) (warnings []string) {
	seen := make(map[string]Column, len(columns))
	for _, c := range columns {
		if c.Hidden {
			continue
		}
		folded := strings.ToLower(c.Name)
		if first, clash := seen[folded]; clash {
			warnings = append(warnings, fmt.Sprintf("The variables %s and %s differ only in case. DuckDB ignores case, and silently answers a query for %[2]s with %[1]s; consider renaming one.",
				first.Variable(), c.Variable()))
		} else {
			seen[folded] = c
		}
	}
	return slices.Compact(warnings)
}
