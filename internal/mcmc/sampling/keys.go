// Package sampling defines what an MCMC run stores of itself: its keys, its task and its result.
package sampling

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/bayesq/bayesq/internal/spec"
	"github.com/bayesq/bayesq/internal/stan/data"
	"github.com/bayesq/bayesq/pkg/mcmc"
)

// Spec holds the keys of a job that samples the posterior of a Stan program.
type Spec struct {
	Model        string              `key:"model,path,required" help:"A Stan program."`
	IncludePaths []string            `key:"include_paths,path,commas,changes" help:"Folders in which to look for the files of #include, before the model's own."`
	Data         []string            `key:"data,path" help:"Data files: CmdStan JSON, or tables (CSV, TSV, Parquet) whose columns bind to variables by name."`
	Columns      map[string][]string `key:"columns" help:"Variables to bind to columns of other names, such as {y: log_radon, X: [floor, uranium]}."`
	Missing      string              `key:"missing" default:"error" enum:"error,drop" help:"What to do with a row that has a gap in a bound column."`
	By           []string            `key:"by,commas" help:"Fit the model to each group of the table's rows, as these columns name them."`
	PriorOnly    bool                `key:"prior_only" help:"Leave out the likelihood and sample the prior alone, so that ppc gives a prior predictive check."`

	Chains  int   `key:"chains" default:"4" min:"1" max:"10000" help:"The number of chains."`
	Draws   int   `key:"draws,grows" default:"1000" min:"1" max:"1000000000" help:"Draws of each chain, before thinning."`
	Warmup  *int  `key:"warmup" min:"0" max:"1000000000" shown:"until it has settled" help:"Warm-up iterations of each chain."`
	Thin    int   `key:"thin" default:"1" min:"1" max:"1000000000" help:"Keep one draw in this many."`
	Threads int   `key:"threads,changes" min:"1" max:"1024" shown:"a share of the worker's idle cores" help:"Cores to reserve for each chain, whose gradient they share if it is long. The draws do not depend on it."`
	Seed    int64 `key:"seed" help:"The seed of all random numbers."`
	Stream  int   `key:"stream" help:"Runs that differ only in this have independent chains, and the same transformed data."`

	Sampler      string   `key:"sampler" default:"auto" formerly:"nuts" enum:"auto,nuts,tempered,hmc,metropolis,gibbs,pathfinder,laplace,optimize" help:"How real parameters move. auto looks for modes, unless init is given, and is tempered if several matter and otherwise nuts. Integer parameters get Gibbs steps. pathfinder and laplace give fast approximate draws, and optimize the mode."`
	Ladders      int      `key:"ladders" min:"1" max:"1000" shown:"16 over all chains" help:"Under tempering, the independent ladders that make up each chain. Each can use a slot."`
	Metric       string   `key:"metric" default:"auto" enum:"auto,diag,lowrank,dense,fixed" help:"Which correlations warm-up learns. fixed keeps metric_file, or the identity."`
	MetricFile   []string `key:"metric_file,path" help:"The inverse metric at the start, as inv_metric in CmdStan's JSON: one file for all chains, or one for each."`
	TargetAccept float64  `key:"target_accept" above:"0" below:"1" shown:"0.8; for metropolis 0.234 to 0.44" help:"The acceptance rate to tune the step size to. Raise it against divergences."`
	MaxDepth     int      `key:"max_depth" default:"10" min:"1" max:"30" help:"A trajectory has fewer than 2^max_depth steps."`
	StepSize     float64  `key:"step_size" above:"0" shown:"adapted" help:"A fixed step size; for metropolis, the standard deviation of the proposal."`
	Steps        int      `key:"steps" min:"1" shown:"adapted" help:"Leapfrog steps in a trajectory of hmc."`
	Init         []string `key:"init,path" help:"Initial values, in CmdStan's JSON or as draws (.parquet, .csv): one file for all chains, or one for each. A number stands for init_radius."`
	InitRadius   *float64 `key:"init_radius" min:"0" shown:"2" help:"Other parameters start within this distance of 0, on the unconstrained scale."`

	Starts     int   `key:"starts" min:"1" max:"10000" shown:"chains" help:"For optimize, laplace and pathfinder: the number of climbs, or paths."`
	Jacobian   *bool `key:"jacobian" shown:"false for optimize, true for laplace" help:"Find the mode on the unconstrained scale, and not on that of the declarations."`
	MaxSteps   int   `key:"max_steps" min:"1" shown:"10000; for pathfinder 1000" help:"The most steps of a climb."`
	History    int   `key:"history" min:"1" max:"100" shown:"30 or more; for pathfinder 6" help:"The number of steps whose curvature L-BFGS remembers."`
	Proposals  int   `key:"proposals" min:"1" max:"100000000" shown:"draws, and at least 1000" help:"For pathfinder: the proposals of each path, from which the draws are resampled."`
	Unweighted bool  `key:"unweighted" help:"For pathfinder: take a like share of each path's proposals, without resampling."`

	MaxRHat  float64  `key:"max_rhat,changes" shown:"1.01" above:"1" help:"The largest R-hat that a parameter may have."`
	MinESS   *float64 `key:"min_ess,changes" min:"0" shown:"100 a chain" help:"The smallest bulk and tail effective sample size that a parameter may have, over all chains."`
	MaxDraws int      `key:"max_draws,changes" min:"1" max:"1000000000" shown:"draws if given, else 8000" help:"Keep sampling, up to this many draws a chain, until the convergence check passes."`

	Variables       []string      `key:"variables,commas" shown:"all" help:"The variables to write."`
	Exclude         []string      `key:"exclude,commas" help:"Variables not to write."`
	SaveWarmup      bool          `key:"save_warmup" help:"Also write warmup.parquet; for optimize, with the steps of the climb."`
	CheckpointEvery time.Duration `key:"checkpoint_every,changes" default:"30s" help:"How often a chain saves its state and its draws."`
}

// Kind returns "mcmc".
func (*Spec) Kind() string { return "mcmc" }

// The samplers that a job has beside those of [mcmc.Options].
const (
	Auto     = "auto"
	Tempered = "tempered"
)

// Binding returns how the tables among the data bind to variables.
func (m *Spec) Binding() data.Options {
	return data.Options{Columns: m.Columns, DropMissing: m.Missing == "drop"}
}

// ChainSampler returns how the real parameters move within a mode.
func (m *Spec) ChainSampler() mcmc.Sampler {
	if m.Sampler == Auto || m.Sampler == Tempered || m.Approximates() {
		return mcmc.NUTS
	}
	return mcmc.Sampler(m.Sampler)
}

// Searches reports whether the job looks for modes before its chains start.
func (m *Spec) Searches() bool {
	return m.Sampler == Tempered || m.Sampler == Auto && len(m.Init) == 0 && m.InitRadius == nil && len(m.MetricFile) == 0 && m.Metric != string(mcmc.Fixed)
}

// LaddersPerChain returns ladders, or its default.
func (m *Spec) LaddersPerChain() int {
	const inAll = 16
	return cmp.Or(m.Ladders, (inAll+m.Chains-1)/m.Chains)
}

// The defaults of the convergence check.
const (
	DefaultMaxRHat = 1.01
	ESSPerChain    = 100
)

// LeastESS returns min_ess, or its default.
func (m *Spec) LeastESS() float64 {
	if m.MinESS != nil {
		return *m.MinESS
	}
	return float64(ESSPerChain * m.Chains)
}

// Check implements spec.Spec.
func (m *Spec) Check(j *spec.Job) error {
	m.resolveDraws(j.Given("draws"))
	m.MaxRHat = cmp.Or(m.MaxRHat, DefaultMaxRHat)
	// A number has been taken for a path, and so has the job's folder in front.
	if len(m.Init) == 1 && slices.Contains([]string{".", filepath.Clean(j.Dir)}, filepath.Dir(m.Init[0])) {
		if radius, err := strconv.ParseFloat(filepath.Base(m.Init[0]), 64); err == nil && radius >= 0 {
			m.Init, m.InitRadius = nil, &radius
		}
	}
	if err := m.checkApproximation(j); err != nil {
		return err
	}
	switch starts := max(m.Chains, m.Starts); {
	case len(m.Init) > 1 && len(m.Init) != starts:
		return j.Errorf("init", "there are %d init files for %d chains; give one for all, or one for each", len(m.Init), starts)
	case len(m.MetricFile) > 1 && len(m.MetricFile) != starts:
		return j.Errorf("metric_file", "there are %d metric files for %d chains; give one for all, or one for each", len(m.MetricFile), starts)
	case m.Sampler == Tempered && (len(m.MetricFile) > 0 || m.Metric == string(mcmc.Fixed)):
		return j.Errorf("sampler", "tempering fits its own metrics; remove metric_file and metric: fixed, or set sampler: nuts")
	case m.Steps > 0 && m.Sampler != "hmc":
		return j.Errorf("steps", "steps applies only to sampler: hmc, and this job's is %s", m.Sampler)
	case m.Ladders > 0 && !m.Searches():
		return j.Errorf("ladders", "ladders applies only to tempering, and this job runs plain chains; set sampler: tempered")
	case m.CheckpointEvery <= 0:
		return j.Errorf("checkpoint_every", "checkpoint_every must be a positive time, such as 30s")
	case m.Chains*(m.MaxDraws/m.Thin+1) > mostDraws:
		return j.Errorf("draws", "%d chains of %d draws are more than the %d that a run can hold; set thin", m.Chains, m.MaxDraws, mostDraws)
	}
	return nil
}

// mostDraws keeps the number of a draw within 32 bits.
const mostDraws = 2_000_000_000

// resolveDraws settles draws and max_draws. Where they conflict, draws wins only if it was given.
func (m *Spec) resolveDraws(given bool) {
	const defaultMaxDraws = 8000
	switch {
	case given:
		m.MaxDraws = max(m.MaxDraws, m.Draws)
	case m.MaxDraws == 0:
		m.MaxDraws = defaultMaxDraws
	default:
		m.Draws = min(m.Draws, m.MaxDraws)
	}
}
