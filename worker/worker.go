// Package worker takes tasks from the queue, keeps them alive, and stores their outcomes.
package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bayesq/bayesq/internal/badinput"
	"github.com/bayesq/bayesq/internal/machine"
	"github.com/bayesq/bayesq/internal/queue"
	"github.com/bayesq/bayesq/internal/spell"
	"github.com/bayesq/bayesq/internal/store"
	"github.com/bayesq/bayesq/internal/task"
	"github.com/bayesq/bayesq/internal/version"
)

// Options configure a worker. It trusts no task with its machine, so the allow-lists start empty.
type Options struct {
	// NATS is the URL of the cluster. Credentials come from the environment, as in the nats CLI.
	NATS string
	// Lease and Replicas set up the queue if this process is the first to use it.
	Lease    time.Duration
	Replicas int

	// Name defaults to the host's name and the process id.
	Name string
	// Slots is the number of tasks run at once: by default one a GPU, else one a core.
	Slots int
	GPUs  []string
	// Kinds are the kinds of job to take; by default all.
	Kinds []string
	// Memory is the budget in bytes that the slots share; by default half of what the machine allows.
	Memory  int64
	TempDir string
	// Store is the folder or s3:// URL that jobs with a --store share.
	Store string

	// AllowCommands holds the leading arguments of the commands that tasks may run, in Workdir.
	AllowCommands [][]string
	Workdir       string
	// AllowEnv lets tasks set variables, such as PYTHONPATH, that change which code a command runs.
	AllowEnv []string
	// AllowRead holds the files, folders and s3:// prefixes that tasks may read.
	AllowRead []string

	// IdleExit, if positive, ends the worker after that long without a task.
	IdleExit time.Duration
	// Metrics is a HOST:PORT at which to serve /metrics, /healthz and /readyz.
	Metrics string
	Log     *slog.Logger
}

// A Host is the coordinator that runs a worker inside its own process.
type Host struct {
	Run string
	// Folder is the absolute path of the run folder, or empty if it is in S3.
	Folder string
	// Lent holds values, by key, that the worker then need not compute.
	Lent *sync.Map
}

type worker struct {
	Options
	queue    *queue.Queue
	host     Host
	store    store.Tree // nil without --store
	readable store.AllowList
	handlers map[string]handler
	cache    cache
	metrics  metrics

	// wake holds a token when a kind may have become worth asking for.
	wake chan struct{}

	mu        sync.Mutex
	maybeWork map[string]bool // by kind
	attempts  map[*attempt]bool
	lastBusy  time.Time
}

// Run works until ctx ends or the worker has been idle for too long. It then
// checkpoints its tasks, hands them back, and returns nil.
func Run(ctx context.Context, options Options) error {
	w, err := newWorker(options)
	if err != nil {
		return badinput.Wrap(err)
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
		Trouble: func(err error) {
			if err != nil {
				w.Log.Warn("waiting for NATS", "error", err)
			} else {
				w.Log.Info("NATS is back")
			}
		},
	})
	if err == nil {
		defer q.Close()
		for _, kind := range w.Kinds {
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

// RunInside is Run for a coordinator's own workers, which share its connection.
func RunInside(ctx context.Context, q *queue.Queue, host Host, options Options) error {
	w, err := newWorker(options)
	if err != nil {
		return badinput.Wrap(err)
	}
	w.host = host
	return w.work(ctx, q)
}

func newWorker(o Options) (*worker, error) {
	w := &worker{
		handlers: map[string]handler{}, wake: make(chan struct{}, 1),
		maybeWork: map[string]bool{}, attempts: map[*attempt]bool{}, lastBusy: time.Now(),
	}
	var known []string
	for _, h := range handlers() {
		if w.handlers[h.name] = h; !slices.Contains(known, h.kind) {
			known = append(known, h.kind)
		}
	}
	for _, kind := range o.Kinds {
		if !slices.Contains(known, kind) {
			return nil, fmt.Errorf("--kinds takes %s, not %q%s", strings.Join(known, ", "), kind, spell.Hint(kind, known))
		}
	}
	if len(o.Kinds) == 0 {
		o.Kinds = known
	}
	if o.Name == "" {
		host, _ := os.Hostname()
		o.Name = fmt.Sprintf("%s-%d", host, os.Getpid())
	}
	if o.Memory == 0 {
		o.Memory = machine.DefaultMemory()
	}
	o.Slots = cmp.Or(o.Slots, len(o.GPUs), machine.Cores())
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	w.Options = o
	return w, w.openPlaces()
}

// openPlaces checks the folders and stores that the options name.
func (w *worker) openPlaces() (err error) {
	if w.Store != "" {
		if w.store, err = store.At(w.Store); err != nil {
			return fmt.Errorf("--store: %w", err)
		}
	}
	for _, location := range w.AllowRead {
		canonical, err := store.Canonical(location)
		if err != nil {
			return fmt.Errorf("--allow-read: %w", err)
		}
		w.readable = append(w.readable, canonical)
	}
	if _, err := os.Stat(cmp.Or(w.Workdir, ".")); err != nil {
		return fmt.Errorf("--workdir: %w", err)
	}
	if slices.ContainsFunc(w.AllowCommands, func(prefix []string) bool { return len(prefix) == 0 }) {
		return errors.New("--allow-command needs at least the name of a program")
	}
	return nil
}

// drainTime is how long a stopping worker waits for NATS and the store to take its checkpoints.
const drainTime = 25 * time.Second

var (
	errDraining = errors.New("the worker is stopping")
	errIdle     = errors.New("idle for too long")
)

func (w *worker) work(ctx context.Context, q *queue.Queue) error {
	w.queue = q
	w.metrics.queue.Store(q)
	stopListening, err := w.listen()
	if err != nil {
		return err
	}
	defer stopListening()

	// Tasks stop computing when taking ends, and stop writing when alive does.
	taking, stopTaking := context.WithCancelCause(ctx)
	alive, die := context.WithCancel(context.WithoutCancel(ctx))
	defer die()
	var running sync.WaitGroup
	running.Go(func() { w.watchClock(taking, stopTaking) })
	free := make(chan int, w.Slots)
	for slot := range w.Slots {
		free <- slot
	}
	w.Log.Info("worker ready", "name", w.Name, "release", version.Release(), "slots", w.Slots, "memory", w.Memory, "kinds", strings.Join(w.Kinds, ","))
	for turn := 0; taking.Err() == nil; turn++ {
		select {
		case <-taking.Done():
		case slot := <-free:
			delivery, err := w.next(taking, turn)
			if err != nil {
				stopTaking(err)
				break
			}
			running.Go(func() { w.process(taking, alive, delivery, slot, free) })
		}
	}
	w.metrics.draining.Store(true)
	defer time.AfterFunc(drainTime, die).Stop()
	running.Wait()
	if err := context.Cause(taking); ctx.Err() == nil && !errors.Is(err, errIdle) {
		return err
	}
	w.Log.Info("worker stopped; its tasks are back in the queue", "reason", context.Cause(taking))
	return nil
}

func (w *worker) listen() (stop func(), err error) {
	stopWork, errWork := queue.Listen(w.queue, queue.Work, func(kind string) { w.expectWork(kind) })
	stopStops, errStops := queue.Listen(w.queue, queue.Stop, w.recheck)
	stopAnswers, errAnswers := queue.Answer(w.queue, w.describe)
	return func() { stopWork(); stopStops(); stopAnswers() }, errors.Join(errWork, errStops, errAnswers)
}

// watchClock asks for every kind now and then, since nothing announces a lapsed lease.
func (w *worker) watchClock(ctx context.Context, stop context.CancelCauseFunc) {
	for {
		w.expectWork(w.Kinds...)
		// The jitter keeps a worker that declines a task from always being the first to ask.
		period := min(w.queue.Tick(), time.Second)
		select {
		case <-ctx.Done():
			return
		case <-time.After(period/2 + rand.N(period)):
		}
		w.mu.Lock()
		if w.IdleExit > 0 && len(w.attempts) == 0 && time.Since(w.lastBusy) > w.IdleExit {
			stop(errIdle)
		}
		w.mu.Unlock()
	}
}

func (w *worker) expectWork(kinds ...string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, kind := range kinds {
		if slices.Contains(w.Kinds, kind) {
			w.maybeWork[kind] = true
		}
	}
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// next waits for a task. Each turn starts from another kind, so that none starves.
func (w *worker) next(ctx context.Context, turn int) (*queue.Delivery, error) {
	for {
		for i := range w.Kinds {
			kind := w.Kinds[(turn+i)%len(w.Kinds)]
			w.mu.Lock()
			maybe := w.maybeWork[kind]
			w.maybeWork[kind] = false
			w.mu.Unlock()
			if !maybe {
				continue
			}
			if delivery, err := w.queue.Take(ctx, kind); err != nil || delivery != nil {
				w.expectWork(kind)
				return delivery, err
			}
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-w.wake:
		}
	}
}

// recheck makes the attempts of a run look at once at whether they should go on.
func (w *worker) recheck(run string) {
	w.cache.forget(run)
	w.mu.Lock()
	defer w.mu.Unlock()
	for a := range w.attempts {
		if a.run == run {
			select {
			case a.stopNews <- struct{}{}:
			default:
			}
		}
	}
}

func (w *worker) describe(survey task.Survey) task.Worker {
	reply := task.Worker{
		Name: w.Name, Release: version.Release(), Kinds: w.Kinds,
		Slots: w.Slots, Busy: int(w.metrics.busy.Load()), AllowRead: w.readable,
	}
	if task.IsName(survey.Run) {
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
	case run == w.host.Run:
		return w.store.Sub(run), nil
	}
	own := w.store.Sub(run)
	if _, err := own.Size(ctx, task.Marker); err != nil {
		return nil, fmt.Errorf("its --store %s is not the job's %s (%w)", w.Store, theirs, err)
	}
	return own, nil
}
