package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/internal/testing/clitest"
)

// pipeOf returns what a shell's <(...) does.
func pipeOf(t *testing.T, text string) string {
	r, w, err := os.Pipe()
	failOn(t, err)
	t.Cleanup(func() { failOn(t, r.Close()) })
	_, err = w.WriteString(text)
	failOn(t, errors.Join(err, w.Close()))
	return fmt.Sprint("/dev/fd/", r.Fd())
}

func TestAPipeGivesWhatItsFileGives(t *testing.T) {
	dir := t.TempDir()
	files := map[string]string{
		"DATA":  "g,y\na,1.5\nb,2\na,0.5\nb,3\n",
		"MODEL": "data { int N; vector[N] y; } parameters { real mu; } model { y ~ normal(mu, 1); }",
		"JOB":   "kind: naive-bayes\nlabel: g\ndata: " + filepath.Join(dir, "DATA") + "\n",
	}
	for name, text := range files {
		failOn(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	const sample = "mcmc sample MODEL --data DATA --seed 1 -o OUT"
	for _, c := range []struct{ command, piped, pipe string }{
		{sample, "DATA", "-"}, {sample, "MODEL", "-"}, {"run JOB -o OUT", "JOB", pipeOf(t, files["JOB"])},
		{"bayes train DATA --label g -o OUT", "DATA", "-"}, {"bayes table DATA --of g", "DATA", pipeOf(t, files["DATA"])},
	} {
		output := func(pipe string) string {
			args := strings.Fields(c.command + " --format csv")
			for i, arg := range args {
				switch {
				case arg == c.piped && pipe != "":
					args[i] = pipe
				case files[arg] != "":
					args[i] = filepath.Join(dir, arg)
				case arg == "OUT":
					args[i] = filepath.Join(t.TempDir(), "run")
				}
			}
			r := clitest.RunInput(t, files[c.piped], args...)
			expectExit(t, r, 0)
			return r.Stdout
		}
		if got, want := output(c.pipe), output(""); got != want || want == "" {
			t.Errorf("%s, with %s for %s, gave\n%swant\n%s", c.command, c.pipe, c.piped, got, want)
		}
	}
}
