package register

import (
	"math"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/vec"
)

// A Host runs the code that the machine has no instructions for. It may read and write the registers.
type Host interface{ Escape(number int32) Cell }

// heedEvery is how many rounds of its loops a run takes between looks at its limits.
const heedEvery = 1 << 10

// Run runs the program on registers from [Program.Prepare] and on containers of g, which must not be recording.
func (p *Program) Run(cells []Cell, values []library.Value, g *graph.Graph, host Host) Cell {
	t, rounds := g.Tape(), heedEvery
	machineCode := p.native[0]
	if t != nil {
		machineCode = p.native[1]
	}
	for pc, code := 0, machineCode(); ; {
		if code != nil {
			pc, rounds = p.runNative(code, pc, rounds, cells, values, t)
		} else {
			pc, rounds = p.simple(pc, rounds, cells, values, t)
		}
		in := &p.code[pc]
		pc++
		switch in.Op {
		case Exp:
			a := cells[in.A]
			y := vec.Exp(a.X)
			cells[in.To] = chain(t, y, a, y)
		case Log:
			a := cells[in.A]
			cells[in.To] = chain(t, vec.Log(a.X), a, 1/a.X)
		case unary:
			a, f := cells[in.A], &p.functions[in.Aux]
			if a.Taped == 0 && f.Value != nil {
				cells[in.To] = Cell{X: f.Value(a.X)}
				continue
			}
			y, dy := f.Unary(a.X)
			cells[in.To] = chain(t, y, a, dy)
		case binary:
			a, b := cells[in.A], cells[in.B]
			y, da, db := p.functions[in.Aux].Binary(a.X, b.X)
			cells[in.To] = chain2(t, y, a, da, b, db)
		case Add, Sub, Mul, Div, Square:
			t.Reserve()
			pc--
		case apply:
			cells[in.To] = applyTo(g, &p.functions[in.Aux], cells, p.lists[in.A:][:in.B])
		case Next, Repeat:
			g.HeedLimits()
			pc, rounds = int(in.To), heedEvery
		case check:
			cells[p.guards[in.B].result] = host.Escape(in.Aux)
			pc = int(in.To)
		case AddTarget:
			g.AddTerm(cells[in.A].Box())
		case Return:
			return cells[in.A]
		default:
			cells[in.To] = host.Escape(in.Aux)
		}
	}
}

// simple runs instructions up to the first that needs a call, and returns its place and what is
// left of the rounds. Having no call itself, it keeps its state in the processor's registers.
func (p *Program) simple(pc, rounds int, cells []Cell, values []library.Value, t *graph.Tape) (_, _ int) {
	code := p.code
	for ; ; pc++ {
		in := &code[pc]
		var y, da, db float64
		switch in.Op {
		case Move:
			a := &cells[in.A]
			cells[in.To] = Cell{a.X, a.Taped}
			continue
		case Add:
			y, da, db = cells[in.A].X+cells[in.B].X, 1, 1
		case Sub:
			y, da, db = cells[in.A].X-cells[in.B].X, 1, -1
		case Mul, Square:
			db, da = cells[in.A].X, cells[in.B].X
			y = float64(da * db)
		case Div:
			b := cells[in.B].X
			y = cells[in.A].X / b
			if cells[in.A].Taped|cells[in.B].Taped != 0 {
				da, db = 1/b, -y/b
			}
		case AddInt:
			y = cells[in.A].X + cells[in.B].X
			goto integer
		case SubInt:
			y = cells[in.A].X - cells[in.B].X
			goto integer
		case MulInt:
			y = float64(cells[in.A].X*cells[in.B].X) + 0 // an int is never -0
			goto integer
		case DivInt, ModInt:
			a, b := cells[in.A].X, cells[in.B].X
			if b == 0 || a != a || b != b {
				return pc, rounds
			}
			y = float64(int64(a) / int64(b))
			if in.Op == ModInt {
				y = a - float64(y*b)
			}
			goto integer
		case Less:
			cells[in.To] = truth(cells[in.A].X < cells[in.B].X)
			continue
		case LessOrEqual:
			cells[in.To] = truth(cells[in.A].X <= cells[in.B].X)
			continue
		case Equal:
			cells[in.To] = truth(cells[in.A].X == cells[in.B].X)
			continue
		case NotEqual:
			cells[in.To] = truth(cells[in.A].X != cells[in.B].X)
			continue
		case Select:
			chosen := in.Aux
			if cells[in.A].X != 0 {
				chosen = in.B
			}
			cells[in.To] = Cell{cells[chosen].X, cells[chosen].Taped}
			continue
		case Jump:
			goto jump
		case JumpIfLess:
			if cells[in.A].X < cells[in.B].X {
				goto jump
			}
			continue
		case JumpUnlessLess:
			if cells[in.A].X < cells[in.B].X {
				continue
			}
			goto jump
		case JumpIfLessOrEqual:
			if cells[in.A].X <= cells[in.B].X {
				goto jump
			}
			continue
		case JumpUnlessLessOrEqual:
			if cells[in.A].X <= cells[in.B].X {
				continue
			}
			goto jump
		case JumpIfEqual:
			if cells[in.A].X == cells[in.B].X {
				goto jump
			}
			continue
		case JumpUnlessEqual:
			if cells[in.A].X == cells[in.B].X {
				continue
			}
			goto jump
		case Next:
			cells[in.A].X++
			if cells[in.A].X > cells[in.B].X {
				continue
			}
			fallthrough
		case Repeat:
			rounds--
			if rounds == 0 {
				return pc, rounds
			}
			goto jump
		case check:
			if x, guard := cells[in.A].X, &p.guards[in.B]; guard.lo <= x && x <= guard.hi {
				continue
			}
			return pc, rounds
		case Load, Store, LoadAt, StoreAt:
			v := &values[in.A]
			elems, offset := v.Elems(), 0
			if in.Op <= Store {
				i := cells[in.B].X
				if !(i >= 1) {
					return pc, rounds
				}
				offset = int(i) - 1
			} else {
				for at, end := in.B+1, in.B+1+2*p.lists[in.B]; at < end; at += 2 {
					i, size := cells[p.lists[at]].X, v.Dims[p.lists[at+1]]
					if !(i >= 1) || int(i) > size {
						return pc, rounds
					}
					offset = offset*size + int(i) - 1
				}
			}
			if uint(offset) >= uint(len(elems)) {
				return pc, rounds
			}
			if in.Op == Load || in.Op == LoadAt {
				cells[in.To] = Unbox(elems[offset], t)
			} else {
				elems[offset] = cells[in.To].Box()
			}
			continue
		case Length:
			cells[in.To] = Cell{X: float64(values[in.A].Len())}
			continue
		case Size:
			cells[in.To] = Cell{X: float64(values[in.A].Dims[in.B])}
			continue
		default:
			return pc, rounds
		}
		if a, b := cells[in.A].Taped, cells[in.B].Taped; a|b == 0 {
			cells[in.To] = Cell{X: y}
		} else if t.Full() {
			return pc, rounds
		} else {
			cells[in.To] = Cell{y, t.PushInRoom(y, a, da, b, db)}
		}
		continue
	integer:
		if !(math.MinInt32 <= y && y <= math.MaxInt32) {
			return pc, rounds
		}
		cells[in.To] = Cell{X: y}
		continue
	jump:
		pc = int(in.To) - 1
	}
}

func truth(b bool) Cell {
	if b {
		return Cell{X: 1}
	}
	return Cell{}
}

// chain returns y, whose derivative in a is da.
func chain(t *graph.Tape, y float64, a Cell, da float64) Cell {
	if a.Taped == 0 {
		return Cell{X: y}
	}
	t.Link(a.Taped, da)
	return Cell{y, t.Push(y)}
}

func chain2(t *graph.Tape, y float64, a Cell, da float64, b Cell, db float64) Cell {
	if a.Taped|b.Taped == 0 {
		return Cell{X: y}
	}
	t.Link(a.Taped, da)
	t.Link(b.Taped, db)
	return Cell{y, t.Push(y)}
}

func applyTo(g *graph.Graph, f *graph.Scalar, cells []Cell, args []Register) Cell {
	x, d := g.Workspace(len(args))
	var need graph.Need
	for i, arg := range args {
		x[i] = cells[arg].X
		if cells[arg].Taped != 0 {
			need |= 1 << i
		}
	}
	y := f.Eval(x, d, need)
	if need == 0 || f.Flat {
		return Cell{X: y}
	}
	for i, arg := range args {
		g.Tape().Link(cells[arg].Taped, d[i])
	}
	return Cell{y, g.Tape().Push(y)}
}
