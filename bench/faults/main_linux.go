// Command faults is the long run of the fault test. Run it from the root of the repository:
//
//	go run ./bench/faults
//	go run ./bench/faults -faults 30 -nodes 3 -s3
//	go run ./bench/faults -writes
package main

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/bayesq/bayesq/internal/testing/clitest"
	"github.com/bayesq/bayesq/internal/testing/faults"
)

const resumeTarget = 2 * time.Second

func main() {
	clitest.Program(func(t clitest.T) {
		var options faults.Options
		flag.Uint64Var(&options.Seed, "seed", 1, "the seed that orders the faults")
		flag.IntVar(&options.Faults, "faults", 100, "how many faults to inject")
		flag.IntVar(&options.Nodes, "nodes", 1, "NATS nodes: 1 or 3")
		flag.BoolVar(&options.S3, "s3", false, "keep the store and the run folders in SeaweedFS, whose weed must be on PATH")
		flag.StringVar(&options.Manifests, "manifests", "deploy/k8s", "the folder of the Kubernetes manifests")
		flag.Func("only", "inject only the fault of this `name`; may be repeated", func(name string) error {
			options.Only = append(options.Only, name)
			return nil
		})
		writes := flag.Bool("writes", false, "instead, stop each job at each of its writes to SeaweedFS in turn")
		flag.Parse()
		if *writes {
			stopped := faults.RefuseWrites(t, math.MaxInt)
			fmt.Printf("PASS: %d MCMC runs, %d n-gram models and %d studies were stopped, and resumed to the right results.\n",
				stopped["mcmc"], stopped["ngram"], stopped["bo"])
			return
		}
		if options.Kinds() == 0 {
			t.Fatalf("no fault is called %q", options.Only)
		}
		resumed := faults.TimeLocalResume(t)
		fmt.Printf("A killed local run recorded its next checkpoint %.2f s after it was started again.\n", resumed.Seconds())
		if resumed > resumeTarget {
			t.Fatalf("that is over %v", resumeTarget)
		}
		started := time.Now()
		report := faults.Run(t, options)
		for _, name := range slices.Sorted(maps.Keys(report.Faults)) {
			fmt.Printf("%4d  %s\n", report.Faults[name], name)
		}
		fmt.Printf("%d attempts were cut short and %d blobs made again; %d jobs were detached.\n", report.Interrupted, report.Repaired, report.Detached)
		if report.Interrupted+report.Repaired == 0 {
			t.Fatalf("no fault met a running task, so the run shows nothing")
		}
		fmt.Printf("PASS: %d faults in %v; %d MCMC runs and %d n-gram models equal the undisturbed ones, and %d studies have each trial once.\n",
			options.Faults, time.Since(started).Round(time.Second), report.Verified["mcmc"], report.Verified["ngram"], report.Verified["bo"])
	})
}
