package bo

import (
	"context"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/base/shell"
	"github.com/bayesq/bayesq/internal/bo/named"
	"github.com/bayesq/bayesq/internal/bo/study"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/files/store"
)

// subjectName is the journal's name for a subject.
const subjectName = "subject"

// digestRounds makes it slow to guess a value of env from its digest.
const digestRounds = 100_000

// A subject is what a study measures, beyond the keys of its job.
type subject struct {
	Files []named.File `json:"files,omitempty"`
	// Written names the files that changed while trials ran, and so are taken for their output.
	Written []string `json:"written,omitempty"`
	// Env has a digest of each value of env, by name. Salt is their salt.
	Env  map[string]string `json:"env,omitempty"`
	Salt string            `json:"salt,omitempty"`
}

// newSubject joins what is found now to what the journal has: a file may be one that only the workers have, or had.
// That cannot be if the study brings its files, since the command then runs among those alone.
func newSubject(found []named.File, spec *study.Spec, recorded subject) (subject, error) {
	s := subject{Written: recorded.Written, Salt: recorded.Salt, Env: make(map[string]string)}
	unseen := recorded.fingerprints()
	for _, f := range found {
		// A file that has appeared since the study began was written by its trials.
		if _, known := unseen[f.Name]; (known || f.Code || recorded.Files == nil) && !slices.Contains(s.Written, f.Name) {
			s.Files = append(s.Files, f)
			delete(unseen, f.Name)
		}
	}
	for _, f := range recorded.Files {
		if _, isUnseen := unseen[f.Name]; isUnseen && (len(spec.Files) == 0 || !f.IsRelative()) {
			s.Files = append(s.Files, f)
		}
	}
	for name, value := range spec.PrivateEnv() {
		digest, err := pbkdf2.Key(sha256.New, value, []byte(s.Salt+name), digestRounds, 16)
		if err != nil {
			return s, err
		}
		s.Env[name] = hex.EncodeToString(digest)
	}
	return s, nil
}

func (s *subject) fingerprints() map[string]string {
	byName := make(map[string]string, len(s.Files))
	for _, f := range s.Files {
		byName[f.Name] = f.Fingerprint
	}
	return byName
}

func (s *subject) file(name string) (named.File, bool) {
	i := slices.IndexFunc(s.Files, func(f named.File) bool { return f.Name == name })
	if i < 0 {
		return named.File{}, false
	}
	return s.Files[i], true
}

// add takes up a file, and reports whether it is new.
func (s *subject) add(f named.File) bool {
	_, known := s.file(f.Name)
	if known || slices.Contains(s.Written, f.Name) {
		return false
	}
	s.Files = append(s.Files, f)
	return true
}

// changes names the files and the variables that differ from those of an earlier sitting, or are gone.
func (s *subject) changes(before subject) (names []string) {
	now := s.fingerprints()
	for _, f := range before.Files {
		if now[f.Name] != f.Fingerprint {
			names = append(names, f.Name)
		}
	}
	either := maps.Clone(s.Env)
	maps.Copy(either, before.Env)
	for _, name := range slices.Sorted(maps.Keys(either)) {
		if s.Env[name] != before.Env[name] {
			names = append(names, name)
		}
	}
	return names
}

// isIgnored reports whether the user has said that changes to a variable, a file or its folder are harmless.
func isIgnored(spec *study.Spec, name string) bool {
	return slices.ContainsFunc(spec.IgnoreChanges, func(given string) bool {
		const separator = string(filepath.Separator)
		return strings.HasPrefix(filepath.Clean(name)+separator, filepath.Clean(given)+separator)
	})
}

func ignoreAdvice(name string) string {
	return "If that leaves the values as they were, add --ignore-changes " + shell.Quote(name) + " (to bayesq run: --set ignore_changes=" + shell.Quote(name) + ")"
}

// subjects returns what the journal has, and what is to be measured now. A study of an early release has no subject
// in its journal, but has the values of env in its job.
func (p *studyPlan) subjects(journal *run.Journal, runID string, recordedJob *study.Spec) (before, now subject, err error) {
	before, found, err := run.Planned[subject](journal, subjectName)
	if err == nil && !found {
		before, err = newSubject(nil, recordedJob, subject{Salt: runID})
	}
	if err != nil {
		return before, now, err
	}
	now, err = newSubject(p.files, p.spec, before)
	return before, now, err
}

// changedSubject returns why trials that run now would not measure what the journal's have, or "".
func (p *studyPlan) changedSubject(journal *run.Journal, runID string, recordedJob *study.Spec) (string, error) {
	before, now, err := p.subjects(journal, runID, recordedJob)
	if err != nil {
		return "", err
	}
	// While there is no value, there is nothing to mix up, and the change is most likely a repair.
	hasValue := slices.ContainsFunc(journal.Names(), func(name string) bool {
		out, state := run.Recorded(journal, trialTask, name)
		return state == run.Done && !out.State.IsFailure()
	})
	for _, name := range now.changes(before) {
		if hasValue && !isIgnored(p.spec, name) {
			return fmt.Sprintf("%s has changed since its trials ran. %s", name, ignoreAdvice(name)), nil
		}
	}
	return "", nil
}

// filesKey names, in a worker's cache, the stamps that files had when they were found to be those of the study.
func filesKey(files []named.File) string {
	return "named files " + store.Fingerprint(fmt.Append(nil, files))
}

// checkFiles declines a trial if this worker's copy of a file is not the study's. Code is compared before every trial.
// The other files, which may be large, are compared once, and their stamps of that moment are returned.
func checkFiles(ctx context.Context, a plan.Attempt, in trialIn) (named.Stamps, error) {
	dir := a.Slot().Workdir
	compare := func(code bool) error {
		for _, f := range in.Files {
			if f.Code != code {
				continue
			}
			own, err := f.Measure(ctx, dir)
			switch {
			case err != nil:
				return plan.Refuse("it cannot read %s: %w", f.Name, err)
			case own == "" && code:
				return plan.Refuse("it has no %s in %s", f.Name, dir)
			case own != "" && own != f.Fingerprint:
				return plan.Refuse("its %s differs from the study's. %s", f.Name, ignoreAdvice(f.Name))
			}
		}
		return nil
	}
	if err := compare(true); err != nil {
		return nil, err
	}
	return plan.Cached(a, in.FilesKey, func() (named.Stamps, error) { return named.Stamp(ctx, dir, in.Files), compare(false) })
}

// unknownCode returns the code that the command names on this worker, and of which the study has no fingerprint.
func unknownCode(ctx context.Context, a plan.Attempt, in trialIn) ([]named.File, error) {
	// The coordinator has looked for itself if it has found any.
	if slices.ContainsFunc(in.Files, func(f named.File) bool { return f.Code }) {
		return nil, nil
	}
	spec := study.Spec{Command: in.Command}
	return named.FindCode(ctx, a.Slot().Workdir, spec.LiteralCommand())
}

// writtenFiles names the files, other than code, that no longer have their stamps.
func writtenFiles(ctx context.Context, a plan.Attempt, in trialIn, before named.Stamps) (names []string) {
	after := named.Stamp(ctx, a.Slot().Workdir, in.Files)
	for _, f := range in.Files {
		if stamp, stamped := before[f.Name]; !f.Code && stamped && after[f.Name] != stamp {
			names = append(names, f.Name)
		}
	}
	return names
}

// noteFiles learns from a trial which files are output, and the fingerprints of code that only workers have.
func (b *search) noteFiles(ctx context.Context, out trialOut) error {
	changed := false
	for _, name := range out.Written {
		if _, known := b.subject.file(name); known {
			b.subject.Files = slices.DeleteFunc(b.subject.Files, func(f named.File) bool { return f.Name == name })
			b.subject.Written, changed = append(b.subject.Written, name), true
			b.host.Warn("%s changed while trials ran, so it is taken for their output. If they read it, their values may not be comparable", name)
		}
	}
	for _, f := range out.Code {
		if out.State.IsFailure() || isIgnored(b.spec, f.Name) {
			continue
		}
		changed = b.subject.add(f) || changed
		if own, known := b.subject.file(f.Name); known && own.Fingerprint != f.Fingerprint {
			b.host.Warn("%s had a copy of %s that differs from the study's, so its values may not be comparable", out.Worker, f.Name)
		}
	}
	if !changed {
		return nil
	}
	return b.host.Journal.Plan(ctx, subjectName, b.subject)
}
