package stan

import (
	"errors"
	"strings"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/library/standard"
	"github.com/bayesq/bayesq/pkg/mcmc"
)

// This file has the variants of a model's density that help the search for modes.

// Components makes an Instance an [mcmc.Mixture]. Component k is the program with each log_sum_exp and log_mix
// cut down to its term k. A program with many such calls has none: its mixture is one of observations, not of modes.
func (in *Instance) Components() (densities []mcmc.Density) {
	components, err := in.model.components.get(in.cancel, func() (*[]*Model, error) { return in.model.traceComponents(in.cancel) })
	if err != nil {
		return nil
	}
	for _, component := range *components {
		densities = append(densities, component.NewInstanceUntil(in.cancel))
	}
	return densities
}

var errManyMixtures = errors.New("too many mixtures")

func (m *Model) traceComponents(cancel <-chan struct{}) (*[]*Model, error) {
	const mostComponents, mostCalls = 32, 64
	var components []*Model
	for k, count := 0, 1; k < min(count, mostComponents) && !m.density.Slow(); k++ {
		mixes, calls := false, 0
		variant := m.whole.WithLibrary(m.program.tree, standard.Table().Wrapped(func(name string, impl library.Impl) library.Impl {
			if name != "log_sum_exp" && name != "log_mix" {
				return impl
			}
			mixes = true
			return func(c *library.Call) library.Value {
				terms := mixedTerms(name, c)
				if terms.Len() < 2 || terms.Known() || !c.G.Recording() {
					return impl(c)
				}
				calls, count = calls+1, max(count, terms.Len())
				if calls > mostCalls {
					graph.Reject(errManyMixtures)
				}
				return library.Scalar(terms.At(k % terms.Len()))
			}
		}))
		if !mixes {
			break
		}
		component, err := m.withDensity(variant, cancel)
		if graph.Canceled(cancel) {
			return nil, graph.ErrCanceled
		}
		if err != nil || calls == 0 || calls > mostCalls {
			break
		}
		components = append(components, component)
	}
	return &components, nil
}

// mixedTerms returns the log densities that a call of log_sum_exp or log_mix adds up. There are none if it makes several sums.
func mixedTerms(name string, c *library.Call) graph.Vec {
	args := c.Args
	if name == "log_mix" {
		args = args[1:] // past the weights
	}
	switch {
	case len(args) == 1 && (name == "log_sum_exp" || len(args[0].Dims) == 1):
		return args[0].Vec
	case len(args) == 2 && args[0].IsScalar() && args[1].IsScalar():
		return c.G.Concat(args[0].Vec, args[1].Vec)
	}
	return c.G.Zeros(0)
}

// Impatient makes an Instance an [mcmc.Solving]. Far from the posterior a differential equation is often
// stiff, and takes thousands of times the usual steps; the density returned rejects such points.
func (in *Instance) Impatient() mcmc.Density {
	model, err := in.model.impatient.get(in.cancel, func() (*Model, error) { return in.model.traceImpatient(in.cancel) })
	if err != nil || model == in.model {
		return in
	}
	return solvingInstance{model.NewInstanceUntil(in.cancel)}
}

func (m *Model) traceImpatient(cancel <-chan struct{}) (*Model, error) {
	solves := false
	variant := m.whole.WithLibrary(m.program.tree, standard.Table().Wrapped(func(name string, impl library.Impl) library.Impl {
		if !strings.HasPrefix(strings.TrimPrefix(name, "integrate_"), "ode") {
			return impl
		}
		solves = true
		return func(c *library.Call) library.Value {
			impatient := *c
			impatient.Impatient = true
			return impl(&impatient)
		}
	}))
	if !solves || m.model != m.whole {
		return m, nil
	}
	return m.withDensity(variant, cancel)
}

// A solvingInstance counts the steps of a solver in its cost, which the trace cannot know.
type solvingInstance struct{ *Instance }

func (s solvingInstance) Cost() int {
	const solve = 200_000
	return s.Instance.Cost() + solve
}
