// Many measures jobs of many fits, on simulated data: a fit for each group beside a command for each and
// beside a loop in cmdstanpy, and how often calibration passes a right model and catches wrong ones.
//
//	go run ./bench/many -bayesq ./bayesq -python PYTHON
package main

import (
	"errors"
	"flag"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bayesq/bayesq/bench/internal/ours"
	"github.com/bayesq/bayesq/bench/internal/peak"
	"github.com/bayesq/bayesq/bench/internal/target"
)

var (
	bayesq = flag.String("bayesq", "bayesq", "the bayesq binary")
	python = flag.String("python", "python3", "a Python with cmdstanpy and pandas")
	only   = flag.String("only", "groups,peer,calibration", "the parts to run")
	groups = flag.Int("groups", 2000, "conjugate groups; ten times as many are fitted too, at 125 kB of draws each")
	peers  = flag.Int("peers", 200, "hierarchical groups")
	seeds  = flag.Int("seeds", 20, "calibrations of each model")
	fits   = flag.Int("fits", 500, "fits in each calibration")
)

type bench struct {
	dir string
	target.Sheet
}

func main() {
	flag.Parse()
	dir, err := os.MkdirTemp("", "many")
	if err != nil {
		log.Fatal(err)
	}
	b := &bench{dir: dir}
	for _, part := range []struct {
		name string
		run  func() error
	}{{"groups", b.conjugateGroups}, {"peer", b.againstCmdStanPy}, {"calibration", b.calibration}} {
		if err == nil && slices.Contains(strings.Split(*only, ","), part.name) {
			err = part.run()
		}
	}
	if err := errors.Join(err, os.RemoveAll(dir)); err != nil {
		log.Fatal(err)
	}
	if b.Missed {
		os.Exit(1)
	}
}

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

func (b *bench) write(files map[string]string) (err error) {
	for name, text := range files {
		err = errors.Join(err, os.WriteFile(b.path(name), []byte(text), 0o600))
	}
	return err
}

// cost is what a command took.
type cost struct {
	wall, cpu time.Duration
	peak      float64
}

// job runs an mcmc command into a new folder "run", and decodes its result.
func (b *bench) job(result any, args ...string) (cost, error) {
	if err := os.RemoveAll(b.path("run")); err != nil {
		return cost{}, err
	}
	began := time.Now()
	state, err := ours.Binary(*bayesq).JSON(result, slices.Concat([]string{"mcmc"}, args, []string{"-o", b.path("run"), "--quiet"})...)
	if err != nil {
		return cost{}, err
	}
	return cost{time.Since(began), state.UserTime() + state.SystemTime(), peak.Bytes(state)}, nil
}

// A row is one of a summary by group.
type row struct {
	Group    string
	Mean, SD float64
	MCSE     float64 `json:"mcse_mean"`
}

func (b *bench) summaryOfMu() (rows []row, _ error) {
	_, err := ours.Binary(*bayesq).JSON(&rows, "mcmc", "summary", b.path("run"), "--variables", "mu")
	return rows, err
}
