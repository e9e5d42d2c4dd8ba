package fits

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/mcmc"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
	"github.com/bayesq/bayesq/internal/mcmc/stanfile"
)

// ReadCommon reads the program and the initial values of a job, and refuses the keys that suit only a single fit.
func ReadCommon(ctx context.Context, su *plan.Setup, spec *sampling.Spec) (*Common, error) {
	isDraws := func(path string) bool {
		return slices.Contains([]string{".csv", ".parquet"}, strings.ToLower(filepath.Ext(path)))
	}
	switch {
	case spec.SaveWarmup:
		return nil, su.Job.Errorf("save_warmup", "a job of many fits saves no warm-up; fit one of them alone to see it")
	case len(spec.MetricFile) > 0:
		return nil, su.Job.Errorf("metric_file", "each of a job's many fits learns its own metric; leave out metric_file")
	case slices.ContainsFunc(spec.Init, isDraws):
		return nil, su.Job.Errorf("init", "a job of many fits takes initial values only as JSON, and not as draws")
	}
	source, program, err := stanfile.Compile(ctx, spec.Model, spec.IncludePaths)
	if err != nil {
		return nil, err
	}
	mcmc.NoteProgram(su, "the model", source, program)
	su.EachTask.Cores = spec.Threads
	c := &Common{Spec: *spec, Model: source}
	for i, path := range spec.Init {
		content, err := stanfile.ReadFile(ctx, "init", path)
		if err != nil {
			return nil, err
		}
		su.NoteInput(fmt.Sprintf("init file %d", i+1), content)
		c.Inits = append(c.Inits, string(content))
	}
	return c, nil
}

// WriteModel puts the program in the run folder.
func (c *Common) WriteModel(ctx context.Context, host *plan.Run) error {
	whole, err := c.Model.Whole()
	if err != nil {
		return err
	}
	return host.Folder.WriteFile(ctx, sampling.ModelFile, []byte(whole))
}
