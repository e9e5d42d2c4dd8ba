package graph

import (
	"cmp"
	"slices"
)

// A place is one lane in the schedule, or with index -1 a whole batch.
type place struct{ run, index int32 }

// emitCones emits, for each integer input, a routine that recomputes just the
// lanes that depend on it.
func (e *emitter) emitCones() {
	ints := e.nodes[1]
	if ints.n == 0 {
		return
	}
	readers := e.readersOfInts()
	// When every integer reaches most of the model, cones take memory and save nothing.
	budget := 16*len(e.code.initial) + 1<<22
	e.code.cones = make([]*routine, ints.n)
	for i := range e.code.cones {
		cone := e.cone(handle(ints.id, i), readers)
		budget -= len(cone)
		if budget < 0 {
			return
		}
		e.code.cones[i] = e.emitCone(handle(ints.id, i), cone)
	}
}

// readersOfInts returns the readers of every value that may depend on an integer input.
func (e *emitter) readersOfInts() map[Real][]place {
	discrete := make([]bool, len(e.nodes))
	discrete[1] = true
	readers := map[Real][]place{}
	var buf [MaxArity]Real
	for run, b := range e.runs {
		note := func(operands []Real, index int) {
			for _, r := range operands {
				if !r.Known() && discrete[r.node()] {
					readers[r] = append(readers[r], place{int32(run), int32(index)})
					discrete[b.node.id] = true
				}
			}
		}
		note(b.node.shared(), -1)
		for index, lane := range b.lanes {
			note(b.node.own(int(lane), &buf), index)
		}
	}
	return readers
}

// cone returns the lanes that depend on root, in the order of the schedule.
func (e *emitter) cone(root Real, readers map[Real][]place) []place {
	var cone []place
	seen := map[place]bool{}
	pending := slices.Clone(readers[root])
	for len(pending) > 0 {
		p := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if seen[p] {
			continue
		}
		seen[p] = true
		b := e.runs[p.run]
		if p.index < 0 {
			for index := range b.lanes {
				pending = append(pending, place{p.run, int32(index)})
			}
			continue
		}
		cone = append(cone, p)
		pending = append(pending, readers[handle(b.node.id, int(b.lanes[p.index]))]...)
	}
	slices.SortFunc(cone, func(a, b place) int { return cmp.Or(cmp.Compare(a.run, b.run), cmp.Compare(a.index, b.index)) })
	return cone
}

func (e *emitter) emitCone(root Real, cone []place) *routine {
	e.routine, e.scalars = new(routine), nil
	values := []Real{root}
	for len(cone) > 0 {
		size := 1
		for size < len(cone) && cone[size] == (place{cone[0].run, cone[0].index + int32(size)}) {
			size++
		}
		b := e.runs[cone[0].run]
		b.lanes = b.lanes[cone[0].index:][:size]
		e.emitBatch(b)
		for _, lane := range b.lanes {
			values = append(values, handle(b.node.id, int(lane)))
		}
		cone = cone[size:]
	}
	slices.SortFunc(values, func(a, b Real) int { return cmp.Compare(e.slotOf(a), e.slotOf(b)) })
	for _, r := range values {
		if weights := e.facts[r.node()].weights; weights != nil {
			e.routine.addTerm(e.slotOf(r), weights[r.lane()])
		}
	}
	return e.routine
}
