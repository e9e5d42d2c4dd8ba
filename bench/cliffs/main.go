// Cliffs times bayesq against CmdStan on programs that are hard to vectorise. Run it from the root of the project:
//
//	go run ./bench/cliffs -cmdstan ~/cmdstan -bayesq ./bayesq [-baseline OLD] [-epinow2 DIR] [-posteriordb DIR] [CHECK...]
//
// The checks, all by default and always in this order, are:
//
//	start     CPU time and memory up to the first draw; data_loop's also against the bayesq at -baseline
//	draws     the CPU time of one chain of random_category
//	gradient  the time of a gradient, and its agreement with CmdStan's
//	threads   one chain on 200,000 rows, with one thread and with two
//
// -epinow2 adds estimate_infections from a checkout of epiforecasts/EpiNow2, and -posteriordb adds
// covid19model as posteriordb has it, with 50 regions and 400 days. All data are simulated.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/bayesq/bayesq/bench/internal/cmdstan"
	"github.com/bayesq/bayesq/bench/internal/ours"
	"github.com/bayesq/bayesq/bench/internal/target"
	"github.com/bayesq/bayesq/internal/mcmc/stanfile"
)

const (
	longData = "long_data"
	covid    = "covid19imperial_v2"
	epiNow2  = "estimate_infections"
)

var programs = filepath.Join("bench", "cliffs", "programs")

type benchmark struct {
	peer             *cmdstan.Installation
	binary, baseline string
	cache            string
	sources          map[string]string // the path of each program
	names            []string          // those to compare with CmdStan
	target.Sheet
}

func main() {
	log.SetFlags(0)
	b := &benchmark{peer: cmdstan.Flags(), sources: map[string]string{}}
	flag.StringVar(&b.binary, "bayesq", "bayesq", "the bayesq binary")
	flag.StringVar(&b.baseline, "baseline", "", "the bayesq of release 082928c")
	flag.StringVar(&b.cache, "cache", filepath.Join(os.TempDir(), "bayesq-bench"), "where CmdStan's executables are kept")
	epi, posteriordb := flag.String("epinow2", "", "a checkout of epiforecasts/EpiNow2"), flag.String("posteriordb", "", "a checkout of stan-dev/posteriordb")
	only := flag.String("only", "", "a regular expression for the names of the programs to run")
	flag.Parse()
	wanted, err := regexp.Compile(*only)
	if err != nil {
		log.Fatal(err)
	}
	for name := range simulations {
		b.sources[name] = filepath.Join(programs, name+".stan")
	}
	delete(b.sources, covid)
	if *posteriordb != "" {
		b.sources[covid] = filepath.Join(*posteriordb, "posterior_database", "models", "stan", covid+".stan")
	}
	if *epi != "" {
		b.sources[epiNow2] = filepath.Join(*epi, "inst", "stan", epiNow2+".stan")
	}
	b.names = slices.DeleteFunc(slices.Sorted(maps.Keys(b.sources)), func(name string) bool { return name == longData || !wanted.MatchString(name) })

	// A child's peak memory counts its parent's, so what makes this process large comes last.
	order := []string{"start", "draws", "gradient", "threads"}
	checks := map[string]func() error{"start": b.start, "draws": b.draws, "gradient": b.gradient, "threads": b.threads}
	if slices.ContainsFunc(flag.Args(), func(name string) bool { return checks[name] == nil }) {
		log.Fatalf("the checks are %v", order)
	}
	for _, name := range order {
		if flag.NArg() > 0 && !slices.Contains(flag.Args(), name) {
			continue
		}
		if err := checks[name](); err != nil {
			log.Fatal(err)
		}
	}
	if b.Missed {
		log.Fatal("FAIL")
	}
}

// write puts a program, with all that it includes, at stem.stan, and its data at stem.json.
func (b *benchmark) write(name string) (stem string, err error) {
	model, _, err := stanfile.Compile(context.Background(), b.sources[name], nil)
	if err != nil {
		return "", err
	}
	text, err := model.Whole()
	if err != nil {
		return "", err
	}
	var data []byte
	if simulate := simulations[name]; simulate != nil {
		data, err = json.Marshal(simulate(simulator{rand.New(rand.NewPCG(1, 1))}))
	} else {
		data, err = os.ReadFile(filepath.Join(programs, name+".json"))
	}
	stem = filepath.Join(b.cache, "cliffs", name)
	return stem, errors.Join(err, os.MkdirAll(filepath.Dir(stem), 0o777), os.WriteFile(stem+".stan", []byte(text), 0o666), os.WriteFile(stem+".json", data, 0o666))
}

// sample runs one chain in a new folder, which it returns.
func sample(binary, stem string, flags ...string) (run ours.Run, out string, err error) {
	out = stem + "-run"
	if err := os.RemoveAll(out); err != nil {
		return run, out, err
	}
	run, err = ours.Binary(binary).Sample(stem+".stan", stem+".json", out, append([]string{"--chains", "1", "--seed", "1"}, flags...)...)
	return run, out, err
}

func (b *benchmark) samplePeer(stem string, args ...string) (*cmdstan.Table, error) {
	source, err := os.ReadFile(stem + ".stan")
	if err != nil {
		return nil, err
	}
	name := filepath.Base(stem)
	model, err := b.peer.Build(filepath.Join(b.cache, name), name, source)
	if err != nil {
		return nil, err
	}
	table, err := model.Run(filepath.Dir(stem), stem+".json", -1, append(append([]string{"sample"}, args...), "random", "seed=1")...)
	if err != nil {
		return nil, fmt.Errorf("CmdStan on %s: %w", name, err)
	}
	return table, nil
}
