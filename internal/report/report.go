// Package report turns a run folder into one HTML page that needs no network.
//
// Each kind of job fills in a [Page]: a verdict, then
// sections of facts, tables and figures. page.html lays that out.
package report

import (
	"context"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/bayesq/bayesq/internal/cluster/run"
)

// A Source is the run that a page describes.
type Source struct {
	Folder *run.Folder
	Result run.Result
	// Journal reads the journal once. It holds at least as much as whatever was read before that.
	Journal func() (*run.Journal, error)
	// Quick asks to leave out what would take long, since a job is waiting to end.
	Quick bool
}

// Describe adds to a page what a kind of job has to say of a run.
type Describe func(context.Context, *Page, Source) error

// Write writes a quick report into a run's folder, as a job does when it ends.
func Write(ctx context.Context, folder *run.Folder, describe Describe) error {
	p, err := compose(ctx, Source{Folder: folder, Quick: true}, describe)
	if err != nil {
		return err
	}
	return folder.Write(ctx, run.ReportFile, p.Write)
}

// Render writes the full report of a run, which may be unfinished or have failed.
func Render(ctx context.Context, out io.Writer, folder *run.Folder, describe Describe) error {
	p, err := compose(ctx, Source{Folder: folder}, describe)
	if err != nil {
		return err
	}
	return p.Write(out)
}

func compose(ctx context.Context, src Source, describe Describe) (*Page, error) {
	folder := src.Folder
	jobText, err := folder.ReadFile(ctx, run.JobFile)
	if err != nil {
		return nil, err
	}
	if src.Result, err = folder.Result(ctx, nil); err != nil {
		return nil, err
	}
	src.Journal = sync.OnceValues(func() (*run.Journal, error) { return folder.Journal(ctx) })
	p := &Page{Title: path.Base(filepath.ToSlash(folder.Location)), Subtitle: src.subtitle(), Tone: Good, Job: string(jobText), Error: src.Result.Error}
	if err := describe(ctx, p, src); err != nil {
		return nil, err
	}
	journal, err := src.Journal()
	if err != nil {
		return nil, err
	}
	p.addStatus(src.Result)
	p.addTimeline(journal.Timeline())
	p.AddSection("Job", "The job as it ran, with every default filled in.").AddListing("", p.Job)
	return p, nil
}

func (src Source) subtitle() string {
	r := src.Result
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
func (p *Page) addStatus(r run.Result) {
	overrule := func(t Tone, verdict string) {
		p.Tone, p.Verdict, p.Notes = t, verdict, append([]string{p.Verdict}, p.Notes...)
	}
	switch {
	case r.Status == run.Failed:
		overrule(Bad, "The run failed.")
	case r.Status == run.Partial && r.Shortfall == "":
		overrule(Caution, "The run is not finished. This page shows what it has so far.")
	case p.Tone == Good && len(r.Warnings) > 0:
		p.Tone = Caution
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
