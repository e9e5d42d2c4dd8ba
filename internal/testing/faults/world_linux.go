package faults

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/testing/clitest"
)

const (
	lease      = time.Second
	taskStream = "BAYESQ_TASKS"
)

// Options describe a run.
type Options struct {
	Seed uint64
	// Manifests is the path of deploy/k8s, from which NATS is started, with 1 or 3 Nodes.
	Manifests string
	Nodes     int
	// S3 puts the store and the run folders in SeaweedFS. Otherwise they are folders, or NATS is the store.
	S3 bool
	// Faults is how many to inject, of the kinds in Only or of all that apply. Each comes once before any comes twice.
	Faults int
	Only   []string
}

// A Report counts what happened.
type Report struct {
	Faults map[string]int
	// Verified counts the finished jobs, by kind.
	Verified map[string]int
	// Detached counts those of them that the coordinator service drove.
	Detached int
	// Interrupted counts the attempts that did not give an outcome, and Repaired the blobs made again.
	Interrupted, Repaired int
}

type world struct {
	Options
	Report
	t      clitest.T
	random *rand.Rand
	// dir holds the jobs' inputs, and root the store and the run folders.
	dir, root string

	nats                          *clitest.NATS
	workerLinks, coordinatorLinks []*proxy
	workers                       []*clitest.Process
	service                       *clitest.Process
	jobs                          []*runningJob
	// lastRound is set when jobs that finish are no longer replaced.
	lastRound bool
	fault     string
	// diskWasFull is set once a job may rightly have stopped for a full disk.
	diskWasFull bool
}

// A runningJob is one workload, run again and again.
type runningJob struct {
	workload
	*clitest.Process
	out string
	// args is the command under way, and next those that follow it.
	args []string
	next [][]string
	// id is set once the job has been detached.
	id   string
	done bool
}

func check(t clitest.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Run injects faults while all three jobs run. After each, every job must make progress again.
func Run(t clitest.T, options Options) Report {
	w := &world{Options: options, t: t, random: rand.New(rand.NewPCG(options.Seed, 0)), dir: t.TempDir()}
	w.Report = Report{Faults: map[string]int{}, Verified: map[string]int{}}
	w.root = w.dir
	if w.S3 {
		w.root = clitest.StartS3(t)
	}
	w.nats = clitest.StartNATS(t, w.Manifests, w.Nodes)
	for _, node := range w.nats.Nodes {
		w.workerLinks = append(w.workerLinks, startProxy(t, node.Address))
		w.coordinatorLinks = append(w.coordinatorLinks, startProxy(t, node.Address))
	}
	workloads := writeWorkloads(t, w.dir)
	w.workers = []*clitest.Process{w.startWorker(), w.startWorker()}
	w.startService()
	w.service.Await("coordinator ready")
	for _, load := range workloads {
		w.jobs = append(w.jobs, &runningJob{workload: load})
		w.startAfresh(w.jobs[len(w.jobs)-1])
	}
	var deck []fault
	for i := range options.Faults {
		w.awaitProgress()
		if len(deck) == 0 && i > 0 {
			w.awaitResults()
		}
		if len(deck) == 0 {
			deck = w.shuffledFaults()
		}
		time.Sleep(time.Duration(w.random.Int64N(int64(100 * time.Millisecond))))
		w.fault = fmt.Sprintf("fault %d of seed %d, %s", i+1, w.Seed, deck[0].name)
		t.Logf("%s", w.fault)
		deck[0].inject(w)
		w.Report.Faults[deck[0].name]++
		deck = deck[1:]
	}
	w.lastRound = true
	w.await("the jobs to finish", func() bool { return !slices.ContainsFunc(w.jobs, func(j *runningJob) bool { return !j.done }) })
	w.checkNothingLeft()
	return w.Report
}

func (w *world) start(links []*proxy, args ...string) *clitest.Process {
	var urls []string
	for _, link := range links {
		urls = append(urls, "nats://"+link.address)
	}
	if args[0] != "jobs" {
		args = append(slices.Clone(args), "--lease", lease.String())
	}
	return clitest.StartEnv(w.t, []string{"NATS_TOKEN=" + clitest.Token, "BAYESQ_NATS=" + strings.Join(urls, ",")}, args...)
}

func (w *world) storeLocation() string { return w.root + "/store" }

func (w *world) startWorker() *clitest.Process {
	return w.start(w.workerLinks, "worker", "--workers", "2", "--store", w.storeLocation(), "--allow-command", "sh objective.sh", "--workdir", w.dir)
}

func (w *world) serviceDir() string { return w.root + "/service" }

func (w *world) startService() {
	w.service = w.start(w.coordinatorLinks, "coordinator", "--dir", w.serviceDir(), "--store", w.storeLocation())
}

// startAfresh detaches every other job, which the same command then only watches and fetches.
func (w *world) startAfresh(j *runningJob) {
	round := w.Verified[j.kind]
	j.out = fmt.Sprintf("%s/%s-%d", w.root, j.kind, round)
	j.args = []string{"run", j.file, "-o", j.out}
	if w.S3 || (round+slices.Index(w.jobs, j))%3 != 0 {
		j.args = append(j.args, "--store", w.storeLocation())
	}
	j.id = ""
	if (round+slices.Index(w.jobs, j))%2 == 1 {
		j.args, j.next = append(slices.Clone(j.args), "--detach"), [][]string{j.args}
	}
	w.resume(j)
}

func (w *world) resume(j *runningJob) {
	if j.Process != nil {
		w.Repaired += strings.Count(j.Stderr(), "made again")
	}
	j.Process = w.start(w.coordinatorLinks, j.args...)
}

// await tends the jobs until done returns true: it verifies those that finish, and starts others in their place.
func (w *world) await(what string, done func() bool) {
	for deadline := time.Now().Add(clitest.Patience); ; time.Sleep(50 * time.Millisecond) {
		for _, j := range w.jobs {
			if j.Exited() && !j.done {
				w.conclude(j)
			}
		}
		if slices.ContainsFunc(w.workers, (*clitest.Process).Exited) || w.service.Exited() {
			w.fail("a worker or the service exited")
		}
		if done() {
			return
		}
		if time.Now().After(deadline) {
			w.fail("gave up waiting for " + what)
		}
	}
}

func (w *world) conclude(j *runningJob) {
	switch result := j.Wait(); {
	case w.diskWasFull && stoppedByFullDisk(result) || j.metAnOutage(result):
		w.resume(j)
		return
	case j.args[0] == "jobs" && strings.Contains(result.Stderr, "has no job"): // an earlier try has removed it
	case result.Code != 0:
		w.fail(fmt.Sprintf("%s exited with %d", j.out, result.Code))
	case slices.Contains(j.args, "--detach"):
		j.id = strings.TrimSpace(result.Stdout)
		j.next = append(j.next, []string{"jobs", "rm", j.id})
		w.Detached++
	}
	if len(j.next) > 0 {
		j.args, j.next = j.next[0], j.next[1:]
		w.resume(j)
		return
	}
	ctx := context.Background()
	folder, err := run.Open(ctx, j.out)
	check(w.t, err)
	j.verify(w.t, folder)
	journal, err := folder.Journal(ctx)
	check(w.t, err)
	w.Interrupted += len(journal.Timeline()) - len(journal.Names())
	w.Verified[j.kind]++
	j.done = w.lastRound
	if !j.done {
		w.startAfresh(j)
	}
}

// metAnOutage reports whether a short command said that it could not reach the service. Those do not wait for it.
func (j *runningJob) metAnOutage(result clitest.Result) bool {
	isShort := j.args[0] == "jobs" || slices.Contains(j.args, "--detach")
	return isShort && result.Code != 0 && slices.ContainsFunc([]string{"does not answer", "no coordinator service", "cannot reach NATS"},
		func(text string) bool { return strings.Contains(result.Stderr, text) })
}

func (w *world) fail(what string) {
	var logs strings.Builder
	tail := func(name string, p *clitest.Process) {
		text := p.Stderr()
		fmt.Fprintf(&logs, "\n--- %s\n%s", name, text[max(len(text)-3000, 0):])
	}
	for _, j := range w.jobs {
		tail(strings.Join(j.args, " "), j.Process)
	}
	for _, worker := range w.workers {
		tail("worker", worker)
	}
	tail("service", w.service)
	for _, node := range w.nats.Nodes {
		tail(node.Name, node.Process)
	}
	w.t.Fatalf("after %s: %s%s", w.fault, what, logs.String())
}

// awaitResults lets a job of each kind finish. Faults that destroy data could otherwise put that off for ever.
func (w *world) awaitResults() {
	before := maps.Clone(w.Verified)
	w.await("results", func() bool {
		return !slices.ContainsFunc(w.jobs, func(j *runningJob) bool { return w.Verified[j.kind] == before[j.kind] })
	})
}

// awaitProgress waits until each job has recorded a task or a checkpoint, or has finished.
func (w *world) awaitProgress() {
	before := map[*runningJob]string{}
	for _, j := range w.jobs {
		before[j] = w.progress(j)
	}
	w.await("progress", func() bool {
		for j, was := range before {
			if w.progress(j) != was {
				delete(before, j)
			}
		}
		return len(before) == 0
	})
}

func (w *world) progress(j *runningJob) string {
	steps := progress(w.t, j.out)
	if j.id != "" {
		steps += progress(w.t, w.serviceDir()+"/runs/"+j.id)
	}
	return fmt.Sprint(j.out, " ", steps)
}

// progress returns a number that grows with each checkpoint and outcome in a run folder.
func progress(t clitest.T, out string) (steps int) {
	ctx := context.Background()
	folder, err := run.At(ctx, out)
	check(t, err)
	journal, err := folder.Journal(ctx)
	check(t, err)
	for _, name := range journal.Names() {
		if entry := journal.Entry(name); entry.Done {
			steps += 1 << 20
		} else {
			steps += entry.Step
		}
	}
	return steps
}

// checkNothingLeft asks the server, the store and the service's folder what they still hold.
func (w *world) checkNothingLeft() {
	var left []string
	for deadline := time.Now().Add(20 * lease); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		left = slices.Concat(w.list(w.storeLocation()), w.list(w.serviceDir()+"/jobs"), w.list(w.serviceDir()+"/runs"))
		for _, stream := range w.nats.Nodes[0].Streams() {
			if stream.State.Messages > 0 || stream.Name != taskStream {
				left = append(left, fmt.Sprintf("%d messages in %s", stream.State.Messages, stream.Name))
			}
			if stream.Cluster.Leader == w.nats.Nodes[0].Name && len(stream.Cluster.Replicas) != w.Nodes-1 {
				w.fail(stream.Name + " is not on every node")
			}
		}
		if left == nil {
			return
		}
	}
	w.fail(fmt.Sprintf("the finished jobs left %q", left))
}

func (w *world) list(location string) (names []string) {
	tree, err := store.At(location)
	check(w.t, err)
	files, err := tree.List(context.Background(), "")
	check(w.t, err)
	for _, file := range files {
		names = append(names, file.Name)
	}
	return names
}
