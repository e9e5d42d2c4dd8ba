package main

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/bayesq/bayesq/internal/cluster/probe"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/testing/clitest"
)

// slots compares how busy 64 slots are with a near store and a far one. Each task sleeps for 2 s, reads
// a blob and writes one, and only its sleep counts as busy. The run folder is in S3 too.
func (b *bench) slots(rounds int) {
	const processes, slotsEach, sleep = 8, 8, 2 * time.Second
	shared := b.inS3()
	cluster := clitest.StartCluster(b, processes, "--workers", strconv.Itoa(slotsEach), "--store", shared)
	defer stop(cluster)
	busy := func(delay time.Duration) float64 {
		b.proxy.Inject(clitest.Delay(delay))
		out, ctx := b.inS3(), context.Background()
		took := b.seconds("probe", "--tasks", strconv.Itoa(rounds*processes*slotsEach), "--sleep", sleep.String(), "--nats", cluster.URL, "--store", shared, "-o", out)
		var result probe.Result
		folder, err := run.Open(ctx, out)
		b.check(err)
		_, err = folder.Result(ctx, &result)
		b.check(err)
		share := result.TasksPerSecond * sleep.Seconds() / (processes * slotsEach)
		fmt.Printf("with %v added to each call: slots %.0f%% busy over %.1f s of tasks; the command took %.1f s\n", delay, 100*share, result.Seconds, took)
		return share
	}
	near := busy(0)
	b.TimedAtLeast("busy with 250 ms to the store, over busy without", busy(250*time.Millisecond)/near, 0.8)
}

// outage compares a job that meets a minute of throttling with one that does not.
func (b *bench) outage() {
	job := func() float64 {
		return b.seconds("probe", "--tasks", "40", "--sleep", "1s", "--workers", "4", "-o", b.inS3())
	}
	calm := job()
	time.AfterFunc(4*time.Second, func() {
		b.proxy.Inject(clitest.SlowDown)
		time.AfterFunc(time.Minute, func() { b.proxy.Inject(nil) })
	})
	b.TimedAtMost("seconds that a minute of S3 errors adds to a job", job()-calm, 66)
}
