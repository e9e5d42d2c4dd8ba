// Command store measures what a store's distance and outages cost, and what many small files do.
// It needs SeaweedFS's weed on PATH:
//
//	go run ./bench/store [-only slots,tiny,many,outage]
package main

import (
	"flag"
	"fmt"
	"strings"
	"time"

	"github.com/bayesq/bayesq/bench/internal/target"
	"github.com/bayesq/bayesq/internal/testing/clitest"
)

// A bench has an S3 server behind a proxy.
type bench struct {
	clitest.T
	target.Sheet
	bucket string
	proxy  *clitest.S3Proxy
	places int
}

func main() {
	clitest.Program(func(t clitest.T) {
		only := flag.String("only", "slots,tiny,many,outage", "the measurements to make")
		rounds := flag.Int("rounds", 15, "sleeping tasks for each slot")
		flag.Parse()
		b := &bench{T: t, bucket: clitest.StartS3(t)}
		b.proxy = clitest.StartS3Proxy(t)
		measurements := map[string]func(){"slots": func() { b.slots(*rounds) }, "tiny": b.tinyFiles, "many": b.manyFiles, "outage": b.outage}
		for name := range strings.SplitSeq(*only, ",") {
			if measurements[name] == nil {
				t.Fatalf("there is no measurement %q", name)
			}
			measurements[name]()
			b.proxy.Inject(nil)
		}
		if b.Missed {
			t.Fatalf("a target was missed")
		}
	})
}

// inS3 returns a folder of the bucket that is not yet in use.
func (b *bench) inS3() string {
	b.places++
	return fmt.Sprint(b.bucket, "/", b.places)
}

// seconds runs a command, which must succeed, and returns how long it took.
func (b *bench) seconds(args ...string) float64 {
	started := time.Now()
	if ended := clitest.Start(b, args...).Wait(); ended.Code != 0 {
		b.Fatalf("%v exits with %d:\n%s", args, ended.Code, ended.Stderr)
	}
	return time.Since(started).Seconds()
}

func (b *bench) check(err error) {
	if err != nil {
		b.Fatalf("%v", err)
	}
}

func stop(c *clitest.Cluster) {
	for _, p := range append(c.Workers, c.Server) {
		p.Kill()
	}
}
