package eval

import (
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
)

// writes says where the generated quantities give one of their variables its value.
type writes struct {
	declared, last int // top-level statements: the one that declares it, and the last that assigns to it
	count          int // of the assignments
	// once is set if no element is assigned twice, so that one that has a value has its final value.
	once bool
}

func (m *Model) noteWrites(statements []syntax.Stmt) {
	bySlot := map[int]*writes{}
	for _, v := range m.blocks[syntax.GeneratedQuantities].variables {
		bySlot[v.Slot] = &v.writes
	}
	const unnumbered = -1 // stands for the counter of a loop that has none
	var visit func(step int, s syntax.Stmt, counters []int)
	visit = func(step int, s syntax.Stmt, counters []int) {
		switch s := s.(type) {
		case *syntax.Decl:
			if w := bySlot[s.Slot]; w != nil {
				w.declared, w.last = step, step
				if s.Init != nil {
					w.count++
				}
			}
		case *syntax.Assign:
			for _, target := range syntax.Targets(s.Target) {
				if w := bySlot[syntax.Root(target).Slot]; w != nil {
					w.last, w.count = step, w.count+1
					w.once = w.count == 1 && indexedBy(target, counters)
				}
			}
		case *syntax.For:
			counters = append(slices.Clip(counters), s.Slot)
		case *syntax.ForEach, *syntax.While:
			counters = append(slices.Clip(counters), unnumbered)
		}
		for _, inner := range syntax.Substatements(s) {
			visit(step, inner, counters)
		}
	}
	for step, s := range statements {
		visit(step, s, nil)
	}
}

// indexedBy reports whether each of the loop counters is by itself an index of the target.
func indexedBy(target syntax.Expr, counters []int) bool {
	counters = slices.Clone(counters)
	for index, ok := target.(*syntax.Index); ok; index, ok = index.X.(*syntax.Index) {
		for _, s := range index.Subscripts {
			if v, isVariable := s.At.(*syntax.Variable); isVariable {
				counters = slices.DeleteFunc(counters, func(slot int) bool { return slot == v.Slot })
			}
		}
	}
	return len(counters) == 0
}

// generate runs the generated quantities on numbers. If a statement fails, what was complete before it
// stands, and the rest is NaN. So is a variable that breaks its constraint, with those declared after it.
func (m *Model) generate(f *frame) (err error) {
	b := &m.blocks[syntax.GeneratedQuantities]
	reached := 0
	err = f.catch(func() {
		for ; reached < len(b.steps); reached++ {
			b.steps[reached](f)
		}
	})
	f.setMask(running)
	broken := false
	for _, v := range b.variables {
		complete := v.writes.last < reached
		if complete && !broken {
			invalid := f.catch(func() { v.validate(f) })
			broken = invalid != nil
			if err == nil {
				err = invalid
			}
		}
		switch {
		case complete && !broken:
		case !broken && v.writes.once && v.writes.declared < reached:
			v.eachLeaf(f, leaf.markUnassigned)
		default:
			v.set(f, blankLike(f.g, v.shape))
		}
	}
	return err
}

// markUnassigned makes NaN of the ints that have no value yet, as the reals are.
func (l leaf) markUnassigned() {
	for i, r := range l.Elems() {
		if l.Base == types.Int && r == unassigned(types.Int) {
			l.Elems()[i] = graph.Number(math.NaN())
		}
	}
}
