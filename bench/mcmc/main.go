// Mcmc times bayesq against CmdStan. Run it from the root of the project:
//
//	go run ./bench/mcmc -posteriordb ~/posteriordb -cmdstan ~/cmdstan -bayesq ./bayesq CHECK...
//
// The checks are:
//
//	efficiency  ESS per CPU second and per gradient, and time per gradient
//	gradient    time per gradient alone
//	start       eight schools from source to draws, compiling included
//	large       a hierarchical regression of 100,000 and 1,000,000 rows
//	cores       four chains on two workers and on one
//	cost        CPU time at default settings, against the earlier bayesq at -baseline
//
// They run on a default set of 16 models. The long form is -all -seeds 3, whose table is kept in models.tsv.
package main

import (
	"flag"
	"fmt"
	"log"
	"slices"

	"github.com/bayesq/bayesq/bench/internal/cmdstan"
	"github.com/bayesq/bayesq/bench/internal/ours"
	"github.com/bayesq/bayesq/bench/internal/posterior"
	"github.com/bayesq/bayesq/bench/internal/target"
)

const radon = "radon_mn-radon_hierarchical_intercept_noncentered"

// withoutReference are the posteriors that join those with reference draws and our own.
var withoutReference = []string{
	"wells_data-wells_dae_model", "nes_logit_data-nes_logit_model", // logistic
	"GLM_Poisson_Data-GLM_Poisson_model", "GLM_Binomial_data-GLM_Binomial_model", "GLMM_Poisson_data-GLMM_Poisson_model", // counts
	"irt_2pl-irt_2pl", "lsat_data-lsat_model", // item response
	"rats_data-rats_model", "seeds_data-seeds_stanified_model", radon, // hierarchical
}

type benchmark struct {
	peer       *cmdstan.Installation
	binary     ours.Binary
	posteriors []posterior.Posterior
	cache      string
	seeds      int
	baseline   ours.Binary
	table      string
	target.Sheet
}

func main() {
	log.SetFlags(0)
	b, catalog := &benchmark{peer: cmdstan.Flags()}, posterior.Flags()
	binary := flag.String("bayesq", "bayesq", "the bayesq binary")
	flag.IntVar(&b.seeds, "seeds", 1, "seeds for each model")
	flag.StringVar((*string)(&b.baseline), "baseline", "", "an earlier bayesq binary, for the check cost")
	flag.StringVar(&b.table, "table", "", "a file for the figures of each model, besides standard output")
	flag.Parse()
	list, err := catalog.List()
	if err != nil {
		log.Fatal(err)
	}
	b.binary, b.cache = ours.Binary(*binary), catalog.Cache()
	b.posteriors = slices.DeleteFunc(catalog.Shorten(list), func(p posterior.Posterior) bool {
		return !p.Own && !p.HasReference() && !slices.Contains(withoutReference, p.Name)
	})
	checks := map[string]func() error{
		"efficiency": func() error { return b.compare(true) }, "gradient": func() error { return b.compare(false) },
		"start": b.start, "large": b.large, "cores": b.cores, "cost": b.cost,
	}
	if flag.NArg() == 0 || slices.ContainsFunc(flag.Args(), func(name string) bool { return checks[name] == nil }) {
		log.Fatal("name checks after the flags: efficiency, gradient, start, large, cores or cost")
	}
	if slices.Index(flag.Args(), "large") > 0 {
		log.Fatal("name large first: it measures memory, which the other checks would add to")
	}
	for _, name := range flag.Args() {
		if err := checks[name](); err != nil {
			log.Fatal(err)
		}
	}
	if b.Missed {
		log.Fatal("FAIL")
	}
}

func (b *benchmark) load(name string) (posterior.Loaded, error) {
	i := slices.IndexFunc(b.posteriors, func(p posterior.Posterior) bool { return p.Name == name })
	if i < 0 {
		return posterior.Loaded{}, fmt.Errorf("this check needs %s: see -posteriordb and -only", name)
	}
	return b.posteriors[i].Load()
}
