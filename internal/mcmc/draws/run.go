package draws

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
	"github.com/bayesq/bayesq/internal/mcmc/stanfile"
	"github.com/bayesq/bayesq/internal/stan/data"
	"github.com/bayesq/bayesq/pkg/mcmc"
)

// ManifestName is the name of a run's Manifest among the plans of its journal.
const ManifestName = "model"

// Manifest describes a run's model and the columns of its batches.
type Manifest struct {
	Model stanfile.Model `json:"model"`
	// Columns are the sampler's, all the parameters, and the other outputs that were asked for.
	Columns []Column    `json:"columns"`
	Labels  data.Labels `json:"labels,omitzero"`
	// MayRestart is false in a run of a release whose chains never started again. Such a run keeps its draws.
	MayRestart bool `json:"may_restart,omitempty"`
}

// Run is an MCMC run folder as it stood when it was opened. Its Set holds the draws of the results or,
// while the run is unfinished, those checkpointed so far.
type Run struct {
	*Set
	Folder *run.Folder
	Spec   *sampling.Spec
	// Result is zero until the run has written results.
	Result sampling.Result
	// Manifest and Histories are empty if the results were copied without the folder's hidden part.
	Manifest  Manifest
	Histories []History
	Restarts  []sampling.Restart
	// Landscape is nil if the run has not searched for modes.
	Landscape *mcmc.Landscape
	// In one of a job's many fits, Batches and Data stand in for the Folder's blobs and for its file of data.
	Batches store.Store
	Data    []byte
}

// OpenRun reads a run folder, and does not disturb a run in progress. The caller closes the run.
func OpenRun(ctx context.Context, folder *run.Folder) (*Run, error) {
	return OpenRunWith(ctx, folder, func() (*run.Journal, error) { return folder.Journal(ctx) })
}

// OpenRunWith is [OpenRun] for a caller that needs the journal too, and so reads it once for both.
func OpenRunWith(ctx context.Context, folder *run.Folder, readJournal func() (*run.Journal, error)) (*Run, error) {
	r := &Run{Folder: folder, Spec: new(sampling.Spec)}
	err := folder.ReadJob(ctx, r.Spec)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, badinput.Errorf("%s has no draws yet; the run is only starting", folder.Location)
	} else if err != nil {
		return nil, err
	}
	if len(r.Spec.By) > 0 {
		return nil, badinput.Errorf("%s has a fit for each group; summary, prob, ppc, predict and export take --group to choose one", folder.Location)
	}
	// The result comes first: the journal that is read after it holds at least as much.
	result, err := folder.Result(ctx, &r.Result)
	if err != nil {
		return nil, err
	}
	journal, err := readJournal()
	if err != nil {
		return nil, err
	}
	if !folder.Begun() {
		r.Set, err = OpenFiles(ctx, folder.Path(PartName(sampling.DrawsStem, 0)))
		if err != nil {
			return nil, err
		}
		r.PriorOnly = r.Spec.PriorOnly
		if next := PartName(sampling.DrawsStem, 1); folder.Has(ctx, next) {
			r.Notes = append(r.Notes, fmt.Sprintf("Without the run's hidden .bayesq, the columns from %s on are left out; name that file to read it.", next))
		}
		return r, nil
	}
	if r.Manifest, _, err = run.Planned[Manifest](journal, ManifestName); err != nil {
		return nil, err
	}
	r.ReadHistories(journal)
	r.Landscape = Landscape(journal)
	r.Set = r.Stored()
	if r.Result.Draws > 0 {
		r.Keep(r.Result.Draws, func(id int) bool {
			return slices.ContainsFunc(r.Result.Chains, func(c sampling.ChainResult) bool { return c.Chain == id })
		})
	} else {
		r.KeepMost()
	}
	if r.Len() == 0 && result.Status == run.Failed {
		return nil, badinput.Errorf("%s has no draws, since the run failed: %s", folder.Location, result.Error)
	} else if r.Len() == 0 {
		return nil, badinput.Errorf("%s has no draws yet; chains save them after warm-up, every %v (checkpoint_every)", folder.Location, r.Spec.CheckpointEvery)
	}
	return r, nil
}

// ReadData returns the model's data in CmdStan's JSON, and what to call them.
func (r *Run) ReadData(ctx context.Context) (name string, content []byte, err error) {
	if r.Data != nil {
		return r.Manifest.Model.DataName, r.Data, nil
	}
	content, err = r.Folder.ReadFile(ctx, sampling.DataFile)
	return r.Folder.Path(sampling.DataFile), content, err
}

// Criteria returns the run's convergence check.
func (r *Run) Criteria() Criteria { return Criteria{r.Spec.MaxRHat, r.Spec.LeastESS()} }

// Tempered reports whether the chains are made of ladders.
func (r *Run) Tempered() bool { return r.Landscape != nil && r.Landscape.Tempered }

// Stored returns all the draws in the histories, however unequal the chains.
func (r *Run) Stored() *Set { return r.stored(false) }

// Warmup returns the saved warm-up of the chains in the run's Set.
func (r *Run) Warmup() *Set {
	warmup := r.stored(true)
	warmup.Chains = slices.DeleteFunc(warmup.Chains, func(w Chain) bool {
		return !slices.ContainsFunc(r.Chains, func(c Chain) bool { return c.ID == w.ID })
	})
	return warmup
}

func (r *Run) stored(warmup bool) *Set {
	blobs := r.Batches
	if blobs == nil {
		blobs = r.Folder.Blobs()
	}
	source := newBatchSource(blobs)
	s := &Set{Columns: r.Manifest.Columns, PriorOnly: r.Spec.PriorOnly, source: source, restarts: r.Restarts, marks: marks{r.Landscape, source, len(r.Manifest.Columns)}}
	if r.Spec.Approximates() {
		s.Approximation = r.Histories[0].Reached().Approximation
	} else if r.Spec.ChainSampler() == mcmc.NUTS {
		s.MaxDepth = r.Spec.MaxDepth
	}
	for i, history := range r.Histories {
		batches, rows := history.batches(warmup)
		source.chains = append(source.chains, batches)
		s.Chains = append(s.Chains, Chain{ID: i + 1, Len: rows, place: i})
	}
	return s
}

// Keep cuts the set to the first n draws of those chains that have as many and that wanted accepts.
func (s *Set) Keep(n int, wanted func(id int) bool) {
	s.Chains = filter(s.Chains, func(c Chain) bool { return c.Len >= n && wanted(c.ID) })
	for i := range s.Chains {
		s.Chains[i].Len = n
	}
}

// KeepMost cuts the set to chains of one length, and leaves out those so short that this keeps more draws.
func (s *Set) KeepMost() {
	var lengths []int
	for _, chain := range s.Chains {
		lengths = append(lengths, chain.Len)
	}
	slices.Sort(lengths)
	best := 0
	for i, n := range lengths {
		if n*(len(lengths)-i) > lengths[best]*(len(lengths)-best) {
			best = i
		}
	}
	n := max(lengths[best], 1)
	s.Keep(n, func(int) bool { return true })
	s.Notes = append(s.Notes, fmt.Sprintf("The run is unfinished: these are the first %d draws of %d of its %d chains.", n, len(s.Chains), len(lengths)))
}
