//go:build !race

// The race detector's own memory would pass the cap.

package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"

	"github.com/bayesq/bayesq/internal/base/limits"
	"github.com/bayesq/bayesq/internal/testing/clitest"
)

// gzipped returns a small archive of a head and then so many MiB of one byte.
func gzipped(t *testing.T, head, filler string, mebibytes int) string {
	t.Helper()
	member := func(text string) string {
		var out bytes.Buffer
		w := gzip.NewWriter(&out)
		_, err := w.Write([]byte(text))
		failOn(t, err)
		failOn(t, w.Close())
		return out.String()
	}
	return member(head) + strings.Repeat(member(strings.Repeat(filler, 1<<20)), mebibytes)
}

func TestInputPastALimitIsRefusedWithinAMemoryCap(t *testing.T) {
	const memoryCap, vast = 512 << 20, 8 << 30
	aliases := "kind: mcmc\na0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := range 9 {
		aliases += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 8))
	}
	dir := t.TempDir()
	model := filepath.Join(dir, "model.stan")
	failOn(t, os.WriteFile(model, []byte("data { int N; } parameters { vector[N] x; } model { x ~ std_normal(); }"), 0o600))

	for _, c := range []struct {
		file, content string
		size          int64 // to which the file is extended by a hole
		command, want string
	}{
		{"vast.yaml", "kind: mcmc\n", vast, "run FILE -o OUT", "4 MiB"},
		{"aliases.yaml", aliases, 0, "run FILE -o OUT", "a job may hold"},
		{"deep.yaml", "kind: " + strings.Repeat("[", 100) + strings.Repeat("]", 100), 0, "run FILE -o OUT", "nested 32 deep"},
		{"vast.stan", "model {}", vast, "mcmc check FILE", "larger than 4 MiB"},
		{"deep.stan", "model { target += " + strings.Repeat("(", 1e6), 0, "mcmc check FILE", "500 deep"},
		{"loop.stan", "#include loop.stan\n", 0, "mcmc check FILE", "includes itself"},
		{"vast.json", `{"N": 1}`, vast, "mcmc check MODEL --data FILE", "larger than 2048 MiB"},
		{"deep.json", `{"N": ` + strings.Repeat("[", 1e6), 0, "mcmc check MODEL --data FILE", "nests more than 500 deep"},
		{"sizes.json", `{"N": 2000000000}`, 0, "mcmc check MODEL --data FILE", "more elements than the limit"},
		{"vast.csv", "a\n" + strings.Repeat("1\n", 1<<20), vast, "bayes table FILE --of a", "over 2 GiB"},
		{"long.csv.gz", gzipped(t, "a,b\n1,2\n3,", "x", 1024), 0, "bayes table FILE --of a", "over 64 MiB"},
		{"wide.csv.gz", gzipped(t, "a,b\n1,2\n3,4\n", ",", 2), 0, "mcmc summary FILE", fmt.Sprint(limits.TableColumns, " cells")},
		{"word.txt.gz", gzipped(t, "a b\n", "x", 1024), 0, "ngram train FILE -o OUT --memory 128M", "without a space"},
		{"counts.arpa", "\\data\\\nngram 1=2000000000\n\n\\1-grams:\n-1\ta\n\n\\end\\\n", 0, "ngram next FILE a", "2000000000"},
	} {
		t.Run(c.file, func(t *testing.T) {
			path := filepath.Join(dir, c.file)
			failOn(t, os.WriteFile(path, []byte(c.content), 0o600))
			if c.size > 0 {
				failOn(t, os.Truncate(path, c.size))
			}
			args, paths := strings.Fields(c.command), strings.NewReplacer("FILE", path, "MODEL", model, "OUT", path+".run")
			for i := range args {
				args[i] = paths.Replace(args[i])
			}
			// Each thread's stack counts towards the cap.
			p := clitest.StartEnv(t, []string{"GOMAXPROCS=2", "XDG_CACHE_HOME=" + dir}, args...)
			p.CapMemory(memoryCap)
			r := p.Wait()
			expectExit(t, r, 2, c.want)
			if strings.Contains(r.Stderr, "goroutine ") { // a crash has the exit code 2 too
				t.Errorf("it crashed:\n%s", r.Stderr)
			}
		})
	}
}
