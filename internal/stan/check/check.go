// Package check resolves the names of a parsed Stan program, types its
// expressions and enforces the rules of its blocks, annotating the tree in place.
package check

import (
	"maps"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/base/spell"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
)

// Library describes the built-in functions.
type Library interface {
	// Signatures returns a function's overloads, or nil.
	Signatures(name string) []*types.Signature
	// Refusal says why a function that Stan has is not supported.
	Refusal(name string) (reason string, refused bool)
	// Names lists the functions, for spelling hints.
	Names() []string
}

// Program checks p and fills in its checked fields. It returns the first error, a *syntax.Error.
func Program(p *syntax.Program, lib Library) (err error) {
	defer recoverError(&err)
	c := newChecker(p, lib)
	c.functions()
	c.frame = newFrame()
	for c.block = syntax.Data; c.block <= syntax.GeneratedQuantities; c.block++ {
		if c.block == syntax.Model {
			c.scoped(func() { c.stmts(p.Blocks[c.block]) })
		} else {
			c.stmts(p.Blocks[c.block])
		}
	}
	p.Slots = c.slots
	return nil
}

// Var is a variable that a stand-alone expression may use.
type Var struct {
	Name string
	Type types.Type
}

// Expr checks an expression outside any program, and returns the tree to evaluate.
// Variable i has slot i.
func Expr(e syntax.Expr, vars []Var, lib Library) (_ syntax.Expr, err error) {
	defer recoverError(&err)
	c := newChecker(new(syntax.Program), lib)
	c.block, c.frame = syntax.Data, newFrame()
	for _, v := range vars {
		c.declare(e.Position(), v.Name, symbol{typ: v.Type})
	}
	return c.expr(e), nil
}

type checker struct {
	program *syntax.Program
	lib     Library
	funcs   map[string][]*syntax.Func
	block   syntax.BlockKind
	frame
	height int    // of the expression being checked
	fixed  string // if set, names the expression being checked, which only data may enter
}

// frame is the state of one function, or of all the blocks together.
type frame struct {
	fn      *syntax.Func
	locals  syntax.Autodiff // of a function's local variables
	symbols map[string]symbol
	names   []string // the keys of symbols, in order of declaration
	slots   int
	scopes  int // around the current statement
	loops   int
}

type symbol struct {
	pos      syntax.Pos
	typ      types.Type
	slot     int
	block    syntax.BlockKind
	autodiff syntax.Autodiff
	readOnly string // what it is, if that can never be assigned to
}

func newChecker(p *syntax.Program, lib Library) *checker {
	return &checker{program: p, lib: lib, funcs: map[string][]*syntax.Func{}}
}

func newFrame() frame { return frame{symbols: map[string]symbol{}} }

// fail ends the check; see recoverError.
func fail(node interface{ Position() syntax.Pos }, format string, args ...any) {
	panic(syntax.Errorf(node.Position(), format, args...))
}

func recoverError(err *error) {
	switch r := recover().(type) {
	case nil:
	case *syntax.Error:
		*err = r
	default:
		panic(r)
	}
}

// declare brings a variable into scope and returns its slot.
func (c *checker) declare(pos syntax.Pos, name string, s symbol) int {
	if earlier, ok := c.symbols[name]; ok {
		fail(pos, "%s is already declared, at %s; Stan lets no name hide another", name, earlier.pos)
	}
	if !s.typ.HasReals() {
		s.autodiff = 0
	}
	s.pos, s.slot, s.block = pos, c.slots, c.block
	c.slots++
	c.symbols[name] = s
	c.names = append(c.names, name)
	return s.slot
}

// scoped runs body, and then forgets the variables that it declared.
func (c *checker) scoped(body func()) {
	outer := len(c.names)
	c.scopes++
	body()
	c.scopes--
	for _, name := range c.names[outer:] {
		delete(c.symbols, name)
	}
	c.names = c.names[:outer]
}

func (c *checker) lookup(v *syntax.Variable) symbol {
	s, ok := c.symbols[v.Name]
	switch {
	case ok:
	case v.Name == "lp__":
		fail(v, `lp__ is not a variable; read it with target(), and add to it with "target +="`)
	case c.funcs[v.Name] != nil || c.lib.Signatures(v.Name) != nil && c.declaredElsewhere(v.Name) == "" && spell.Nearest(v.Name, c.names) == "":
		fail(v, "unknown variable %q; the function of that name is called as %[1]s(...)", v.Name)
	case c.declaredElsewhere(v.Name) != "":
		fail(v, "unknown variable %q; %s", v.Name, c.declaredElsewhere(v.Name))
	default:
		fail(v, "unknown variable %q%s", v.Name, spell.Hint(v.Name, c.names))
	}
	return s
}

// declaredElsewhere explains why a variable that a block declares is not in scope.
func (c *checker) declaredElsewhere(name string) string {
	for block := syntax.Data; block <= syntax.GeneratedQuantities; block++ {
		switch {
		case !slices.ContainsFunc(c.program.Decls(block), func(d *syntax.Decl) bool { return d.Name == name }):
		case c.fn != nil:
			return "a function sees only its arguments, so pass it as one"
		case block < c.block:
			return "variables of the model block end with it, so declare it in transformed parameters"
		default:
			return "it is declared later, in the " + block.String() + " block"
		}
	}
	return ""
}

// localAutodiff is the Autodiff of the real variables that may be declared here.
func (c *checker) localAutodiff() syntax.Autodiff {
	if c.block >= syntax.Parameters && c.block <= syntax.Model {
		return syntax.FromParameters
	}
	return c.locals
}

// inFunction reports whether the code is in a function with one of these suffixes.
func (c *checker) inFunction(suffixes ...string) bool {
	return c.fn != nil && hasSuffix(c.fn.Name, suffixes...)
}

func hasSuffix(name string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(s string) bool { return strings.HasSuffix(name, s) })
}

func (c *checker) functionNames() []string {
	return append(slices.Sorted(maps.Keys(c.funcs)), c.lib.Names()...)
}
