package eval

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
)

// A factorWatch sees the calls of the densities that are terms of a prior, as it is traced.
type factorWatch struct {
	places map[syntax.Pos]bool
	calls  []factorCall
	// omit, if set, says by their order which calls are to give 0.
	omit []bool
}

type factorCall struct {
	family string
	args   []library.Value
	result graph.Real
	masked bool
}

// see notes a call, and returns what it is to give.
func (w *factorWatch) see(f *frame, site *callSite, call *library.Call, result library.Value) library.Value {
	family, suffix, _ := strings.Cut(site.name, "_lp")
	if suffix == "" || !w.places[site.pos] {
		return result
	}
	args := slices.Clone(call.Args)
	for i, arg := range args {
		args[i].Vec = f.g.Concat(arg.Vec) // the program may overwrite its variables
	}
	w.calls = append(w.calls, factorCall{family, args, only(result.Vec), f.mask != running})
	if len(w.calls) <= len(w.omit) && w.omit[len(w.calls)-1] {
		return library.Scalar(f.g.Const(0))
	}
	return result
}

// A piece is some inputs that are drawn at once, given those of lesser depth.
type piece struct {
	inputs []int
	// needs are the bounds of each element that has any, as in [position.bounds], and then the arguments.
	needs []graph.Real
	// draw sets the inputs, and returns the log of the mass that the piece's density has within its bounds.
	draw   func(s *PriorSampler, p *piece) float64
	family *distribution // nil for a flat density
	// args are the shapes of the arguments, and item is that of a constrained vector or matrix.
	args []library.Value
	item library.Value
	kind syntax.Constraint

	depth, firstOutput int
}

// A distribution is the functions of a distribution, for one outcome.
type distribution struct {
	name                          string
	density, random, below, above library.Impl // nil if there is none
}

// A factorSearch cuts the parameters of a traced prior into pieces. Like an [effectSearch], it goes by values.
type factorSearch struct {
	table      *library.Table
	parameters []*declared
	elements   map[graph.Real]position
	families   map[string]*distribution
	pieces     []*piece // by input
}

// A position is that of an element in a parameter.
type position struct {
	*declared
	i int
}

func newFactorSearch(m *Model, f *frame) *factorSearch {
	s := &factorSearch{table: m.compiler.table, elements: map[graph.Real]position{}, families: map[string]*distribution{}, pieces: make([]*piece, m.Inputs())}
	free, ints := 0, m.Dim
	for _, v := range m.blocks[syntax.Parameters].variables {
		v.eachLeaf(f, func(l leaf) {
			next := &free
			if l.Base == types.Int {
				next = &ints
			}
			p := &declared{l, l.constraint(f), *next}
			s.parameters, *next = append(s.parameters, p), *next+p.FreeSize(l.Value)
			for i, r := range l.Elems() {
				if !r.Known() {
					s.elements[r] = position{p, i}
				}
			}
		})
	}
	return s
}

func (p *declared) isOrdered() bool {
	return p.Kind == syntax.Ordered || p.Kind == syntax.PositiveOrdered
}

// isElementwise reports whether each element has an input of its own.
func (p *declared) isElementwise() bool { return p.Kind == syntax.Unconstrained || p.isOrdered() }

// The needs of an element.
const (
	lowerNeed = iota
	upperNeed
	offsetNeed
	multiplierNeed
	boundNeeds
)

// bounds returns the lower and upper bound, the offset and the multiplier of an element.
func (at position) bounds() []graph.Real {
	pick := func(v graph.Vec, absent float64) graph.Real {
		if v.Len() == 0 {
			return graph.Number(absent)
		}
		return v.Elems()[min(at.i, v.Len()-1)]
	}
	bounds := []graph.Real{pick(at.Lower, math.Inf(-1)), pick(at.Upper, math.Inf(1)), pick(at.Offset, 0), pick(at.Multiplier, 1)}
	if at.isOrdered() && at.i%at.Rows() > 0 {
		bounds[lowerNeed] = at.Elems()[at.i-1]
	} else if at.Kind == syntax.PositiveOrdered {
		bounds[lowerNeed] = graph.Number(0)
	}
	return bounds
}

// sides counts the bounds that are not infinite.
func sides(bounds []graph.Real) (count int) {
	for _, r := range bounds[:offsetNeed] {
		if !r.Known() || isFinite(r.Float()) {
			count++
		}
	}
	return count
}

// itemAt returns a piece for the vector or matrix of a constrained type that holds an element.
func (at position) itemAt() (p *piece, elems []graph.Real) {
	p = &piece{kind: at.Kind, item: library.Value{Dims: at.Dims[len(at.ArrayDims()):], Base: at.Base}}
	size, free := library.Size(p.item.Dims), at.FreeSize(p.item)
	for k := range free {
		p.inputs = append(p.inputs, at.first+at.i/size*free+k)
	}
	return p, at.Elems()[at.i/size*size:][:size]
}

// claim makes pieces of all the outcomes of a call, or of none.
func (s *factorSearch) claim(call factorCall) bool {
	outcome := call.args[0]
	split, size := s.scalarPiece, 1
	if _, joint := jointFamilies[call.family]; joint {
		split, size = s.jointPiece, library.Size(outcome.Dims[len(outcome.ArrayDims()):])
	} else if at, ok := s.first(outcome.Elems()); ok && at.Kind == syntax.SumToZeroVector {
		split, size = s.contrastPiece, at.Rows()
	}
	if size == 0 || outcome.Len()%size != 0 {
		return false
	}
	var taken []int
	for k := range outcome.Len() / size {
		p := split(call, k, outcome.Elems()[k*size:][:size])
		if p == nil || slices.ContainsFunc(p.inputs, func(i int) bool { return s.pieces[i] != nil }) {
			for _, i := range taken {
				s.pieces[i] = nil
			}
			return false
		}
		s.place(p)
		taken = append(taken, p.inputs...)
	}
	return true
}

func (s *factorSearch) place(p *piece) {
	for _, i := range p.inputs {
		s.pieces[i] = p
	}
}

// first returns the position of the first of some values that is an element of a parameter.
func (s *factorSearch) first(values []graph.Real) (position, bool) {
	for _, r := range values {
		if at, ok := s.elements[r]; ok {
			return at, true
		}
	}
	return position{}, false
}

// addArguments gives a piece the arguments of a call that go with outcome k, and reports whether it could. An
// argument of a higher rank than one outcome needs is vectorised.
func (s *factorSearch) addArguments(p *piece, call factorCall, k int, outcome library.Value, vectorised func(library.Value) bool) bool {
	count := call.args[0].Len() / library.Size(outcome.Dims)
	given := []types.Type{{Base: outcome.Base}}
	for _, arg := range call.args[1:] {
		if vectorised(arg) {
			if arg.Dims[0] != count || arg.Base == types.Matrix {
				return false
			}
			arg = arg.Item(k)
		}
		p.needs, p.args = append(p.needs, arg.Elems()...), append(p.args, shapeOf(arg))
		given = append(given, types.Type{Base: arg.Base, Dims: len(arg.ArrayDims())})
	}
	p.family = s.family(call.family, given)
	return p.family.density != nil
}

func (s *factorSearch) family(name string, args []types.Type) *distribution {
	if s.families[name] == nil {
		f := &distribution{name, s.table.Resolve(name+"_lpdf", args), s.table.Resolve(name+"_rng", args[1:]), s.table.Resolve(name+"_lcdf", args), s.table.Resolve(name+"_lccdf", args)}
		if f.density == nil {
			f.density = s.table.Resolve(name+"_lpmf", args)
		}
		if strings.HasPrefix(name, "lkj_corr") {
			f.random = s.table.Resolve(name+"_rng", []types.Type{types.Of(types.Int), types.Of(types.Real)})
		}
		s.families[name] = f
	}
	return s.families[name]
}

// mostEnumerated is the widest range of an integer over which its density is summed.
const mostEnumerated = 10_000

func (s *factorSearch) scalarPiece(call factorCall, k int, outcome []graph.Real) *piece {
	at, ok := s.elements[outcome[0]]
	// The von Mises density is periodic, and its cumulative function covers only one turn.
	if !ok || !at.isElementwise() || call.family == "von_mises" {
		return nil
	}
	p, scalar := &piece{inputs: []int{at.first + at.i}, needs: at.bounds(), draw: (*PriorSampler).drawScalar}, library.Value{Base: types.Real}
	vectorised := func(arg library.Value) bool { return !arg.IsScalar() && !strings.HasPrefix(call.family, "categorical") }
	if at.Base == types.Int {
		p.draw, scalar.Base = (*PriorSampler).drawInt, types.Int
	}
	if !s.addArguments(p, call, k, scalar, vectorised) {
		return nil
	}
	if at.Base == types.Int {
		ok = p.needs[upperNeed].Float()-p.needs[lowerNeed].Float() < mostEnumerated
	} else {
		ok = p.family.random != nil && (sides(p.needs) == 0 || p.family.below != nil)
	}
	if !ok {
		return nil
	}
	return p
}

// jointFamilies are the distributions of vectors and matrices, with the type over which each integrates to 1.
var jointFamilies = map[string]syntax.Constraint{
	"multi_normal": syntax.Unconstrained, "multi_normal_cholesky": syntax.Unconstrained,
	"multi_student_t": syntax.Unconstrained, "multi_student_t_cholesky": syntax.Unconstrained,
	"dirichlet": syntax.Simplex, "lkj_corr": syntax.CorrMatrix, "lkj_corr_cholesky": syntax.CholeskyFactorCorr,
	"wishart": syntax.CovMatrix, "inv_wishart": syntax.CovMatrix,
	"wishart_cholesky": syntax.CholeskyFactorCov, "inv_wishart_cholesky": syntax.CholeskyFactorCov,
}

func (s *factorSearch) jointPiece(call factorCall, k int, outcome []graph.Real) *piece {
	kind := jointFamilies[call.family]
	p := &piece{item: library.Value{Dims: []int{len(outcome)}, Base: types.Vector}}
	if kind == syntax.Unconstrained {
		for _, r := range outcome {
			at, ok := s.elements[r]
			if !ok || at.Kind != kind || sides(at.bounds()) > 0 || slices.Contains(p.inputs, at.first+at.i) {
				return nil
			}
			p.inputs, p.needs = append(p.inputs, at.first+at.i), append(p.needs, at.bounds()...)
		}
	} else if p = s.wholeItem(outcome, kind); p == nil {
		return nil
	}
	p.draw = (*PriorSampler).drawJoint
	if !s.addArguments(p, call, k, p.item, func(arg library.Value) bool { return len(arg.ArrayDims()) > 0 }) || p.family.random == nil {
		return nil
	}
	return p
}

// wholeItem returns a piece if the values are just those of a vector or matrix of the constrained type.
func (s *factorSearch) wholeItem(values []graph.Real, kind syntax.Constraint) *piece {
	at, ok := s.first(values)
	if !ok || at.Kind != kind {
		return nil
	}
	if p, elems := at.itemAt(); slices.Equal(elems, values) && len(p.inputs) > 0 {
		return p
	}
	return nil
}

// contrastPiece is for a normal density on a vector that sums to zero, whose coordinates are then normal too.
func (s *factorSearch) contrastPiece(call factorCall, _ int, outcome []graph.Real) *piece {
	p := s.wholeItem(outcome, syntax.SumToZeroVector)
	switch {
	case p == nil:
		return nil
	case call.family == "std_normal":
		p.needs = []graph.Real{graph.Number(0), graph.Number(1)}
	case call.family == "normal" && call.args[1].IsScalar() && call.args[2].IsScalar():
		p.needs = []graph.Real{only(call.args[1].Vec), only(call.args[2].Vec)}
	default:
		return nil
	}
	p.draw = (*PriorSampler).drawContrasts
	return p
}

// sortOrdered makes one piece of each ordered vector whose elements all have the same density.
func (s *factorSearch) sortOrdered() {
	for _, d := range s.parameters {
		for i := 0; d.isOrdered() && i < d.Len(); i += d.Rows() {
			pieces := s.pieces[d.first+i:][:d.Rows()]
			lead := pieces[0]
			differs := func(p *piece) bool {
				return p == nil || p.family != lead.family || !slices.Equal(p.needs[boundNeeds:], lead.needs[boundNeeds:])
			}
			if !slices.ContainsFunc(pieces, differs) {
				item, _ := position{d, i}.itemAt()
				lead.inputs, lead.draw = item.inputs, (*PriorSampler).drawSorted
				s.place(lead)
			}
		}
	}
}

// addFlat gives a flat density to what has no other, wherever the declaration bounds it.
func (s *factorSearch) addFlat() {
	for _, d := range s.parameters {
		step := 1
		if !d.isElementwise() {
			step = max(1, d.Rows()*d.Cols())
		}
		for i := 0; i < d.Len(); i += step {
			at := position{d, i}
			var p *piece
			switch {
			case flatItems[d.Kind] != nil:
				p, _ = at.itemAt()
				p.draw = flatItems[d.Kind]
			case d.Kind == syntax.Unconstrained && sides(at.bounds()) == 2:
				p = &piece{inputs: []int{d.first + i}, needs: at.bounds(), draw: (*PriorSampler).drawFlat}
			}
			if p != nil && len(p.inputs) > 0 && s.pieces[p.inputs[0]] == nil {
				s.place(p)
			}
		}
	}
}

// order returns the pieces by depth, without those that depend on themselves.
func (s *factorSearch) order(g *graph.Graph) (ordered []*piece) {
	sources := make([][]graph.Real, len(s.pieces))
	for i, p := range s.pieces {
		if p != nil {
			sources[i] = p.needs
		}
	}
	for i, depth := range g.Depths(sources) {
		if p := s.pieces[i]; p != nil && p.inputs[0] == i && depth < graph.Cyclic {
			p.depth, ordered = depth, append(ordered, p)
		}
	}
	slices.SortStableFunc(ordered, func(a, b *piece) int { return cmp.Compare(a.depth, b.depth) })
	return ordered
}
