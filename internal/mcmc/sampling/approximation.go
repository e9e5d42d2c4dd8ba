package sampling

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/base/jsonfloat"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/spec"
	"github.com/bayesq/bayesq/pkg/mcmc"
)

// The values of sampler that run no Markov chain. Their results are stored as one chain.
const (
	Optimize   = "optimize"
	Laplace    = "laplace"
	Pathfinder = "pathfinder"
)

// Approximates reports whether the job gives a mode or approximate draws.
func (m *Spec) Approximates() bool {
	return slices.Contains([]string{Optimize, Laplace, Pathfinder}, m.Sampler)
}

// HasJacobian returns jacobian, or its default.
func (m *Spec) HasJacobian() bool {
	if m.Jacobian != nil {
		return *m.Jacobian
	}
	return m.Sampler != Optimize
}

// checkApproximation refuses the keys that the job's sampler has no use for, and settles its starts.
func (m *Spec) checkApproximation(j *spec.Job) error {
	for _, rule := range []struct {
		key      string
		given    bool
		samplers []string
	}{
		{"starts", m.Starts > 0, []string{Optimize, Laplace, Pathfinder}},
		{"max_steps", m.MaxSteps > 0, []string{Optimize, Laplace, Pathfinder}},
		{"history", m.History > 0, []string{Optimize, Laplace, Pathfinder}},
		{"jacobian", m.Jacobian != nil && !*m.Jacobian, []string{Optimize, Laplace}},
		{"proposals", m.Proposals > 0, []string{Pathfinder}},
		{"unweighted", m.Unweighted, []string{Pathfinder}},
	} {
		if rule.given && !slices.Contains(rule.samplers, m.Sampler) {
			return j.Errorf(rule.key, "%s applies only to the samplers %v, and this job's is %s", rule.key, rule.samplers, m.Sampler)
		}
	}
	if !m.Approximates() {
		return nil
	}
	if m.Sampler == Optimize {
		m.Draws = 1
	}
	m.Starts, m.Chains, m.Thin, m.MaxDraws = cmp.Or(m.Starts, m.Chains), 1, 1, m.Draws
	m.SaveWarmup = m.SaveWarmup && m.Sampler == Optimize
	return nil
}

// A Method is how to approximate.
type Method struct {
	Sampler   string            `json:"sampler"`
	Jacobian  bool              `json:"jacobian,omitempty"`
	Climb     mcmc.ClimbOptions `json:"climb,omitzero"`
	Draws     int               `json:"draws"`
	Proposals int               `json:"proposals,omitempty"` // of each path
	// Unweighted takes a like share of each path's proposals, as they are.
	Unweighted bool `json:"unweighted,omitempty"`
}

// Method returns that of a job that Approximates.
func (m *Spec) Method() Method {
	method := Method{Sampler: m.Sampler, Jacobian: m.HasJacobian(), Climb: mcmc.ClimbOptions{MaxSteps: m.MaxSteps, History: m.History}, Draws: m.Draws, Unweighted: m.Unweighted}
	if m.Sampler == Pathfinder {
		const fewest = 1000
		method.Proposals = cmp.Or(m.Proposals, max(fewest, m.Draws))
	}
	if m.Unweighted {
		method.Proposals = max(method.Proposals, m.Draws)
	}
	return method
}

// Explore climbs from one start. Its outcome is a blob that only package approx reads.
var Explore = task.Type[ExploreIn, task.Blob]{Kind: "mcmc", Name: "explore"}

// ExploreIn asks for a climb, or a path of Pathfinder.
type ExploreIn struct {
	Given
	Start
	Method Method `json:"method"`
}

// Explored is what a ChainIn has if its draws are to come from the outcomes of Explore.
type Explored struct {
	Method Method      `json:"method"`
	Found  []task.Blob `json:"found"`
}

// An Approximation describes a mode, or draws that are only near the posterior.
type Approximation struct {
	// Method is optimize, laplace or pathfinder; or empty, for files that do not say.
	Method   string `json:"method"`
	Jacobian bool   `json:"jacobian"`
	// ParetoK is the shape of the tail of the importance ratios. It is NaN for a mode, or if it is not known.
	ParetoK jsonfloat.Float `json:"pareto_k"`
	// Distinct counts the draws that differ, and Rejected the proposals that the model rejected.
	Distinct int `json:"distinct_draws,omitempty"`
	Rejected int `json:"rejected,omitempty"`
	// Best is the number, from 1, of the start that gave the mode; 0 for pathfinder.
	Best   int           `json:"best_start,omitempty"`
	Starts []StartResult `json:"starts,omitempty"`
}

// StartResult tells how a climb or a path ended.
type StartResult struct {
	// LogProb is the log density at the top of a climb, and ELBO the lower bound of a path.
	LogProb *jsonfloat.Float `json:"lp,omitempty"`
	ELBO    *jsonfloat.Float `json:"elbo,omitempty"`
	Ending  mcmc.Ending      `json:"ending,omitempty"`
	Steps   int              `json:"steps"`
	Error   string           `json:"error,omitempty"`
}

// MostParetoK is the largest k of an approximation that is of use (Yao, Vehtari, Simpson and Gelman 2018).
const MostParetoK = 0.7

// IsMode reports whether a, which may be nil, describes a single point.
func (a *Approximation) IsMode() bool { return a != nil && a.Method == Optimize }

// Headline says in a sentence what so many draws are.
func (a *Approximation) Headline(draws int) string {
	if a.IsMode() && a.Best == 0 {
		return "This is one point, from an optimizer; it says nothing of uncertainty."
	} else if a.IsMode() {
		best, jacobian := a.Starts[a.Best-1], "without"
		if a.Jacobian {
			jacobian = "with"
		}
		found := "Found a mode"
		if best.Ending != mcmc.AtRest {
			found = "Found no mode; stopped"
		}
		reached := a.count(func(s StartResult) bool {
			return s.LogProb != nil && math.Abs(float64(*s.LogProb-*best.LogProb)) < sameHeight
		})
		return fmt.Sprintf("%s at a log density of %.10g, %s the Jacobian, from %d of %d starts. One point says nothing of uncertainty.",
			found, *best.LogProb, jacobian, reached, len(a.Starts))
	}
	headline := fmt.Sprintf("Approximate: %d draws from %s, which no convergence check can cover.", draws, cmp.Or(a.Method, "an approximation"))
	if !math.IsNaN(float64(a.ParetoK)) {
		headline += fmt.Sprintf(" Pareto k is %.2f; above %v they are not to be trusted.", a.ParetoK, MostParetoK)
	}
	return headline
}

// sameHeight is the difference in log density under which two climbs have reached one mode.
const sameHeight = 0.01

func (a *Approximation) count(wanted func(StartResult) bool) (n int) {
	for _, start := range a.Starts {
		if wanted(start) {
			n++
		}
	}
	return n
}

// Failures say why the result should not be used, and what to try.
func (a *Approximation) Failures() (failures []string) {
	if a.Best > 0 {
		switch best := a.Starts[a.Best-1]; best.Ending {
		case mcmc.OutOfSteps:
			failures = append(failures, fmt.Sprintf("The density was still rising after %d steps. Raise max_steps, or put the parameters on like scales.", best.Steps))
		case mcmc.Unbounded:
			failures = append(failures, "The density rises without bound, as it does when a hierarchical scale goes to 0 or a prior is improper. "+
				"Try a non-centred form, jacobian: true, or sampling.")
		case mcmc.AtRest:
		}
	}
	if a.ParetoK > MostParetoK {
		failures = append(failures, fmt.Sprintf("The approximation is poor: Pareto k is %.2f, above %v. Use it only to start from, and sample with the default sampler.", a.ParetoK, MostParetoK))
	}
	return failures
}

// Warnings tell of starts that came to something else, and of draws that repeat or were rejected.
func (a *Approximation) Warnings(draws int) (warnings []string) {
	if failed := slices.IndexFunc(a.Starts, func(s StartResult) bool { return s.Error != "" }); failed >= 0 {
		warnings = append(warnings, fmt.Sprintf("%d of %d starts failed, and are left out. Start %d: %s",
			a.count(func(s StartResult) bool { return s.Error != "" }), len(a.Starts), failed+1, a.Starts[failed].Error))
	}
	if a.Best > 0 && a.Starts[a.Best-1].Ending == mcmc.AtRest {
		top := *a.Starts[a.Best-1].LogProb
		if lower := a.count(func(s StartResult) bool { return s.Ending == mcmc.AtRest && top-*s.LogProb >= sameHeight }); lower > 0 {
			warnings = append(warnings, fmt.Sprintf("%d of %d starts came to rest lower down, at other modes or at kinks, so this may not be the highest point. Try more starts.", lower, len(a.Starts)))
		}
		if unbounded := a.count(func(s StartResult) bool { return s.Ending == mcmc.Unbounded }); unbounded > 0 {
			warnings = append(warnings, fmt.Sprintf("From %d of %d starts the density rose without bound, so this mode is only a local one.", unbounded, len(a.Starts)))
		}
	}
	if a.Distinct > 0 && a.Distinct < draws/4 {
		warnings = append(warnings, fmt.Sprintf("Only %d of the %d draws differ, since a few proposals have most of the weight.", a.Distinct, draws))
	}
	if a.Rejected > 0 {
		warnings = append(warnings, fmt.Sprintf("The model rejected %d of the approximation's proposals. If a parameter lacks a bound, declare it.", a.Rejected))
	}
	return warnings
}
