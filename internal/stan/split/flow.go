package split

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
)

// A flow says what a value is made of. That of a variable covers everything ever assigned to it.
type flow struct {
	// reads are the variables that it depends on in any way, even through others.
	reads set
	// data are those whose values enter it, other than as indexes, sizes, or arguments of a density of parameters.
	data set
	// given are the parameters that stand, as they are, on the left of a density within it.
	given set
	// outcomes are the data that stand on the left of a density within it.
	outcomes set
	// tail is the family of a cumulative function within it that is taken at a constant.
	tail string

	computed bool // it is more than a selection of elements
	observed bool // a density within it has data or a constant on the left
	latent   bool // a density within it has only parameters on the left
	effect   bool // it calls a function that adds to the target
}

func (f flow) join(g flow) flow {
	return flow{
		f.reads.union(g.reads), f.data.union(g.data), f.given.union(g.given), f.outcomes.union(g.outcomes), cmp.Or(f.tail, g.tail),
		f.computed || g.computed, f.observed || g.observed, f.latent || g.latent, f.effect || g.effect,
	}
}

// asIndex returns what f passes on when it only chooses among values.
func (f flow) asIndex() flow { return flow{reads: f.reads, effect: f.effect} }

// A scope is the frame of the program, or of a function called with certain flows.
type scope struct {
	*analysis
	function  *syntax.Func // nil for the program
	variables []flow
	result    flow
	control   flow        // of the conditions and loops around the current statement
	loop      syntax.Stmt // the innermost around it, or nil
	changed   bool
}

// settle walks statements until no flow grows.
func (s *scope) settle(list ...syntax.Stmt) {
	for s.changed = true; s.changed; {
		s.changed = false
		s.stmts(list...)
	}
}

func (s *scope) stmts(list ...syntax.Stmt) {
	for _, st := range list {
		s.stmt(st)
	}
}

func (s *scope) stmt(st syntax.Stmt) {
	switch st.(type) {
	case *syntax.While, *syntax.For, *syntax.ForEach:
		outer := s.loop
		s.loop = st
		defer func() { s.loop = outer }()
	}
	switch st := st.(type) {
	case *syntax.Decl:
		if s.function == nil {
			s.declaredIn[st.Slot] = s.loop
		}
		s.need(s.exprs(sizes(st.Type)...))
		if st.Init != nil {
			s.assign(st, &syntax.Variable{ExprInfo: syntax.ExprInfo{Type: st.Type.Type}, Slot: st.Slot}, st.Init)
		}
	case *syntax.Assign:
		s.assign(st, st.Target, st.Value)
	case *syntax.Increment:
		s.addTerms(st, toTarget, st.Value, false)
	case *syntax.Tilde:
		s.addTerms(st, toTarget, st.Density, false)
		t, bounds := s.byExpr[st.Density], s.exprs(st.Lower, st.Upper).asIndex()
		t.flow, t.args = t.flow.join(bounds), t.args.join(bounds)
	case *syntax.CallStmt:
		s.need(s.expr(st.Call))
	case *syntax.Message:
		if st.Kind != syntax.Print {
			s.need(s.exprs(st.Args...))
		}
	case *syntax.If:
		s.under(s.expr(st.Cond), st.Then, st.Else)
	case *syntax.While:
		s.under(s.expr(st.Cond), st.Body)
	case *syntax.For:
		limits := s.exprs(st.From, st.To).asIndex()
		s.grow(st.Slot, limits)
		s.under(limits, st.Body)
	case *syntax.ForEach:
		over := s.expr(st.Over)
		s.grow(st.Slot, over)
		s.under(over.asIndex(), st.Body)
	case *syntax.Block:
		s.stmts(st.Stmts...)
	case *syntax.Break, *syntax.Continue:
		s.need(flow{})
	case *syntax.Return:
		s.result = s.result.join(s.exprs(st.Value))
	}
}

func (s *scope) under(condition flow, body ...syntax.Stmt) {
	outer := s.control
	s.control = outer.join(flow{reads: condition.reads, data: condition.data})
	s.stmts(body...)
	s.control = outer
}

// need notes that the prior cannot do without the current statement, which reads f.
func (s *scope) need(f flow) { s.needed = s.needed.union(f.reads).union(s.control.reads) }

func (s *scope) grow(slot int, f flow) {
	f.effect = false
	grown := s.variables[slot].join(f).join(s.control.asIndex())
	s.changed = s.changed || grown != s.variables[slot]
	s.variables[slot] = grown
}

func (s *scope) assign(st syntax.Stmt, target, value syntax.Expr) {
	variables, indexes := assigned(target)
	f := s.expr(value).join(s.exprs(indexes...).asIndex())
	for _, v := range variables {
		s.grow(v.Slot, f)
	}
	if f.effect {
		s.effects[st] = true
		s.need(f)
	}
	if v, whole := target.(*syntax.Variable); whole && s.function == nil && v.Type.Is(types.Real) {
		s.addTerms(st, v.Slot, value, false)
	}
}

// assigned returns the variables that an assignment writes into, and the indexes that say where.
func assigned(target syntax.Expr) (variables []*syntax.Variable, indexes []syntax.Expr) {
	if v, ok := target.(*syntax.Variable); ok {
		return []*syntax.Variable{v}, nil
	}
	parts, indexes := selection(target)
	for _, part := range parts {
		more, at := assigned(part)
		variables, indexes = append(variables, more...), append(indexes, at...)
	}
	return variables, indexes
}

func sizes(t *syntax.SizedType) []syntax.Expr {
	all := slices.Clone(t.Sizes)
	for _, member := range t.Members {
		all = append(all, sizes(member)...)
	}
	return all
}

// selectors are the functions that only pick elements, with how many of their first arguments they pick from.
var selectors = map[string]int{
	"to_vector": 1, "to_row_vector": 1, "to_matrix": 1, "to_array_1d": 1, "to_array_2d": 1, "reverse": 1, "diagonal": 1,
	"col": 1, "row": 1, "head": 1, "tail": 1, "segment": 1, "block": 1, "sub_col": 1, "sub_row": 1,
	"append_row": 2, "append_col": 2, "append_array": 2,
}

// selection takes apart an expression that only picks elements: from parts, at indexes. It returns no parts for any other.
func selection(e syntax.Expr) (parts, indexes []syntax.Expr) {
	switch e := e.(type) {
	case *syntax.Index:
		for _, sub := range e.Subscripts {
			indexes = append(indexes, sub.At, sub.From, sub.To)
		}
		return []syntax.Expr{e.X}, indexes
	case *syntax.Member:
		return []syntax.Expr{e.X}, nil
	case *syntax.Unary:
		if e.Op == "'" {
			return []syntax.Expr{e.X}, nil
		}
	case *syntax.ArrayLit:
		return e.Elems, nil
	case *syntax.RowLit:
		return e.Elems, nil
	case *syntax.TupleLit:
		return e.Elems, nil
	case *syntax.Call:
		if n := selectors[e.Callee.Name]; n > 0 && e.Callee.User == nil {
			return e.Args[:n], e.Args[n:]
		}
	}
	return nil, nil
}

// exprs joins the flows of expressions, any of which may be nil.
func (s *scope) exprs(list ...syntax.Expr) (f flow) {
	for _, e := range list {
		f = f.join(s.expr(e))
	}
	return f
}

func (s *scope) expr(e syntax.Expr) flow {
	if parts, indexes := selection(e); parts != nil {
		return s.exprs(parts...).join(s.exprs(indexes...).asIndex())
	}
	computed := flow{computed: true}
	switch e := e.(type) {
	case *syntax.Variable:
		if s.function != nil {
			return s.variables[e.Slot]
		}
		s.uses[e] = true
		return s.variables[e.Slot].join(flow{reads: setOf(e.Slot)})
	case *syntax.Unary:
		return computed.join(s.expr(e.X))
	case *syntax.Binary:
		x, y := s.expr(e.X), s.expr(e.Y)
		if e.Op == "*" && e.X.Info().Type.Is(types.Matrix) && s.parametersOf(x) == "" && s.parametersOf(y) != "" {
			x = x.asIndex() // a linear map of parameters, as after a QR decomposition, observes nothing
		}
		return computed.join(x).join(y)
	case *syntax.Conditional:
		return computed.join(s.exprs(e.Cond, e.Then, e.Else))
	case *syntax.Call:
		whole, _, _ := s.call(e)
		return whole
	}
	return flow{}
}

// measures are the functions that give only the size of their argument.
var measures = []string{"size", "num_elements", "rows", "cols", "dims"}

// call returns the flows of a call, of its first argument, and of the others.
func (s *scope) call(e *syntax.Call) (whole, left, rest flow) {
	args := make([]flow, len(e.Args))
	for i, arg := range e.Args {
		args[i] = s.expr(arg)
		if i == 0 {
			left = args[0]
		} else {
			rest = rest.join(args[i])
		}
	}
	whole = flow{computed: true}.join(left).join(rest)
	if e.Callee.User != nil {
		whole = whole.join(s.enter(e.Callee.User, args))
	} else if slices.Contains(measures, e.Callee.Name) {
		return whole.asIndex(), left, rest
	}
	whole.effect = whole.effect || strings.HasSuffix(e.Callee.Name, "_lp") || strings.HasSuffix(e.Callee.Name, "_jacobian")
	parameters := left.reads.meet(s.parameters)
	switch family, isTail := cutSuffix(e.Callee.Name, "_lcdf", "_lccdf", "_cdf"); {
	case isTail && parameters == "":
		whole.tail = family
	case !isDensity(e):
	case parameters == "" || left.data != "":
		whole.observed, whole.outcomes = true, whole.outcomes.union(left.data)
	default:
		whole.latent, whole.data = true, ""
		if !left.computed {
			whole.given = whole.given.union(parameters)
		}
	}
	return whole, left, rest
}

// enter follows a call of a user's function, and returns the densities within its result.
func (s *scope) enter(function *syntax.Func, args []flow) flow {
	key := callKey{function, fmt.Sprintf("%#v", args), s.control}
	result, known := s.calls[key]
	if !known {
		s.calls[key] = flow{} // it may call itself
		inner := &scope{analysis: s.analysis, function: function, variables: make([]flow, function.Slots), control: s.control}
		copy(inner.variables, args)
		inner.settle(function.Body)
		result = inner.result
		s.calls[key] = result
	}
	return flow{given: result.given, outcomes: result.outcomes, tail: result.tail, observed: result.observed, latent: result.latent}
}

type callKey struct {
	function *syntax.Func
	args     string
	control  flow
}

func isDensity(e *syntax.Call) bool {
	_, named := cutSuffix(e.Callee.Name, "_lpdf", "_lpmf")
	return named || e.Callee.Unnormalized
}

func cutSuffix(name string, suffixes ...string) (stem string, found bool) {
	for _, suffix := range suffixes {
		if stem, found = strings.CutSuffix(name, suffix); found {
			break
		}
	}
	return stem, found
}
