package mcmc

import (
	"context"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/base/jsonfloat"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/mcmc/stanfile"
	"github.com/bayesq/bayesq/pkg/mcmc"
)

// chainInit holds the initial values that were given. The others are NaN or absent.
type chainInit struct {
	reals []jsonfloat.Float
	ints  map[int]int
}

// unset marks an integer that has no initial value.
const unset = math.MinInt32

func newChainInit(q []float64, z []int) chainInit {
	start := chainInit{ints: map[int]int{}}
	if slices.ContainsFunc(q, func(x float64) bool { return !math.IsNaN(x) }) {
		start.reals = jsonFloats(q)
	}
	for k, value := range z {
		if value != unset {
			start.ints[k] = value
		}
	}
	return start
}

// readInits reads where the chains start, and with what metrics.
func (p *mcmcPlan) readInits(ctx context.Context, su *plan.Setup) error {
	if err := p.readMetrics(ctx, su); err != nil {
		return err
	}
	if len(p.spec.Init) == 0 {
		p.inits = []chainInit{newChainInit(p.blankInit())}
	}
	for i, path := range p.spec.Init {
		if p.initTexts != nil {
			if err := p.takeInitValues(ctx, su, path, []byte(p.initTexts[i])); err != nil {
				return err
			}
			continue
		}
		read := p.readInitValues
		if slices.Contains([]string{".csv", ".parquet"}, strings.ToLower(filepath.Ext(path))) {
			read = p.readInitDraws
		}
		if err := read(ctx, su, path, fmt.Sprintf("init file %d", i+1)); err != nil {
			return err
		}
	}
	// With a file for each chain, one that cannot start costs only its own chain.
	if len(p.spec.Init) == 1 {
		options := p.start(1).ChainOptions()
		options.InverseMetric = nil
		if _, err := mcmc.NewChain(p.model.NewInstanceUntil(ctx.Done()), options); err != nil {
			return fmt.Errorf("%s: %w", p.spec.Init[0], err)
		}
	}
	return nil
}

func (p *mcmcPlan) blankInit() (q []float64, z []int) {
	otherwise := math.NaN()
	if radius := p.spec.InitRadius; radius != nil && *radius == 0 {
		otherwise = 0
	}
	return slices.Repeat([]float64{otherwise}, p.model.Dim()), slices.Repeat([]int{unset}, p.model.NumInts())
}

func (p *mcmcPlan) readInitValues(ctx context.Context, su *plan.Setup, path, label string) error {
	content, err := stanfile.ReadValues(ctx, "init", path)
	if err != nil {
		return err
	}
	su.NoteInput(label, content)
	return p.takeInitValues(ctx, su, path, content)
}

func (p *mcmcPlan) takeInitValues(ctx context.Context, su *plan.Setup, path string, content []byte) error {
	q, z := p.blankInit()
	if _, err := p.model.NewInstanceUntil(ctx.Done()).Unconstrain(path, content, q, z); err != nil {
		return err
	}
	start := newChainInit(q, z)
	if start.reals == nil && len(start.ints) == 0 {
		su.Warn("%s gives a value to none of the model's parameters.", path)
	}
	p.inits = append(p.inits, start)
	return nil
}

// readInitDraws starts from a file of draws: at its last or, if it serves several chains, at some that are evenly spaced.
func (p *mcmcPlan) readInitDraws(ctx context.Context, su *plan.Setup, path, label string) error {
	set, err := draws.OpenFiles(ctx, path)
	if err != nil {
		return err
	}
	defer set.Close()
	columns, err := set.Parameters(ctx, p.model)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	wanted, instance := max(p.spec.Chains, p.spec.Starts)/len(p.spec.Init), p.model.NewInstanceUntil(ctx.Done())
	var used []byte
	for k := range wanted {
		var row []float64
		for _, column := range columns {
			row = append(row, column[set.Len()-1-k*set.Len()/wanted])
		}
		q, z := p.blankInit()
		if err := instance.Restore(q, z, row); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		p.inits, used = append(p.inits, newChainInit(q, z)), fmt.Append(used, row)
	}
	su.NoteInput(label, used)
	return nil
}

func (p *mcmcPlan) readMetrics(ctx context.Context, su *plan.Setup) error {
	for i, path := range p.spec.MetricFile {
		inverse, err := stanfile.ReadMetric(ctx, path, p.model.Dim())
		if err != nil {
			return err
		}
		su.NoteInput(fmt.Sprintf("metric file %d", i+1), fmt.Append(nil, inverse))
		p.metrics = append(p.metrics, inverse)
	}
	return nil
}
