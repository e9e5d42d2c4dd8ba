package syntax

import "github.com/bayesq/bayesq/internal/stan/types"

// Autodiff says when Stan gives an expression an autodiff type, which decides the
// terms that "~" and _lupdf drop. It is a set of causes: the model's parameters,
// and each argument of the enclosing function, since Stan's functions are templates.
//
// An evaluator keeps the set of active causes for each frame: FromParameters, plus
// FromArgument(i) for each argument i that was autodiff in the caller's frame. An
// expression is autodiff when its own set meets that one.
type Autodiff uint64

// FromParameters is the cause outside functions, and of target() anywhere.
const FromParameters Autodiff = 1

// FromArgument returns the cause that stands for argument i, from 0.
// Arguments past the 62nd share one.
func FromArgument(i int) Autodiff { return 2 << min(i, 62) }

// Expr is one of the expression types below.
type Expr interface {
	Position() Pos
	Info() *ExprInfo
}

// ExprInfo is what every expression has.
type ExprInfo struct {
	Pos
	Type     types.Type // checked
	Autodiff Autodiff   // checked; empty for ints
}

// Info returns e.
func (e *ExprInfo) Info() *ExprInfo { return e }

// Callee is the function that a call or an operator resolved to.
type Callee struct {
	User *Func // or nil for a library function
	// Name is the function's own name: normal_lpdf for normal_lupdf, normal_log
	// and "~ normal"; add for "+".
	Name string
	// Unnormalized marks "~", _lupdf and _lupmf. Inside a user's density it holds
	// only if that density was itself called unnormalized.
	Unnormalized bool
}

type (
	// Number is an int or real literal; the parser sets its Type.
	Number struct {
		ExprInfo
		Value float64
	}

	// StringLit is text in a Message.
	StringLit struct {
		ExprInfo
		Value string
	}

	// Variable is a use of a variable.
	Variable struct {
		ExprInfo
		Name string
		Slot int // checked: in the enclosing function's frame, else in the program's
	}

	// FuncRef is a user's function as the argument of a higher-order function.
	// The checker puts it in the place of a Variable.
	FuncRef struct {
		ExprInfo
		Callee Callee
	}

	// TargetValue is "target()".
	TargetValue struct{ ExprInfo }

	// Unary is "-X", "+X", "!X" or "X'".
	Unary struct {
		ExprInfo
		Op     string
		X      Expr
		Callee Callee // checked
	}

	// Binary is an infix operation. "&&" and "||" evaluate Y only if they need it.
	Binary struct {
		ExprInfo
		Op     string
		X, Y   Expr
		Callee Callee // checked
	}

	// Conditional is "Cond ? Then : Else".
	Conditional struct {
		ExprInfo
		Cond, Then, Else Expr
	}

	// Call is a function call.
	Call struct {
		ExprInfo
		Name   string // as written
		Args   []Expr
		Bar    bool   // a "|" follows the first argument
		Callee Callee // checked
	}

	// ArrayLit is "{a, b}".
	ArrayLit struct {
		ExprInfo
		Elems []Expr
	}

	// RowLit is "[a, b]": a row vector of scalars, or a matrix of row vectors.
	RowLit struct {
		ExprInfo
		Elems []Expr
	}

	// TupleLit is "(a, b)".
	TupleLit struct {
		ExprInfo
		Elems []Expr
	}

	// Member is "X.1", with Index counted from 0.
	Member struct {
		ExprInfo
		X     Expr
		Index int
	}

	// Index is "X[a, b:c]".
	Index struct {
		ExprInfo
		X          Expr
		Subscripts []Subscript
	}
)

// Subscript is one index: At, an int or an array of ints; or, if At is nil, the
// range From:To, where a nil end is open.
type Subscript struct {
	At, From, To Expr
}

// IsSingle reports whether a checked subscript picks one element, and so drops its dimension.
func (s Subscript) IsSingle() bool { return s.At != nil && s.At.Info().Type.Dims == 0 }
