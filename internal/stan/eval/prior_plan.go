package eval

import (
	"slices"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/split"
	"github.com/bayesq/bayesq/internal/stan/syntax"
)

// A PriorPlan says how to draw from a prior: piece by piece, each from its own density given those before
// it and within its bounds. It is safe for concurrent use.
//
// The prior as written is the density of those draws, times the mass of each piece, times the rest of its
// terms. So the mean of that product is its integral, and where the product is constant the draws are exact.
type PriorPlan struct {
	// Drawn reports, for each input, whether a piece sets it.
	Drawn []bool
	// Improper lists the coordinates that are unbounded, and that no term of the prior is about.
	Improper []int

	model   *Model
	factors map[syntax.Pos]bool
	claimed []bool // by call of a factor
	pieces  []*piece
	needs   *graph.Program // of the pieces, in their order, without the constants
}

// PlanPrior traces the prior. If it cannot be traced, nothing is drawn and nothing is known to be improper.
func (m *Model) PlanPrior(s *split.Split, limits graph.Limits) (*PriorPlan, error) {
	plan := &PriorPlan{Drawn: make([]bool, m.Inputs()), model: m.WithoutLikelihood(s).WithConstants(), factors: s.Factors}
	var err error
	plan.needs, err = plan.trace(limits, func(f *frame) graph.Vec {
		search := newFactorSearch(m, f)
		added, outcomes := f.g.Summands(), []graph.Real(nil)
		for _, call := range f.factors.calls {
			outcomes = append(outcomes, call.args[0].Elems()...)
			plan.claimed = append(plan.claimed, !call.masked && (call.result.Known() || added(call.result)) && search.claim(call))
		}
		search.sortOrdered()
		search.addFlat()
		for _, v := range m.blocks[syntax.Parameters].variables {
			if slices.Contains(s.Entangled, v.Slot) {
				v.eachLeaf(f, func(l leaf) { outcomes = append(outcomes, l.Elems()...) })
			}
		}
		for i, stated := range f.g.Reads(outcomes) {
			if !stated && search.pieces[i] == nil {
				plan.Improper = append(plan.Improper, i)
			}
		}
		plan.pieces = search.order(f.g)
		return f.g.Vec(plan.listNeeds())
	})
	return plan, err
}

func (p *PriorPlan) listNeeds() (needs []graph.Real) {
	for _, piece := range p.pieces {
		piece.firstOutput = len(needs)
		for _, r := range piece.needs {
			if !r.Known() {
				needs = append(needs, r)
			}
		}
		for _, i := range piece.inputs {
			p.Drawn[i] = true
		}
	}
	return needs
}

// trace records the prior without the Jacobians of the declarations and the factors that are claimed, and then outputs.
func (p *PriorPlan) trace(limits graph.Limits, outputs func(f *frame) graph.Vec) (*graph.Program, error) {
	m, s := p.model, p.model.settings
	s.jacobian = false
	program, _, err := m.trace(m.Inputs(), s, graph.Options{Ints: len(m.Ints), Limits: limits}, func(f *frame) graph.Vec {
		f.jacobian, f.factors = true, &factorWatch{places: p.factors, omit: p.claimed}
		m.logDensity(f)
		return outputs(f)
	})
	return program, err
}

// TraceRest returns the program whose target is the terms of the prior that no piece draws from.
func (p *PriorPlan) TraceRest(limits graph.Limits) (*graph.Program, error) {
	return p.trace(limits, func(f *frame) graph.Vec { return f.g.Zeros(0) })
}

// Cost estimates the arithmetic operations in one draw.
func (p *PriorPlan) Cost() int {
	const perInput = 300
	if len(p.pieces) == 0 {
		return 0
	}
	return perInput*len(p.Drawn) + (p.pieces[len(p.pieces)-1].depth-1)*p.needs.Cost()/2
}
