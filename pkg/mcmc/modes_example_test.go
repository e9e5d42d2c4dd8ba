package mcmc_test

import (
	"context"
	"fmt"
	"log"

	"github.com/bayesq/bayesq/pkg/mcmc"
)

// twoRoots has x ~ normal(0, 8), and a reading of 7 ~ normal(x² - 6x, 0.5): x is near -1 or near 7.
type twoRoots struct{}

func (twoRoots) Dim() int { return 1 }

func (twoRoots) LogProb(grad, q []float64) (float64, error) {
	x := q[0]
	miss := 7 - (x*x - 6*x)
	if grad != nil {
		grad[0] = 4*miss*(2*x-6) - x/64
	}
	return -2*miss*miss - x*x/128, nil
}

func ExampleSampleModes() {
	draws, err := mcmc.SampleModes(context.Background(), twoRoots{}, mcmc.Options{Seed: 1}, 2000)
	if err != nil {
		log.Fatal(err)
	}
	far := 0.0
	for _, q := range draws {
		if q[0] > 3 {
			far++
		}
	}
	fmt.Printf("P(x > 3) is about %.1f\n", far/float64(len(draws)))
	// Output: P(x > 3) is about 0.4
}

func ExampleFindModes() {
	land, err := mcmc.FindModes(context.Background(), twoRoots{}, mcmc.Options{Seed: 1}, false)
	if err != nil {
		log.Fatal(err)
	}
	for _, mode := range land.Modes {
		fmt.Printf("a mode at %.0f\n", mode.Position[0])
	}

	// Tours of one landscape are independent, so each may have a goroutine, with a density of its own.
	tour, err := mcmc.NewTour(twoRoots{}, land, mcmc.Options{Seed: 1, Chain: 1})
	if err != nil {
		log.Fatal(err)
	}
	visits := map[int]float64{}
	for tour.Draws() < 2000 {
		if _, err := tour.Step(); err != nil {
			log.Fatal(err)
		}
		if tour.Draws() > 0 {
			visits[tour.Mode()]++
		}
	}
	fmt.Printf("masses %.1f and %.1f\n", visits[0]/2000, visits[1]/2000)
	// Output:
	// a mode at -1
	// a mode at 7
	// masses 0.6 and 0.4
}
