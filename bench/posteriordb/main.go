// Posteriordb checks bayesq on a checkout of posteriordb and on bench/models.
// Run it from the root of the project:
//
//	go run ./bench/posteriordb -posteriordb ~/posteriordb -cmdstan ~/cmdstan density
//	go run ./bench/posteriordb -posteriordb ~/posteriordb -bayesq ./bayesq accuracy
//
// density compares the log density and gradient with CmdStan's at three points, on the default set or with -all.
// accuracy samples each posterior that has reference draws, and compares with those.
package main

import (
	"flag"
	"fmt"
	"log"
	"slices"

	"github.com/bayesq/bayesq/bench/internal/cmdstan"
	"github.com/bayesq/bayesq/bench/internal/ours"
	"github.com/bayesq/bayesq/bench/internal/posterior"
)

// A check returns its figures, and an error if they miss the target.
type check func(p posterior.Loaded) (figures string, err error)

func main() {
	log.SetFlags(0)
	peer, catalog := cmdstan.Flags(), posterior.Flags()
	binary := flag.String("bayesq", "bayesq", "the bayesq binary")
	seed := flag.String("seed", "1", "the seed of the accuracy check")
	flag.Parse()
	list, err := catalog.List()
	if err != nil {
		log.Fatal(err)
	}
	switch flag.Arg(0) {
	case "density":
		run(catalog.Shorten(list), func(p posterior.Loaded) (string, error) { return posterior.CompareDensity(peer, p) })
	case "accuracy":
		run(slices.DeleteFunc(list, func(p posterior.Posterior) bool { return !p.HasReference() }), accuracyCheck(ours.Binary(*binary), *seed))
	default:
		log.Fatal("name a check after the flags: density or accuracy")
	}
}

func run(list []posterior.Posterior, check check) {
	if len(list) == 0 {
		log.Fatal("no posterior has reference draws: check -posteriordb and -only")
	}
	passed := 0
	for _, p := range list {
		figures := ""
		loaded, err := p.Load()
		if err == nil {
			figures, err = check(loaded)
		}
		if err != nil {
			fmt.Printf("FAIL %-60s %s\n     %v\n", p.Name, figures, err)
			continue
		}
		fmt.Printf("pass %-60s %s\n", p.Name, figures)
		passed++
	}
	fmt.Printf("%d of %d pass\n", passed, len(list))
	if passed < len(list) {
		log.Fatal("FAIL")
	}
}
