package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/bayesq/bayesq/bench/internal/cmdstan"
	"github.com/bayesq/bayesq/bench/internal/ours"
	"github.com/bayesq/bayesq/bench/internal/posterior"
	"github.com/bayesq/bayesq/pkg/mcmc"
	"github.com/bayesq/bayesq/pkg/stan"
)

const (
	chains     = 4
	firstDraws = 1000
	maxDraws   = 64_000
	maxRHat    = 1.01
)

// A fit is one tool's run on one seed, with its draws doubled until R-hat passed.
type fit struct {
	Seconds     float64 // of CPU, over all the attempts
	ESS         float64 // the smallest bulk ESS of a parameter; 0 if R-hat never passed
	Gradients   float64 // of the last attempt, warm-up included; 0 if not counted
	Divergences float64
}

// diagnosis holds the worst figures over the parameters.
type diagnosis struct {
	ess    float64
	failed bool
}

func (d *diagnosis) add(ess, rHat float64) {
	d.ess, d.failed = min(d.ess, ess), d.failed || !(rHat < maxRHat && ess > 0)
}

// untilConverged doubles the draws of attempt, which updates the fit.
func untilConverged(attempt func(f *fit, d *diagnosis, draws int) error) (f fit, err error) {
	for draws := firstDraws; draws <= maxDraws; draws *= 2 {
		d := diagnosis{ess: math.Inf(1)}
		if err := attempt(&f, &d, draws); err != nil {
			return f, err
		}
		if !d.failed {
			f.ESS = d.ess
			break
		}
	}
	return f, nil
}

func parameters(p posterior.Loaded) (names []string) {
	for _, column := range p.Model.Columns() {
		if column.Block == stan.Parameters {
			names = append(names, column.Name)
		}
	}
	return names
}

// fitOurs extends one run folder, as a user of bayesq would.
func (b *benchmark) fitOurs(p posterior.Loaded, seed int) (fit, error) {
	out := filepath.Join(p.Dir, fmt.Sprint("run-", os.Getpid()))
	defer func() { _ = os.RemoveAll(out) }()
	return untilConverged(func(f *fit, d *diagnosis, draws int) error {
		run, err := b.binary.Sample(p.ModelPath, p.DataPath, out, "--seed", fmt.Sprint(seed), "--draws", fmt.Sprint(draws))
		if err != nil {
			return err
		}
		f.Seconds, f.Gradients, f.Divergences = f.Seconds+run.CPU.Seconds(), float64(run.Gradients), float64(run.Divergences)
		rows, err := b.binary.Summary(out)
		for _, name := range parameters(p) {
			if row := rows[name]; !row.Constant {
				d.add(row.ESS, row.RHat)
			}
		}
		return err
	})
}

// fitPeer starts again for each attempt, as a user of CmdStan must.
func (b *benchmark) fitPeer(p posterior.Loaded, seed int) (fit, error) {
	model, err := p.Peer(b.peer)
	if err != nil {
		return fit{}, err
	}
	f, err := untilConverged(func(f *fit, d *diagnosis, draws int) error {
		tables, err := runChains(model, p, seed, fmt.Sprint("num_samples=", draws))
		if err != nil {
			return err
		}
		for _, table := range tables {
			f.Seconds += table.CPU.Seconds()
		}
		f.Gradients, f.Divergences = total(tables, "n_leapfrog__"), total(tables, "divergent__")
		diagnosePeer(d, tables, parameters(p))
		return nil
	})
	if err != nil || seed > 1 {
		f.Gradients = 0
		return f, err
	}
	// Saving the warm-up would slow a timed run, so it is run again, for one seed.
	warmup, err := runChains(model, p, seed, "num_samples=0", "save_warmup=1")
	f.Gradients += total(warmup, "n_leapfrog__")
	return f, err
}

func runChains(model cmdstan.Model, p posterior.Loaded, seed int, settings ...string) (tables []*cmdstan.Table, err error) {
	const defaultDigits = -1
	for chain := range chains {
		args := slices.Concat([]string{"sample"}, settings, []string{fmt.Sprint("id=", chain+1), "random", fmt.Sprint("seed=", seed)})
		table, err := model.Run(p.Dir, p.DataPath, defaultDigits, args...)
		if err != nil {
			return nil, err
		}
		tables = append(tables, table)
	}
	return tables, nil
}

func column(tables []*cmdstan.Table, name string) [][]float64 {
	byChain := make([][]float64, len(tables))
	for c, table := range tables {
		at := slices.Index(table.Names, name)
		for _, row := range table.Rows {
			byChain[c] = append(byChain[c], row[at])
		}
	}
	return byChain
}

func total(tables []*cmdstan.Table, name string) (sum float64) {
	for _, x := range slices.Concat(column(tables, name)...) {
		sum += x
	}
	return sum
}

func diagnosePeer(d *diagnosis, tables []*cmdstan.Table, names []string) {
	dotted := strings.NewReplacer("[", ".", ",", ".", "]", "")
	var summarizer mcmc.Summarizer
	for _, name := range names {
		if s := summarizer.Summarize(column(tables, dotted.Replace(name))); !s.Constant {
			d.add(s.ESSBulk, s.RHat)
		}
	}
}

// cost compares the CPU time of default runs with an earlier release's, in turns.
func (b *benchmark) cost() error {
	var ratios []float64
	for _, p := range b.posteriors {
		loaded, err := p.Load()
		if err != nil {
			return err
		}
		var seconds [2]float64
		for seed := range max(b.seeds, rounds) {
			for i, binary := range []ours.Binary{b.binary, b.baseline} {
				out := filepath.Join(loaded.Dir, fmt.Sprint("cost-", os.Getpid()))
				run, err := binary.Sample(loaded.ModelPath, loaded.DataPath, out, "--seed", fmt.Sprint(seed+1))
				if err := errors.Join(err, os.RemoveAll(out)); err != nil {
					return err
				}
				seconds[i] += run.CPU.Seconds()
			}
		}
		ratios = append(ratios, seconds[0]/seconds[1])
		fmt.Printf("%-55s %6.2f s against %6.2f s: %.2f\n", p.Name, seconds[0], seconds[1], seconds[0]/seconds[1])
	}
	b.TimedAtMost(fmt.Sprintf("CPU time over the baseline's, geometric mean of %d", len(ratios)), stat.GeometricMean(ratios, nil), 1.3)
	return nil
}
