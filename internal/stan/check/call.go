package check

import (
	"strings"

	"github.com/bayesq/bayesq/internal/base/spell"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
)

// match is an overload that accepts a call's arguments.
type match struct {
	callee    syntax.Callee
	signature *types.Signature // of a library function
	result    types.Type
	cost      int
}

func (c *checker) call(e *syntax.Call) {
	name := c.calledName(e)
	c.checkPlace(e, name)
	c.checkBar(e, name)
	c.resolve(e, name)
	e.Callee.Unnormalized = isUnnormalized(e.Name)
	if e.Name == "fabs" && e.Callee.User == nil && e.Type.Base == types.Int {
		e.Type.Base = types.Real // unlike abs, which replaced it
	}
}

func (c *checker) defined(name string) bool {
	return c.funcs[name] != nil || c.lib.Signatures(name) != nil
}

func isUnnormalized(name string) bool { return hasSuffix(name, "_lupdf", "_lupmf") }

// normalizedName turns foo_lupdf into foo_lpdf, and leaves other names alone.
func normalizedName(name string) string {
	if !isUnnormalized(name) {
		return name
	}
	u := len(name) - len("updf")
	return name[:u] + name[u+1:]
}

// calledName returns the name under which the function that e calls is defined.
func (c *checker) calledName(e *syntax.Call) string {
	name := normalizedName(e.Name)
	if c.defined(name) {
		return name
	}
	c.refuse(e.Pos, e.Name, name)
	for _, modern := range modernNames(name) {
		if c.defined(modern) {
			c.program.WarnOldSyntax(e.Pos, name+" for "+modern)
			return modern
		}
	}
	for _, suffix := range []string{"_lpdf", "_lpmf"} {
		if c.defined(name + suffix) {
			fail(e, `%s is a distribution: use it after "~", or call %[1]s%s or %[1]s_rng`, name, suffix)
		}
	}
	fail(e, "unknown function %q%s", e.Name, spell.Hint(name, c.functionNames()))
	return ""
}

// refuse fails if name is a function of Stan's that the library leaves out.
func (c *checker) refuse(pos syntax.Pos, written, name string) {
	if reason, refused := c.lib.Refusal(name); refused {
		fail(pos, "%s is not supported: %s", written, reason)
	}
}

// checkPlace applies the rules that a function's suffix sets on where it is called.
func (c *checker) checkPlace(e *syntax.Call, name string) {
	switch {
	case hasSuffix(name, "_rng"):
		if c.fixed != "" {
			fail(e, "%s cannot be random; draw it in transformed data", c.fixed)
		}
		if c.block != syntax.TransformedData && c.block != syntax.GeneratedQuantities && !c.inFunction("_rng") {
			fail(e, "%s belongs in generated quantities, transformed data, or a function whose name ends in _rng", name)
		}
	case hasSuffix(name, "_lp"):
		c.requireLP(e.Pos, name)
	case hasSuffix(name, "_jacobian"):
		c.requireJacobian(e.Pos, name)
	case isUnnormalized(e.Name):
		c.requireUnnormalized(e.Pos, e.Name)
	}
}

func (c *checker) requireLP(pos syntax.Pos, what string) {
	if c.block != syntax.TransformedParameters || c.fixed != "" {
		c.requireTarget(pos, what)
	}
}

func (c *checker) requireUnnormalized(pos syntax.Pos, name string) {
	if c.block != syntax.Model && !c.inFunction("_lpdf", "_lpmf", "_lp") {
		fail(pos, "%s belongs in the model block or in a density function; use %s here", name, normalizedName(name))
	}
}

func (c *checker) checkBar(e *syntax.Call, name string) {
	conditional := hasSuffix(name, "_lpdf", "_lpmf", "_lcdf", "_lccdf", "_cdf")
	switch {
	case e.Bar && !conditional:
		fail(e, `only probability functions take a "|"; separate the arguments of %s with commas`, e.Name)
	case e.Bar || !conditional || len(e.Args) < 2 || hasSuffix(e.Name, "_log"):
	case hasSuffix(name, "_cdf"):
		c.program.WarnOldSyntax(e.Pos, `a comma for the "|" of `+name)
	default:
		fail(e, `%s takes a "|" after its first argument: %[1]s(y | ...)`, e.Name)
	}
}

// resolve checks the arguments of e, and picks the best overload of the first name that has one.
func (c *checker) resolve(e *syntax.Call, names ...string) {
	if c.resolveHigherOrder(e, names[0]) {
		return
	}
	c.exprs(e.Args)
	args := typesOf(e.Args)
	for _, name := range names {
		if m, ok := c.matchAny(e, name, args); ok {
			c.bind(e, m)
			return
		}
	}
	fail(e, "%s does not take %s\n%s", e.Name, types.List(args), c.overloads(names))
}

func (c *checker) bind(e *syntax.Call, m match) {
	e.Callee = m.callee
	annotate(e, m.result, e.Args...)
	for i, arg := range e.Args {
		if f := m.callee.User; f != nil && f.Params[i].DataOnly || f == nil && m.signature.DataOnly(i) {
			c.requireData(arg, i, e.Name)
		}
	}
}

func (c *checker) requireData(arg syntax.Expr, index int, function string) {
	switch {
	case arg.Info().Autodiff == 0:
	case c.fn != nil:
		fail(arg, `argument %d of %s must be data; put "data" before the arguments of %s that it comes from`, index+1, function, c.fn.Name)
	default:
		fail(arg, "argument %d of %s must be data, so it cannot involve parameters or local reals", index+1, function)
	}
}

// matchAny prefers the overload with the fewest promotions, and the user's to the library's.
func (c *checker) matchAny(e *syntax.Call, name string, args []types.Type) (best match, found bool) {
	best, found = c.matchLibrary(name, args)
	var rival *syntax.Func
	for _, f := range c.funcs[name] {
		switch cost, ok := types.PromoteAll(args, paramTypes(f)); {
		case !ok || found && cost > best.cost:
		case best.callee.User != nil && cost == best.cost:
			rival = f
		default:
			best, found, rival = match{callee: syntax.Callee{User: f, Name: name}, result: f.Result, cost: cost}, true, nil
		}
	}
	requireNoRival(e, best.callee.User, rival)
	return best, found
}

func requireNoRival(e *syntax.Call, best, rival *syntax.Func) {
	if rival != nil {
		fail(e, "this call fits %s and %s equally well; make an int argument real", header(best), header(rival))
	}
}

func (c *checker) matchLibrary(name string, args []types.Type) (best match, found bool) {
	for _, s := range c.lib.Signatures(name) {
		if result, cost, ok := s.Match(args); ok && (!found || cost < best.cost) {
			best, found = match{syntax.Callee{Name: name}, s, result, cost}, true
		}
	}
	return best, found
}

// overloads lists what the named functions do take.
func (c *checker) overloads(names []string) string {
	lines := []string{"It takes:"}
	for _, name := range names {
		for _, f := range c.funcs[name] {
			lines = append(lines, header(f))
		}
		for _, s := range c.lib.Signatures(name) {
			lines = append(lines, name+s.Params())
		}
	}
	text := strings.Join(lines, "\n  ")
	if legend := types.Legend(text); legend != "" {
		text += "\nwhere " + legend + "."
	}
	return text
}

// resolveHigherOrder resolves a call whose first argument names a user's function, if e is one.
func (c *checker) resolveHigherOrder(e *syntax.Call, name string) bool {
	ref := c.functionArgument(e)
	if ref == nil {
		return false
	}
	c.exprs(e.Args[1:])
	args := typesOf(e.Args)
	var best match
	var rival *syntax.Func
	for _, f := range c.funcs[ref.Callee.Name] {
		args[0] = types.Type{Base: types.Function, Members: append(paramTypes(f), f.Result)}
		switch m, ok := c.matchLibrary(name, args); {
		case !ok:
		case best.signature == nil || m.cost < best.cost:
			best, rival, ref.Callee.User, ref.Type = m, nil, f, args[0]
		case m.cost == best.cost:
			rival = f
		}
	}
	if best.signature == nil {
		fail(e, "%s does not take %s\n%s", e.Name, types.List(args), c.overloads([]string{name}))
	}
	requireNoRival(e, ref.Callee.User, rival)
	e.Args[0] = ref
	c.bind(e, best)
	if first, variadic := best.signature.Extra(); variadic {
		params := ref.Callee.User.Params
		for i := first; i < len(e.Args); i++ {
			if params[len(params)-len(e.Args)+i].DataOnly {
				c.requireData(e.Args[i], i, e.Name)
			}
		}
	}
	return true
}

func (c *checker) functionArgument(e *syntax.Call) *syntax.FuncRef {
	if len(e.Args) == 0 {
		return nil
	}
	switch arg := e.Args[0].(type) {
	case *syntax.FuncRef:
		return arg
	case *syntax.Variable:
		name := normalizedName(arg.Name)
		if _, isVariable := c.symbols[arg.Name]; isVariable || c.funcs[name] == nil {
			return nil
		}
		if hasSuffix(name, "_rng", "_lp", "_jacobian") {
			fail(arg, "%s has side effects, so it cannot be passed to %s", name, e.Name)
		}
		if isUnnormalized(arg.Name) {
			c.requireUnnormalized(arg.Pos, arg.Name)
		}
		return &syntax.FuncRef{ExprInfo: arg.ExprInfo, Callee: syntax.Callee{Name: name, Unnormalized: isUnnormalized(arg.Name)}}
	}
	return nil
}
