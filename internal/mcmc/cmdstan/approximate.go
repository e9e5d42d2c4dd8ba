package cmdstan

import (
	"context"
	"errors"
	"fmt"

	"github.com/bayesq/bayesq/internal/base/lbfgs"
	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/pkg/mcmc"
)

// climbing returns the settings that the methods with an optimizer share. steps names their limit.
func (c *call) climbing(steps string) (s settings) {
	s.set("sampler", c.config.Method(), "method")
	if c.config.Given(steps) {
		s.set("max_steps", c.config.Int(steps), steps)
	}
	if c.config.Given("history_size") {
		s.set("history", min(c.config.Int("history_size"), lbfgs.MostMemory), "history_size")
	}
	return s
}

// optimize climbs from the initial values if there are any, and otherwise from several points.
func (c *call) optimize(ctx context.Context) error {
	s := c.climbing("iter")
	s.set("jacobian", c.config.Bool("jacobian"), "jacobian")
	s.set("save_warmup", c.config.Bool("save_iterations"), "save_iterations")
	c.setInit(&s, 1)
	if radius, _ := c.initRadius(); radius == 0 {
		s.set("starts", 1, "")
	}
	if algorithm := c.config.Text("algorithm"); algorithm != "lbfgs" {
		fmt.Fprintf(c.Stdout, "bayesq has one optimizer, L-BFGS, which runs in place of %s.\n", algorithm)
	}
	return c.runJob(ctx, s, func(progress.Chain) {}, func(r *draws.Run) error {
		if err := c.writeChain(ctx, r, 0); err != nil {
			return err
		}
		c.giveVerdict(r)
		// The clients tell success from failure by these words.
		switch r.Approximation.Starts[r.Approximation.Best-1].Ending {
		case mcmc.AtRest:
			fmt.Fprintln(c.Stdout, "Optimization terminated normally: \n  Convergence detected: no step gains more than rounding does")
		case mcmc.OutOfSteps:
			fmt.Fprintln(c.Stdout, "Optimization terminated normally: \n  Maximum number of iterations hit, may not be at an optima")
		case mcmc.Unbounded:
			fmt.Fprintln(c.Stdout, "Optimization terminated with error: \n  Line search failed to find a top: the density rises without bound")
			return ErrReported
		}
		return nil
	})
}

// laplace starts at the given mode, and so first restores the digits that its file has lost.
func (c *call) laplace(ctx context.Context) error {
	if c.config.Text("mode") == "" {
		return errors.New("laplace needs mode=FILE: the output of optimize, or the parameters in JSON")
	}
	s := c.climbing("iter")
	s.set("jacobian", c.config.Bool("jacobian"), "jacobian")
	s.set("draws", c.config.Int("draws"), "draws")
	s.set("init", c.inputs("mode", 1), "mode")
	s.set("starts", 1, "")
	return c.approximate(ctx, s)
}

func (c *call) pathfinder(ctx context.Context) error {
	config, s := c.config, c.climbing("max_lbfgs_iters")
	paths, each := config.Int("num_paths"), config.Int("num_draws")
	s.set("starts", paths, "num_paths")
	s.set("proposals", each, "num_draws")
	c.setInit(&s, paths)
	if paths > 1 && config.Bool("psis_resample") && config.Bool("calculate_lp") {
		s.set("draws", config.Int("num_psis_draws"), "num_psis_draws")
	} else {
		s.set("unweighted", true, "psis_resample")
		s.set("draws", paths*each, "num_draws")
	}
	return c.approximate(ctx, s)
}

func (c *call) approximate(ctx context.Context, s settings) error {
	return c.runJob(ctx, s, func(progress.Chain) {}, func(r *draws.Run) error {
		c.giveVerdict(r)
		return c.writeChain(ctx, r, 0)
	})
}
