package sampling

import (
	"github.com/bayesq/bayesq/internal/base/jsonfloat"
)

// The files of an MCMC run. Draws and warm-up are stems, since a wide table takes several files.
const (
	DrawsStem   = "draws"
	WarmupStem  = "warmup"
	SummaryFile = "summary.parquet"
	ModelFile   = "model.stan"
	DataFile    = "data.json"
)

// Result is what an MCMC run adds to result.json.
type Result struct {
	// PriorOnly is set if the draws are of the prior, and not of the posterior.
	PriorOnly bool `json:"prior_only,omitempty"`
	// Approximation is set if the draws are approximate, or a mode. The run has then not Converged.
	Approximation *Approximation `json:"approximation,omitempty"`
	Converged     bool           `json:"converged"`
	// Failures say why the run has not converged, and what to try.
	Failures []string `json:"failures,omitempty"`
	// Over the parameters that vary; NaN if none does.
	MaxRHat    jsonfloat.Float `json:"max_rhat"`
	MinESSBulk jsonfloat.Float `json:"min_ess_bulk"`
	MinESSTail jsonfloat.Float `json:"min_ess_tail"`

	// Modes are those that have draws, the heaviest first. There are none unless the run searched for them.
	Modes    []Mode `json:"modes,omitempty"`
	Tempered bool   `json:"tempered,omitempty"`

	Divergences    int             `json:"divergences"`
	AcceptanceRate jsonfloat.Float `json:"acceptance_rate"`
	Restarts       []Restart       `json:"restarts,omitempty"`
	// GradientEvaluations includes warm-up, any Restarts and the search for modes. Under samplers that use no gradient, it counts densities.
	GradientEvaluations int64 `json:"gradient_evaluations"`
	// Draws is the number stored for each of Chains.
	Draws       int           `json:"draws"`
	Chains      []ChainResult `json:"chains"`
	DroppedRows int           `json:"dropped_rows,omitempty"`
}

// A Restart tells of draws that were dropped because too many diverged. The chains then started again with more care.
type Restart struct {
	Draws               int   `json:"draws"` // of all chains
	Divergences         int   `json:"divergences"`
	GradientEvaluations int64 `json:"gradient_evaluations"`
}

// ChainResult describes a chain whose draws are in the results.
type ChainResult struct {
	Chain               int             `json:"chain"`
	Warmup              int             `json:"warmup"`
	StepSize            jsonfloat.Float `json:"step_size"`
	AcceptanceRate      jsonfloat.Float `json:"acceptance_rate"`
	Divergences         int             `json:"divergences"`
	MaxDepthHits        int             `json:"max_depth_hits"`
	EBFMI               jsonfloat.Float `json:"ebfmi"`
	GradientEvaluations int64           `json:"gradient_evaluations"`
}

// Distribution names what the draws are of.
func (r Result) Distribution() string {
	if r.PriorOnly {
		return "prior"
	}
	return "posterior"
}
