package graph

import (
	"cmp"
	"math"
	"slices"
)

// A squareFamily is the target's terms w·(r/scale)², or w·(r·scale)², that
// share the scale and the sign of w.
type squareFamily struct {
	scale    Real
	by       op
	negative bool
}

// compressSquares replaces sums of many squared residuals by their sufficient
// statistics. Where the residuals are Aβ + c, with fewer β than rows, a QR
// factorisation of [A c] leaves a row per β with the same sum of squares, and
// none of the cancellation that the normal equations would bring.
func (c *compiler) compressSquares() {
	const fewestRows = 8
	var site Site
	families, members := c.squareFamilies()
	for i, family := range families {
		if len(members[i]) < fewestRows {
			continue
		}
		qr := c.factorise(members[i])
		if qr == nil {
			continue
		}
		for _, r := range members[i] {
			c.facts[r.node()].weights[r.lane()] = 0
		}
		first := len(c.nodes)
		squares := qr.squares(c.Graph)
		c.Enter(&site)
		c.mask = Real{}
		c.AddTarget(family.term(squares.Sum().Shift(qr.rest)))
		for _, n := range c.nodes[first:] {
			n.origin = c.nodes[members[i][0].node()].origin
		}
	}
	if len(c.nodes) > len(c.facts) || len(c.terms) > 0 {
		c.schedule()
		c.weigh()
	}
}

// squareFamilies sorts the squares in the target into their families.
func (c *compiler) squareFamilies() (families []squareFamily, members [][]Real) {
	places, at := map[squareFamily]int{}, -1
	for _, n := range c.nodes {
		if n.op != opSquare {
			continue
		}
		for lane, w := range c.facts[n.id].weights {
			if w == 0 || math.IsInf(w, 0) {
				continue
			}
			// Neighbours mostly share a family, and need no look-up.
			if family, _ := c.splitSquare(handle(n.id, lane)); at < 0 || family != families[at] {
				var seen bool
				if at, seen = places[family]; !seen {
					at, places[family] = len(families), len(families)
					families, members = append(families, family), append(members, nil)
				}
			}
			members[at] = append(withRoom(members[at], 1), handle(n.id, lane))
		}
	}
	return families, members
}

// term returns the family's share of the target, given its sum of squares.
func (f squareFamily) term(sum Vec) Vec {
	if f.by == opDiv {
		sum = sum.Div(sum.g.Scalar(f.scale).Square())
	} else {
		sum = sum.Mul(sum.g.Scalar(f.scale).Square())
	}
	if f.negative {
		return sum.Neg()
	}
	return sum
}

// splitSquare returns the family and the residual of a squared lane.
func (c *compiler) splitSquare(square Real) (squareFamily, Real) {
	family := squareFamily{Number(1), opMul, c.facts[square.node()].weights[square.lane()] < 0}
	residual := at(c.nodes[square.node()].args[0], square.lane())
	if residual.Known() {
		return family, residual
	}
	n := c.nodes[residual.node()]
	if n.op != opMul && n.op != opDiv {
		return family, residual
	}
	r, scale := at(n.args[0], residual.lane()), at(n.args[1], residual.lane())
	if n.op == opMul && len(n.args[0]) < len(n.args[1]) {
		r, scale = scale, r
	}
	if scale.Known() {
		return family, residual
	}
	family.scale, family.by = scale, n.op
	return family, r
}

// An affine expands a lane into constant + Σ coef·basis, where no basis is
// linear in anything.
type affine struct {
	nodes    []*node
	terms    []affineTerm
	constant float64
	visits   int
	add      func(Real, float64)
}

type affineTerm struct {
	basis Real
	coef  float64
}

func newAffine(nodes []*node) *affine {
	a := &affine{nodes: nodes}
	a.add = func(r Real, coef float64) {
		switch a.visits--; {
		case a.visits < 0 || coef == 0:
		case r.Known():
			a.constant += float64(coef * r.Float())
		case !a.nodes[r.node()].linearTerms(r.lane(), coef, a.add):
			a.terms = append(a.terms, affineTerm{r, coef})
		}
	}
	return a
}

// expand reports false if the expansion is long, as that of a random walk is,
// or not finite.
func (a *affine) expand(r Real, scale float64) bool {
	const mostVisits = 1024
	a.terms, a.constant, a.visits = a.terms[:0], 0, mostVisits
	a.add(r, scale)
	size := math.Abs(a.constant)
	for _, t := range a.terms {
		size += math.Abs(t.coef)
	}
	return a.visits >= 0 && size < 1e100
}

// factorise returns the compressed rows of a family, or nil if they would not
// be much cheaper than the rows themselves.
func (c *compiler) factorise(squares []Real) *sparseQR {
	a := newAffine(c.nodes)
	expand := func(square Real) bool {
		_, residual := c.splitSquare(square)
		return a.expand(residual, math.Sqrt(math.Abs(c.facts[square.node()].weights[square.lane()])))
	}
	uses, entries := map[Real]int{}, len(squares)
	for _, square := range squares {
		if !expand(square) || 2*len(uses) > len(squares) {
			return nil
		}
		for _, t := range a.terms {
			uses[t.basis]++
		}
		entries += len(a.terms)
	}
	// Eliminating the rarest first keeps a group's effect in its own row.
	qr := &sparseQR{rows: make([]sparseRow, len(uses))}
	for basis := range uses {
		qr.basis = append(qr.basis, basis)
	}
	slices.SortFunc(qr.basis, func(x, y Real) int { return cmp.Or(uses[x]-uses[y], cmp.Compare(x.bits, y.bits)) })
	column := uses
	for i, basis := range qr.basis {
		column[basis] = i
	}
	// The factorisation may cost as much as a few hundred gradients.
	const workPerEntry = 200
	var row sparseRow
	for _, square := range squares {
		expand(square)
		row.entries, row.constant = row.entries[:0], a.constant
		for _, t := range a.terms {
			row.add(int32(column[t.basis]), t.coef)
		}
		qr.insert(&row)
		if qr.work > workPerEntry*entries || 2*qr.size > entries {
			return nil
		}
	}
	return qr
}
