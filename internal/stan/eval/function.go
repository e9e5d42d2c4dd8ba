package eval

import (
	"cmp"
	"strings"

	"github.com/bayesq/bayesq/internal/base/limits"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
)

// A function is a user's function.
type function struct {
	*syntax.Func
	body stmt
	// whole is the body as a script, and as a region.
	whole *part
	// isDensity is set if its calls of _lupdf follow how it was called itself.
	isDensity bool
}

func (c *compiler) function(source *syntax.Func) *function {
	fn := c.functions[source]
	if fn == nil {
		fn = &function{Func: source, isDensity: strings.HasSuffix(source.Name, "_lpdf") || strings.HasSuffix(source.Name, "_lpmf")}
		c.functions[source] = fn // first, as it may call itself
		inner, body := &compiler{table: c.table, functions: c.functions, bodies: c.bodies}, cmp.Or(c.bodies[source], source.Body)
		fn.whole = &part{pos: source.Pos, script: script{compiler: inner, stmts: []syntax.Stmt{body}, function: fn}}
		fn.body = inner.stmt(body)
	}
	return fn
}

func (fn *function) call(caller *frame, site *callSite, args []library.Value, autodiff uint64, unnormalized bool) library.Value {
	if !caller.mask.Known() {
		fn.checkRecursion(caller)
	}
	f := fn.enter(caller, site, autodiff, unnormalized)
	for i := range fn.Params {
		if t := &fn.Params[i].Type; t.IsScalar() {
			f.scalars[i] = only(args[i].Vec)
		} else {
			f.values[i] = args[i]
			retype(&f.values[i], t)
		}
	}
	statement, calling := f.statement, f.calling
	f.calling = nil
	switch {
	case f.scripted():
		fn.whole.runFunction(f)
		result := f.result
		f.leave()
		f.statement, f.calling = statement, calling
		return result
	case f.regions == nil:
		fn.body(f)
	case !f.regions.chosen[fn.whole] || !f.outline(fn.whole):
		f.active = append(f.active, fn.whole)
		fn.body(f)
		f.active = f.active[:len(f.active)-1]
	}
	left := f.mask
	f.setMask(f.entered)
	f.statement, f.calling = statement, calling
	if fn.Result.Base != types.Void {
		switch {
		case f.returned:
		case left == stopped:
			rejectAt(site.pos, "%s rejects whichever way it goes", fn.Name)
		default:
			fn.failToReturn(site.pos)
		}
		retype(&f.result, &fn.Result)
	}
	return f.result
}

func (fn *function) failToReturn(pos syntax.Pos) {
	failAt(pos, "%s ended without returning a value", fn.Name)
}

// enter returns the frame of a call, without its arguments. That of a script must be left.
func (fn *function) enter(caller *frame, site *callSite, autodiff uint64, unnormalized bool) (f *frame) {
	if caller.depth >= limits.StanCallDepth {
		failAt(site.pos, "functions call each other more than %d deep; check that the recursion ends", limits.StanCallDepth)
	}
	caller.heedNowAndThen()
	if caller.scripted() {
		f = caller.borrowFrame(fn.Slots)
	} else {
		f = caller.newFrame(fn.Slots)
		f.path = caller.pathTo(site.site)
	}
	f.function, f.caller, f.site, f.depth, f.entered = fn, caller, site, caller.depth+1, caller.mask
	f.autodiff = syntax.FromParameters | syntax.Autodiff(autodiff<<1)
	f.propto = caller.propto && (unnormalized || !fn.isDensity)
	return f
}

// checkRecursion gives up tracing if only a parameter can end fn's recursion.
func (fn *function) checkRecursion(caller *frame) {
	for f := caller; f != nil; f = f.caller {
		if f.function == fn && f.entered != caller.mask {
			caller.needNumber(caller.mask)
		}
	}
}
