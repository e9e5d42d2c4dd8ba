package bo

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// An expression is arithmetic on the values of names. It is NaN if one of them is.
type expression func(value func(name string) float64) float64

// An expressionParser reads an expression from the front of rest, by recursive descent.
type expressionParser struct {
	rest string
	// known are names that may hold a hyphen, which is otherwise a minus.
	known []string
	// names collects those that were read.
	names []string
	err   error
}

var (
	numberToken = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?`)
	nameToken   = regexp.MustCompile("^(?:[\\pL_][\\pL\\pN_.]*|`[^`]+`)")
)

// take consumes the first of the tokens that comes next, and returns it, or else "".
func (p *expressionParser) take(tokens ...string) string {
	p.rest = strings.TrimSpace(p.rest)
	for _, token := range tokens {
		if rest, ok := strings.CutPrefix(p.rest, token); ok {
			p.rest = rest
			return token
		}
	}
	return ""
}

func (p *expressionParser) expected(what string) {
	if p.err == nil && p.rest == "" {
		p.err = fmt.Errorf("it ends where %s should be", what)
	} else if p.err == nil {
		p.err = fmt.Errorf("it has %q where %s should be", p.rest, what)
	}
}

var operations = map[string]func(a, b float64) float64{
	"+": func(a, b float64) float64 { return a + b }, "-": func(a, b float64) float64 { return a - b },
	"*": func(a, b float64) float64 { return a * b }, "/": func(a, b float64) float64 { return a / b },
	"%": math.Mod, "^": math.Pow, "**": math.Pow,
}

func combine(operator string, a, b expression) expression {
	operate := operations[operator]
	return func(value func(string) float64) float64 { return operate(a(value), b(value)) }
}

func constant(v float64) expression { return func(func(string) float64) float64 { return v } }

// sum = product {("+" | "-") product}
func (p *expressionParser) sum() expression { return p.chain(p.product, "+", "-") }

// product = factor {("*" | "/" | "%") factor}
func (p *expressionParser) product() expression { return p.chain(p.factor, "*", "/", "%") }

func (p *expressionParser) chain(operand func() expression, operators ...string) expression {
	e := operand()
	for operator := p.take(operators...); operator != ""; operator = p.take(operators...) {
		e = combine(operator, e, operand())
	}
	return e
}

// factor = "-" factor | atom [("^" | "**") factor]
func (p *expressionParser) factor() expression {
	if p.take("-") != "" {
		return combine("-", constant(0), p.factor())
	}
	e := p.atom()
	if operator := p.take("^", "**"); operator != "" {
		return combine(operator, e, p.factor())
	}
	return e
}

// atom = number | name | "`" any name "`" | "(" sum ")"
func (p *expressionParser) atom() expression {
	if p.take("(") != "" {
		e := p.sum()
		if p.take(")") == "" {
			p.expected(")")
		}
		return e
	}
	if text := numberToken.FindString(p.rest); text != "" {
		p.take(text)
		v, _ := strconv.ParseFloat(text, 64) // one that is too large is infinite
		return constant(v)
	}
	token := nameToken.FindString(p.rest)
	for _, name := range p.known {
		if len(name) > len(token) && strings.HasPrefix(p.rest, name) {
			token = name
		}
	}
	if token == "" {
		p.expected("a name or a number")
		return constant(math.NaN())
	}
	p.take(token)
	name := strings.Trim(token, "`")
	if !slices.Contains(p.names, name) {
		p.names = append(p.names, name)
	}
	return func(value func(string) float64) float64 { return value(name) }
}
