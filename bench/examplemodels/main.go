// Examplemodels checks bayesq on the Stan programs of other projects. Each flag that names a project
// takes a checkout of it. Run it from the root of this project:
//
//	go run ./bench/examplemodels -bayesq ./bayesq -cmdstan ~/cmdstan -models ~/example-models -brms ~/brms
//
// It compares the verdicts of "bayesq mcmc check" and stanc on every program. Then it compares the log
// density and gradient with CmdStan's on the programs that have simulated data in testdata.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"

	"github.com/bayesq/bayesq/bench/internal/cmdstan"
)

// A project is a set of programs, and what is asked of bayesq on them.
type project struct {
	name, about string
	folder      string // of the programs, in the checkout
	nested      bool   // folders within it hold programs too, and not just parts of them
	chunks      bool   // each file is the inside of a functions block
	oldSyntax   bool   // today's stanc needs it brought up to date
	// percent is the share of the programs that stanc accepts which bayesq must. It must refuse the rest by name.
	percent float64
}

var projects = []project{
	{name: "models", about: "stan-dev/example-models, or any folder of programs", nested: true, percent: 97},
	{name: "rstanarm", about: "stan-dev/rstanarm", folder: "inst/stan", percent: 100},
	{name: "epinow2", about: "epiforecasts/EpiNow2", folder: "inst/stan", percent: 100},
	{name: "prophet", about: "facebook/prophet", folder: "python/stan", percent: 100},
	{name: "brms", about: "paul-buerkner/brms", folder: "inst/chunks", chunks: true, percent: 100},
	{name: "hbayesdm", about: "CCS-Lab/hBayesDM", folder: "commons/stan_files", oldSyntax: true, percent: 100 * 64. / 66},
}

// tools are the programs to compare, and where to keep what they make.
type tools struct {
	peer          *cmdstan.Installation
	bayesq, cache string
}

func main() {
	log.SetFlags(0)
	t := tools{peer: cmdstan.Flags()}
	flag.StringVar(&t.bayesq, "bayesq", "bayesq", "path of bayesq")
	flag.StringVar(&t.cache, "cache", filepath.Join(os.TempDir(), "bayesq-bench"), "where CmdStan's executables and results are kept")
	only := flag.String("only", "", "verdicts or densities, to leave out the other")
	checkouts := make([]string, len(projects))
	for i, p := range projects {
		flag.StringVar(&checkouts[i], p.name, "", "a checkout of "+p.about)
	}
	flag.Parse()
	if _, err := t.peer.Version(); err != nil {
		log.Fatal(err)
	}
	var failures error
	checked := false
	for i, p := range projects {
		if checkouts[i] == "" {
			continue
		}
		p.folder, checked = filepath.Join(checkouts[i], p.folder), true
		if *only != "densities" {
			failures = errors.Join(failures, t.compareVerdicts(p))
		}
		if *only != "verdicts" {
			failures = errors.Join(failures, t.compareDensities(p))
		}
	}
	if !checked {
		log.Fatal("name a checkout: see -help")
	}
	if failures != nil {
		log.Fatalf("FAIL\n%v", failures)
	}
	fmt.Println("PASS")
}

// programs returns the paths of the project's programs.
func (p project) programs() (paths []string, err error) {
	err = filepath.WalkDir(p.folder, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && !p.nested && path != p.folder:
			return filepath.SkipDir
		case filepath.Ext(path) == ".stan":
			paths = append(paths, path)
		}
		return nil
	})
	return paths, err
}
