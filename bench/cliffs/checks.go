package main

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"

	"github.com/bayesq/bayesq/bench/internal/ours"
	"github.com/bayesq/bayesq/bench/internal/posterior"
)

const megabyte = 1e6

var firstDraw = []string{"--sampler", "nuts", "--warmup", "0", "--draws", "1", "--max-depth", "1", "--step-size", "1e-6", "--init", "0"}

func (b *benchmark) start() error {
	for _, name := range b.names {
		stem, err := b.write(name)
		if err != nil {
			return err
		}
		peer, err := b.samplePeer(stem, "num_samples=1", "num_warmup=0", "adapt", "engaged=0", "algorithm=hmc", "engine=nuts", "max_depth=1", "stepsize=1e-6", "init=0")
		if err != nil {
			return err
		}
		run, _, err := sample(b.binary, stem, firstDraw...)
		if err != nil {
			return err
		}
		fmt.Printf("%s to its first draw: %.2f CPU s and %.0f MB; CmdStan %.2f s and %.0f MB\n", name, run.CPU.Seconds(), run.Peak/megabyte, peer.CPU.Seconds(), peer.Peak/megabyte)
		b.AtMost(name+", MB", run.Peak/megabyte, 2*peer.Peak/megabyte+100)
		if name != "data_loop" || b.baseline == "" {
			continue
		}
		old, _, err := sample(b.baseline, stem, firstDraw...)
		if err != nil {
			return err
		}
		b.TimedAtLeast("data_loop starts sooner than with the baseline, by", old.Wall.Seconds()/run.Wall.Seconds(), 15)
	}
	return nil
}

func (b *benchmark) draws() error {
	stem, err := b.write("random_category")
	if err != nil {
		return err
	}
	peer, err := b.samplePeer(stem)
	if err != nil {
		return err
	}
	run, _, err := sample(b.binary, stem, "--draws", "1000")
	if err == nil {
		b.TimedAtMost("random_category, CPU s for 1,000 draws", run.CPU.Seconds(), peer.CPU.Seconds())
	}
	return err
}

func (b *benchmark) gradient() error {
	for _, name := range b.names {
		stem, err := b.write(name)
		if err != nil {
			return err
		}
		loaded, err := posterior.Own(stem, b.cache).Load()
		if err != nil {
			return err
		}
		if err := b.agree(loaded); err != nil {
			return err
		}
		our, peer, err := loaded.GradientTimes(b.peer)
		if err != nil {
			return err
		}
		b.TimedAtLeast(fmt.Sprintf("%s, %.4g µs a gradient against %.4g, a gain of", name, our, peer), peer/our, 1)
	}
	return nil
}

// agree compares the log density and its gradient at one point.
func (b *benchmark) agree(p posterior.Loaded) (err error) {
	model, err := p.Peer(b.peer)
	if err != nil {
		return err
	}
	point, got := repeat(p.Model.Dim(), func(i int) float64 { return 0.1 * math.Sin(float64(i+1)) }), make([]float64, 1+p.Model.Dim())
	want, err := model.LogProb(p.Dir, p.DataPath, point)
	if err != nil {
		return err
	}
	if got[0], err = p.Model.NewInstance().LogProb(got[1:], point); err != nil {
		return err
	}
	worst := 0.0
	for i := range got {
		worst = max(worst, math.Abs(got[i]-want[i])/max(1, math.Abs(want[i])))
	}
	b.AtMost(p.Name+", largest relative difference from CmdStan", worst, 1e-6)
	return nil
}

func (b *benchmark) threads() error {
	stem, err := b.write(longData)
	if err != nil {
		return err
	}
	var runs [2]ours.Run
	var draws [2][]byte
	for i := range runs {
		var out string
		if runs[i], out, err = sample(b.binary, stem, "--draws", "1000", "--threads", fmt.Sprint(i+1)); err != nil {
			return err
		}
		if draws[i], err = os.ReadFile(filepath.Join(out, "draws.parquet")); err != nil {
			return err
		}
	}
	b.Judge(bytes.Equal(draws[0], draws[1]), "the draws are the same with one thread and with two")
	one, two := runs[0].Wall.Seconds(), runs[1].Wall.Seconds()
	b.TimedAtLeast(fmt.Sprintf("200,000 rows take %.1f s on one thread and %.1f s on two, a gain of", one, two), one/two, 1.6)
	return nil
}
