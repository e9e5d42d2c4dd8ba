package eval

import (
	"slices"
	"sync"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
)

// A trace cannot unroll a loop, a recursion, a size or an assigned index that depends on a parameter.
// When it meets one, it chooses the smallest part of the program around it that can stand by itself,
// and starts again. That part is then a region: one node for each time that it is reached, which runs
// the part's script at every evaluation. Everything around it is traced as usual.

// A part is a statement, the statements from a declaration to the end of its block, or a function.
type part struct {
	script
	pos  syntax.Pos
	body stmt // of a statement
	loop bool
	rest *part // of the declaration of a container

	analysed sync.Once
	uses     usage
	runners  sync.Pool // of *runner
}

// part compiles the first of the statements that are left in a block.
func (c *compiler) part(left []syntax.Stmt) *part {
	p := &part{script: script{compiler: c, stmts: left[:1]}, pos: left[0].Position(), body: c.bareStmt(left[0])}
	switch s := left[0].(type) {
	case *syntax.While, *syntax.For, *syntax.ForEach:
		p.loop = true
	case *syntax.Decl:
		if !s.Type.Type.IsScalar() {
			p.rest = &part{script: script{compiler: c, stmts: left}, pos: s.Pos}
		}
	}
	return p
}

func (p *part) usage() *usage {
	p.analysed.Do(func() { p.uses = p.compiler.usageOf(p.stmts...) })
	return &p.uses
}

// standsAlone reports whether the part can be a region. The size of a function's result must be known.
func (p *part) standsAlone() bool {
	if p.function != nil {
		return !p.usage().random && (p.function.Result.IsScalar() || p.function.Result.Base == types.Void)
	}
	_, declares := p.stmts[0].(*syntax.Decl)
	return !p.usage().random && !p.usage().leaves && (!declares || p.body == nil)
}

// regions are the choices of one trace, which last through its attempts.
type regions struct {
	chosen    map[*part]bool
	constants []library.Value // which never change, and so need no copy

	// These are of the latest attempt.
	costs map[*part]regionCost
	fixed map[*graph.Real]int // the length of each constant, by its first element
}

type regionCost struct{ nodes, values int }

// tracing is [machine.placing] for all that a trace runs.
func (m *machine) tracing(r *regions, body func()) {
	if !m.g.Recording() {
		m.placing(body)
		return
	}
	m.regions, r.costs = r, map[*part]regionCost{}
	if !m.g.Abandons(func() { m.placing(body) }) {
		return
	}
	if n := len(m.active); n > 0 && m.active[n-1].rest != nil { // it is a size of that declaration
		m.active[n-1] = m.active[n-1].rest
	}
	m.retryWith(m.active)
	m.g.Abandon()
}

// retryWith starts the trace again with the innermost of some parts that can be a region and is not one yet, if there is one.
func (m *machine) retryWith(parts []*part) {
	for _, p := range slices.Backward(parts) {
		if !m.regions.chosen[p] && p.standsAlone() {
			if m.regions.chosen == nil {
				m.regions.chosen = map[*part]bool{}
			}
			m.regions.chosen[p] = true
			m.g.Retry()
		}
	}
}

func (f *frame) tracePart(p *part) {
	if f.regions.chosen[p] && f.outline(p) {
		return
	}
	f.active = append(f.active, p)
	f.run(p.body)
	f.active = f.active[:len(f.active)-1]
}

// outline records the part as a region, and reports whether it did: there is no need if it reads only numbers.
func (f *frame) outline(p *part) bool {
	uses := p.usage()
	n := &regionNode{part: p, settings: f.settings, slots: len(f.values), budget: f.g.Limits().Budget}
	n.autodiff, n.propto, n.depth, n.site = f.autodiff, f.propto, f.depth, f.site
	inputs, copied := n.capture(f)
	if uses.readsTarget {
		f.needNoneGathered()
		f.enter(0)
		inputs = append(inputs, only(f.g.Target()))
	} else if inputs == nil {
		return false
	}
	if uses.speaks {
		f.needNoneGathered()
	}
	f.weigh(p, copied)

	var places []*graph.Real
	var slots []int
	n.eachOutput(f, func(slot int, place *graph.Real) { slots, places = append(slots, slot), append(places, place) })
	returns := p.function != nil && p.function.Result.IsScalar()
	count := len(places)
	for _, extra := range []bool{returns, uses.addsTarget} {
		if extra {
			count++
		}
	}
	outputs := f.g.Region(count, n.newKernel, f.g.Vec(inputs))
	for i, place := range places {
		destination{&syntax.Variable{Slot: slots[i]}, 0}.set(f, place, outputs.Elems()[i])
	}
	if p.function != nil {
		f.returned = true
	}
	if returns {
		f.result = library.Scalar(outputs.At(len(places)))
	}
	if uses.addsTarget {
		f.enter(0)
		f.g.AddTarget(outputs.At(count - 1))
	}
	return true
}

// weigh makes a region of the loop around a part, if its nodes would mostly copy values in and out.
func (f *frame) weigh(p *part, copied int) {
	const (
		mostShortNodes = 64
		fewValues      = 32
		mostValues     = 1 << 16
	)
	cost := f.regions.costs[p]
	cost = regionCost{cost.nodes + 1, cost.values + copied}
	f.regions.costs[p] = cost
	short := cost.nodes > mostShortNodes && !p.usage().repeats
	if !short && (cost.values <= mostValues || cost.values <= fewValues*cost.nodes || cost.nodes < 8) {
		return
	}
	for i, outer := range slices.Backward(f.active) {
		if outer.loop {
			f.retryWith(f.active[:i+1])
			return
		}
	}
}

// isConstant reports whether a container is a whole variable of the data or the transformed data.
func (r *regions) isConstant(v graph.Vec) bool {
	if r.fixed == nil {
		r.fixed = map[*graph.Real]int{}
		for _, c := range r.constants {
			if c.Len() > 0 {
				r.fixed[&c.Elems()[0]] = c.Len()
			}
		}
	}
	return v.Len() == 0 || r.fixed[&v.Elems()[0]] >= v.Len()
}
