package register

import (
	"slices"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/vec"
)

// Inline emits a formula of the inputs, and returns the register of its result. If a check fails, or
// a result of several operations is NaN, the host's escape computes the result in its place.
func (b *Builder) Inline(formula graph.Formula, inputs []Register, escape int32) Register {
	values, checks, computed := b.formula(formula, inputs, escape)
	result := values[formula.Results[0]]
	if computed > 1 {
		checks = append(checks, b.check(result, graph.Everything, escape))
	}
	if at := formula.Results[0] - len(inputs); at < 0 || formula.Operations[at].Kind == graph.Constant {
		result = b.Compute(Instruction{Op: Move, A: result}) // the escape writes to it
	}
	b.Land(checks...)
	for _, place := range checks {
		b.program.guards[b.program.code[place].B].result = result
	}
	return result
}

// Checked emits a formula of the inputs, and returns the registers of its results. If a check
// fails or a result is NaN, the run returns what the host's escape 0 does.
func (b *Builder) Checked(formula graph.Formula, inputs []Register) (results []Register) {
	values, checks, _ := b.formula(formula, inputs, 0)
	for _, result := range formula.Results {
		results, checks = append(results, values[result]), append(checks, b.check(values[result], graph.Everything, 0))
	}
	passed, failure := b.Emit(Instruction{Op: Jump}), b.New()
	b.Land(checks...)
	for _, place := range checks {
		b.program.guards[b.program.code[place].B].result = failure
	}
	b.Emit(Instruction{Op: Return, A: failure})
	b.Land(passed)
	return results
}

// formula returns the register of each value, the places of the checks, and how many operations there were.
func (b *Builder) formula(formula graph.Formula, inputs []Register, escape int32) (values []Register, checks []int, computed int) {
	values = slices.Clone(inputs)
	for _, o := range formula.Operations {
		args := make([]Register, len(o.Args))
		for i, arg := range o.Args {
			args[i] = values[arg]
		}
		switch o.Kind {
		case graph.Constant:
			values = append(values, b.Number(o.Lo))
		case graph.Check:
			values, checks = append(values, args[0]), append(checks, b.check(args[0], graph.Interval{Lo: o.Lo, Hi: o.Hi}, escape))
		default:
			values = append(values, b.Compute(b.instruction(o, args)))
			computed++
		}
	}
	return values, checks, computed
}

func (b *Builder) check(r Register, within graph.Interval, escape int32) int {
	b.program.guards = append(b.program.guards, guard{lo: within.Lo, hi: within.Hi})
	return b.Emit(Instruction{Op: check, A: r, B: int32(len(b.program.guards) - 1), Aux: escape})
}

var (
	builtIn = map[graph.Kind]Op{graph.Add: Add, graph.Sub: Sub, graph.Mul: Mul, graph.Div: Div, graph.Square: Square, graph.Exp: Exp, graph.Log: Log}
	compare = map[*graph.Primitive]Op{graph.Less: Less, graph.LessOrEqual: LessOrEqual, graph.Equal: Equal}
)

func (b *Builder) instruction(o graph.Operation, args []Register) Instruction {
	in := Instruction{A: args[0], B: args[len(args)-1]}
	if op, found := builtIn[o.Kind]; found {
		in.Op = op
		return in
	}
	if op, found := compare[o.Primitive]; found {
		in.Op = op
		return in
	}
	if o.Kind == graph.Select {
		return Instruction{Op: Select, A: args[0], B: args[1], Aux: args[2]}
	}
	function := o.Primitive.Scalar()
	if function.Kind == graph.LogAddExp {
		function.Binary = vec.AddLogTerm
	}
	in.Aux, b.program.functions = int32(len(b.program.functions)), append(b.program.functions, function)
	switch {
	case function.Unary != nil:
		in.Op = unary
	case function.Binary != nil:
		in.Op = binary
	default:
		in.Op, in.A, in.B = apply, int32(len(b.program.lists)), int32(len(args))
		b.program.lists = append(b.program.lists, args...)
	}
	return in
}
