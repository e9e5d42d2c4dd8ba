package groups

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/spell"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/files/table"
	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/mcmc/fits"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
	"github.com/bayesq/bayesq/internal/mcmc/stanfile"
	"github.com/bayesq/bayesq/internal/stan/syntax"
)

// Has reports whether a folder holds an MCMC run with groups.
func Has(ctx context.Context, folder *run.Folder) bool {
	var spec sampling.Spec
	return folder.ReadJob(ctx, &spec) == nil && len(spec.By) > 0
}

// A Run is a run folder with groups, as it stood when it was opened.
type Run struct {
	Folder *run.Folder
	Spec   sampling.Spec
	// Notes tell the user what is left out.
	Notes []string

	manifest manifest
	program  *syntax.Program
	kept     fits.Kept[kept]
}

// Open reads a run folder, and does not disturb a run in progress.
func Open(ctx context.Context, folder *run.Folder) (*Run, error) {
	return open(ctx, folder, func() (*run.Journal, error) { return folder.Journal(ctx) })
}

func open(ctx context.Context, folder *run.Folder, readJournal func() (*run.Journal, error)) (*Run, error) {
	r := &Run{Folder: folder}
	if err := folder.ReadJob(ctx, &r.Spec); err != nil {
		return nil, err
	}
	if len(r.Spec.By) == 0 {
		return nil, badinput.Errorf("%s has no groups, since its job has no key by; leave out --group", folder.Location)
	}
	if !folder.Begun() {
		return nil, badinput.Errorf("%s was copied without its hidden .bayesq, which says where each group is; read %s and draws/ with any reader of Parquet", folder.Location, sampling.SummaryFile)
	}
	result, err := folder.Result(ctx, nil)
	if err != nil {
		return nil, err
	}
	journal, err := readJournal()
	if err != nil {
		return nil, err
	}
	if r.manifest, _, err = run.Planned[manifest](journal, manifestName); err != nil {
		return nil, err
	}
	if r.kept = use.Kept(folder, journal, &r.Spec); len(r.kept.Parts) == 0 {
		return nil, badinput.Errorf("%s has fitted no group yet", folder.Location)
	}
	if result.Status != run.Complete {
		r.Notes = []string{"The run is unfinished, so some groups are missing."}
	}
	r.program, err = stanfile.Checked(r.manifest.Model)
	return r, err
}

// A Group is the fit of one group.
type Group struct {
	fits.Record[kept]

	run      *Run
	part     fits.Part
	rowGroup int
	// file is that of the part, while [Run.Each] is in it.
	file func() (*table.File, error)
}

// Rows returns the group's summary.
func (g *Group) Rows() []draws.Row { return g.Found.rows() }

// Each visits the groups in order, those that failed too. The draws of one must not be used after its visit.
func (r *Run) Each(ctx context.Context, visit func(*Group) error) error {
	for _, part := range r.kept.Parts {
		if err := r.eachIn(ctx, part, visit); err != nil {
			return err
		}
	}
	return nil
}

func (r *Run) eachIn(ctx context.Context, part fits.Part, visit func(*Group) error) error {
	records, err := r.kept.Read(ctx, part)
	if err != nil {
		return err
	}
	var file *table.File
	defer func() {
		if file != nil {
			_ = file.Close() // nothing was written
		}
	}()
	openOnce := func() (_ *table.File, err error) {
		if file == nil {
			file, err = r.openPart(ctx, part)
		}
		return file, err
	}
	rowGroup := 0
	for _, record := range records {
		if err := visit(&Group{record, r, part, rowGroup, openOnce}); err != nil {
			return err
		}
		if record.Error == "" {
			rowGroup++
		}
	}
	return nil
}

var errLostDraws = errors.New("the command that began the run writes it again")

func (r *Run) openPart(ctx context.Context, part fits.Part) (*table.File, error) {
	file, err := r.Folder.OpenFile(ctx, part.File())
	if err == nil && file.Size() != part.Draws.Size {
		err = errors.Join(fmt.Errorf("%s is not as the run wrote it", r.Folder.Path(part.File())), file.Close())
	}
	if err != nil {
		return nil, badinput.Errorf("%w; %w", err, errLostDraws)
	}
	return table.OpenParquetFile(r.Folder.Path(part.File()), file)
}

// Find returns the group of a name. One whose fit failed is an error.
func (r *Run) Find(ctx context.Context, name string) (*Group, error) {
	var found *Group
	var others []string
	spellings := table.NewSpellings([]string{name})
	err := r.Each(ctx, func(g *Group) error {
		if spellings.Known(g.Name) != name {
			others = append(others, g.Name)
			return nil
		}
		found = g
		return io.EOF
	})
	switch {
	case found != nil && found.Error != "":
		return nil, badinput.Errorf("the group %q has no draws, since its fit failed: %s", name, found.Error)
	case found != nil:
		found.file = nil
		return found, nil
	case err != nil:
		return nil, err
	case r.Notes != nil:
		return nil, badinput.Errorf("%s is unfinished, and has no group %q so far%s", r.Folder.Location, name, spell.Hint(name, others))
	}
	return nil, badinput.Errorf("%s has no group %q%s; %s lists them, from %q on", r.Folder.Location, name, spell.Hint(name, others), FitsFile, others[0])
}

// Open returns the fit as a run of its own. The caller closes it.
func (g *Group) Open(ctx context.Context) (*draws.Run, error) {
	var (
		file   *table.File
		closer io.Closer
		err    error
	)
	if g.file != nil {
		file, err = g.file()
	} else {
		file, err = g.run.openPart(ctx, g.part)
		closer = file
	}
	if err != nil {
		return nil, err
	}
	spec := g.run.Spec
	spec.Seed, spec.By = fits.Seed(spec.Seed, g.Name), nil
	own := draws.Manifest{Model: g.run.manifest.Model, Labels: g.Found.Labels, Columns: draws.SamplerColumnsOf(spec.Sampler)}
	own.Model.Seed, own.Model.PriorOnly = uint64(spec.Seed), spec.PriorOnly
	for _, row := range g.Found.Summary {
		own.Columns = append(own.Columns, row.Column)
	}
	set := draws.OfGroup(file, closer, g.rowGroup, own.Columns, g.Result)
	return &draws.Run{Set: set, Folder: g.run.Folder, Spec: &spec, Result: g.Result, Manifest: own, Data: []byte(g.Found.Data)}, nil
}
