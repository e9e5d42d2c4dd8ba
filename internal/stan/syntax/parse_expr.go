package syntax

import (
	"math"
	"strconv"
	"strings"

	"github.com/bayesq/bayesq/internal/stan/types"
)

// precedence ranks the infix operators that group to the left. Prefix operators
// bind tighter than all of them, and powers tighter still.
var precedence = map[string]int{
	"||": 1,
	"&&": 2,
	"==": 3, "!=": 3,
	"<": 4, "<=": 4, ">": 4, ">=": 4,
	"+": 5, "-": 5,
	"*": 6, "/": 6, "%": 6, ".*": 6, "./": 6,
	`\`: 7, "%/%": 7,
}

func at(pos Pos) ExprInfo { return ExprInfo{Pos: pos} }

func (p *parser) expr() Expr { return p.conditional(p.unary()) }

// optionalExpr reads an expression, unless what follows can only end one.
func (p *parser) optionalExpr() Expr {
	if p.at(",") || p.at("]") || p.at(":") {
		return nil
	}
	return p.expr()
}

func (p *parser) exprs(closer string) []Expr {
	var list []Expr
	p.list(closer, func() { list = append(list, p.expr()) })
	return list
}

// conditional = binary ["?" expr ":" expr], of which the first operand has been read.
func (p *parser) conditional(first Expr) Expr {
	cond := p.binary(first, 1)
	if !p.at("?") {
		return cond
	}
	defer p.nest()()
	e := &Conditional{ExprInfo: at(p.next().pos), Cond: cond, Then: p.expr()}
	p.expect(":")
	e.Else = p.expr()
	return e
}

// binary extends x over the operators of at least the given precedence.
func (p *parser) binary(x Expr, weakest int) Expr {
	for precedence[p.tok.text] >= weakest {
		op := p.next()
		x = &Binary{ExprInfo: at(op.pos), Op: op.text, X: x, Y: p.binary(p.unary(), precedence[op.text]+1)}
	}
	return x
}

// unary = ("-" | "+" | "!") unary | postfix [("^" | ".^") unary]
func (p *parser) unary() Expr {
	defer p.nest()()
	if p.at("-") || p.at("+") || p.at("!") {
		op := p.next()
		return &Unary{ExprInfo: at(op.pos), Op: op.text, X: p.unary()}
	}
	x := p.postfix(p.primary())
	if p.at("^") || p.at(".^") {
		op := p.next()
		return &Binary{ExprInfo: at(op.pos), Op: op.text, X: x, Y: p.unary()}
	}
	return x
}

// postfix = primary {"[" subscript {"," subscript} "]" | "." digits | "'"}
func (p *parser) postfix(x Expr) Expr {
	for {
		switch pos := p.tok.pos; {
		case p.accept("["):
			e := &Index{ExprInfo: at(x.Position()), X: x}
			for more := true; more; more = p.accept(",") {
				e.Subscripts = append(e.Subscripts, p.subscript())
			}
			p.expect("]")
			x = e
		case p.accept("'"):
			x = &Unary{ExprInfo: at(pos), Op: "'", X: x}
		case p.tok.kind == numberToken && p.tok.text[0] == '.':
			n, err := strconv.Atoi(p.next().text[1:])
			if err != nil {
				fail(pos, "%s is not the number of a tuple's member", p.last)
			}
			x = &Member{at(x.Position()), x, n - 1}
		default:
			return x
		}
	}
}

// subscript = [expr] [":" [expr]]
func (p *parser) subscript() Subscript {
	first := p.optionalExpr()
	if p.accept(":") {
		return Subscript{From: first, To: p.optionalExpr()}
	}
	return Subscript{At: first}
}

func (p *parser) primary() Expr {
	pos := p.tok.pos
	switch {
	case p.tok.kind == numberToken:
		return number(p.next())
	case p.accept("{"):
		if p.at("}") {
			fail(pos, "an array expression needs an element; rep_array(0, 0) is an empty array")
		}
		return &ArrayLit{at(pos), p.exprs("}")}
	case p.accept("["):
		return &RowLit{at(pos), p.exprs("]")}
	case p.accept("("):
		first := p.expr()
		if p.accept(",") {
			return &TupleLit{at(pos), append([]Expr{first}, p.exprs(")")...)}
		}
		p.expect(")")
		return first
	case p.accept("target"):
		p.expect("(")
		p.expect(")")
		return &TargetValue{at(pos)}
	case p.at("true") || p.at("false"):
		fail(pos, "Stan has no %s; write 1 for true and 0 for false", p.tok)
	case p.tok.kind != wordToken || isReserved(p.tok.text):
		p.unexpected("an expression")
	}
	name := p.next().text
	if p.accept("(") {
		return p.call(pos, name)
	}
	return &Variable{ExprInfo: at(pos), Name: name}
}

// call = name "(" [expr [("|" | ",") [expr {"," expr}]]] ")"
func (p *parser) call(pos Pos, name string) Expr {
	c := &Call{ExprInfo: at(pos), Name: name}
	for !p.accept(")") {
		if len(c.Args) == 1 && p.accept("|") {
			c.Bar, c.Args = true, append(c.Args, p.exprs(")")...)
			break
		}
		if len(c.Args) > 0 && !p.accept(",") {
			p.unexpected(`"," or ")"`)
		}
		c.Args = append(c.Args, p.expr())
	}
	return c
}

func number(t token) Expr {
	value, err := strconv.ParseFloat(strings.ReplaceAll(t.text, "_", ""), 64)
	n := &Number{ExprInfo{Pos: t.pos, Type: types.Of(types.Int)}, value}
	switch {
	case err != nil:
		fail(t.pos, "this number is too large for a real; positive_infinity() is infinite")
	case strings.ContainsAny(t.text, ".eE"):
		n.Type = types.Of(types.Real)
	case value > math.MaxInt32:
		fail(t.pos, "this number is too large for an int, which ends at %d; add \".0\" to make it a real", math.MaxInt32)
	}
	return n
}
