package check

import (
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
)

// builder makes the unchecked nodes that spell out a construct written at pos.
type builder struct{ pos syntax.Pos }

func (b builder) info() syntax.ExprInfo { return syntax.ExprInfo{Pos: b.pos} }

func (b builder) number(n int) syntax.Expr {
	return &syntax.Number{ExprInfo: syntax.ExprInfo{Pos: b.pos, Type: types.Of(types.Int)}, Value: float64(n)}
}

func (b builder) realNumber(x float64) syntax.Expr {
	return &syntax.Number{ExprInfo: syntax.ExprInfo{Pos: b.pos, Type: types.Of(types.Real)}, Value: x}
}

func (b builder) variable(name string) syntax.Expr {
	return &syntax.Variable{ExprInfo: b.info(), Name: name}
}

func (b builder) binary(x syntax.Expr, op string, y syntax.Expr) *syntax.Binary {
	return &syntax.Binary{ExprInfo: b.info(), Op: op, X: x, Y: y}
}

func (b builder) call(name string, args ...syntax.Expr) *syntax.Call {
	return &syntax.Call{ExprInfo: b.info(), Name: name, Args: args}
}

// subtract makes "target += -e".
func (b builder) subtract(e syntax.Expr) syntax.Stmt {
	return &syntax.Increment{Pos: b.pos, Value: &syntax.Unary{ExprInfo: b.info(), Op: "-", X: e}}
}
