package stan

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/stan/eval"
	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/pkg/mcmc"
)

// ErrImproperPrior is wrapped by the error for a prior whose integral is not finite, where it has to be.
var ErrImproperPrior = errors.New("improper prior")

// priorPlan traces the prior when it is first needed.
func (m *Model) priorPlan(cancel <-chan struct{}) (*eval.PriorPlan, error) {
	return m.prior.get(cancel, func() (*eval.PriorPlan, error) {
		return m.whole.PlanPrior(m.program.split(), graph.Limits{Cancel: cancel})
	})
}

// requireProper names the parameters that are unbounded and have no prior, if there are any.
func (m *Model) requireProper(cancel <-chan struct{}) error {
	plan, err := m.priorPlan(cancel)
	if err != nil || len(plan.Improper) == 0 {
		return err
	}
	const most = 5
	var names []string
	var last syntax.Pos
	for _, i := range plan.Improper {
		name, pos, _ := m.whole.Describe(i)
		variable, _, _ := strings.Cut(name, "[")
		if len(names) > 0 && pos == last && strings.HasPrefix(names[len(names)-1]+"[", variable+"[") {
			names[len(names)-1] = variable // several of its elements
		} else {
			names, last = append(names, name), pos
		}
	}
	if len(names) > most {
		names = append(names[:most], fmt.Sprintf("and %d more", len(names)-most))
	}
	_, pos, _ := m.whole.Describe(plan.Improper[0])
	return fmt.Errorf("%s: %w on %s: it is flat and unbounded; add a statement such as \"%s ~ normal(0, 10)\", or declare both bounds",
		pos, ErrImproperPrior, strings.Join(names, ", "), names[0])
}

// Prior returns what draws from the program's prior, and makes an Instance an [mcmc.Bayesian]. It is nil
// if nothing can be drawn, or if a draw costs as much as hundreds of gradients, as that of a long random walk does.
//
// Each parameter is drawn from its own density, within its bounds, given those that it depends on. That is the prior
// itself unless the prior has other terms, or a bound cuts off a share that depends on parameters.
func (in *Instance) Prior() mcmc.Prior {
	const gradients, operations = 200, 1e5
	plan, err := in.model.priorPlan(in.cancel)
	if err != nil || !slices.Contains(plan.Drawn, true) || plan.Cost() > gradients*in.Cost()+operations {
		return nil
	}
	return &prior{plan: plan, sampler: plan.NewSampler(in.cancel)}
}

type prior struct {
	plan    *eval.PriorPlan
	sampler *eval.PriorSampler
	x       []float64
}

func (p *prior) Drawn(i int) bool { return p.plan.Drawn[i] }

func (p *prior) Draw(q []float64, z []int, random *rand.Rand) error {
	p.x = joinInput(p.x[:0], q, z)
	_, err := p.sampler.Draw(p.x, random, false)
	splitInput(q, z, p.x)
	return err
}

// ExactPrior is [Instance.Prior] if its draws are of the prior itself, whatever they cost, and otherwise nil.
// They are if the prior's density is the same multiple of theirs at each of some hundreds of them.
func (in *Instance) ExactPrior() mcmc.Prior {
	const trials, rounding = 256, 1e-6
	plan, err := in.model.priorPlan(in.cancel)
	if err != nil || slices.Contains(plan.Drawn, false) {
		return nil
	}
	program, err := plan.TraceRest(graph.Limits{Cancel: in.cancel})
	if err != nil {
		return nil
	}
	rest, sampler, x := program.NewMachineUntil(in.cancel), plan.NewSampler(in.cancel), make([]float64, len(plan.Drawn))
	random, logWeights := newRandom(0, priorStream), make([]float64, trials)
	for i := range logWeights {
		logMass, err := sampler.Draw(x, random, true)
		if err != nil {
			return nil
		}
		logRest, err := rest.Forward(x)
		logWeights[i] = logMass + logRest
		if err != nil || !(math.Abs(logWeights[i]-logWeights[0]) < rounding) {
			return nil
		}
	}
	return &prior{plan: plan, sampler: sampler}
}
