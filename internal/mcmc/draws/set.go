// Package draws stores, reads, summarises and judges the draws of MCMC runs.
//
// A [Set] is a table of draws, read by column so that memory stays bounded. It comes from a run
// folder, finished or not, or from files of ours or of other programs.
package draws

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"runtime"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/spell"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
	"github.com/bayesq/bayesq/pkg/mcmc"
)

// Role says what a column is to the model.
type Role string

// The roles. In a file that does not tell, every column but the sampler's is a Parameter.
const (
	Sampler     Role = "sampler"
	Parameter   Role = "parameter"
	Transformed Role = "transformed"
	Generated   Role = "generated"
)

// Column describes one scalar of every draw.
type Column struct {
	Name string `json:"name"` // such as "Sigma[2,1]"
	// Label is the name with the text that its indexes stand for, such as "a[Anoka]", if there is any.
	Label string `json:"label,omitempty"`
	Role  Role   `json:"role"`
	Int   bool   `json:"int,omitempty"`
	// Free marks a real parameter that its type does not fix, so that it must vary.
	Free bool `json:"free,omitempty"`
	// Hidden marks a parameter left out of the results, and kept only for the convergence check.
	Hidden bool `json:"hidden,omitempty"`
}

// Variable returns the name without its indexes, or the number of a tuple's member.
func (c Column) Variable() string {
	if end := strings.IndexAny(c.Name, "[."); end > 0 && (c.Name[end] == '[' || strings.IndexAny(c.Name[end+1:], "123456789") == 0) {
		return c.Name[:end]
	}
	return c.Name
}

// Indexes returns those in the name, or nil if it has none or they are not numbers.
func (c Column) Indexes() (indexes []int) {
	if at := strings.IndexByte(c.Name, '['); at < 0 || json.Unmarshal([]byte(c.Name[at:]), &indexes) != nil {
		return nil
	}
	return indexes
}

// Title returns the label, or else the name.
func (c Column) Title() string { return cmp.Or(c.Label, c.Name) }

// Matches reports whether name is that of the column or of its variable.
func (c Column) Matches(name string) bool { return c.Name == name || c.Variable() == name }

// Variables returns the names of the variables that the columns belong to.
func Variables(columns []Column) []string {
	var names []string
	for _, c := range columns {
		names = append(names, c.Variable())
	}
	return slices.Compact(names)
}

// The names of the sampler's columns, which are CmdStan's.
const (
	LogProb   = "lp__"
	Accept    = "accept_stat__"
	StepSize  = "stepsize__"
	TreeDepth = "treedepth__"
	Leapfrogs = "n_leapfrog__"
	Divergent = "divergent__"
	Energy    = "energy__"
)

// SamplerColumns returns the columns that begin every draw of a run, in the order of [AppendStats].
func SamplerColumns() []Column {
	var columns []Column
	for _, name := range []string{LogProb, Accept, StepSize, TreeDepth, Leapfrogs, Divergent, Energy} {
		columns = append(columns, Column{Name: name, Role: Sampler, Int: name == TreeDepth || name == Leapfrogs || name == Divergent})
	}
	return columns
}

// AppendStats appends the values of the sampler's columns.
func AppendStats(row []float64, s mcmc.Stats) []float64 {
	divergent := 0.0
	if s.Divergent {
		divergent = 1
	}
	return append(row, s.LogProb, s.Accept, s.StepSize, float64(s.Depth), float64(s.Steps), divergent, s.Energy)
}

// Chain is one chain of a Set.
type Chain struct {
	ID  int // from 1
	Len int // its number of draws

	place int // among the chains of the source
}

// Set is a table of draws. A column's values are those of the first chain, then the second, and so on.
// Its methods may be called from several goroutines.
type Set struct {
	Columns []Column
	Chains  []Chain
	// MaxDepth is the limit on the tree depth, or 0 if there is none or it is not known.
	MaxDepth int
	// PriorOnly is set for draws of a prior.
	PriorOnly bool
	// Approximation is set for a mode, and for draws that are not of a Markov chain.
	Approximation *sampling.Approximation
	// Notes tell the user what was left out.
	Notes []string

	source   source
	restarts []sampling.Restart // before these draws
	marks    marks
}

type source interface {
	// read fills dst, a slice for each column from first on, with the draws of the chains.
	read(ctx context.Context, chains []Chain, first int, dst [][]float64) error
}

// Close releases any files that the set reads.
func (s *Set) Close() error {
	if source, ok := s.source.(io.Closer); ok {
		return source.Close()
	}
	return nil
}

// Len returns the number of draws over all chains.
func (s *Set) Len() int {
	n := 0
	for _, chain := range s.Chains {
		n += chain.Len
	}
	return n
}

// Only returns the set of just s.Chains[i].
func (s *Set) Only(i int) *Set {
	only := *s
	only.Chains = s.Chains[i : i+1]
	return &only
}

// Where returns the indexes of the columns that keep accepts.
func (s *Set) Where(keep func(Column) bool) []int {
	var indexes []int
	for i, c := range s.Columns {
		if keep(c) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// Find returns the indexes of the columns that a name selects: one column, or all of a variable.
func (s *Set) Find(name string) ([]int, error) {
	if found := s.Where(func(c Column) bool { return c.Matches(name) }); found != nil {
		return found, nil
	}
	return nil, badinput.Errorf("there is no variable %q%s", name, spell.Hint(name, Variables(s.Columns)))
}

// Read returns the values of the columns with the given indexes.
func (s *Set) Read(ctx context.Context, columns ...int) ([][]float64, error) {
	values := s.allocate(len(columns))
	return values, s.readInto(ctx, columns, values)
}

// Scan passes the given columns to visit in order, in blocks of at most memory bytes.
// The values are overwritten once visit returns.
func (s *Set) Scan(ctx context.Context, columns []int, memory int64, visit func(columns []int, values [][]float64) error) error {
	// Fresh memory is slow to fault in, and each block opens the files again: a few blocks cost least.
	const blocks, smallestBlock = 16, 128 << 10
	columnBytes := 8 * int64(max(s.Len(), 1))
	blockBytes := min(max(columnBytes*int64(len(columns))/blocks, smallestBlock, columnBytes*int64(runtime.GOMAXPROCS(0))), memory, scanBytes)
	width := int(max(1, blockBytes/columnBytes))
	values := s.allocate(min(width, len(columns)))
	for block := range slices.Chunk(columns, width) {
		if err := s.readInto(ctx, block, values); err != nil {
			return err
		}
		if err := visit(block, values[:len(block)]); err != nil {
			return err
		}
	}
	return nil
}

// scanBytes bounds a block whatever the budget.
const scanBytes = 32 << 20

func (s *Set) allocate(columns int) [][]float64 {
	n := s.Len()
	all, values := make([]float64, columns*n), make([][]float64, columns)
	for j := range values {
		values[j] = all[j*n : (j+1)*n : (j+1)*n]
	}
	return values
}

// readInto reads each run of neighbouring columns at once.
func (s *Set) readInto(ctx context.Context, columns []int, dst [][]float64) error {
	for start, end := 0, 0; start < len(columns); start = end {
		for end < len(columns) && columns[end]-columns[start] == end-start {
			end++
		}
		if err := s.source.read(ctx, s.Chains, columns[start], dst[start:end]); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// ByChain cuts a column's values into its chains.
func (s *Set) ByChain(values []float64) [][]float64 {
	chains := make([][]float64, len(s.Chains))
	for i, chain := range s.Chains {
		chains[i], values = values[:chain.Len], values[chain.Len:]
	}
	return chains
}

// Named returns the values of the column with exactly this name, or nil if there is none.
func (s *Set) Named(ctx context.Context, name string) ([]float64, error) {
	i := slices.IndexFunc(s.Columns, func(c Column) bool { return c.Name == name })
	if i < 0 {
		return nil, nil
	}
	values, err := s.Read(ctx, i)
	return values[0], err
}
