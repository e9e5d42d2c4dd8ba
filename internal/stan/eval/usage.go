package eval

import (
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/stan/syntax"
)

// A usage is what some code needs from around it, and what it does there.
type usage struct {
	// reads are the variables that it mentions and does not declare, and writes those of them that it assigns to.
	reads, writes []*syntax.Variable
	leaves        bool // by break, continue or return

	// These hold for the functions that it calls too.
	random, speaks          bool // it calls an _rng; it may print or end the run
	readsTarget, addsTarget bool
	repeats                 bool // it has a loop or calls a user's function
}

type usageSearch struct {
	usage
	bodies   map[*syntax.Func]syntax.Stmt
	declared map[int]bool
	visited  map[*syntax.Func]bool
	inCallee bool
	loops    int
}

func (c *compiler) newUsageSearch() *usageSearch {
	return &usageSearch{bodies: c.bodies, declared: map[int]bool{}, visited: map[*syntax.Func]bool{}}
}

func (c *compiler) usageOf(stmts ...syntax.Stmt) usage {
	u := c.newUsageSearch()
	for _, s := range stmts {
		u.stmt(s)
	}
	return u.usage
}

func (c *compiler) usageOfExpr(list ...syntax.Expr) usage {
	u := c.newUsageSearch()
	u.exprs(list...)
	return u.usage
}

func (u *usageSearch) stmt(s syntax.Stmt) {
	isLoop := false
	switch s := s.(type) {
	case *syntax.Decl:
		u.sizes(s.Type)
		u.declare(s.Slot)
		u.exprs(s.Init)
	case *syntax.Assign:
		u.exprs(s.Target, s.Value)
		for _, target := range syntax.Targets(s.Target) {
			u.note(&u.writes, syntax.Root(target))
		}
	case *syntax.Increment:
		u.exprs(s.Value)
		u.addsTarget = true
	case *syntax.Tilde:
		u.exprs(s.Density)
		u.addsTarget = true
	case *syntax.CallStmt:
		u.exprs(s.Call)
	case *syntax.Message:
		u.exprs(s.Args...)
		u.speaks = u.speaks || s.Kind != syntax.Reject
	case *syntax.If:
		u.exprs(s.Cond)
	case *syntax.While:
		isLoop = true
		u.exprs(s.Cond)
	case *syntax.For:
		isLoop = true
		u.declare(s.Slot)
		u.exprs(s.From, s.To)
	case *syntax.ForEach:
		isLoop = true
		u.declare(s.Slot)
		u.exprs(s.Over)
	case *syntax.Return:
		u.exprs(s.Value)
		u.leaves = u.leaves || !u.inCallee
	case *syntax.Break, *syntax.Continue:
		u.leaves = u.leaves || u.loops == 0
	}
	if isLoop {
		u.repeats = true
		u.loops++
		defer func() { u.loops-- }()
	}
	for _, inner := range syntax.Substatements(s) {
		u.stmt(inner)
	}
}

func (u *usageSearch) declare(slot int) {
	if !u.inCallee {
		u.declared[slot] = true
	}
}

func (u *usageSearch) sizes(t *syntax.SizedType) {
	u.exprs(t.Sizes...)
	for _, member := range t.Members {
		u.sizes(member)
	}
}

func (u *usageSearch) exprs(list ...syntax.Expr) {
	for _, e := range list {
		if e != nil {
			syntax.EachExpr(e, u.visit)
		}
	}
}

func (u *usageSearch) visit(e syntax.Expr) {
	switch e := e.(type) {
	case *syntax.Variable:
		u.note(&u.reads, e)
	case *syntax.TargetValue:
		u.readsTarget = true
	case *syntax.FuncRef:
		u.callee(e.Callee)
	case *syntax.Call:
		u.callee(e.Callee)
	}
}

func (u *usageSearch) callee(callee syntax.Callee) {
	u.random = u.random || strings.HasSuffix(callee.Name, "_rng")
	u.addsTarget = u.addsTarget || strings.HasSuffix(callee.Name, "_jacobian")
	fn := callee.User
	if fn == nil || u.visited[fn] {
		return
	}
	u.visited[fn], u.repeats = true, true
	body := fn.Body
	if other := u.bodies[fn]; other != nil {
		body = other
	}
	outer := u.inCallee
	u.inCallee = true
	u.stmt(body)
	u.inCallee = outer
}

func (u *usageSearch) note(list *[]*syntax.Variable, v *syntax.Variable) {
	same := func(w *syntax.Variable) bool { return w.Slot == v.Slot }
	if !u.inCallee && !u.declared[v.Slot] && !slices.ContainsFunc(*list, same) {
		*list = append(*list, v)
	}
}
