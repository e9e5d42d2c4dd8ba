package coordinator

import (
	"cmp"
	"context"
	"log/slog"
	"math"
	"strings"
	"time"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/machine"
	"github.com/bayesq/bayesq/internal/cluster/host"
	"github.com/bayesq/bayesq/internal/cluster/queue"
	"github.com/bayesq/bayesq/internal/cluster/service"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/kinds"
)

// ServiceOptions configure a coordinator service. It trusts no job with its machine: it runs no command,
// and a job reads only the files that came with it and those under AllowRead.
type ServiceOptions struct {
	// NATS, Lease and Replicas are as in [Options].
	NATS     string
	Lease    time.Duration
	Replicas int

	// Dir is the folder or s3:// URL that holds the jobs and their run folders.
	Dir string
	// Store is the folder or s3:// URL that jobs with a --store share.
	Store string
	// AllowRead holds the folders and s3:// prefixes in which jobs' inputs are read, and so are not sent.
	AllowRead []string
	// Memory is the budget in bytes of each job; by default half of what the machine allows.
	Memory int64
	// TempDir holds the inputs of running jobs; by default the system's folder.
	TempDir string
	// Log, if set, is told of each job and of trouble with NATS.
	Log *slog.Logger
}

// Serve is the library form of `bayesq coordinator`. It drives detached jobs until ctx ends.
// They go on from where they were when it is next given the same Dir.
func Serve(ctx context.Context, o ServiceOptions) error {
	options := service.Options{Dir: o.Dir, Store: o.Store, Log: cmp.Or(o.Log, slog.New(slog.DiscardHandler)), Drive: o.drive}
	if _, err := store.At(o.Store); err != nil {
		return badinput.Errorf("--store: %w", err)
	}
	var err error
	if options.AllowRead, err = store.Allow(o.AllowRead); err != nil {
		return badinput.Errorf("--allow-read: %w", err)
	}
	var removeTemp func()
	if options.TempDir, removeTemp, err = machine.TempDir(o.TempDir); err != nil {
		return badinput.Wrap(err)
	}
	defer removeTemp()
	inside, isInside := host.From(ctx)
	q := inside.Queue
	options.Ready = inside.Ready
	if !isInside {
		q, err = queue.Connect(ctx, queue.Options{URL: o.NATS, Lease: o.Lease, Replicas: o.Replicas, Patience: math.MaxInt64 / 2}.LoggingTo(options.Log))
		if err == nil {
			defer q.Close()
		}
	}
	if err == nil {
		err = service.Serve(ctx, q, options)
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func (o ServiceOptions) drive(ctx context.Context, sitting service.Sitting) error {
	j, err := sitting.Origin.Job(kinds.Specs())
	if err != nil {
		return err
	}
	s := &session{sitting: &sitting, tracker: sitting.Shown, options: Options{
		Out: sitting.Out, Store: sitting.Store, Memory: o.Memory, TempDir: sitting.TempDir, Stdin: strings.NewReader(""),
	}}
	_, err = s.run(ctx, j, sitting.Shown.Show)
	return err
}
