// Package eval runs checked Stan programs over graph values. On numbers that
// is a plain interpreter; on a trace's inputs the same run records the model,
// and loops, indexing and calls leave nothing behind but their arithmetic.
//
// The syntax tree is compiled to closures once, and these are safe to run on
// any number of machines at a time. Where nothing is recorded, loops and functions
// run as scripts of the register machine, which fall back on the closures (script.go).
// What a trace cannot unroll becomes one node that runs such a script (region.go).
package eval

import (
	"errors"
	"io"
	"math/rand/v2"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/register"
	"github.com/bayesq/bayesq/internal/stan/syntax"
)

// settings are the choices that hold for a whole run of some blocks.
type settings struct {
	print    io.Writer
	rand     *rand.Rand
	jacobian bool
	// keepConstants makes "~" drop no terms. Stan's rule for dropping them takes
	// ints for constants, which integer parameters are not.
	keepConstants bool
	// watchTarget rejects at the first statement that makes the target infinite.
	watchTarget bool
	// pointwise is passed on to the library's densities.
	pointwise bool
	// gather lets a trace put off the densities in loops, until [machine.addGathered].
	gather bool
	// findEffects gives a trace an effectSearch.
	findEffects bool
	// plain keeps the register machine out of it, so that the run can serve as a reference.
	plain bool
	// valuesOnly tells a trace that nobody will ask for its gradient.
	valuesOnly bool
	// origins is nil unless a trace is for a profile.
	origins *origins
}

// A machine is the state of one run, on one graph.
type machine struct {
	settings
	g *graph.Graph
	// mask is 1 while the code runs, 0 after a jump, and a traced value in a
	// branch that depends on a parameter.
	mask graph.Real

	inputRange func(i int) graph.Interval // of a trace's inputs
	variates   *variates                  // nil unless random numbers are those of a trace

	fitted *frame // of a [Fit], once an expression has needed it

	gatherings []*gathering
	effects    *effectSearch // nil unless effects are looked for
	factors    *factorWatch  // nil unless a prior is taken apart

	statement *syntax.Pos
	calling   *callSite     // the library function that is running, if any
	latest    library.Value // the result of a library function, on its way to an expression
	calls     []*library.Call
	callDepth int // how many of calls are in use

	regions *regions // nil unless the graph is recording
	active  []*part  // the parts that a trace is inside, outermost first

	frames     []*frame // for the calls of scripts
	frameDepth int      // how many of frames are in use
	entries    uint8    // into functions
}

func newMachine(g *graph.Graph, s settings) *machine {
	return &machine{settings: s, g: g, mask: running, inputRange: func(int) graph.Interval { return graph.Everything }}
}

// A frame holds the variables of the program's blocks, or of one call.
type frame struct {
	*machine
	scalars []graph.Real
	values  []library.Value
	// declaredUnder is the mask at each variable's declaration.
	declaredUnder []graph.Real

	autodiff syntax.Autodiff
	propto   bool
	path     *callPath

	function *function
	caller   *frame
	site     *callSite
	depth    int
	entered  graph.Real // the mask at the call

	jumps
	result   library.Value
	returned bool

	// A script that is running has its scalars in cells, and what its loops run over in held.
	code  *code
	cells []register.Cell
	held  []library.Value
	spare []register.Cell // for an unrolled expression
}

func (m *machine) newFrame(slots int) *frame {
	scalars := make([]graph.Real, 2*slots)
	return &frame{
		machine: m, scalars: scalars[:slots], declaredUnder: scalars[slots:], values: make([]library.Value, slots),
		autodiff: syntax.FromParameters, propto: !m.keepConstants,
	}
}

// A callPath has the sites of one function as reached through one chain of
// calls, so that two uses of a function do not look like a recurrence.
type callPath struct {
	sites   []*pathSite
	callees map[int]*callPath
}

type pathSite struct {
	graph.Site
	gathering *gathering
}

// enter attributes the graph operations that follow to a site of this function.
func (f *frame) enter(site int) {
	if !f.g.Recording() {
		return
	}
	if f.path == nil {
		f.path = new(callPath)
	}
	for len(f.path.sites) <= site {
		f.path.sites = append(f.path.sites, new(pathSite))
	}
	f.g.Enter(&f.path.sites[site].Site)
}

// pathTo returns the path of a function called at site.
func (f *frame) pathTo(site int) *callPath {
	if !f.g.Recording() {
		return nil
	}
	f.enter(site)
	if f.path.callees == nil {
		f.path.callees = map[int]*callPath{}
	}
	if f.path.callees[site] == nil {
		f.path.callees[site] = new(callPath)
	}
	return f.path.callees[site]
}

// catch runs body, and returns its rejection with the place where it arose.
func (m *machine) catch(body func()) error {
	depth, frameDepth, active := m.callDepth, m.frameDepth, len(m.active)
	err := graph.Catch(body)
	if err == nil {
		return nil
	}
	calling := m.calling
	m.calling, m.callDepth, m.frameDepth, m.active = nil, depth, frameDepth, m.active[:active]
	var placed *syntax.Error
	switch {
	case errors.As(err, &placed) || errors.As(err, new(selfContained)) || errors.Is(err, graph.ErrCanceled):
		return err
	case calling != nil:
		placed = syntax.Errorf(calling.pos, "%s: %v", calling.name, err)
	case m.statement != nil:
		placed = syntax.Errorf(*m.statement, "%v", err)
	default:
		return err
	}
	return placedError{placed, err}
}

// A placedError has the words and the place of an error, and keeps what kind it is.
type placedError struct {
	placed *syntax.Error
	cause  error
}

func (e placedError) Error() string   { return e.placed.Error() }
func (e placedError) Unwrap() []error { return []error{e.placed, e.cause} }

// placing runs body, and gives any rejection its place before passing it on.
func (m *machine) placing(body func()) {
	if err := m.catch(body); err != nil {
		graph.Reject(err)
	}
}

func rejectAt(pos syntax.Pos, format string, args ...any) {
	graph.Reject(syntax.Errorf(pos, format, args...))
}

// failAt reports a mistake in the program, which ends the run and not just the evaluation.
func failAt(pos syntax.Pos, format string, args ...any) {
	graph.Reject(graph.Fatal(syntax.Errorf(pos, format, args...)))
}

// selfContained is an error that names its own place, such as one in a data file.
type selfContained struct{ error }

func (e selfContained) Unwrap() error { return e.error }

// rebind returns v as a value of the graph g. The elements are shared.
func rebind(g *graph.Graph, v library.Value) library.Value {
	v.Vec = g.Vec(v.Elems())
	if v.Fields != nil {
		fields := make([]library.Value, len(v.Fields))
		for i, field := range v.Fields {
			fields[i] = rebind(g, field)
		}
		v.Fields = fields
	}
	return v
}
