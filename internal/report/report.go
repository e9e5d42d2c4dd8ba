// Package report turns a run folder into one HTML page that needs no network.
//
// Each kind of job has a file here that fills in a page: a verdict, then
// sections of facts, tables and figures. page.html lays that out.
package report

import (
	"context"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/job"
)

// A source is the run that a page describes.
type source struct {
	folder *run.Folder
	job    *job.Job
	result run.Result
	// sampling is the rest of an MCMC run's result. It is read before the journal, which so holds at least as much.
	sampling run.MCMCResult
	journal  *run.Journal
	hurried  bool // a job is waiting to end
}

// Write writes a run's report into its folder, as a job does when it ends. It
// leaves out what would take long.
func Write(ctx context.Context, folder *run.Folder) error {
	p, err := compose(ctx, source{folder: folder, hurried: true})
	if err != nil {
		return err
	}
	return folder.Write(ctx, run.ReportFile, p.write)
}

// Render writes the full report of a run, which may be unfinished or have failed.
func Render(ctx context.Context, out io.Writer, folder *run.Folder) error {
	p, err := compose(ctx, source{folder: folder})
	if err != nil {
		return err
	}
	return p.write(out)
}

func compose(ctx context.Context, src source) (_ *page, err error) {
	folder := src.folder
	if src.job, err = folder.Job(ctx); err != nil {
		return nil, err
	}
	var details any
	if _, ok := src.job.Spec.(*job.MCMC); ok {
		details = &src.sampling
	}
	if src.result, err = folder.Result(ctx, details); err != nil {
		return nil, err
	}
	if src.journal, err = folder.Journal(ctx); err != nil {
		return nil, err
	}
	p := &page{Title: path.Base(filepath.ToSlash(folder.Location)), Subtitle: src.subtitle(), Tone: good}
	switch spec := src.job.Spec.(type) {
	case *job.MCMC:
		err = p.addMCMC(ctx, src, spec)
	case *job.NGram:
		err = p.addNGram(ctx, src)
	case *job.BO:
		err = p.addStudy(ctx, src)
	case *job.NaiveBayes:
		err = p.addNaiveBayes(ctx, src, spec)
	}
	if err != nil {
		return nil, err
	}
	p.addStatus(src.result)
	p.addTimeline(src.journal.Timeline())
	text, err := folder.ReadFile(ctx, run.JobFile)
	if err != nil {
		return nil, err
	}
	p.section("Job", "The job as it ran, with every default filled in.").listing("", string(text))
	return p, nil
}

func (src source) subtitle() string {
	r := src.result
	text := fmt.Sprintf("%s job · bayesq %s", r.Kind, r.Version)
	if !r.Started.IsZero() {
		text += " · started " + r.Started.UTC().Format("2 Jan 2006, 15:04 UTC")
		if !r.Finished.IsZero() {
			text += " · ended after " + duration(r.Finished.Sub(r.Started))
		}
	}
	return text
}

// addStatus lets a failure or an unfinished run overrule the kind's own verdict.
func (p *page) addStatus(r run.Result) {
	p.Error = r.Error
	overrule := func(t tone, verdict string) {
		p.Tone, p.Verdict, p.Notes = t, verdict, append([]string{p.Verdict}, p.Notes...)
	}
	switch {
	case r.Status == run.Failed:
		overrule(bad, "The run failed.")
	case r.Status == run.Partial && r.Shortfall == "":
		overrule(caution, "The run is not finished. This page shows what it has so far.")
	case p.Tone == good && len(r.Warnings) > 0:
		p.Tone = caution
	}
	var notes []string
	for _, note := range append(p.Notes, r.Warnings...) {
		if note != "" && !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	p.Notes = notes
}

func duration(d time.Duration) string {
	if d < time.Minute {
		return fmt.Sprintf("%.3g s", d.Seconds())
	}
	return d.Round(time.Second).String()
}
