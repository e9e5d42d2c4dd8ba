package eval

import (
	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/syntax"
)

// A store writes a value to the target of an assignment.
type store func(f *frame, v library.Value)

// A destination is the variable that an assignment writes into.
type destination struct {
	*syntax.Variable
	site int
}

func (c *compiler) destination(target syntax.Expr) destination {
	return destination{syntax.Root(target), c.newSites(1)}
}

// set stores r in an element of the variable, where the mask allows it.
func (d destination) set(f *frame, element *graph.Real, r graph.Real) {
	if f.mask != running && f.mask != f.declaredUnder[d.Slot] && r != *element {
		f.enter(d.site)
		r = only(graph.Where(f.g.Scalar(f.mask), f.g.Scalar(r), f.g.Scalar(*element)))
	}
	*element = r
}

func (d destination) checkSize(want, got []int) {
	if !library.SameDims(want, got) {
		failAt(d.Pos, "cannot assign a value of size %s to %s, where there is room for %s",
			library.ShowDims(got), d.Name, library.ShowDims(want))
	}
}

// fill copies v into place, which shares the variable's memory.
func (d destination) fill(f *frame, place, v library.Value) {
	d.checkSize(place.Dims, v.Dims)
	for i := range min(len(place.Fields), len(v.Fields)) {
		d.fill(f, place.Fields[i], v.Fields[i])
	}
	if f.mask == running {
		copy(place.Elems(), v.Elems())
		return
	}
	for i, r := range v.Elems() {
		d.set(f, &place.Elems()[i], r)
	}
}

func (c *compiler) assign(target, source syntax.Expr) stmt {
	if target.Info().Type.IsScalar() {
		if s := c.assignScalar(target, source); s != nil {
			return s
		}
	}
	write, value := c.store(target), c.value(source)
	return func(f *frame) {
		v := value(f)
		if v.Fields != nil {
			v = clone(f.g, v) // members may swap places
		}
		write(f, v)
	}
}

// assignScalar compiles an assignment to a scalar variable or to an element of
// a variable, or returns nil.
func (c *compiler) assignScalar(target, source syntax.Expr) stmt {
	switch target := target.(type) {
	case *syntax.Variable:
		d, value := c.destination(target), c.scalar(source)
		return func(f *frame) { d.set(f, &f.scalars[d.Slot], value(f)) }
	case *syntax.Index:
		x, d := c.indexer(target), c.destination(target)
		if x.base != syntax.Expr(d.Variable) {
			return nil
		}
		value := c.scalar(source)
		return func(f *frame) {
			r, v := value(f), &f.values[d.Slot]
			offset, traced := x.offset(f, v)
			if traced != nil {
				f.g.Abandon()
			}
			d.set(f, &v.Elems()[offset], r)
		}
	}
	return nil
}

func (c *compiler) store(target syntax.Expr) store {
	if tuple, unpacks := target.(*syntax.TupleLit); unpacks {
		members := make([]store, len(tuple.Elems))
		for i, member := range tuple.Elems {
			members[i] = c.store(member)
		}
		return func(f *frame, v library.Value) {
			for i, write := range members {
				write(f, v.Fields[i])
			}
		}
	}
	d := c.destination(target)
	if target == syntax.Expr(d.Variable) && d.Type.IsScalar() {
		return func(f *frame, v library.Value) { d.set(f, &f.scalars[d.Slot], only(v.Vec)) }
	}
	index, isIndex := target.(*syntax.Index)
	if !isIndex {
		place := c.place(target)
		return func(f *frame, v library.Value) { d.fill(f, place(f), v) }
	}
	x := c.indexer(index)
	base := c.place(x.base)
	return func(f *frame, v library.Value) {
		whole := base(f)
		choices := x.choices(f, &whole, new([2]choice))
		if item, ok := x.item(whole, choices); ok {
			d.fill(f, item, v)
		} else if stretch, ok := x.stretch(f, &whole, choices); ok && f.mask == running {
			d.fill(f, stretch, v)
		} else {
			x.scatter(f, d, whole, choices, clone(f.g, v)) // v may be a part of whole
		}
	}
}

// place compiles the variable, member or array item that an assignment writes into.
func (c *compiler) place(e syntax.Expr) valueExpr {
	switch e := e.(type) {
	case *syntax.Member:
		tuple := c.place(e.X)
		return func(f *frame) library.Value { return tuple(f).Fields[e.Index] }
	case *syntax.Index:
		x := c.indexer(e)
		base := c.place(x.base)
		return func(f *frame) library.Value {
			whole := base(f)
			if !x.allSingle {
				failAt(x.pos, "only the last indexes on the left of an assignment may be ranges or arrays")
			}
			item, ok := x.item(whole, x.choices(f, &whole, new([2]choice)))
			if !ok {
				f.g.Abandon()
			}
			return item
		}
	}
	return c.value(e)
}

// scatter writes v to what choices select from whole.
func (x *indexer) scatter(f *frame, d destination, whole library.Value, choices []choice, v library.Value) {
	for i, field := range whole.Fields {
		x.scatter(f, d, field, choices, v.Fields[i])
	}
	if whole.Fields != nil {
		return
	}
	dims, positions := x.locate(f, &whole, choices)
	d.checkSize(dims, v.Dims)
	for i, position := range positions {
		d.set(f, &whole.Elems()[position], v.Elems()[i])
	}
}

func clone(g *graph.Graph, v library.Value) library.Value {
	v = rebind(g, v)
	v.Vec = g.Concat(v.Vec)
	for i, field := range v.Fields {
		v.Fields[i] = clone(g, field)
	}
	return v
}
