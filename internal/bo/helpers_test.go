//go:build unix

package bo_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/internal/bo/study"
	"github.com/bayesq/bayesq/internal/testing/clitest"
)

func TestMain(m *testing.M) { clitest.Main(m) }

const unitX = "params: {x: {type: float, low: 0, high: 1}}\n"

// A lab is a folder with a job file, its inputs and its run.
type lab struct {
	*testing.T
	dir, out string
}

func newLab(t *testing.T) lab {
	t.Parallel()
	dir := t.TempDir()
	return lab{t, dir, filepath.Join(dir, "run")}
}

func (l lab) must(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

func (l lab) write(name, text string) string {
	path := filepath.Join(l.dir, name)
	l.must(os.MkdirAll(filepath.Dir(path), 0o777))
	l.must(os.WriteFile(path, []byte(text), 0o777))
	return path
}

func (l lab) read(name string) string {
	data, err := os.ReadFile(filepath.Join(l.dir, name))
	l.must(err)
	return string(data)
}

// job returns the arguments that run a search with the given keys.
func (l lab) job(keys string, flags ...string) []string {
	return append([]string{"run", l.write("job.in.yaml", "kind: bo\nseed: 1\n"+keys), "-o", l.out}, flags...)
}

func (l lab) ok(args ...string) clitest.Result {
	l.Helper()
	return clitest.OK(l, args...)
}

func (l lab) fails(code int, want string, args ...string) clitest.Result {
	l.Helper()
	r := clitest.Run(l, args...)
	if r.Code != code || !strings.Contains(r.Stderr, want) {
		l.Errorf("%v: exit %d, want %d and %q in:\n%s", args, r.Code, code, want, r.Stderr)
	}
	return r
}

func (l lab) wantIn(text string, parts ...string) {
	l.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			l.Errorf("%q is not in:\n%.3000s", part, text)
		}
	}
}

func (l lab) decode(into any, args ...string) {
	l.Helper()
	l.must(json.Unmarshal([]byte(l.ok(append(args, "--format", "json")...).Stdout), into))
}

func (l lab) result() (result study.Result) {
	l.must(json.Unmarshal([]byte(l.read("run/result.json")), &result))
	return result
}

type row struct {
	Trial                int
	State, Worker, Error string
	Value                *float64
	X                    float64 `json:"params_x"`
}

func (l lab) trials() (rows []row) {
	l.decode(&rows, "bo", "trials", l.out)
	return rows
}

// worker starts a worker of one slot, in a folder of its name that holds the script.
func (l lab) worker(url, name, script string) {
	dir := filepath.Dir(l.write(name+"/trial.sh", script))
	clitest.Start(l, "worker", "--nats", url, "--name", name, "--workers", "1", "--workdir", dir, "--allow-command", "sh trial.sh").Await("worker ready")
}
