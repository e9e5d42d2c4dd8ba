package eval

import (
	"math"
	"math/rand/v2"

	"github.com/bayesq/bayesq/internal/stan/data"
	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
)

// An Array is a value without tuples, in the order of output columns: the first index runs fastest.
type Array struct {
	Dims  []int
	Elems []float64
}

// Subscript returns the indexes of element i, such as [2,1]; it is empty for a scalar.
func (a Array) Subscript(i int) string {
	if len(a.Dims) == 0 {
		return ""
	}
	indexes := make([]int, len(a.Dims))
	for d, size := range a.Dims {
		indexes[d], i = i%size+1, i/size
	}
	return library.ShowDims(indexes)
}

func toArray(v library.Value) Array {
	a := Array{v.Dims, make([]float64, 0, v.Len())}
	leaf{Value: v}.eachColumn(func(position int) { a.Elems = append(a.Elems, v.Elems()[position].Float()) })
	return a
}

// Constant returns a variable of the data or the transformed data, unless it holds tuples.
func (m *Model) Constant(name string) (Array, bool) {
	v := m.constant(name)
	if v == nil {
		return Array{}, false
	}
	return toArray(v.value(m.constants)), true
}

func (m *Model) constant(name string) *variable {
	for _, kind := range constantBlocks {
		for _, v := range m.blocks[kind].variables {
			if v.Name == name && v.Type.Type.IsNumeric() {
				return v
			}
		}
	}
	return nil
}

var constantBlocks = []syntax.BlockKind{syntax.Data, syntax.TransformedData}

// TransformedDataRand returns the random numbers of the transformed data under a seed.
func TransformedDataRand(seed uint64) *rand.Rand {
	const stream = 0x7464617461
	return rand.New(rand.NewPCG(seed, stream))
}

// inherit sets a variable that new data lack from the earlier data. If it is
// an outcome and no longer fits, it is unknown: NaN, even as an int.
func (m *Model) inherit(f *frame, v *variable, earlier *data.Set, isOutcome bool) {
	err := f.catch(func() {
		m.read(f, v, earlier)
		v.validate(f)
	})
	if err != nil && !isOutcome {
		rejectAt(v.Pos, "the new data lack %s, and its earlier value does not fit them; give it too", v.Name)
	} else if err != nil {
		v.create(f, func(l leaf) { copy(l.Elems(), f.g.Const(math.NaN()).Broadcast(l.Len()).Elems()) })
	}
}

// An Evaluator computes an expression that stands outside any program. It belongs to one goroutine.
type Evaluator struct {
	frame *frame
	value valueExpr
	slots []types.Type
}

// NewEvaluator compiles a checked expression, whose variables have the given types.
func NewEvaluator(e syntax.Expr, table *library.Table, slots []types.Type) *Evaluator {
	return &Evaluator{newMachine(new(graph.Graph), settings{}).newFrame(len(slots)), (&compiler{table: table}).value(e), slots}
}

// Set gives a variable its value. Its size must not change.
func (e *Evaluator) Set(slot int, a Array) {
	f := e.frame
	if e.slots[slot].IsScalar() {
		f.scalars[slot] = graph.Number(a.Elems[0])
		return
	}
	v, rest := &f.values[slot], a.Elems
	if v.Dims == nil {
		*v = library.Value{Vec: f.g.Zeros(len(rest)), Dims: a.Dims, Base: e.slots[slot].Base}
	}
	leaf{Value: *v}.eachColumn(func(position int) { v.Elems()[position], rest = graph.Number(rest[0]), rest[1:] })
}

// Eval returns the value of the expression.
func (e *Evaluator) Eval() (a Array, err error) {
	err = e.frame.catch(func() { a = toArray(e.value(e.frame)) })
	return a, err
}
