package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/jsonfloat"
	"github.com/bayesq/bayesq/internal/base/machine"
	"github.com/bayesq/bayesq/internal/kinds"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
	"github.com/bayesq/bayesq/internal/mcmc/stanfile"
	"github.com/bayesq/bayesq/internal/spec"
	"github.com/bayesq/bayesq/internal/stan/data"
	"github.com/bayesq/bayesq/pkg/stan"
)

// dataFlags are the flags of the job's keys that give a program its data, for use outside a job.
type dataFlags struct{ keyFlags }

func (d *dataFlags) register(cmd *cobra.Command) {
	d.keyFlags = addKeyFlags(cmd, new(sampling.Spec), keysNamed("data", "columns", "missing"))
}

// mcmcSpec returns the keys that some flags set.
func mcmcSpec(flags keyFlags) (*sampling.Spec, error) {
	// A job must name a model, which is not read here.
	j, err := kinds.New("mcmc", append(flags.settings(), spec.Setting{Key: "model", Value: sampling.ModelFile})...)
	if err != nil {
		return nil, err
	}
	return j.Spec.(*sampling.Spec), nil
}

// binding returns the data files, and how to bind their columns.
func (d *dataFlags) binding() ([]string, data.Options, error) {
	keys, err := mcmcSpec(d.keyFlags)
	if err != nil {
		return nil, data.Options{}, err
	}
	return keys.Data, keys.Binding(), nil
}

// modelFlags are the flags of a command that reads a program and its data, outside a job.
type modelFlags struct {
	dataFlags
	includes keyFlags
}

func (m *modelFlags) register(cmd *cobra.Command) {
	m.dataFlags.register(cmd)
	m.includes = addKeyFlags(cmd, new(sampling.Spec), keysNamed("include_paths"))
}

func (m *modelFlags) compile(ctx context.Context, path string) (stanfile.Model, *stan.Program, error) {
	keys, err := mcmcSpec(m.includes)
	if err != nil {
		return stanfile.Model{}, nil, err
	}
	return stanfile.Compile(ctx, path, keys.IncludePaths)
}

// load sends the program's print statements to printTo, which may be nil.
func (d *dataFlags) load(ctx context.Context, p *printer, source stanfile.Model, program *stan.Program, printTo io.Writer) (*stan.Model, error) {
	files, options, err := d.binding()
	if err != nil {
		return nil, err
	}
	bound, err := stanfile.Bind(ctx, source, files, options)
	if err != nil {
		return nil, err
	}
	for _, note := range bound.Notes {
		p.note("%s", note)
	}
	p.warnAll(bound.Warnings)
	loading := source.LoadOptions(ctx, machine.DefaultMemory(), printTo)
	loading.DataName = bound.Name
	model, err := program.Load(bound.JSON, loading)
	if err != nil {
		return nil, err
	}
	p.warnAll(model.Warnings())
	return model, nil
}

func mcmcCheckCommand(a *app) *cobra.Command {
	var flags modelFlags
	cmd := a.printCommand(&cobra.Command{
		Use:   "check MODEL.stan",
		Short: "Check a Stan program, and its data if given, without sampling",
		Example: lines("bayesq init mcmc example",
			"bayesq mcmc check example/eight-schools.stan --data example/eight-schools.json"),
		Args: cobra.ExactArgs(1),
	}, func(ctx context.Context, p *printer, args []string) error {
		source, program, err := flags.compile(ctx, args[0])
		if err != nil {
			return badinput.Wrap(err)
		}
		p.warnAll(program.Warnings())
		columns, cells, sizes := []string{"model", "ok"}, []any{args[0], true}, ""
		if len(flags.settings()) > 0 || !stanfile.NeedsData(source) {
			model, err := flags.load(ctx, p, source, program, p.stderr)
			if err != nil {
				return badinput.Wrap(err)
			}
			columns = append(columns, "dimensions", "integer_parameters", "columns")
			cells = append(cells, model.Dim(), model.NumInts(), len(model.Columns()))
			sizes = fmt.Sprintf(" (dimensions: %d, integer parameters: %d, columns in a draw: %d)", cells[2:]...)
		}
		if !p.isTable() {
			return p.record(columns, cells)
		}
		p.say("%s is valid%s.", args[0], sizes)
		return nil
	})
	flags.register(cmd)
	return cmd
}

func mcmcLogpCommand(a *app) *cobra.Command {
	var flags modelFlags
	var at string
	var noJacobian bool
	cmd := a.printCommand(&cobra.Command{
		Use:   "logp MODEL.stan --at POINT.json",
		Short: "Print the log density and its gradient at a point",
		Long: "Print the log density, without the constants that Stan drops, and its gradient on the unconstrained scale.\n" +
			"The point gives every parameter, as CmdStan's inits do.",
		Example: lines("bayesq init mcmc example",
			`echo '{"mu": 4, "tau": 3, "z": [1, 0, 0, 0, 0, 0, 1, 0]}' > point.json`,
			"bayesq mcmc logp example/eight-schools.stan --data example/eight-schools.json --at point.json"),
		Args: cobra.ExactArgs(1),
	}, func(ctx context.Context, p *printer, args []string) error {
		source, program, err := flags.compile(ctx, args[0])
		if err != nil {
			return badinput.Wrap(err)
		}
		source.NoJacobian = noJacobian
		model, err := flags.load(ctx, p, source, program, p.stderr)
		if err != nil {
			return badinput.Wrap(err)
		}
		logProb, gradient, err := logProbAt(ctx, p, model, at)
		if err != nil {
			return badinput.Wrap(err)
		}
		return printLogProb(p, logProb, gradient)
	})
	flags.register(cmd)
	cmd.Flags().StringVar(&at, "at", "", "The `FILE` with the point, in JSON.")
	cmd.Flags().BoolVar(&noJacobian, "no-jacobian", false, "Leave out the adjustments for constraints.")
	requireFlags(cmd, "at")
	return cmd
}

func logProbAt(ctx context.Context, p *printer, model *stan.Model, path string) (logProb float64, gradient []float64, err error) {
	point, err := stanfile.ReadFile(ctx, "point", path)
	if err != nil {
		return 0, nil, err
	}
	q, z := make([]float64, model.Dim()), make([]int, model.NumInts())
	instance, gradient := model.NewInstanceUntil(ctx.Done()), make([]float64, len(q))
	complete, err := instance.Unconstrain(path, point, q, z)
	if err != nil {
		return 0, nil, err
	}
	if !complete {
		return 0, nil, stanfile.MissingParameter(model, path, point)
	}
	instance.SetInts(z)
	logProb, err = instance.LogProb(gradient, q)
	if errors.Is(err, stan.ErrFatal) {
		return 0, nil, err
	}
	if err != nil {
		if cause := instance.Explain(q); cause != nil {
			err = cause
		}
		return 0, nil, fmt.Errorf("the model rejects the point in %s: %w", path, err)
	}
	if math.IsNaN(logProb) || math.IsInf(logProb, 0) {
		if cause := instance.Explain(q); cause != nil {
			p.warn("%v", cause)
		}
	}
	return logProb, gradient, nil
}

func printLogProb(p *printer, logProb float64, gradient []float64) error {
	if p.isJSON() {
		out := struct {
			LP       jsonfloat.Float   `json:"lp"`
			Gradient []jsonfloat.Float `json:"gradient"`
		}{jsonfloat.Float(logProb), []jsonfloat.Float{}}
		for _, g := range gradient {
			out.Gradient = append(out.Gradient, jsonfloat.Float(g))
		}
		return p.json(out)
	}
	rows := [][]any{{"lp", rounded{logProb, "%.15g"}}}
	for i, g := range gradient {
		rows = append(rows, []any{fmt.Sprintf("gradient[%d]", i+1), rounded{g, "%.15g"}})
	}
	return p.table([]string{"quantity", "value"}, rows)
}
