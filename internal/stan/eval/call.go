package eval

import (
	"fmt"
	"slices"
	"strings"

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
	call := c.libraryCall(site, args)
	return func(f *frame) library.Value {
		call(f, &f.latest)
		result := f.latest
		f.latest.Vec = graph.Vec{} // it may be large
		return result
	}
}

// A filler computes a value in place. Values are large, and copying them can cost more than a short call.
type filler func(f *frame, dst *library.Value)

func (c *compiler) libraryCall(site *callSite, args []syntax.Expr) filler {
	fillers := make([]filler, len(args))
	var userFunc func(f *frame) library.UserFunc
	for i, arg := range args {
		if ref, isFunc := arg.(*syntax.FuncRef); isFunc {
			fillers[i], userFunc = func(_ *frame, dst *library.Value) { *dst = library.Value{} }, c.userFunc(ref, site)
		} else {
			fillers[i] = c.filler(arg)
		}
	}
	return func(f *frame, dst *library.Value) {
		call := f.beginCall()
		call.Args = slices.Grow(call.Args, len(fillers))[:len(fillers)]
		for i, fill := range fillers {
			fill(f, &call.Args[i])
		}
		if userFunc != nil {
			call.Func = userFunc(f)
		}
		site.invokeInto(f, call, dst)
	}
}

func (c *compiler) filler(e syntax.Expr) filler {
	if t := e.Info().Type; t.IsScalar() {
		scalar := c.scalar(e)
		return func(f *frame, dst *library.Value) {
			dst.Vec, dst.Dims, dst.Fields, dst.Base = f.g.Scalar(scalar(f)), nil, nil, t.Base
		}
	}
	if v, isVariable := e.(*syntax.Variable); isVariable && !c.fit.keeps(e) {
		return func(f *frame, dst *library.Value) { *dst = f.values[v.Slot] }
	}
	if call := c.asLibraryCall(e); call != nil {
		return call
	}
	if slice := c.rangeOfSequence(e); slice != nil {
		return slice
	}
	value := c.value(e)
	return func(f *frame, dst *library.Value) { *dst = value(f) }
}

// asLibraryCall compiles an operator or a call of the library, and returns nil for any other expression.
func (c *compiler) asLibraryCall(e syntax.Expr) filler {
	var callee syntax.Callee
	switch e := e.(type) {
	case *syntax.Unary:
		callee = e.Callee
	case *syntax.Binary:
		callee = e.Callee
	case *syntax.Call:
		callee = e.Callee
	}
	if callee.Name == "" || callee.User != nil || c.fit.keeps(e) {
		return nil
	}
	return c.libraryCall(c.callSite(e, callee, syntax.Operands(e)...), syntax.Operands(e))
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

func (s *callSite) invoke(f *frame, call *library.Call) (result library.Value) {
	s.invokeInto(f, call, &result)
	return result
}

func (s *callSite) invokeInto(f *frame, call *library.Call, result *library.Value) {
	call.Autodiff, call.Propto = s.autodiffArgs(f), s.unnormalized && f.propto
	call.Rand, call.Jacobian, call.Pointwise = f.rand, f.jacobian, f.pointwise
	f.enter(s.site)
	outer := f.calling
	f.calling = s
	mark := f.g.Mark()
	switch {
	case s.random && f.g.Recording():
		*result = s.scalarRNG.trace(f, call, s.result)
	case s.scalarRNG != nil && f.variates != nil:
		*result = s.scalarRNG.replay(f, call, s.result)
	default:
		*result = s.impl(call)
	}
	if f.effects != nil {
		f.effects.noteCall(s, call, *result, mark)
	}
	if f.factors != nil {
		*result = f.factors.see(f, s, call, *result)
	}
	if s.overflows {
		f.requireInts(result.Vec)
	}
	f.calling = outer
	f.callDepth--
	result.Base = s.result.Base
	if s.result.Dims > 0 || result.Fields != nil {
		retype(result, &s.result)
	}
}

// userFunc compiles a function that is the argument of a higher-order one.
func (c *compiler) userFunc(ref *syntax.FuncRef, site *callSite) func(f *frame) library.UserFunc {
	fn := c.function(ref.Callee.User)
	return func(f *frame) library.UserFunc {
		// Only reduce_sum passes on an unnormalized density. Its function gets
		// the sliced argument first, and the shared ones in their own places.
		autodiff := site.autodiffArgs(f)
		if site.name == "map_rect" {
			autodiff >>= 1 // its function gets them all in their order
		} else {
			autodiff = autodiff&^3 | autodiff>>1&1
		}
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
