package mcmc_test

import (
	"context"
	"fmt"
	"log"

	"github.com/bayesq/bayesq/pkg/mcmc"
)

// shifted is a normal density with mean 3 and standard deviation 2.
type shifted struct{}

func (shifted) Dim() int { return 1 }

func (shifted) LogProb(grad, q []float64) (float64, error) {
	z := (q[0] - 3) / 2
	if grad != nil {
		grad[0] = -z / 2
	}
	return -z * z / 2, nil
}

func ExampleSample() {
	draws, err := mcmc.Sample(shifted{}, mcmc.Options{Seed: 1}, 20000)
	if err != nil {
		log.Fatal(err)
	}
	sum := 0.0
	for _, q := range draws {
		sum += q[0]
	}
	fmt.Printf("mean %.1f\n", sum/float64(len(draws)))
	// Output: mean 3.0
}

func ExampleEstimateEvidence() {
	evidence, err := mcmc.EstimateEvidence(context.Background(), shifted{}, nil, mcmc.Options{Seed: 1})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("log integral %.1f\n", evidence.Log) // of 2 √(2π)
	// Output: log integral 1.6
}
