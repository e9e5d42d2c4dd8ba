package faults

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/testing/clitest"
)

type fault struct {
	name   string
	inject func(*world)
}

// KillLeader is the fault that needs three nodes.
const KillLeader = "kill the NATS leader"

// Kinds returns how many kinds of fault apply.
func (o Options) Kinds() int { return len(o.faults()) }

func (o Options) faults() []fault {
	faults := []fault{
		{"kill a worker", (*world).killWorker},
		{"terminate a worker", (*world).terminateWorker},
		{"freeze a worker", (*world).freezeWorker},
		{"kill the coordinators", func(w *world) { w.stopCoordinators(syscall.SIGKILL) }},
		{"interrupt the coordinators", func(w *world) { w.stopCoordinators(syscall.SIGINT) }},
		{"kill NATS", func(w *world) { w.restartNATS(false) }},
		{"lose all NATS state", func(w *world) { w.restartNATS(true) }},
		{"cut the workers off", func(w *world) { cut(w.workerLinks) }},
		{"cut the coordinators off", func(w *world) { cut(w.coordinatorLinks) }},
		{"corrupt blobs", func(w *world) { w.damageBlobs(func(data []byte) []byte { data[len(data)/2] ^= 1; return data }) }},
		{"truncate blobs", func(w *world) { w.damageBlobs(func(data []byte) []byte { return data[:len(data)/2] }) }},
	}
	if !o.S3 {
		faults = append(faults, fault{"fill the workers' disk", (*world).fillWorkerDisk}, fault{"fill a coordinator's disk", (*world).fillCoordinatorDisk})
	}
	if o.Nodes > 1 {
		faults = append(faults, fault{KillLeader, (*world).killLeader})
	}
	return slices.DeleteFunc(faults, func(f fault) bool { return o.Only != nil && !slices.Contains(o.Only, f.name) })
}

func (w *world) shuffledFaults() []fault {
	deck := w.faults()
	w.random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
	return deck
}

func (w *world) killWorker() {
	i := w.random.IntN(len(w.workers))
	w.workers[i].Kill()
	w.workers[i] = w.startWorker()
}

func (w *world) terminateWorker() {
	i := w.random.IntN(len(w.workers))
	w.workers[i].Await("worker ready")
	w.workers[i].Signal(syscall.SIGTERM)
	if result := w.workers[i].Wait(); result.Code != 0 {
		w.fail(fmt.Sprint("the worker exited with ", result.Code))
	}
	w.workers[i] = w.startWorker()
}

// freezeWorker wakes a worker once its tasks have moved.
func (w *world) freezeWorker() {
	worker := w.workers[w.random.IntN(len(w.workers))]
	worker.Signal(syscall.SIGSTOP)
	time.Sleep(lease * 3 / 2)
	worker.Signal(syscall.SIGCONT)
}

func (w *world) stopCoordinators(signal syscall.Signal) {
	for _, j := range w.jobs {
		j.Signal(signal)
	}
	for _, j := range w.jobs {
		// A process that has only just started dies of the signal itself.
		if result := j.Wait(); !slices.Contains([]int{0, 130, -1}, result.Code) && !stoppedByFullDisk(result) && !j.metAnOutage(result) {
			w.fail(fmt.Sprintf("%s exited with %d", j.out, result.Code))
		}
		w.resume(j)
	}
	w.service.Signal(signal)
	w.service.Wait()
	w.startService()
}

func (w *world) restartNATS(wipe bool) {
	for _, node := range w.nats.Nodes {
		node.Kill()
	}
	for _, node := range w.nats.Nodes {
		if wipe {
			check(w.t, os.RemoveAll(node.Dir))
		}
		node.Start()
	}
	w.nats.AwaitHealth()
}

// killLeader keeps the leader of the task stream down until the jobs have gone on without it.
func (w *world) killLeader() {
	var leader *clitest.Node
	w.await("a leader", func() bool {
		for _, node := range w.nats.Nodes {
			if slices.ContainsFunc(node.Streams(), func(s clitest.Stream) bool { return s.Name == taskStream && s.Cluster.Leader == node.Name }) {
				leader = node
			}
		}
		return leader != nil
	})
	leader.Kill()
	time.Sleep(lease)
	w.awaitProgress()
	leader.Start()
	w.nats.AwaitHealth()
}

func cut(links []*proxy) {
	for _, link := range links[1:] {
		go link.cut(lease * 3 / 2)
	}
	links[0].cut(lease * 3 / 2)
}

// damageBlobs spoils every blob that is in the shared store, while the workers hold still.
func (w *world) damageBlobs(damage func([]byte) []byte) {
	// A coordinator that finished meanwhile would leave the rewritten blob behind.
	still := append(slices.Clone(w.workers), w.service)
	for _, j := range w.jobs {
		still = append(still, j.Process)
	}
	for _, process := range still {
		process.Signal(syscall.SIGSTOP)
		defer process.Signal(syscall.SIGCONT)
	}
	ctx := context.Background()
	shared, err := store.At(w.storeLocation())
	check(w.t, err)
	blobs, err := shared.List(ctx, "")
	check(w.t, err)
	for _, blob := range blobs {
		if data, err := store.ReadAll(ctx, shared, blob.Name); err == nil && len(data) > 0 {
			check(w.t, store.Write(ctx, shared, blob.Name, store.Volatile, store.Bytes(damage(data))))
		}
	}
}

// fillWorkerDisk fills the disk until a job has stopped and said why.
func (w *world) fillWorkerDisk() {
	var frees []func()
	for _, worker := range w.workers {
		frees = append(frees, worker.FillDisk())
	}
	w.awaitFullDisk(func() {}, frees)
}

func (w *world) fillCoordinatorDisk() {
	j := w.jobs[w.random.IntN(len(w.jobs))]
	w.awaitFullDisk(func() { j.FillDisk() }, nil)
}

func (w *world) awaitFullDisk(refill func(), frees []func()) {
	stopped := func(j *runningJob) bool { return j.Exited() && stoppedByFullDisk(j.Wait()) }
	clitest.Eventually(w.t, "a job to meet the full disk", func() bool {
		for _, j := range w.jobs {
			if j.Exited() && !stopped(j) {
				w.conclude(j)
			}
		}
		refill()
		return slices.ContainsFunc(w.jobs, stopped)
	})
	for _, free := range frees {
		free()
	}
	w.diskWasFull = true
}

// stoppedByFullDisk reports whether a job ended as it should on a full disk: with exit code 1, a path, and what to do.
func stoppedByFullDisk(result clitest.Result) bool {
	return result.Code == 1 && strings.Contains(result.Stderr, "Free some space") && strings.Contains(result.Stderr, " "+os.TempDir())
}
