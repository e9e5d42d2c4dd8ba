package groups

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/mcmc/fits"
	"github.com/bayesq/bayesq/internal/mcmc/fitted"
)

// A Question chooses the rows of a summary: those of some variables and Stan expressions, or else all.
type Question struct {
	Variables, Expressions []string
	// Level is the probability of the central interval.
	Level float64
}

// Use gives the group's draws, with their program and data, to a function.
func (g *Group) Use(ctx context.Context, use func(*fitted.Fit) error) error {
	r, err := g.Open(ctx)
	if err != nil {
		return err
	}
	fit := fitted.WithProgram(r, g.run.program)
	defer func() { _ = fit.Close() }() // nothing was written
	return use(fit)
}

// Summarize answers a question. It reads the draws only if the stored summary cannot.
func (g *Group) Summarize(ctx context.Context, q Question) (rows []draws.Row, _ error) {
	names := slices.Clone(q.Variables)
	wanted := func(c draws.Column) bool {
		return len(names) == 0 && c.Role != draws.Sampler || slices.ContainsFunc(names, c.Matches)
	}
	rows = slices.DeleteFunc(g.Rows(), func(r draws.Row) bool { return !wanted(r.Column) })
	isMissing := func(name string) bool {
		return !slices.ContainsFunc(rows, func(r draws.Row) bool { return r.Matches(name) })
	}
	if q.Expressions == nil && q.Level == draws.DefaultLevel && !slices.ContainsFunc(names, isMissing) {
		return rows, nil
	}
	err := g.Use(ctx, func(fit *fitted.Fit) (err error) {
		for _, name := range names {
			if _, err := fit.Find(name); err != nil {
				return err
			}
		}
		for _, text := range q.Expressions {
			more, err := fit.Extend(ctx, text)
			if err != nil {
				return err
			}
			names = append(names, more...)
		}
		const memory = 256 << 20
		criteria := draws.Criteria{MaxRHat: g.run.Spec.MaxRHat, MinESS: g.run.Spec.LeastESS()}
		rows, err = fit.Summarize(ctx, fit.Where(wanted), draws.SummaryOptions{Criteria: criteria, Level: q.Level, Memory: memory})
		return err
	})
	return rows, err
}

// Ask puts a question to each group that has draws, and returns the verdict on all. Groups differ in their
// sizes, so a question that is bad input for some is an error only if none can answer it; else it adds to the Notes.
func (r *Run) Ask(ctx context.Context, ask func(*Group) error) (*Result, error) {
	var (
		result            = &Result{By: r.Spec.By}
		answered, refused int
		first             error
	)
	err := r.Each(ctx, func(g *Group) error {
		fits.Count(&result.Tally, g.Record)
		if g.Error != "" {
			return nil
		}
		err := ask(g)
		if badinput.Is(err) && !errors.Is(err, errLostDraws) {
			refused, first = refused+1, cmp.Or(first, fmt.Errorf("group %q: %w", g.Name, err))
			return nil
		}
		answered++
		return err
	})
	if err != nil || answered == 0 && first != nil {
		return nil, cmp.Or(err, first)
	}
	if refused == 1 {
		r.Notes = append(r.Notes, fmt.Sprintf("There is no answer for %v", first))
	} else if refused > 1 {
		r.Notes = append(r.Notes, fmt.Sprintf("%d groups have no answer. The first is %v", refused, first))
	}
	result.Groups = r.manifest.Groups
	result.conclude(&r.Spec)
	return result, nil
}
