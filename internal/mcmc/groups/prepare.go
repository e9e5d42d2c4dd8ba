package groups

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/mcmc"
	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/mcmc/fits"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
	"github.com/bayesq/bayesq/internal/mcmc/stanfile"
	"github.com/bayesq/bayesq/internal/stan/data"
	"github.com/bayesq/bayesq/internal/stan/eval"
	"github.com/bayesq/bayesq/internal/stan/library/standard"
	"github.com/bayesq/bayesq/internal/stan/syntax"
)

// groupsPlan is a job with groups whose input has been read and checked.
type groupsPlan struct {
	fits.Job[struct{}, kept]
	groups *data.Groups
}

func prepare(ctx context.Context, su *plan.Setup, spec *sampling.Spec) (plan.Plan, error) {
	common, err := fits.ReadCommon(ctx, su, spec)
	if err != nil {
		return nil, err
	}
	tree, err := stanfile.Checked(common.Model)
	if err != nil {
		return nil, err
	}
	files, err := stanfile.ReadData(ctx, spec.Data)
	if err != nil {
		return nil, err
	}
	p := new(groupsPlan)
	if p.groups, err = data.Divide(tree, files, spec.Binding(), spec.By); err != nil {
		return nil, err
	}
	for _, warning := range p.groups.Warnings {
		su.Warn("%s", warning)
	}
	common.Model.DataName = p.groups.Name
	p.Job = fits.Job[struct{}, kept]{Use: use, Common: common, Title: "Fitting groups", Sizes: slices.Clone(p.groups.Rows), Fit: p.fit}
	return p, p.survey(ctx, su, tree)
}

func (p *groupsPlan) fit(_ context.Context, i int) fits.Fit[struct{}] {
	name := p.groups.Names[i]
	fit := fits.Fit[struct{}]{Name: name, Seed: fits.Seed(p.Spec.Seed, name), Stream: p.Spec.Stream}
	bound, err := p.groups.Bind(i)
	if err != nil {
		fit.Error = err.Error()
		return fit
	}
	fit.Data, fit.Labels, fit.Dropped, fit.Warnings = string(bound.JSON), bound.Labels, bound.Dropped, bound.Warnings
	return fit
}

// An output is a column, and the number of groups that have it.
type output struct {
	eval.Column
	groups int
}

// survey goes over every group's data, to fingerprint them and to find the columns that the files of draws
// must share. It fails only if no group can be fitted.
func (p *groupsPlan) survey(ctx context.Context, su *plan.Setup, tree *syntax.Program) error {
	var (
		all           store.Blob
		good, dropped int
		firstError    error
		outputs       = map[string]output{}
	)
	for i := range p.Sizes {
		fit := p.fit(ctx, i)
		fmt.Fprintf(all.Measurer(), "%q %s %v\n", fit.Name, fit.Data, fit.Labels.Levels)
		columns, err := layOut(ctx, tree, p.groups.Name, fit, su.Memory)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			p.Sizes[i], firstError = 0, cmp.Or(firstError, fmt.Errorf("no group can be fitted. In the first, %q: %w", fit.Name, err))
			continue
		}
		good, dropped = good+1, dropped+fit.Dropped
		for _, c := range columns {
			outputs[c.Name] = output{c, outputs[c.Name].groups + 1}
		}
	}
	if good == 0 {
		return firstError
	}
	if dropped > 0 {
		su.Warn("%s: dropped %d rows for missing values", p.groups.Name, dropped)
	}
	su.NoteInput("the data", []byte(all.Fingerprint()))
	if err := p.shareColumns(su, tree, slices.Collect(maps.Values(outputs)), good); err != nil {
		return err
	}
	// Draws leave the store as their tasks end, so it holds only some of them at once.
	const inStore = 8
	su.StoreBytes = 2*all.Size + 8*int64(len(p.Columns))*int64(p.Spec.Chains*draws.Thinned(p.Spec.Draws, p.Spec.Thin))*int64(1+good/inStore)
	return nil
}

// layOut returns the outputs of a fit, without tracing its density.
func layOut(ctx context.Context, tree *syntax.Program, dataName string, fit fits.Fit[struct{}], memory int64) ([]eval.Column, error) {
	if fit.Error != "" {
		return nil, errors.New(fit.Error)
	}
	set, err := data.ParseJSON(dataName, []byte(fit.Data))
	if err != nil {
		return nil, err
	}
	model, err := eval.NewModel(tree, standard.Table(), set, eval.Options{Rand: eval.TransformedDataRand(uint64(fit.Seed)), Cancel: ctx.Done(), Memory: memory})
	if err != nil {
		return nil, err
	}
	return model.Columns, nil
}

// shareColumns sets the columns of the files of draws, given the outputs of so many groups.
func (p *groupsPlan) shareColumns(su *plan.Setup, tree *syntax.Program, outputs []output, groups int) error {
	place := map[string]int{}
	for _, block := range syntax.OutputBlocks {
		for _, d := range tree.Decls(block) {
			place[d.Name] = len(place)
		}
	}
	slices.SortFunc(outputs, func(a, b output) int {
		if a.Variable != b.Variable {
			return place[a.Variable] - place[b.Variable]
		}
		return cmp.Or(slices.Compare(lastIndexFirst(a.Name), lastIndexFirst(b.Name)), cmp.Compare(a.Name, b.Name))
	})
	for _, c := range draws.SamplerColumnsOf(p.Spec.Sampler) {
		p.Columns = append(p.Columns, draws.SharedColumn{Name: c.Name, Int: c.Int})
	}
	columns := make([]draws.Column, len(outputs))
	for i, o := range outputs {
		columns[i] = draws.Column{Name: o.Name}
		if columns[i].Hidden = mcmc.Hides(&p.Spec, columns[i]); !columns[i].Hidden {
			p.Columns = append(p.Columns, draws.SharedColumn{Name: o.Name, Int: o.Int, Gaps: o.Int || o.groups < groups})
		}
	}
	if len(p.Columns) > draws.MostShared {
		return su.Job.Errorf("by", "the groups have %d columns of draws, and a file holds %d; choose some with variables or exclude", len(p.Columns), draws.MostShared)
	}
	for _, warning := range draws.CaseClashes(columns) {
		su.Warn("%s", warning)
	}
	return mcmc.CheckChosen(su.Job, &p.Spec, columns)
}

// lastIndexFirst returns the indexes of a column in the order in which they sort it.
func lastIndexFirst(name string) []int {
	indexes := draws.Column{Name: name}.Indexes()
	slices.Reverse(indexes)
	return indexes
}
