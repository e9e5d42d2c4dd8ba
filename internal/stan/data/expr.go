package data

import "github.com/bayesq/bayesq/internal/stan/syntax"

// variableName returns the name in e, if e is just a variable.
func variableName(e syntax.Expr) string {
	if v, ok := e.(*syntax.Variable); ok {
		return v.Name
	}
	return ""
}

// literal returns the value of e, if e is just a number.
func literal(e syntax.Expr) (float64, bool) {
	switch e := e.(type) {
	case *syntax.Number:
		return e.Value, true
	case *syntax.Unary:
		x, ok := literal(e.X)
		return -x, ok && e.Op == "-"
	}
	return 0, false
}

// mentions reports whether e is arithmetic on the variable name.
func mentions(e syntax.Expr, name string) bool {
	if b, ok := e.(*syntax.Binary); ok {
		return mentions(b.X, name) || mentions(b.Y, name)
	}
	return variableName(e) == name
}

// lengthName returns the variable that is d's first size, if one is.
func lengthName(d *syntax.Decl) string {
	if len(d.Type.Sizes) == 0 {
		return ""
	}
	return variableName(d.Type.Sizes[0])
}
