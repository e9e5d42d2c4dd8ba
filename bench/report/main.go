// Report times the writing of report.html for finished runs, such as those that
// the other benchmarks leave, against the time that each run took.
//
//	go run ./bench/report runs/*
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/kinds"
	"github.com/bayesq/bayesq/internal/report"
)

// A report must be quick by either measure.
const (
	targetShare = 0.10
	targetTime  = 50 * time.Millisecond
)

func main() {
	if len(os.Args) < 2 {
		log.Fatal("usage: report RUN...")
	}
	status := 0
	for _, location := range os.Args[1:] {
		writing, running, err := measure(context.Background(), location)
		if err != nil {
			log.Fatal(err)
		}
		verdict, share := "pass", writing.Seconds()/running.Seconds()
		if share >= targetShare && writing >= targetTime {
			verdict, status = "FAIL", 1
		}
		fmt.Printf("%s %s: %v, or %.1f%% of the run (target: under %v or %.0f%%)\n", verdict, location, writing.Round(time.Millisecond), 100*share, targetTime, 100*targetShare)
	}
	os.Exit(status)
}

func measure(ctx context.Context, location string) (writing, running time.Duration, err error) {
	folder, err := run.Open(ctx, location)
	if err != nil {
		return 0, 0, err
	}
	result, err := folder.Result(ctx, nil)
	if err != nil {
		return 0, 0, err
	}
	start := time.Now()
	err = report.Write(ctx, folder, kinds.Describe)
	return time.Since(start), result.Finished.Sub(result.Started), err
}
