//go:build unix

package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/bayesq/bayesq/bench/internal/peak"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/testing/clitest"
)

// writeSimulated writes text whose words follow Zipf's law, and half of the time depend on the word before.
// Of 2 GB, over 20 million words are distinct.
func writeSimulated(out io.Writer, seed uint64, size int, vocabulary float64) {
	r, word := rand.New(rand.NewPCG(seed, 0)), uint64(0)
	var line []byte
	for ; size > 0; size -= len(line) {
		line = line[:0]
		for range 5 + r.IntN(30) {
			draw := r.Float64()
			if r.IntN(2) == 0 {
				draw = float64((word+uint64(r.IntN(3)))*0x9e3779b97f4a7c15>>11) / (1 << 53)
				draw *= draw
			}
			word = uint64(math.Pow(vocabulary, draw))
			line = append(strconv.AppendUint(append(line, 'w'), word, 36), ' ')
		}
		line[len(line)-1] = '\n'
		must(out.Write(line))
	}
}

// An s3Cluster runs jobs on one worker process of two slots, with their text, store and run folders in S3.
type s3Cluster struct {
	*bench
	nats, bucket string
}

// startS3 returns a bucket in MinIO. The tests' SeaweedFS takes more CPU time than the training does, and frees its disk late.
func (b *bench) startS3() string {
	const bucket = "s3://bayesq"
	must(0, os.MkdirAll(b.path("s3/bayesq"), 0o777))
	address := clitest.Loopback(clitest.FreePorts(1))
	clitest.StartProgram(b.t, []string{
		"MINIO_ROOT_USER=" + os.Getenv("AWS_ACCESS_KEY_ID"), "MINIO_ROOT_PASSWORD=" + clitest.S3Secret,
		"MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_API_ODIRECT=off", "MINIO_API_DELETE_CLEANUP_INTERVAL=10s",
	}, b.minio, "--no-compat", "server", "--address", address, "--certs-dir", b.path("certs"), b.path("s3"))
	must(0, os.Setenv("AWS_ENDPOINT_URL", "http://"+address))
	return bucket // calls wait for the server to come up
}

func (b *bench) scale() {
	const mostMB = (1 << 30) / 1e6
	c := s3Cluster{b, clitest.StartCluster(b.t, 0).URL, b.startS3()}
	size := int(b.gigabytes * 1e9)
	whole := c.upload("whole", size)
	coordinator, few := c.train("64 partitions", whole, "64")
	model := summary(coordinator)
	fmt.Printf("      it has %d tokens, %d words and %.0f n-grams\n", model.Tokens, model.Ngrams[0], sum(model.Ngrams))
	b.AtLeast("millions of distinct words for each GB", float64(model.Ngrams[0])/1e6/b.gigabytes, 10)
	b.TimedAtMost("the coordinator's share of the CPU time", coordinator.cpu/few.cpu, 0.03)
	b.AtMost("training, peak MB", few.peakMB, mostMB)

	must(0, os.Setenv("XDG_CACHE_HOME", b.dir))
	b.AtMost("indexing, peak MB", show("indexing", measure(os.DevNull, false, b.bayesq, "ngram", "score", c.bucket+"/run64", "--memory", "1G")).peakMB, mostMB)
	show("scoring all the text, whose peak is mostly the mapped index", measure("", false, b.bayesq, "ngram", "score", c.bucket+"/run64", whole, "--memory", "1G", "-o", c.bucket+"/scores"))
	c.remove("run64")

	quarter := c.upload("quarter", size/4)
	_, small := c.train("a quarter of the text", quarter, "16")
	b.TimedAtMost("four times the text, multiple of the CPU time", few.cpu/small.cpu, 4*1.2)

	_, many := c.train("1,024 partitions", whole, "1024")
	b.TimedAtMost("1,024 partitions, multiple of the CPU time of 64", many.cpu/few.cpu, 1.5)
	b.AtMost("1,024 partitions, peak MB", many.peakMB, mostMB)
}

// remove makes room for the next model.
func (c s3Cluster) remove(run string) {
	must(0, must(store.At(c.bucket)).DeleteAll(context.Background(), run))
}

func (c s3Cluster) upload(name string, size int) string {
	const files = 32
	folder := must(store.At(c.bucket + "/" + name))
	for i := range uint64(files) {
		must(0, store.Write(context.Background(), folder, fmt.Sprint(i, ".txt"), store.Volatile, func(w io.Writer) error {
			out := bufio.NewWriter(w)
			writeSimulated(out, i, size/files, 0.02*float64(size))
			return out.Flush()
		}))
	}
	return c.bucket + "/" + name
}

// train returns the cost of the coordinator, and that of it and the worker.
func (c s3Cluster) train(label, text, partitions string) (coordinator, both cost) {
	shared := []string{"--nats", c.nats, "--store", c.bucket + "/store", "--memory", "1G", "--temp-dir", c.dir}
	worker := exec.Command(c.bayesq, slices.Concat([]string{"worker", "--workers", "2", "--allow-read", c.bucket}, shared)...)
	messages := bufio.NewScanner(must(worker.StderrPipe()))
	must(0, worker.Start())
	defer func() { _ = worker.Process.Kill() }()
	for messages.Scan() && !strings.Contains(messages.Text(), "worker ready") {
	}
	go func() {
		for messages.Scan() {
		}
	}()
	coordinator = measure("", true, slices.Concat([]string{c.bayesq, "ngram", "train", text, "--partitions", partitions, "-o", c.bucket + "/run" + partitions, "--format", "json"}, shared)...)
	must(0, worker.Process.Signal(syscall.SIGTERM))
	_ = worker.Wait() // a signal ends it
	state := worker.ProcessState
	both = cost{cpu: coordinator.cpu + (state.UserTime() + state.SystemTime()).Seconds(), wall: coordinator.wall, peakMB: max(coordinator.peakMB, peak.Bytes(state)/1e6)}
	fmt.Printf("      %s: %v; of which the coordinator: %v\n", label, both, coordinator)
	return coordinator, both
}
