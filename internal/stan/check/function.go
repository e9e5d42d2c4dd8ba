package check

import (
	"slices"

	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
)

// functions checks the functions block, in which any function may call any other.
func (c *checker) functions() {
	var defined []*syntax.Func
	byHeader := map[string]*syntax.Func{}
	for _, f := range c.program.Funcs {
		if f.Body == nil {
			continue
		}
		if earlier := byHeader[header(f)]; earlier != nil {
			fail(f, "%s is already defined, at %s", header(f), earlier.Pos)
		}
		checkSuffix(f)
		byHeader[header(f)] = f
		c.funcs[f.Name] = append(c.funcs[f.Name], f)
		defined = append(defined, f)
	}
	for _, f := range c.program.Funcs {
		if definition := byHeader[header(f)]; definition == nil || !definition.Result.Equal(f.Result) {
			fail(f, "%s %s is declared but never defined; functions written in C++ are not supported", f.Result, header(f))
		}
	}
	c.program.Funcs = defined
	for _, f := range defined {
		c.function(f)
	}
}

func header(f *syntax.Func) string { return f.Name + types.List(paramTypes(f)) }

func paramTypes(f *syntax.Func) []types.Type {
	list := make([]types.Type, len(f.Params))
	for i, p := range f.Params {
		list[i] = p.Type
	}
	return list
}

// checkSuffix holds a function to what its name promises.
func checkSuffix(f *syntax.Func) {
	switch {
	case hasSuffix(f.Name, "_lupdf", "_lupmf"):
		fail(f, "define %s instead; %s then comes with it", normalizedName(f.Name), f.Name)
	case !hasSuffix(f.Name, "_lpdf", "_lpmf"):
	case !f.Result.Is(types.Real):
		fail(f, "%s must return real, as it is a log density", f.Name)
	case len(f.Params) == 0:
		fail(f, "%s needs the variate as its first argument", f.Name)
	case hasSuffix(f.Name, "_lpdf") && !f.Params[0].Type.HasReals():
		fail(f.Params[0], "the variate of an _lpdf function is real; for ints, end the name in _lpmf")
	case hasSuffix(f.Name, "_lpmf") && f.Params[0].Type.HasReals():
		fail(f.Params[0], "the variate of an _lpmf function is int; for reals, end the name in _lpdf")
	}
}

func (c *checker) function(f *syntax.Func) {
	c.frame = newFrame()
	c.fn = f
	for i, p := range f.Params {
		s := symbol{typ: p.Type, readOnly: "an argument of the function"}
		if p.Type.HasReals() && !p.DataOnly {
			s.autodiff = syntax.FromArgument(i)
		}
		// Stan gives all of a function's locals the common type of its arguments.
		c.locals |= s.autodiff
		c.declare(p.Pos, p.Name, s)
	}
	c.nested(f.Body)
	if !f.Result.Is(types.Void) && !neverEnds(f.Body) {
		fail(f, "%s can reach its end without returning a value", f.Name)
	}
	f.Slots = c.slots
}

// neverEnds reports whether control cannot pass from s to the statement after it.
func neverEnds(s syntax.Stmt) bool {
	switch s := s.(type) {
	case *syntax.Return:
		return true
	case *syntax.Message:
		return s.Kind != syntax.Print
	case *syntax.Block:
		return slices.ContainsFunc(s.Stmts, neverEnds)
	case *syntax.If:
		return neverEnds(s.Then) && neverEnds(s.Else)
	case *syntax.For: // Stan trusts a loop to run; the evaluator catches one that does not
		return neverEnds(s.Body) && !breaks(s.Body)
	case *syntax.ForEach:
		return neverEnds(s.Body) && !breaks(s.Body)
	case *syntax.While:
		n, constant := s.Cond.(*syntax.Number)
		return constant && n.Value != 0 && !breaks(s.Body)
	}
	return false
}

// breaks reports whether s can break out of the loop around it.
func breaks(s syntax.Stmt) bool {
	switch s := s.(type) {
	case *syntax.Break:
		return true
	case *syntax.Block:
		return slices.ContainsFunc(s.Stmts, breaks)
	case *syntax.If:
		return breaks(s.Then) || breaks(s.Else)
	}
	return false
}
