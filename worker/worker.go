// Package worker is the library form of `bayesq worker`. It takes tasks from the queue, keeps them alive,
// and stores their outcomes.
package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/machine"
	"github.com/bayesq/bayesq/internal/base/spell"
	"github.com/bayesq/bayesq/internal/base/version"
	"github.com/bayesq/bayesq/internal/cluster/host"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/queue"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/kinds"
)

// Options configure a worker. It trusts no task with its machine, so the allow-lists start empty.
type Options struct {
	// NATS is the URL of the cluster. Credentials come from the environment, as in the nats CLI.
	NATS string
	// Lease is how long a silent worker keeps its task, and Replicas the number of copies of each stream.
	// They apply if this process is the first to use the cluster: by default 30 s, and 3 if it has several nodes.
	Lease    time.Duration
	Replicas int

	// Name defaults to the host's name and the process id.
	Name string
	// Slots is the number of tasks run at once: by default one a GPU, else one a core.
	Slots int
	// Cores is what the slots share, for tasks that state how many they need: by default the machine's,
	// or as many as the slots if those are given and GPUs are not.
	Cores int
	// GPUs holds values of CUDA_VISIBLE_DEVICES, which the slots take in turn.
	GPUs []string
	// Kinds are the kinds of job to take; by default all.
	Kinds []string
	// Memory is the budget in bytes that the slots share; by default half of what the machine allows.
	Memory int64
	// TempDir is the folder for spills; by default the system's.
	TempDir string
	// Store is the folder or s3:// URL that jobs with a --store share.
	Store string

	// AllowCommands holds the leading arguments of the commands that tasks may run, in Workdir.
	AllowCommands [][]string
	Workdir       string
	// AllowFiles lets a job bring files, among which its commands then run. So it can run any code that they name.
	AllowFiles bool
	// AllowEnv lets tasks set variables, such as PYTHONPATH, that change which code a command runs.
	AllowEnv []string
	// AllowRead holds the files, folders and s3:// prefixes that tasks may read.
	AllowRead []string

	// IdleExit, if positive, ends the worker after that long without a task.
	IdleExit time.Duration
	// Metrics is a HOST:PORT at which to serve /metrics, /healthz and /readyz.
	Metrics string
	// Log, if set, is told of each task and of trouble with NATS.
	Log *slog.Logger
}

type worker struct {
	Options
	queue     *queue.Queue
	host      host.Host  // zero unless the worker is inside a coordinator
	store     store.Tree // nil without --store
	readable  store.AllowList
	handlers  map[string]plan.Handler
	cache     cache
	declined  sync.Map // by run, the reason that was last logged
	storeSeen sync.Map // the runs that were found in the store
	room      *room
	running   atomic.Int64 // the tasks that hold slots
	passedOn  task.ID      // the last task that was left to a worker with more room
	metrics   *metrics

	unpacking sync.Mutex // held while a job's files are unpacked or removed

	// stop ends the taking of tasks, for a cause that Run returns.
	stop context.CancelCauseFunc
	// wake holds a token when a kind may have become worth asking for.
	wake chan struct{}

	mu        sync.Mutex      // guards the rest
	maybeWork map[string]bool // by kind
	attempts  map[*attempt]bool
	lastBusy  time.Time
}

// Run works until ctx ends or the worker has been idle for too long. It then
// checkpoints its tasks, hands them back, and returns nil. A Stan model's print statements go to standard error.
func Run(ctx context.Context, options Options) error {
	w, err := newWorker(options)
	if err != nil {
		return badinput.Wrap(err)
	}
	if h, inside := host.From(ctx); inside {
		w.host = h
		return w.work(ctx, h.Queue)
	}
	var removeTemp func()
	if w.TempDir, removeTemp, err = machine.TempDir(w.TempDir); err != nil {
		return badinput.Wrap(err)
	}
	defer removeTemp()
	stop, err := w.serveMetrics()
	if err != nil {
		return badinput.Wrap(err)
	}
	defer stop()
	q, err := queue.Connect(ctx, queue.Options{
		URL: w.NATS, Lease: w.Lease, Replicas: w.Replicas, Patience: cmp.Or(w.IdleExit, math.MaxInt64/2),
	}.LoggingTo(w.Log))
	if err == nil {
		defer q.Close()
		// Every kind, taken or not, so that a cluster has one lease.
		for _, kind := range kinds.Names() {
			err = cmp.Or(err, q.Declare(ctx, kind))
		}
	}
	if ctx.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}
	return w.work(ctx, q)
}

func newWorker(o Options) (*worker, error) {
	w := &worker{
		handlers: map[string]plan.Handler{}, wake: make(chan struct{}, 1),
		maybeWork: map[string]bool{}, attempts: map[*attempt]bool{}, lastBusy: time.Now(),
	}
	if o.Slots < 0 || o.Cores < 0 || o.Memory < 0 || o.IdleExit < 0 {
		return nil, errors.New("a worker's slots, memory and idle time cannot be negative")
	}
	for _, kind := range kinds.All {
		for _, h := range kind.Handlers {
			w.handlers[h.Type] = h
		}
	}
	known := kinds.Names()
	for _, kind := range o.Kinds {
		if !slices.Contains(known, kind) {
			return nil, fmt.Errorf("--kinds takes %s, not %q%s", strings.Join(known, ", "), kind, spell.Hint(kind, known))
		}
	}
	if len(o.Kinds) == 0 {
		o.Kinds = known
	}
	if o.Name == "" {
		hostname, _ := os.Hostname()
		o.Name = fmt.Sprintf("%s-%d", hostname, os.Getpid())
	}
	if o.Memory == 0 {
		o.Memory = machine.DefaultMemory()
	}
	if len(o.GPUs) == 0 {
		o.Cores = cmp.Or(o.Cores, o.Slots)
	}
	o.Cores = cmp.Or(o.Cores, machine.Cores())
	o.Slots = cmp.Or(o.Slots, len(o.GPUs), machine.Cores())
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	w.Options, w.room = o, newRoom(o)
	w.metrics = newMetrics(w.room)
	return w, w.openPlaces()
}

// openPlaces checks the folders and stores that the options name.
func (w *worker) openPlaces() (err error) {
	if w.Store != "" {
		if w.store, err = store.At(w.Store); err != nil {
			return fmt.Errorf("--store: %w", err)
		}
	}
	if w.readable, err = store.Allow(w.AllowRead); err != nil {
		return fmt.Errorf("--allow-read: %w", err)
	}
	if _, err := os.Stat(cmp.Or(w.Workdir, ".")); err != nil {
		return fmt.Errorf("--workdir: %w", err)
	}
	if slices.ContainsFunc(w.AllowCommands, func(prefix []string) bool { return len(prefix) == 0 }) {
		return errors.New("--allow-command needs at least the name of a program")
	}
	return nil
}

func (w *worker) describe(survey task.Survey) task.Worker {
	reply := task.Worker{
		Name: w.Name, Release: version.Release(), Kinds: w.Kinds,
		Slots: w.Slots, Busy: w.room.busy(), HasRoom: w.room.has(survey.Needs), AllowRead: w.readable,
	}
	if _, hasDeclined := w.declined.Load(survey.Run); hasDeclined {
		reply.HasRoom = false
	}
	if survey.Run != "" && !w.serves(survey.Run) {
		reply.Kinds = nil
	} else if task.IsName(survey.Run) {
		ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
		defer cancel()
		if _, err := w.storeOf(ctx, survey.Run, survey.Store); err != nil {
			reply.StoreProblem = err.Error()
		}
	}
	return reply
}

// storeOf returns the store of a run whose coordinator uses the given one. The
// worker never opens that location itself: it looks for the run in its own --store.
func (w *worker) storeOf(ctx context.Context, run, theirs string) (store.Store, error) {
	switch {
	case theirs == "":
		return w.queue.Store(run), nil
	case w.store == nil:
		return nil, fmt.Errorf("it has no --store, and the job uses %s", theirs)
	}
	own := w.store.Sub(run)
	if _, seen := w.storeSeen.Load(run); seen || run == w.host.Run {
		return own, nil
	}
	if _, err := own.Size(ctx, task.Marker); err != nil {
		return nil, fmt.Errorf("its --store %s is not the job's %s (%w)", w.Store, theirs, err)
	}
	w.storeSeen.Store(run, true)
	return own, nil
}
