package main

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bayesq/bayesq/internal/cluster/probe"
	"github.com/bayesq/bayesq/internal/cluster/queue"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/testing/clitest"
)

// endless is a job of one task that checkpoints every 50 ms for an hour.
var endless = []string{"probe", "--tasks", "1", "--sleep", "1h", "--checkpoints", "71999"}

func withFlags(args []string, flags ...string) []string {
	return append(args[:len(args):len(args)], flags...)
}

func awaitStep(t *testing.T, out string, step int) run.Entry {
	t.Helper()
	var entry run.Entry
	clitest.Eventually(t, "a checkpoint", func() bool {
		entry = journalAt(t, out).Entry("sleep-0")
		return entry.Step >= step
	})
	return entry
}

// clusterStatus is the part of `jobs status --format json` that tests look at.
type clusterStatus struct {
	Jobs []struct {
		State     string
		LastError string `json:"last_error"`
		Tasks     []struct {
			State, Worker string
			Checkpoints   int
		}
	}
}

func statusOf(t *testing.T, url string) (status clusterStatus) {
	t.Helper()
	failOn(t, json.Unmarshal([]byte(clitest.OK(t, "jobs", "status", "--nats", url, "--format", "json").Stdout), &status))
	return status
}

func TestLocalRunSurvivesASignalAndKill(t *testing.T) {
	t.Parallel()
	t.Run("SIGTERM", func(t *testing.T) { survivesSignalAndKill(t, syscall.SIGTERM) })
	t.Run("SIGHUP", func(t *testing.T) { survivesSignalAndKill(t, syscall.SIGHUP) })
}

func survivesSignalAndKill(t *testing.T, stop os.Signal) {
	out := t.TempDir()
	args := withFlags(endless, "-o", out)
	first := clitest.Start(t, withFlags(args, "--force")...)
	awaitStep(t, out, 2)
	expectExit(t, clitest.Run(t, args...), 2, "another bayesq is running")
	first.Signal(stop)
	expectExit(t, first.Wait(), 130, "To resume:\n  bayesq "+strings.Join(args, " ")+"\n")
	if status := statusAt(t, out); status != run.Partial {
		t.Errorf("the status is %s", status)
	}
	// The lease of a local run never lapses, so these would wait for ever if they waited for it.
	for range 2 {
		process := clitest.Start(t, args...)
		awaitStep(t, out, journalAt(t, out).Entry("sleep-0").Step+2)
		process.Kill()
	}
	journal := journalAt(t, out)
	slept, _ := run.Recorded(journal, probe.Sleep, "sleep-0")
	if spans := journal.Timeline(); slept.Steps != journal.Entry("sleep-0").Step || len(spans) != 3 || spans[0].End != task.HandedBack || spans[1].End != task.Lost {
		t.Errorf("%d steps and %d checkpoints, in %+v", slept.Steps, journal.Entry("sleep-0").Step, spans)
	}
}

// The trial's grandchild holds a pipe open, so the end of the pipe shows that it has gone.
func TestAKilledRunTakesItsTrialsWithIt(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	fifo := filepath.Join(l.dir, "fifo")
	failOn(t, syscall.Mkfifo(fifo, 0o600))
	l.write("trial.sh", "(sleep 1; echo; exec sleep 600) > fifo &\nwait")
	process := clitest.Start(t, l.job(unitX+"command: [sh, trial.sh, '{x}']")...)
	pipe, err := os.Open(fifo)
	failOn(t, err)
	defer pipe.Close()
	failOn(t, pipe.SetReadDeadline(time.Now().Add(clitest.Patience)))
	_, err = pipe.Read(make([]byte, 1))
	failOn(t, err)
	process.Kill()
	if _, err := io.ReadAll(pipe); err != nil {
		t.Errorf("a process of the trial lives on: %v", err)
	}
}

func TestCheckpointsOutliveWorkerAndAllOfNATS(t *testing.T) {
	t.Parallel()
	out, dir, address := t.TempDir(), t.TempDir(), clitest.Loopback(clitest.FreePorts(1))
	server, url := clitest.StartServer(t, "--dir", dir, "--listen", address)
	expectExit(t, clitest.Run(t, "server", "--dir", dir, "--listen", "127.0.0.1:0"), 2, "another server is using")
	cluster := []string{"--nats", url, "--lease", "3s"}
	job := clitest.Start(t, withFlags(endless, withFlags(cluster, "-o", out)...)...)
	job.Await("Waiting for a worker that takes probe jobs")
	first := clitest.Start(t, withFlags(cluster, "worker")...)
	awaitStep(t, out, 5)
	first.Kill()
	// The run folder catches up with the last checkpoint that NATS took, and then NATS goes too.
	before := awaitStep(t, out, statusOf(t, url).Jobs[0].Tasks[0].Checkpoints)
	server.Kill()
	failOn(t, os.RemoveAll(dir))
	server, _ = clitest.StartServer(t, "--dir", dir, "--listen", address)
	clitest.Start(t, withFlags(cluster, "worker")...)
	after := awaitStep(t, out, before.Step+1)
	// A task that began again would have counted its checkpoints on from the journal's, but its steps from 0.
	var slept probe.SleepOut
	failOn(t, json.Unmarshal(after.Result.Value, &slept))
	if slept.Steps != after.Step || len(after.Attempts) != 2 {
		t.Errorf("checkpoint %d is at step %d, after the attempts %+v", after.Step, slept.Steps, after.Attempts)
	}

	// With NATS frozen the first Ctrl-C would wait for it; the second does not.
	server.Signal(syscall.SIGSTOP)
	job.Signal(os.Interrupt)
	job.Await("a second Ctrl-C")
	clitest.Eventually(t, "the exit", func() bool {
		job.Signal(os.Interrupt)
		return job.Exited()
	})
	expectExit(t, job.Wait(), 130)
	if strings.Contains(job.Stderr(), "go on") {
		t.Errorf("it waited:\n%s", job.Stderr())
	}
}

func TestDetachCancelAndRemove(t *testing.T) {
	t.Parallel()
	out, store := t.TempDir(), t.TempDir()
	c := clitest.StartCluster(t, 1, "--store", store, "--lease", "3s", "--name", "w1", "--metrics", "127.0.0.1:0")
	args := withFlags(endless, "-o", out, "--nats", c.URL, "--store", store)
	job := clitest.Start(t, args...)
	awaitStep(t, out, 1)
	expectExit(t, clitest.Run(t, "jobs", "rm", out, "--nats", c.URL), 2, "cancel")
	job.Signal(os.Interrupt)
	expectExit(t, job.Wait(), 130, "The tasks already queued go on, and the rest of the job waits")
	detachedAt := journalAt(t, out).Entry("sleep-0").Step
	clitest.Eventually(t, "the task to go on alone", func() bool {
		j := statusOf(t, c.URL).Jobs[0]
		return j.State == "waiting" && j.Tasks[0].Worker == "w1" && j.Tasks[0].Checkpoints > detachedAt
	})

	job = clitest.Start(t, args...)
	if attempts := awaitStep(t, out, detachedAt+1).Attempts; len(attempts) != 1 {
		t.Errorf("attaching restarted the task: %+v", attempts)
	}
	clitest.OK(t, "jobs", "cancel", "probe", "--nats", c.URL)
	expectExit(t, job.Wait(), 1, "cancelled", "To resume")
	c.Workers[0].Await("task cancelled")
	metrics := c.Workers[0].Await(`serving metrics" url=(\S+)/metrics`)
	// A series appears at its first count. This one may pass 1, since a task can be delivered again after the cancel.
	for path, want := range map[string]string{"/metrics": `bayesq_worker_tasks_total{end="cancelled",type="probe.sleep"} `, "/healthz": "ok", "/readyz": "ok"} {
		if status, body := clitest.Get(metrics + path); status != 200 || !strings.Contains(body, want) {
			t.Errorf("%s gives %d:\n%s", path, status, body)
		}
	}
	if list := clitest.OK(t, "jobs", "list", "--nats", c.URL).Stdout; !strings.Contains(list, "cancelled") {
		t.Errorf("the list is\n%s", list)
	}
	clitest.OK(t, "jobs", "rm", out, "--nats", c.URL, "--store", store)
	if left, _ := os.ReadDir(store); len(left) > 0 || len(statusOf(t, c.URL).Jobs) > 0 {
		t.Errorf("rm left %v", left)
	}
	c.Server.Kill()
	clitest.Eventually(t, "the worker to be unready", func() bool { status, _ := clitest.Get(metrics + "/readyz"); return status == 503 })
}

func TestNoJobStarvesAnother(t *testing.T) {
	t.Parallel()
	for name, hog := range map[string][]string{
		"many tasks":    {"probe", "--tasks", "10000", "--sleep", "100ms", "--checkpoints", "1"},
		"one long task": endless,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, out := clitest.StartCluster(t, 1, "--workers", "1", "--lease", "300ms"), t.TempDir()
			big := clitest.Start(t, withFlags(hog, "-o", out, "--nats", c.URL)...)
			clitest.Eventually(t, "the big job to start", func() bool { return len(journalAt(t, out).Names()) > 0 })
			small := clitest.Start(t, "probe", "--tasks", "1", "--sleep", "0", "-o", t.TempDir(), "--nats", c.URL)
			expectExit(t, small.Wait(), 0)
			if big.Exited() {
				t.Errorf("the big job ended:\n%s", big.Stderr())
			}
		})
	}
}

func TestATaskThatKillsItsWorkersEndsTheJob(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	failOn(t, os.WriteFile(filepath.Join(dir, "crash.sh"), []byte("touch crash; sleep 5"), 0o666))
	c := clitest.StartCluster(t, 1, "--lease", "500ms")
	job := clitest.Start(t, "bo", "run", "--param", "x=float:0:1", "--trials", "1", "-o", filepath.Join(dir, "run"), "--nats", c.URL, "--", "sh", "crash.sh", "{x}")
	job.Await(`Waiting for a worker that accepts the job.*no --allow-command matches "sh crash.sh"`)
	c.Workers[0].Signal(syscall.SIGTERM)
	expectExit(t, c.Workers[0].Wait(), 0)
	for !job.Exited() {
		worker := clitest.Start(t, "worker", "--nats", c.URL, "--allow-command", "sh crash.sh", "--workdir", dir)
		clitest.Eventually(t, "the trial to start", func() bool { return os.Remove(filepath.Join(dir, "crash")) == nil || job.Exited() })
		worker.Kill()
	}
	expectExit(t, job.Wait(), 1, "its worker died 5 times in a row")
	if j := statusOf(t, c.URL).Jobs[0]; j.State != "failed" || !strings.Contains(j.LastError, "died 5 times") {
		t.Errorf("the job is %+v", j)
	}
}

func TestStoreProblemsAreReportedBeforeWorkStarts(t *testing.T) {
	t.Parallel()
	c, out := clitest.StartCluster(t, 1, "--store", t.TempDir(), "--lease", "3s"), t.TempDir()
	probe := []string{"probe", "-o", out, "--nats", c.URL, "--sleep", "0"}
	expectExit(t, clitest.Start(t, withFlags(probe, "--store", t.TempDir())...).Wait(), 2, "no worker sees the job's store", "is not the job's")
	expectExit(t, clitest.Run(t, withFlags(probe, "--bytes", "1e9")...), 2, "NATS holds at most 4 GiB", "--store")
	if strings.Contains(c.Workers[0].Stderr(), "task=") {
		t.Errorf("work started:\n%s", c.Workers[0].Stderr())
	}
	clitest.OK(t, withFlags(probe, "--bytes", "1e6", "--tasks", "2")...)
	expectExit(t, clitest.Start(t, "worker", "--nats", c.URL, "--idle-exit", "200ms").Wait(), 0, "idle for too long")
}

func TestTheFirstWorkerSetsTheLeaseOfEveryKind(t *testing.T) {
	cluster := clitest.StartCluster(t, 1, "--kinds", "mcmc", "--lease", "3s")
	q, err := queue.Connect(t.Context(), queue.Options{URL: cluster.URL})
	failOn(t, err)
	defer q.Close()
	failOn(t, q.Declare(t.Context(), "ngram"))
	if q.Lease() != 3*time.Second {
		t.Errorf("the lease of another kind is %v", q.Lease())
	}
}
