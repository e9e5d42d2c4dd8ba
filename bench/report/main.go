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

	"github.com/bayesq/bayesq/bench/internal/target"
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
	var sheet target.Sheet
	for _, location := range os.Args[1:] {
		writing, running, err := measure(context.Background(), location)
		if err != nil {
			log.Fatal(err)
		}
		what := fmt.Sprintf("%s, %.1f%% of the run: seconds", location, 100*writing.Seconds()/running.Seconds())
		sheet.TimedAtMost(what, writing.Seconds(), max(targetTime.Seconds(), targetShare*running.Seconds()))
	}
	if sheet.Missed {
		os.Exit(1)
	}
}

// measure returns the fastest of three writings, since a busy machine only adds time.
func measure(ctx context.Context, location string) (writing, running time.Duration, err error) {
	folder, err := run.Open(ctx, location)
	if err != nil {
		return 0, 0, err
	}
	result, err := folder.Result(ctx, nil)
	if err != nil {
		return 0, 0, err
	}
	writing = time.Hour
	for range 3 {
		start := time.Now()
		if err := report.Write(ctx, folder, kinds.Describe); err != nil {
			return 0, 0, err
		}
		writing = min(writing, time.Since(start))
	}
	return writing, result.Finished.Sub(result.Started), nil
}
