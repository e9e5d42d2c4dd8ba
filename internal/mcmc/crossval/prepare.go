package crossval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/mcmc/fits"
	"github.com/bayesq/bayesq/internal/mcmc/fitted"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
	"github.com/bayesq/bayesq/pkg/stan"
)

// A subject is a run to be cross-validated.
type subject struct {
	*fitted.Fit
	run          *draws.Run
	loo          *fitted.LOO
	observations *fitted.Observations
}

// openSubject opens a run. The caller closes it.
func openSubject(ctx context.Context, location, observed string) (s *subject, err error) {
	folder, err := run.Open(ctx, location)
	if err != nil {
		return nil, err
	}
	s = new(subject)
	if s.run, err = draws.OpenRun(ctx, folder); err != nil {
		return nil, err
	}
	if s.Fit, err = fitted.FromRun(ctx, s.run); err == nil {
		s.loo, err = s.LOO(ctx, observed)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", location, err), s.run.Close())
	}
	return s, nil
}

// tie finds the statements from which the observations are to be left out.
func (s *subject) tie(ctx context.Context) (err error) {
	if s.run.Result.Draws == 0 || !s.run.Folder.Begun() {
		return badinput.Errorf("%s is unfinished, or lacks its hidden .bayesq, so it cannot be refitted; run its job to the end", s.run.Folder.Location)
	}
	if s.observations, err = s.Observations(ctx, s.loo); err != nil {
		return fmt.Errorf("%s: %w", s.run.Folder.Location, err)
	}
	return nil
}

// refits is a job whose input has been read and checked.
type refits struct {
	fits.Job[heldOut, prediction]
	observations *fitted.Observations
	points       []fitted.Point
	names        []string
	folds        []heldOut
}

// runLabel is that of the input that tells which draws the refits go with.
const runLabel = "the run"

// identity differs between any two runs, and changes when a run is extended.
func (s *subject) identity(folds [][]int) []byte {
	return fmt.Append(nil, s.run.Folder.Started.UnixNano(), s.Len(), s.observations.Outcome, folds)
}

func prepare(ctx context.Context, su *plan.Setup) (plan.Plan, error) {
	keys := su.Job.Spec.(*Spec)
	s, err := openSubject(ctx, keys.Run, keys.Observed)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	if err := s.tie(ctx); err != nil {
		return nil, err
	}
	folds, err := s.folds(ctx, keys)
	if err != nil {
		return nil, err
	}
	if len(folds) == 0 {
		return nil, fmt.Errorf("no Pareto k of %s is above %.2f, so there is nothing to refit", keys.Run, s.loo.KLimit)
	}
	su.NoteInput(runLabel, s.identity(folds))
	common, err := s.common(ctx)
	if err != nil {
		return nil, err
	}
	su.EachTask.Cores = common.Spec.Threads
	r := &refits{observations: s.observations, points: s.loo.Points}
	r.Job = fits.Job[heldOut, prediction]{Use: use, Common: common, Title: "Refitting", Sizes: slices.Repeat([]int{1}, len(folds)), Fit: r.fit}
	for k, fold := range folds {
		held, name := heldOut{Points: fold}, fmt.Sprint("without fold ", k+1)
		for _, point := range fold {
			held.Offsets = append(held.Offsets, s.observations.Offsets[point])
		}
		if len(fold) == 1 {
			name = "without " + r.points[fold[0]].Name
		}
		r.names, r.folds = append(r.names, name), append(r.folds, held)
	}
	if err := r.tryFirst(ctx, su.Memory); err != nil {
		return nil, err
	}
	return r, r.addWholeFit(ctx, s)
}

func (r *refits) fit(_ context.Context, i int) fits.Fit[heldOut] {
	fit := fits.Fit[heldOut]{Name: r.names[i], Seed: r.Spec.Seed, Stream: r.Spec.Stream + fits.Stream(r.Spec.Seed, r.names[i]), Known: r.folds[i]}
	fit.LeftOut = stan.LeftOut{Variable: r.observations.Outcome}
	for _, point := range r.folds[i].Points {
		fit.LeftOut.Elements = append(fit.LeftOut.Elements, r.observations.Places[point])
	}
	return fit
}

// tryFirst refuses a model from which observations cannot be taken.
func (r *refits) tryFirst(ctx context.Context, memory int64) error {
	program, err := r.Model.Compile()
	if err != nil {
		return err
	}
	options := r.Model.LoadOptions(ctx, memory, nil)
	options.LeftOut = r.fit(ctx, 0).LeftOut
	_, err = program.Load([]byte(r.Data), options)
	return err
}

// common returns the run's program, data and keys, but for those that name files or ask for outputs.
func (s *subject) common(ctx context.Context) (*fits.Common, error) {
	_, text, err := s.run.ReadData(ctx)
	if err != nil {
		return nil, err
	}
	c := &fits.Common{Spec: *s.run.Spec, Model: s.run.Manifest.Model, Data: string(text)}
	keys := &c.Spec
	keys.Variables, keys.Exclude, keys.SaveWarmup = s.ParameterVariables(), nil, false
	if keys.MetricFile != nil {
		keys.MetricFile, keys.Metric, keys.StepSize, keys.Warmup = nil, sampling.Auto, 0, nil
	}
	if keys.Init != nil { // the files may be gone, and the draws serve at least as well
		c.Inits, err = s.Starts(ctx)
		keys.Init = slices.Repeat([]string{"a draw of " + s.run.Folder.Location}, len(c.Inits))
	}
	return c, err
}

// addWholeFit gives each fit that leaves out a single observation that one's log likelihood in the run itself.
func (r *refits) addWholeFit(ctx context.Context, s *subject) error {
	const mostValues = 1 << 24
	var singles, places []int
	for i, fold := range r.folds {
		if len(fold.Points) == 1 {
			singles, places = append(singles, i), append(places, r.observations.Places[fold.Points[0]])
		}
	}
	if singles == nil || !s.run.Result.Converged || len(singles)*s.Len() > mostValues {
		return nil
	}
	return s.EachLogLikelihood(ctx, r.observations.Outcome, places, func(k int, chains [][]float64) {
		for _, chain := range chains {
			r.folds[singles[k]].Whole = append(r.folds[singles[k]].Whole, slices.Clone(chain))
		}
	})
}

// folds returns the points that each refit leaves out.
func (s *subject) folds(ctx context.Context, keys *Spec) (folds [][]int, _ error) {
	points := s.loo.Points
	if keys.Folds == 0 {
		for i, p := range points {
			if p.K > s.loo.KLimit {
				folds = append(folds, []int{i})
			}
		}
		return folds, nil
	}
	groups, err := s.groups(ctx, keys)
	if err != nil {
		return nil, err
	}
	levels := slices.Compact(slices.Sorted(slices.Values(groups)))
	if len(levels) < keys.Folds {
		return nil, badinput.Errorf("%s has only %d of %s to share among %d folds; ask for at most so many", keys.Run, len(levels), cmp.Or(keys.By, s.observations.Outcome), keys.Folds)
	}
	// The seed is no run's own, since models that are compared must have the same folds.
	order := rand.New(rand.NewPCG(1, 1)).Perm(len(levels))
	folds = make([][]int, keys.Folds)
	for i, group := range groups {
		level, _ := slices.BinarySearch(levels, group)
		fold := order[level] % keys.Folds
		folds[fold] = append(folds[fold], i)
	}
	return folds, nil
}

// groups returns that of each point, which is its own if none are asked for.
func (s *subject) groups(ctx context.Context, keys *Spec) ([]float64, error) {
	if keys.By == "" {
		groups := make([]float64, len(s.loo.Points))
		for i := range groups {
			groups[i] = float64(i)
		}
		return groups, nil
	}
	if cmp.Or(keys.ByRun, keys.Run) == keys.Run {
		return s.GroupsOf(ctx, s.observations, keys.By)
	}
	other, err := openSubject(ctx, keys.ByRun, keys.Observed)
	if err != nil {
		return nil, err
	}
	defer other.Close()
	if err := cmp.Or(fitted.Rank([]*fitted.LOO{s.loo, other.loo}), other.tie(ctx)); err != nil {
		return nil, err
	}
	return other.GroupsOf(ctx, other.observations, keys.By)
}

// isStale reports whether a folder holds refits that are not those of the subject as it is now.
func (s *subject) isStale(folder *run.Folder, folds [][]int) bool {
	return folder.Begun() && !slices.Contains(folder.Inputs, run.Input{Label: runLabel, Fingerprint: store.Fingerprint(s.identity(folds))})
}
