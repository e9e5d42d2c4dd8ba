package bo_test

import (
	"fmt"
	"log"
	"math"

	"github.com/bayesq/bayesq/pkg/bo"
)

func Example() {
	space := bo.Space{
		{Name: "rate", Type: bo.Float, Low: 1e-5, High: 1, Log: true},
		{Name: "depth", Type: bo.Int, Low: 1, High: 10},
		{Name: "activation", Type: bo.Choice, Values: []string{"relu", "gelu"}},
	}
	train := func(rate, depth float64, activation string) (loss float64) {
		if activation == "relu" {
			loss = 0.5
		}
		decades, layers := math.Log10(rate)+2, depth-6
		return loss + decades*decades + layers*layers/4
	}

	study, err := bo.NewStudy(space, bo.Options{Seed: 1})
	if err != nil {
		log.Fatal(err)
	}
	for range 35 {
		trial, err := study.Ask()
		if err != nil {
			log.Fatal(err)
		}
		loss := train(trial.Point[0], trial.Point[1], space[2].Format(trial.Point[2]))
		if err := study.Tell(trial.Number, loss); err != nil {
			log.Fatal(err)
		}
	}
	best, _ := study.Best()
	fmt.Printf("rate %.2f, depth %.0f, %s\n", best.Point[0], best.Point[1], space[2].Format(best.Point[2]))
	// Output: rate 0.01, depth 6, gelu
}
