package pooling

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
)

// measures are the functions that read only the size of their argument.
var measures = []string{"size", "num_elements", "rows", "cols", "dims"}

// blends are the starts of the names of functions that give a row for each row, but compute it from all.
var blends = []string{"qr", "svd", "softmax", "log_softmax", "sort_", "rank", "eigen", "cholesky_decompose", "inverse", "generalized_inverse", "mdivide_"}

func isReal(e syntax.Expr) bool { return e.Info().Type.IsNumeric() && e.Info().Type.Base != types.Int }

// expr returns what is known of e, and keeps e if it is a real summary. An int may be a size or an index.
func (w *walker) expr(e syntax.Expr) fact { return w.keepIf(isReal(e), e) }

// operand is expr where an int is about to become a real, as the largest t does in t / max(t).
func (w *walker) operand(e syntax.Expr) fact { return w.keepIf(e.Info().Type.IsNumeric(), e) }

func (w *walker) keepIf(keepable bool, e syntax.Expr) fact {
	f := w.derive(e)
	reduces := f.reduces
	f.reduces = false
	if f.spans() || f.row || !w.pools(f) || !keepable && w.block == syntax.GeneratedQuantities && w.calling == nil {
		return f
	}
	if counters, ok := w.counters(e); ok && keepable {
		w.kept[e], f.mixed = counters, 0
	} else if reduces {
		f = w.mix(f)
	} else if !keepable {
		return f
	}
	if w.block != syntax.GeneratedQuantities {
		w.summarised |= f.content
	}
	return f
}

// pools reports whether a value that is of no one row could have given the parameters their meaning.
// The generated quantities may repeat a summary, and else just describe the new data.
func (w *walker) pools(f fact) bool {
	switch {
	case f.free:
		return false
	case w.block == syntax.GeneratedQuantities:
		return f.content&w.summarised != 0
	}
	return f.content != 0 || f.sized && w.block == syntax.TransformedData
}

// mix notes a summary that cannot be kept.
func (w *walker) mix(f fact) fact {
	if f.content == 0 || !w.pools(f) {
		return f
	}
	if w.block != syntax.GeneratedQuantities {
		w.summarised |= f.content
	}
	f.mixed |= w.named(cmp.Or(w.target, "a term of the model"))
	return f
}

// counters returns the loop counters that e reads, and whether all else that it reads is finished.
func (w *walker) counters(e syntax.Expr) (slots []int, ok bool) {
	ok = w.calling == nil
	eachVariable(e, func(use *syntax.Variable) {
		switch v := w.scope[use.Slot]; {
		case v.counter:
			slots = append(slots, use.Slot)
		case v.finished < 0 || w.block == syntax.TransformedData && w.step < v.finished:
			ok = false
		}
	})
	return slots, ok
}

func (w *walker) derive(e syntax.Expr) fact {
	switch e := e.(type) {
	case *syntax.Variable:
		return w.scope[e.Slot].fact
	case *syntax.TargetValue:
		return fact{free: true}
	case *syntax.Index:
		return w.index(e)
	case *syntax.Call:
		return w.call(e)
	case *syntax.Binary:
		return w.binary(e)
	}
	f, operands := w.operands(e)
	if u, ok := e.(*syntax.Unary); ok && u.Op == "'" && len(f.axes) == 2 {
		f.axes = []bool{operands[0].axis(1), operands[0].axis(0)}
	}
	return f
}

func (f fact) axis(i int) bool { return 0 <= i && i < len(f.axes) && f.axes[i] }

// operands returns what is known of e if it works element by element, and of each operand.
func (w *walker) operands(e syntax.Expr) (f fact, each []fact) {
	f.axes = make([]bool, e.Info().Type.Rank())
	for _, operand := range syntax.Operands(e) {
		// Beside a container, an int may be a size or an index.
		_, isCall := e.(*syntax.Call)
		g := w.keepIf(isReal(operand) || isReal(e) && operand.Info().Type.IsScalar() && (!isCall || len(f.axes) == 0 && w.allScalar(e)), operand)
		each = append(each, g)
		sizes := isCall && operand.Info().Type.Is(types.Int) && (g.sized || g.content != 0)
		if sizes {
			g.mixed = 0
		}
		f = f.with(g)
		f.reduces = f.reduces || g.spans()
		for i := range f.axes {
			f.axes[i] = f.axes[i] || g.axis(i) || sizes || g.spans() && len(g.axes) != len(f.axes)
		}
	}
	return f, each
}

// allScalar reports whether e applies a built-in function to scalars.
func (w *walker) allScalar(e syntax.Expr) bool {
	call := e.(*syntax.Call)
	return call.Callee.User == nil && !slices.ContainsFunc(call.Args, func(arg syntax.Expr) bool { return !arg.Info().Type.IsScalar() })
}

func (w *walker) binary(e *syntax.Binary) fact {
	f, each := w.operands(e)
	x, y, xType, yType := each[0], each[1], e.X.Info().Type, e.Y.Info().Type
	switch {
	case e.Op == "*" && !xType.IsScalar() && !yType.IsScalar():
		f.axes = nil
		if xType.Base != types.RowVector {
			f.axes = append(f.axes, x.axis(0))
		}
		if yType.Base != types.Vector {
			f.axes = append(f.axes, y.axis(len(y.axes)-1))
		}
	case (e.Op == "-" || e.Op == "/") && y.origin && !x.origin && x.content != 0:
		f = w.mix(f) // t - t[1] may or may not be meant to start anew
	}
	return f
}

func (w *walker) index(e *syntax.Index) fact {
	base := w.expr(e.X)
	f := base
	f.axes = nil
	for dim, s := range e.Subscripts {
		var at fact
		for _, part := range []syntax.Expr{s.At, s.From, s.To} {
			if part != nil {
				g := w.expr(part)
				at = at.with(g)
				at.axes = append(at.axes, g.axes...)
			}
		}
		if counter, ok := s.At.(*syntax.Variable); ok && base.axis(dim) && w.scope[counter.Slot].counter {
			w.learn(w.scope[counter.Slot], fact{row: true})
			at.row = true
		}
		at.mixed = 0 // an index belongs to the new data
		f = f.with(at)
		switch {
		case !s.IsSingle():
			f.axes = append(f.axes, base.axis(dim) || at.spans() || at.sized)
		case base.axis(dim):
			f.row, f.origin = true, !at.row && !at.free
		}
	}
	for dim := len(e.Subscripts); dim < len(base.axes); dim++ {
		f.axes = append(f.axes, base.axes[dim])
	}
	return f
}

func (w *walker) call(e *syntax.Call) fact {
	f, args := w.operands(e)
	name := e.Callee.Name
	f.free = f.free || strings.HasSuffix(name, "_rng")
	switch {
	case e.Callee.User != nil:
		return f.with(w.body(e, args))
	case slices.Contains(measures, name):
		rows := args[0].spans()
		if name == "cols" {
			rows = args[0].axis(len(args[0].axes) - 1)
		}
		return fact{axes: f.axes, sized: rows}
	case name == "col":
		f.axes = []bool{args[0].axis(0)}
	case name == "row":
		f.axes, f.row = []bool{args[0].axis(1)}, f.row || args[0].axis(0)
	case name == "crossprod":
		f.axes = []bool{args[0].axis(1), args[0].axis(1)}
	case strings.HasPrefix(name, "columns_dot_"):
		f.axes = []bool{args[0].axis(1)}
	case slices.ContainsFunc(args, fact.spans) && slices.ContainsFunc(blends, func(start string) bool { return strings.HasPrefix(name, start) }):
		return w.mix(f)
	}
	return f
}

// body follows a call into a user's function, and returns the summaries that its result depends on.
func (w *walker) body(e *syntax.Call, args []fact) fact {
	fn := e.Callee.User
	if slices.Contains(w.calling, fn) {
		return fact{}
	}
	if w.callees[e] == nil {
		w.callees[e] = scope{}
	}
	inner := walker{analysis: w.analysis, scope: w.callees[e], block: w.block, calling: append(slices.Clip(w.calling), fn), target: w.target}
	for slot, arg := range args {
		v := inner.declare(slot, fn.Params[slot].Name)
		v.axes = arg.axes
		w.learn(v, arg)
	}
	inner.stmt(fn.Body)
	return fact{mixed: inner.result.mixed}
}
