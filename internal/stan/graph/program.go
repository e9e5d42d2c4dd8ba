package graph

import "errors"

// ErrRejected reports that the fast path rejected a point. A run on a tape says why.
var ErrRejected = errors.New("the point is outside the model's support")

// errFatalCheck reports that the fast path failed a check of [Vec.Insist]. It runs checks in an order
// of its own, so only a run on a tape can tell whether an earlier one rejects the point.
var errFatalCheck = Fatal(ErrRejected)

// A Function is code over the inputs x. It returns its outputs, and may add to
// the target. It may be called many times, from several goroutines at once.
type Function func(g *Graph, x Vec) Vec

// Options tune a [Trace].
type Options struct {
	// Ints is how many of the inputs, at the end, are integers. They have no
	// derivative, and [Machine.SetInt] changes one cheaply.
	Ints int
	// Limits hold while tracing. Their Budget holds on a tape too.
	Limits
	// Slow skips the trace, so that the Function runs on a tape every time.
	Slow bool
	// Profiler, if set, has the program time its instructions.
	Profiler *Profiler
}

// A Program is a traced Function. It is safe for concurrent use.
type Program struct {
	function Function
	inputs   int
	ints     int
	budget   *Budget
	code     *code // nil if it runs on a tape
}

// Trace records f over the given number of inputs. It fails if f rejects
// whatever the inputs are, or with [ErrTooLarge].
func Trace(inputs int, f Function, options Options) (*Program, error) {
	p := &Program{function: f, inputs: inputs, ints: options.Ints, budget: options.Budget}
	if options.Slow {
		return p, nil
	}
	for {
		g := &Graph{limits: options.Limits, room: p.budget.traceRoom(), site: new(Site), profiler: options.Profiler}
		var outputs Vec
		err := run(func() {
			x := g.alloc(inputs)
			g.grow(g.newNode(opInput), x[:inputs-p.ints])
			g.grow(g.newNode(opInput), x[inputs-p.ints:])
			outputs = f(g, g.Vec(x))
		})
		switch {
		case errors.Is(err, errRetry):
			continue
		case errors.Is(err, errDynamic):
		case err != nil:
			return nil, err
		default:
			p.code = compile(g, outputs.elems)
		}
		return p, nil
	}
}

// Retry ends a trace, and makes [Trace] call its Function anew, which must then do something else.
func (g *Graph) Retry() { panic(abort{errRetry}) }

// Abandons runs body on a graph that is recording, and reports whether it gave up for want of a number.
// The caller must then call [Graph.Retry] or [Graph.Abandon].
func (g *Graph) Abandons(body func()) (abandoned bool) {
	defer func() {
		p := recover()
		ended, ok := p.(abort)
		abandoned = ok && errors.Is(ended.err, errDynamic)
		if p != nil && !abandoned {
			panic(p)
		}
	}()
	body()
	return false
}

// run calls f, and returns the rejection or abort that ended it.
func run(f func()) (err error) {
	defer func() {
		switch p := recover().(type) {
		case nil:
		case abort:
			err = p.err
		default:
			panic(p)
		}
	}()
	return Catch(f)
}

// Slow reports whether the Function runs anew for every evaluation.
func (p *Program) Slow() bool { return p.code == nil }

// Cost estimates the arithmetic operations in one gradient.
func (p *Program) Cost() int {
	const slowCost = 1 << 20
	if p.code == nil {
		return slowCost
	}
	return p.code.cost
}

// A Machine evaluates a Program. It belongs to one goroutine.
type Machine interface {
	// Forward evaluates the program at x, and returns the target.
	Forward(x []float64) (target float64, err error)
	// Outputs returns the outputs of the latest Forward, valid until the next.
	Outputs() []float64
	// Reverse stores in grad the gradient, at the latest Forward, of the target
	// plus the outputs weighted by outAdj, which may be nil. grad has an
	// element for each input but the integers. It may be called repeatedly.
	Reverse(grad, outAdj []float64)
	// SetInt changes integer i of the latest Forward. It returns the target up
	// to terms that do not depend on that integer.
	SetInt(i int, value float64) (target float64, err error)
	// SetThreads lets it use up to so many threads, where that pays. No result depends on their number.
	SetThreads(n int)
}

// NewMachine returns a Machine for p.
func (p *Program) NewMachine() Machine { return p.NewMachineUntil(nil) }

// NewMachineUntil returns a Machine whose loops and solvers end with [ErrCanceled] once cancel is closed.
func (p *Program) NewMachineUntil(cancel <-chan struct{}) Machine {
	if p.code == nil {
		return &slowMachine{program: p, cancel: cancel}
	}
	return newFastMachine(p, manner{cancel: cancel})
}

// NewUnchecked returns a Machine that has no effects and rejects nothing: its outputs are right unless
// they follow from something that failed. p must not be slow.
func (p *Program) NewUnchecked(cancel <-chan struct{}) Machine {
	return newFastMachine(p, manner{cancel: cancel, unchecked: true})
}

// A slowMachine runs the Function on a tape.
type slowMachine struct {
	program         *Program
	cancel          <-chan struct{}
	graph           Graph
	tape            Tape
	x, adj, outputs []float64
	results         []Real // the target, and then the outputs
	weights         []float64
}

func (m *slowMachine) Forward(x []float64) (float64, error) {
	m.x = append(m.x[:0], x...)
	g, reals := &m.graph, len(x)-m.program.ints
	err := run(func() {
		inputs := g.Restart(&m.tape, Limits{m.cancel, m.program.budget}, m.x[:reals])
		outputs := m.program.function(g, g.Concat(inputs, g.Consts(m.x[reals:])))
		m.results = append(append(m.results[:0], g.Target().elems[0]), outputs.elems...)
	})
	if err != nil {
		return 0, err
	}
	return m.tape.Value(m.results[0]), nil
}

func (m *slowMachine) Outputs() []float64 {
	m.outputs = m.outputs[:0]
	for _, r := range m.results[1:] {
		m.outputs = append(m.outputs, m.tape.Value(r))
	}
	return m.outputs
}

func (m *slowMachine) Reverse(grad, outAdj []float64) {
	m.weights = append(append(m.weights[:0], 1), outAdj...)
	m.adj = m.tape.Gradient(m.adj, m.results[:len(m.weights)], m.weights)
	copy(grad, m.adj)
}

func (m *slowMachine) SetInt(i int, value float64) (float64, error) {
	m.x[len(m.x)-m.program.ints+i] = value
	return m.Forward(m.x)
}

func (*slowMachine) SetThreads(int) {}
