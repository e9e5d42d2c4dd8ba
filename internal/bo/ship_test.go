//go:build unix

package bo_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/bayesq/bayesq/internal/testing/clitest"
)

func TestAStudyBringsItsFolderAsItIs(t *testing.T) {
	l := newLab(t)
	url := clitest.StartCluster(t, 1, "--allow-files", "--allow-command", "sh trial.sh", "--workdir", t.TempDir()).URL
	l.write("trial.sh", `echo > out/model && 'my lib/linked'`)
	l.must(os.Mkdir(filepath.Join(l.dir, "out"), 0o777))
	l.must(os.Mkdir(filepath.Join(l.dir, "my lib"), 0o777))
	l.must(os.Symlink(l.write(".elsewhere/program", "#!/bin/sh\necho 7"), filepath.Join(l.dir, "my lib/linked")))
	l.ok(l.job(scripted+"files: [.]\ntrials: 1", "--nats", url)...)
	// The job file is among them, and must not count as a change.
	l.ok(l.job(scripted+"files: [.]\ntrials: 2", "--nats", url)...)
	if result := l.result(); result.Trials != 2 || result.Failed > 0 || result.Best.Value != 7 {
		t.Errorf("got %+v", result)
	}
}

func TestAFileThatIsGoneIsAChange(t *testing.T) {
	l := newLab(t)
	const keys = scripted + "files: [trial.sh, lib]\n"
	l.write("trial.sh", "echo $1")
	old := l.write("lib/old.sh", "")
	l.ok(l.job(keys + "trials: 1")...)
	l.must(os.Rename(old, filepath.Join(l.dir, "lib/new.sh")))
	l.fails(2, "lib/old.sh has changed", l.job(keys+"trials: 2")...)
	l.fails(2, "lib/old.sh has changed", l.job(keys+"trials: 2\nignore_changes: [li]")...)
	l.ok(l.job(keys + "trials: 2\nignore_changes: [lib]")...)
	l.ok(l.job(keys + "trials: 3")...)
}

func TestFilesThatCannotServeAreRefusedAtOnce(t *testing.T) {
	l := newLab(t)
	l.write("trial.sh", "echo $1")
	l.write("lib/a.sh", "")
	l.fails(2, "names trial.sh, which files does not bring", l.job(scripted+"files: [lib]", "--nats", clitest.StartCluster(t, 0).URL)...)
	l.fails(2, "no file or folder *.sh", l.job(scripted+"files: ['*.sh']")...)
	l.must(os.Symlink(".", filepath.Join(l.dir, "lib/self")))
	l.fails(2, "circle: lib/self is", l.job(scripted+"files: [lib]")...)
	l.must(os.Symlink("absent", filepath.Join(l.dir, "lib/broken")))
	l.fails(2, "lib/broken is a link that leads nowhere", l.job(scripted+"files: [lib]")...)
}
