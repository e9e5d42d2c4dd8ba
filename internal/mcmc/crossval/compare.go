package crossval

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/mcmc/fitted"
)

// A Runner runs a job of refits into a folder: afresh if force is set, and otherwise resuming any that is there.
// If it leaves the job to a cluster instead, it returns the job's id.
type Runner func(ctx context.Context, keys Spec, out string, force bool) (detached string, _ error)

// A Comparison is the outcome of [Compare].
type Comparison struct {
	// Models are ranked, the best first. There are none while any job is Detached.
	Models []*fitted.LOO
	// Failures say why any refits fell short.
	Failures []string
	Detached []Detached
}

// Detached names a job that was left to a cluster, and the run that it refits.
type Detached struct {
	ID  string `json:"id"`
	Run string `json:"run"`
}

// Compare cross-validates runs exactly, with the keys of wanted but for those that name runs. The refits of each
// are kept in its folder, and made only once.
func Compare(ctx context.Context, locations []string, wanted Spec, runJob Runner) (c Comparison, err error) {
	var (
		subjects []*subject
		models   []*fitted.LOO
	)
	for _, location := range locations {
		s, err := openSubject(ctx, location, wanted.Observed)
		if err != nil {
			return c, err
		}
		defer s.Close()
		subjects, models = append(subjects, s), append(models, s.loo)
	}
	// All that can be refused is, before the first refit.
	if err := fitted.Rank(models); err != nil {
		return c, err
	}
	var needy []*subject
	for _, s := range subjects {
		if wanted.Folds == 0 && s.loo.Unreliable == nil {
			continue
		}
		if err := s.tie(ctx); err != nil {
			return c, err
		}
		needy = append(needy, s)
	}
	if wanted.ByRun, err = findGroups(ctx, needy, wanted.By); err != nil {
		return c, err
	}
	for _, s := range needy {
		if err := s.refit(ctx, wanted, runJob, &c); err != nil {
			return c, err
		}
	}
	if c.Detached != nil {
		return c, nil
	}
	c.Models = models
	return c, fitted.Rank(models)
}

// findGroups returns the first run whose data have a variable. A model that pools the groups need not.
func findGroups(ctx context.Context, subjects []*subject, by string) (location string, failure error) {
	if by == "" {
		return "", nil
	}
	for _, s := range subjects {
		_, err := s.GroupsOf(ctx, s.observations, by)
		if err == nil {
			return s.run.Folder.Location, nil
		}
		failure = cmp.Or(failure, err)
	}
	return "", failure
}

// refit runs or recalls the job of one subject, and puts its results in the subject's LOO and the rest in c.
func (s *subject) refit(ctx context.Context, keys Spec, runJob Runner, c *Comparison) error {
	keys.Run = s.run.Folder.Location
	folds, err := s.folds(ctx, &keys)
	if err != nil {
		return err
	}
	folder, err := run.At(ctx, s.run.Folder.Path(keys.folder()))
	if err != nil {
		return err
	}
	detached, err := runJob(ctx, keys, folder.Location, s.isStale(folder, folds))
	if err != nil {
		return err
	}
	if detached != "" {
		c.Detached = append(c.Detached, Detached{detached, keys.Run})
		return nil
	}
	var result Result
	if _, err := folder.Result(ctx, &result); err != nil {
		return err
	}
	if keys.Folds > 0 && result.Failed > 0 {
		return badinput.Errorf("%s: %s", keys.Run, result.Failures[0])
	}
	points, err := readPoints(ctx, folder)
	if err != nil {
		return err
	}
	made := make([]fitted.Refit, len(points.index))
	for i, index := range points.index {
		made[i] = fitted.Refit{Point: int(index - 1), ELPD: points.elpd[i], MCSE: points.mcse[i], Sound: points.sound[i]}
	}
	s.loo.Replace(made, result.Fits-result.Failed, result.MCSE)
	for _, failure := range result.Failures {
		c.Failures = append(c.Failures, fmt.Sprintf("Among the refits of %s, %s", keys.Run, failure))
	}
	if s.Unconverged && keys.Folds == 0 {
		c.Failures = append(c.Failures, keys.Run+" has not converged itself; bayesq mcmc summary says why.")
	}
	return nil
}

// folder returns where in a run its refits are kept.
func (s *Spec) folder() string {
	words := []string{"loo"}
	if s.Folds > 0 {
		words = []string{fmt.Sprint(s.Folds), "folds"}
	}
	if s.Observed != "" {
		words = append(words, "of", s.Observed)
	}
	if s.By != "" {
		words = append(words, "by", s.By)
	}
	return "refits/" + url.QueryEscape(strings.Join(words, "-"))
}
