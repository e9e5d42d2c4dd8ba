package cmdstan

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/bayesq/bayesq/internal/base/machine"
	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/mcmc/stancsv"
	"github.com/bayesq/bayesq/internal/spec"
)

// settings are the keys of a job.
type settings []spec.Setting

// set gives a key the value that comes from one of CmdStan's arguments, which messages then name.
func (s *settings) set(key string, value any, from string) {
	setting := spec.Setting{Key: key, Value: fmt.Sprint(value), From: from}
	if paths, ok := value.([]string); ok {
		if paths == nil {
			return
		}
		setting.List = paths
	}
	*s = append(*s, setting)
}

// setInit gives the initial values of so many chains or climbs.
func (c *call) setInit(s *settings, starts int) {
	if radius, isNumber := c.initRadius(); isNumber {
		s.set("init_radius", radius, "init")
	} else {
		s.set("init", c.inputs("init", starts), "init")
	}
}

// inClientsWords names the keys in a job's advice as cmdstanpy and cmdstanr do.
var inClientsWords = strings.NewReplacer(
	"draws or max_draws", "iter_sampling", "target_accept", "adapt_delta", "metric: dense", "metric dense_e", "max_depth:", "max_treedepth",
	"max_steps", "iter", "jacobian: true", "jacobian", "the default sampler", "NUTS",
)

// runJob runs a job in a temporary folder, and passes its run to use.
func (c *call) runJob(ctx context.Context, s settings, onChain func(progress.Chain), use func(*draws.Run) error) error {
	dir, removeDir, err := machine.TempDir("")
	if err != nil {
		return err
	}
	defer removeDir()
	program, folder := filepath.Join(dir, beside(filepath.Base(c.File), ".stan")), filepath.Join(dir, "run")
	if err := os.WriteFile(program, []byte(c.Source), 0o600); err != nil {
		return err
	}
	s.set("model", program, "")
	s.set("data", c.inputs("data.file", 1), "data file")
	s.set("seed", c.config.Text("seed"), "seed")
	s.set("stream", c.firstID-1, "id")
	reword, place := inClientsWords.Replace, strings.NewReplacer(program, c.File).Replace
	err = c.RunJob(ctx, s, folder, func(event progress.Event) {
		switch event := event.(type) {
		case progress.Chain:
			onChain(event)
		case progress.Note:
			fmt.Fprintln(c.Stdout, event)
		case progress.Waiting:
			if event != "" {
				fmt.Fprintln(c.Stderr, "Waiting for", event)
			}
		case progress.Warning:
			c.alert(reword(place(string(event))))
		}
	})
	if err != nil {
		return errors.New(place(err.Error()))
	}
	opened, err := run.Open(ctx, folder)
	if err != nil {
		return err
	}
	r, err := draws.OpenRun(ctx, opened)
	if err != nil {
		return err
	}
	defer r.Close()
	for i, failure := range r.Result.Failures {
		r.Result.Failures[i] = reword(place(failure))
	}
	return use(r)
}

// writeChain writes the ith chain of a run.
func (c *call) writeChain(ctx context.Context, r *draws.Run, i int) error {
	return c.write(ctx, i, func(w io.Writer) error { return r.WriteCmdStan(ctx, w, i, c.Name, c.config) })
}

// giveVerdict says how far a run's draws can be trusted.
func (c *call) giveVerdict(r *draws.Run) {
	headline := "bayesq: " + stancsv.Plain(draws.Headline(r.Result))
	if len(r.Result.Failures) == 0 {
		fmt.Fprintln(c.Stdout, headline)
		return
	}
	c.alert(headline + "\n" + strings.Join(r.Result.Failures, "\n"))
}
