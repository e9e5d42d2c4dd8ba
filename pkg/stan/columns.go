package stan

import (
	"fmt"
	"math/rand/v2"
)

// Restore is the inverse of [Instance.Constrain]: it stores in q and z the point that has these columns of
// the parameters. A value on its bound gives an infinite coordinate, and one beyond it an error.
func (in *Instance) Restore(q []float64, z []int, parameters []float64) error {
	x := make([]float64, len(in.x))
	if err := in.model.whole.NewRestorer(newRandom(0, restoreStream), in.cancel)(x, parameters); err != nil {
		return err
	}
	splitInput(q, z, x)
	return nil
}

// NewGenerator returns a function like [Instance.Draw] that starts from the columns of the parameters, and
// so takes values that have been rounded to a bound. It belongs to one goroutine.
func (m *Model) NewGenerator(cancel <-chan struct{}) func(dst, parameters []float64, random *rand.Rand) error {
	return m.whole.PlainOutputs().NewOutput(cancel).Generate
}

// Coordinates names the unconstrained parameters. Those of a type that ties its elements together, such as a simplex, are numbered.
func (m *Model) Coordinates() []string {
	names := make([]string, m.Dim())
	for i := range names {
		names[i] = m.nameOf(i)
	}
	for first, end := 0, 0; first < len(names); first = end {
		name := names[first]
		for end < len(names) && names[end] == name {
			end++
		}
		for i := first; i < end && end-first > 1; i++ {
			names[i] = fmt.Sprintf("%s[%d]", name, i-first+1)
		}
	}
	return names
}
