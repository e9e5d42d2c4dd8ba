package cmdstan

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/files/textio"
	"github.com/bayesq/bayesq/internal/mcmc/stancsv"
	"github.com/bayesq/bayesq/internal/mcmc/stanfile"
	"github.com/bayesq/bayesq/pkg/mcmc"
	"github.com/bayesq/bayesq/pkg/stan"
)

// logProb writes the log density and its gradient at each of some points.
func (c *call) logProb(ctx context.Context) error {
	model, err := c.load(ctx, c.config.Bool("jacobian"), c.Stdout)
	if err != nil {
		return err
	}
	density := model.NewInstanceUntil(ctx.Done())
	var points []mcmc.Point
	switch free, constrained := c.config.Text("unconstrained_params"), c.config.Text("constrained_params"); {
	case (free == "") == (constrained == ""):
		err = errors.New("log_prob takes either constrained_params or unconstrained_params")
	case free != "":
		points, err = readUnconstrained(ctx, density, free)
	default:
		points, err = readConstrained(ctx, model, density, constrained)
	}
	if err != nil {
		return err
	}
	names := []string{"lp__"}
	for _, name := range model.Coordinates() {
		names = append(names, "g_"+name)
	}
	return c.writeCSV(ctx, 0, func(w *stancsv.Writer) (err error) {
		w.Header(names)
		row := make([]float64, len(names))
		for _, p := range points {
			density.SetInts(p.Ints)
			if row[0], err = density.LogProb(row[1:], p.Position); err != nil {
				return cmp.Or(density.Explain(p.Position), err)
			}
			w.Row(row)
		}
		return nil
	})
}

func readUnconstrained(ctx context.Context, density *stan.Instance, path string) (points []mcmc.Point, _ error) {
	content, err := stanfile.ReadValues(ctx, "unconstrained_params", path)
	if err != nil {
		return nil, err
	}
	var one struct {
		Values []float64 `json:"params_r"`
	}
	var many struct {
		Values [][]float64 `json:"params_r"`
	}
	if content = textio.Decode(content); json.Unmarshal(content, &many) != nil {
		many.Values = nil
		if json.Unmarshal(content, &one) == nil {
			many.Values = [][]float64{one.Values}
		}
	}
	if len(many.Values) == 0 || density.NumInts() > 0 || slices.ContainsFunc(many.Values, func(q []float64) bool { return len(q) != density.Dim() }) {
		return nil, fmt.Errorf("%s must be JSON with params_r: the model's %d unconstrained parameters, or a list of such points", path, density.Dim())
	}
	for _, q := range many.Values {
		points = append(points, mcmc.Point{Position: q})
	}
	return points, nil
}

func readConstrained(ctx context.Context, model *stan.Model, density *stan.Instance, path string) (points []mcmc.Point, _ error) {
	blank := func() mcmc.Point {
		return mcmc.Point{Position: make([]float64, model.Dim()), Ints: make([]int, model.NumInts())}
	}
	if strings.EqualFold(filepath.Ext(path), ".csv") {
		rows, err := readParameters(ctx, model, path)
		for n, row := range rows {
			p := blank()
			if err := density.Restore(p.Position, p.Ints, row); err != nil {
				return nil, fmt.Errorf("%s, draw %d: %w", path, n+1, err)
			}
			points = append(points, p)
		}
		return points, err
	}
	content, err := stanfile.ReadValues(ctx, "constrained_params", path)
	if err != nil {
		return nil, err
	}
	p := blank()
	complete, err := density.Unconstrain(path, content, p.Position, p.Ints)
	if err == nil && !complete {
		err = stanfile.MissingParameter(model, path, content)
	}
	return []mcmc.Point{p}, err
}

// testGradient sets the gradient at the initial values beside central differences, and fails if they disagree.
func (c *call) testGradient(ctx context.Context) error {
	model, err := c.load(ctx, true, c.Stdout)
	if err != nil {
		return err
	}
	density := model.NewInstanceUntil(ctx.Done())
	at, err := c.start(ctx, density, 0, mcmc.NUTS)
	if err != nil {
		return err
	}
	q, gradient, step := at.Position(), make([]float64, model.Dim()), c.config.Float("epsilon")
	logProb, err := density.LogProb(gradient, q)
	if err != nil {
		return err
	}
	shifted := func(i int, by float64) float64 {
		defer func(x float64) { q[i] = x }(q[i])
		q[i] += by
		logProb, err := density.LogProb(nil, q)
		if err != nil {
			return math.NaN()
		}
		return logProb
	}
	lines := []string{"", fmt.Sprintf(" Log probability=%.6g", logProb), "", " param idx           value           model     finite diff           error"}
	wrong := 0
	for i, g := range gradient {
		difference := (shifted(i, step) - shifted(i, -step)) / (2 * step)
		lines = append(lines, fmt.Sprintf("%10d %15.6g %15.6g %15.6g %15.6g", i, q[i], g, difference, g-difference))
		if !(math.Abs(g-difference) <= c.config.Float("error")) {
			wrong++
		}
	}
	fmt.Fprintln(c.Stdout, "TEST GRADIENT MODE\n"+strings.Join(lines, "\n"))
	err = c.writeCSV(ctx, 0, func(w *stancsv.Writer) error {
		for _, line := range lines {
			w.Comment(line)
		}
		return cmp.Or(ctx.Err(), density.Fatal())
	})
	if err == nil && wrong > 0 {
		return fmt.Errorf("%d of the %d derivatives differ from their finite differences by more than error=%s", wrong, len(gradient), c.config.Text("error"))
	}
	return err
}
