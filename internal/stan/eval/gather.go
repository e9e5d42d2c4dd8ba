package eval

import (
	"slices"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
)

// Tracing a density costs far more for each call than for each element, and every built-in density
// of scalars is vectorised. So such a statement in a loop only gathers its arguments, and the density
// is traced for many rounds at once. That delays its term and its rejections: see [Model.trace].

// mostGathered rounds are few enough for a density's intermediate values to stay in the cache.
const mostGathered = 1024

// A gathering holds rounds of one statement whose density has yet to be traced.
type gathering struct {
	frame     *frame
	statement *syntax.Pos
	density   *gatheredDensity
	args      [][]graph.Real // by argument, then by round
	origin    int            // for a profile
}

// A gatheredDensity is a call that has a site for each set of its arguments: its own, plus the set's bits.
// The set that is traced finds a gathering. The set that is passed once decides the operations, and so their site.
type gatheredDensity struct {
	callSite
	bases []types.Base // by argument
}

// gathered returns a statement that adds e to the target as plain does, but gathers its rounds if it can.
func (c *compiler) gathered(e syntax.Expr, plain stmt) stmt {
	call, isCall := e.(*syntax.Call)
	if !isCall || c.loops == 0 || call.Callee.User != nil || familyOf(call) == call.Callee.Name || slices.ContainsFunc(call.Args, isContainer) {
		return plain
	}
	density, args := &gatheredDensity{callSite: *c.callSite(call, call.Callee, call.Args...)}, []scalarExpr(nil)
	density.site = c.newSites(1 << len(call.Args))
	for _, arg := range call.Args {
		args, density.bases = append(args, c.scalar(arg)), append(density.bases, arg.Info().Type.Base)
	}
	return func(f *frame) {
		if !f.gather || f.mask != running || !f.g.Recording() {
			plain(f)
			return
		}
		var inline [graph.MaxArity]graph.Real
		values, traced := inline[:0], 0
		for i, arg := range args {
			values = append(values, arg(f))
			if !values[i].Known() {
				traced |= 1 << i
			}
		}
		// A density may treat data and parameters differently, so rounds that differ in that are kept apart.
		g := f.gatheringAt(density.site+traced, density)
		for i, value := range values {
			g.args[i] = append(g.args[i], value)
		}
		if len(g.args[0]) == mostGathered {
			g.addToTarget()
		}
	}
}

func (f *frame) gatheringAt(site int, density *gatheredDensity) *gathering {
	f.enter(site)
	place := &f.path.sites[site].gathering
	if *place == nil {
		// Of the frame, a call needs only this. Its variables may be large.
		caller := &frame{machine: f.machine, path: f.path, autodiff: f.autodiff, propto: f.propto}
		*place = &gathering{caller, f.statement, density, make([][]graph.Real, len(density.bases)), f.origins.current()}
		f.gatherings = append(f.gatherings, *place)
	}
	return *place
}

// addToTarget traces the density of the rounds so far. A parameter that is the same in all is passed once.
func (g *gathering) addToTarget() {
	if len(g.args[0]) == 0 {
		return
	}
	f, site := g.frame, g.density.callSite
	call := f.beginCall()
	for i, rounds := range g.args {
		arg := library.Value{Vec: f.g.Vec(rounds), Dims: []int{len(rounds)}, Base: g.density.bases[i]}
		if differs := func(r graph.Real) bool { return r != rounds[0] }; len(rounds) == 1 || i > 0 && !slices.ContainsFunc(rounds, differs) {
			arg.Vec, arg.Dims = arg.At(0), nil
			site.site += 1 << i
		}
		call.Args, g.args[i] = append(call.Args, arg), rounds[:0]
	}
	f.statement = g.statement
	f.origins.resume(g)
	f.g.AddTarget(site.invoke(f, call).Vec)
	f.origins.resume(nil)
}

// needNoneGathered gives up a trace that has put off a density. What comes next would
// notice: it reads the target, or has an effect that the density's rejection should prevent.
func (m *machine) needNoneGathered() {
	if m.gatherings != nil {
		m.active = nil // no region would help
		m.g.Abandon()
	}
}

// addGathered adds to the target all that is left.
func (m *machine) addGathered() {
	for _, g := range m.gatherings {
		g.addToTarget()
	}
}
