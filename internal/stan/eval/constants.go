package eval

import (
	"math"
	"math/rand/v2"

	"github.com/bayesq/bayesq/internal/stan/data"
	"github.com/bayesq/bayesq/internal/stan/syntax"
)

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
