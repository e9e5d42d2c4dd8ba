//go:build unix

package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/bayesq/bayesq/internal/testing/clitest"
)

// Each folder of detached has the --dir of a server, without its queue, and the folder from which bo.yaml was detached.
// The server was killed with naive-bayes.yaml complete, bo.yaml in its sixth trial, and mcmc.yaml waiting for a worker.
func TestAServiceGoesOnWithTheJobsThatAnEarlierReleaseStored(t *testing.T) {
	t.Parallel()
	releases, _ := filepath.Glob(storedDir + "/detached/v*")
	if len(releases) == 0 {
		t.Fatal("there are no stored jobs")
	}
	for _, release := range releases {
		study, dir := openStoredRun(t, filepath.Join(release, "bo")), t.TempDir()
		failOn(t, os.CopyFS(dir, os.DirFS(filepath.Join(release, "service"))))
		var before []storedTrial
		tables, _ := filepath.Glob(filepath.Join(dir, "runs", "*", "trials.parquet"))
		for _, trials := range tables {
			study.decode(&before, "bo", "trials", filepath.Dir(trials))
		}
		if len(before) < 5 {
			t.Fatalf("the stored study has the trials %+v", before)
		}

		_, url := clitest.StartServer(t, "--dir", dir, "--listen", "127.0.0.1:0")
		clitest.Start(t, "worker", "--nats", url, "--allow-command", "sh trial.sh", "--workdir", study.dir)
		fetch := func(job string) storedRun {
			s := storedRun{t, study.dir, study.path("runs/" + job)}
			s.ok("jobs", "fetch", job, "--nats", url, "-o", s.out)
			return s
		}
		checkStoredNaiveBayes(fetch("naive-bayes"))
		fetch("mcmc").wantDraws(nil, 200)
		study.ok("run", study.path("bo.yaml"), "-o", study.out, "--nats", url)
		study.trials(before[:5], 8)
	}
}
