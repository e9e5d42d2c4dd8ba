package check

import (
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
)

// An operator is typed as the library function that Stan names for it.
var (
	unaryFunctions  = map[string]string{"-": "minus", "+": "plus", "!": "logical_negation", "'": "transpose"}
	binaryFunctions = map[string]string{
		"+": "add", "-": "subtract", "*": "multiply", "/": "divide", "%/%": "divide", "%": "modulus", `\`: "mdivide_left",
		".*": "elt_multiply", "./": "elt_divide", "^": "pow", ".^": "pow",
		"||": "logical_or", "&&": "logical_and", "==": "logical_eq", "!=": "logical_neq",
		"<": "logical_lt", "<=": "logical_lte", ">": "logical_gt", ">=": "logical_gte",
	}
)

func (c *checker) unary(e *syntax.Unary) {
	if e.Op == "!" {
		e.X = c.condition(e.X)
	} else {
		e.X = c.expr(e.X)
	}
	m, ok := c.matchLibrary(unaryFunctions[e.Op], []types.Type{typeOf(e.X)})
	if !ok {
		fail(e, "%s does not apply to %s", e.Op, typeOf(e.X))
	}
	e.Callee = m.callee
	annotate(e, m.result, e.X)
}

func (c *checker) binary(e *syntax.Binary) {
	if e.Op == "&&" || e.Op == "||" {
		e.X, e.Y = c.condition(e.X), c.condition(e.Y)
	} else {
		e.X, e.Y = c.expr(e.X), c.expr(e.Y)
	}
	c.resolveBinary(e)
}

func (c *checker) resolveBinary(e *syntax.Binary) {
	x, y := typeOf(e.X), typeOf(e.Y)
	name := binaryFunctions[e.Op]
	if e.Op == "/" && y.Is(types.Matrix) && !x.IsScalar() {
		name = "mdivide_right"
	}
	m, ok := c.matchLibrary(name, []types.Type{x, y})
	if !ok || e.Op == "%/%" && !m.result.Is(types.Int) {
		fail(e, "%s %s %s is not defined%s", x, e.Op, y, operatorHint(x, e.Op, y))
	}
	if e.Op == "^" && x.Is(types.Matrix) && e.Callee.Name == "" {
		c.program.Warnings = append(c.program.Warnings,
			syntax.Errorf(e.Pos, `"^" on a matrix works element by element; write ".^" for that, or matrix_power for repeated products`))
	}
	e.Callee = m.callee
	annotate(e, m.result, e.X, e.Y)
}

func operatorHint(x types.Type, op string, y types.Type) string {
	switch {
	case !x.IsNumeric() || !y.IsNumeric():
	case op == "%" || op == "%/%":
		return "; it takes two ints"
	case (op == "*" || op == "/") && x.Equal(y) && x.Dims == 0:
		return `; ".` + op + `" works element by element`
	case op[0] == '<' || op[0] == '>' || op == "==" || op == "!=":
		return "; compare one element at a time"
	case x.Dims+y.Dims > 0:
		return "; arithmetic needs vectors or matrices, not arrays: declare it as one, or use to_vector"
	case x.Rank() == 1 && y.Rank() == 1, op == "*":
		return "; ' transposes"
	}
	return ""
}
