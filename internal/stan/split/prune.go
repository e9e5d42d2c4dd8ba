package split

import (
	"slices"

	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
)

// A pruner copies statements without the likelihood. The copies share their expressions with the program.
type pruner struct {
	*scope
	split      *Split
	inFunction bool
}

func (p *pruner) prune(program *syntax.Program) {
	for _, t := range p.terms {
		if t.prior {
			p.needed = p.needed.union(t.flow.reads)
		}
		// What is added to a collector is needed only term by term.
		if t.into != toTarget {
			p.needed = p.needed.union(setOf(t.into))
		}
	}
	p.split.Transformed, p.split.Model = p.list(program.Blocks[syntax.TransformedParameters]), p.list(program.Blocks[syntax.Model])
	p.inFunction = true
	for _, t := range p.terms {
		if t.function != nil && p.split.Bodies[t.function] == nil {
			p.split.Bodies[t.function] = p.body(t.function.Body)
		}
	}
}

func (p *pruner) list(list []syntax.Stmt) (kept []syntax.Stmt) {
	for _, s := range list {
		if rest := p.stmt(s); rest != nil {
			kept = append(kept, rest)
		}
	}
	return kept
}

// body is stmt for a place where a statement must stand.
func (p *pruner) body(s syntax.Stmt) syntax.Stmt {
	if kept := p.stmt(s); kept != nil {
		return kept
	}
	return new(syntax.Block)
}

// stmt returns nil if nothing of s is left.
func (p *pruner) stmt(s syntax.Stmt) syntax.Stmt {
	switch s := s.(type) {
	case *syntax.Decl:
		kept := *s
		kept.Init = nil
		if s.Init != nil && p.needs(s, s.Slot) {
			kept.Init = p.sum(s.Init)
		}
		return &kept
	case *syntax.Assign:
		variables, _ := assigned(s.Target)
		if !slices.ContainsFunc(variables, func(v *syntax.Variable) bool { return p.needs(s, v.Slot) }) {
			return nil
		}
		kept := *s
		kept.Value = p.sum(s.Value)
		return &kept
	case *syntax.Increment:
		kept := *s
		kept.Value = p.sum(s.Value)
		if isZero(kept.Value) {
			return nil
		}
		return &kept
	case *syntax.Tilde:
		if isZero(p.sum(s.Density)) {
			return nil
		}
	case *syntax.Message:
		if s.Kind == syntax.Print {
			return nil
		}
	case *syntax.Block, *syntax.If, *syntax.While, *syntax.For, *syntax.ForEach:
		return p.compound(s)
	}
	return s
}

func (p *pruner) needs(s syntax.Stmt, slot int) bool {
	return p.inFunction || p.effects[s] || p.needed.has(slot)
}

func (p *pruner) compound(s syntax.Stmt) syntax.Stmt {
	switch s := s.(type) {
	case *syntax.Block:
		kept := p.list(s.Stmts)
		if slices.ContainsFunc(kept, p.acts) {
			return &syntax.Block{Pos: s.Pos, Stmts: kept}
		}
	case *syntax.If:
		if then, otherwise := p.stmt(s.Then), p.stmt(s.Else); then != nil || otherwise != nil {
			return &syntax.If{Pos: s.Pos, Cond: s.Cond, Then: then, Else: otherwise}
		}
	case *syntax.While:
		if body := p.stmt(s.Body); body != nil {
			return &syntax.While{Pos: s.Pos, Cond: s.Cond, Body: body}
		}
	case *syntax.For:
		if body := p.stmt(s.Body); body != nil {
			return &syntax.For{Pos: s.Pos, Name: s.Name, From: s.From, To: s.To, Body: body, Slot: s.Slot}
		}
	case *syntax.ForEach:
		if body := p.stmt(s.Body); body != nil {
			return &syntax.ForEach{Pos: s.Pos, Name: s.Name, Over: s.Over, Body: body, Slot: s.Slot}
		}
	}
	return nil
}

// acts reports whether a statement that was kept is more than an empty declaration.
func (p *pruner) acts(s syntax.Stmt) bool {
	d, declares := s.(*syntax.Decl)
	return !declares || d.Init != nil
}

// sum returns e with 0 in place of the likelihood's terms.
func (p *pruner) sum(e syntax.Expr) syntax.Expr {
	if t := p.byExpr[e]; t != nil {
		if t.prior {
			return e
		}
		return zero(e)
	}
	if operands, _ := summands(e); operands == nil {
		return e
	}
	if sign, ok := e.(*syntax.Unary); ok {
		copied := *sign
		copied.X = p.sum(sign.X)
		if isZero(copied.X) {
			return zero(e)
		}
		return &copied
	}
	copied := *e.(*syntax.Binary)
	copied.X, copied.Y = p.sum(copied.X), p.sum(copied.Y)
	if isZero(copied.X) && isZero(copied.Y) {
		return zero(e)
	}
	return &copied
}

func zero(e syntax.Expr) syntax.Expr {
	return &syntax.Number{ExprInfo: syntax.ExprInfo{Pos: e.Position(), Type: types.Of(types.Real)}}
}

func isZero(e syntax.Expr) bool {
	n, isNumber := e.(*syntax.Number)
	return isNumber && n.Value == 0
}
