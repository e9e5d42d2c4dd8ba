// Command queue measures how busy the queue keeps 64 slots in 8 worker processes, and
// the most tasks a second that it carries. Run it from the root of the repository:
//
//	go run ./bench/queue [-nodes 3]
package main

import (
	"context"
	"flag"
	"fmt"
	"strconv"
	"time"

	"github.com/bayesq/bayesq/internal/cluster/probe"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/testing/clitest"
)

const (
	processes, slotsEach = 8, 8
	slots                = processes * slotsEach
	taskLength           = 2 * time.Second
	targetBusy           = 0.90
)

func main() { clitest.Program(measure) }

func measure(t clitest.T) {
	nodes := flag.Int("nodes", 1, "NATS nodes: 1 or 3")
	rounds := flag.Int("rounds", 15, "sleeping tasks for each slot")
	empty := flag.Int("empty", 3000, "empty tasks, for the highest rate")
	manifests := flag.String("manifests", "deploy/k8s", "the folder of the Kubernetes manifests")
	flag.Parse()
	env := []string{"NATS_TOKEN=" + clitest.Token, "BAYESQ_NATS=" + clitest.StartNATS(t, *manifests, *nodes).URL()}
	for range processes {
		clitest.StartEnv(t, env, "worker", "--workers", strconv.Itoa(slotsEach)).Await("worker ready")
	}
	probe := func(tasks int, sleep time.Duration) (result probe.Result) {
		out := t.TempDir()
		ended := clitest.StartEnv(t, env, "probe", "--tasks", strconv.Itoa(tasks), "--sleep", sleep.String(), "--bytes", "0", "-o", out).Wait()
		folder, err := run.Open(context.Background(), out)
		if err == nil {
			_, err = folder.Result(context.Background(), &result)
		}
		if err != nil || ended.Code != 0 || result.Tasks != tasks {
			t.Fatalf("the probe failed (%v):\n%s", err, ended.Stderr)
		}
		return result
	}
	sleeping := probe(*rounds*slots, taskLength)
	busy := sleeping.TasksPerSecond * taskLength.Seconds() / slots
	fmt.Printf("%d NATS nodes that sync every write; %d slots in %d processes\n", *nodes, sleeping.Slots, sleeping.Workers)
	fmt.Printf("%d tasks of %v took %.1f s: the slots slept for %.1f%% of that\n", sleeping.Tasks, taskLength, sleeping.Seconds, 100*busy)
	fmt.Printf("%d empty tasks: %.0f a second\n", *empty, probe(*empty, 0).TasksPerSecond)
	if busy < targetBusy {
		t.Fatalf("the slots were under %.0f%% busy", 100*targetBusy)
	}
	fmt.Printf("PASS: the slots were at least %.0f%% busy\n", 100*targetBusy)
}
