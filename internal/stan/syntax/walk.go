package syntax

import "slices"

// Substatements returns the statements directly inside s.
func Substatements(s Stmt) []Stmt {
	var inner []Stmt
	switch s := s.(type) {
	case *Block:
		return s.Stmts
	case *If:
		inner = []Stmt{s.Then, s.Else}
	case *While:
		inner = []Stmt{s.Body}
	case *For:
		inner = []Stmt{s.Body}
	case *ForEach:
		inner = []Stmt{s.Body}
	case *Tilde:
		inner = []Stmt{s.Truncation}
	}
	return slices.DeleteFunc(inner, func(s Stmt) bool { return s == nil })
}

// Operands returns the expressions directly inside e.
func Operands(e Expr) []Expr {
	switch e := e.(type) {
	case *Unary:
		return []Expr{e.X}
	case *Binary:
		return []Expr{e.X, e.Y}
	case *Conditional:
		return []Expr{e.Cond, e.Then, e.Else}
	case *Call:
		return e.Args
	case *ArrayLit:
		return e.Elems
	case *RowLit:
		return e.Elems
	case *TupleLit:
		return e.Elems
	case *Member:
		return []Expr{e.X}
	case *Index:
		inner := []Expr{e.X}
		for _, s := range e.Subscripts {
			inner = append(inner, s.At, s.From, s.To)
		}
		return slices.DeleteFunc(inner, func(e Expr) bool { return e == nil })
	}
	return nil
}

// EachExpr visits e and every expression inside it.
func EachExpr(e Expr, visit func(Expr)) {
	visit(e)
	for _, operand := range Operands(e) {
		EachExpr(operand, visit)
	}
}

// Targets returns the places that the left side of an assignment writes to: itself, or the members of a tuple.
func Targets(left Expr) (targets []Expr) {
	tuple, unpacks := left.(*TupleLit)
	if !unpacks {
		return []Expr{left}
	}
	for _, member := range tuple.Elems {
		targets = append(targets, Targets(member)...)
	}
	return targets
}

// Root returns the variable under any indexes and members, or nil if something else is there.
func Root(e Expr) *Variable {
	switch e := e.(type) {
	case *Index:
		return Root(e.X)
	case *Member:
		return Root(e.X)
	case *Variable:
		return e
	}
	return nil
}
