package coordinator_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/bayesq/bayesq/coordinator"
	"github.com/bayesq/bayesq/job"
)

func ExampleRun() {
	out, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	search, err := job.New("bo", job.Setting{Key: "function", Value: "branin"}, job.Setting{Key: "trials", Value: "8"}, job.Setting{Key: "seed", Value: "1"})
	if err != nil {
		log.Fatal(err)
	}
	result, err := coordinator.Run(context.Background(), search, coordinator.Options{Out: out, Progress: os.Stderr})
	if err != nil {
		log.Fatal(err)
	}

	var summary struct {
		Status string
		Trials int
	}
	data, err := os.ReadFile(filepath.Join(result.Folder, "result.json"))
	if err == nil {
		err = json.Unmarshal(data, &summary)
	}
	fmt.Println(summary.Status, summary.Trials, err)
	_ = os.RemoveAll(out)
	// Output: complete 8 <nil>
}
