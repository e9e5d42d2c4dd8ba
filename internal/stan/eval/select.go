package eval

import (
	"slices"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
)

// A choice is an evaluated subscript: the indexes, from 1, along one dimension.
type choice struct {
	indexes []graph.Real
	// A range, which has been checked, has no indexes, but a first position and a count.
	first, count int
	drops        bool // a single index, so the dimension goes
}

func single(index graph.Vec) choice { return choice{indexes: index.Elems(), count: 1, drops: true} }

// at returns the j-th position that a choice selects along a dimension of v.
func (x *indexer) at(f *frame, v *library.Value, dim int, c *choice, j int) int {
	if c.indexes == nil {
		return c.first + j
	}
	return x.position(v, dim, f.g.Value(c.indexes[j]))
}

// choices evaluates the subscripts, into room if that is enough.
func (x *indexer) choices(f *frame, v *library.Value, room *[2]choice) []choice {
	choices := slices.Grow(room[:0], len(x.subscripts))[:len(x.subscripts)]
	for dim, s := range x.subscripts {
		switch {
		case s.single != nil:
			choices[dim] = single(f.g.Scalar(s.single(f)))
		case s.list != nil:
			list := s.list(f)
			choices[dim] = choice{indexes: list.Elems(), count: list.Len()}
		default:
			from, to := 1.0, float64(v.Dims[dim])
			if s.from != nil {
				from = f.g.Value(s.from(f))
			}
			if s.to != nil {
				to = f.g.Value(s.to(f))
			}
			if from <= to {
				first := x.position(v, dim, from)
				choices[dim] = choice{first: first, count: x.position(v, dim, to) + 1 - first}
			}
		}
	}
	return choices
}

// sizes returns those of what choices select from v.
func sizes(v *library.Value, choices []choice) []int {
	var room [mostInline]int
	dims := room[:0]
	for dim, size := range v.Dims {
		if dim >= len(choices) {
			dims = append(dims, size)
		} else if !choices[dim].drops {
			dims = append(dims, choices[dim].count)
		}
	}
	return keptDims(dims)
}

// keptDims returns a copy of dims that can be shared.
func keptDims(dims []int) []int {
	if len(dims) == 1 {
		return library.Length(dims[0])
	}
	return append([]int(nil), dims...)
}

// stretch returns what choices select from v, if that lies side by side and so can share v's memory.
func (x *indexer) stretch(f *frame, v *library.Value, choices []choice) (selected library.Value, ok bool) {
	first, count := 0, 1
	for step := range v.Dims {
		dim := storageOrder(v, step)
		c := choice{count: v.Dims[dim]}
		if dim < len(choices) {
			c = choices[dim]
		}
		if v.Fields != nil || c.count == 0 || len(c.indexes) > 1 || count > 1 && (c.indexes != nil || c.count != v.Dims[dim]) || !f.g.Vec(c.indexes).Known() {
			return selected, false
		}
		first, count = first*v.Dims[dim]+x.at(f, v, dim, &c, 0), count*c.count
	}
	return library.Value{Vec: v.Slice(first, first+count), Dims: sizes(v, choices), Base: v.Base}, true
}

// locate returns the sizes of what choices select from v, and where its elements are.
func (x *indexer) locate(f *frame, v *library.Value, choices []choice) (dims, positions []int) {
	dims = sizes(v, choices)
	f.g.RequireElements(elements(dims))
	positions = make([]int, 1, max(1, library.Size(dims)))
	for step := range v.Dims {
		dim := storageOrder(v, step)
		size, count := v.Dims[dim], v.Dims[dim]
		if dim < len(choices) {
			count = choices[dim].count
		}
		// Each position so far fans out, from the back so as to work in place.
		outer := len(positions)
		positions = slices.Grow(positions, max(0, outer*count-outer))[:max(outer, outer*count)]
		for i := outer - 1; i >= 0; i-- {
			start := positions[i] * size
			for j := range count {
				k := j
				if dim < len(choices) {
					k = x.at(f, v, dim, &choices[dim], j)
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
		known[dim].drops, rest[dim] = false, choice{count: c.count, drops: c.drops}
		if isTraced(c) {
			known[dim] = choice{count: v.Dims[dim]}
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
