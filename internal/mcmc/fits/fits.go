// Package fits runs many fits of one Stan program as one job: for groups, for calibration and for cross-validation.
//
// Every fit follows the plan of a single job, through [mcmc.Sample]. The fits are cut, by their number alone, into
// at most [mostParts] parts. A part gives one blob of records and, if asked, one file of draws, so neither
// depends on how the work was shared. A task does as many parts as suit their measured cost, and runs the plan's own
// tasks in place. For a large fit the coordinator first sends those to the queue, and the part's task is given their outcomes.
package fits

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/mcmc"
	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
	"github.com/bayesq/bayesq/internal/mcmc/stanfile"
	"github.com/bayesq/bayesq/internal/stan/data"
	"github.com/bayesq/bayesq/pkg/stan"
)

// A Use is a reason to make many fits. C is what it knows of each beforehand, and R what it keeps of each.
type Use[C, R any] struct {
	Task task.Type[TaskIn, TaskOut]
	// Examine says what to keep of a finished fit, on a worker. An error of bad input fails only that fit.
	Examine func(ctx context.Context, fit *mcmc.Fit, in mcmc.Input, known C) (R, error)
}

// Common is what all the fits of a job share.
type Common struct {
	Spec  sampling.Spec  `json:"spec"`
	Model stanfile.Model `json:"model"`
	// Inits has the JSON of each of the Spec's init files.
	Inits []string `json:"inits,omitempty"`
	// Columns, if set, asks for files of draws.
	Columns []draws.SharedColumn `json:"columns,omitempty"`
	// Data holds the variables that a fit does not give itself.
	Data string `json:"data,omitempty"`
}

// A Fit is one to be made.
type Fit[C any] struct {
	Name string `json:"name"`
	// Seed and Stream replace the keys of those names.
	Seed   int64 `json:"seed"`
	Stream int   `json:"stream,omitempty"`
	// Data is in CmdStan's JSON, and may be empty.
	Data     string       `json:"data,omitempty"`
	Labels   data.Labels  `json:"labels,omitzero"`
	Dropped  int          `json:"dropped,omitempty"`
	Warnings []string     `json:"warnings,omitempty"`
	LeftOut  stan.LeftOut `json:"left_out,omitzero"`
	Known    C            `json:"known"`
	// Error says why it cannot be made.
	Error string `json:"error,omitempty"`

	// Outcomes are those of its tasks, by name, if they have run already.
	Outcomes map[string]outcome `json:"outcomes,omitempty"`
}

// A Record is what is kept of a fit. If it has an Error, it has only that and its Name.
type Record[R any] struct {
	Name     string          `json:"name"`
	Error    string          `json:"error,omitempty"`
	Result   sampling.Result `json:"result,omitzero"`
	Warnings []string        `json:"warnings,omitempty"`
	Found    R               `json:"found,omitzero"`
}

// TaskIn asks for some parts.
type TaskIn struct {
	// Common and each of Parts are blobs of JSON; a part has a [Fit] on each line.
	Common task.Blob   `json:"common"`
	First  int         `json:"first"`
	Parts  []task.Blob `json:"parts"`
	// Measure, if set, asks only how long the fits take, up to so long.
	Measure time.Duration `json:"measure,omitempty"`
}

// TaskOut is the outcome of a [TaskIn].
type TaskOut struct {
	Parts []Part        `json:"parts,omitempty"`
	Took  time.Duration `json:"took"`
}

// A Part is some consecutive fits, finished.
type Part struct {
	Index int `json:"index"`
	// Records has a [Record] on each line.
	Records task.Blob `json:"records"`
	// Draws, unless zero, is the content of File. It has a row group for each record without an error.
	Draws task.Blob `json:"draws,omitzero"`
}

// File returns the name of the part's draws in the run folder.
func (p Part) File() string { return fmt.Sprintf("draws/part-%03d.parquet", p.Index+1) }

// Seed returns the seed of the fit of a name. It is exact as a number in JSON.
func Seed(job int64, name string) int64 {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %s", job, name))
	return int64(binary.LittleEndian.Uint64(sum[:]) >> 11)
}

// Stream returns the stream of the fit of a name, for fits that must share their transformed data, and so their seed.
func Stream(job int64, name string) int { return 1 + int(Seed(job, name)%(1<<30)) }

// stem begins the names of a job's tasks. It follows the keys that a resumed run may change and that
// decide the draws, so that under other values all the fits are made again.
func stem(s *sampling.Spec) string {
	return fmt.Sprintf("fits-%08x", uint32(Seed(0, fmt.Sprint(s.Draws, s.MaxDraws, s.MaxRHat, s.LeastESS()))))
}

// input returns a fit as the plan of a single job takes it, but for its Program and Memory.
func input[C any](c *Common, fit Fit[C]) (mcmc.Input, error) {
	spec := c.Spec
	spec.Seed, spec.Stream = fit.Seed, fit.Stream
	bound := &data.Bound{Name: c.Model.DataName, JSON: []byte(fit.Data), Labels: fit.Labels, Dropped: fit.Dropped, Warnings: fit.Warnings}
	in := mcmc.Input{Spec: &spec, Source: c.Model, Data: bound, Inits: c.Inits}
	in.Source.LeftOut = fit.LeftOut
	if c.Data == "" {
		return in, nil
	}
	shared, err := data.ParseJSON(bound.Name, []byte(c.Data))
	if err != nil {
		return in, err
	}
	own, err := data.ParseJSON(bound.Name, bound.JSON)
	if err == nil {
		bound.JSON = shared.Overlay(own)
	}
	return in, err
}
