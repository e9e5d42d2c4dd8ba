//go:build unix

package bo_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/internal/testing/clitest"
)

const scripted = unitX + "command: [sh, trial.sh, '{x}']\n"

func TestAChangedFileIsRefusedUntilItIsSaidToBeHarmless(t *testing.T) {
	l := newLab(t)
	const keys = unitX + "command: [sh, trial.sh, '{x}', --data=data.csv, out.txt]\n"
	l.write("trial.sh", `echo $1 | tee -a $3`)
	l.write("data.csv", "1")
	l.write("out.txt", "")
	l.wantIn(l.ok(l.job(keys+"trials: 2\nparallel: 2")...).Stderr, "out.txt changed while trials ran")

	l.write("data.csv", "2")
	l.fails(2, "data.csv has changed", l.job(keys+"trials: 3")...)
	l.write("data.csv", "1")
	l.write("trial.sh", `echo $1 # tidied`)
	l.fails(2, "--ignore-changes trial.sh", l.job(keys+"trials: 3")...)
	l.ok(l.job(keys+"trials: 3", "--set", "ignore_changes=trial.sh")...)
	l.ok(l.job(keys + "trials: 4")...)
	if result := l.result(); result.Trials != 4 || result.Failed > 0 {
		t.Errorf("got %+v", result)
	}
}

func TestAScriptThatIsEditedInMidStudyStopsIt(t *testing.T) {
	l := newLab(t)
	l.write("trial.sh", `[ $BAYESQ_TRIAL = 2 ] && echo 'echo 100' > edited && mv edited trial.sh; echo $1`)
	l.fails(2, "trial.sh differs", l.job(scripted+"trials: 4")...)
	if rows := l.trials(); len(rows) != 2 {
		t.Errorf("got %+v", rows)
	}
}

func TestAWorkerWithAnotherCopyDeclines(t *testing.T) {
	l := newLab(t)
	url := clitest.StartCluster(t, 0).URL
	l.write("trial.sh", "echo 2")
	l.worker(url, "outdated", "echo 1")
	process := clitest.Start(t, l.job(scripted+"trials: 4\nparallel: 2", "--nats", url)...)
	process.Await("outdated declines: its trial.sh differs")
	l.worker(url, "current", "echo 2")
	process.Wait()
	if rows := l.trials(); len(rows) != 4 || slices.ContainsFunc(rows, func(r row) bool { return *r.Value != 2 }) {
		t.Errorf("got %+v", rows)
	}
}

func TestABrokenWorkerCostsTheStudyNothing(t *testing.T) {
	l := newLab(t)
	url := clitest.StartCluster(t, 0).URL
	// The worker is broken by a file that the command does not name. Trial 9 fails anywhere.
	// The good worker waits until the other has failed twice.
	const script = `echo >> tries; . ./library.sh; until [ $(wc -l < ../broken/tries) -ge 2 ]; do sleep 0.05; done
[ $BAYESQ_TRIAL != 9 ] && echo $1`
	l.write("good/library.sh", "")
	l.worker(url, "good", script)
	l.worker(url, "broken", script)
	l.wantIn(l.ok(l.job(scripted+"trials: 10\nparallel: 3", "--nats", url)...).Stderr, "the worker broken fails trials that others complete", "library.sh")
	if result := l.result(); !slices.Equal(result.SetAside, []string{"broken"}) {
		t.Errorf("got %+v", result)
	}
	l.ok(l.job(scripted+"trials: 11", "--nats", url, "--set", "target=1")...)
	for _, r := range l.trials()[:10] {
		if r.Worker != "good" || (r.State == "complete") != (r.Trial != 9) {
			t.Errorf("got %+v", r)
		}
	}
}

const key = "made-up-key-1234"

func (l lab) wantNoKey(where, text string) {
	l.Helper()
	if strings.Contains(text, key) {
		l.Errorf("the key is in %s", where)
	}
}

func TestValuesOfEnvReachTheTrialOnly(t *testing.T) {
	l := newLab(t)
	l.write("trial.sh", `echo "using $API_KEY" >&2; [ $BAYESQ_TRIAL != 2 ] && [ ${#API_KEY} = 16 ] && echo "{\"value\": $X, \"key\": \"$API_KEY\"}"`)
	const keys = unitX + "command: [sh, trial.sh]\nenv: {X: '{x}', API_KEY: " + key + "}\n"
	r := l.ok(l.job(keys + "trials: 3")...)
	l.wantNoKey("the output", r.Stdout+r.Stderr+l.ok("bo", "trials", l.out).Stdout)
	l.must(filepath.WalkDir(l.out, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			l.wantNoKey(path, l.read(strings.TrimPrefix(path, l.dir)))
		}
		return err
	}))
	l.wantIn(l.read("run/report.html"), "using ${API_KEY}", "API_KEY: (hidden)")

	lines := strings.Split(strings.TrimSpace(l.ok("bo", "best", l.out).Stdout), "\n")
	paste := exec.Command("sh", "-c", lines[len(lines)-1])
	paste.Dir = l.dir
	if printed, err := paste.CombinedOutput(); err == nil || !strings.Contains(string(printed), "API_KEY") {
		t.Errorf("without the key, %s printed %s", paste, printed)
	}

	other := strings.Replace(keys, "1234", "5678", 1) + "trials: 4"
	l.wantNoKey("the refusal", l.fails(2, "API_KEY has changed", l.job(other)...).Stderr)
	l.ok(l.job(other, "--set", "ignore_changes=API_KEY")...)
	if result := l.result(); result.Trials != 4 || result.Failed != 1 {
		t.Errorf("got %+v", result)
	}
	l.wantNoKey("a message", l.fails(2, "braces", l.job(scripted+"env: {A: '{"+key+"'}")...).Stderr)
}

func TestAStudyOfTheFirstReleaseWithEnvOpensAndResumes(t *testing.T) {
	l := newLab(t)
	l.must(os.CopyFS(l.dir, os.DirFS("testdata/v0.1.0-env")))
	l.ok("report", l.out, "-o", filepath.Join(l.dir, "page.html"))
	l.wantIn(l.read("page.html"), "refused: ${API_KEY}")
	l.wantNoKey("what is shown", l.read("page.html")+l.ok("bo", "best", l.out).Stdout+l.ok("bo", "trials", l.out).Stdout)

	stored := l.trials()
	extend := []string{"run", filepath.Join(l.dir, "job.yaml"), "-o", l.out, "--set", "trials=4"}
	l.fails(2, "API_KEY has changed", append(extend, "--set", "env.API_KEY=another")...)
	l.ok(extend...)
	if rows := l.trials(); len(rows) != 4 || *rows[2].Value != *stored[2].Value || rows[3].State != "complete" {
		t.Errorf("got %+v", rows)
	}
	l.wantNoKey("the run", l.read("run/job.yaml")+l.read("run/report.html")+l.read("run/logs/2.log"))
	l.write("trial.sh", "echo 100")
	l.fails(2, "trial.sh has changed", extend...)
}
