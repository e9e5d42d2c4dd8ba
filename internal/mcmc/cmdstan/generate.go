package cmdstan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/bayesq/bayesq/internal/base/variate"
	"github.com/bayesq/bayesq/internal/files/tablefile"
	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/mcmc/stancsv"
	"github.com/bayesq/bayesq/internal/mcmc/stanfile"
	"github.com/bayesq/bayesq/pkg/mcmc"
	"github.com/bayesq/bayesq/pkg/stan"
)

// start returns the ith chain at its initial values, which it does not leave.
func (c *call) start(ctx context.Context, density *stan.Instance, i int, sampler mcmc.Sampler) (*mcmc.Chain, error) {
	radius, isNumber := c.initRadius()
	options := mcmc.Options{Seed: uint64(c.config.Int("seed")), Chain: c.firstID + i, Sampler: sampler, Warmup: mcmc.NoWarmup, InitRadius: radius}
	if isNumber && radius == 0 {
		options.Init = make([]float64, density.Dim())
	} else if !isNumber {
		paths := c.inputs("init", len(c.outputs))
		if paths == nil {
			return nil, errors.New("init must be a number or a file")
		}
		content, err := stanfile.ReadValues(ctx, "init", paths[i%len(paths)])
		if err != nil {
			return nil, err
		}
		const unset = math.MinInt32
		ints := slices.Repeat([]int{unset}, density.NumInts())
		options.Init, options.InitInts = slices.Repeat([]float64{math.NaN()}, density.Dim()), map[int]int{}
		if _, err := density.Unconstrain(paths[i%len(paths)], content, options.Init, ints); err != nil {
			return nil, err
		}
		for k, value := range ints {
			if value != unset {
				options.InitInts[k] = value
			}
		}
	}
	return mcmc.NewChain(density, options)
}

// rowMaker gives each row of a chain its random numbers, and keeps count of the rows whose generated quantities fail.
type rowMaker struct {
	seed   uint64
	id     int
	stream rand.PCG
	failed int
	first  error
}

func (c *call) newRowMaker(i int) *rowMaker {
	return &rowMaker{seed: uint64(c.config.Int("seed")), id: c.firstID + i}
}

// make returns an error only if no later row should be made.
func (m *rowMaker) make(ctx context.Context, number int, fill func(*rand.Rand) error) error {
	const stream = -8 // apart from those of the chains that may have given the parameters
	variate.Reseed(&m.stream, m.seed, stream, m.id, number)
	err := fill(rand.New(&m.stream))
	if errors.Is(err, stan.ErrFatal) {
		return err
	} else if err != nil {
		m.failed, m.first = m.failed+1, cmp.Or(m.first, err)
	}
	return ctx.Err()
}

func (c *call) tellOfFailures(m *rowMaker) {
	if m.failed > 0 {
		fmt.Fprintf(c.Stderr, "Exception: the generated quantities failed in %d draws, where they are NaN. The first time: %v\n", m.failed, m.first)
	}
}

// simulate runs the generated quantities with the parameters, if there are any, at their initial values.
func (c *call) simulate(ctx context.Context) error {
	model, err := c.load(ctx, true, c.Stdout)
	if err != nil {
		return err
	}
	// CmdStan takes a program with no parameters through the motions of NUTS, and the clients expect their traces.
	config, stats, warmup := c.config, draws.SamplerColumns()[:2], 0
	if config.Text("algorithm") == "hmc" {
		stats, warmup = draws.SamplerColumns(), config.Int("num_warmup")
	}
	var names []string
	for _, column := range stats {
		names = append(names, column.Name)
	}
	for _, column := range model.Columns() {
		names = append(names, column.Name)
	}
	counter, density, row := c.newCounter(warmup), model.NewInstanceUntil(ctx.Done()), make([]float64, len(names))
	for i := range c.outputs {
		at, err := c.start(ctx, density, i, mcmc.Metropolis)
		if err != nil {
			return err
		}
		began, maker := time.Now(), c.newRowMaker(i)
		draw := func(random *rand.Rand) error { return density.Draw(row[len(stats):], at.Position(), at.Ints(), random) }
		writeRows := func(w *stancsv.Writer, from, to int) error {
			for n := from; n < to; n += config.Int("thin") {
				if err := maker.make(ctx, n-warmup, draw); err != nil {
					return err
				}
				w.Row(row)
				counter.reach(i, n)
			}
			return nil
		}
		err = c.writeCSV(ctx, i, func(w *stancsv.Writer) (err error) {
			w.Header(names)
			if config.Bool("save_warmup") {
				err = writeRows(w, 0, warmup)
			}
			if config.Text("algorithm") == "hmc" {
				w.Adaptation(stancsv.Adapted{StepSize: math.NaN(), Metric: config.Text("metric"), Inverse: [][]float64{nil}})
			}
			if err == nil {
				err = writeRows(w, warmup, counter.total)
			}
			stancsv.Elapsed(w, "# ", 0, time.Since(began))
			return err
		})
		if err != nil {
			return err
		}
		c.tellOfFailures(maker)
		counter.reach(i, counter.total)
		stancsv.Elapsed(c.Stdout, "", 0, time.Since(began))
	}
	return nil
}

// generate runs the generated quantities at each row of fitted_params.
func (c *call) generate(ctx context.Context) error {
	paths := c.inputs("fitted_params", len(c.outputs))
	if paths == nil {
		return errors.New("generate_quantities needs fitted_params=FILE")
	}
	model, err := c.load(ctx, true, c.Stdout)
	if err != nil {
		return err
	}
	var names []string
	for _, column := range model.Columns() {
		if column.Block == stan.GeneratedQuantities {
			names = append(names, column.Name)
		}
	}
	if names == nil {
		return errors.New("the model has no generated quantities")
	}
	generate, all := model.NewGenerator(ctx.Done()), make([]float64, len(model.Columns()))
	for i := range c.outputs {
		rows, err := readParameters(ctx, model, paths[i%len(paths)])
		if err != nil {
			return err
		}
		maker := c.newRowMaker(i)
		err = c.writeCSV(ctx, i, func(w *stancsv.Writer) error {
			w.Header(names)
			for n, parameters := range rows {
				if err := maker.make(ctx, n, func(random *rand.Rand) error { return generate(all, parameters, random) }); err != nil {
					return err
				}
				w.Row(all[len(all)-len(names):])
			}
			return nil
		})
		if err != nil {
			return err
		}
		c.tellOfFailures(maker)
	}
	return nil
}

// readParameters returns a model's parameters in every row of a CSV file. The clients expect those of warm-up too.
func readParameters(ctx context.Context, model *stan.Model, path string) ([][]float64, error) {
	t, err := tablefile.Load(ctx, path)
	if err != nil {
		return nil, err
	}
	byName := map[string]func() ([]float64, error){}
	for _, cells := range t.Columns() {
		byName[cells.Name()] = cells.Floats
	}
	rows := make([][]float64, t.Len())
	for _, column := range model.Columns() {
		if column.Block != stan.Parameters {
			break
		}
		read, found := byName[stancsv.Spell(column.Name)]
		if !found {
			return nil, fmt.Errorf("%s lacks the parameter %s, so it is of another model or other data", path, column.Name)
		}
		values, err := read()
		if err != nil {
			return nil, err
		}
		for n, x := range values {
			rows[n] = append(rows[n], x)
		}
	}
	return rows, nil
}
