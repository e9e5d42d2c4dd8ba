package eval

import (
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/stan/syntax"
)

// Outcomes returns the data and transformed data to which a plain statement of the model block
// gives a distribution: "y ~ d(...)" or "target += d_lpdf(y | ...)", where y may have indexes.
func Outcomes(program *syntax.Program) (names []string) {
	for _, kind := range constantBlocks {
		for _, d := range program.Decls(kind) {
			if d.Type.Type.IsNumeric() && len(Statements(program, d.Name)) > 0 {
				names = append(names, d.Name)
			}
		}
	}
	return names
}

// Statements returns the places of the plain statements about an outcome.
func Statements(program *syntax.Program, outcome string) (places []syntax.Pos) {
	for _, t := range tildes(program, outcome) {
		places = append(places, t.Pos)
	}
	return places
}

func tildes(program *syntax.Program, outcome string) (found []*syntax.Tilde) {
	eachModelStatement(program.Blocks[syntax.Model], func(s syntax.Stmt) {
		if t := asTilde(s); t != nil && outcomeOf(t) == outcome {
			found = append(found, t)
		}
	})
	return found
}

// eachModelStatement visits the statements as they were written, without those that a truncation stands for.
func eachModelStatement(list []syntax.Stmt, visit func(syntax.Stmt)) {
	for _, s := range list {
		visit(s)
		if _, isTilde := s.(*syntax.Tilde); !isTilde {
			eachModelStatement(syntax.Substatements(s), visit)
		}
	}
}

// TailTerm finds where the model block adds a tail probability of an outcome's own distribution to the target.
func TailTerm(program *syntax.Program, outcome string) (place syntax.Pos, found bool) {
	for _, t := range tildes(program, outcome) {
		own := parametersIn(t.Density.Args[1:])
		isOwn := func(slot int) bool { return slices.Contains(own, slot) }
		eachModelStatement(program.Blocks[syntax.Model], func(s syntax.Stmt) {
			increment, ok := s.(*syntax.Increment)
			if !ok {
				return
			}
			syntax.EachExpr(increment.Value, func(e syntax.Expr) {
				call, ok := e.(*syntax.Call)
				if !ok || !slices.Contains([]string{"_cdf", "_lcdf", "_lccdf"}, strings.TrimPrefix(call.Callee.Name, familyOf(t.Density))) {
					return
				}
				if slices.ContainsFunc(parametersIn(call.Args[1:]), isOwn) {
					place, found = call.Pos, true
				}
			})
		})
	}
	return place, found
}

// parametersIn returns the slots of the variables in the expressions that may depend on parameters.
func parametersIn(list []syntax.Expr) (slots []int) {
	for _, e := range list {
		syntax.EachExpr(e, func(e syntax.Expr) {
			if v, ok := e.(*syntax.Variable); ok && v.Autodiff != 0 {
				slots = append(slots, v.Slot)
			}
		})
	}
	return slots
}

// asTilde returns a statement that adds one density to the target as a "~", or else nil.
func asTilde(s syntax.Stmt) *syntax.Tilde {
	switch s := s.(type) {
	case *syntax.Tilde:
		return s
	case *syntax.Increment:
		if call, ok := s.Value.(*syntax.Call); ok && call.Bar && familyOf(call) != call.Callee.Name {
			return &syntax.Tilde{Pos: s.Pos, Density: call}
		}
	}
	return nil
}

func familyOf(density *syntax.Call) string {
	return strings.TrimSuffix(strings.TrimSuffix(density.Callee.Name, "_lpdf"), "_lpmf")
}

// outcomeOf returns the variable on the left of a "~", or "" if an expression stands there.
func outcomeOf(t *syntax.Tilde) string {
	e := t.Density.Args[0]
	for index, ok := e.(*syntax.Index); ok; index, ok = e.(*syntax.Index) {
		e = index.X
	}
	if v, ok := e.(*syntax.Variable); ok {
		return v.Name
	}
	return ""
}
