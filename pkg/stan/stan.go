// Package stan turns a Stan program and its data into a density that package
// mcmc can sample, with no C++ compiler.
//
// [Compile] checks the text, [Program.Load] adds the data, and
// [Model.NewInstance] gives each chain a density of its own.
package stan

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"sync"

	"github.com/bayesq/bayesq/internal/files/textio"
	"github.com/bayesq/bayesq/internal/stan/check"
	"github.com/bayesq/bayesq/internal/stan/data"
	"github.com/bayesq/bayesq/internal/stan/eval"
	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library/standard"
	"github.com/bayesq/bayesq/internal/stan/split"
	"github.com/bayesq/bayesq/internal/stan/syntax"
)

// A Program is a Stan program that has passed the type checker.
type Program struct {
	tree  *syntax.Program
	split func() *split.Split
}

// CompileOptions are the options of [Compile].
type CompileOptions struct {
	// Include returns a file that the program includes. The path is relative to
	// the folder of the program. If Include is nil, #include is refused.
	Include func(path string) ([]byte, error)
	// IncludedName, if set, returns what errors call an included file, which may have been found in another folder.
	IncludedName func(path string) string
}

// Compile parses and checks a program. Errors give the name, line and column.
func Compile(name string, source []byte, options CompileOptions) (*Program, error) {
	var include syntax.Includer
	if options.Include != nil {
		include = func(path string) (string, string, error) {
			content, err := options.Include(path)
			if options.IncludedName != nil {
				return options.IncludedName(path), textio.DecodeString(content), err
			}
			return filepath.Join(filepath.Dir(name), path), textio.DecodeString(content), err
		}
	}
	tree, err := syntax.Parse(name, textio.DecodeString(source), include)
	if err == nil {
		err = check.Program(tree, standard.Table())
	}
	if err != nil {
		return nil, err
	}
	if len(tree.Funcs) == 0 && len(slices.Concat(tree.Blocks[:]...)) == 0 {
		// Stan's compiler accepts it too.
		tree.Warnings = append(tree.Warnings, syntax.Errorf(syntax.Pos{}, "%s: the program is empty", name))
	}
	return &Program{tree, sync.OnceValue(func() *split.Split { return split.New(tree) })}, nil
}

// Warnings returns what the author should know of the program's text.
func (p *Program) Warnings() []string {
	warnings := make([]string, len(p.tree.Warnings))
	for i, w := range p.tree.Warnings {
		warnings[i] = w.Error()
	}
	return warnings
}

// LoadOptions are the options of [Program.Load].
type LoadOptions struct {
	// DataName is what errors call the data.
	DataName string
	// Seed seeds the _rng functions of the transformed data.
	Seed uint64
	// Memory is about how many bytes the model's variables may take, over all its Instances; 0 sets no limit.
	// Tracing may take as much again: at most, and by default, 8 GiB.
	Memory int64
	// Print receives the program's print statements, from every Instance; nil drops them.
	Print io.Writer
	// NoJacobian leaves out the adjustments for constraints, as for a posterior mode.
	NoJacobian bool
	// PriorOnly leaves out the likelihood: the terms about data. A flat prior without bounds is then refused.
	PriorOnly bool
	// LeftOut takes some observations out of the density, as for cross-validation.
	LeftOut LeftOut
	// TransformedData, if set, is from [Model.TransformedData] for the same program, data and seed. That block is then not run.
	TransformedData []byte
	// Cancel, once closed, stops Load with context.Canceled.
	Cancel <-chan struct{}
}

// LeftOut names observations of a data variable that has plain statements, such as "y ~ normal(mu, sigma)". Those
// statements pass over them, and all else in the program still sees their values.
type LeftOut struct {
	Variable string `json:"variable"`
	// Elements has the first element of each, counted from 0 with the first index running fastest.
	Elements []int `json:"elements"`
}

// A Model is a Program with its data. It is safe for concurrent use.
type Model struct {
	program *Program
	// whole is the program with its data, and model what the density is of: the same, or a variant.
	whole, model *eval.Model
	density      *graph.Program
	hierarchy    *hierarchy // nil if there are no effects
	warnings     []string

	hasJacobian bool

	outputs lazy[eval.OutputPlan]
	prior   lazy[eval.PriorPlan]
	// These serve the search for modes.
	componentCount int
	components     lazy[[]*Model]
	impatient      lazy[Model]
	labels         lazy[labelling]
}

// Load reads data in CmdStan's JSON, runs the transformed data, and traces the log density.
func (p *Program) Load(dataJSON []byte, options LoadOptions) (*Model, error) {
	set, err := data.ParseJSON(options.DataName, dataJSON)
	if err != nil {
		return nil, err
	}
	model, err := eval.NewModel(p.tree, standard.Table(), set, eval.Options{
		Rand: eval.TransformedDataRand(options.Seed), Print: options.Print, Jacobian: !options.NoJacobian,
		Cancel: options.Cancel, Memory: options.Memory, TransformedData: options.TransformedData,
	})
	if err != nil {
		return nil, err
	}
	m := Model{
		program: p, whole: model, hasJacobian: !options.NoJacobian,
		outputs: newLazy[eval.OutputPlan](), prior: newLazy[eval.PriorPlan](),
	}
	if options.PriorOnly {
		if err := m.requireProper(options.Cancel); err != nil {
			return nil, err
		}
		model = model.WithoutLikelihood(p.split())
	} else if len(options.LeftOut.Elements) > 0 {
		if model, err = model.WithoutObservations(p.tree, options.LeftOut.Variable, options.LeftOut.Elements); err != nil {
			return nil, err
		}
	}
	return m.withDensity(model, options.Cancel)
}

// withDensity returns a copy of m whose density is that of a variant of its program.
func (m Model) withDensity(model *eval.Model, cancel <-chan struct{}) (*Model, error) {
	density, structure, stoppedAt, err := model.TraceDensity(graph.Options{Limits: graph.Limits{Cancel: cancel}})
	if errors.Is(err, graph.ErrTooLarge) {
		err = graph.Fatal(syntax.Errorf(stoppedAt, "%v", err))
	}
	if err != nil {
		return nil, err
	}
	m.model, m.density, m.hierarchy, m.warnings = model, density, newHierarchy(structure.Hierarchy), nil
	m.componentCount = structure.Components
	m.components, m.impatient, m.labels = newLazy[[]*Model](), newLazy[Model](), newLazy[labelling]()
	if density.Slow() {
		m.warnings = append(m.warnings, fmt.Sprintf(
			"%s: a size within this bound depends on a parameter, so the model is not vectorised; "+
				"compute the bound in a function that returns a real", stoppedAt))
	}
	return &m, nil
}

func (m *Model) outputPlan(cancel <-chan struct{}) (*eval.OutputPlan, error) {
	return m.outputs.get(cancel, func() (*eval.OutputPlan, error) {
		return m.whole.PlanOutputs(graph.Options{Limits: graph.Limits{Cancel: cancel}})
	})
}

// Warnings returns what the user should know of how the model will run.
func (m *Model) Warnings() []string { return m.warnings }

// TransformedData returns the values of that block, for [LoadOptions] in another
// process, or nil if it would sooner compute them than receive them.
func (m *Model) TransformedData() ([]byte, error) {
	if !m.whole.WorthSending() {
		return nil, nil
	}
	return m.whole.TransformedData()
}

// Dim returns the number of unconstrained real parameters.
func (m *Model) Dim() int { return m.model.Dim }

// NumInts returns the number of integer parameters.
func (m *Model) NumInts() int { return len(m.model.Ints) }

// A Block is a part of a program whose variables are written with each draw.
type Block int

// The blocks that have columns.
const (
	Parameters Block = iota
	TransformedParameters
	GeneratedQuantities
)

// A Column is one number in a draw.
type Column struct {
	Name     string // such as Sigma[2,1]
	Variable string // such as Sigma
	Int      bool
	Block    Block
}

// Columns returns the columns of a draw: in the order of declaration, and with
// the first index running fastest.
func (m *Model) Columns() []Column {
	blocks := map[syntax.BlockKind]Block{
		syntax.Parameters: Parameters, syntax.TransformedParameters: TransformedParameters, syntax.GeneratedQuantities: GeneratedQuantities,
	}
	columns := make([]Column, len(m.model.Columns))
	for i, c := range m.model.Columns {
		columns[i] = Column{c.Name, c.Variable, c.Int, blocks[c.Block]}
	}
	return columns
}

// Unconstrain reads parameters in the form of CmdStan's inits from a file of the
// given name. It overwrites their entries in q and z, leaves the others, and
// reports whether all parameters were given.
func (m *Model) Unconstrain(name string, initJSON []byte, q []float64, z []int) (complete bool, err error) {
	return m.unconstrain(name, initJSON, q, z, nil)
}

func (m *Model) unconstrain(name string, initJSON []byte, q []float64, z []int, cancel <-chan struct{}) (complete bool, err error) {
	set, err := data.ParseJSON(name, initJSON)
	if err != nil {
		return false, err
	}
	x := joinInput(nil, q, z)
	if complete, err = m.model.Unconstrain(set, x, cancel); err != nil {
		if errors.As(err, new(*syntax.Error)) { // it points at the declaration, and not at the file
			err = fmt.Errorf("%s: %w", name, err)
		}
		return false, err
	}
	splitInput(q, z, x)
	return complete, nil
}

// splitInput stores a model's input in q and z.
func splitInput(q []float64, z []int, x []float64) {
	for i, value := range x[copy(q, x):] {
		z[i] = int(value)
	}
}

// joinInput appends a model's input to x.
func joinInput(x, q []float64, z []int) []float64 {
	x = append(x, q...)
	for _, value := range z {
		x = append(x, float64(value))
	}
	return x
}
