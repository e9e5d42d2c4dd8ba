package data

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bayesq/bayesq/internal/stan/syntax"
)

// isOrdinalOutcome reports whether the statements give the variable an ordered_logistic or ordered_probit distribution.
func isOrdinalOutcome(stmts []syntax.Stmt, name string) bool {
	return slices.ContainsFunc(stmts, func(s syntax.Stmt) bool {
		switch s := s.(type) {
		case *syntax.Tilde:
			return isOrdinalDensity(s.Density, name)
		case *syntax.Increment:
			return isOrdinalDensity(s.Value, name)
		}
		return isOrdinalOutcome(syntax.Substatements(s), name)
	})
}

func isOrdinalDensity(e syntax.Expr, name string) bool {
	if call, ok := e.(*syntax.Call); ok && len(call.Args) > 0 && strings.HasPrefix(call.Name, "ordered_") {
		outcome := syntax.Root(call.Args[0])
		return outcome != nil && outcome.Name == name
	}
	return slices.ContainsFunc(syntax.Operands(e), func(e syntax.Expr) bool { return isOrdinalDensity(e, name) })
}

// showOrder reports whether sorted levels, such as A, B, C or "1 poor", "2 fair", say what their order is.
// Two levels do too, since the wrong order only turns the signs round, as in any binary regression.
func showOrder(levels []string) bool {
	isWord := func(level string) bool {
		first, size := utf8.DecodeRuneInString(level)
		return !unicode.IsDigit(first) && size < len(level)
	}
	return len(levels) <= 2 || !slices.ContainsFunc(levels, isWord)
}
