package draws

import (
	"context"
	"io"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/files/table"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
)

// The columns that say which group a row is of: among draws, and in other tables.
const (
	GroupColumn = ".group"
	GroupField  = "group"
)

// A SharedColumn is a column of the draws of all the groups of a run.
type SharedColumn struct {
	Name string `json:"name"`
	Int  bool   `json:"int,omitempty"`
	// Gaps is set if it may be null: in a group that lacks it, or for an integer of a rejected draw.
	Gaps bool `json:"gaps,omitempty"`
}

// MostShared is how many shared columns fit in a file.
const MostShared = table.MaxColumns - indexColumns - 1

// A GroupWriter writes the draws of several fits as one Parquet file, with a row group for each.
type GroupWriter struct {
	out     *table.Writer
	columns []SharedColumn
}

// NewGroupWriter starts a file.
func NewGroupWriter(out io.Writer, columns []SharedColumn) *GroupWriter {
	return &GroupWriter{table.NewWriter(out, parquetMeta), columns}
}

// Add writes the draws of a group.
func (w *GroupWriter) Add(ctx context.Context, group string, s *Set) error {
	if err := w.out.WriteColumn(table.Col(GroupColumn, slices.Repeat([]string{group}, s.Len()))); err != nil {
		return err
	}
	if err := s.writeIndexes(w.out); err != nil {
		return err
	}
	place := make(map[string]int, len(s.Columns))
	for i, c := range s.Columns {
		place[c.Name] = i
	}
	values, ints, null := s.allocate(1), make([]int32, s.Len()), make([]bool, s.Len())
	for _, c := range w.columns {
		i, present := place[c.Name]
		if present {
			if err := s.readInto(ctx, []int{i}, values); err != nil {
				return err
			}
		}
		for row, x := range values[0] {
			ints[row], null[row] = int32(x), !present || c.Int && math.IsNaN(x)
		}
		column := withGaps(c, values[0], null)
		if c.Int {
			column = withGaps(c, ints, null)
		}
		if err := w.out.WriteColumn(column); err != nil {
			return err
		}
	}
	return w.out.EndRowGroup()
}

func withGaps[T table.Value](c SharedColumn, values []T, null []bool) table.Column {
	if c.Gaps {
		return table.Nullable(c.Name, values, null)
	}
	return table.Col(c.Name, values)
}

// Close ends the file.
func (w *GroupWriter) Close() error { return w.out.Close() }

// OfGroup returns the draws that a [GroupWriter] wrote as a row group. Closing the set closes closer, unless that is nil.
func OfGroup(file *table.File, closer io.Closer, rowGroup int, columns []Column, result sampling.Result) *Set {
	s := &Set{
		Columns: columns, PriorOnly: result.PriorOnly, Approximation: result.Approximation, restarts: result.Restarts,
		source: groupSource{file, closer, rowGroup, columns, result.Draws},
	}
	for i, chain := range result.Chains {
		s.Chains = append(s.Chains, Chain{ID: chain.Chain, Len: result.Draws, place: i})
	}
	return s
}

type groupSource struct {
	file     *table.File
	closer   io.Closer
	rowGroup int
	columns  []Column
	draws    int // of each chain
}

func (s groupSource) read(_ context.Context, chains []Chain, first int, dst [][]float64) error {
	for j, out := range dst {
		values, null, err := table.ReadRowGroup[float64](s.file, s.rowGroup, s.columns[first+j].Name)
		if err != nil {
			return err
		}
		for i := range null {
			if null[i] {
				values[i] = math.NaN()
			}
		}
		for _, chain := range chains {
			out = out[copy(out, values[chain.place*s.draws:][:chain.Len]):]
		}
	}
	return nil
}

func (s groupSource) Close() error {
	if s.closer == nil {
		return nil
	}
	return s.closer.Close()
}
