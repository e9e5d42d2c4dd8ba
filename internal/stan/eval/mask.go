package eval

import (
	"errors"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
)

// A branch on a parameter is traced by running both arms, each under a mask
// that is 1 where the arm is taken. Assignments under a mask choose between the
// new value and the old; jumps move their mask to where they land.

var running, stopped = graph.Bool(true), graph.Bool(false)

// jumps holds the masks that have left the innermost loop, or its current
// round, and counts the jumps of each kind.
type jumps struct {
	broke, continued           graph.Real
	breaks, continues, returns int
}

func (j *jumps) count() int { return j.breaks + j.continues + j.returns }

func (m *machine) setMask(mask graph.Real) {
	m.mask = mask
	m.g.SetMask(mask)
}

// either returns the union of two masks that do not overlap.
func (f *frame) either(site int, a, b graph.Real) graph.Real {
	switch {
	case a == stopped:
		return b
	case b == stopped:
		return a
	}
	f.enter(site)
	return only(f.g.Scalar(a).Add(f.g.Scalar(b)))
}

// split divides the current mask by a traced condition.
func (f *frame) split(site int, cond graph.Real) (then, otherwise graph.Real) {
	f.enter(site)
	isFalse := f.g.Scalar(cond).Eq(f.g.Const(0))
	isTrue := isFalse.Eq(f.g.Const(0))
	if f.mask != running {
		mask, none := f.g.Scalar(f.mask), f.g.Const(0)
		isTrue, isFalse = graph.Where(isTrue, mask, none), graph.Where(isFalse, mask, none)
	}
	return only(isTrue), only(isFalse)
}

// run runs a statement, if the mask has not stopped.
func (f *frame) run(s stmt) {
	switch f.mask {
	case running:
		s(f)
	case stopped:
	default:
		f.guard(func() { s(f) })
	}
}

// guard runs body under a traced mask. A rejection there holds only where the
// mask does, so it becomes a check in the trace, and stops the mask.
func (f *frame) guard(body func()) (ok bool) {
	mask := f.mask
	err := f.catch(body)
	if err == nil {
		return true
	}
	if errors.Is(err, graph.ErrCanceled) || errors.Is(err, graph.ErrOverBudget) { // these say nothing of the branch
		graph.Reject(err)
	}
	if f.mask != stopped {
		mask = f.mask
	}
	f.setMask(running)
	f.enter(0)
	if errors.Is(err, graph.ErrFatal) {
		f.g.Scalar(mask).Insist(0, 0, nil)
	} else {
		f.g.Scalar(mask).Require(0, 0, nil)
	}
	f.setMask(stopped)
	return false
}

// branch traces both arms of an if statement.
func (f *frame) branch(site int, cond graph.Real, then, otherwise stmt) {
	outer, jumpsBefore := f.mask, f.count()
	thenMask, elseMask := f.split(site, cond)
	f.setMask(thenMask)
	f.run(then)
	thenMask = f.mask
	f.setMask(elseMask)
	f.run(otherwise)
	if f.count() > jumpsBefore {
		outer = f.either(site+1, thenMask, f.mask)
	}
	f.setMask(outer)
}

// choose traces both arms of a conditional expression.
func (f *frame) choose(site int, cond graph.Real, then, otherwise valueExpr) library.Value {
	outer := f.mask
	thenMask, elseMask := f.split(site, cond)
	var a, b library.Value
	f.setMask(thenMask)
	haveA := f.guard(func() { a = then(f) })
	f.setMask(elseMask)
	haveB := f.guard(func() { b = otherwise(f) })
	f.setMask(outer)
	switch {
	case !haveA && !haveB:
		f.needNumber(cond)
	case !haveA:
		return b
	case !haveB:
		return a
	}
	f.enter(site + 1)
	return f.where(cond, a, b)
}

// where returns a where cond is not 0, and b elsewhere.
func (f *frame) where(cond graph.Real, a, b library.Value) library.Value {
	if !library.SameDims(a.Dims, b.Dims) {
		f.needNumber(cond)
	}
	if a.Fields == nil {
		return a.With(graph.Where(f.g.Scalar(cond), a.Vec, b.Vec))
	}
	fields := make([]library.Value, len(a.Fields))
	for i := range fields {
		fields[i] = f.where(cond, a.Fields[i], b.Fields[i])
	}
	a.Fields = fields
	return a
}

// needNumber gives up tracing if r is not a number: what comes next cannot be
// expressed by masks.
func (f *frame) needNumber(r graph.Real) { f.g.Value(r) }

// A loop keeps track of the masks while a loop runs.
type loop struct {
	*frame
	site  int
	entry graph.Real
	outer jumps
	// doubtful counts the rounds after a break or a return that depends on a parameter.
	doubtful int
}

// mostDoubtful rounds run under masks. Those are vector operations, and so cost a fraction of real
// branching, but all of them run, where a loop with many more was probably meant to be left early.
const mostDoubtful = 32

func (f *frame) startLoop(site int) loop {
	l := loop{frame: f, site: site, entry: f.mask, outer: f.jumps}
	f.broke = stopped
	return l
}

// round runs the body once, and reports whether the loop goes on.
func (l *loop) round(body stmt) bool {
	l.g.HeedCancel()
	if l.mask != l.entry {
		l.doubtful++
	}
	if l.doubtful > mostDoubtful {
		l.needNumber(l.mask)
	}
	start, left := l.mask, l.breaks+l.returns
	l.continued = stopped
	l.run(body)
	switch {
	case l.breaks+l.returns > left:
		l.setMask(l.either(l.site, l.mask, l.continued))
	case l.mask != start:
		l.setMask(start)
	}
	return l.mask != stopped
}

func (l *loop) end() {
	mask := l.entry
	if l.returns > l.outer.returns {
		mask = l.either(l.site+1, l.mask, l.broke)
	}
	l.setMask(mask)
	l.outer.returns = l.returns
	l.jumps = l.outer
}

func only(v graph.Vec) graph.Real { return v.Elems()[0] }
