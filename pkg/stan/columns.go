package stan

import "math/rand/v2"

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
