package eval

import (
	"fmt"
	"slices"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
)

// An indexer is a compiled X[a, b:c], with X[i][j] read as X[i, j].
type indexer struct {
	pos        syntax.Pos
	name       string // of what is indexed, for messages
	base       syntax.Expr
	subscripts []subscript
	allSingle  bool
	result     types.Type
	site       int
}

// A subscript has single, or list, or else the ends of a range that are not open.
type subscript struct {
	single, from, to scalarExpr
	list             valueExpr
}

// A choice is an evaluated subscript: the indexes, from 1, along one dimension.
type choice struct {
	indexes []graph.Real
	drops   bool // a single index, so the dimension goes
}

func (c *compiler) indexer(e *syntax.Index) *indexer {
	notSingle := func(s syntax.Subscript) bool { return !s.IsSingle() }
	base, subscripts := e.X, e.Subscripts
	for inner, ok := base.(*syntax.Index); ok && !c.fit.keeps(inner) && !slices.ContainsFunc(inner.Subscripts, notSingle); inner, ok = base.(*syntax.Index) {
		base, subscripts = inner.X, slices.Concat(inner.Subscripts, subscripts)
	}
	x := &indexer{
		pos: e.Pos, name: "the value", base: base, result: e.Type, site: c.newSites(1),
		allSingle: !slices.ContainsFunc(subscripts, notSingle),
	}
	if v, isVariable := base.(*syntax.Variable); isVariable {
		x.name = v.Name
	}
	optional := func(e syntax.Expr) scalarExpr {
		if e == nil {
			return nil
		}
		return c.scalar(e)
	}
	for _, s := range subscripts {
		switch {
		case s.IsSingle():
			x.subscripts = append(x.subscripts, subscript{single: c.scalar(s.At)})
		case s.At != nil:
			x.subscripts = append(x.subscripts, subscript{list: c.value(s.At)})
		default:
			x.subscripts = append(x.subscripts, subscript{from: optional(s.From), to: optional(s.To)})
		}
	}
	return x
}

// position checks index i along a dimension of v, and counts it from 0.
func (x *indexer) position(v *library.Value, dim int, i float64) int {
	if !(i >= 1 && i <= float64(v.Dims[dim])) {
		which := ""
		if len(v.Dims) > 1 {
			which = fmt.Sprintf(", and this is its index number %d", dim+1)
		}
		failAt(x.pos, "index %.0f is out of range: %s has size %s%s", i, x.name, library.ShowDims(v.Dims), which)
	}
	return int(i) - 1
}

// mostInline is the most single indexes that are evaluated without allocating.
const mostInline = 4

// offset evaluates single indexes down to a scalar. If any is traced, it
// returns them as choices in place of the element's position.
func (x *indexer) offset(f *frame, v *library.Value) (int, []choice) {
	var inline [mostInline]graph.Real
	indexes, known := inline[:0], true
	for i := range x.subscripts {
		index := x.subscripts[i].single(f)
		indexes, known = append(indexes, index), known && index.Known()
	}
	if !known {
		choices := make([]choice, len(indexes))
		for i, index := range indexes {
			choices[i] = choice{[]graph.Real{index}, true}
		}
		return 0, choices
	}
	offset := 0
	for step := range indexes {
		dim := storageOrder(v, step)
		offset = offset*v.Dims[dim] + x.position(v, dim, indexes[dim].Float())
	}
	return offset, nil
}

// storageOrder returns the dimension of v that is the step-th from the outside
// in memory, where a matrix has its columns outermost.
func storageOrder(v *library.Value, step int) int {
	if last := len(v.Dims) - 1; v.Base == types.Matrix && step >= last-1 {
		return 2*last - 1 - step
	}
	return step
}

func (x *indexer) choices(f *frame, v *library.Value) []choice {
	choices := make([]choice, len(x.subscripts))
	for dim, s := range x.subscripts {
		switch {
		case s.single != nil:
			choices[dim] = choice{f.g.Scalar(s.single(f)).Elems(), true}
		case s.list != nil:
			choices[dim].indexes = s.list(f).Elems()
		default:
			from, to := 1.0, float64(v.Dims[dim])
			if s.from != nil {
				from = f.g.Value(s.from(f))
			}
			if s.to != nil {
				to = f.g.Value(s.to(f))
			}
			if from <= to {
				choices[dim].indexes = span(f.g, x.position(v, dim, from), x.position(v, dim, to)+1)
			}
		}
	}
	return choices
}

// span returns the indexes of the positions from to end-1.
func span(g *graph.Graph, from, end int) []graph.Real {
	return g.Sequence(end-from, from+1, 1).Elems()
}

// locate returns the sizes of what choices select from v, and where its elements are.
func (x *indexer) locate(f *frame, v *library.Value, choices []choice) (dims, positions []int) {
	for dim, size := range v.Dims {
		if dim >= len(choices) {
			dims = append(dims, size)
		} else if !choices[dim].drops {
			dims = append(dims, len(choices[dim].indexes))
		}
	}
	f.g.RequireElements(elements(dims))
	positions = make([]int, 1, max(1, library.Size(dims)))
	for step := range v.Dims {
		dim := storageOrder(v, step)
		size, count := v.Dims[dim], v.Dims[dim]
		if dim < len(choices) {
			count = len(choices[dim].indexes)
		}
		// Each position so far fans out, from the back so as to work in place.
		outer := len(positions)
		positions = slices.Grow(positions, max(0, outer*count-outer))[:max(outer, outer*count)]
		for i := outer - 1; i >= 0; i-- {
			start := positions[i] * size
			for j := range count {
				k := j
				if dim < len(choices) {
					k = x.position(v, dim, f.g.Value(choices[dim].indexes[j]))
				}
				positions[i*count+j] = start + k
			}
		}
		positions = positions[:outer*count]
	}
	return dims, positions
}

// elements is [library.Size] where the product may overflow.
func elements(dims []int) float64 {
	n := 1.0
	for _, size := range dims {
		n *= float64(size)
	}
	return n
}

// read returns what choices select from v.
func (x *indexer) read(f *frame, v library.Value, choices []choice) library.Value {
	if v.Fields != nil {
		fields := make([]library.Value, len(v.Fields))
		for i, field := range v.Fields {
			fields[i] = x.read(f, field, choices)
		}
		v.Dims, v.Fields = fields[0].Dims[:len(fields[0].Dims)-len(v.Fields[0].Dims)+len(v.Dims)], fields
		return v
	}
	isTraced := func(c choice) bool { return !f.g.Vec(c.indexes).Known() }
	if !slices.ContainsFunc(choices, isTraced) {
		return x.gather(f, v, choices)
	}
	// The known indexes go first, to leave few candidates for the traced ones.
	known, rest := slices.Clone(choices), slices.Clone(choices)
	for dim, c := range choices {
		known[dim].drops, rest[dim].indexes = false, span(f.g, 0, len(c.indexes))
		if isTraced(c) {
			known[dim].indexes = span(f.g, 0, v.Dims[dim])
		}
	}
	v = x.gather(f, v, known)
	for dim, c := range choices {
		if isTraced(c) {
			v = x.pick(f, v, dim, c.indexes)
		}
	}
	return x.gather(f, v, rest)
}

func (x *indexer) gather(f *frame, v library.Value, choices []choice) library.Value {
	dims, positions := x.locate(f, &v, choices)
	return library.Value{Vec: v.Gather(len(positions), func(i int) int { return positions[i] }), Dims: dims, Base: v.Base}
}

// pick replaces a dimension of v by the entries that traced indexes choose along it.
func (x *indexer) pick(f *frame, v library.Value, dim int, indexes []graph.Real) library.Value {
	size, inner := v.Dims[dim], 1
	for step := len(v.Dims) - 1; storageOrder(&v, step) != dim; step-- {
		inner *= v.Dims[storageOrder(&v, step)]
	}
	f.enter(x.site)
	f.g.Vec(indexes).Insist(1, float64(size), func(_ int, i float64) string {
		x.position(&v, dim, i)
		return ""
	})
	positions := f.g.Vec(indexes).Shift(-1)
	picked := library.Value{Dims: slices.Clone(v.Dims), Base: v.Base}
	picked.Dims[dim] = len(indexes)
	picked.Vec = f.g.Zeros(library.Size(picked.Dims))
	f.g.Loop(picked.Len()/max(1, len(indexes)), func(line int) {
		outer, within := line/inner, line%inner
		candidates := v.Gather(size, func(k int) int { return (outer*size+k)*inner + within })
		f.g.Loop(len(indexes), func(j int) {
			picked.Elems()[(outer*len(indexes)+j)*inner+within] = only(candidates.Pick(positions.At(j)))
		})
	})
	return picked
}

// element compiles indexing down to a scalar.
func (c *compiler) element(e *syntax.Index) scalarExpr {
	x := c.indexer(e)
	get := func(f *frame, v *library.Value) graph.Real {
		offset, traced := x.offset(f, v)
		if traced != nil {
			return only(x.read(f, *v, traced).Vec)
		}
		return v.Elems()[offset]
	}
	if v, isVariable := x.base.(*syntax.Variable); isVariable && !c.fit.keeps(v) {
		slot := v.Slot
		if len(x.subscripts) == 1 {
			return x.elementOfSequence(slot)
		}
		return func(f *frame) graph.Real { return get(f, &f.values[slot]) }
	}
	base := c.value(x.base)
	return func(f *frame) graph.Real {
		v := base(f)
		return get(f, &v)
	}
}

// elementOfSequence compiles x[n], the commonest expression in a loop over the data.
func (x *indexer) elementOfSequence(slot int) scalarExpr {
	at := x.subscripts[0].single
	return func(f *frame) graph.Real {
		index, v := at(f), &f.values[slot]
		if !index.Known() {
			return only(x.read(f, *v, []choice{{[]graph.Real{index}, true}}).Vec)
		}
		return v.Elems()[x.position(v, 0, index.Float())]
	}
}

// index compiles indexing that leaves a container or a tuple.
func (c *compiler) index(e *syntax.Index) valueExpr {
	x := c.indexer(e)
	base := c.value(x.base)
	return func(f *frame) library.Value {
		v := base(f)
		choices := x.choices(f, &v)
		if item, ok := x.item(v, choices); ok {
			return item
		}
		v = x.read(f, v, choices)
		v.Base = x.result.Base
		return v
	}
}

// item follows known single indexes into an array. The result shares v's memory.
func (x *indexer) item(v library.Value, choices []choice) (library.Value, bool) {
	if !x.allSingle || len(choices) > len(v.ArrayDims()) {
		return v, false
	}
	item := v
	for dim, c := range choices {
		if !c.indexes[0].Known() {
			return v, false
		}
		item = item.Item(x.position(&v, dim, c.indexes[0].Float()))
	}
	return item, true
}
