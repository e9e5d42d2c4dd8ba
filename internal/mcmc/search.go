package mcmc

import (
	"cmp"
	"context"
	"fmt"

	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
	"github.com/bayesq/bayesq/pkg/mcmc"
)

// findModes sets the run's landscape, unless its chains start without a search.
func (r *mcmcRun) findModes(ctx context.Context) (err error) {
	if !r.spec.Searches() || r.model.Dim()+r.model.NumInts() == 0 {
		return nil
	}
	if r.draws.Landscape == nil {
		r.draws.Landscape, err = r.searchInTasks(ctx)
	}
	r.announce(r.draws.Landscape)
	return err
}

// searchInTasks is [mcmc.FindModes], with a task for each step.
func (r *mcmcRun) searchInTasks(ctx context.Context) (*mcmc.Landscape, error) {
	in := sampling.SearchIn{Given: r.given, Start: r.start(1), Temper: r.spec.Sampler == sampling.Tempered}
	if !in.Temper {
		r.host.Show(progress.Status("Looking for modes"))
		glance, err := plan.Submit(r.host, sampling.Search, sampling.GlanceName, in).Wait(ctx)
		r.host.Show(progress.Status(""))
		if err != nil || glance.Landscape != nil {
			return glance.Landscape, err
		}
		in.Found = append(in.Found, glance.Search)
	}
	parts := make([]sampling.SearchIn, mcmc.SearchParts)
	for i := range parts {
		parts[i] = in
		parts[i].Part, parts[i].Found = i+1, nil
	}
	found, err := plan.RunAll(ctx, r.host, sampling.Search, plan.Stage{Name: "modes-part", Title: "Searching for modes"}, parts)
	if err != nil {
		return nil, err
	}
	for _, part := range found {
		in.Found = append(in.Found, part.Search)
	}
	survey, err := plan.Submit(r.host, sampling.Search, sampling.SurveyName, in).Wait(ctx)
	return survey.Landscape, err
}

// announce says what the chains will do about the modes, unless that is nothing new.
func (r *mcmcRun) announce(land *mcmc.Landscape) {
	ladders := r.spec.Chains * r.spec.LaddersPerChain()
	switch {
	case land != nil && len(land.Modes) > 1 && !land.Tempered:
		r.host.Warn("The posterior has several peaks, too irregular to temper between in good time. The chains start at different ones; " +
			"if they disagree, or are too few to tell, try sampler: tempered.")
	case !sampling.Marked(land):
	case !land.Tempered:
		r.host.Show(progress.Note(fmt.Sprintf("Found one mode in %.6g labellings; each draw takes one of them at random.", land.Labels.Orders())))
	case len(land.Modes) == 1:
		r.host.Show(progress.Note(fmt.Sprintf("Found one mode; tempering in up to %d ladders.", ladders)))
	default:
		r.host.Show(progress.Note(fmt.Sprintf("Found %d modes that matter; going on by tempering, in up to %d ladders.", len(land.Modes), ladders)))
	}
}

// search does a step of the search on a worker. It starts from points that no chain would reach, so
// it takes a fatal error for a rejection, and leaves it to the chains to meet one that matters.
func search(ctx context.Context, a plan.Attempt, in sampling.SearchIn) (out sampling.SearchOut, err error) {
	model, err := loadModel(ctx, a, in.Given)
	if err != nil {
		return out, err
	}
	density, options := model.NewInstanceUntil(ctx.Done()), in.ChainOptions()
	density.SetThreads(cmp.Or(in.Threads, a.Cores()))
	switch {
	case in.Part > 0:
		out.Search, err = mcmc.SearchPart(ctx, density, options, in.Part)
	case in.Found == nil:
		out.Landscape, out.Search, err = mcmc.FindOneMode(ctx, density, options)
	default:
		out.Landscape, err = mcmc.Survey(ctx, density, options, in.Temper, in.Found)
	}
	return out, err
}
