package cmdstan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bayesq/bayesq/internal/base/machine"
	"github.com/bayesq/bayesq/internal/base/version"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/mcmc/stancsv"
	"github.com/bayesq/bayesq/internal/mcmc/stanfile"
	"github.com/bayesq/bayesq/internal/spec"
	"github.com/bayesq/bayesq/internal/stan/data"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/pkg/stan"
)

// A call is one run of a model's executable.
type call struct {
	Host
	compiled
	tree   *syntax.Program
	config *stancsv.Config
	began  time.Time
	// The chains are numbered from firstID, and have a file each in outputs.
	firstID int
	outputs []string
	export  run.Export
}

func (h Host) execute(ctx context.Context, path string, args []string) error {
	kept, err := readCompiled(path)
	if err != nil {
		return err
	}
	switch {
	case slices.Contains(args, "info"):
		fmt.Fprintf(h.Stdout, "stan_version_major = %s\nstan_version_minor = %s\nstan_version_patch = %s\n", stancsv.Major, stancsv.Minor, stancsv.Patch)
		fmt.Fprintf(h.Stdout, "STAN_THREADS=%v\nSTAN_MPI=false\nSTAN_OPENCL=false\nSTAN_NO_RANGE_CHECKS=false\nbayesq_version = %s\n", kept.Threads, version.Release())
		return nil
	case len(args) == 0 || slices.Contains(args, "help") || slices.Contains(args, "help-all") || slices.Contains(args, "--help"):
		fmt.Fprintf(h.Stdout, "Usage: %s METHOD ARGUMENT...\n%s The arguments, with their defaults:\n", path, credit())
		stancsv.Usage(h.Stdout)
		if len(args) == 0 {
			return ErrReported
		}
		return nil
	}
	c := &call{Host: h, compiled: kept, began: time.Now()}
	if c.config, err = stancsv.Parse(args...); err != nil {
		return fmt.Errorf("Error: %w\nFailed to parse command arguments, cannot run model", err) //nolint:staticcheck // cmdstanpy shows only lines that start so
	}
	if err = c.run(ctx); err != nil && !errors.Is(err, ErrReported) {
		return fmt.Errorf("Exception: %w", err) //nolint:staticcheck // likewise
	}
	return err
}

func (c *call) run(ctx context.Context) (err error) {
	config := c.config
	if err := config.Unsupported(); err != nil {
		return err
	}
	if c.tree, err = stanfile.Parse(stanfile.Model{Name: c.File, Source: c.Source}); err != nil {
		return err
	}
	c.chooseDigits()
	if config.Int("seed") == -1 {
		config.Set("seed", spec.RandomSeed())
	}
	if threads, err := strconv.Atoi(c.NumThreads); err == nil && !config.Given("num_threads") {
		config.Set("num_threads", threads)
	}
	config.Print(c.Stdout, "")
	fmt.Fprintf(c.Stdout, "\nbayesq %s stands in for CmdStan.\n", version.Release())
	if err := c.prepareOutputs(ctx); err != nil {
		return err
	}
	switch config.Method() {
	case "sample":
		return c.sample(ctx)
	case "optimize":
		return c.optimize(ctx)
	case "laplace":
		return c.laplace(ctx)
	case "pathfinder":
		return c.pathfinder(ctx)
	case "generate_quantities":
		return c.generate(ctx)
	case "log_prob":
		return c.logProb(ctx)
	}
	return c.testGradient(ctx)
}

// prepareOutputs names the files, and refuses before any work those that could not be written.
func (c *call) prepareOutputs(ctx context.Context) error {
	config := c.config
	chains, file := max(config.Int("num_chains"), 1), config.Text("output.file")
	c.firstID, c.outputs = config.Int("id"), strings.Split(file, ",")
	if chains == 1 {
		c.outputs = []string{file}
	} else if len(c.outputs) != chains {
		c.outputs = c.numbered(file, chains)
	}
	c.export = run.Export{Recognize: signedByEither(stancsv.Signature, "# stan_version_major", `"stan_major_version"`, `"metric_type"`)}
	for _, name := range []string{"data.file", "fitted_params", "mode", "constrained_params"} {
		if path := config.Text(name); path != "" {
			c.export.Reads = append(c.export.Reads, path)
		}
	}
	for _, path := range c.outputs {
		if err := c.export.Check(ctx, path); err != nil {
			return err
		}
	}
	if !config.Bool("save_cmdstan_config") {
		return nil
	}
	described, err := config.JSON(c.Name)
	if err != nil {
		return err
	}
	return writeText(ctx, c.export, beside(strings.Split(file, ",")[0], "_config.json"), string(described), 0o644)
}

// beside returns a path with another ending in place of its extension.
func beside(path, ending string) string { return strings.TrimSuffix(path, filepath.Ext(path)) + ending }

// numbered returns the names that CmdStan gives to the files of so many chains: output_1.csv and so on.
func (c *call) numbered(path string, chains int) (paths []string) {
	for i := range chains {
		paths = append(paths, beside(path, fmt.Sprint("_", c.firstID+i, filepath.Ext(path))))
	}
	return paths
}

// inputs returns the files that an argument names for so many chains: none, one for all, or one for each.
func (c *call) inputs(name string, chains int) []string {
	path := c.config.Text(name)
	if path == "" {
		return nil
	} else if chains == 1 {
		return []string{path}
	}
	if listed := strings.Split(path, ","); len(listed) == chains {
		return listed
	}
	if each := c.numbered(path, chains); exists(each[0]) {
		return each
	}
	return []string{path}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// initRadius returns init if that is a number, and not a file.
func (c *call) initRadius() (radius float64, isNumber bool) {
	radius, err := strconv.ParseFloat(c.config.Text("init"), 64)
	return radius, err == nil
}

// write writes the file of the ith chain, whose id the config has meanwhile.
func (c *call) write(ctx context.Context, i int, fill func(io.Writer) error) error {
	if len(c.outputs) > 1 {
		c.config.Set("id", c.firstID+i)
	}
	return c.export.Write(ctx, c.outputs[i], fill)
}

// writeCSV is write for a method that runs no job.
func (c *call) writeCSV(ctx context.Context, i int, fill func(*stancsv.Writer) error) error {
	return c.write(ctx, i, func(out io.Writer) error {
		w := stancsv.NewWriter(out, c.Name, c.config)
		return cmp.Or(fill(w), w.Flush())
	})
}

// alert says something that the user must see. cmdstanr shows all of standard error, but
// cmdstanpy only the lines that begin with "Er" or "Ex".
func (c *call) alert(text string) {
	for line := range strings.SplitSeq(text, "\n") {
		fmt.Fprintln(c.Stderr, "Examine:", line)
	}
}

// load gives the program its data, in this process.
func (c *call) load(ctx context.Context, jacobian bool, printTo io.Writer) (*stan.Model, error) {
	source := stanfile.Model{Name: c.File, Source: c.Source, Seed: uint64(c.config.Int("seed")), NoJacobian: !jacobian}
	program, err := source.Compile()
	if err != nil {
		return nil, err
	}
	bound, err := stanfile.Bind(ctx, source, c.inputs("data.file", 1), data.Options{})
	if err != nil {
		return nil, err
	}
	source.DataName = bound.Name
	return program.Load(bound.JSON, source.LoadOptions(ctx, machine.DefaultMemory(), printTo))
}
