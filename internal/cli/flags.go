package cli

import (
	"cmp"
	"fmt"
	"os"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/machine"
	"github.com/bayesq/bayesq/internal/cluster/queue"
)

// resourceFlags say what a process that runs tasks may use.
type resourceFlags struct {
	cmd            *cobra.Command
	workers        int
	gpus           []string
	memory         byteSize
	store, tempDir string
}

func addResourceFlags(cmd *cobra.Command, defaultWorkers, defaultStore string) *resourceFlags {
	r := &resourceFlags{cmd: cmd}
	flags := cmd.Flags()
	flags.IntVar(&r.workers, "workers", 0, "Run `N` tasks at once in this process. (default "+defaultWorkers+")")
	flags.StringSliceVar(&r.gpus, "gpus", nil, "Make a slot of each GPU in a `LIST` such as 0,1, and set CUDA_VISIBLE_DEVICES.")
	flags.Var(&r.memory, "memory", "Memory budget of this process, such as 256M. (default half of what the machine allows)")
	flags.StringVar(&r.tempDir, "temp-dir", "", "The `DIR` for spills. (default the system's)")
	flags.StringVar(&r.store, "store", "", "Where tasks keep bulk data: a `DIR` or an s3:// URL. (default "+defaultStore+")")
	return r
}

// maxWorkers is far beyond any machine, and stops a slip of the finger from filling its memory.
const maxWorkers = 10000

// apply checks the flags, and holds the garbage collector to a budget that the user gave.
func (r *resourceFlags) apply(mayHaveNoWorkers bool) (restore func(), err error) {
	if r.workers < 0 || r.workers > maxWorkers || r.workers == 0 && r.cmd.Flags().Changed("workers") && !mayHaveNoWorkers {
		return nil, badinput.Errorf("--workers must be from 1 to %d, got %d", maxWorkers, r.workers)
	}
	if r.memory == 0 {
		return func() {}, nil
	}
	before := debug.SetMemoryLimit(machine.RuntimeLimit(int64(r.memory)))
	return func() { debug.SetMemoryLimit(before) }, nil
}

// A byteSize is a flag such as 256M or 1.5GiB. Its units are powers of 1024.
type byteSize int64

func (b *byteSize) Type() string   { return "SIZE" }
func (b *byteSize) String() string { return strconv.FormatInt(int64(*b), 10) }

func (b *byteSize) Set(text string) error {
	size, err := machine.ParseSize(text)
	*b = byteSize(size)
	return err
}

// clusterFlags select a cluster.
type clusterFlags struct {
	url      string
	lease    time.Duration
	replicas int
}

func addClusterFlags(cmd *cobra.Command) *clusterFlags {
	c := &clusterFlags{}
	flags := cmd.Flags()
	flags.StringVar(&c.url, "nats", "", "The `URL` of the cluster. (default $BAYESQ_NATS)")
	flags.IntVar(&c.replicas, "replicas", 0, "Keep `N` copies of each NATS stream. (default 3 if NATS has several nodes)")
	return c
}

// withLease adds --lease, for the commands that queue or take tasks.
func (c *clusterFlags) withLease(cmd *cobra.Command) *clusterFlags {
	cmd.Flags().Var((*leaseFlag)(&c.lease), "lease", "How long a silent worker keeps its task; the first process to use a cluster sets it. (default "+queue.DefaultLease.String()+")")
	return c
}

// address is read late, so that help never shows the credentials in the variable.
func (c *clusterFlags) address() string { return cmp.Or(c.url, os.Getenv("BAYESQ_NATS")) }

// options is for the commands that need a cluster.
func (c *clusterFlags) options() (queue.Options, error) {
	if c.address() == "" {
		return queue.Options{}, badinput.Errorf("name the cluster with --nats URL or BAYESQ_NATS")
	}
	return queue.Options{URL: c.address(), Lease: c.lease, Replicas: c.replicas}, nil
}

type leaseFlag time.Duration

func (l *leaseFlag) Type() string   { return "TIME" }
func (l *leaseFlag) String() string { return strings.TrimPrefix(time.Duration(*l).String(), "0s") }

func (l *leaseFlag) Set(text string) error {
	lease, err := time.ParseDuration(text)
	*l = leaseFlag(lease)
	if err != nil || lease < queue.MinLease {
		return fmt.Errorf("it must be a time of at least %v, such as 30s", queue.MinLease)
	}
	return nil
}
