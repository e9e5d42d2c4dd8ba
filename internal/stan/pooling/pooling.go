// Package pooling finds where a Stan program pools the rows of its data, as in x - mean(x).
//
// The parameters of a fit mean something only beside the centres and scales that its data had. So a
// prediction for new data must compute what is done row by row anew, and take what pools rows from the
// fit. The rows of a data variable lie along its first index.
//
// The analysis follows every statement, and every call of a user's function, until it learns no more.
package pooling

import (
	"slices"

	"github.com/bayesq/bayesq/internal/stan/syntax"
)

// Summaries says how a program treats the rows of some changed data.
type Summaries struct {
	// Kept has the expressions that must have the value that the fit's data give them. They read only
	// data, finished transformed data, and the loop counters in the slots listed.
	Kept map[syntax.Expr][]int
	// Generated and Observed name what pools rows but cannot be kept, and reaches
	// the generated quantities, or the distribution of each variable on the left of a "~".
	Generated []string
	Observed  map[string][]string
}

// Find analyses a checked program, for new data that change the named variables.
func Find(program *syntax.Program, changed []string) Summaries {
	// Data that the density never sees, such as the points at which to predict, give the parameters no meaning.
	everything := ^set(0)
	a := analyse(program, changed, analyse(program, changed, everything).inDensity)
	s := Summaries{Kept: a.kept, Observed: map[string][]string{}}
	var generated set
	for _, d := range program.Decls(syntax.GeneratedQuantities) {
		generated |= a.top[d.Slot].mixed
	}
	s.Generated = a.namesIn(generated)
	for name, mixed := range a.observed {
		s.Observed[name] = a.namesIn(mixed)
	}
	return s
}

// A set has a bit for each position in a list. Those past the 63rd share one.
type set uint64

func member(i int) set { return 1 << min(i, 63) }

// A fact is what is known of a value.
type fact struct {
	axes    []bool // which dimensions run over rows
	content set    // the changed variables whose elements it depends on
	mixed   set    // the summaries that it depends on, and that cannot be kept
	sized   bool   // it depends on the number of rows
	row     bool   // it belongs to one row
	origin  bool   // that row is a fixed one, as in t[1]
	reduces bool   // it is computed straight from a container of rows
	free    bool   // it depends on parameters, on chance, or on new data that are not rows of the fit
}

func (f fact) spans() bool { return slices.Contains(f.axes, true) }

// with adds what g depends on.
func (f fact) with(g fact) fact {
	f.content, f.mixed = f.content|g.content, f.mixed|g.mixed
	f.sized, f.row, f.origin, f.free = f.sized || g.sized, f.row || g.row, f.origin || g.origin, f.free || g.free
	return f
}

type variable struct {
	fact
	name    string
	loops   int  // around its declaration
	counter bool // of a loop
	// finished is the first top-level statement of the transformed data from which on it is constant; -1 if never.
	finished int
}

// A scope has the variables of the blocks, or of one call, by slot.
type scope map[int]*variable

type analysis struct {
	top     scope
	callees map[*syntax.Call]scope
	// rowCounts are the sizes that are written as numbers, of changed variables.
	rowCounts []float64
	learned   bool

	kept       map[syntax.Expr][]int
	names      []string // of the members of a fact's mixed
	observed   map[string]set
	inDensity  set // the changed variables that the density reads
	summarised set // those whose rows are pooled outside the generated quantities
}

func analyse(program *syntax.Program, changed []string, fitted set) *analysis {
	a := &analysis{top: scope{}, callees: map[*syntax.Call]scope{}, observed: map[string]set{}}
	a.declareData(program.Decls(syntax.Data), changed, fitted)
	a.declareTransformedData(program)
	for a.learned = true; a.learned; {
		a.learned, a.kept = false, map[syntax.Expr][]int{}
		for block := syntax.TransformedData; block <= syntax.GeneratedQuantities; block++ {
			for step, s := range program.Blocks[block] {
				w := walker{analysis: a, scope: a.top, block: block, step: step}
				w.stmt(s)
			}
		}
	}
	return a
}

func (a *analysis) declareData(decls []*syntax.Decl, changed []string, fitted set) {
	for _, d := range decls {
		a.top[d.Slot] = &variable{name: d.Name, fact: fact{axes: make([]bool, len(d.Type.Sizes))}}
	}
	for _, d := range decls {
		switch i, v := slices.Index(changed, d.Name), a.top[d.Slot]; {
		case i < 0:
		case len(v.axes) == 0 || member(i)&fitted == 0:
			v.free = true
		default:
			v.content, v.axes[0] = member(i), true
		}
	}
	for _, d := range decls {
		if a.top[d.Slot].content == 0 {
			continue
		}
		if n, isLiteral := d.Type.Sizes[0].(*syntax.Number); isLiteral {
			a.rowCounts = append(a.rowCounts, n.Value)
		}
		eachVariable(d.Type.Sizes[0], func(size *syntax.Variable) {
			a.top[size.Slot].sized, a.top[size.Slot].free = true, false
		})
	}
}

func (a *analysis) declareTransformedData(program *syntax.Program) {
	var visit func(step int, s syntax.Stmt)
	visit = func(step int, s syntax.Stmt) {
		if assign, ok := s.(*syntax.Assign); ok {
			for _, target := range syntax.Targets(assign.Target) {
				if v := a.top[syntax.Root(target).Slot]; v != nil {
					v.finished = step + 1
				}
			}
		}
		for _, inner := range syntax.Substatements(s) {
			visit(step, inner)
		}
	}
	for step, s := range program.Blocks[syntax.TransformedData] {
		if d, ok := s.(*syntax.Decl); ok {
			a.top[d.Slot] = &variable{name: d.Name, finished: step + 1}
		}
		visit(step, s)
	}
}

// learn adds to what is known of a variable.
func (a *analysis) learn(v *variable, f fact) {
	old := v.fact
	v.fact = old.with(f)
	a.learned = a.learned || old.content != v.content || old.mixed != v.mixed ||
		old.sized != v.sized || old.row != v.row || old.origin != v.origin || old.free != v.free
}

func (a *analysis) named(name string) set {
	if !slices.Contains(a.names, name) {
		a.names = append(a.names, name)
	}
	return member(slices.Index(a.names, name))
}

func (a *analysis) namesIn(s set) (names []string) {
	for i, name := range a.names {
		if s&member(i) != 0 {
			names = append(names, name)
		}
	}
	return names
}

func eachVariable(e syntax.Expr, visit func(*syntax.Variable)) {
	syntax.EachExpr(e, func(e syntax.Expr) {
		if v, ok := e.(*syntax.Variable); ok {
			visit(v)
		}
	})
}

func mentions(e syntax.Expr, slot int) (found bool) {
	eachVariable(e, func(v *syntax.Variable) { found = found || v.Slot == slot })
	return found
}
