package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/queue"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/cluster/service"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/spec"
	"github.com/bayesq/bayesq/internal/spec/keys"
)

// A delegate is the coordinator service that has a session's job, or is to get it. Its methods accept nil.
type delegate struct {
	service.Client
	inputs service.Inputs
	// state is that of the job on the service, and empty if it is not there yet.
	state task.JobState
	// stamp is that of the files that the service was given, and changed reports whether those or the keys are others now.
	stamp   string
	changed bool
}

func (d *delegate) hasJob() bool { return d != nil && d.state != "" }

// noteInputs returns a context under which whatever is read is noted for shipping.
func (d *delegate) noteInputs(ctx context.Context) context.Context {
	if d == nil {
		return ctx
	}
	return store.WithUsed(ctx, d.inputs.Note)
}

// findService sets the delegate if the job is to be detached, or was before. It comes before the inputs are read.
func (s *session) findService(ctx context.Context) error {
	handover, wasDetached, err := s.folder.Handover(ctx)
	switch o := s.options; {
	case err != nil || !wasDetached && !o.Detach:
		return err
	case o.Detach && !s.Cluster:
		return badinput.Errorf("--detach hands the job to a cluster; name one with --nats URL or BAYESQ_NATS")
	case o.Detach && o.Workers+len(o.GPUs) > 0:
		return badinput.Errorf("this process ends at once with --detach, so it can have no --workers or --gpus; start `bayesq worker` instead")
	case !s.Cluster && !o.Force:
		return badinput.Errorf("the run in %s was detached as job %s; add --nats URL to fetch it, or --force to start afresh", o.Out, handover.Run)
	case !s.Cluster:
		s.Warn("job %s, which was detached from %s, stays on its cluster until `bayesq jobs rm`", handover.Run, o.Out)
		return nil
	}
	if err := s.connect(ctx); err != nil {
		return err
	}
	if wasDetached {
		if err := s.findDetached(ctx, handover); err != nil {
			return err
		}
	}
	if s.delegate != nil || !s.options.Detach {
		return nil
	}
	client, err := service.Choose(ctx, s.link.queue, "")
	s.delegate = &delegate{Client: client}
	return err
}

// findDetached asks the service that was given the run what has become of it.
func (s *session) findDetached(ctx context.Context, h run.Handover) error {
	for {
		var jobs []task.Job
		client, err := service.Choose(ctx, s.link.queue, h.Service)
		if err == nil {
			jobs, err = client.Jobs(ctx, h.Run)
		}
		switch {
		case s.options.Force:
			if len(jobs) > 0 {
				s.replaced = &replacedJob{client, h.Run}
			} else if err != nil {
				s.Warn("could not stop the earlier job (%v); try `bayesq jobs cancel %s`", err, h.Run)
			}
			return nil
		case errors.Is(err, queue.ErrNoAnswer) && !s.options.Detach:
			if err := service.AwaitReturn(ctx, s.Show); err != nil {
				return err
			}
			continue
		case err != nil:
			return fmt.Errorf("job %s: %w", h.Run, err)
		case len(jobs) == 0:
			s.Show(progress.Note(fmt.Sprintf("The cluster no longer has job %s, so the run goes on from what %s holds.", h.Run, s.folder.Location)))
		default:
			s.delegate = &delegate{Client: client, state: jobs[0].State, stamp: h.Inputs}
		}
		s.Show(progress.Waiting(""))
		return nil
	}
}

// checkDetached refuses a job that is not the one that the service has, or a longer form of it.
func (s *session) checkDetached(ctx context.Context, p plan.Plan, recorded spec.Spec) error {
	if recorded == nil { // `jobs fetch` made the folder, and was interrupted
		return nil
	}
	s.delegate.changed = len(keys.Compare(recorded, s.Job.Spec)) > 0
	if err := s.checkResume(ctx, p, recorded); !errors.Is(err, errComplete) {
		return err
	}
	return nil
}

// leaveToService submits the job if the service lacks it or has stopped it, and then fetches it unless it is to be detached.
func (s *session) leaveToService(ctx context.Context) (Result, error) {
	d, detached := s.delegate, Result{Detached: s.folder.ID}
	for _, name := range s.Files { // a huge one may have been fingerprinted without being read
		d.inputs.Note(name)
	}
	stamp, err := d.inputs.Stamp(ctx, s.Job.Absolute("."), s.TempDir)
	if err != nil {
		return Result{}, err
	}
	// Only the service knows whether an edited script spoils a study, since it has the trials.
	d.changed, d.stamp = d.changed || d.stamp != "" && d.stamp != stamp, stamp
	// A failure is shown before the job is tried again.
	resubmit := d.changed || d.state == task.JobCancelled || d.state == task.JobFailed && s.options.Detach
	if d.hasJob() && (resubmit || !s.options.Detach) {
		unlock, err := s.folder.Lock(ctx)
		if err != nil {
			return Result{}, err
		}
		s.onClose(unlock)
	}
	if !d.hasJob() {
		err = s.handOver(ctx)
	} else if resubmit {
		if err = s.submit(ctx, nil); err == nil {
			err = errors.Join(s.folder.WriteJob(ctx, s.Job), s.folder.HandOver(ctx, d.ID, stamp))
		}
	}
	if badinput.Is(err) { // a job that is too large for its store has been told what to do
		return Result{}, cmp.Or(ctx.Err(), err)
	} else if err != nil {
		return Result{}, cmp.Or(ctx.Err(), explainFull(err))
	} else if s.options.Detach {
		return detached, nil
	}
	result, err := d.Fetch(ctx, s.folder, s.Show)
	if result == nil {
		return detached, cmp.Or(ctx.Err(), explainFull(err))
	}
	return Result{Folder: s.folder.Location, Shortfall: result.Shortfall}, err
}

// handOver gives the service a run that it does not have. The folder is marked first, so that no crash loses track of the job.
func (s *session) handOver(ctx context.Context) error {
	err := s.markRunning(ctx)
	if err == nil {
		err = s.folder.HandOver(ctx, s.delegate.ID, s.delegate.stamp)
	}
	if err == nil {
		err = s.submit(ctx, s.folder)
	}
	switch {
	case errors.Is(err, queue.ErrNoAnswer) || ctx.Err() != nil:
		return fmt.Errorf("%w; the same command hands the job over if it has not arrived", err)
	case err != nil:
		_ = s.folder.TakeBack(ctx) // else the next start finds that the service lacks the job
		if !s.resumed {
			s.undoStart(ctx)
		}
	default:
		s.removeReplaced(ctx)
	}
	return err
}

// A replacedJob is the detached job of a run that --force starts afresh.
type replacedJob struct {
	service.Client
	run string
}

// removeReplaced is called once the new run can no longer be refused.
func (s *session) removeReplaced(ctx context.Context) {
	if s.replaced == nil {
		return
	}
	if err := s.replaced.Remove(ctx, s.replaced.run); err != nil {
		s.Warn("could not remove the earlier job (%v); try `bayesq jobs rm %s`", err, s.replaced.run)
	}
}

func (s *session) submit(ctx context.Context, folder *run.Folder) error {
	// This also leaves the mark by which the service knows that it sees the same store.
	if err := s.link.checkStore(ctx, s.StoreBytes); err != nil {
		return err
	}
	s.Show(progress.Status("Sending the job's inputs"))
	defer s.Show(progress.Status(""))
	order := service.Order{Run: s.folder.ID, Origin: s.Job.Origin(), Store: s.options.Store, Folder: s.folder.Location}
	return s.delegate.Submit(ctx, order, folder, &s.delegate.inputs, s.TempDir)
}
