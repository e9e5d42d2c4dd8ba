package mcmc

import (
	"context"
	"slices"

	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
	"github.com/bayesq/bayesq/internal/mcmc/stanfile"
	"github.com/bayesq/bayesq/internal/stan/data"
	"github.com/bayesq/bayesq/pkg/stan"
)

// An Input is one of the many fits of a job, with its files read.
type Input struct {
	Spec *sampling.Spec
	// Source is the program's text, and Program that compiled.
	Source  stanfile.Model
	Program *stan.Program
	Data    *data.Bound
	// Inits has the JSON of each of the Spec's init files.
	Inits []string
	// Memory bounds the model's variables.
	Memory int64
}

// A Fit is what a run of one job would have written. It has no Folder.
type Fit struct {
	*draws.Run
	Model *stan.Model
	// Rows is the summary of every column that is not the sampler's, hidden or not.
	Rows []draws.Row
}

// Sample fits one model by the plan of a job of its own, and writes no files. The host needs no Folder, and
// its Journal may be new each time, as long as its Tasks remember their outcomes. Their blobs are read from batches.
func Sample(ctx context.Context, host *plan.Run, batches store.Store, in Input) (*Fit, error) {
	p := &mcmcPlan{spec: in.Spec, data: in.Data, initTexts: in.Inits, batches: batches}
	if err := p.build(ctx, in.Source, in.Program, in.Memory); err != nil {
		return nil, err
	}
	p.chooseColumns(describeColumns(ctx, p.model, p.data.Labels))
	if err := p.readInits(ctx, host.Setup); err != nil {
		return nil, err
	}
	r := p.open(host)
	r.mayRestart, r.given.Nested, r.draws.Data = true, true, in.Data.JSON
	if err := r.upload(ctx); err != nil {
		return nil, err
	}
	parameters, err := r.sample(ctx)
	if err != nil {
		return nil, err
	}
	rows, diagnosis, err := r.diagnose(ctx, parameters, host.Memory/2)
	if err != nil {
		return nil, err
	}
	diagnosis.Failures = append(r.lostChains(), diagnosis.Failures...)
	for _, warning := range slices.Concat(p.model.Warnings(), p.data.Warnings) {
		host.Warn("%s", warning)
	}
	r.warnOf(diagnosis)
	r.draws.Result = r.result(diagnosis)
	return &Fit{r.draws, p.model, rows}, nil
}
