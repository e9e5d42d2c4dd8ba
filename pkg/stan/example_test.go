package stan_test

import (
	"cmp"
	"fmt"
	"log"
	"math/rand/v2"

	"github.com/bayesq/bayesq/pkg/mcmc"
	"github.com/bayesq/bayesq/pkg/stan"
)

func Example() {
	const coin = `
		data { int tosses, heads; }
		parameters { real<lower=0, upper=1> theta; }
		model { heads ~ binomial(tosses, theta); }`
	program, err := stan.Compile("coin.stan", []byte(coin), stan.CompileOptions{})
	if err != nil {
		log.Fatal(err)
	}
	model, err := program.Load([]byte(`{"tosses": 100, "heads": 67}`), stan.LoadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	density := model.NewInstance()
	points, err := mcmc.Sample(density, mcmc.Options{Seed: 1}, 20000)
	if err := cmp.Or(density.Fatal(), err); err != nil {
		log.Fatal(err)
	}
	// The points are unconstrained; Draw turns each into the model's variables.
	row, random, mean := make([]float64, len(model.Columns())), rand.New(rand.NewPCG(1, 1)), 0.0
	for _, q := range points {
		if err := density.Draw(row, q, nil, random); err != nil {
			log.Fatal(err)
		}
		mean += row[0] / float64(len(points))
	}
	fmt.Printf("%s: %.1f heads in 3\n", model.Columns()[0].Name, 3*mean)
	// Output: theta: 2.0 heads in 3
}
