package service

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"time"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/cluster/queue"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/files/bundle"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/spec"
)

// ErrCancelled is the end of a job that `bayesq jobs cancel` stopped.
var ErrCancelled = errors.New("the job was cancelled")

var errReplaced = errors.New("the job was submitted again")

// A Sitting is one spell of driving a job. Its context leads every name of a user's file to the copy that was shipped.
type Sitting struct {
	Service string
	Queue   *queue.Queue
	Origin  spec.Origin
	// Out is the run folder, which holds a run to resume, and Folder is what its user calls it.
	Out, Folder string
	// Store is empty if NATS holds the job's bulk data.
	Store, TempDir string
	Shown          *progress.Tracker
	// Begun is to be called once the job can no longer be refused.
	Begun func()
}

type sitting struct {
	Sitting
	interrupt    context.CancelCauseFunc
	begun, ended chan struct{}
	err          error // set before ended is closed
}

// start drives the job in the background. A job that was just submitted goes on although it was cancelled before.
func (j *job) start(submitted bool) *sitting {
	s := j.service
	ctx, interrupt := context.WithCancelCause(s.alive)
	j.mu.Lock()
	defer j.mu.Unlock()
	stored, order := j.stored, j.stored.Order
	next := &sitting{interrupt: interrupt, begun: make(chan struct{}), ended: make(chan struct{})}
	next.Sitting = Sitting{
		Service: s.id, Queue: s.queue, Origin: order.Origin, Out: j.location(), Folder: order.Folder,
		Shown: new(progress.Tracker), Begun: sync.OnceFunc(func() { close(next.begun) }),
	}
	j.sitting = next
	s.Log.Info("job running", "id", j.id, "name", order.Origin.Name, "kind", order.Origin.Kind)
	s.driving.Go(func() {
		defer close(next.ended)
		defer interrupt(nil)
		next.err = s.persevere(ctx, stored, next, submitted)
		if next.err != nil && ctx.Err() != nil {
			next.err = context.Cause(ctx)
		}
		refused := submitted && next.err != nil && !next.hasBegun()
		if !refused && (next.err == nil || ctx.Err() == nil || errors.Is(next.err, ErrCancelled)) {
			j.end(context.WithoutCancel(ctx), next.err)
		}
	})
	return next
}

// persevere drives a job to an end of its own. Once a job has been accepted, trouble with this machine, its
// set-up or the store only makes it wait: nobody is there to submit it again.
func (s *service) persevere(ctx context.Context, stored storedJob, current *sitting, submitted bool) error {
	for ; ; submitted = false {
		begun, sitting := false, current.Sitting
		sitting.Begun = func() { begun = true; current.Begun() }
		err := s.drive(ctx, stored, sitting, submitted)
		passing := errors.As(err, new(*store.Error)) && !badinput.Is(err) && !errors.Is(err, store.ErrFull) && !errors.As(err, new(*queue.Refusal))
		if err == nil || ctx.Err() != nil || errors.Is(err, ErrCancelled) || submitted && !begun || begun && !passing {
			return err
		}
		s.Log.Warn("job waiting", "id", stored.Job.Run, "reason", err)
		current.Shown.Show(progress.Waiting("the coordinator service, which keeps trying: " + err.Error()))
		select {
		case <-ctx.Done():
			return err
		case <-time.After(s.queue.Tick()):
		}
	}
}

func (s *sitting) hasBegun() bool {
	select {
	case <-s.begun:
		return true
	default:
		return false
	}
}

// awaitBeginning returns why the job was refused, or nil once it cannot be.
func (s *sitting) awaitBeginning() error {
	select {
	case <-s.begun:
	case <-s.ended:
	}
	if s.hasBegun() {
		return nil
	}
	return s.err
}

// stop returns once nothing drives the job.
func (j *job) stop(cause error) {
	j.mu.Lock()
	current := j.sitting
	j.mu.Unlock()
	if current != nil {
		current.interrupt(cause)
		<-current.ended
	}
}

func (s *service) drive(ctx context.Context, stored storedJob, sitting Sitting, submitted bool) (err error) {
	order := stored.Order
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("bug in bayesq: %v\n%s", p, debug.Stack())
		}
	}()
	if !submitted {
		record, _, err := queue.Get[task.Job](ctx, s.queue, queue.JobKey(order.Run))
		if err != nil {
			return err
		} else if record.State == task.JobCancelled {
			return ErrCancelled
		}
	}
	if order.Store != "" {
		sitting.Store = s.Store
		if err := s.checkStore(ctx, order, submitted); err != nil {
			return err
		}
	}
	own, err := os.MkdirTemp(s.TempDir, "job-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(own) //nolint:errcheck // what stays goes when the service exits
	if own, err = store.Canonical(own); err != nil {
		return err
	}
	root := filepath.Join(own, "inputs")
	sitting.TempDir = filepath.Join(own, "temp")
	if err := errors.Join(os.Mkdir(root, 0o700), os.Mkdir(sitting.TempDir, 0o700)); err != nil {
		return err
	}
	inputs, err := s.files.Open(ctx, stored.Inputs, 0, store.ToEnd)
	if err != nil {
		return err
	}
	if err := errors.Join(bundle.Unpack(inputs, root), inputs.Close()); err != nil {
		return fmt.Errorf("the coordinator service cannot unpack the job's inputs: %w", err)
	}
	inPlace := append(store.AllowList{sitting.TempDir, sitting.Out}, s.AllowRead...)
	return s.Drive(store.WithShipped(ctx, store.Shipped{Root: root, Workdir: order.Origin.Workdir, InPlace: inPlace}), sitting)
}

// checkStore does as a worker does: it never opens the store that a job names, but looks for the job in its own.
func (s *service) checkStore(ctx context.Context, order Order, submitted bool) error {
	if s.Store == "" {
		return badinput.Errorf("the coordinator service has no --store, and the job uses %s", order.Store)
	}
	own, err := store.At(s.Store)
	if err == nil && submitted {
		_, err = own.Sub(order.Run).Size(ctx, task.Marker)
	}
	if err != nil {
		return badinput.Errorf("the --store %s of the coordinator service is not the job's %s (%w)", s.Store, order.Store, err)
	}
	return nil
}
