package eval

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/bayesq/bayesq/internal/base/limits"
	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
)

// A callSite is one call in the source, of the library or of a user's function.
type callSite struct {
	pos          syntax.Pos
	name         string
	site         int
	result       types.Type
	autodiff     []syntax.Autodiff // by argument
	unnormalized bool
	impl         library.Impl
	random       bool
	overflows    bool       // its result is an int that may not fit
	scalarRNG    *scalarRNG // the scalar form of a random function, if it has one
}

func (c *compiler) callSite(e syntax.Expr, callee syntax.Callee, args ...syntax.Expr) *callSite {
	s := &callSite{
		pos: e.Position(), name: callee.Name, site: c.newSites(1), result: e.Info().Type,
		unnormalized: callee.Unnormalized, random: strings.HasSuffix(callee.Name, "_rng"),
	}
	argTypes := make([]types.Type, len(args))
	for i, arg := range args {
		argTypes[i], s.autodiff = arg.Info().Type, append(s.autodiff, arg.Info().Autodiff)
	}
	if callee.User == nil {
		if s.impl = c.table.Resolve(callee.Name, argTypes); s.impl == nil {
			panic(fmt.Sprintf("eval: %s: the checker passed a call of %s that the library lacks", s.pos, s.name))
		}
		s.overflows = s.result.Base == types.Int && overflowing[s.name]
		if s.random {
			s.scalarRNG = newScalarRNG(c.table, s.name, argTypes, s.result)
		}
	}
	return s
}

// autodiffArgs returns a bit for each argument that Stan would differentiate.
func (s *callSite) autodiffArgs(f *frame) (bits uint64) {
	for i, causes := range s.autodiff {
		if causes&f.autodiff != 0 {
			bits |= uint64(syntax.FromArgument(i)) >> 1
		}
	}
	return bits
}

func (c *compiler) call(e syntax.Expr, callee syntax.Callee, args ...syntax.Expr) valueExpr {
	site := c.callSite(e, callee, args...)
	if callee.User != nil {
		fn, values := c.function(callee.User), c.values(args)
		return func(f *frame) library.Value {
			args := values(f)
			return fn.call(f, site, args, site.autodiffArgs(f), site.unnormalized)
		}
	}
	exprs := make([]valueExpr, len(args))
	var userFunc func(f *frame) library.UserFunc
	for i, arg := range args {
		if ref, isFunc := arg.(*syntax.FuncRef); isFunc {
			exprs[i], userFunc = func(*frame) library.Value { return library.Value{} }, c.userFunc(ref, site)
		} else {
			exprs[i] = c.value(arg)
		}
	}
	return func(f *frame) library.Value {
		call := f.beginCall()
		for _, arg := range exprs {
			call.Args = append(call.Args, arg(f))
		}
		if userFunc != nil {
			call.Func = userFunc(f)
		}
		return site.invoke(f, call)
	}
}

// beginCall returns a Call with no arguments, for invoke to finish.
func (m *machine) beginCall() *library.Call {
	if m.callDepth == len(m.calls) {
		m.calls = append(m.calls, &library.Call{G: m.g})
	}
	call := m.calls[m.callDepth]
	m.callDepth++
	call.Args = call.Args[:0]
	return call
}

func (s *callSite) invoke(f *frame, call *library.Call) library.Value {
	call.Autodiff, call.Propto = s.autodiffArgs(f), s.unnormalized && f.propto
	call.Rand, call.Jacobian, call.Pointwise = f.rand, f.jacobian, f.pointwise
	f.enter(s.site)
	outer := f.calling
	f.calling = s
	mark := f.g.Mark()
	var result library.Value
	switch {
	case s.random && f.g.Recording():
		result = s.scalarRNG.trace(f, call, s.result)
	case s.scalarRNG != nil && f.variates != nil:
		result = s.scalarRNG.replay(f, call, s.result)
	default:
		result = s.impl(call)
	}
	if f.effects != nil && call.Autodiff&1 != 0 {
		f.effects.noteCall(s, call, result, mark)
	}
	if f.factors != nil {
		result = f.factors.see(f, s, call, result)
	}
	if s.overflows {
		f.requireInts(result.Vec)
	}
	f.calling = outer
	f.callDepth--
	if result.Base = s.result.Base; s.result.Dims > 0 || result.Fields != nil {
		retype(&result, &s.result)
	}
	return result
}

// userFunc compiles a function that is the argument of a higher-order one.
func (c *compiler) userFunc(ref *syntax.FuncRef, site *callSite) func(f *frame) library.UserFunc {
	fn := c.function(ref.Callee.User)
	return func(f *frame) library.UserFunc {
		// Only reduce_sum passes on an unnormalized density. Its function gets
		// the sliced argument first, and the shared ones in their own places.
		autodiff := site.autodiffArgs(f)
		autodiff = autodiff&^3 | autodiff>>1&1
		f.needNoneGathered() // the function may print, or stop the run
		home, inner, choice := f.g, settings{print: f.print, plain: f.plain}, new(regions)
		return func(g *graph.Graph, args []library.Value) (result library.Value) {
			if g == home {
				return fn.call(f, site, args, autodiff, ref.Callee.Unnormalized)
			}
			m := newMachine(g, inner)
			m.tracing(choice, func() { result = fn.call(m.newFrame(0), site, args, 0, false) })
			return result
		}
	}
}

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
		fn.whole.script.runFunction(f)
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
