package eval

import (
	"fmt"
	"math"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
)

type stmt func(f *frame)

// A compiler turns the statements of one frame into closures.
type compiler struct {
	table     *library.Table
	functions map[*syntax.Func]*function
	sites     int
	loops     int // around the statement being compiled
	// substitute, if set, may return what to run in place of a statement.
	substitute  func(syntax.Stmt) stmt
	substituted map[syntax.Stmt]stmt // what it has returned
	// bodies replace those of some functions.
	bodies map[*syntax.Func]syntax.Stmt
	fit    *Fit // nil unless the data are new
}

// newSites reserves n sites, and returns the first. Site 0 is for rejections.
func (c *compiler) newSites(n int) int {
	c.sites += n
	return c.sites - n + 1
}

func (c *compiler) stmts(list []syntax.Stmt) stmt {
	parts := make([]*part, len(list))
	for i := range list {
		parts[i] = c.part(list[i:])
	}
	return func(f *frame) {
		for _, p := range parts {
			f.statement = &p.pos
			switch {
			case f.mask == stopped:
			case f.regions != nil && f.regions.chosen[p.rest] && f.outline(p.rest):
				return
			case f.regions != nil:
				f.tracePart(p)
			case p.loop && f.scripted():
				p.runStatements(f)
			default:
				f.run(p.body)
			}
		}
	}
}

// stmt compiles a statement that may be absent.
func (c *compiler) stmt(s syntax.Stmt) stmt {
	switch s := s.(type) {
	case nil:
		return func(*frame) {}
	case *syntax.Block:
		return c.stmts(s.Stmts)
	}
	return c.stmts([]syntax.Stmt{s})
}

func (c *compiler) loopBody(s syntax.Stmt) stmt {
	c.loops++
	defer func() { c.loops-- }()
	return c.stmt(s)
}

func (c *compiler) bareStmt(s syntax.Stmt) stmt {
	if c.substitute != nil {
		if other := c.substitute(s); other != nil {
			c.substituted[s] = other
			return other
		}
	}
	switch s := s.(type) {
	case *syntax.Decl:
		return c.decl(s)
	case *syntax.Assign:
		return c.assign(s.Target, s.Value)
	case *syntax.Increment:
		return c.increment(s.Value, s.Jacobian)
	case *syntax.Tilde:
		density := c.increment(s.Density, false)
		if s.Truncation == nil {
			return density
		}
		truncation := c.stmt(s.Truncation)
		return func(f *frame) {
			density(f)
			truncation(f)
		}
	case *syntax.CallStmt:
		call := c.value(s.Call)
		return func(f *frame) { call(f) }
	case *syntax.Message:
		return c.message(s)
	case *syntax.If:
		return c.ifStmt(s)
	case *syntax.While:
		return c.while(s)
	case *syntax.For:
		return c.forRange(s)
	case *syntax.ForEach:
		return c.forEach(s)
	case *syntax.Block:
		return c.stmts(s.Stmts)
	case *syntax.Return:
		return c.returnStmt(s)
	case *syntax.Break:
		return c.jump(func(f *frame) (*graph.Real, *int) { return &f.broke, &f.breaks })
	case *syntax.Continue:
		return c.jump(func(f *frame) (*graph.Real, *int) { return &f.continued, &f.continues })
	}
	panic(fmt.Sprintf("eval: unknown statement %T", s))
}

func (c *compiler) increment(e syntax.Expr, isJacobian bool) stmt {
	term, site, blame := c.value(e), c.newSites(1), c.blame(e)
	plain := func(f *frame) {
		v := term(f)
		if isJacobian && !f.jacobian {
			return
		}
		f.enter(site)
		f.g.AddTarget(v.Vec)
		if f.watchTarget {
			if sum := v.Sum().Float(); !isFinite(sum) {
				rejectAt(e.Position(), "this adds %v to the log density%s", sum, blame(f))
			}
		}
	}
	if isJacobian {
		return plain
	}
	return c.gathered(e, plain)
}

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

func (c *compiler) ifStmt(s *syntax.If) stmt {
	cond, then, otherwise, site := c.scalar(s.Cond), c.stmt(s.Then), c.stmt(s.Else), c.newSites(2)
	return func(f *frame) {
		switch test := cond(f); {
		case !f.g.Concrete(test):
			f.branch(site, test, then, otherwise)
		case f.g.Value(test) != 0:
			then(f)
		default:
			otherwise(f)
		}
	}
}

func (c *compiler) while(s *syntax.While) stmt {
	cond, body, site := c.scalar(s.Cond), c.loopBody(s.Body), c.newSites(2)
	return func(f *frame) {
		l := f.startLoop(site)
		for f.g.Value(cond(f)) != 0 && l.round(body) {
			f.statement = &s.Pos
			if f.mask != l.entry {
				f.needNumber(f.mask) // nothing bounds the rounds but a parameter
			}
		}
		l.end()
	}
}

func (c *compiler) forRange(s *syntax.For) stmt {
	from, to, body, site := c.scalar(s.From), c.scalar(s.To), c.loopBody(s.Body), c.newSites(5)
	return func(f *frame) {
		l, first := f.startLoop(site), from(f)
		for i := f.loopLimit(first).Lo; ; i++ {
			last, round := to(f), body // Stan reads the upper bound anew in every round
			if i > f.loopLimit(last).Hi {
				break
			}
			if !f.g.Concrete(first) || !f.g.Concrete(last) {
				f.enter(site + 2)
				within := f.g.Scalar(first).Le(f.g.Const(i)).Mul(f.g.Const(i).Le(f.g.Scalar(last)))
				round = func(f *frame) { f.branch(site+3, only(within), body, func(*frame) {}) }
			}
			f.scalars[s.Slot] = graph.Number(i)
			if !l.round(round) {
				break
			}
		}
		l.end()
	}
}

// loopLimit returns the range of a loop's bound. A bound on integer parameters is
// traced by running every round that it can reach, each under a mask.
func (f *frame) loopLimit(bound graph.Real) graph.Interval {
	if bound.Known() {
		return graph.Interval{Lo: bound.Float(), Hi: bound.Float()}
	}
	limit := f.g.Interval(bound, f.inputRange)
	if !isFinite(limit.Hi - limit.Lo) {
		f.needNumber(bound)
	}
	return limit
}

func (c *compiler) forEach(s *syntax.ForEach) stmt {
	over, body, site := c.value(s.Over), c.loopBody(s.Body), c.newSites(2)
	t := s.Over.Info().Type
	overScalars := t.Dims == 0 || t.Array(-1).IsScalar()
	return func(f *frame) {
		items, l := over(f), f.startLoop(site)
		n := items.Len()
		if !overScalars {
			n = items.Dims[0]
		}
		for i := range n {
			if overScalars {
				f.scalars[s.Slot] = items.Elems()[i]
			} else {
				f.values[s.Slot] = items.Item(i)
			}
			if !l.round(body) {
				break
			}
		}
		l.end()
	}
}

// jump compiles break or continue, which moves the mask to its destination.
func (c *compiler) jump(destination func(*frame) (mask *graph.Real, count *int)) stmt {
	site := c.newSites(1)
	return func(f *frame) {
		mask, count := destination(f)
		*mask = f.either(site, *mask, f.mask)
		*count++
		f.setMask(stopped)
	}
}

func (c *compiler) returnStmt(s *syntax.Return) stmt {
	var value valueExpr
	if s.Value != nil {
		value = c.value(s.Value)
	}
	site := c.newSites(1)
	return func(f *frame) {
		if value != nil {
			result := value(f)
			if f.returned {
				f.enter(site)
				result = f.where(f.mask, result, f.result)
			}
			f.result = result
		}
		f.returned = true
		f.returns++
		f.setMask(stopped)
	}
}

// decl gives a variable fresh memory, which holds Stan's marks for "not assigned".
func (c *compiler) decl(d *syntax.Decl) stmt {
	create := func(f *frame) { f.scalars[d.Slot] = unassigned(d.Type.Type.Base) }
	if !d.Type.Type.IsScalar() {
		t := c.sizedType(d.Type)
		create = func(f *frame) { f.values[d.Slot] = t.blank(f, d.Name, nil) }
	}
	initialise := func(*frame) {}
	if d.Init != nil {
		initialise = c.stmt(initialiser(d))
	}
	return func(f *frame) {
		f.declaredUnder[d.Slot] = f.mask
		create(f)
		initialise(f)
	}
}

// initialiser returns the assignment of a declaration's initial value.
func initialiser(d *syntax.Decl) *syntax.Assign {
	name := &syntax.Variable{ExprInfo: syntax.ExprInfo{Pos: d.Pos, Type: d.Type.Type}, Name: d.Name, Slot: d.Slot}
	return &syntax.Assign{Pos: d.Pos, Target: name, Value: d.Init}
}

func unassigned(base types.Base) graph.Real {
	if base == types.Int {
		return graph.Number(math.MinInt32)
	}
	return graph.Number(math.NaN())
}
