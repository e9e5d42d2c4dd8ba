package eval

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/bayesq/bayesq/internal/stan/data"
	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/library/constraint"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
)

// A Model is a program with its data. It is safe for concurrent use.
//
// Its input is the unconstrained parameters, followed by the integer ones.
type Model struct {
	// Dim is the number of unconstrained parameters.
	Dim int
	// Ints are the ranges of the integer parameters.
	Ints []IntRange
	// Columns are the outputs, in their order.
	Columns []Column

	compiler     *compiler
	blocks       [syntax.GeneratedQuantities + 1]block
	constants    *frame        // the data and the transformed data
	transforming time.Duration // how long the latter took
	settings     settings
	budget       *graph.Budget
	// owners names the parameter that each unconstrained one belongs to.
	owners []owner
	// component is 1 more than that of [Model.WithComponent], or 0.
	component int
}

// An IntRange is the values of an integer parameter, both ends included.
type IntRange struct{ Lo, Hi int }

// A Column is one element of a parameter, a transformed parameter or a generated quantity.
type Column struct {
	Name, Variable string
	Int            bool
	Block          syntax.BlockKind
}

type block struct {
	steps     []stmt // its statements
	variables []*variable
}

type owner struct {
	leaf
	end int // of its unconstrained parameters
}

// Options are what a Model takes besides its data.
type Options struct {
	// Rand serves the transformed data.
	Rand *rand.Rand
	// Print receives print statements, from several goroutines; nil drops them.
	Print io.Writer
	// Jacobian includes the adjustments for changes of variables in the density.
	Jacobian bool
	// Cancel stops the transformed data when it is closed.
	Cancel <-chan struct{}
	// Memory is how many bytes the model's values may take, and each of its traces; 0 sets no limit.
	Memory int64
	// Earlier, if set, gives the variables that the data lack.
	Earlier *data.Set
	// TransformedData, if set, is from [Model.TransformedData], and is taken in place of running that block.
	TransformedData []byte
	// Plain keeps the register machine out of the transformed data and of the outputs that are not traced.
	Plain bool
	// Fit, if set, gives the summaries of the data.
	Fit *Fit
}

// NewModel reads a checked program's data, runs its transformed data, and lays out its parameters.
func NewModel(program *syntax.Program, table *library.Table, set *data.Set, options Options) (*Model, error) {
	m := &Model{
		compiler: &compiler{table: table, functions: map[*syntax.Func]*function{}, fit: options.Fit},
		settings: settings{print: options.Print, jacobian: options.Jacobian, plain: options.Plain},
		budget:   graph.NewBudget(options.Memory),
	}
	for kind := range m.blocks {
		b := &m.blocks[kind]
		for i := 0; i < len(program.Blocks[kind]); {
			end := i + 1
			if syntax.BlockKind(kind) == syntax.Model {
				end = len(program.Blocks[kind]) // its variables are local, so a region may hold any of them
			}
			b.steps, i = append(b.steps, m.compiler.stmts(program.Blocks[kind][i:end])), end
		}
		for _, d := range program.Decls(syntax.BlockKind(kind)) {
			b.variables = append(b.variables, &variable{Decl: d, t: m.compiler.sizedType(d.Type)})
		}
	}
	m.noteWrites(program.Blocks[syntax.GeneratedQuantities])
	f := newMachine(m.newGraph(options.Cancel), settings{print: options.Print, rand: options.Rand, plain: options.Plain}).newFrame(program.Slots)
	m.constants = f
	err := f.catch(func() {
		for _, v := range m.blocks[syntax.Data].variables {
			if options.Earlier != nil && !set.Has(v.Name) {
				m.inherit(f, v, options.Earlier, Statements(program, v.Name) != nil)
				continue
			}
			m.read(f, v, set)
			if err := f.catch(func() { v.validate(f) }); err != nil {
				graph.Reject(fmt.Errorf("%s: %w", set.Name(), err))
			}
		}
		m.transformData(f, options.TransformedData)
		m.layOut(m.newFrame(f.g, m.settings))
	})
	m.settings.keepConstants = len(m.Ints) > 0
	return m, err
}

// read sets a variable from a file.
func (m *Model) read(f *frame, v *variable, set *data.Set) {
	f.statement = &v.Pos
	c := &compiler{table: m.compiler.table, functions: m.compiler.functions}
	value, err := set.Read(v.Decl, func(size syntax.Expr) int { return int(c.scalar(size)(f).Float()) })
	if err != nil {
		graph.Reject(selfContained{err})
	}
	v.set(f, fromData(f.g, value))
}

func fromData(g *graph.Graph, v data.Value) library.Value {
	value := library.Value{Vec: g.Consts(v.Elems), Dims: v.Dims, Base: v.Base}
	for _, field := range v.Fields {
		value.Fields = append(value.Fields, fromData(g, field))
	}
	return value
}

func (b *block) body(f *frame) {
	for _, step := range b.steps {
		step(f)
	}
}

// run runs a block, and checks the constraints of its variables.
func (b *block) run(f *frame) {
	b.body(f)
	for _, v := range b.variables {
		v.validate(f)
	}
}

// newGraph returns a graph that computes with numbers, within the model's memory, until cancel is closed.
func (m *Model) newGraph(cancel <-chan struct{}) *graph.Graph {
	return graph.New(graph.Limits{Cancel: cancel, Budget: m.budget})
}

// newFrame returns a frame on g that has the data and the transformed data.
func (m *Model) newFrame(g *graph.Graph, s settings) *frame {
	f := newMachine(g, s).newFrame(len(m.constants.values))
	copy(f.scalars, m.constants.scalars)
	for slot, v := range m.constants.values {
		if v.Base != types.Void {
			f.values[slot] = rebind(g, v)
		}
	}
	return f
}

func (m *Model) layOut(f *frame) {
	f.placing(func() {
		for _, kind := range syntax.OutputBlocks {
			for _, v := range m.blocks[kind].variables {
				v.create(f, func(l leaf) {
					const numbersPerColumn = 16 // as much memory as a Column and its name take
					f.g.Afford(numbersPerColumn * float64(len(m.Columns)+l.Len()))
					l.eachColumn(func(position int) {
						m.Columns = append(m.Columns, Column{l.name + l.Subscript(position), v.Name, l.Base == types.Int, kind})
					})
					if kind == syntax.Parameters {
						m.addParameter(f, l)
					}
				})
				v.shape = shapeOf(v.value(f))
			}
		}
	})
}

func (m *Model) addParameter(f *frame, l leaf) {
	if l.Base != types.Int {
		m.Dim += constraint.Constraint{Kind: l.t.Constraint}.FreeSize(l.Value)
		m.owners = append(m.owners, owner{l, m.Dim})
		return
	}
	c := l.constraint(f)
	lower, upper := c.Lower.Broadcast(l.Len()).Floats(), c.Upper.Broadcast(l.Len()).Floats()
	for i := range l.Len() {
		switch lo, hi := lower[i], upper[i]; {
		case lo == unassigned(types.Int).Float() || hi == unassigned(types.Int).Float():
			rejectAt(l.t.Pos, "the bounds of the integer parameter %s must be data", l.name)
		case lo > hi:
			rejectAt(l.t.Pos, "%s%s can take no value: its bounds are %.0f and %.0f", l.name, l.Subscript(i), lo, hi)
		default:
			m.Ints = append(m.Ints, IntRange{int(lo), int(hi)})
		}
	}
}

// constrain sets the parameters from the input x.
func (m *Model) constrain(f *frame, x graph.Vec) {
	free, ints := 0, m.Dim
	for _, v := range m.blocks[syntax.Parameters].variables {
		v.create(f, func(l leaf) {
			if l.Base == types.Int {
				ints += copy(l.Elems(), x.Elems()[ints:])
				return
			}
			c := l.constraint(f)
			size := c.FreeSize(l.Value)
			elems, logJacobian := c.Constrain(l.Value, x.Slice(free, free+size))
			copy(l.Elems(), elems.Elems())
			if f.effects != nil {
				f.effects.noteParameter(l, c, free)
			}
			free += size
			if f.jacobian {
				f.g.AddTarget(logJacobian)
			}
		})
	}
}

// Unconstrain overwrites the entries of the input x that belong to the
// parameters in set, and reports whether that is all of them.
func (m *Model) Unconstrain(set *data.Set, x []float64, cancel <-chan struct{}) (complete bool, err error) {
	f := m.newFrame(m.newGraph(cancel), m.settings)
	complete = true
	err = f.catch(func() {
		free, ints := 0, m.Dim
		for _, v := range m.blocks[syntax.Parameters].variables {
			given := set.Has(v.Name)
			v.create(f, func(l leaf) { complete = complete && (given || l.Len() == 0) })
			if given {
				m.read(f, v, set)
			}
			v.eachLeaf(f, func(l leaf) {
				if l.Base == types.Int {
					ints += l.exchangeInts(f, x[ints:], given)
				} else {
					free += l.exchangeFree(f, x[free:], given)
				}
			})
		}
	})
	return complete, err
}

// exchangeFree stores a given leaf in x, and else takes its value from x, as
// the bounds of later parameters may need it. It returns the entries used.
func (l leaf) exchangeFree(f *frame, x []float64, given bool) int {
	c := l.constraint(f)
	size := c.FreeSize(l.Value)
	if given {
		copy(x, c.Unconstrain(l.name, l.Value))
		return size
	}
	free := slices.Clone(x[:size])
	for i := range free {
		if !isFinite(free[i]) {
			free[i] = 1 // the caller has yet to choose
		}
	}
	elems, _ := c.Constrain(l.Value, f.g.Consts(free))
	copy(l.Elems(), elems.Elems())
	return size
}

// exchangeInts is exchangeFree for integer parameters.
func (l leaf) exchangeInts(f *frame, x []float64, given bool) int {
	if given {
		l.constraint(f).Validate(l.name, l.Value)
		return copy(x, l.Floats())
	}
	return copy(l.Elems(), f.g.Consts(x[:l.Len()]).Elems())
}
