package fitted

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/stan/data"
	"github.com/bayesq/bayesq/internal/stan/eval"
	"github.com/bayesq/bayesq/internal/stan/library/standard"
	"github.com/bayesq/bayesq/internal/stan/pooling"
	"github.com/bayesq/bayesq/internal/stan/syntax"
)

// keepSummaries returns what new data must take from the fit, such as a centre and a scale.
// It fails if the prediction needs a summary of the data that cannot be told from the rest.
func (f *Fit) keepSummaries(given *data.Set, options eval.Options, observed string) (*eval.Fit, error) {
	changed, err := f.changedData(given, options)
	if err != nil {
		return nil, err
	}
	summaries := pooling.Find(f.program, changed)
	unclear := summaries.Generated
	if !f.generates(observed) {
		name, _ := f.outcome(observed, "") // simulating reports any error
		unclear = summaries.Observed[name]
	}
	if unclear != nil {
		return nil, fmt.Errorf("%s computes %s from all rows of the data together, and the new data would change what the parameters mean\n"+
			"Give each centre and scale a variable of its own in the transformed data, as in real centre = mean(x), or pass them as data; then fit again",
			f.source.Name, strings.Join(unclear, ", "))
	}
	return &eval.Fit{Model: f.model, Kept: summaries.Kept}, nil
}

// changedData returns the variables of the data block that differ from the fit's.
func (f *Fit) changedData(given *data.Set, options eval.Options) (changed []string, err error) {
	dataOnly := *f.program
	clear(dataOnly.Blocks[syntax.TransformedData:syntax.Model])
	dataOnly.Blocks[syntax.GeneratedQuantities] = nil
	model, err := eval.NewModel(&dataOnly, standard.Table(), given, options)
	if err != nil {
		return nil, err
	}
	for _, d := range f.program.Decls(syntax.Data) {
		old, comparable := f.model.Constant(d.Name)
		now, _ := model.Constant(d.Name)
		if !slices.Equal(old.Elems, now.Elems) || !comparable && given.Has(d.Name) {
			changed = append(changed, d.Name)
		}
	}
	return changed, nil
}

// keptNote tells that summaries of the fit are used, if any are.
func keptNote(fit *eval.Fit) string {
	var places []syntax.Pos
	for e := range fit.Kept {
		places = append(places, e.Position())
	}
	if places == nil {
		return ""
	}
	first := slices.MinFunc(places, func(a, b syntax.Pos) int {
		return cmp.Or(strings.Compare(a.File.Name, b.File.Name), a.Offset-b.Offset)
	})
	return fmt.Sprintf("Summaries of the data keep the values of the fit, as at %s: %s", first, first.SourceLine())
}
