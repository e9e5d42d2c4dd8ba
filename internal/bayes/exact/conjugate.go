package exact

import (
	"errors"
	"fmt"
	"slices"

	"github.com/bayesq/bayesq/internal/base/jsonfloat"
	"github.com/bayesq/bayesq/pkg/bayes"
)

// A Stage is a belief after some observations.
type Stage struct {
	Observations float64
	Belief       bayes.Conjugate
}

// posterior returns a group's belief after all its observations.
func (g Group) posterior(prior bayes.Conjugate) (Stage, error) {
	belief, err := prior.Update(g.Data)
	if g.rows != nil {
		return Stage{float64(len(g.rows)), belief}, err
	}
	return Stage{g.Data.N, belief}, err
}

// after returns a group's belief after its first n rows, for each n that the
// group reaches. It is an error if no group reaches one.
func (o *Observations) after(prior bayes.Conjugate, g Group, ns []int) ([]Stage, error) {
	longest := 0
	for _, other := range o.Groups {
		longest = max(longest, len(other.rows))
	}
	var stages []Stage
	for _, n := range ns {
		switch {
		case n > 0 && longest == 0:
			return nil, errors.New("--after needs the observations in order; give them with --data")
		case n < 0 || n > longest:
			return nil, fmt.Errorf("--after %d: there are %d observations", n, longest)
		case n > len(g.rows):
			continue
		}
		belief, err := prior.Update(o.total(g.rows[:n]))
		if err != nil {
			return nil, err
		}
		stages = append(stages, Stage{float64(n), belief})
	}
	return stages, nil
}

// history returns up to steps+1 evenly spaced stages, from the prior to the posterior.
func (o *Observations) history(prior bayes.Conjugate, g Group, steps int) ([]Stage, error) {
	var ns []int
	steps = min(steps, len(g.rows))
	for i := range max(steps, 1) {
		ns = append(ns, i*len(g.rows)/max(steps, 1))
	}
	stages, err := o.after(prior, g, ns)
	if err != nil {
		return nil, err
	}
	last, err := g.posterior(prior)
	return append(stages, last), err
}

// An Analysis is everything that is reported of one group.
type Analysis struct {
	Group      string
	Posterior  Stage
	After      []Stage // those that the user chose
	History    []Stage // for plots
	Predictive []bayes.Summary
}

// Stages returns the stages that the user chose, and then the posterior.
func (a Analysis) Stages() []Stage {
	isLast := func(s Stage) bool { return s.Observations == a.Posterior.Observations }
	return append(slices.DeleteFunc(slices.Clone(a.After), isLast), a.Posterior)
}

// A Question is a prior, and what to report of its posterior.
type Question struct {
	Prior   bayes.Conjugate
	After   []int
	Predict int // future observations
	Steps   int // of each History; 0 for none
}

// Analyze answers a question for each group.
func (o *Observations) Analyze(q Question) ([]Analysis, error) {
	analyses := make([]Analysis, len(o.Groups))
	for i, g := range o.Groups {
		a, err := &analyses[i], error(nil)
		if a.Posterior, err = g.posterior(q.Prior); err != nil {
			return nil, err
		}
		if a.After, err = o.after(q.Prior, g, q.After); err != nil {
			return nil, err
		}
		if q.Steps > 0 {
			if a.History, err = o.history(q.Prior, g, q.Steps); err != nil {
				return nil, err
			}
		}
		a.Group, a.Predictive = g.Name, a.Posterior.Belief.Predict(q.Predict)
	}
	return analyses, nil
}

// A Contrast is the probability that a parameter is greater in one group than in another.
type Contrast struct {
	Parameter   string          `json:"parameter"`
	Group       string          `json:"group"`
	Than        string          `json:"than"`
	Probability jsonfloat.Float `json:"probability"`
}

// Contrasts compares each group after the first with the first, as a control.
func Contrasts(analyses []Analysis) (contrasts []Contrast) {
	control := analyses[0].Posterior.Belief.Marginals()
	for _, a := range analyses[1:] {
		for i, m := range a.Posterior.Belief.Marginals() {
			contrasts = append(contrasts, Contrast{m.Name, a.Group, analyses[0].Group, jsonfloat.Float(bayes.ProbabilityGreater(m, control[i]))})
		}
	}
	return contrasts
}

func (c Contrast) String() string {
	return fmt.Sprintf("P(%s is greater in %s than in %s) = %.4f", c.Parameter, c.Group, c.Than, c.Probability)
}
