package draws

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/files/table"
	"github.com/bayesq/bayesq/internal/files/tablefile"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
)

// file is a table of draws from one or more chains.
type file struct {
	path      string
	names     []string // as the file has them
	texts     []string // the columns that hold no draws
	rows      int
	skip      int // leading rows of warm-up
	column    func(name string) ([]float64, error)
	closer    io.Closer
	cmdStan   cmdStanSettings
	described string // under approximationKey

	kept []string // the names of the set's columns
}

// fileChain is the rows of a file that make up a chain, in order.
type fileChain struct {
	file *file
	id   int // 0 if the file does not say
	rows []int
}

// fileSource reads draws from tables.
type fileSource struct {
	files  []*file
	chains []fileChain
}

// OpenFiles reads draws from Parquet files, CmdStan's CSV files, or any tables with a column for each
// variable. A file with no chain column is one chain. The caller closes the set.
func OpenFiles(ctx context.Context, paths ...string) (*Set, error) {
	source := new(fileSource)
	s := &Set{source: source}
	for i, path := range paths {
		if slices.Contains(paths[:i], path) {
			return nil, errors.Join(badinput.Errorf("%s is given twice", path), s.Close())
		}
		if err := source.add(ctx, s, path); err != nil {
			return nil, errors.Join(badinput.Wrap(err), s.Close())
		}
	}
	seen := map[int]bool{0: true}
	for _, chain := range source.chains {
		seen[chain.id] = true
	}
	for i, chain := range source.chains {
		if len(seen) <= len(source.chains) { // some are unnumbered, or numbered alike
			chain.id = i + 1
		}
		s.Chains = append(s.Chains, Chain{ID: chain.id, Len: len(chain.rows), place: i})
	}
	s.cutToShortest()
	return s, nil
}

func (s *Set) cutToShortest() {
	shortest := slices.MinFunc(s.Chains, func(a, b Chain) int { return cmp.Compare(a.Len, b.Len) }).Len
	if shortest*len(s.Chains) < s.Len() {
		s.Notes = append(s.Notes, fmt.Sprintf("The chains differ in length; only the first %d draws of each are used.", shortest))
	}
	for i := range s.Chains {
		s.Chains[i].Len = shortest
	}
}

func (source *fileSource) Close() (err error) {
	for _, f := range source.files {
		if f.closer != nil {
			err = errors.Join(err, f.closer.Close())
		}
	}
	return err
}

func (source *fileSource) add(ctx context.Context, s *Set, path string) error {
	f, err := openFile(ctx, path)
	if err != nil {
		return err
	}
	source.files = append(source.files, f)
	columns := f.chooseColumns()
	switch {
	case f.rows <= f.skip || len(columns) == 0:
		return fmt.Errorf("%s holds no draws", path)
	case s.Columns != nil && !slices.Equal(columns, s.Columns):
		return fmt.Errorf("%s has other columns than %s; give files of one model only, or the run folder", path, source.files[0].path)
	}
	s.Columns, s.MaxDepth, s.Approximation = columns, f.cmdStan.maxDepth, f.approximation()
	if len(f.texts) > 0 {
		s.Notes = append(s.Notes, fmt.Sprintf("%s: the columns %q hold one text throughout, and are left out.", path, f.texts))
	}
	chains, err := f.splitChains()
	source.chains = append(source.chains, chains...)
	return err
}

func openFile(ctx context.Context, path string) (*file, error) {
	if strings.EqualFold(filepath.Ext(path), ".parquet") && !store.IsPipe(path) {
		p, err := tablefile.OpenParquet(ctx, path)
		if err != nil {
			return nil, err
		}
		if p.IsAllNumbers() {
			return parquetFile(path, p), nil
		}
		if err := p.Close(); err != nil {
			return nil, err
		}
	}
	t, err := tablefile.Load(ctx, path)
	if err != nil {
		return nil, err
	}
	return tableFile(t)
}

// parquetFile reads a column when it is asked for, so the draws need not fit in memory.
func parquetFile(path string, p *table.File) *file {
	column := func(name string) ([]float64, error) {
		values, null, err := table.ReadNullable[float64](p, name)
		for i := range null {
			if null[i] {
				values[i] = math.NaN()
			}
		}
		return values, err
	}
	return &file{path: path, names: p.Names(), rows: p.Len(), column: column, closer: p, described: p.Meta(approximationKey)}
}

// tableFile takes a column of lists for a vector.
func tableFile(t *table.Table) (*file, error) {
	f := &file{path: t.Name(), rows: t.Len(), cmdStan: readCmdStanSettings(t.Preamble())}
	byName := map[string]*table.Cells{}
	for _, c := range t.Columns() {
		// Text that varies is refused when it is read, since it may tell chains, models or variables apart.
		if !c.IsList() && c.IsText() && len(slices.Compact(c.Strings())) == 1 {
			f.texts = append(f.texts, c.Name())
			continue
		}
		elements, err := c.Spread()
		if err != nil {
			return nil, err
		}
		for _, element := range elements {
			f.names, byName[element.Name()] = append(f.names, element.Name()), element
		}
	}
	f.skip = f.cmdStan.warmupRows
	if f.cmdStan.method == sampling.Optimize {
		f.skip = max(f.rows-1, 0) // the steps of the climb
	}
	f.column = func(name string) ([]float64, error) { return byName[name].Floats() }
	return f, nil
}

// The names that index columns go by, in any letter case.
var (
	chainNames     = []string{".chain", "chain__", "chain"}
	iterationNames = []string{".iteration", "iter__", "iteration", "iter", ".draw", "draw__", "draw"}
)

// indexColumn returns the file's spelling of the first of the candidates that it has, or "".
func (f *file) indexColumn(candidates []string) string {
	for _, candidate := range candidates {
		if i := slices.IndexFunc(f.names, func(name string) bool { return strings.EqualFold(name, candidate) }); i >= 0 {
			return f.names[i]
		}
	}
	return ""
}

func (f *file) chooseColumns() (columns []Column) {
	// Beside ".chain" or CmdStan's own columns, a plain "draw" or "iter" is one of the model's variables.
	plainIndexes := strings.EqualFold(f.indexColumn(chainNames), "chain") || f.indexColumn([]string{".chain", LogProb}) == ""
	for _, name := range f.names {
		lower := strings.ToLower(name)
		marked := strings.HasPrefix(name, ".") || strings.HasSuffix(name, "__")
		if (marked || plainIndexes) && (slices.Contains(chainNames, lower) || slices.Contains(iterationNames, lower)) {
			continue
		}
		column := Column{Name: bracketed(name), Role: Parameter}
		if strings.HasSuffix(name, "__") {
			column = Column{Name: lower, Role: Sampler}
		}
		f.kept, columns = append(f.kept, name), append(columns, column)
	}
	return columns
}

// index returns the values of an index column, or nil if the file has none.
func (f *file) index(candidates []string) ([]float64, error) {
	name := f.indexColumn(candidates)
	if name == "" || slices.Contains(f.kept, name) {
		return nil, nil
	}
	values, err := f.column(name)
	if i := slices.IndexFunc(values, func(v float64) bool { return v != math.Trunc(v) }); err == nil && i >= 0 {
		return nil, fmt.Errorf("%s: column %q must hold whole numbers, but has %v in row %d", f.path, name, values[i], i+1)
	}
	return values, err
}

func (f *file) splitChains() ([]fileChain, error) {
	ids, err := f.index(chainNames)
	if err != nil {
		return nil, err
	}
	iterations, err := f.index(iterationNames)
	if err != nil {
		return nil, err
	}
	rows := map[int][]int{}
	for row := f.skip; row < f.rows; row++ {
		id := f.cmdStan.id
		if ids != nil {
			id = int(ids[row])
		}
		rows[id] = append(rows[id], row)
	}
	var chains []fileChain
	for _, id := range slices.Sorted(maps.Keys(rows)) {
		if iterations != nil {
			slices.SortStableFunc(rows[id], func(a, b int) int { return cmp.Compare(iterations[a], iterations[b]) })
			same := func(a, b int) bool { return iterations[a] == iterations[b] }
			if len(slices.CompactFunc(slices.Clone(rows[id]), same)) < len(rows[id]) {
				return nil, fmt.Errorf("%s repeats an iteration within a chain; it needs a row for each draw, and a column named chain", f.path)
			}
		}
		chains = append(chains, fileChain{f, id, rows[id]})
	}
	return chains, nil
}

func (source *fileSource) read(_ context.Context, chains []Chain, first int, dst [][]float64) error {
	for j, out := range dst {
		var loaded *file
		var values []float64
		for _, chain := range chains {
			from := source.chains[chain.place]
			if from.file != loaded {
				var err error
				if values, err = from.file.column(from.file.kept[first+j]); err != nil {
					return badinput.Wrap(err)
				}
				loaded = from.file
			}
			for i, row := range from.rows[:chain.Len] {
				out[i] = values[row]
			}
			out = out[chain.Len:]
		}
	}
	return nil
}
