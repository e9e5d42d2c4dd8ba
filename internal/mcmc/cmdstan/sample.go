package cmdstan

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"

	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
	"github.com/bayesq/bayesq/internal/mcmc/stancsv"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/pkg/mcmc"
)

func (c *call) sample(ctx context.Context) error {
	if c.config.Text("algorithm") == "fixed_param" || len(c.tree.Decls(syntax.Parameters)) == 0 {
		return c.simulate(ctx)
	}
	search := c.startSearch(ctx)
	defer search.stop()
	counter := c.newCounter(c.config.Int("num_warmup"))
	return c.runJob(ctx, c.sampling(), counter.follow, func(r *draws.Run) error {
		if len(r.Chains) < len(c.outputs) {
			return errors.New(strings.Join(r.Result.Failures, "\n"))
		}
		for i := range r.Chains {
			counter.reach(i, counter.total-1)
			if err := errors.Join(c.writeChain(ctx, r, i), c.saveMetric(ctx, r, i)); err != nil {
				return err
			}
		}
		// cmdstanr shows nothing of standard output after a chain's last iteration.
		if c.config.Int("num_samples") > 0 {
			c.giveVerdict(r)
			if missed := search.missedBy(ctx, r); missed != "" {
				c.alert(missed)
			}
		}
		for i := range r.Chains {
			counter.reach(i, counter.total)
			warmup, sampling := r.Times(i)
			stancsv.Elapsed(c.Stdout, "", warmup, sampling)
		}
		return nil
	})
}

// sampling returns the job of plain chains that gives exactly the draws that were asked for.
func (c *call) sampling() (s settings) {
	config, chains := c.config, len(c.outputs)
	s.set("sampler", mcmc.NUTS, "")
	s.set("chains", chains, "num_chains")
	s.set("draws", max(config.Int("num_samples"), 1), "num_samples")
	s.set("thin", config.Int("thin"), "thin")
	s.set("max_depth", config.Int("max_depth"), "max_depth")
	s.set("target_accept", config.Float("delta"), "delta")
	s.set("save_warmup", config.Bool("save_warmup"), "save_warmup")
	s.set("metric_file", c.inputs("metric_file", chains), "metric_file")
	c.setInit(&s, chains)

	adapts := config.Bool("engaged") && config.Int("num_warmup") > 0
	if config.Given("num_warmup") || config.Bool("save_warmup") || !adapts {
		s.set("warmup", config.Int("num_warmup"), "num_warmup")
	}
	switch metric := config.Text("metric"); {
	case !adapts:
		s.set("step_size", config.Float("stepsize"), "stepsize")
		s.set("metric", mcmc.Fixed, "")
	case metric == "unit_e":
		s.set("metric", mcmc.Fixed, "metric")
	case config.Given("metric"):
		s.set("metric", strings.TrimSuffix(metric, "_e"), "metric")
	}

	// The clients start a process for each chain, and each would take the idle cores for its own.
	threads := config.Int("num_threads")
	if threads > 0 {
		s.set("threads", min(max(threads/chains, 1), runtime.NumCPU()), "num_threads")
	}
	if chains == 1 {
		// The two halves of one chain differ by chance far more than several chains do.
		const maxRHat = 1.05
		s.set("max_rhat", maxRHat, "")
		s.set("min_ess", sampling.ESSPerChain/2, "")
	}
	return s
}

// saveMetric writes what save_metric asks for.
func (c *call) saveMetric(ctx context.Context, r *draws.Run, i int) error {
	if !c.config.Bool("save_metric") {
		return nil
	}
	a, err := r.Adapted(ctx, i, c.config.Text("metric"))
	if err != nil {
		return err
	}
	file := struct {
		Credit   string  `json:"written_by"`
		StepSize float64 `json:"stepsize"`
		Metric   string  `json:"metric_type"`
		Inverse  any     `json:"inv_metric"`
	}{credit(), a.StepSize, a.Metric, a.Inverse}
	if a.Metric != "dense_e" {
		file.Inverse = a.Inverse[0]
	}
	return c.export.Write(ctx, beside(c.outputs[i], "_metric.json"), func(w io.Writer) error { return json.NewEncoder(w).Encode(file) })
}

// A counter prints the lines of progress that CmdStan would, each once. The clients count them.
type counter struct {
	*call
	warmup, total, refresh int
	reached                []int // by chain
}

func (c *call) newCounter(warmup int) *counter {
	return &counter{call: c, warmup: warmup, total: warmup + c.config.Int("num_samples"), refresh: c.config.Int("refresh"), reached: make([]int, len(c.outputs))}
}

// follow stretches a warm-up of any length over num_warmup, and keeps back the last iteration.
func (k *counter) follow(event progress.Chain) {
	iteration := k.warmup + event.Done
	if event.Phase != "sampling" {
		iteration = k.warmup * event.Done / max(event.Total, 1)
	}
	k.reach(event.Chain-1, min(iteration, k.total-1))
}

// reach prints the lines of the ith chain up to an iteration.
func (k *counter) reach(i, iteration int) {
	for n := k.reached[i] + 1; n <= iteration && k.refresh > 0; n++ {
		inPhase, phase, prefix := n, "Warmup", ""
		if n > k.warmup {
			inPhase, phase = n-k.warmup, "Sampling"
		}
		if inPhase != 1 && inPhase%k.refresh != 0 && n != k.total {
			continue
		}
		if len(k.reached) > 1 {
			prefix = fmt.Sprintf("Chain [%d] ", k.firstID+i)
		}
		fmt.Fprintf(k.Stdout, "%sIteration: %*d / %d [%3d%%]  (%s)\n", prefix, len(fmt.Sprint(k.total)), n, k.total, 100*n/k.total, phase)
	}
	k.reached[i] = max(k.reached[i], iteration)
}
