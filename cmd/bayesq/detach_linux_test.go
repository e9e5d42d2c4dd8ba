package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/bayesq/bayesq/internal/testing/clitest"
)

// A listedJob is a row of `jobs list`.
type listedJob struct {
	ID, State, Progress, Best string
	WaitingFor                string `json:"waiting_for"`
}

func awaitListed(t *testing.T, url, id string, done func(listedJob) bool) (job listedJob) {
	t.Helper()
	clitest.Eventually(t, "the list of jobs", func() bool {
		var jobs []listedJob
		failOn(t, json.Unmarshal([]byte(clitest.OK(t, "jobs", "list", "--nats", url, "--format", "json").Stdout), &jobs))
		for _, job = range jobs {
			if job.ID == id {
				return done(job)
			}
		}
		return false
	})
	return job
}

func isComplete(j listedJob) bool { return j.State == "complete" }

func detach(t *testing.T, url string, args ...string) string {
	t.Helper()
	return strings.TrimSpace(clitest.OK(t, withFlags(args, "--nats", url, "--lease", "1s", "--detach")...).Stdout)
}

func TestDetachedJobsFinishWithoutTheirInputsThroughAKill(t *testing.T) {
	t.Parallel()
	dir, inputs := t.TempDir(), filepath.Join(t.TempDir(), "inputs")
	failOn(t, os.CopyFS(inputs, os.DirFS("../../configs")))
	in := func(name string) string { return filepath.Join(inputs, name) }
	jobs := map[string]struct {
		args   []string
		result string
	}{
		"mcmc":  {[]string{"run", in("coin.yaml"), "--set", "seed=1"}, "draws.parquet"},
		"ngram": {[]string{"ngram", "train", in("ngram-tr*.txt"), "--arpa"}, "model.arpa"},
		"bayes": {[]string{"run", in("spam.yaml")}, "model.parquet"},
		"bo":    {[]string{"run", in("branin.yaml"), "--set", "seed=1", "--set", "trials=12", "--set", "parallel=1", "--set", "files=" + in("branin.awk")}, ""},
	}
	serverFlags := []string{"--dir", t.TempDir(), "--listen", clitest.Loopback(clitest.FreePorts(1))}
	server, url := clitest.StartServer(t, serverFlags...)
	ids := map[string]string{}
	for name, job := range jobs {
		clitest.OK(t, withFlags(job.args, "-o", filepath.Join(dir, "local", name))...)
		ids[name] = detach(t, url, withFlags(job.args, "-o", filepath.Join(dir, "detached", name))...)
	}
	if again := detach(t, url, withFlags(jobs["bo"].args, "-o", filepath.Join(dir, "detached", "bo"))...); again != ids["bo"] {
		t.Errorf("the same command gave the job %s, and then %s", ids["bo"], again)
	}
	expectExit(t, clitest.Run(t, withFlags(jobs["bo"].args, "-o", filepath.Join(dir, "detached", "bo"))...), 2, "was detached as job "+ids["bo"])
	failOn(t, os.Rename(inputs, inputs+"-away"))

	closed := clitest.Start(t, "worker", "--nats", url, "--kinds", "bo", "--allow-command", "awk")
	waiting := awaitListed(t, url, ids["bo"], func(j listedJob) bool { return strings.Contains(j.WaitingFor, "--allow-files") })
	if waiting.State != "waiting" || waiting.Progress != "0 of 12 trials" {
		t.Errorf("a study that no worker takes is listed as %+v", waiting)
	}
	closed.Kill()
	server.Kill()
	clitest.StartServer(t, serverFlags...)
	worker := clitest.Start(t, "worker", "--nats", url, "--allow-command", "awk", "--allow-files", "--workdir", t.TempDir())
	for _, id := range ids {
		awaitListed(t, url, id, isComplete)
	}
	worker.Kill()

	for name, id := range ids {
		clitest.OK(t, "jobs", "fetch", id, "--nats", url, "-o", filepath.Join(dir, "fetched", name))
	}
	expectExit(t, clitest.Run(t, "jobs", "fetch", ids["bo"], "--nats", url, "-o", filepath.Join(dir, "local", "bo")), 2, "holds a run")
	failOn(t, os.Rename(inputs+"-away", inputs))
	for name, job := range jobs {
		clitest.OK(t, withFlags(job.args, "--nats", url, "-o", filepath.Join(dir, "detached", name))...)
		result := func(how string) string {
			if job.result == "" {
				var best struct{ Best json.RawMessage }
				failOn(t, json.Unmarshal([]byte(readFile(t, dir, how, name, "result.json")), &best))
				return string(best.Best)
			}
			return readFile(t, dir, how, name, job.result)
		}
		if want := result("local"); want == "" || result("detached") != want || result("fetched") != want {
			t.Errorf("the detached %s job differs from the local one", name)
		}
		clitest.OK(t, "jobs", "rm", ids[name], "--nats", url)
	}
	if left, _ := filepath.Glob(filepath.Join(serverFlags[1], "*s", "*")); len(left) > 0 {
		t.Errorf("the server keeps %v", left)
	}
}

func TestADetachedJobIsFollowedCancelledResumedAndExtended(t *testing.T) {
	t.Parallel()
	_, url := clitest.StartServer(t, "--dir", t.TempDir(), "--listen", "127.0.0.1:0", "--no-coordinator")
	out := filepath.Join(t.TempDir(), "run")
	study := func(trials int) []string {
		return []string{"bo", "run", "--function", "branin", "--trials", strconv.Itoa(trials), "-o", out}
	}
	expectExit(t, clitest.Run(t, withFlags(study(3), "--nats", url, "--lease", "1s", "--detach")...), 2, "no coordinator service", "bayesq coordinator")
	if _, err := os.Stat(out); err == nil {
		t.Error("a refused job left a run folder")
	}
	serviceArgs := []string{"coordinator", "--nats", url, "--dir", t.TempDir()}
	service := clitest.Start(t, serviceArgs...)
	service.Await("coordinator ready")
	id := detach(t, url, study(3)...)

	follower := clitest.Start(t, withFlags(study(3), "--nats", url)...)
	follower.Await("Waiting for a worker")
	follower.Signal(syscall.SIGINT)
	expectExit(t, follower.Wait(), 130, "The cluster goes on with job "+id)

	fetcher := clitest.Start(t, "jobs", "fetch", id, "--nats", url, "-o", t.TempDir())
	fetcher.Await("Waiting for a worker")
	fetcher.Signal(syscall.SIGINT)
	expectExit(t, fetcher.Wait(), 130, "leaves job "+id+" as it is")
	expectExit(t, clitest.Run(t, "bo", "trials", out), 0, "was detached", "jobs fetch "+id)

	// A service that was down learns of the cancel when it is back.
	service.Kill()
	clitest.OK(t, "jobs", "cancel", id, "--nats", url)
	expectExit(t, clitest.Run(t, "jobs", "rm", id, "--nats", url), 1, "does not answer", "still has job "+id, "--force")
	service = clitest.Start(t, serviceArgs...)
	service.Await("job cancelled")

	clitest.Start(t, "worker", "--nats", url)
	if again := detach(t, url, study(5)...); again != id {
		t.Errorf("the longer study is the job %s, not %s", again, id)
	}
	if got := awaitListed(t, url, id, isComplete); got.Progress != "5 of 5 trials" || got.Best == "" {
		t.Errorf("got %+v", got)
	}
	wantPrinted(t, clitest.OK(t, withFlags(study(7), "--nats", url)...).Stdout, "7 trials")
	// Once fetched, the run is the user's own again.
	wantPrinted(t, clitest.OK(t, study(8)...).Stdout, "8 trials")

	service.Kill()
	expectExit(t, clitest.Run(t, "jobs", "fetch", id, "--nats", url), 2, "only its coordinator service has it, and that does not answer")
}

func TestADetachedJobBringsItsPipesAndReportsItsFailure(t *testing.T) {
	t.Parallel()
	c, dir := clitest.StartCluster(t, 1, "--lease", "1s", "--allow-command", "false"), t.TempDir()
	piped := clitest.RunInput(t, "a b\nb a\n", "ngram", "train", "-", "--smoothing", "mle", "-o", dir+"/piped", "--nats", c.URL, "--detach")
	expectExit(t, piped, 0)
	clitest.OK(t, "jobs", "fetch", strings.TrimSpace(piped.Stdout), "--nats", c.URL, "-o", dir+"/piped")

	job := writeFile(t, dir, "job.yaml", `{kind: bo, command: ["false", "{x}"], params: {x: {type: float, low: 0, high: 1}}, env: {KEY: hush-hush}}`)
	id := detach(t, c.URL, "run", job, "-o", dir+"/failed")
	awaitListed(t, c.URL, id, func(j listedJob) bool { return j.State == "failed" })
	attached := clitest.Run(t, "run", job, "-o", dir+"/attached")
	expectExit(t, clitest.Run(t, "run", job, "-o", dir+"/failed", "--nats", c.URL), attached.Code, "trials")
	if attached.Code == 0 || strings.Contains(readFile(t, dir, "failed", "job.yaml"), "hush") {
		t.Errorf("the study ended with %d, or its secret was recorded", attached.Code)
	}
}

func TestADetachedStudyKeepsItsEmptyFolderAndApproximateDrawsListNoRHat(t *testing.T) {
	t.Parallel()
	c, dir := clitest.StartCluster(t, 1, "--lease", "1s", "--allow-files", "--allow-command", "sh trial.sh"), t.TempDir()
	failOn(t, os.Mkdir(filepath.Join(dir, "out"), 0o777))
	writeFile(t, dir, "trial.sh", "echo 7 > out/value && cat out/value")
	job := writeFile(t, dir, "job.yaml", `{kind: bo, command: [sh, trial.sh, "{x}"], files: [.], params: {x: {type: float, low: 0, high: 1}}, trials: 1}`)
	for want, args := range map[string][]string{"7": {"run", job}, "": {"run", "../../configs/coin.yaml", "--set", "sampler=laplace"}} {
		id := detach(t, c.URL, withFlags(args, "-o", t.TempDir())...)
		if got := awaitListed(t, c.URL, id, func(j listedJob) bool { return isComplete(j) || j.State == "failed" }); !isComplete(got) || got.Best != want {
			t.Errorf("%v is listed as %+v", args, got)
		}
	}
}

func TestTrialsShareAWorkerByTheirNeeds(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	// Only one trial at a time can make the folder.
	writeFile(t, dir, "alone.sh", `mkdir lock || exit 1; sleep 0.05; rmdir lock; echo "$OMP_NUM_THREADS"`)
	job := writeFile(t, dir, "job.yaml", `{kind: bo, command: [sh, alone.sh, "{x}"], params: {x: {type: float, low: 0, high: 1}}, trials: 6, parallel: 4}`)
	for i, need := range []string{"cores_per_trial=3", "memory_per_trial=600M", "gpus_per_trial=2"} {
		out := filepath.Join(dir, fmt.Sprint(i))
		args := []string{"run", job, "--set", need, "--set", "env={OMP_NUM_THREADS: 3}", "--workers", "4", "--memory", "1G", "-o", out}
		if strings.HasPrefix(need, "gpus") {
			args = append(args, "--gpus", "0,1,2")
		}
		clitest.OK(t, args...)
		if result := readFile(t, out, "result.json"); !strings.Contains(result, `"failed": 0`) {
			t.Errorf("with %s, trials overlapped: %s", need, result)
		}
	}
	expectExit(t, clitest.Run(t, "run", job, "--set", "cores_per_trial=5", "--workers", "4", "-o", dir+"/large"), 2, "needs 5 cores, and it has 4")
}

func TestADetachedCorpusMayBePartlyWhereTheServiceReadsInPlace(t *testing.T) {
	t.Parallel()
	corpus, dir := t.TempDir(), t.TempDir()
	shared := filepath.Join(corpus, "shared")
	failOn(t, os.Mkdir(shared, 0o777))
	writeFile(t, corpus, "own.txt", "a b\n")
	writeFile(t, shared, "theirs.txt", "c d\n")
	_, url := clitest.StartServer(t, "--dir", t.TempDir(), "--listen", "127.0.0.1:0", "--allow-read", shared)
	clitest.Start(t, "worker", "--nats", url)
	for i, pattern := range []string{corpus, filepath.Join(corpus, "**", "*.txt")} {
		out := filepath.Join(dir, strconv.Itoa(i))
		id := detach(t, url, "ngram", "train", pattern, "--smoothing", "mle", "-o", out)
		clitest.OK(t, "jobs", "fetch", id, "--nats", url, "-o", out)
		wantPrinted(t, clitest.OK(t, "ngram", "export", out, "--as", "counts").Stdout, "\na b\t1\n", "\nc d\t1\n")
	}
}
