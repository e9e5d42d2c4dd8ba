package graph

import (
	"cmp"
	"slices"
)

// A Formula is a short function of scalars, as single operations in an order that computes operands first.
// Its values are numbered: the inputs, and then one for each operation.
type Formula struct {
	Operations []Operation
	Results    []int
}

// An Operation is one step of a Formula.
type Operation struct {
	Kind      Kind
	Args      []int
	Primitive *Primitive // of an Apply
	Lo, Hi    float64    // of a Check; a Constant has its number in Lo
}

// A Kind says what an Operation does.
type Kind uint8

// The kinds of Operation. A Check fails unless its argument is within [Lo, Hi], and has no value.
const (
	Add      = Kind(opAdd)
	Sub      = Kind(opSub)
	Mul      = Kind(opMul)
	Div      = Kind(opDiv)
	Square   = Kind(opSquare)
	Exp      = Kind(opExp)
	Log      = Kind(opLog)
	Select   = Kind(opWhere)
	Apply    = Kind(opApply)
	Check    = Kind(opCheck)
	Constant = Kind(opInput)

	// These only tell what the Primitive of an Apply is.
	Sqrt = Constant + 1 + iota
	Abs
	LogAddExp
	Lgamma
)

// Flatten traces a function of at most so many values, with all of its checks. It fails if the function
// cannot be traced, rejects every input, adds to the target, or needs more than single operations.
func Flatten(inputs, mostValues int, f Function) (formula Formula, ok bool) {
	g := &Graph{room: mostValues, site: new(Site), everyCheck: true}
	var results []Real
	err := run(func() {
		x := g.alloc(inputs)
		g.grow(g.newNode(opInput), x)
		g.newNode(opInput)
		results = f(g, g.Vec(x)).elems
	})
	compound := func(n *node) bool {
		return !n.op.isElementwise() && !slices.Contains([]op{opSum, opLinear, opLogSumExp, opInput}, n.op)
	}
	if err != nil || g.terms != nil || g.constant != 0 || slices.ContainsFunc(g.nodes, compound) {
		return formula, false
	}
	w := flattener{Graph: g, inputs: inputs, values: map[Real]int{}}
	for _, n := range g.nodes {
		for lane := 0; n.op == opCheck && lane < n.n; lane++ {
			w.value(handle(n.id, lane))
		}
	}
	for _, r := range results {
		result := w.value(r)
		w.formula.Results = append(w.formula.Results, result)
	}
	return w.formula, true
}

type flattener struct {
	*Graph
	formula Formula
	inputs  int
	values  map[Real]int
}

func (w *flattener) value(r Real) int {
	if !r.Known() && r.node() == 0 {
		return r.lane()
	}
	if _, done := w.values[r]; !done {
		w.values[r] = w.compute(r)
	}
	return w.values[r]
}

func (w *flattener) compute(r Real) int {
	if r.Known() {
		return w.add(Operation{Kind: Constant, Lo: r.Float()})
	}
	n := w.nodes[r.node()]
	var buf [MaxArity]Real
	var args []int
	for _, operand := range n.own(r.lane(), &buf) {
		args = append(args, w.value(operand))
	}
	if n.op == opLogSumExp {
		return w.logSumExp(args)
	}
	if n.prim == maximum {
		return w.larger(args[0], args[1])
	}
	if n.op == opLinear {
		for i, coef := range n.row(r.lane()) {
			if coef != 0 || args == nil && i == len(n.table)-1 {
				args = append(args, w.add(Operation{Kind: Mul, Args: []int{w.value(Number(coef)), w.value(n.table[i])}}))
			}
		}
	} else if n.op != opSum {
		return w.add(Operation{Kind(n.op), args, n.prim, n.lo, n.hi})
	}
	return w.sum(args)
}

// larger is the primitive maximum without a call. It fails a check where that would give NaN.
func (w *flattener) larger(a, b int) int {
	for _, arg := range []int{a, b} {
		w.add(Operation{Kind: Check, Args: []int{arg}, Lo: Everything.Lo, Hi: Everything.Hi})
	}
	return w.add(Operation{Kind: Select, Args: []int{w.add(Operation{Kind: Apply, Args: []int{b, a}, Primitive: LessOrEqual}), a, b}})
}

// logSumExp gives NaN if the largest term is infinite.
func (w *flattener) logSumExp(args []int) int {
	pivot := args[0]
	for _, arg := range args[1:] {
		pivot = w.larger(pivot, arg)
	}
	terms := make([]int, len(args))
	for i, arg := range args {
		terms[i] = w.add(Operation{Kind: Exp, Args: []int{w.add(Operation{Kind: Sub, Args: []int{arg, pivot}})}})
	}
	return w.add(Operation{Kind: Add, Args: []int{w.add(Operation{Kind: Log, Args: []int{w.sum(terms)}}), pivot}})
}

func (w *flattener) sum(args []int) int {
	sum := args[0]
	for _, term := range args[1:] {
		sum = w.add(Operation{Kind: Add, Args: []int{sum, term}})
	}
	return sum
}

func (w *flattener) add(o Operation) int {
	w.formula.Operations = append(w.formula.Operations, o)
	return w.inputs + len(w.formula.Operations) - 1
}

// Scalar is the forms in which a Primitive can be applied to single numbers.
type Scalar struct {
	Eval   func(x, d []float64, need Need) float64
	Unary  func(x float64) (y, dy float64)        // or nil
	Value  func(x float64) float64                // Unary without the derivative, or nil
	Binary func(a, b float64) (y, da, db float64) // or nil
	Kind   Kind                                   // Apply, unless it is one that has a Kind of its own
	Flat   bool                                   // every derivative is 0
}

// Scalar returns the forms of p.
func (p *Primitive) Scalar() Scalar {
	return Scalar{p.eval, p.unary, p.value, p.binary, cmp.Or(namedKinds[p], Apply), p.flat}
}

var namedKinds = map[*Primitive]Kind{squareRoot: Sqrt, absolute: Abs, logAddExp: LogAddExp, lgamma: Lgamma}
