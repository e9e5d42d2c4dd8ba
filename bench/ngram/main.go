//go:build unix

// Command ngram compares n-gram training and scoring with KenLM, at order 5.
//
//	go run ./bench/ngram -bayesq ./bayesq -kenlm KENLM/build/bin -train en.train.txt -test en.test.txt
//
// It needs a quiet machine with two cores or more, and 6 GB in -dir. Name checks after the flags to run only those.
// The check scale runs only by name: it needs MinIO, 60 GB and about half an hour.
package main

import (
	"bytes"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/bayesq/bayesq/bench/internal/peak"
	"github.com/bayesq/bayesq/bench/internal/target"
	"github.com/bayesq/bayesq/internal/testing/clitest"
)

type bench struct {
	bayesq, kenlm, train, test, dir string
	spm, chinese, minio             string
	gigabytes                       float64
	repeats                         int
	t                               clitest.T
	target.Sheet
}

func main() { clitest.Program(run) }

func run(t clitest.T) {
	defer func() {
		if cause := recover(); cause != nil {
			t.Fatalf("%v", cause) // which stops any servers
		}
	}()
	b := bench{t: t}
	flag.StringVar(&b.bayesq, "bayesq", "bayesq", "the program to measure")
	flag.StringVar(&b.kenlm, "kenlm", "", "the folder of lmplz, build_binary and query")
	flag.StringVar(&b.train, "train", "", "the training text")
	flag.StringVar(&b.test, "test", "", "the held-out text")
	flag.StringVar(&b.spm, "spm", "", "the folder of spm_train and spm_encode, for the checks pieces and filter")
	flag.StringVar(&b.chinese, "chinese", "", "some Chinese text, for the same")
	flag.Float64Var(&b.gigabytes, "gigabytes", 2, "the size of the text of the check scale")
	flag.StringVar(&b.minio, "minio", "minio", "the S3 server of the check scale")
	flag.StringVar(&b.dir, "dir", "", "where to make a temporary folder")
	flag.IntVar(&b.repeats, "repeats", 3, "runs of each short measurement, of which the fastest counts")
	flag.Parse()
	if b.kenlm == "" || b.train == "" || b.test == "" {
		log.Fatal("give -kenlm, -train and -test")
	}
	b.runChecks(flag.Args())
	if b.Missed {
		t.Fatalf("a target was missed")
	}
}

func (b *bench) runChecks(only []string) {
	b.dir = must(os.MkdirTemp(b.dir, "ngram-bench-"))
	defer func() { _ = os.RemoveAll(b.dir) }()
	checks := map[string]func(){"speed": b.speed, "queries": b.queries, "memory": b.memory, "balance": b.balance, "size": b.size, "pieces": b.pieces, "filter": b.filter, "scale": b.scale}
	if len(only) == 0 {
		only = []string{"speed", "queries", "memory", "balance", "size"}
		if b.spm != "" {
			only = append(only, "pieces", "filter")
		}
	}
	for _, name := range only {
		if checks[name] == nil {
			log.Panicf("no check is named %s; there are %s", name, slices.Sorted(maps.Keys(checks)))
		}
		fmt.Println("#", name)
		checks[name]()
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return v
}

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

// A cost is what one process took.
type cost struct {
	cpu, wall, peakMB float64
	stdout            string
}

func (c cost) String() string {
	return fmt.Sprintf("%.2f s CPU, %.2f s wall, %.0f MB", c.cpu, c.wall, c.peakMB)
}

// measure runs a program on the file input, if any. Its output is kept only if wanted.
func measure(input string, wantOutput bool, argv ...string) cost {
	cmd := exec.Command(argv[0], argv[1:]...)
	var stdout, stderr bytes.Buffer
	cmd.Stderr = &stderr
	if wantOutput {
		cmd.Stdout = &stdout
	}
	if input != "" {
		f := must(os.Open(input))
		defer f.Close()
		cmd.Stdin = f
	}
	syscall.Sync() // so that no program pays for the writes of the one before
	start := time.Now()
	if err := cmd.Run(); err != nil {
		log.Panicf("%s: %v\n%s", strings.Join(argv, " "), err, &stderr)
	}
	wall, state := time.Since(start), cmd.ProcessState
	return cost{(state.UserTime() + state.SystemTime()).Seconds(), wall.Seconds(), peak.Bytes(state) / 1e6, stdout.String()}
}

// A trial is a measurement that is short enough to repeat.
type trial struct {
	label string
	run   func() cost
}

// fastest prints and returns the least times, and the highest peak, of several runs of each trial.
// They take turns, so that a slow spell of the machine falls on all alike.
func fastest(rounds int, trials ...trial) []cost {
	best := make([]cost, len(trials))
	for round := range max(rounds, 1) {
		for i, t := range trials {
			c := t.run()
			if round > 0 {
				c.cpu, c.wall, c.peakMB = min(best[i].cpu, c.cpu), min(best[i].wall, c.wall), max(best[i].peakMB, c.peakMB)
			}
			best[i] = c
		}
	}
	for i, t := range trials {
		show(t.label, best[i])
	}
	return best
}

func show(label string, c cost) cost {
	fmt.Printf("      %s: %v\n", label, c)
	return c
}

const lmplzARPA = "lmplz.arpa"

func (b *bench) lmplz(memory string) cost {
	must(0, os.RemoveAll(b.path(lmplzARPA)))
	return measure(b.train, false, filepath.Join(b.kenlm, "lmplz"), "-o", "5", "-S", memory, "-T", b.dir+"/", "--arpa", b.path(lmplzARPA))
}

func (b *bench) ours(corpus string, flags ...string) cost {
	must(0, os.RemoveAll(b.path("run")))
	args := []string{b.bayesq, "ngram", "train", corpus, "--order", "5", "-o", b.path("run"), "--temp-dir", b.dir, "--format", "json"}
	return measure("", true, slices.Concat(args, flags)...)
}
