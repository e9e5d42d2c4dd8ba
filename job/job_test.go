package job_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/bayesq/bayesq/coordinator"
	"github.com/bayesq/bayesq/job"
)

func ExampleLoad() {
	j, err := job.Load("../configs/coin.yaml", job.Setting{Key: "draws", Value: "2000"})
	if err != nil {
		log.Fatal(err)
	}
	out, err := os.MkdirTemp("", "coin")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(out) }()
	result, err := coordinator.Run(context.Background(), j, coordinator.Options{Out: out})
	fmt.Println("converged:", err == nil && result.Shortfall == "")
	// Output: converged: true
}

func ExampleNew() {
	_, err := job.New("ngram", job.Setting{Key: "corpus", Value: "[news.txt, web.txt]"}, job.Setting{Key: "order", Value: "11"})
	fmt.Println(err)
	// Output: order: order must be at least 1 and at most 10, got 11
}
