package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/bayesq/bayesq/bench/internal/peak"
	"github.com/bayesq/bayesq/bench/internal/posterior"
)

// rounds is how often a short measurement is made. The fastest counts, since a busy host only adds time.
const rounds = 3

// start compares the wall time from a program's source to its draws.
func (b *benchmark) start() error {
	p, err := b.load("eight_schools-eight_schools_noncentered")
	if err != nil {
		return err
	}
	dir := filepath.Join(p.Dir, "start")
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	began, withMake := time.Now(), *b.peer
	withMake.Compile = ""
	model, err := withMake.Build(dir, "schools", p.Source)
	if err != nil {
		return err
	}
	if _, err := runChains(model, p, 1); err != nil {
		return err
	}
	peer := time.Since(began).Seconds()
	run, err := b.binary.Sample(p.ModelPath, p.DataPath, filepath.Join(dir, "run"), "--seed", "1")
	if err != nil {
		return err
	}
	b.TimedAtLeast(fmt.Sprintf("source to draws, %.3f s against %.1f s", run.Wall.Seconds(), peer), peer/run.Wall.Seconds(), 30)
	return nil
}

// cores compares the wall time of four long chains on one worker and on two.
func (b *benchmark) cores() error {
	p, err := b.load("wells_data-wells_dae_model")
	if err != nil {
		return err
	}
	seconds := [2]float64{math.Inf(1), math.Inf(1)}
	for turn := range rounds * len(seconds) {
		i := turn % len(seconds)
		run, err := b.binary.Sample(p.ModelPath, p.DataPath, filepath.Join(p.Dir, "cores"),
			"--force", "--seed", "1", "--draws", "50000", "--thin", "10", "--workers", fmt.Sprint(i+1))
		if err != nil {
			return err
		}
		seconds[i] = min(seconds[i], run.Wall.Seconds())
	}
	b.TimedAtLeast(fmt.Sprintf("two workers, %.1f s against %.1f s on one", seconds[1], seconds[0]), seconds[0]/seconds[1], 1.8)
	return nil
}

const largeModel = `data {
  int N, J;
  array[N] int<lower=1, upper=J> group;
  vector[N] x, y;
}
parameters {
  real mu, beta;
  real<lower=0> tau, sigma;
  vector[J] alpha;
}
model {
  [mu, beta, tau, sigma] ~ normal(0, 5);
  alpha ~ normal(mu, tau);
  for (n in 1:N) {
    y[n] ~ normal(alpha[group[n]] + beta * x[n], sigma);
  }
}
`

// large measures `mcmc logp`, which does all that sampling does before its first gradient.
func (b *benchmark) large() error {
	sizes, seconds, gigabytes := [2]int{100_000, 1_000_000}, [2]float64{math.Inf(1), math.Inf(1)}, [2]float64{}
	var p posterior.Posterior
	for turn := range rounds * len(sizes) {
		i := turn % len(sizes)
		var err error
		if p, err = b.simulate(sizes[i]); err != nil {
			return err
		}
		began, stem := time.Now(), filepath.Join(filepath.Dir(p.ModelPath), "large")
		state, err := b.binary.JSON(new(struct{}), "mcmc", "logp", p.ModelPath, "--data", stem+".json", "--at", stem+".point")
		if err != nil {
			return err
		}
		seconds[i] = min(seconds[i], time.Since(began).Seconds())
		if turn == 0 || i == 1 { // later, the small run would inherit the peak of simulating the large one
			gigabytes[i] = max(gigabytes[i], peak.Bytes(state)/1e9)
		}
	}
	b.TimedAtMost("seconds to be ready at 1M rows", seconds[1], 3)
	b.AtMost("GB at 1M rows", gigabytes[1], 1)
	b.TimedAtMost("growth of time from 100,000 rows", seconds[1]/seconds[0], 12)
	b.AtMost("growth of memory from 100,000 rows", gigabytes[1]/gigabytes[0], 12)
	c, err := b.compareOn(p, false)
	if err == nil {
		b.TimedAtLeast(fmt.Sprintf("gradient gain at 1M rows, %.0f µs against %.0f", c.our.microseconds, c.peer.microseconds),
			c.peer.microseconds/c.our.microseconds, 8)
	}
	return err
}

// simulate writes largeModel, its data and a point.
func (b *benchmark) simulate(rows int) (posterior.Posterior, error) {
	const groups = 1000
	data := struct {
		N, J  int
		Group []int     `json:"group"`
		X     []float32 `json:"x"`
		Y     []float32 `json:"y"`
	}{N: rows, J: groups}
	random, alpha := rand.New(rand.NewPCG(1, 2)), make([]float64, groups)
	for j := range alpha {
		alpha[j] = random.NormFloat64()
	}
	for range rows {
		j, x := random.IntN(groups), random.NormFloat64()
		data.Group, data.X = append(data.Group, j+1), append(data.X, float32(x))
		data.Y = append(data.Y, float32(alpha[j]+0.5*x+random.NormFloat64()))
	}
	text, dataErr := json.Marshal(data)
	effects, err := json.Marshal(alpha)
	point := fmt.Appendf(nil, `{"mu": 0, "beta": 0.5, "tau": 1, "sigma": 1, "alpha": %s}`, effects)
	stem := filepath.Join(b.cache, "simulated", "large")
	return posterior.Own(stem, b.cache), errors.Join(dataErr, err, os.MkdirAll(filepath.Dir(stem), 0o755),
		os.WriteFile(stem+".stan", []byte(largeModel), 0o644), os.WriteFile(stem+".json", text, 0o644), os.WriteFile(stem+".point", point, 0o644))
}
