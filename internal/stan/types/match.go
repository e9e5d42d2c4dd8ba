package types

// Match reports whether s accepts arguments of these types and, if so, the type
// of the result and how many ints were promoted. Among overloads, the cheapest wins.
func (s *Signature) Match(args []Type) (result Type, cost int, ok bool) {
	m := matcher{args: args}
	params := s.params
	if n := len(params) - 1; n >= 0 && params[n].kind == rest && len(args) >= n {
		params, args, m.extra = params[:n], args[:n], args[n:]
	}
	if !m.matchAll(params, args) || !m.intsFit() {
		return Type{}, 0, false
	}
	return m.build(s.result), m.cost, true
}

// DataOnly reports whether argument i must not depend on a parameter.
func (s *Signature) DataOnly(i int) bool { return i < len(s.params) && s.params[i].dataOnly }

// Extra returns the index of the first argument that "..." matches, if s is variadic.
func (s *Signature) Extra() (first int, variadic bool) {
	n := len(s.params) - 1
	return n, n >= 0 && s.params[n].kind == rest
}

// matcher holds what the variables of a signature have matched so far.
type matcher struct {
	args, extra []Type
	cost        int
	any         Type // A
	container   Type // the containers among T
	intDims     int  // the depth of the arrays among I
	someReal    bool // a T was not an int
	many        bool // a vectorised argument held several values
}

func (m *matcher) matchAll(patterns []pattern, list []Type) bool {
	if len(patterns) != len(list) {
		return false
	}
	for i, p := range patterns {
		if !m.match(p, list[i]) {
			return false
		}
	}
	return true
}

func (m *matcher) match(p pattern, t Type) bool {
	if t.Dims < p.dims || t.Base == Void {
		return false
	}
	t = t.Array(-p.dims)
	switch p.kind {
	case either, vectorised:
		m.many = m.many || p.kind == vectorised && t.Rank() > p.index
		return m.matchCheapest(p.parts, t)
	case anyType:
		return t.Base != Function && m.unify(&m.any, t)
	case elementwise:
		m.someReal = m.someReal || t.Base != Int
		return t.IsNumeric() && (t.IsScalar() || m.unify(&m.container, t))
	case elementwiseInt:
		agrees := t.Dims == 0 || m.intDims == 0 || t.Dims == m.intDims
		m.intDims = max(m.intDims, t.Dims)
		return t.Base == Int && agrees
	}
	switch p.base {
	case Tuple:
		return t.Is(Tuple) && m.matchAll(p.parts, t.Members)
	case Function:
		return t.Is(Function) && m.matchFunction(p.parts, t.Members)
	}
	cost, ok := Promote(t, Of(p.base))
	m.cost += cost
	return ok
}

func (m *matcher) matchCheapest(choices []pattern, t Type) (ok bool) {
	start := *m
	for _, p := range choices {
		if try := start; try.match(p, t) && (!ok || try.cost < m.cost) {
			*m, ok = try, true
		}
	}
	return ok
}

func (m *matcher) unify(variable *Type, t Type) (ok bool) {
	if variable.Base == Void {
		*variable = t
		return true
	}
	if !variable.Equal(t) {
		m.cost++
	}
	*variable, ok = Common(*variable, t)
	return ok
}

// matchFunction matches a user's function. Its fixed parameters and its result
// must be exact; the call's extra arguments promote to its remaining parameters.
func (m *matcher) matchFunction(patterns []pattern, members []Type) bool {
	before := m.cost
	params, fixed := members[:len(members)-1], patterns[:len(patterns)-1]
	var tail, extra []Type
	if n := len(fixed) - 1; n >= 0 && fixed[n].kind == rest && len(params) >= n {
		fixed, params, tail, extra = fixed[:n], params[:n], params[n:], m.extra
	}
	if !m.matchAll(fixed, params) || !m.match(patterns[len(patterns)-1], members[len(members)-1]) || m.cost != before {
		return false
	}
	cost, ok := PromoteAll(extra, tail)
	m.cost += cost
	return ok
}

func (m *matcher) intsFit() bool {
	return m.intDims == 0 || m.container.Base == Void || m.container.Rank() == m.intDims
}

func (m *matcher) build(p pattern) Type {
	var t Type
	switch p.kind {
	case anyType:
		t = m.any
	case argument:
		t = m.args[p.index]
	case elementwise, elementwiseInt:
		if t = m.container; t.Base == Void {
			t = Type{Base: Int, Dims: m.intDims}
		}
		if t.Base == Int && (m.someReal || p.kind == elementwise) {
			t.Base = Real
		}
	case rngResult:
		t = m.build(p.parts[0])
		if m.many {
			t.Dims++
		}
	default:
		t.Base = p.base
		for _, part := range p.parts {
			t.Members = append(t.Members, m.build(part))
		}
	}
	return t.Array(p.dims)
}
