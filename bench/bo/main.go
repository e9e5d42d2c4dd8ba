// Command bo compares bayesq's optimizer with Optuna's. Run it from the repository's root:
//
//	go run ./bench/bo regret held-out crashes
//	go run ./bench/bo -seeds 40 constrained conditional
//	go run ./bench/bo -seeds 50 coverage
//	go run ./bench/bo -seeds 200 -tables DIR one two curves
//	go run ./bench/bo branin slots
//	go run ./bench/bo -python PYTHON cpu scikit-learn
//
// PYTHON needs optuna, torch and scikit-learn. The exit code is 1 if a target is missed.
package main

import (
	"flag"
	"fmt"
	"maps"
	"slices"

	"github.com/bayesq/bayesq/bench/internal/target"
	"github.com/bayesq/bayesq/internal/testing/clitest"
	"github.com/bayesq/bayesq/pkg/bo"
)

type bench struct {
	t                clitest.T
	python, tables   string
	seeds, firstSeed int
	options          bo.Options
	peers            *peerResults
	target.Sheet
}

var checks = map[string]func(*bench) error{
	"regret":       (*bench).checkRegret,
	"crashes":      (*bench).checkCrashes,
	"held-out":     (*bench).checkHeldOut,
	"one":          checkTables("one", 0.75),
	"two":          checkTables("two", 0.8),
	"curves":       checkTables("curves", 0.7),
	"constrained":  checkAgainstBest(constrainedProblem(), "optuna-tpe", "optuna-gp"),
	"conditional":  checkAgainstBest(conditionalProblem(), "optuna-tpe", "optuna-gp"),
	"coverage":     (*bench).checkCoverage,
	"cpu":          (*bench).checkCPU,
	"branin":       (*bench).checkBranin,
	"slots":        (*bench).checkSlots,
	"scikit-learn": (*bench).checkScikitLearn,
}

func main() { clitest.Program(compare) }

func compare(t clitest.T) {
	b := bench{t: t}
	flag.StringVar(&b.python, "python", "", "a Python with Optuna")
	flag.StringVar(&b.tables, "tables", "", "a folder of real tuning results as look-up tables, with Optuna's regrets in optuna.tsv")
	flag.IntVar(&b.seeds, "seeds", peerSeeds, "how many studies of ours to run on each problem")
	flag.IntVar(&b.firstSeed, "first-seed", 0, "the seed of the first of them")
	flag.StringVar((*string)(&b.options.Acquisition), "acquisition", "ei", "our acquisition")
	flag.BoolVar(&b.options.SampleHyperparameters, "mcmc", false, "sample our hyperparameters")
	peers := flag.String("peers", "bench/bo/testdata/peers.tsv", "Optuna's results; those missing are run and appended")
	flag.Parse()
	if err := b.run(*peers, flag.Args()); err != nil {
		t.Fatalf("%v", err)
	}
	if b.Missed {
		t.Fatalf("a target was missed")
	}
}

func (b *bench) run(peers string, names []string) (err error) {
	if len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return checks[name] == nil }) {
		return fmt.Errorf("name one or more of %v", slices.Sorted(maps.Keys(checks)))
	}
	if b.peers, err = loadPeerResults(peers, b.python); err != nil {
		return err
	}
	defer b.peers.close()
	for _, name := range names {
		if err := checks[name](b); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// optionsFor returns the options of the i-th of our studies of a problem.
func (b *bench) optionsFor(i int) bo.Options {
	options := b.options
	options.Seed = uint64(b.firstSeed + i)
	return options
}
