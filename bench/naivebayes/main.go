// Naivebayes compares bayesq's naive Bayes with scikit-learn's: the
// probabilities on real text and real measurements, and the time to train on
// 100 MB of text. Our time is the whole command's; scikit-learn's leaves out
// starting Python and reading the table.
//
//	go run ./bench/naivebayes -bayesq ./bayesq -python python3 -corpus english.txt
package main

import (
	_ "embed"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/bayesq/bayesq/bench/internal/target"
)

const (
	tolerance   = 1e-9
	targetRatio = 5
)

var (
	//go:embed peer.py
	peerScript string

	bayesq   = flag.String("bayesq", "bayesq", "the bayesq binary")
	python   = flag.String("python", "python3", "a Python with scikit-learn and pandas")
	fortunes = flag.String("fortunes", "/usr/share/games/fortunes", "the folder of Debian's fortune files")
	corpus   = flag.String("corpus", "", "a large text file; without it, nothing is timed")
)

type bench struct {
	dir string
	target.Sheet
	lastCPU time.Duration // of the latest call
}

func main() {
	flag.Parse()
	dir, err := os.MkdirTemp("", "naivebayes")
	if err != nil {
		log.Fatal(err)
	}
	b := &bench{dir: dir}
	if err = b.checkProbabilities(); err == nil && *corpus != "" {
		err = b.checkSpeed()
	}
	if err := errors.Join(err, os.RemoveAll(dir)); err != nil {
		log.Fatal(err)
	}
	if b.Missed {
		os.Exit(1)
	}
}

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

// call runs a program and decodes the JSON that it prints.
func (b *bench) call(result any, program string, args ...string) error {
	var stderr strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, stderr.String())
	}
	b.lastCPU = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	return json.Unmarshal(out, result)
}

func (b *bench) peer(result any, args ...string) error {
	return b.call(result, *python, append([]string{"-c", peerScript}, args...)...)
}

func (b *bench) train(table string, flags ...string) error {
	args := []string{"bayes", "train", table, "--label", "label", "-o", b.path("run"), "--force", "--quiet", "--format", "json"}
	return b.call(new(struct{}), *bayesq, append(args, flags...)...)
}

type predictions []struct{ Probabilities map[string]float64 }

func (b *bench) checkProbabilities() error {
	text, numbers := b.path("fortunes.csv"), b.path("wine.csv")
	if err := errors.Join(writeFortunes(*fortunes, text), b.peer(new(int), "numeric", numbers)); err != nil {
		return err
	}
	return errors.Join(
		b.compare("multinomial", text, "--text", "text", "--shard-bytes", "200000"),
		b.compare("bernoulli", text, "--text", "text", "--shard-bytes", "200000", "--distribution", "bernoulli"),
		b.compare("gaussian", numbers, "--shard-bytes", "5000"))
}

// compare trains on half of a table, in several shards, and classifies all of it.
func (b *bench) compare(model, table string, flags ...string) error {
	var want predictions
	if err := errors.Join(b.peer(&want, "predict", model, table), writeEvenRows(table, b.path("train.csv"))); err != nil {
		return err
	}
	for _, workers := range []string{"1", "4"} {
		if err := b.train(b.path("train.csv"), append(flags, "--workers", workers)...); err != nil {
			return err
		}
		var got predictions
		if err := b.call(&got, *bayesq, "bayes", "classify", b.path("run"), table, "--format", "json"); err != nil {
			return err
		}
		if len(got) != len(want) {
			return fmt.Errorf("%s: %d predictions for %d rows", model, len(got), len(want))
		}
		worst := 0.0
		for row := range want {
			for label, p := range want[row].Probabilities {
				worst = max(worst, math.Abs(got[row].Probabilities[label]-p))
			}
		}
		b.Judge(worst <= tolerance, "%s, %s workers, %d rows of %s: probabilities differ by at most %.1e (target %.0e)", model, workers, len(want), filepath.Base(table), worst, tolerance)
	}
	return nil
}

func (b *bench) checkSpeed() error {
	table := b.path("documents.csv")
	if err := writeDocuments(*corpus, table, 100e6); err != nil {
		return err
	}
	return errors.Join(
		b.race("split at white space", table, "split"),
		b.race("lowercased words", table, "words", "--tokenizer", "words", "--lowercase"))
}

type seconds struct{ Wall, CPU float64 }

func (s seconds) least(other seconds) seconds {
	return seconds{min(s.Wall, other.Wall), min(s.CPU, other.CPU)}
}

// race runs the two by turns, so that a slow spell of the machine falls on both, and judges the best times of each.
func (b *bench) race(name, table, peerTokens string, flags ...string) error {
	const rounds = 3
	ours := seconds{math.Inf(1), math.Inf(1)}
	theirs := ours
	for range rounds {
		var took seconds
		if err := b.peer(&took, "time", peerTokens, table); err != nil {
			return err
		}
		start := time.Now()
		if err := b.train(table, append(flags, "--text", "text")...); err != nil {
			return err
		}
		ours, theirs = ours.least(seconds{time.Since(start).Seconds(), b.lastCPU.Seconds()}), theirs.least(took)
	}
	compare := func(measure string, ours, theirs float64) {
		b.TimedAtLeast(fmt.Sprintf("100 MB, %s, %s, %.2f s against %.2f s", name, measure, ours, theirs), theirs/ours, targetRatio)
	}
	compare("wall time", ours.Wall, theirs.Wall)
	compare("CPU time", ours.CPU, theirs.CPU)
	return nil
}
