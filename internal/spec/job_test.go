package spec

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

type filesSpec struct {
	Files []string `key:"files,path"`
	Count int      `key:"count" default:"1"`
}

func (*filesSpec) Kind() string     { return "files" }
func (*filesSpec) Check(*Job) error { return nil }

func TestAJobMadeAgainElsewhereNamesItsUsersFiles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "job.yaml")
	if err := os.WriteFile(path, []byte("{kind: files, files: [a.txt, ~/b.txt]}"), 0o666); err != nil {
		t.Fatal(err)
	}
	j, err := Load([]Spec{new(filesSpec)}, path, Setting{Key: "count", Value: "3"})
	if err != nil {
		t.Fatal(err)
	}
	origin := j.Origin()
	origin.Path, origin.Workdir, origin.Home = "jobs/job.yaml", "/their/work", "/their/home"
	again, err := origin.Job([]Spec{new(filesSpec)})
	if err != nil {
		t.Fatal(err)
	}
	text, err := again.Resolved("run")
	if want := "files: [/their/work/jobs/a.txt, /their/home/b.txt]\ncount: 3"; err != nil || !strings.Contains(string(text), want) {
		t.Errorf("got %s, %v; want %s", text, err, want)
	}
}
