package native

import (
	"math"
	"math/rand/v2"
	"testing"
	"unsafe"

	"github.com/bayesq/bayesq/internal/vec"
)

func TestFunctionsHaveTheBitsOfVec(t *testing.T) {
	if !Available() {
		t.Skip("this processor or system runs no machine code")
	}
	for name, c := range map[string]struct {
		write func(a *Assembler, unusual Label)
		want  func(a, b float64) (y, da, db float64)
	}{
		"exp":         {(*Assembler).Exp, func(a, _ float64) (y, da, db float64) { return vec.Exp(a), 0, 0 }},
		"log":         {(*Assembler).Log, func(a, _ float64) (y, da, db float64) { return vec.Log(a), 0, 0 }},
		"log_sum_exp": {(*Assembler).LogSumExp, vec.LogSumExp},
		"a series":    {(*Assembler).AddLogTerm, vec.AddLogTerm},
	} {
		var a Assembler
		start, unusual := a.NewLabel(), a.NewLabel()
		a.Mark(start)
		for _, load := range [][2]uint8{{0, 0}, {8, 0}, {9, 1}, {10, 2}, {11, 2}} {
			a.Op2(MOVSD, X(load[0]), At(R10, 8*int(load[1])))
		}
		c.write(&a, unusual)
		for i, x := range []Operand{X(0), X(10), X(11)} {
			a.Op2(MOVSDStore, x, At(R10, 8*i))
		}
		a.Set(AX, 1)
		a.Return()
		a.Mark(unusual)
		a.Set(AX, 0)
		a.Return()

		code, r, usual := a.Load(), rand.New(rand.NewPCG(1, 2)), 0
		special := []float64{0, 1, -1, 708, -708, 709, math.Inf(1), math.Inf(-1), math.NaN(), 0x1p-1022, 0x1p-1030, math.MaxFloat64}
		draw := func() float64 {
			if r.IntN(10) == 0 {
				return special[r.IntN(len(special))]
			}
			return r.NormFloat64() * math.Exp(3*r.NormFloat64())
		}
		const trials = 100000
		for range trials {
			x, y := draw(), draw()
			got, want := &[3]float64{x, y}, [3]float64{}
			if code.Run(start, &Registers{R10: unsafe.Pointer(got)}) == 0 {
				continue
			}
			usual++
			want[0], want[1], want[2] = c.want(x, y)
			if *got != want {
				t.Fatalf("%s at %v and %v gives %v, want %v", name, x, y, *got, want)
			}
		}
		if usual < trials/3 {
			t.Errorf("%s computed only %d of %d", name, usual, trials)
		}
	}
}
