package stan

import (
	"strings"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/library/standard"
	"github.com/bayesq/bayesq/pkg/mcmc"
)

// This file has the variants of a model's density that help the search for modes.

// Components makes an Instance an [mcmc.Mixture]. Component k is the program with each logarithm of a sum in its
// target cut down to term k, however that is written. A statement that adds many is left whole: its mixture is one of
// observations, not of modes.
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

func (m *Model) traceComponents(cancel <-chan struct{}) (*[]*Model, error) {
	// Each is traced and climbed, so a costly density gets fewer.
	const fewest, most, operations = 32, 256, 1 << 20
	var components []*Model
	for k := range min(m.componentCount, most, max(fewest, operations/(m.density.Cost()+1))) {
		component, err := m.withDensity(m.model.WithComponent(k), cancel)
		if graph.Canceled(cancel) {
			return nil, graph.ErrCanceled
		}
		if err == nil {
			components = append(components, component)
		}
	}
	return &components, nil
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
