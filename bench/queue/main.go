// Command queue measures how busy the queue keeps 64 slots of short tasks and 1,000 of long ones, and
// the most tasks a second that it carries. Run it from the root of the repository:
//
//	go run ./bench/queue [-nodes 3] [-slots 4000]
package main

import (
	"context"
	"flag"
	"fmt"
	"strconv"
	"time"

	"github.com/bayesq/bayesq/bench/internal/target"
	"github.com/bayesq/bayesq/internal/cluster/probe"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/testing/clitest"
)

const targetBusy = 0.90

var (
	nodes     = flag.Int("nodes", 1, "NATS nodes: 1 or 3")
	manySlots = flag.Int("slots", 1000, "slots for the tasks of 30 seconds, 50 to a process")
	rounds    = flag.Int("rounds", 4, "tasks of 30 seconds for each slot")
	empty     = flag.Int("empty", 3000, "empty tasks, for the highest rate")
	manifests = flag.String("manifests", "deploy/k8s", "the folder of the Kubernetes manifests")
)

// A cluster is NATS, which syncs every write, and the workers that have joined it.
type cluster struct {
	t       clitest.T
	env     []string
	workers []*clitest.Process
	slots   int
	target.Sheet
}

func main() {
	clitest.Program(func(t clitest.T) {
		flag.Parse()
		c := &cluster{t: t, env: []string{"NATS_TOKEN=" + clitest.Token, "BAYESQ_NATS=" + clitest.StartNATS(t, *manifests, *nodes).URL()}}
		c.resize(8, 8)
		c.judgeBusy(15, 2*time.Second)
		fmt.Printf("     %d empty tasks: %.0f a second\n", *empty, c.probe(*empty, 0).TasksPerSecond)
		c.resize(*manySlots/50, 50)
		c.judgeBusy(*rounds, 30*time.Second)
		if c.Missed {
			t.Fatalf("a target was missed")
		}
	})
}

func (c *cluster) resize(processes, slotsEach int) {
	for _, w := range c.workers {
		w.Kill()
	}
	c.workers, c.slots = nil, processes*slotsEach
	for range processes {
		w := clitest.StartEnv(c.t, c.env, "worker", "--workers", strconv.Itoa(slotsEach))
		w.Await("worker ready")
		c.workers = append(c.workers, w)
	}
}

func (c *cluster) probe(tasks int, sleep time.Duration) (result probe.Result) {
	out := c.t.TempDir()
	job := clitest.StartEnv(c.t, c.env, "probe", "--tasks", strconv.Itoa(tasks), "--sleep", sleep.String(), "--bytes", "0", "-o", out)
	time.Sleep(sleep * time.Duration(tasks/c.slots)) // it cannot end sooner, and Wait's patience is short
	ended := job.Wait()
	folder, err := run.Open(context.Background(), out)
	if err == nil {
		_, err = folder.Result(context.Background(), &result)
	}
	if err != nil || ended.Code != 0 || result.Tasks != tasks {
		c.t.Fatalf("the probe failed (%v):\n%s", err, ended.Stderr)
	}
	return result
}

// judgeBusy counts from the start of the first task to the end of the last.
func (c *cluster) judgeBusy(rounds int, length time.Duration) {
	result := c.probe(rounds*c.slots, length)
	what := fmt.Sprintf("%d tasks of %v on %d slots took %.1f s; share busy", result.Tasks, length, c.slots, result.Seconds)
	c.TimedAtLeast(what, result.TasksPerSecond*length.Seconds()/float64(c.slots), targetBusy)
}
