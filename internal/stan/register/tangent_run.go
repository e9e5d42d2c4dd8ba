package register

import (
	"math"
	"slices"
	"unsafe"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/native"
)

// Tangents runs a TangentProgram, in memory of its own.
type Tangents struct {
	*TangentProgram
	cells []Cell
	own   []float64
	graph graph.Graph
}

// NewMachine returns a machine for the program.
func (p *TangentProgram) NewMachine() *Tangents {
	return &Tangents{TangentProgram: p, cells: p.scalars.Prepare(nil), own: slices.Clone(p.initial)}
}

// Set gives an input its value.
func (t *Tangents) Set(input int, x float64) { t.cells[t.inputs[input]].X = x }

// Result returns a value of the latest run.
func (t *Tangents) Result(i int) float64 { return t.cells[t.results[i]].X }

// Run computes the results, and stores their tangents in dst. It reports false if a check fails.
func (t *Tangents) Run(dst, given []float64) bool {
	l := &t.layout
	_, _ = dst[l.First+(len(t.results)-1)*l.Stride+l.Directions-1], given[l.First+(l.FirstFree-l.FirstGiven-1)*l.Stride+l.Directions-1]
	if t.scalars.Run(t.cells, nil, &t.graph, t).X == 0 {
		return false
	}
	if t.code == nil {
		t.sum([...][]float64{given, t.own, dst})
		return true
	}
	t.code.Run(0, &native.Registers{
		DI: unsafe.Pointer(&t.cells[0]), SI: unsafe.Pointer(&given[0]), R8: unsafe.Pointer(unsafe.SliceData(t.own)), R10: unsafe.Pointer(&dst[0]),
	})
	return true
}

func (t *Tangents) sum(arrays [3][]float64) {
	for _, sum := range t.sums {
		to := arrays[sum.to.array][sum.to.offset:][:t.layout.Directions]
		clear(to)
		for _, term := range sum.terms {
			weight, of := t.cells[term.weight].X, arrays[term.of.array][term.of.offset:][:len(to)]
			for i := range to {
				to[i] = math.FMA(weight, of[i], to[i])
			}
		}
	}
}

// Escape implements [Host].
func (t *Tangents) Escape(number int32) Cell {
	if number == failed {
		return Cell{}
	}
	a := &t.applications[number]
	x, d := t.graph.Workspace(len(a.args))
	for i, arg := range a.args {
		x[i] = t.cells[arg].X
	}
	y := a.function.Eval(x, d, a.need)
	for i, partial := range a.partials {
		t.cells[partial].X = d[i]
	}
	return Cell{X: y}
}

// generate writes [Tangents.sum] as machine code, or returns nil.
func (p *TangentProgram) generate() *native.Code {
	if !native.Available() {
		return nil
	}
	const registers = 12 // for parts of a sum
	var a native.Assembler
	a.Mark(a.NewLabel())
	arrays, weight, part := [...]native.Operand{native.SI, native.R8, native.R10}, native.X(13), native.X(14)
	for _, sum := range p.sums {
		for from := 0; from < p.layout.Directions; {
			// Each register has four directions, or else the last two or one.
			type lanes struct{ from, count int }
			var all []lanes
			for ; from < p.layout.Directions && len(all) < registers; from += all[len(all)-1].count {
				all = append(all, lanes{from, [...]int{1: 1, 2: 2, 3: 2, 4: 4}[min(4, p.layout.Directions-from)]})
			}
			move := func(one, two native.VectorOp, x native.Operand, t tangent, l lanes) {
				op := [...]native.VectorOp{1: one, 2: two, 4: two.Long()}[l.count]
				a.Op2(op, x, native.At(arrays[t.array], 8*(t.offset+l.from)))
			}
			for i := range all {
				a.Op3(native.XORPD, native.X(uint8(i)), weight, weight)
			}
			for _, term := range sum.terms {
				a.Op2(native.BROADCASTSD, weight, cell(term.weight))
				for i, l := range all {
					move(native.MOVSD, native.MOVUPD, part, term.of, l)
					a.Op3(native.FMADD231PD.Long(), native.X(uint8(i)), weight, part)
				}
			}
			for i, l := range all {
				move(native.MOVSDStore, native.MOVUPDStore, native.X(uint8(i)), sum.to, l)
			}
		}
	}
	a.ZeroUpper()
	a.Return()
	return a.Load()
}
