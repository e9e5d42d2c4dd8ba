//go:build unix

package named

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheFilesOfACommand(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"train.py", "objective", "my script.R", "pkg/fit.py", "conf.yaml", "data.csv", "bin/solver", "bin/launch", "venv/python"} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(name), 0o777); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", filepath.Join(dir, "bin")+":"+os.Getenv("PATH"))
	// Code is marked by a star.
	for command, want := range map[string]string{
		"python3,-u,train.py,--config=conf.yaml,--data,data.csv": "train.py* conf.yaml* data.csv",
		"sh,objective":        "objective*",
		"./objective,pkg":     "./objective*",
		"Rscript,my script.R": "my script.R*",
		"python3,-m,pkg.fit":  "pkg/fit.py*",
		"sh,-c,python3 train.py <data.csv >/dev/stdout": "train.py* data.csv",
		"solver,data.csv":      "solver* data.csv",
		"launch,train.py":      "train.py*",
		"venv/python,train.py": "train.py*",
		"awk,BEGIN {}":         "",
	} {
		files, err := Find(t.Context(), dir, strings.Split(command, ","))
		var names []string
		for _, f := range files {
			if f.Code {
				f.Name += "*"
			}
			if f.Fingerprint != "" {
				names = append(names, f.Name)
			}
		}
		if got := strings.Join(names, " "); got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", command, got, err, want)
		}
	}
}
