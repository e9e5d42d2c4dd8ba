package sampling

import (
	"time"

	"github.com/bayesq/bayesq/internal/base/jsonfloat"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/mcmc/stanfile"
	"github.com/bayesq/bayesq/pkg/mcmc"
)

// Sample advances one chain from one number of draws to another.
var Sample = task.Type[ChainIn, Segment]{Kind: "mcmc", Name: "sample"}

// ChainIn asks for the draws after From, up to To, of a chain. Both count draws before thinning.
type ChainIn struct {
	Given
	Start
	// Landscape is what the search for modes found, if there was one.
	Landscape *mcmc.Landscape `json:"landscape,omitempty"`
	// Explored is set if the draws are to be approximate. Only Given, Stored, SaveWarmup and To then apply.
	Explored *Explored `json:"explored,omitempty"`
	// Stored lists, as [first, end) pairs, the model's columns to store after the sampler's own.
	Stored          [][2]int      `json:"stored"`
	Thin            int           `json:"thin"`
	SaveWarmup      bool          `json:"save_warmup,omitempty"`
	CheckpointEvery time.Duration `json:"checkpoint_every"`

	From  int    `json:"from"`
	To    int    `json:"to"`
	State []byte `json:"state,omitempty"` // of the chain or ladder after its last draw; none before its first
	// Ladder is the one, from 0, that gives these draws of a tempered chain. The others gave Skipped of those before.
	Ladder  int `json:"ladder,omitempty"`
	Skipped int `json:"skipped,omitempty"`
	// Rerun marks a chain that was started again, where another had ended its warm-up. It replaces the first.
	Rerun bool `json:"rerun,omitempty"`
	// Restarts counts the times that all the chains have been started again.
	Restarts int `json:"restarts,omitempty"`
}

// Given is a model, with its data and how to run it.
type Given struct {
	Model stanfile.Model `json:"model"`
	Data  task.Blob      `json:"data"`
	// Transformed has the transformed data, if they take long to compute.
	Transformed *task.Blob `json:"transformed,omitempty"`
	// Threads is the most for one gradient; 0 leaves that to the worker.
	Threads int `json:"threads,omitempty"`
	// Nested is set in one of a job's many fits, whose chains show no progress of their own.
	Nested bool `json:"nested,omitempty"`
}

// Start is the options of a chain, with their Init apart, since JSON cannot hold its NaNs.
type Start struct {
	Options mcmc.Options      `json:"options"`
	Init    []jsonfloat.Float `json:"init,omitempty"`
}

// ChainOptions returns Options, with Init.
func (s Start) ChainOptions() mcmc.Options {
	for _, x := range s.Init {
		s.Options.Init = append(s.Options.Init, float64(x))
	}
	return s.Options
}

// TourOptions is ChainOptions, with a random stream for each ladder.
func (in ChainIn) TourOptions() mcmc.Options {
	const pastAnyChain = 1 << 16
	options := in.ChainOptions()
	options.Chain += in.Ladder * pastAnyChain
	return options
}

// Segment is a stretch of a chain. As a checkpoint, it has not yet reached To.
type Segment struct {
	Chain    int    `json:"chain"`
	From     int    `json:"from"`
	To       int    `json:"to"`
	Rerun    bool   `json:"rerun,omitempty"`
	Restarts int    `json:"restarts,omitempty"`
	State    []byte `json:"state"` // from mcmc.Tour.MarshalBinary
	Ladder   int    `json:"ladder,omitempty"`
	// Arrival holds the log densities of the last few iterations of warm-up, in no order, with any Jacobian of a funnel.
	Arrival []jsonfloat.Float `json:"arrival,omitempty"`
	// ArrivedAt and ArrivedInts are where warm-up ended.
	ArrivedAt   []jsonfloat.Float `json:"arrived_at,omitempty"`
	ArrivedInts []int             `json:"arrived_ints,omitempty"`

	Batches          []Batch `json:"batches,omitempty"`
	Warmup           []Batch `json:"warmup,omitempty"`
	WarmupIterations int     `json:"warmup_iterations,omitempty"`
	Divergences      int     `json:"divergences,omitempty"`
	// Rejections counts the stored draws whose generated quantities failed; Rejection is the first reason.
	Rejections int    `json:"rejections,omitempty"`
	Rejection  string `json:"rejection,omitempty"`
	// Rejected counts the iterations after warm-up in which the density rejected a point. Reasons explains a few of them.
	Rejected int      `json:"rejected,omitempty"`
	Reasons  []Reason `json:"reasons,omitempty"`

	// Approximation is set if the draws are not of a Markov chain.
	Approximation *Approximation `json:"approximation,omitempty"`

	// Evaluations counts those of the density since the chain, or the ladder, began.
	Evaluations  int64             `json:"evaluations"`
	Variances    []jsonfloat.Float `json:"variances,omitempty"` // the metric's diagonal
	WarmupTime   time.Duration     `json:"warmup_time,omitempty"`
	SamplingTime time.Duration     `json:"sampling_time,omitempty"`
}

// A Reason is why the density rejected a point.
type Reason struct {
	Place string `json:"place"` // in the program
	Text  string `json:"text"`  // with the place
}

// Batch is some consecutive stored draws of a chain: one column after another, each of Rows
// little-endian float64s.
type Batch struct {
	Rows int       `json:"rows"`
	Blob task.Blob `json:"blob"`
}
