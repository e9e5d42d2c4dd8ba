package eval

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/base/variate"
	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/library/constraint"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
	"github.com/bayesq/bayesq/internal/vec"
)

// A PriorSampler draws by a [PriorPlan]. It belongs to one goroutine.
//
// The search for modes starts from its draws, so its arithmetic is that of package vec, the same on every processor.
type PriorSampler struct {
	plan    *PriorPlan
	machine graph.Machine
	call    library.Call

	// Of the draw under way.
	x       []float64
	weigh   bool
	outputs []float64       // of the machine
	needs   []float64       // of the current piece
	args    []library.Value // its outcome, and then its arguments
}

// NewSampler returns a sampler that gives up once cancel is closed.
func (p *PriorPlan) NewSampler(cancel <-chan struct{}) *PriorSampler {
	s := &PriorSampler{plan: p, call: library.Call{G: p.model.newGraph(cancel)}}
	if len(p.pieces) > 0 {
		s.machine = p.needs.NewUnchecked(cancel)
	}
	return s
}

// Draw sets the integers and the drawn coordinates of the input x, given the others. With weigh set it returns the
// sum of the pieces' log masses. An error means that a density rejects its arguments, and so the prior the point.
func (s *PriorSampler) Draw(x []float64, random *rand.Rand, weigh bool) (logMass float64, err error) {
	m := s.plan.model
	s.x, s.call.Rand, s.weigh = x, random, weigh
	for i, r := range m.Ints {
		x[m.Dim+i] = float64(r.Lo + random.IntN(r.Hi-r.Lo+1))
	}
	err = graph.Catch(func() {
		computed := 1 // the depth up to which the machine has the needs
		for _, p := range s.plan.pieces {
			if p.depth > computed {
				computed = p.depth
				if _, err := s.machine.Forward(x); err != nil {
					graph.Reject(err)
				}
				s.outputs = s.machine.Outputs()
			}
			s.load(p)
			logMass += p.draw(s, p)
		}
	})
	return logMass, err
}

// load gathers the needs of a piece as numbers, and cuts its arguments out of them.
func (s *PriorSampler) load(p *piece) {
	s.needs = s.needs[:0]
	next := p.firstOutput
	for _, r := range p.needs {
		if r.Known() {
			s.needs = append(s.needs, r.Float())
		} else {
			s.needs = append(s.needs, s.outputs[next])
			next++
		}
	}
	s.args = append(append(s.args[:0], library.Value{}), p.args...)
	rest := s.needs
	for i := len(s.args) - 1; i > 0; i-- {
		first := len(rest) - library.Size(s.args[i].Dims)
		s.args[i].Vec, rest = s.call.G.Consts(rest[first:]), rest[:first]
	}
}

// variate draws from the piece's density, whatever its bounds.
func (s *PriorSampler) variate(p *piece) library.Value {
	s.call.Args = s.args[1:]
	return p.family.random(&s.call)
}

// at returns a function of the piece's family at an outcome, or else outside if the outcome is not in its domain.
func (s *PriorSampler) at(impl library.Impl, y, outside float64) float64 {
	s.args[0], s.call.Args = library.Scalar(s.call.G.Const(y)), s.args
	_ = graph.Catch(func() { outside = impl(&s.call).Float() })
	return outside
}

func (s *PriorSampler) uniform() float64 { return variate.Uniform(s.call.Rand) }

// tail returns the log of a univariate density's mass above y, or else below.
func (s *PriorSampler) tail(f *distribution, y float64, above bool) float64 {
	impl, outside := f.below, 0.0
	if above {
		impl = f.above
	}
	if above == (y > 0) { // a domain that has ends has them at 0 or 1
		outside = math.Inf(-1)
	}
	if math.IsInf(y, 0) {
		return outside
	}
	return s.at(impl, y, outside)
}

// tails returns the log of the mass between two bounds as a difference: a tail from one, less what lies beyond
// the other. They are the upper tails if those are the more exact.
func (s *PriorSampler) tails(f *distribution, lower, upper float64) (whole, beyond float64, above bool) {
	if whole = s.tail(f, lower, true); whole < -math.Ln2 {
		return whole, s.tail(f, upper, true), true
	}
	return s.tail(f, upper, false), s.tail(f, lower, false), false
}

func (s *PriorSampler) logMass(f *distribution, lower, upper float64) float64 {
	whole, beyond, _ := s.tails(f, lower, upper)
	if math.IsInf(whole, -1) {
		return whole
	}
	return whole + vec.Log1p(-vec.Exp(beyond-whole))
}

// The reach of a coordinate that is a logarithm or a logit. Past it, an element would round to its bound or
// its square overflow, so a draw stops there.
const logReach, logitReach = 100, 30

// coordinate returns that of an element, given its bounds.
func coordinate(y float64, bounds []float64) float64 {
	switch above, below := y-bounds[lowerNeed], bounds[upperNeed]-y; {
	case isFinite(bounds[lowerNeed]) && isFinite(bounds[upperNeed]):
		return max(-logitReach, min(vec.Log(above/below), logitReach))
	case isFinite(bounds[lowerNeed]):
		return max(-logReach, min(vec.Log(above), logReach))
	case isFinite(bounds[upperNeed]):
		return max(-logReach, min(vec.Log(below), logReach))
	}
	return (y - bounds[offsetNeed]) / bounds[multiplierNeed]
}

// truncated draws from a univariate density between bounds: by rejection, or failing that by bisection.
func (s *PriorSampler) truncated(p *piece, lower, upper float64) float64 {
	const tries, halvings = 32, 40
	for range tries {
		if y := s.variate(p).Float(); lower <= y && y <= upper {
			return y
		}
	}
	if p.family.below == nil || !(lower < upper) {
		graph.Rejectf("no value lies between the bounds %v and %v", lower, upper)
	}
	// Halving the logarithm of the distance from a bound finds any scale.
	element := func(t float64) float64 {
		if isFinite(lower) {
			return min(lower+vec.Exp(t), upper)
		}
		return upper - vec.Exp(-t)
	}
	whole, beyond, above := s.tails(p.family, lower, upper)
	wanted := whole + vec.Log1p(s.uniform()*(vec.Exp(beyond-whole)-1))
	low, high := -float64(logReach), float64(logReach)
	for range halvings {
		if middle := (low + high) / 2; above != (s.tail(p.family, element(middle), above) < wanted) {
			low = middle
		} else {
			high = middle
		}
	}
	return element(low)
}

func (s *PriorSampler) drawScalar(p *piece) float64 {
	lower, upper := s.needs[lowerNeed], s.needs[upperNeed]
	s.x[p.inputs[0]] = coordinate(s.truncated(p, lower, upper), s.needs)
	if !s.weigh {
		return 0
	}
	return s.logMass(p.family, lower, upper)
}

// drawSorted is for an ordered vector whose K elements have one density, which has 1/K! of its mass in order.
func (s *PriorSampler) drawSorted(p *piece) float64 {
	lower, ys := s.needs[lowerNeed], make([]float64, len(p.inputs))
	for k := range ys {
		ys[k] = s.truncated(p, lower, math.Inf(1))
	}
	slices.Sort(ys)
	for k, i := range p.inputs {
		s.x[i], s.needs[lowerNeed] = coordinate(ys[k], s.needs), ys[k]
	}
	return float64(len(ys))*s.logMass(p.family, lower, math.Inf(1)) - logFactorial(float64(len(ys)))
}

func logFactorial(x float64) float64 {
	y, _ := math.Lgamma(x + 1)
	return y
}

func (s *PriorSampler) drawInt(p *piece) float64 {
	lower := s.needs[lowerNeed]
	weights := make([]float64, int(s.needs[upperNeed]-lower)+1)
	for k := range weights {
		weights[k] = s.at(p.family.density, lower+float64(k), math.Inf(-1))
	}
	top := slices.Max(weights)
	if !isFinite(top) {
		graph.Rejectf("no value of an integer parameter is possible")
	}
	for k, logWeight := range weights {
		weights[k] = vec.Exp(logWeight - top)
	}
	total := vec.Sum(weights)
	k, rest := 0, float64(total*s.uniform())
	for ; k < len(weights)-1 && rest >= weights[k]; k++ {
		rest -= weights[k]
	}
	s.x[p.inputs[0]] = lower + float64(k)
	return top + vec.Log(total)
}

// drawFlat is for an element between two bounds.
func (s *PriorSampler) drawFlat(p *piece) float64 {
	i, width := p.inputs[0], s.needs[upperNeed]-s.needs[lowerNeed]
	if i >= s.plan.model.Dim {
		return vec.Log(width + 1) // Draw has set it
	}
	if !(width > 0) {
		graph.Rejectf("an upper bound is not above the lower")
	}
	s.x[i] = coordinate(s.uniform(), []float64{0, 1})
	return vec.Log(width)
}

func (s *PriorSampler) drawJoint(p *piece) float64 {
	if strings.HasPrefix(p.family.name, "lkj") {
		s.args = slices.Insert(s.args, 1, library.Value{Vec: s.call.G.Const(float64(p.item.Rows())), Base: types.Int})
	}
	ys := s.variate(p).Floats()
	if p.kind != syntax.Unconstrained {
		s.setItem(p, ys)
		return 0
	}
	for k, i := range p.inputs {
		s.x[i] = coordinate(ys[k], s.needs[k*boundNeeds:])
	}
	return 0
}

// setItem sets the inputs of a constrained vector or matrix.
func (s *PriorSampler) setItem(p *piece, ys []float64) {
	for k := 0; p.kind == syntax.Simplex && k < len(ys); k++ {
		ys[k] = max(ys[k], vec.Exp(-logReach))
	}
	copy(s.x[p.inputs[0]:], constraint.Constraint{Kind: p.kind}.Unconstrain("a draw from the prior", p.item.With(s.call.G.Consts(ys))))
}

// normals sets the inputs of a piece to normal variates, and returns the log of the integral of exp(-|x|²/2σ²).
func (s *PriorSampler) normals(p *piece, sigma float64) float64 {
	for _, i := range p.inputs {
		s.x[i] = sigma * variate.Normal(s.call.Rand)
	}
	return float64(len(p.inputs)) * vec.Log(sigma*math.Sqrt(2*math.Pi))
}

func (s *PriorSampler) drawContrasts(p *piece) float64 {
	size, mu, sigma := float64(len(p.inputs)+1), s.needs[0], s.needs[1]
	if !(sigma > 0) {
		graph.Rejectf("a scale is %v", sigma)
	}
	return s.normals(p, sigma) - size*(vec.Log(sigma*math.Sqrt(2*math.Pi))+mu/sigma*mu/sigma/2)
}

// flatItems draw uniformly from the constrained types that are bounded, and return the log of their volumes.
var flatItems = map[syntax.Constraint]func(*PriorSampler, *piece) float64{
	syntax.UnitVector: func(s *PriorSampler, p *piece) float64 { return s.normals(p, 1) },
	syntax.Simplex:    (*PriorSampler).flatStochastic, syntax.ColumnStochasticMatrix: (*PriorSampler).flatStochastic,
	syntax.RowStochasticMatrix: (*PriorSampler).flatStochastic,
	syntax.CorrMatrix:          (*PriorSampler).flatCorrelations, syntax.CholeskyFactorCorr: (*PriorSampler).flatFactor,
}

func (s *PriorSampler) flatStochastic(p *piece) float64 {
	rows, cols := p.item.Rows(), p.item.Cols()
	ys, sums := make([]float64, rows*cols), make([]float64, cols)
	simplex := func(k int) int { return k / rows }
	if p.kind == syntax.RowStochasticMatrix {
		sums, simplex = make([]float64, rows), func(k int) int { return k % rows }
	}
	for k := range ys {
		ys[k] = -vec.Log(s.uniform())
		sums[simplex(k)] += ys[k]
	}
	for k := range ys {
		ys[k] /= sums[simplex(k)]
	}
	s.setItem(p, ys)
	return -float64(len(sums)) * logFactorial(float64(len(ys)/len(sums)-1))
}

// flatCorrelations uses that the LKJ density of shape 1 is flat.
func (s *PriorSampler) flatCorrelations(p *piece) float64 {
	g, table := s.call.G, s.plan.model.compiler.table
	shape, number := library.Scalar(g.Const(1)), types.Of(types.Real)
	s.call.Args = []library.Value{{Vec: g.Const(float64(p.item.Rows())), Base: types.Int}, shape}
	s.setItem(p, table.Resolve("lkj_corr_rng", []types.Type{types.Of(types.Int), number})(&s.call).Floats())
	s.call.Args = []library.Value{library.Identity(g, p.item.Rows()), shape}
	return -table.Resolve("lkj_corr_lpdf", []types.Type{types.Of(types.Matrix), number})(&s.call).Float()
}

// flatFactor draws what lies left of the diagonal in each row from a unit ball: as all but two of the
// coordinates of a point on a sphere.
func (s *PriorSampler) flatFactor(p *piece) (logVolume float64) {
	size := p.item.Rows()
	ys := make([]float64, size*size)
	for i := range size {
		point := make([]float64, i+2)
		for j := range point {
			point[j] = variate.Normal(s.call.Rand)
		}
		vec.MulScalar(point, point, 1/math.Sqrt(vec.Dot(point, point)))
		point[i] = math.Sqrt(vec.Dot(point[i:], point[i:]))
		for j, y := range point[:i+1] {
			ys[j*size+i] = y
		}
		logVolume += float64(i)/2*vec.Log(math.Pi) - logFactorial(float64(i)/2)
	}
	s.setItem(p, ys)
	return logVolume
}
