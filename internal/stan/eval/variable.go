package eval

import (
	"fmt"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/base/limits"
	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/library/constraint"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
)

// A sizedType is the compiled type of a declaration.
type sizedType struct {
	*syntax.SizedType
	sizes                            []scalarExpr
	lower, upper, offset, multiplier valueExpr // nil if absent
	members                          []*sizedType
	site                             int
}

func (c *compiler) sizedType(source *syntax.SizedType) *sizedType {
	optional := func(e syntax.Expr) valueExpr {
		if e == nil {
			return nil
		}
		return c.value(e)
	}
	t := &sizedType{
		SizedType: source, site: c.newSites(1),
		lower: optional(source.Lower), upper: optional(source.Upper),
		offset: optional(source.Offset), multiplier: optional(source.Multiplier),
	}
	for _, size := range source.Sizes {
		t.sizes = append(t.sizes, c.scalar(size))
	}
	for _, member := range source.Members {
		t.members = append(t.members, c.sizedType(member))
	}
	return t
}

// blank returns an unassigned value of the type, inside arrays of the outer sizes.
func (t *sizedType) blank(f *frame, name string, outer []int) library.Value {
	var room [mostInline]int
	dims := append(room[:0], outer...)
	elements := float64(library.Size(outer))
	for i, size := range t.sizes {
		n := f.g.Value(size(f))
		elements *= n
		if n < 0 {
			failAt(t.Sizes[i].Position(), "a size of %s is %.0f, but it must be at least 0", name, n)
		} else if elements > limits.StanElements {
			failAt(t.Sizes[i].Position(), "%s has more elements than the limit of %d", name, limits.StanElements)
		}
		dims = append(dims, int(n))
	}
	v := library.Value{Dims: keptDims(dims), Base: t.Type.Base}
	if t.members != nil {
		v.Vec = f.g.Zeros(0)
		for _, member := range t.members {
			v.Fields = append(v.Fields, member.blank(f, name, v.Dims))
		}
		return v
	}
	v.Vec = f.g.Scalar(unassigned(v.Base)).Broadcast(library.Size(v.Dims))
	return v
}

// A leaf is a variable, or a member of a tuple, with no tuple in it. Its Value
// shares the variable's memory.
type leaf struct {
	library.Value
	name string
	t    *sizedType
}

// eachLeaf visits the leaves of v in Stan's order.
func (t *sizedType) eachLeaf(name string, v library.Value, visit func(leaf)) {
	switch {
	case t.members == nil:
		visit(leaf{v, name, t})
	case len(v.Dims) > 0:
		for i := range v.Dims[0] {
			t.eachLeaf(fmt.Sprintf("%s[%d]", name, i+1), v.Item(i), visit)
		}
	default:
		for i, member := range t.members {
			member.eachLeaf(fmt.Sprintf("%s.%d", name, i+1), v.Fields[i], visit)
		}
	}
}

// constraint evaluates the leaf's bounds, and enters its site.
func (l leaf) constraint(f *frame) constraint.Constraint {
	bound := func(e valueExpr) graph.Vec {
		if e == nil {
			return f.g.Zeros(0)
		}
		v := e(f)
		if len(v.Dims) > len(l.Dims) || !library.SameDims(v.Dims, l.Dims[len(l.Dims)-len(v.Dims):]) {
			failAt(l.t.Pos, "%s has size %s, but its bound, offset or multiplier has size %s",
				l.name, library.ShowDims(l.Dims), library.ShowDims(v.Dims))
		}
		if v.IsScalar() {
			return v.Vec
		}
		return v.Gather(l.Len(), func(i int) int { return i % v.Len() })
	}
	c := constraint.Constraint{
		Kind:  l.t.Constraint,
		Lower: bound(l.t.lower), Upper: bound(l.t.upper), Offset: bound(l.t.offset), Multiplier: bound(l.t.multiplier),
	}
	f.enter(l.t.site)
	return c
}

// A variable is declared at the top level of a block.
type variable struct {
	*syntax.Decl
	t      *sizedType
	shape  library.Value // of an output, without its elements
	writes writes        // of a generated quantity
}

// shapeOf returns v without its elements.
func shapeOf(v library.Value) library.Value {
	shape := library.Value{Dims: v.Dims, Base: v.Base}
	for _, field := range v.Fields {
		shape.Fields = append(shape.Fields, shapeOf(field))
	}
	return shape
}

// blankLike returns a value of a shape, all NaN. Its memory was afforded when the shape was found.
func blankLike(g *graph.Graph, shape library.Value) library.Value {
	v := library.Value{Vec: g.Vec(nil), Dims: shape.Dims, Base: shape.Base}
	for _, field := range shape.Fields {
		v.Fields = append(v.Fields, blankLike(g, field))
	}
	if v.Fields == nil {
		v.Vec = g.Vec(slices.Repeat([]graph.Real{graph.Number(math.NaN())}, library.Size(v.Dims)))
	}
	return v
}

// value returns the variable, sharing its memory.
func (v *variable) value(f *frame) library.Value {
	if v.Type.Type.IsScalar() {
		return library.Value{Vec: f.g.Vec(f.scalars[v.Slot : v.Slot+1]), Base: v.Type.Type.Base}
	}
	return f.values[v.Slot]
}

func (v *variable) set(f *frame, value library.Value) {
	if v.Type.Type.IsScalar() {
		f.scalars[v.Slot] = only(value.Vec)
	} else {
		f.values[v.Slot] = value
	}
}

// create gives the variable fresh memory, and visits its leaves.
func (v *variable) create(f *frame, visit func(leaf)) {
	f.statement = &v.Pos
	v.set(f, v.t.blank(f, v.Name, nil))
	v.eachLeaf(f, visit)
}

func (v *variable) eachLeaf(f *frame, visit func(leaf)) {
	f.statement = &v.Pos
	v.t.eachLeaf(v.Name, v.value(f), visit)
}

func (v *variable) validate(f *frame) {
	v.eachLeaf(f, func(l leaf) { l.constraint(f).Validate(l.name, l.Value) })
}

// eachColumn visits the positions of a leaf's elements in the order of output
// columns, where the first index runs fastest.
func (l leaf) eachColumn(visit func(position int)) {
	if len(l.Dims) < 2 || len(l.Dims) == 2 && l.Base == types.Matrix {
		for position := range l.Len() {
			visit(position)
		}
		return
	}
	strides, stride := make([]int, len(l.Dims)), 1
	for step := len(l.Dims) - 1; step >= 0; step-- {
		dim := storageOrder(&l.Value, step)
		strides[dim], stride = stride, stride*l.Dims[dim]
	}
	for column := range l.Len() {
		position := 0
		for dim, size := range l.Dims {
			position, column = position+column%size*strides[dim], column/size
		}
		visit(position)
	}
}
