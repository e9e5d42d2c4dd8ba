package pooling

import (
	"slices"

	"github.com/bayesq/bayesq/internal/stan/syntax"
)

// A walker follows one top-level statement, or one call in it.
type walker struct {
	*analysis
	scope   scope
	block   syntax.BlockKind
	step    int
	calling []*syntax.Func
	target  string // what the statement assigns to, for messages

	loops  []loop
	guards []syntax.Expr // the conditions around the statement
	result fact
}

type loop struct {
	counter int // its slot, or -1
	rows    bool
}

func (w *walker) stmt(s syntax.Stmt) {
	switch s := s.(type) {
	case *syntax.Decl:
		w.decl(s)
	case *syntax.Assign:
		for _, target := range syntax.Targets(s.Target) {
			w.assign(target, s.Value)
		}
	case *syntax.Increment:
		w.density(s.Value)
	case *syntax.Tilde:
		w.density(s.Density)
	case *syntax.CallStmt:
		w.expr(s.Call)
	case *syntax.Return:
		if s.Value != nil {
			w.result = w.result.with(w.expr(s.Value))
		}
	case *syntax.If:
		w.expr(s.Cond)
		w.guards = append(w.guards, s.Cond)
		defer func() { w.guards = w.guards[:len(w.guards)-1] }()
	case *syntax.While:
		defer w.enter(loop{-1, w.expr(s.Cond).sized})()
	case *syntax.For:
		bounds := w.expr(s.From).with(w.expr(s.To))
		counter := w.declare(s.Slot, s.Name)
		counter.counter = true
		w.learn(counter, fact{row: bounds.sized || bounds.row, free: bounds.free})
		defer w.enter(loop{s.Slot, counter.row})()
	case *syntax.ForEach:
		over, item := w.expr(s.Over), w.declare(s.Slot, s.Name)
		w.learn(item, over.with(fact{row: over.spans()}))
		defer w.enter(loop{s.Slot, over.spans()})()
	}
	for _, inner := range syntax.Substatements(s) {
		w.stmt(inner)
	}
}

func (w *walker) enter(l loop) (leave func()) {
	w.loops = append(w.loops, l)
	return func() { w.loops = w.loops[:len(w.loops)-1] }
}

// declare returns the variable in a slot.
func (w *walker) declare(slot int, name string) *variable {
	if w.scope[slot] == nil {
		w.scope[slot] = &variable{finished: -1}
	}
	v := w.scope[slot]
	v.name, v.loops = name, len(w.loops)
	return v
}

func (w *walker) decl(d *syntax.Decl) {
	v := w.declare(d.Slot, d.Name)
	v.axes = nil
	for _, size := range d.Type.Sizes {
		n, isLiteral := size.(*syntax.Number)
		f := w.expr(size)
		v.axes = append(v.axes, f.sized || f.content != 0 || isLiteral && slices.Contains(w.rowCounts, n.Value))
	}
	w.learn(v, fact{free: w.block == syntax.Parameters})
	if d.Init != nil {
		w.assign(&syntax.Variable{ExprInfo: syntax.ExprInfo{Type: d.Type.Type}, Slot: d.Slot}, d.Init)
	}
}

func (w *walker) assign(target, value syntax.Expr) {
	slot := syntax.Root(target).Slot
	v := w.scope[slot]
	if w.calling == nil {
		w.target = v.name
	}
	var f fact
	if isReal(target) {
		f = w.operand(value)
	} else {
		f = w.expr(value)
	}
	for _, guard := range w.guards {
		f.free = f.free || w.expr(guard).free
	}
	switch {
	case isReal(target) && w.accumulates(target, value):
		f.row = false
		for _, guard := range w.guards {
			f.content |= w.expr(guard).content
		}
		f = w.mix(f)
	case v.spans():
		f.row = false
	}
	w.learn(v, f)
}

// accumulates reports whether an assignment carries a value from row to row, as in m += x[n].
func (w *walker) accumulates(target, value syntax.Expr) bool {
	slot := syntax.Root(target).Slot
	readsTarget := func(e syntax.Expr) bool { return mentions(e, slot) }
	if !readsTarget(value) && !slices.ContainsFunc(w.guards, readsTarget) {
		return false
	}
	return slices.ContainsFunc(w.loops[w.scope[slot].loops:], func(l loop) bool { return l.rows && !indexedBy(target, l.counter) })
}

// indexedBy reports whether a counter is, give or take a number, an index of the target.
func indexedBy(target syntax.Expr, counter int) bool {
	for index, ok := target.(*syntax.Index); ok; index, ok = index.X.(*syntax.Index) {
		for _, s := range index.Subscripts {
			if _, looksUp := s.At.(*syntax.Index); s.At != nil && !looksUp && mentions(s.At, counter) {
				return true
			}
		}
	}
	return false
}

func (w *walker) density(e syntax.Expr) {
	if w.calling == nil {
		w.target = ""
	}
	f := w.expr(e)
	for _, guard := range w.guards {
		f.content |= w.expr(guard).content
	}
	w.inDensity |= f.content
	if call, ok := e.(*syntax.Call); ok && len(call.Args) > 0 && syntax.Root(call.Args[0]) != nil {
		w.observed[syntax.Root(call.Args[0]).Name] |= f.mixed
	}
}
