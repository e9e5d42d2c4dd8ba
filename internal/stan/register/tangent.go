package register

import (
	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/native"
)

// A TangentProgram computes a formula with its derivatives along several directions at once, by
// forward-mode differentiation. A program finds the values and each operation's partial derivatives.
// Then every value's tangent, a vector with an element for each direction, is a weighted sum of those of
// its operands. It is safe for concurrent use.
type TangentProgram struct {
	scalars         *Program
	inputs, results []Register
	applications    []application // by the number of their escape
	layout          TangentLayout

	sums    []tangentSum
	initial []float64 // the tangents that are neither given nor results
	code    *native.Code
}

// A TangentLayout says where tangents are. That of the given input i, and that of result i, start at
// First + i*Stride in their arrays. Each free input is itself one of the first directions.
type TangentLayout struct {
	Directions, First, Stride int
	// The inputs from FirstGiven up to FirstFree have given tangents, those before have none, and the rest are free.
	FirstGiven, FirstFree int
}

// An application is a primitive whose partial derivatives only Go can compute.
type application struct {
	function       graph.Scalar
	args, partials []Register
	need           graph.Need
}

// A tangent is a place in one of three arrays.
type tangent struct {
	array  uint8
	offset int
}

const (
	givenArray = iota
	ownArray
	resultArray
)

type tangentTerm struct {
	weight Register
	of     tangent
}

type tangentSum struct {
	to    tangent
	terms []tangentTerm
}

// failed is the number of the escape for a check that fails.
const failed = 0

// A differentiator writes a TangentProgram.
type differentiator struct {
	Builder
	*TangentProgram
	values []Register
	// terms are the tangent of each value, as a sum that is yet to be computed. They are nil where that is 0.
	terms [][]tangentTerm
	uses  []int
}

// Differentiate returns the program for a formula of so many inputs.
func Differentiate(formula graph.Formula, inputs int, layout TangentLayout) *TangentProgram {
	p := &TangentProgram{layout: layout, applications: make([]application, 1)}
	d := &differentiator{TangentProgram: p, uses: make([]int, inputs+len(formula.Operations))}
	for _, o := range formula.Operations {
		for _, arg := range o.Args {
			d.uses[arg]++
		}
	}
	for _, result := range formula.Results {
		d.uses[result]++
	}
	for i := range inputs {
		d.input(i)
	}
	for _, o := range formula.Operations {
		d.operation(o)
	}
	for i, result := range formula.Results {
		p.results = append(p.results, d.values[result])
		p.sums = append(p.sums, tangentSum{tangent{resultArray, layout.First + i*layout.Stride}, d.terms[result]})
	}
	d.Emit(Instruction{Op: Return, A: d.Number(1)})
	p.scalars = d.Program()
	p.code = p.generate()
	return p
}

func (d *differentiator) input(i int) {
	r, terms := d.New(), []tangentTerm(nil)
	switch l := d.layout; {
	case i >= l.FirstFree:
		unit := d.newTangent()
		d.initial[unit.offset+i-l.FirstFree] = 1
		terms = []tangentTerm{{d.Number(1), unit}}
	case i >= l.FirstGiven:
		terms = []tangentTerm{{d.Number(1), tangent{givenArray, l.First + (i-l.FirstGiven)*l.Stride}}}
	}
	d.inputs, d.values, d.terms = append(d.inputs, r), append(d.values, r), append(d.terms, terms)
}

func (d *differentiator) newTangent() tangent {
	t := tangent{ownArray, len(d.initial)}
	d.initial = append(d.initial, make([]float64, (d.layout.Directions+3)&^3)...)
	return t
}

func (d *differentiator) compute(op Op, a, b Register) Register {
	return d.Compute(Instruction{Op: op, A: a, B: b})
}

func (d *differentiator) operation(o graph.Operation) {
	args, need := make([]Register, len(o.Args)), graph.Need(0)
	for i, arg := range o.Args {
		args[i] = d.values[arg]
		if d.terms[arg] != nil {
			need |= 1 << i
		}
	}
	y, partial := d.value(o, args, need)
	var terms []tangentTerm
	for i, arg := range o.Args {
		if partial != nil && need.Has(i) {
			terms = append(terms, d.scaled(arg, partial(i))...)
		}
	}
	if len(terms) > 1 && d.uses[len(d.values)] > 1 {
		terms = d.summed(terms)
	}
	d.values, d.terms = append(d.values, y), append(d.terms, terms)
}

// value emits an operation. It also returns a function that emits its derivative in an argument, unless all are 0.
func (d *differentiator) value(o graph.Operation, args []Register, need graph.Need) (y Register, partial func(i int) Register) {
	one := d.Number(1)
	switch {
	case o.Kind == graph.Constant:
		return d.Number(o.Lo), nil
	case o.Kind == graph.Check:
		d.program.guards = append(d.program.guards, guard{o.Lo, o.Hi, d.New()})
		place := d.Emit(Instruction{Op: check, A: args[0], B: int32(len(d.program.guards) - 1), Aux: failed})
		passed := d.Emit(Instruction{Op: Jump})
		d.Land(place)
		d.Emit(Instruction{Op: Return, A: d.Number(0)})
		d.Land(passed)
		return args[0], nil
	case o.Kind == graph.Apply && need != 0 && !o.Primitive.Scalar().Flat:
		a := application{function: o.Primitive.Scalar(), args: args, need: need}
		for range args {
			a.partials = append(a.partials, d.New())
		}
		d.applications = append(d.applications, a)
		return d.Compute(Instruction{Op: Escape, Aux: int32(len(d.applications) - 1)}), func(i int) Register { return a.partials[i] }
	}
	y = d.Compute(d.instruction(o, args))
	if o.Kind == graph.Apply {
		return y, nil
	}
	return y, func(i int) Register {
		switch {
		case o.Kind == graph.Sub && i == 1:
			return d.Number(-1)
		case o.Kind == graph.Mul:
			return args[1-i]
		case o.Kind == graph.Div && i == 0:
			return d.compute(Div, one, args[1])
		case o.Kind == graph.Div:
			return d.compute(Div, d.compute(Mul, y, d.Number(-1)), args[1])
		case o.Kind == graph.Square:
			return d.compute(Add, args[0], args[0])
		case o.Kind == graph.Exp:
			return y
		case o.Kind == graph.Log:
			return d.compute(Div, one, args[0])
		case o.Kind == graph.Select && i == 0:
			return d.Number(0)
		case o.Kind == graph.Select:
			return d.compute([...]Op{1: NotEqual, 2: Equal}[i], args[0], d.Number(0))
		}
		return one
	}
}

// scaled returns the tangent of a value times a weight. A short sum takes the weight into its own.
func (d *differentiator) scaled(value int, weight Register) (terms []tangentTerm) {
	one := d.Number(1)
	if weight != one && len(d.terms[value]) > 2 {
		d.terms[value] = d.summed(d.terms[value])
	}
	for _, term := range d.terms[value] {
		switch {
		case term.weight == one:
			term.weight = weight
		case weight != one:
			term.weight = d.compute(Mul, term.weight, weight)
		}
		terms = append(terms, term)
	}
	return terms
}

// summed computes a sum into a tangent of its own.
func (d *differentiator) summed(terms []tangentTerm) []tangentTerm {
	sum := tangentSum{d.newTangent(), terms}
	d.sums = append(d.sums, sum)
	return []tangentTerm{{d.Number(1), sum.to}}
}
