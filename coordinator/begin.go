package coordinator

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/spec"
	"github.com/bayesq/bayesq/internal/spec/keys"
)

// errComplete is the end of begin for a run that was complete, and whose job is the same.
var errComplete = errors.New("the run is complete")

// begin checks the job and takes the run folder. Unless the run is complete
// already or is left to a service, it then joins the queue and records the job.
func (s *session) begin(ctx context.Context) (p plan.Plan, err error) {
	if s.folder, err = run.At(ctx, s.options.Out); err != nil {
		return nil, err
	}
	s.folder.Warn = s.Warn
	if err := s.findService(ctx); err != nil {
		return nil, err
	}
	recorded, err := s.recordedJob(ctx)
	if err != nil {
		return nil, err
	}
	settleSeed(s.Job, recorded)
	if recorded != nil {
		s.keepFormerDefaults(recorded)
	}
	if p, err = s.kind.Prepare(s.delegate.noteInputs(ctx), s.Setup); err != nil {
		return nil, badinput.Wrap(err)
	}
	if s.delegate.hasJob() {
		return p, s.checkDetached(ctx, p, recorded)
	}
	if recorded != nil {
		// A job that was mended as its error advised may replace a run that holds no results.
		err = s.checkResume(ctx, p, recorded)
		if badinput.Is(err) && s.sitting == nil && s.holdsNoResults(ctx, p) {
			recorded, err = nil, nil
		}
	}
	if err == nil {
		err = s.folder.CheckRoom(ctx, s.options.Force, p.Outputs()...)
	}
	if err == nil && recorded == nil {
		err = s.folder.CheckReplaceable(ctx, slices.Concat(s.Job.Paths(), s.Files, s.Copied))
	}
	if err != nil {
		return nil, err
	}
	if err := s.connect(ctx); err != nil {
		return nil, err
	}
	if err := s.takeFolder(ctx, recorded != nil); err != nil {
		return nil, explainFull(err)
	}
	if s.delegate != nil {
		return p, nil
	}
	if err := s.attach(ctx); err != nil || s.replaced == nil {
		return p, err
	}
	return p, s.replaced.Cancel(ctx, s.replaced.run)
}

// recordedJob returns the job of the run to resume, or nil to start afresh.
func (s *session) recordedJob(ctx context.Context) (spec.Spec, error) {
	if s.options.Force || !s.folder.Begun() {
		return nil, nil
	}
	recorded := s.kind.NewSpec()
	kind, err := s.folder.Kind(ctx, recorded)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, s.checkNeverStarted(ctx)
	} else if err != nil {
		return nil, err
	}
	if kind != s.kind.Name() {
		return nil, s.refuseResume("its kind is " + kind)
	}
	return recorded, nil
}

// checkNeverStarted tells a run that was killed before it recorded its job from one that has lost that file.
func (s *session) checkNeverStarted(ctx context.Context) error {
	hasResults, err := s.folder.HasResults(ctx)
	if err != nil {
		return err
	}
	journal, err := s.folder.Journal(ctx)
	if err == nil && (hasResults || len(journal.Names()) > 0) {
		return badinput.Errorf("%s is missing, so the run cannot be resumed; restore it, or start afresh with --force", s.folder.Path(run.JobFile))
	}
	return err
}

// settleSeed gives a job that has no seed the recorded one, or a random one.
func settleSeed(j *spec.Job, recorded spec.Spec) {
	for _, key := range keys.Of(j.Spec) {
		switch {
		case key.Name != "seed" || j.Given("seed"):
		case recorded != nil:
			key.In(j.Spec).Set(key.In(recorded))
		default:
			key.In(j.Spec).SetInt(spec.RandomSeed())
		}
	}
}

// keepFormerDefaults lets a run resume as what it was, though the default of a key has changed since.
func (s *session) keepFormerDefaults(recorded spec.Spec) {
	for _, c := range keys.Compare(recorded, s.Job.Spec) {
		if c.From == c.Key.Formerly && !s.Job.Given(c.Key.Name) {
			c.Key.In(s.Job.Spec).Set(c.Key.In(recorded))
			s.Show(progress.Note(fmt.Sprintf("The run keeps %s: %s, with which it began. To start afresh with %s, add --force.", c.Key.Name, c.From, c.To)))
		}
	}
}

func (s *session) checkResume(ctx context.Context, p plan.Plan, recorded spec.Spec) error {
	changes := keys.Compare(recorded, s.Job.Spec)
	var refused []string
	for _, c := range changes {
		if c.Key.Grows && !c.Allowed {
			refused = append(refused, fmt.Sprintf("%s was %s and may only grow, but is now %s", c.Key.Name, c.From, c.To))
		} else if !c.Allowed {
			refused = append(refused, fmt.Sprintf("%s was %s and is now %s", c.Key.Name, c.From, c.To))
		}
	}
	if label, changed := changedInput(s.folder.Inputs, s.Inputs); changed && refused == nil {
		refused = append(refused, label+" has changed")
	}
	if refused != nil {
		return s.refuseResume(strings.Join(refused, "; "))
	}
	if kind, ok := p.(plan.Resumer); ok {
		why, err := kind.CheckResume(ctx, s.folder, recorded)
		if err != nil {
			return err
		} else if why != "" {
			return s.refuseResume(why)
		}
	}
	result, err := s.folder.Result(ctx, nil)
	if err == nil && len(changes) == 0 && result.Status == run.Complete && s.folder.Whole(ctx) {
		return errComplete
	}
	return nil
}

// holdsNoResults reports whether the recorded run failed and holds nothing of use: only failed trials;
// no results, after bad input that resuming would meet again; or no outcome or checkpoint at all.
func (s *session) holdsNoResults(ctx context.Context, p plan.Plan) bool {
	result, err := s.folder.Result(ctx, nil)
	if err != nil || result.Status != run.Failed {
		return false
	}
	if kind, ok := p.(plan.Disposable); ok && kind.OnlyFailures(ctx, s.folder) {
		return true
	}
	if hasResults, err := s.folder.HasResults(ctx); err == nil && result.BadInput && !hasResults {
		return true
	}
	journal, err := s.folder.Journal(ctx)
	return err == nil && !slices.ContainsFunc(journal.Names(), func(name string) bool { return journal.Entry(name).Result != nil })
}

// changedInput returns the label of the first input that only one of the lists has.
func changedInput(before, after []run.Input) (label string, changed bool) {
	for i, input := range after {
		if i >= len(before) || before[i].Fingerprint != input.Fingerprint {
			return input.Label, true
		}
	}
	if len(before) > len(after) {
		return before[len(after)].Label, true
	}
	return "", false
}

func (s *session) refuseResume(why string) error {
	return badinput.Errorf("%s holds another run: %s. Choose another --out, or add --force to replace it", s.folder.Location, why)
}

func (s *session) takeFolder(ctx context.Context, resuming bool) error {
	seen := s.folder.ID
	unlock, err := s.folder.Lock(ctx)
	if err != nil {
		return err
	}
	s.onClose(unlock)
	s.resumed = resuming
	if s.folder.ID != seen {
		return badinput.Errorf("another bayesq has just run in %s; try again", s.folder.Location)
	}
	if resuming {
		err = s.resume(ctx)
	} else {
		err = s.startAfresh(ctx)
	}
	if err == nil {
		err = s.folder.WriteJob(ctx, s.Job)
	}
	if err != nil {
		return err
	}
	for _, name := range s.journal.Damaged() {
		s.Warn("the journal's entry for %s was damaged, so that task runs again", name)
	}
	if resuming && s.sitting == nil {
		s.Show(progress.Note("Resuming " + s.folder.Location + "."))
	}
	return nil
}

func (s *session) resume(ctx context.Context) (err error) {
	if s.journal, err = s.folder.Journal(ctx); err != nil {
		return err
	}
	if err := errors.Join(s.journal.CheckWhole(ctx), s.folder.TakeBack(ctx)); err != nil {
		return err
	}
	// A run that keeps to its own folder and process cannot meet its original, and a service's has the id of its job.
	if (s.Cluster || !s.link.storeIsFolder()) && s.sitting == nil && s.folder.MayBeCopy() {
		if err := s.folder.Separate(ctx); err != nil {
			return err
		}
	}
	// This comes before the job, so that a crash cannot leave a longer job marked complete.
	return s.markRunning(ctx)
}

// startAfresh begins a new run. With --force the old one is shelved, since input may yet be refused by a task.
func (s *session) startAfresh(ctx context.Context) (err error) {
	if s.folder.Begun() && !s.folder.MayBeCopy() && s.replaced == nil {
		s.link.forget(ctx)
	}
	if s.options.Force {
		err = s.folder.Shelve(ctx)
	} else {
		err = s.folder.Clear(ctx)
	}
	if err == nil {
		err = s.folder.Begin(ctx, s.Inputs)
	}
	if err == nil {
		s.journal, err = s.folder.Journal(ctx)
	}
	return err
}

// undoStart removes a run that was refused, and puts back the one that it was to replace.
func (s *session) undoStart(ctx context.Context) {
	ctx = context.WithoutCancel(ctx) // half undone, the run would lose its id and keep its store
	shelved := s.folder.Shelved(ctx)
	s.link.forget(ctx)
	if err := s.folder.Restore(ctx); err != nil && shelved != "" {
		s.Warn("could not put the earlier run back (%v); it is in %s", err, shelved)
	} else if shelved != "" {
		s.Show(progress.Note("The job was refused, so " + s.folder.Location + " still holds the earlier run."))
	}
}

// settleReplaced says what a failure means for the run that --force replaced, and reports whether that is back.
func (s *session) settleReplaced(ctx context.Context, p plan.Plan, failure error) (restored bool) {
	shelved := s.folder.Shelved(ctx)
	if shelved == "" {
		return false
	}
	if badinput.Is(failure) && s.holdsNoResults(ctx, p) {
		s.undoStart(ctx)
		return true
	}
	s.Show(progress.Note("Until this run is complete, the earlier one is kept in " + shelved + "."))
	return false
}

func (s *session) markRunning(ctx context.Context) error {
	return s.folder.WriteResult(ctx, run.Result{Kind: s.kind.Name(), Status: run.Partial}, nil)
}
