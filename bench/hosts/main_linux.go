// Command hosts runs detached jobs across four hosts, in network namespaces of its own, with S3, delay, a partition,
// a lost host and a killed server, and captures the traffic to NATS. It needs root, and weed, ip, nsenter and tcpdump on PATH.
//
//	go run ./bench/hosts
package main

import (
	"fmt"
	"time"

	"github.com/bayesq/bayesq/internal/testing/clitest"
	"github.com/bayesq/bayesq/internal/testing/faults"
)

func main() {
	clitest.Program(func(t clitest.T) {
		faults.Isolate(t)
		started := time.Now()
		report, captured := faults.AcrossHosts(t)
		if report.Interrupted == 0 {
			t.Fatalf("no fault met a running task, so the run shows nothing")
		}
		fmt.Printf("PASS: in %v, with %d attempts cut short, the MCMC run and the n-gram model equal local ones, and the study has each trial once.\n",
			time.Since(started).Round(time.Second), report.Interrupted)
		fmt.Printf("PASS: %.1f MB of traffic to NATS show neither the token nor a subject.\n", float64(captured)/1e6)
	})
}
