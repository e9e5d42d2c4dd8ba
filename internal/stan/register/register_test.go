package register

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/vec"
)

// escapes answers each escape with its number.
type escapes struct{}

func (escapes) Escape(number int32) Cell { return Cell{X: float64(number)} }

const reals, ints = 6, 4 // the first registers

var formulas = []func(a, b graph.Vec) graph.Vec{
	graph.Vec.Add, graph.Vec.Sub, graph.Vec.Mul, graph.Vec.Div, graph.Vec.LogAddExp,
	func(a, _ graph.Vec) graph.Vec { return a.Exp() }, func(a, _ graph.Vec) graph.Vec { return a.Log() },
	func(a, _ graph.Vec) graph.Vec { return a.Sqrt() }, func(a, _ graph.Vec) graph.Vec { return a.Abs() },
	func(a, b graph.Vec) graph.Vec { return graph.Where(a.Lt(b), a.Square(), b.Lgamma()) },
}

// randomProgram returns a loop around random instructions, with jumps ahead.
func randomProgram(t *testing.T, r *rand.Rand) *Program {
	var b Builder
	for range reals + ints {
		b.New()
	}
	aReal, anInt := func() Register { return r.Int32N(reals) }, func() Register { return reals + r.Int32N(ints) }
	counter := b.Compute(Instruction{Op: Move, A: b.Number(1)})
	start, jumps := b.Here(), []int(nil)
	for range 25 {
		switch r.IntN(8) {
		case 0:
			b.Emit(Instruction{Op: AddInt + Op(r.IntN(5)), To: anInt(), A: anInt(), B: anInt(), Aux: 2})
		case 1:
			b.Emit(Instruction{Op: Less + Op(r.IntN(4)), To: anInt(), A: aReal(), B: aReal()})
		case 2:
			b.Land(jumps...)
			jumps = []int{b.Emit(Instruction{Op: JumpIfLess + Op(r.IntN(6)), A: aReal(), B: aReal()})}
		case 3:
			b.Emit(Instruction{Op: Load + Op(r.IntN(2)), To: aReal(), B: anInt(), Aux: 3})
			b.Emit(Instruction{Op: LoadAt + Op(r.IntN(2)), To: aReal(), B: b.Indexes([]Register{anInt(), anInt()}, []int{1, 0}), Aux: 4})
			b.Emit(Instruction{Op: Length + Op(r.IntN(2)), To: anInt(), B: 1})
		default:
			f := formulas[r.IntN(len(formulas))]
			formula, ok := graph.Flatten(2, 1000, func(_ *graph.Graph, x graph.Vec) graph.Vec { return f(x.At(0), x.At(1)) })
			if !ok {
				t.Fatal("a formula was not flattened")
			}
			b.Assign(aReal(), b.Inline(formula, []Register{aReal(), aReal()}, 1), true)
		}
	}
	b.Land(jumps...)
	b.Emit(Instruction{Op: Next, To: start, A: counter, B: b.Number(float64(1 + 1500*r.IntN(2)*r.IntN(2)))})
	return b.Program()
}

// outcome returns the registers, the container and the gradient that a random program leaves.
func outcome(t *testing.T, seed uint64, tape *graph.Tape) (numbers []float64) {
	r, g := rand.New(rand.NewPCG(seed, 0)), new(graph.Graph)
	p := randomProgram(t, r)
	x := g.Restart(tape, graph.Limits{}, []float64{r.NormFloat64(), r.NormFloat64(), r.Float64()}).Elems()
	cells := p.Prepare(nil)
	for i, value := range append(x, g.Consts([]float64{0, 2.5, -1, 1, 2, -7, 60000}).Elems()...) {
		cells[i] = Unbox(value, tape)
	}
	matrix := library.Matrix(2, 3, g.Concat(g.Vec(x), g.Sequence(3, 1, 1)))
	p.Run(cells, []library.Value{matrix}, g, escapes{})
	results := slices.Clone(matrix.Elems())
	for _, c := range cells[:reals+ints] {
		results = append(results, c.Box())
	}
	if tape != nil {
		numbers = tape.Gradient(nil, results, slices.Repeat([]float64{1}, len(results)))
	}
	return append(numbers, g.Vec(results).Floats()...)
}

func sameBits(a, b float64) bool {
	return math.Float64bits(a) == math.Float64bits(b) || math.IsNaN(a) && math.IsNaN(b)
}

func TestMachineCodeHasTheBitsOfItsTwin(t *testing.T) {
	defer vec.UseAssembly(vec.UseAssembly(true))
	for seed := range uint64(200) {
		for _, tape := range []*graph.Tape{nil, new(graph.Tape)} {
			vec.UseAssembly(true)
			got := outcome(t, seed, tape)
			vec.UseAssembly(false)
			if want := outcome(t, seed, tape); !slices.EqualFunc(got, want, sameBits) {
				t.Fatalf("seed %d gives\n%v, want\n%v", seed, got, want)
			}
		}
	}
}

func TestALoopAllocatesNothing(t *testing.T) {
	p, g, tape := randomProgram(t, rand.New(rand.NewPCG(3, 0))), new(graph.Graph), new(graph.Tape)
	cells, values, x := p.Prepare(nil), make([]library.Value, 1), []float64{1, 2, 3, 4, 5, 6}
	dims := []int{2, 3}
	run := func() {
		values[0] = library.Value{Vec: g.Restart(tape, graph.Limits{}, x), Dims: dims}
		for i, r := range values[0].Elems() {
			cells[i] = Unbox(r, tape)
		}
		p.Run(cells, values, g, escapes{})
	}
	run()
	if n := testing.AllocsPerRun(5, run); n > 0 {
		t.Errorf("a run allocates %v times", n)
	}
}

// The tangents are those that the reverse pass implies, and have the same bits with and without machine code.
func TestTangentsMatchTheReversePass(t *testing.T) {
	defer vec.UseAssembly(vec.UseAssembly(true))
	const states, free = 3, 2
	f := func(g *graph.Graph, x graph.Vec) graph.Vec {
		y := x.Slice(1, 1+states)
		mixed := g.Consts([]float64{1, 0, 2, -1, 3, 0, 0.5, 1, 1}).MatVec(states, y).Mul(x.At(4)).Div(x.At(5).Exp().Add(y.Square().Sum()))
		return graph.Where(y.Lt(x.At(0)), mixed.InvLogit().Sub(y), mixed.Square().Shift(1).Log())
	}
	x, r := []float64{0.1, -0.5, 0.7, 0.2, 1.3, -0.4}, rand.New(rand.NewPCG(1, 1))
	formula, ok := graph.Flatten(len(x), 1000, f)
	program, err := graph.Trace(len(x), f, graph.Options{Slow: true})
	if !ok || err != nil {
		t.Fatal(ok, err)
	}
	for _, directions := range []int{2, 3, 5, 8, 55} {
		stride := directions + 1
		given, results := make([]float64, states*stride), [2][]float64{}
		for i := range given {
			given[i] = r.NormFloat64()
		}
		for i := range results {
			vec.UseAssembly(i == 0)
			m := Differentiate(formula, len(x), TangentLayout{directions, 1, stride, 1, 1 + states}).NewMachine()
			for j, value := range x {
				m.Set(j, value)
			}
			results[i] = make([]float64, len(given))
			m.Run(results[i], given)
		}
		if !slices.Equal(results[0], results[1]) {
			t.Errorf("%d directions give\n%v, but in Go\n%v", directions, results[0], results[1])
		}
		plain, row := program.NewMachine(), make([]float64, len(x))
		for i := range states {
			seed := make([]float64, states)
			seed[i] = 1
			_, _ = plain.Forward(x)
			plain.Reverse(row, seed)
			for k := range directions {
				want := row[1]*given[1+k] + row[2]*given[stride+1+k] + row[3]*given[2*stride+1+k]
				if k < free {
					want += row[1+states+k]
				}
				if got := results[0][i*stride+1+k]; !(math.Abs(got-want) < 1e-13) {
					t.Errorf("result %d along %d of %d is %v, want %v", i, k, directions, got, want)
				}
			}
		}
	}
}
