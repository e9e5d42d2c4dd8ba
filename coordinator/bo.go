package coordinator

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/bo/study"
	"github.com/bayesq/bayesq/internal/job"
)

// A boPlan is a search whose history has been read.
type boPlan struct {
	spec    *job.BO
	history []study.Trial
	// search is the latest call of run.
	search *boSearch
}

func prepareBO(ctx context.Context, su *setup, spec *job.BO) (plan, error) {
	if spec.Manual() {
		return nil, su.job.Errorf("command", "there is no command to run: give one (after --, on the command line), or a function; to run trials by hand, use bayesq bo ask")
	}
	history, data, err := study.LoadHistory(ctx, spec, su.warn)
	if err != nil {
		return nil, su.job.Errorf("history", "%w", err)
	}
	if data != nil {
		su.noteInput("the history", data)
	}
	su.slots = spec.Parallel
	if len(spec.Command) > 0 {
		if err := admitCommand(su, spec); err != nil {
			return nil, err
		}
	}
	return &boPlan{spec: spec, history: history}, nil
}

// admitCommand lets this process's workers run the command, and catches what would fail every trial.
func admitCommand(su *setup, spec *job.BO) error {
	fixed := spec.FixedCommand()
	su.allowCommand(fixed...)
	if unplaced := spec.Unplaced(); len(unplaced) > 0 {
		su.warn("the command has no placeholder for %s. Add one such as {%s}, unless it reads BAYESQ_PARAMS", strings.Join(unplaced, ", "), unplaced[0])
	}
	if su.cluster {
		return nil // only the workers know what they have
	}
	program := fixed[0]
	if filepath.Base(program) != program && !filepath.IsAbs(program) {
		program = su.job.Dir + string(os.PathSeparator) + program // Join would drop a leading ./
	}
	if _, err := exec.LookPath(program); err != nil {
		return su.job.Errorf("command.0", "cannot run %q: %v. The command runs without a shell, in %s; give each argument as an item of its own", fixed[0], errors.Unwrap(err), su.job.Dir)
	}
	if len(fixed) > 1 && slices.Contains([]string{".py", ".r", ".sh", ".jl", ".js"}, strings.ToLower(filepath.Ext(fixed[1]))) && filepath.IsLocal(fixed[1]) {
		if _, err := os.Stat(filepath.Join(su.job.Dir, fixed[1])); err != nil && !strings.HasPrefix(fixed[1], "-") {
			return su.job.Errorf("command.1", "the script %s is not in %s, where the command runs", fixed[1], su.job.Dir)
		}
	}
	return nil
}

func (p *boPlan) run(ctx context.Context, s *session) (details any, err error) {
	if p.search, err = newBOSearch(s, p); err != nil {
		return nil, err
	}
	if err := p.search.run(ctx); err != nil {
		return nil, err
	}
	return p.search.conclude(ctx)
}

func (*boPlan) outputs() []string { return []string{study.TrialsFile} }

func (p *boPlan) partial(ctx context.Context, _ *session) (any, error) {
	if p.search == nil {
		return nil, nil
	}
	// Trials may have ended while the workers were stopping.
	for _, t := range p.search.study.Own() {
		if err := p.search.restore(ctx, t); err != nil {
			return nil, err
		}
	}
	return p.search.conclude(ctx)
}
