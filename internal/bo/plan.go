package bo

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/bo/named"
	"github.com/bayesq/bayesq/internal/bo/study"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/spec"
)

// A studyPlan is a search whose history has been read.
type studyPlan struct {
	spec        *study.Spec
	historyFile []byte
	// files are what the command names, as they are now.
	files []named.File
	// shipped is what goes to the workers.
	shipped shipment
	// before is the job as the run last had it, if this sitting resumes one.
	before *study.Spec
	// search is the latest call of run.
	search *search
}

func prepare(ctx context.Context, su *plan.Setup) (plan.Plan, error) {
	spec := su.Job.Spec.(*study.Spec)
	if spec.Manual() {
		return nil, su.Job.Errorf("command", "there is no command to run: give one (after --, on the command line), or a function; to run trials by hand, use bayesq bo ask")
	}
	_, data, err := study.LoadHistory(ctx, spec, su.Warn)
	if err != nil {
		return nil, su.Job.Errorf("history", "%w", err)
	}
	if data != nil {
		su.NoteInput("the history", data)
	}
	su.Slots = spec.Parallel
	if err := stateNeeds(su, spec); err != nil {
		return nil, err
	}
	p := &studyPlan{spec: spec, historyFile: data}
	if len(spec.Command) == 0 {
		return p, nil
	}
	if err := admitCommand(su, spec); err != nil {
		return nil, err
	}
	if p.shipped, err = listShipment(ctx, su, spec); err != nil {
		return nil, err
	}
	if p.files, err = named.Find(ctx, su.Job.Dir, spec.LiteralCommand(), p.shipped.files...); err != nil {
		return nil, su.Job.Errorf("command", "%w", err)
	}
	if err := p.shipped.check(su, p.files); err != nil {
		return nil, err
	}
	su.Preloaded.Store(filesKey(p.files), named.Stamp(ctx, su.Job.Dir, p.files))
	return p, nil
}

// CheckResume implements plan.Resumer.
func (p *studyPlan) CheckResume(ctx context.Context, folder *run.Folder, recorded spec.Spec) (string, error) {
	journal, err := folder.Journal(ctx)
	if err != nil {
		return "", err
	}
	before := recorded.(*study.Spec)
	o, err := p.originUnder(journal, before)
	if err != nil {
		return "", err
	}
	s, err := replay(journal, before, o)
	if err != nil {
		return "", err
	}
	why := s.ObstacleTo(p.spec)
	if why == "" {
		why, err = p.changedSubject(journal, folder.ID, before)
	}
	if why == "" {
		p.before = before
	}
	return why, err
}

// admitCommand lets this process's workers run the command, and catches what would fail every trial.
func admitCommand(su *plan.Setup, spec *study.Spec) error {
	fixed := spec.FixedCommand()
	su.Commands = append(su.Commands, fixed)
	if unplaced := spec.Unplaced(); len(unplaced) > 0 {
		su.Warn("the command has no placeholder for %s. Add one such as {%s}, unless it reads BAYESQ_PARAMS", strings.Join(unplaced, ", "), unplaced[0])
	}
	if option, param, found := spec.Dangling(); found {
		su.Warn("where %s is inactive its argument is left out, but %s before it stays. If they belong together, write them as one, with =", param, option)
	}
	if su.Cluster {
		return nil // only the workers know what they have
	}
	program := fixed[0]
	if filepath.Base(program) != program && !filepath.IsAbs(program) {
		program = su.Job.Dir + string(os.PathSeparator) + program // Join would drop a leading ./
	}
	if _, err := exec.LookPath(program); err != nil {
		return su.Job.Errorf("command.0", "cannot run %q: %v. The command runs without a shell, in %s; give each argument as an item of its own", fixed[0], errors.Unwrap(err), su.Job.Dir)
	}
	if len(fixed) > 1 && slices.Contains([]string{".py", ".r", ".sh", ".jl", ".js"}, strings.ToLower(filepath.Ext(fixed[1]))) && filepath.IsLocal(fixed[1]) {
		if _, err := os.Stat(filepath.Join(su.Job.Dir, fixed[1])); err != nil && !strings.HasPrefix(fixed[1], "-") {
			return su.Job.Errorf("command.1", "the script %s is not in %s, where the command runs", fixed[1], su.Job.Dir)
		}
	}
	return nil
}

func (p *studyPlan) Run(ctx context.Context, s *plan.Run) (plan.Outcome, error) {
	var err error
	if p.search, err = newSearch(ctx, s, p); err != nil {
		return plan.Outcome{}, err
	}
	if p.search.archive, err = p.shipped.upload(ctx, s); err != nil {
		return plan.Outcome{}, err
	}
	if err := p.search.takeUp(ctx, p); err != nil {
		return plan.Outcome{}, err
	}
	if err := p.search.run(ctx); err != nil {
		return plan.Outcome{}, err
	}
	result, err := p.search.conclude(ctx)
	return plan.Outcome{Details: result}, err
}

// OnlyFailures implements plan.Disposable.
func (*studyPlan) OnlyFailures(ctx context.Context, folder *run.Folder) bool {
	var result study.Result
	_, err := folder.Result(ctx, &result)
	return err == nil && result.Trials > 0 && result.Failed == result.Trials
}

func (*studyPlan) Outputs() []string {
	return []string{study.TrialsFile, study.CurvesFile, study.LogName(1)}
}

func (p *studyPlan) Partial(ctx context.Context, _ *plan.Run) (any, error) {
	if p.search == nil {
		return nil, nil
	}
	// Trials may have ended while the workers were stopping.
	for _, t := range p.search.study.Own() {
		if err := p.search.restore(ctx, t.Number); err != nil {
			return nil, err
		}
	}
	return p.search.conclude(ctx)
}
